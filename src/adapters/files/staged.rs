//! The temporary file that becomes a file's new content.
//!
//! Each file has one temporary name, and its writer holds a lock on it. So writers take turns, in
//! one process or several, and a temporary file that nobody holds was left by a crash.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{Access, OFlags};

use super::{boundary, flags, if_present, retrying, sync_parent, with_parents};
use crate::domain::error::{Error, Result};

pub(super) const SUFFIX: &str = ".specorch-tmp";
/// Leaves room for the suffix in a name of 255 bytes.
const MAX_STEM_CHARS: usize = 56;
const TURN_DEADLINE: Duration = Duration::from_secs(30);
const TURN_PAUSE: Duration = Duration::from_millis(1);

/// Whether this is the name of one of our temporary files.
pub fn is_temporary(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(SUFFIX.as_bytes())
}

/// Removes a temporary file unless its writer is alive, and says whether it did.
pub fn remove_if_abandoned(path: &Path) -> bool {
    let no_surprises = flags(OFlags::NOFOLLOW | OFlags::NONBLOCK);
    match File::options().read(true).custom_flags(no_surprises).open(path) {
        Ok(file) => {
            file.try_lock().is_ok() && is_named(&file, path) && fs::remove_file(path).is_ok()
        }
        Err(_) => path.is_symlink() && fs::remove_file(path).is_ok(),
    }
}

pub struct Staged {
    file: File,
    temporary: PathBuf,
    target: PathBuf,
}

impl Staged {
    /// Waits for the turn to write `target`, which is not a symlink.
    pub fn beside(target: &Path) -> Result<Self> {
        boundary("replace:before");
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let stem: String = ['.'].into_iter().chain(name.chars().take(MAX_STEM_CHARS)).collect();
        let temporary = target
            .with_file_name(OsStr::from_bytes(&[stem.as_bytes(), SUFFIX.as_bytes()].concat()));
        let file = retrying("write", target, || take_turn(&temporary))?;
        let staged = Self { file, temporary, target: target.to_owned() };
        retrying("write", target, || staged.copy_permissions())?;
        Ok(staged)
    }

    pub fn write(&mut self, content: &[u8]) -> Result<()> {
        self.fill(|mut file| file.write_all(content))
    }

    pub fn fill(&mut self, mut write: impl FnMut(&File) -> io::Result<()>) -> Result<()> {
        retrying("write", &self.target, || {
            if self.file.stream_position()? > 0 {
                self.file.set_len(0)?;
                self.file.rewind()?;
            }
            write(&self.file)?;
            self.file.sync_all()
        })?;
        boundary("replace:staged");
        Ok(())
    }

    pub fn publish(self) -> Result<()> {
        retrying("write", &self.target, || fs::rename(&self.temporary, &self.target))?;
        sync_parent(&self.target).map_err(|cause| Error::io("write", &self.target, cause))?;
        boundary("replace:after");
        Ok(())
    }

    fn copy_permissions(&self) -> io::Result<()> {
        let Some(old) = if_present(fs::metadata(&self.target))? else { return Ok(()) };
        // A rename would get past a file that its owner made read-only.
        rustix::fs::access(&self.target, Access::WRITE_OK)?;
        // Only root can give a file away; for anyone else it is as good as it gets.
        let _ = fchown(&self.file, Some(old.uid()), Some(old.gid()));
        self.file.set_permissions(old.permissions())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if is_named(&self.file, &self.temporary) {
            let _ = fs::remove_file(&self.temporary);
        }
    }
}

fn take_turn(temporary: &Path) -> io::Result<File> {
    let deadline = Instant::now() + TURN_DEADLINE;
    while Instant::now() < deadline {
        match with_parents(temporary, || File::create_new(temporary)) {
            Ok(file) => {
                // Until it is locked, another writer can take it for abandoned and remove it.
                let is_contested = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
                if !is_contested && is_named(&file, temporary) {
                    return Ok(file);
                }
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                if !remove_if_abandoned(temporary) {
                    std::thread::sleep(TURN_PAUSE);
                }
            }
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::other(format!("{} is in the way", temporary.display())))
}

fn is_named(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), fs::symlink_metadata(path)), (Ok(a), Ok(b)) if a.ino() == b.ino())
}
