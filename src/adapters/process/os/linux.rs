//! The process table from `/proc`, and adoption by subreaper.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, str};

use super::{ProcessIdentity, ProcessInfo};

pub const ADOPTS_ORPHANS: bool = true;

/// A path to the current executable that works even after an upgrade has replaced the file.
pub fn own_program() -> io::Result<PathBuf> {
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() { Ok(link) } else { std::env::current_exe() }
}

/// Makes orphaned descendants our children, and not those of init.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Sets the name that `top` shows and `killall` matches.
pub fn set_process_name(name: &str) {
    let _ = fs::write("/proc/self/comm", name);
}

/// The id of this boot. Start times are comparable only within one boot.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

/// Every process, read lazily, so that one that starts meanwhile is still likely to be seen.
pub fn processes() -> impl Iterator<Item = ProcessInfo> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?))
}

pub fn process(pid: i32) -> Option<ProcessInfo> {
    let mut stat = [0; 1024];
    let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
    parse_stat(pid, &stat[..length])
}

fn parse_stat(pid: i32, stat: &[u8]) -> Option<ProcessInfo> {
    // The name comes first, in brackets, and may hold any bytes.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
    let is_zombie = matches!(fields.next()?, "Z" | "X");
    let parent = fields.next()?.parse().ok()?;
    let group = fields.next()?.parse().ok()?;
    let started = fields.nth(16)?.parse().ok()?;
    Some(ProcessInfo { id: ProcessIdentity { pid, started }, parent, group, is_zombie })
}

/// The value of an environment variable when the process started.
pub fn variable(pid: i32, name: &str) -> Option<OsString> {
    let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let mut entries = environment.split(|&byte| byte == 0);
    let value =
        entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    Some(OsString::from_vec(value.to_vec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_name_is_not_parsed_as_the_fields_after_it() {
        let stat = b"7 (a) Z 1 1 \xff) S 5 6 6 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 999 0 0";
        let id = ProcessIdentity { pid: 7, started: 999 };
        assert_eq!(
            parse_stat(7, stat),
            Some(ProcessInfo { id, parent: 5, group: 6, is_zombie: false })
        );
    }
}
