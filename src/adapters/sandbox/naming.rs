//! Names for our cgroups and containers, from which a later start can recognise stale ones.

use std::sync::atomic::{AtomicU64, Ordering};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

const PREFIX: &str = "specorch-";

/// Generates a unique name that contains our pid.
pub fn new_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    // The random part avoids a clash with a crashed process that had the same pid.
    let (count, random) = (COUNT.fetch_add(1, Ordering::Relaxed), getrandom::u32().unwrap_or(0));
    format!("{PREFIX}{}-{count}-{random:08x}", std::process::id())
}

/// Whether `name` came from [`new_name`] in a process that no longer exists.
pub fn is_stale(name: &str) -> bool {
    let owner = || match name.strip_prefix(PREFIX)?.split('-').collect::<Vec<_>>()[..] {
        [pid, _, _] => Pid::from_raw(pid.parse().ok()?),
        _ => None,
    };
    owner().is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}
