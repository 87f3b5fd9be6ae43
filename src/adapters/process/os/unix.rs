//! The process table from `ps`. Orphans cannot be adopted, nor other environments read.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Command;

use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::{ProcessIdentity, ProcessInfo};

/// The path of the current executable.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn set_process_name(_name: &str) {}

/// No boot id is needed: start times are dates here, so those of another boot never match.
pub fn boot_id() -> String {
    String::new()
}

pub fn processes() -> impl Iterator<Item = ProcessInfo> {
    ps(&["-A"]).into_iter()
}

pub fn process(pid: i32) -> Option<ProcessInfo> {
    ps(&["-p", &pid.to_string()]).pop()
}

pub fn variable(pid: i32, name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|_| pid == rustix::process::getpid().as_raw_pid())
}

fn ps(selection: &[&str]) -> Vec<ProcessInfo> {
    let mut ps = Command::new("/bin/ps");
    ps.args(selection).envs([("LC_ALL", "C"), ("TZ", "UTC")]);
    ps.args(["-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat=", "-o", "lstart="]);
    let table = ps.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&table).lines().filter_map(parse_row).collect()
}

fn parse_row(row: &str) -> Option<ProcessInfo> {
    let mut fields = row.split_ascii_whitespace();
    let mut number = || fields.next()?.parse().ok();
    let (pid, parent, group) = (number()?, number()?, number()?);
    let is_zombie = fields.next()?.starts_with('Z');
    let date = DateTime::strptime("%a %b %d %T %Y", fields.collect::<Vec<_>>().join(" ")).ok()?;
    let started = Offset::UTC.to_timestamp(date).ok()?.as_second().try_into().ok()?;
    Some(ProcessInfo { id: ProcessIdentity { pid, started }, parent, group, is_zombie })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_of_ps_is_read() {
        let id = ProcessIdentity { pid: 70, started: 86_401 };
        assert_eq!(
            parse_row("   70     1    69 Z+   Fri Jan  2 00:00:01 1970"),
            Some(ProcessInfo { id, parent: 1, group: 69, is_zombie: true })
        );
    }
}
