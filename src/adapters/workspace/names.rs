//! File names that are not UTF-8, in a form that JSON can hold.
//!
//! Each stray byte stands as a private-use character outside this module, and is turned back on
//! the way in.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const PLACEHOLDERS: u32 = 0x10_fe00;

pub fn portable(path: &Path) -> PathBuf {
    let mut text = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        let placeholder = |byte: &u8| char::from_u32(PLACEHOLDERS + u32::from(*byte));
        text.extend(chunk.invalid().iter().filter_map(placeholder));
    }
    text.into()
}

pub fn native(path: &Path) -> PathBuf {
    let Some(text) = path.to_str() else { return path.to_owned() };
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(PLACEHOLDERS).map(u8::try_from) {
            Some(Ok(byte @ 0x80..)) => bytes.push(byte),
            _ => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

/// As [`inside`], but `path` may also lead into the rest of the repository, of which the project
/// is at `prefix`.
pub fn within(root: &Path, prefix: &Path, path: &Path) -> Option<PathBuf> {
    let up: PathBuf =
        path.iter().take(prefix.iter().count()).take_while(|it| *it == "..").collect();
    Some(up.join(inside(root, path.strip_prefix(&up).ok()?)?))
}

/// `path` as plain names below `root`, or `None` if it leads elsewhere.
pub fn inside(root: &Path, path: &Path) -> Option<PathBuf> {
    use std::path::Component::{CurDir, Normal};
    let parts = path.strip_prefix(root).unwrap_or(path).components().filter(|part| *part != CurDir);
    let names = parts.map(|part| matches!(part, Normal(_)).then_some(part));
    names.collect::<Option<PathBuf>>().filter(|path| !path.as_os_str().is_empty())
}
