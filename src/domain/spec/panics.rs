//! `markdown` 1.0 panics where a list of another sort follows an item with an open fence or comment.

use std::cell::Cell;
use std::panic;

thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });

/// The result of `work`; none if it panics.
pub(super) fn without_panic<T>(work: impl FnOnce() -> T + panic::UnwindSafe) -> Option<T> {
    IS_EXPECTED.set(true);
    let result = panic::catch_unwind(work);
    IS_EXPECTED.set(false);
    result.ok()
}

/// Keeps those panics from being printed, and passes on every other. The hook is the whole
/// process's, so only a program calls this, and never the library.
pub fn silence_expected_panics() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !IS_EXPECTED.get() {
            previous(info);
        }
    }));
}
