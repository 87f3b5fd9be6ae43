//! The entries of a folder that are named `NUMBER-NAME`.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// The numbered entries of one folder, oldest first.
pub(super) struct Series {
    folder: PathBuf,
    pub members: Vec<(u64, PathBuf)>,
}

impl Series {
    pub fn read(folder: PathBuf) -> Self {
        let numbered = |entry: fs::DirEntry| {
            let number = entry.file_name().to_str()?.split_once('-')?.0.parse().ok()?;
            Some((number, entry.path()))
        };
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let mut members: Vec<_> = entries.filter_map(numbered).collect();
        members.sort();
        Self { folder, members }
    }

    pub fn next(&self, name: &str) -> PathBuf {
        let number = self.members.last().map_or(1, |(last, _)| last.saturating_add(1));
        self.folder.join(format!("{number:04}-{name}"))
    }

    /// Removes all but the newest `count` of the members that `is_removable` picks. One that
    /// cannot be removed is tried again the next time.
    pub fn keep_newest(&self, count: usize, is_removable: impl Fn(&Path) -> bool) {
        let newest_first = self.members.iter().rev().map(|(_, path)| path);
        for path in newest_first.filter(|path| is_removable(path)).skip(count) {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }
}

/// `path` in a form that stays inside any folder that it is joined to.
pub(super) fn contained(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}
