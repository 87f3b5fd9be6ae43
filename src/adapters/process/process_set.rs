//! Finds and kills the processes that belong to one launch.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::os::{self, ProcessIdentity, ProcessInfo};
use super::{GRACE_PERIOD, KILL_TIMEOUT, LAUNCH_ID_VARIABLE, POLL_INTERVAL, RUN_VARIABLE};

/// The processes of one launch: those added by identity, those with its launch id, those in its
/// process group, and all their descendants. It never includes the current process.
#[derive(Debug, Default)]
pub struct ProcessSet {
    known: HashSet<ProcessIdentity>,
    launch_id: Option<OsString>,
    /// Set only while the group id cannot have been reused.
    pub group: Option<i32>,
}

impl ProcessSet {
    pub fn with_launch_id(launch_id: impl Into<OsString>) -> Self {
        Self { launch_id: Some(launch_id.into()), ..Self::default() }
    }

    pub fn add(&mut self, member: ProcessIdentity) {
        self.known.insert(member);
    }

    /// Calls `found` as soon as each member is seen, so that a chain of forks cannot stay ahead.
    fn visit(&self, mut found: impl FnMut(ProcessInfo)) {
        let own_pid = getpid().as_raw_pid();
        let mut members = HashSet::new();
        let mut admit = |process: ProcessInfo, is_match: bool| {
            let is_member = is_match || members.contains(&process.parent);
            if is_member && members.insert(process.id.pid) && process.id.pid != own_pid {
                found(process);
            }
            is_member
        };
        let mut others: Vec<ProcessInfo> =
            os::processes().filter(|process| !admit(*process, self.matches(process))).collect();
        // Once pids have wrapped around, a child can be listed before its parent.
        loop {
            let before = others.len();
            others.retain(|process| !admit(*process, false));
            if others.len() == before {
                return;
            }
        }
    }

    fn matches(&self, process: &ProcessInfo) -> bool {
        self.known.contains(&process.id)
            || self.group == Some(process.group)
            || self.launch_id.is_some()
                && os::variable(process.id.pid, LAUNCH_ID_VARIABLE) == self.launch_id
    }

    /// The members that are still running. They are remembered, since a process loses its parent
    /// link when the parent dies.
    pub fn alive(&mut self) -> Vec<ProcessIdentity> {
        let mut alive = Vec::new();
        self.visit(|process| alive.extend((!process.is_zombie).then_some(process.id)));
        self.known.extend(&alive);
        alive
    }

    /// Sends SIGTERM to every member and returns their number.
    pub fn terminate(&mut self) -> usize {
        let alive = self.alive();
        for member in &alive {
            signal(member.pid, Signal::TERM);
            signal(member.pid, Signal::CONT);
        }
        alive.len()
    }

    /// Kills every member, and passes it to `also`.
    pub fn kill(&self, mut on_kill: impl FnMut(ProcessInfo)) {
        if let Some(group) = self.group {
            kill_group(group);
        }
        self.visit(|process| {
            signal(process.id.pid, Signal::KILL);
            on_kill(process);
        });
    }

    /// Terminates, waits out the grace period unless `hurry` is cancelled, then kills.
    /// Returns the number of members.
    pub async fn shut_down(&mut self, skip_grace: &CancellationToken) -> usize {
        let count = self.terminate();
        let began = Instant::now();
        while count > 0 && began.elapsed() < GRACE_PERIOD + KILL_TIMEOUT && !self.alive().is_empty()
        {
            if began.elapsed() >= GRACE_PERIOD || skip_grace.is_cancelled() {
                self.kill(drop);
            }
            sleep(POLL_INTERVAL).await;
        }
        // A member that forked and exited during the last scan may have left an unseen child.
        if let Some(group) = self.group.take() {
            kill_group(group);
        }
        count
    }
}

/// Converts a pid for signalling. 0 and 1 are rejected, since to `kill` they can mean our own group
/// and every process.
fn target(pid: i32) -> Option<Pid> {
    (pid > 1).then(|| Pid::from_raw(pid)).flatten()
}

fn signal(pid: i32, signal: Signal) {
    if let Some(pid) = target(pid) {
        let _ = kill_process(pid, signal);
    }
}

pub fn kill_group(group: i32) {
    signal_group(group, Signal::KILL);
}

pub fn signal_group(group: i32, signal: Signal) {
    if let Some(group) = target(group) {
        let _ = kill_process_group(group, signal);
    }
}

pub fn group_exists(group: i32) -> bool {
    target(group).is_some_and(|group| rustix::process::test_kill_process_group(group).is_ok())
}

/// Whether a run in `root` started the process: it, or an ancestor such as its guardian, has
/// [`RUN_VARIABLE`] set to `root`.
pub fn was_started_by_run(pid: u32, root: &Path) -> bool {
    const MAX_ANCESTORS: usize = 1024;
    let real_root = root.canonicalize().ok();
    let is_this_root = |value: OsString| {
        value == root || real_root.is_some() && Path::new(&value).canonicalize().ok() == real_root
    };
    std::iter::successors(i32::try_from(pid).ok(), |&pid| Some(os::process(pid)?.parent))
        .take(MAX_ANCESTORS)
        .any(|pid| os::variable(pid, RUN_VARIABLE).is_some_and(is_this_root))
}
