//! Runs child processes with timeouts, bounded output and cleanup of their descendants.
//!
//! A [`Launcher`] starts each command under a guardian: a second process that adopts every
//! descendant and kills them all when the command exits or its socket to us closes. Without a
//! guardian, or if that is killed too, the launcher kills the processes that it can identify.

mod capture;
mod clock;
mod countdown;
mod guardian;
mod launcher;
mod ledger;
mod os;
mod pipes;
mod process_set;
mod protocol;
mod running;
mod spec;
#[cfg(test)]
mod tests;
mod tree;

use std::time::Duration;

pub use clock::sleep_until;
pub use countdown::Countdown;
pub use guardian::{GUARDIAN_COMMAND, guardian_main};
pub use launcher::{Guard, Launcher, OnLine, Output, Pipes, Services, Variables, ignore_lines};
pub use os::own_program;
pub use process_set::was_started_by_run;
pub use spec::{Ending, Finished, LaunchError, ProcessSpec, Stream};

/// Set in every child, to the project root.
pub const RUN_VARIABLE: &str = "SPECORCH_RUN";
/// Set in every child, to the unique id of its launch.
pub const LAUNCH_ID_VARIABLE: &str = "SPECORCH_LAUNCH";

/// The time from SIGTERM to SIGKILL, which leaves room to end a tree within two seconds.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
/// The time from SIGINT to SIGTERM, for a command that is interrupted first.
const INTERRUPT_PERIOD: Duration = Duration::from_secs(5);
/// How long to keep killing before giving up on a process that is stuck or another user's.
const KILL_TIMEOUT: Duration = Duration::from_secs(5);
/// How often to poll exiting processes for which we get no signal.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
