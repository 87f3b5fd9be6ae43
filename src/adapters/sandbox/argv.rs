//! A command line under construction.

use std::ffi::OsString;

/// An array of `OsString` from values of mixed types.
macro_rules! os_strings {
    ($($word:expr),* $(,)?) => {
        [$(std::ffi::OsString::from(std::convert::AsRef::<std::ffi::OsStr>::as_ref(&$word))),*]
    };
}
pub(super) use os_strings;

pub type Argv = Vec<OsString>;
