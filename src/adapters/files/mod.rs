//! Replaces files whole or not at all.

mod aside;
mod backups;
mod boundary;
mod retry;
mod series;
mod staged;
mod stamp;
mod temp_folder;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::OFlags;

pub use self::aside::{Aside, AsideKind};
pub use self::backups::Backups;
pub use self::boundary::{arm_boundaries, boundary};
pub use self::retry::retrying;
use self::staged::Staged;
pub use self::staged::{is_temporary, remove_if_abandoned};
pub use self::stamp::Stamp;
pub use self::temp_folder::TempFolder;
use crate::domain::error::{Error, ErrorCode, Result};

/// How often an edit is applied again to a file that someone else keeps changing.
const MAX_REAPPLIES: usize = 8;
/// As many as the kernel follows.
const MAX_SYMLINKS: usize = 40;

/// The file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    retrying("read", path, || {
        let Some(mut file) = if_present(open_regular(path))? else { return Ok(None) };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    })
}

/// Gives the file this content, creating it and its folders if need be. It keeps its mode, and a
/// symlink is followed.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let mut staged = Staged::beside(&follow_symlinks(path)?)?;
    staged.write(content)?;
    staged.publish()
}

/// As [`replace`], for content that is streamed, and that only its owner may read.
pub fn replace_private(path: &Path, mut write: impl FnMut(&File) -> io::Result<()>) -> Result<()> {
    let mut staged = Staged::beside(path)?;
    staged.fill(|file| {
        file.set_permissions(fs::Permissions::from_mode(0o600))?;
        write(file)
    })?;
    staged.publish()
}

/// Replaces a text file with what `edit` makes of it, and says whether it changed.
///
/// `edit` gets `None` for a missing file. It validates its result, and returns `None` to leave the
/// file alone. If the file changes meanwhile, `edit` is called again with the new text.
pub fn update(
    path: &Path,
    backups: Option<&Backups>,
    mut edit: impl FnMut(Option<&str>) -> Result<Option<String>>,
) -> Result<bool> {
    let mut old = read_text(path)?;
    // Held from the first write on, so that our own writers cannot overtake this one again.
    let mut turn = None;
    for _ in 0..MAX_REAPPLIES {
        let Some(new) = edit(old.as_deref())?.filter(|new| Some(new) != old.as_ref()) else {
            return Ok(false);
        };
        let mut staged = match turn.take() {
            Some(staged) => staged,
            None => Staged::beside(&follow_symlinks(path)?)?,
        };
        if let (Some(backups), Some(old)) = (backups, &old) {
            backups.keep(path, old.as_bytes())?;
        }
        staged.write(new.as_bytes())?;
        let current = read_text(path)?;
        if current == old {
            return staged.publish().map(|()| true);
        }
        (old, turn) = (current, Some(staged));
    }
    Err(Error::new(
        ErrorCode::Io,
        format!("cannot write {}: another program keeps changing it", path.display()),
        "Close that program, then run the command again.",
    ))
}

/// Adds whole lines to the file, durably. They start on a fresh line even if a crash tore the
/// last one, and a write that fails leaves nothing behind.
pub fn append(path: &Path, lines: &[u8]) -> Result<()> {
    boundary("append:before");
    retrying("write", path, || {
        let mut file =
            with_parents(path, || File::options().read(true).append(true).create(true).open(path))?;
        let length = file.metadata()?.len();
        let mut last = [b'\n'];
        match length.checked_sub(1) {
            Some(offset) => file.read_exact_at(&mut last, offset)?,
            None => sync_parent(path)?,
        }
        let separator: &[u8] = if last == [b'\n'] { b"" } else { b"\n" };
        let written = file.write_all(&[separator, lines].concat()).and_then(|()| file.sync_data());
        written.inspect_err(|_| drop(file.set_len(length)))
    })?;
    boundary("append:after");
    Ok(())
}

/// Gives the file another name in its folder, durably.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    retrying("write", to, || fs::rename(from, to))?;
    sync_parent(to).map_err(|cause| Error::io("write", to, cause))?;
    boundary("rename:after");
    Ok(())
}

/// Removes the file, durably, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    boundary("remove:before");
    retrying("remove", path, || match if_present(fs::remove_file(path))? {
        Some(()) => sync_parent(path),
        None => Ok(()),
    })?;
    boundary("remove:after");
    Ok(())
}

/// Makes sure that the folder exists and that git ignores all of it.
pub fn ignored_dir(path: &Path) -> Result<()> {
    let marker = path.join(".gitignore");
    if marker.exists() { Ok(()) } else { replace(&marker, b"*\n") }
}

/// Saves whatever lies at `path` as `aside`. A regular file is copied, so that it can then be
/// replaced in one step; a folder, symlink or pipe, which cannot be, is moved.
pub fn copy_or_move_aside(path: &Path, aside: &Path) -> Result<()> {
    retrying("set aside", path, || match if_present(fs::symlink_metadata(path))? {
        Some(found) if found.is_file() => {
            with_parents(aside, || fs::copy(path, aside))?;
            File::open(aside)?.sync_all()
        }
        Some(_) => with_parents(aside, || fs::rename(path, aside)),
        None => Ok(()),
    })
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Opens a file for reading, unless it is a pipe or a device, which might never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(flags(OFlags::NONBLOCK)).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Calls `create`, and again after making the folders above `path` if they were missing.
pub fn with_parents<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let parent = parent_of(path);
            fs::create_dir_all(parent)?;
            sync_parent(parent)?;
            create()
        }
        other => other,
    }
}

fn read_text(path: &Path) -> Result<Option<String>> {
    read(path)?.map(String::from_utf8).transpose().map_err(|error| {
        let message = format!("{} is not UTF-8 text: {error}", path.display());
        Error::new(ErrorCode::Io, message, "Save it as UTF-8, then run the command again.")
    })
}

/// The file that `path` stands for, which need not exist yet.
fn follow_symlinks(path: &Path) -> Result<PathBuf> {
    let mut target = path.to_owned();
    for _ in 0..MAX_SYMLINKS {
        match fs::read_link(&target) {
            Ok(next) => target = parent_of(&target).join(next),
            Err(_) => return Ok(target),
        }
    }
    Err(Error::io("write", path, rustix::io::Errno::LOOP.into()))
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn sync_parent(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match File::open(parent_of(path))?.sync_all() {
        // Some network and shared-folder file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        other => other,
    }
}

fn flags(flags: OFlags) -> i32 {
    flags.bits().cast_signed()
}

/// `path` without `.` and `..`.
pub fn normalized(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = clean.pop(),
            part => clean.push(part),
        }
    }
    clean
}
