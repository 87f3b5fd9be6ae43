//! Folders under `TMPDIR`, and the removal of those that a killed process has left.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use rustix::fs::OFlags;
use tempfile::TempDir;

use super::flags;
use super::staged::{SUFFIX, is_temporary};
use crate::domain::error::{Error, Result};

/// A younger folder may be about to be locked by the process that made it.
const MIN_AGE: Duration = Duration::from_secs(60);

/// A temporary folder, removed on drop. Its lock tells other processes that it is in use.
pub struct TempFolder {
    dir: TempDir,
    _lock: File,
}

impl TempFolder {
    /// It has its real path: on macOS `TMPDIR` leads through a link, which a container lacks.
    pub fn new(purpose: &str) -> Result<Self> {
        let parent = std::env::temp_dir();
        parent
            .canonicalize()
            .and_then(|real| Self::new_in(&real, purpose))
            .map_err(|cause| Error::io("create a folder in", &parent, cause))
    }

    fn new_in(parent: &Path, purpose: &str) -> io::Result<Self> {
        let prefix = format!("{purpose}-");
        let dir = tempfile::Builder::new().prefix(&prefix).suffix(SUFFIX).tempdir_in(parent)?;
        let lock = File::open(dir.path())?;
        // Where the file system has no locks, nothing is taken for abandoned either.
        let _ = lock.try_lock_shared();
        Ok(Self { dir, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Removes this user's folders in `parent` that no process has in use.
    pub fn sweep(parent: &Path) {
        let paths = fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in paths.filter(|path| is_temporary(path)) {
            if is_abandoned(&path).unwrap_or(false) {
                let _ = fs::remove_dir_all(path);
            }
        }
    }
}

fn is_abandoned(path: &Path) -> io::Result<bool> {
    let real_folder = flags(OFlags::DIRECTORY | OFlags::NOFOLLOW);
    let folder = File::options().read(true).custom_flags(real_folder).open(path)?;
    let metadata = folder.metadata()?;
    Ok(metadata.uid() == rustix::process::geteuid().as_raw()
        && metadata.modified()?.elapsed().is_ok_and(|age| age >= MIN_AGE)
        && folder.try_lock().is_ok())
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_an_old_folder_of_ours_that_nobody_uses_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let [left, young, users] = ["left.specorch-tmp", "young.specorch-tmp", "specorch-notes"]
            .map(|name| parent.path().join(name));
        for folder in [&left, &young, &users] {
            fs::create_dir_all(folder.join("inside")).unwrap();
        }
        let link = parent.path().join("link.specorch-tmp");
        std::os::unix::fs::symlink(&users, &link).unwrap();
        let in_use = TempFolder::new_in(parent.path(), "suite").unwrap();
        for folder in [&*left, &users, in_use.path()] {
            File::open(folder).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }

        TempFolder::sweep(parent.path());
        assert!(!left.exists());
        assert!(young.exists() && link.join("inside").exists() && in_use.path().exists());
    }
}
