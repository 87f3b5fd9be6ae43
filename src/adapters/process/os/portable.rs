//! The process table on macOS and other Unix systems. On macOS `sysinfo` reads it with
//! `proc_listallpids`, `proc_pidinfo` and `sysctl(KERN_PROCARGS2)`.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use super::{ProcessIdentity, ProcessInfo};

/// An orphan goes to init, and is then known only by its group or its environment.
pub const ADOPTS_ORPHANS: bool = false;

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
    let table = read(ProcessesToUpdate::All, UpdateKind::Never);
    let all = table.iter().flat_map(|table| table.processes().values());
    all.filter_map(describe).collect::<Vec<_>>().into_iter()
}

pub fn process(pid: i32) -> Option<ProcessInfo> {
    let pid = Pid::from_u32(pid.try_into().ok()?);
    describe(read(ProcessesToUpdate::Some(&[pid]), UpdateKind::Never)?.process(pid)?)
}

/// The value of an environment variable when the process started.
pub fn variable(pid: i32, name: &str) -> Option<OsString> {
    let pid = Pid::from_u32(pid.try_into().ok()?);
    let table = read(ProcessesToUpdate::Some(&[pid]), UpdateKind::Always)?;
    let mut entries = table.process(pid)?.environ().iter().map(|entry| entry.as_bytes());
    let value =
        entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    Some(OsStr::from_bytes(value).to_owned())
}

fn read(which: ProcessesToUpdate<'_>, environment: UpdateKind) -> Option<System> {
    let what = ProcessRefreshKind::nothing().without_tasks().with_environ(environment);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, what);
    Some(system)
}

fn describe(process: &Process) -> Option<ProcessInfo> {
    // To `getpgid`, the kernel's id of 0 would mean this process.
    let pid = Some(process.pid().as_u32().cast_signed()).filter(|&pid| pid != 0)?;
    // The group is 0 for the kernel's threads, and where its leader is outside our container.
    // `rustix` cannot return that.
    let group = nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid))).ok()?;
    Some(ProcessInfo {
        id: ProcessIdentity { pid, started: process.start_time() },
        parent: process.parent().map_or(0, |parent| parent.as_u32().cast_signed()),
        group: group.as_raw(),
        is_zombie: matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead),
    })
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_child_is_found_with_its_parent_its_group_and_its_environment() {
        let mut command = Command::new("sh");
        command.args(["-c", "echo; read -r line"]).env("MARK", "a=b").process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let pid = child.id().cast_signed();

        let found = process(pid).unwrap();
        assert_eq!((found.parent, found.group), (std::process::id().cast_signed(), pid));
        assert!(processes().any(|it| it == found));
        assert_eq!((variable(pid, "MARK"), variable(pid, "MAR")), (Some("a=b".into()), None));
        child.wait().unwrap();
        assert_eq!(process(pid), None);
    }

    #[test]
    #[ignore = "second tier: needs bubblewrap"]
    fn a_child_is_found_in_a_container_that_hides_the_leader_of_its_session() {
        let mut command = Command::new("bwrap");
        command.args(["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc"]);
        command.arg(own_program().unwrap()).arg("portable::tests::a_child_is_found_with");
        let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert!(output.contains("ok. 1 passed"), "{output}");
    }
}
