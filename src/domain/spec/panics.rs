//! Catches a panic in `markdown` 1.0, which occurs when a list of another type follows an item with
//! an open fence or comment.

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

/// Suppresses the output of those panics, and passes on all others. The hook is process-wide, so
/// only a binary calls this, never the library.
pub fn silence_expected_panics() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !IS_EXPECTED.get() {
            previous(info);
        }
    }));
}
