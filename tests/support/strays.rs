//! Processes that try to outlive the command that starts them, and a way to count them.

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering};

use super::wait_until;

/// Known by their command line, which also works across a sandbox's pid namespace.
pub struct Strays {
    seconds: String,
}

impl Strays {
    pub const COUNT: usize = 5;

    pub fn new() -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let made = MADE.fetch_add(1, Ordering::Relaxed);
        Self { seconds: format!("300.{made:03}{}", std::process::id()) }
    }

    /// Shell commands that start them: a plain job, one under nohup, one in a new session, a
    /// double-forked one, and one that ignores SIGTERM and has cleared its environment.
    pub fn script(&self) -> String {
        let sleep = format!("sleep {}", self.seconds);
        format!(
            "{sleep} &\nnohup {sleep} 2>&1 &\nsetsid {sleep} &\n(setsid {sleep} &)\n\
             (trap '' TERM; exec setsid env -i {sleep}) &\n"
        )
    }

    pub fn alive(&self) -> usize {
        let command_line = format!("sleep\0{}\0", self.seconds);
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let command_lines = processes.filter_map(|dir| fs::read(dir.path().join("cmdline")).ok());
        command_lines.filter(|found| found == command_line.as_bytes()).count()
    }

    #[track_caller]
    pub fn wait_until_started(&self) {
        wait_until("the strays to start", || self.alive() == Self::COUNT);
    }

    #[track_caller]
    pub fn wait_until_dead(&self) {
        wait_until("the strays to die", || self.alive() == 0);
    }
}
