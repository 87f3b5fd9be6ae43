//! A private copy of git's index, for one commit.
//!
//! Git works on the copy, which then replaces the real index. So the lock that a killed git leaves
//! is the copy's, and never blocks the user. We take `index.lock` as a hard link to the copy, which
//! proves it ours after a crash.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use backon::{BlockingRetryable, ExponentialBuilder};

use super::repository::Repository;
use crate::adapters::files::{self, boundary};
use crate::domain::error::{Error, ErrorCode, Result};

pub struct PrivateIndex {
    copy: PathBuf,
    real: PathBuf,
    /// The real index when it was copied.
    original: Option<IndexIdentity>,
}

type IndexIdentity = (u64, u64, Option<SystemTime>);

impl PrivateIndex {
    pub fn new(repository: &Repository) -> Result<Self> {
        let copy = repository.own_path("index");
        let real = repository.git_dir.join("index");
        let index = Self { original: identity(&real), copy, real };
        index.clear();
        let lock = lock_of(&index.real);
        while_locked(&lock, || match lock.exists() {
            true => Err(io::ErrorKind::AlreadyExists.into()),
            false => Ok(()),
        })?;
        if index.original.is_some() {
            files::retrying("copy", &index.real, || link_or_copy(&index.real, &index.copy))?;
        }
        Ok(index)
    }

    pub fn path(&self) -> &Path {
        &self.copy
    }

    /// Makes the copy the real index, unless someone has changed that meanwhile. Says if it did.
    pub fn publish(self) -> Result<bool> {
        if identity(&self.copy) == self.original {
            return Ok(true);
        }
        let lock = lock_of(&self.real);
        while_locked(&lock, || link_or_copy(&self.copy, &lock))?;
        boundary("commit:index-locked");
        let is_current = identity(&self.real) == self.original;
        files::retrying("write", &self.real, || match is_current {
            true => fs::rename(&lock, &self.real),
            false => fs::remove_file(&lock),
        })?;
        Ok(is_current)
    }

    /// Removes what this commit, or one that crashed, has left.
    fn clear(&self) {
        let lock = lock_of(&self.real);
        if identity(&self.copy).is_some_and(|ours| identity(&lock) == Some(ours)) {
            let _ = fs::remove_file(lock);
        }
        let _ = fs::remove_file(lock_of(&self.copy));
        let _ = fs::remove_file(&self.copy);
    }
}

impl Drop for PrivateIndex {
    fn drop(&mut self) {
        self.clear();
    }
}

pub fn lock_of(path: &Path) -> PathBuf {
    path.with_added_extension("lock")
}

fn identity(path: &Path) -> Option<IndexIdentity> {
    fs::metadata(path).ok().map(|found| (found.ino(), found.len(), found.modified().ok()))
}

/// Git never writes an index in place, so a link is as good as a copy. Either keeps the
/// modification time, by which git knows which entries it can trust.
fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| {
        let (mut snapshot, mut copy) = (File::open(from)?, File::create_new(to)?);
        let copied = io::copy(&mut snapshot, &mut copy)
            .and_then(|_| copy.set_modified(snapshot.metadata()?.modified()?));
        copied.inspect_err(|_| drop(fs::remove_file(to)))
    })
}

/// Waits about a second for another git, such as an editor's, to let go of the index.
fn while_locked(lock: &Path, attempt: impl FnMut() -> io::Result<()>) -> Result<()> {
    let is_taken = |error: &io::Error| error.kind() == io::ErrorKind::AlreadyExists;
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(10));
    attempt.retry(backoff.with_max_times(7)).when(is_taken).call().map_err(|cause| {
        if !is_taken(&cause) {
            return Error::io("create", lock, cause);
        }
        Error::new(
            ErrorCode::Git,
            format!("another git process holds {}", lock.display()),
            "Let it finish, or remove that file if no git is running. Then run the command again.",
        )
    })
}
