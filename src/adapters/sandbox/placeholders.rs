//! Creates placeholders for missing protected paths, since only existing paths can be made
//! read-only.
//!
//! A placeholder is empty and has a fixed, recognisable mtime. Each user holds a shared lock on it,
//! and the last one removes it. It is kept if someone has written to it in the meantime.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::rules::PROTECTED_DIRS;
use crate::adapters::layout::CONFIG_FILE;

fn placeholder_mtime() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(400_000_002)
}

/// Holds the placeholders of one project until it is dropped.
pub struct Placeholders(Vec<(PathBuf, File)>);

impl Placeholders {
    /// Creates and locks the placeholders. A failure is harmless: the command cannot write there
    /// either.
    pub fn hold(project: &Path) -> Self {
        for dir in PROTECTED_DIRS.map(|name| project.join(name)) {
            let _ = fs::create_dir(&dir).and_then(|()| mark(File::open(&dir)?));
        }
        let _ = File::create_new(project.join(CONFIG_FILE)).and_then(mark);
        Self::existing(project)
    }

    /// Removes the placeholders that a crash left.
    pub fn sweep(project: &Path) {
        drop(Self::existing(project));
    }

    fn existing(project: &Path) -> Self {
        let paths = PROTECTED_DIRS.into_iter().chain([CONFIG_FILE]).map(|name| project.join(name));
        let held = paths.filter(|path| is_placeholder(path)).filter_map(|path| {
            let file = File::open(&path).ok()?;
            file.try_lock_shared().ok()?;
            Some((path, file))
        });
        Self(held.collect())
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for (path, file) in &self.0 {
            if file.try_lock().is_ok() && is_placeholder(path) {
                let _ = fs::remove_dir(path).or_else(|_| fs::remove_file(path));
            }
            // A forked child may hold the descriptor for a moment longer.
            let _ = file.unlock();
        }
    }
}

fn mark(file: File) -> io::Result<()> {
    file.set_modified(placeholder_mtime())
}

fn is_placeholder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| {
        (found.is_dir() || found.len() == 0)
            && found.modified().is_ok_and(|at| at == placeholder_mtime())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(dir: &Path) -> Vec<String> {
        let entries = fs::read_dir(dir).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn the_last_user_removes_the_placeholders() {
        let project = tempfile::tempdir().unwrap();
        let (first, second) =
            (Placeholders::hold(project.path()), Placeholders::hold(project.path()));
        drop(first);
        Placeholders::sweep(project.path());
        assert_eq!(names(project.path()), [".git", ".kiro", "specorch.toml"]);
        drop(second);
        assert!(names(project.path()).is_empty());
    }

    #[test]
    fn a_users_files_are_kept_even_when_empty() {
        let project = tempfile::tempdir().unwrap();
        fs::create_dir(project.path().join(".kiro")).unwrap();
        let held = Placeholders::hold(project.path());
        fs::write(project.path().join(CONFIG_FILE), "[agent]").unwrap();
        fs::write(project.path().join(".git/HEAD"), "").unwrap();
        drop(held);
        assert_eq!(names(project.path()), [".git", ".kiro", "specorch.toml"]);
    }
}
