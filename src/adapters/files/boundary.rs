//! Fail points around every write, at which tests crash the process.
//!
//! They exist only in builds that include the dev-dependencies. `FAILPOINTS=NAME=return` crashes at
//! the first boundary of that name, and `FAILPOINTS=any=4*off->return` at the fifth of any name.

/// Reads `FAILPOINTS`. Call it once, at start-up.
pub fn arm_boundaries() {
    if fail::has_failpoints() {
        // Dropping the scenario would disarm it.
        std::mem::forget(fail::FailScenario::setup());
    }
}

/// A point just before or after a write. If it is armed, the process aborts.
pub fn boundary(name: &str) {
    if fail::has_failpoints() && (is_due("any") || is_due(name)) {
        eprintln!("crashing at the boundary {name}");
        std::process::abort();
    }
}

fn is_due(_name: &str) -> bool {
    fail::fail_point!(_name, |_| true);
    false
}
