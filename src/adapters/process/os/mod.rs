//! Process operations that differ between Linux and other Unix systems.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", allow(dead_code, reason = "built on Linux only to be tested"))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

use serde::{Deserialize, Serialize};

/// Identifies one process until the next reboot. A pid alone can be reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessIdentity {
    pub pid: i32,
    /// In the system's own unit; a later process has a value at least as large.
    pub started: u64,
}

/// A row of the process table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ProcessInfo {
    pub id: ProcessIdentity,
    pub parent: i32,
    pub group: i32,
    pub is_zombie: bool,
}

/// This process.
pub fn current_process() -> Option<ProcessInfo> {
    process(rustix::process::getpid().as_raw_pid())
}
