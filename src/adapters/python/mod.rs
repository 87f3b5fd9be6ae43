//! Makes Python import a copy of the project, where an editable install names the original.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// The module's file name, in a folder that is on `PYTHONPATH`.
pub const MODULE_FILE: &str = "sitecustomize.py";
pub const MODULE: &str = include_str!("sitecustomize.py");
pub const MOVES_VARIABLE: &str = "SPECORCH_MOVES";

/// The value of [`MOVES_VARIABLE`] with one more move.
pub fn moves(earlier: Option<OsString>, original: &Path, copy: &Path) -> OsString {
    let line_end = OsStr::new("\n");
    let mut moves = earlier.unwrap_or_default();
    moves.extend([original.as_os_str(), line_end, copy.as_os_str(), line_end]);
    moves
}
