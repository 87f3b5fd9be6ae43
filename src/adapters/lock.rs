//! The lock that allows one run per project.
//!
//! The lock is an `flock` on the project's root folder, so taking it changes no file, deleting
//! files does not release it, and it is released when its holder exits. The pid file only names the
//! holder.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::files;
use super::layout::Layout;
use crate::domain::error::{Error, ErrorCode, Result};

/// How long `acquire` waits for the shared locks that `is_held` takes.
const SHARED_LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// An exclusive lock on a project, released on drop.
#[derive(Debug)]
pub struct ProjectLock {
    root: File,
    layout: Layout,
}

impl ProjectLock {
    pub fn acquire(layout: &Layout) -> Result<Self> {
        let failed = |cause| Error::io("lock", layout.project_dir(), cause);
        let root = File::open(layout.project_dir()).map_err(failed)?;
        let deadline = Instant::now() + SHARED_LOCK_TIMEOUT;
        loop {
            match root.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(failed(cause)),
                Err(_) if Self::is_held(layout) || Instant::now() > deadline => {
                    return Err(locked(layout));
                }
                Err(_) => std::thread::sleep(RETRY_INTERVAL),
            }
        }
        let lock = Self { root, layout: layout.clone() };
        lock.record_holder();
        Ok(lock)
    }

    /// Writes our pid to `.kiro/state/lock`, if that folder exists by now.
    pub fn record_holder(&self) {
        let state_dir = self.layout.state_dir();
        if state_dir.is_dir() && files::ignored_dir(&state_dir).is_ok() {
            let _ = fs::write(pid_file(&self.layout), format!("{}\n", std::process::id()));
        }
    }

    /// Whether the project is locked. It checks with a brief shared lock, which `acquire` waits
    /// for.
    pub fn is_held(layout: &Layout) -> bool {
        File::open(layout.project_dir()).is_ok_and(|root| {
            let shared = root.try_lock_shared();
            let _ = root.unlock();
            matches!(shared, Err(TryLockError::WouldBlock))
        })
    }

    /// The holder's pid, if the project is held and the pid can be found.
    pub fn holder(layout: &Layout) -> Option<u32> {
        let recorded = || {
            let bytes = files::read(&pid_file(layout)).ok()??;
            str::from_utf8(&bytes).ok()?.trim().parse().ok()
        };
        Self::is_held(layout).then(|| recorded().or_else(|| holder_by_kernel(layout))).flatten()
    }
}

impl Drop for ProjectLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(pid_file(&self.layout));
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.root.unlock();
    }
}

fn pid_file(layout: &Layout) -> PathBuf {
    layout.state_dir().join("lock")
}

/// Finds the holder in `/proc/locks`: `1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF`.
fn holder_by_kernel(layout: &Layout) -> Option<u32> {
    let inode = format!(":{}", fs::metadata(layout.project_dir()).ok()?.ino());
    fs::read_to_string("/proc/locks").ok()?.lines().find_map(|line| {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "FLOCK", _, "WRITE", pid, file, ..] if file.ends_with(&inode) => pid.parse().ok(),
            _ => None,
        }
    })
}

fn locked(layout: &Layout) -> Error {
    let holder = match ProjectLock::holder(layout) {
        Some(pid) => format!("another run (process {pid})"),
        None => "another run".to_owned(),
    };
    Error::new(
        ErrorCode::ProjectLocked,
        format!("{holder} holds the project {}", layout.project_dir().display()),
        "Follow it with `specorch watch`, or end it with `specorch stop`.",
    )
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    fn project() -> (tempfile::TempDir, Layout) {
        let dir = tempfile::tempdir().unwrap();
        let layout = Layout::new(dir.path());
        (dir, layout)
    }

    #[test]
    fn a_second_run_is_refused_and_told_the_holder_until_the_first_ends() {
        let (_dir, layout) = project();
        fs::create_dir_all(layout.state_dir()).unwrap();
        let first = ProjectLock::acquire(&layout).unwrap();
        let error = ProjectLock::acquire(&layout).unwrap_err();
        assert_eq!(error.code, ErrorCode::ProjectLocked);
        assert!(error.message.contains(&format!("process {}", std::process::id())));
        drop(first);
        assert_eq!(ProjectLock::holder(&layout), None);
        ProjectLock::acquire(&layout).unwrap();
    }

    #[test]
    fn taking_the_lock_creates_nothing_and_deleting_the_state_does_not_free_it() {
        let (dir, layout) = project();
        let lock = ProjectLock::acquire(&layout).unwrap();
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
        fs::create_dir_all(layout.state_dir()).unwrap();
        lock.record_holder();
        assert_eq!(ProjectLock::holder(&layout), Some(std::process::id()));
        fs::remove_dir_all(layout.state_dir()).unwrap();
        assert!(ProjectLock::acquire(&layout).is_err());
    }

    #[test]
    fn a_child_does_not_keep_the_lock() {
        let (_dir, layout) = project();
        let lock = ProjectLock::acquire(&layout).unwrap();
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        drop(lock);
        assert!(!ProjectLock::is_held(&layout));
        child.wait().unwrap();
    }

    #[test]
    fn is_held_never_makes_an_acquire_fail() {
        let (_dir, layout) = project();
        std::thread::scope(|scope| {
            let runs = scope.spawn(|| (0..300).all(|_| ProjectLock::acquire(&layout).is_ok()));
            while !runs.is_finished() {
                ProjectLock::is_held(&layout);
            }
            assert!(runs.join().unwrap());
        });
    }
}
