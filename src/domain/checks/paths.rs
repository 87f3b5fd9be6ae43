//! Looks up a project's files by path.

use std::cell::OnceCell;
use std::path::{Component, Path, PathBuf};

use crate::domain::change::file_name;

pub struct PathIndex<'a> {
    files: &'a [PathBuf],
    ignored: &'a [PathBuf],
    /// Both lists, sorted. Built on first use.
    sorted: OnceCell<Vec<&'a str>>,
}

impl<'a> PathIndex<'a> {
    pub fn new(files: &'a [PathBuf], ignored: &'a [PathBuf]) -> Self {
        Self { files, ignored, sorted: OnceCell::new() }
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        self.ignored.iter().any(|ignored| path.starts_with(ignored))
    }

    pub fn has(&self, path: &Path) -> bool {
        path.to_str().is_some_and(|path| self.sorted().binary_search(&path).is_ok())
    }

    /// Whether `path` may exist: as a file with any extensions or none, as a folder, or inside an
    /// ignored folder or a symlink, whose contents are unknown.
    pub fn may_have(&self, path: &Path) -> bool {
        let Some(text) = path.to_str().filter(|text| !text.is_empty()) else { return true };
        path.ancestors().any(|above| self.has(above))
            || [".", "/"].iter().any(|mark| self.starting_with(format!("{text}{mark}")).count() > 0)
    }

    /// Whether any folder, or any file without its extensions, has this name.
    pub fn has_name(&self, name: &str) -> bool {
        let is_named = |part: &str| part.split('.').next() == Some(name);
        self.sorted().iter().any(|path| path.contains(name) && path.split('/').any(is_named))
    }

    /// The files directly in `folder`.
    pub fn files_in(&self, folder: &Path) -> impl Iterator<Item = &'a Path> {
        let prefix = folder.join("").to_string_lossy().into_owned();
        let length = prefix.len();
        self.starting_with(prefix).filter(move |path| !path[length..].contains('/')).map(Path::new)
    }

    fn starting_with(&self, prefix: String) -> impl Iterator<Item = &'a str> {
        let sorted = self.sorted();
        let first = sorted.partition_point(|path| **path < *prefix);
        sorted.iter().skip(first).copied().take_while(move |path| path.starts_with(&prefix))
    }

    fn sorted(&self) -> &[&'a str] {
        self.sorted.get_or_init(|| {
            let paths = self.files.iter().chain(self.ignored);
            let mut sorted: Vec<&str> = paths.filter_map(|path| path.to_str()).collect();
            sorted.sort();
            sorted
        })
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// The names of the folders above a file.
pub fn folders(path: &Path) -> impl Iterator<Item = &str> {
    folder_of(path).iter().filter_map(|name| name.to_str())
}

/// A file's name up to its first dot.
pub fn stem(path: &Path) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// Resolves `relative` against `folder`. `None` if the result is outside the project.
pub fn resolve(folder: &Path, relative: &str) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in Path::new(relative).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}
