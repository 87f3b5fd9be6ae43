//! The file system as a sandboxed command sees it, in any backend.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

/// The kernel's limit on symlinks in one path.
const MAX_LINKS: usize = 40;

/// The access to a path and everything below it, unless a deeper entry overrides it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PathAccess {
    /// A writable folder that starts empty and is thrown away.
    Private,
    /// An empty, read-only folder or file.
    Masked,
    /// The host's path, mounted read-only inside a private folder.
    Read,
    /// The host's path, mounted read-only inside a writable folder.
    Protected,
    Write,
    /// A symbolic link, recreated inside a private folder.
    Link(PathBuf),
    /// A read-only file with this text.
    Replaced(String),
}

/// Exceptions to "everything is readable and nothing writable", by real path, parents first.
#[derive(Debug, Default)]
pub struct FilesystemView {
    entries: BTreeMap<PathBuf, PathAccess>,
}

impl FilesystemView {
    /// A view in which nothing of this machine is visible.
    pub fn empty() -> Self {
        Self { entries: [("/".into(), PathAccess::Private)].into() }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Path, &PathAccess)> {
        self.entries.iter().map(|(path, access)| (path.as_path(), access))
    }

    /// The entry that governs a real path.
    pub fn access(&self, path: &Path) -> Option<&PathAccess> {
        path.ancestors().find_map(|ancestor| self.entries.get(ancestor))
    }

    /// Whether a real path is missing from this view.
    pub fn hides(&self, path: &Path) -> bool {
        matches!(self.access(path), Some(PathAccess::Private | PathAccess::Masked))
    }

    /// Whether this exact folder was made private.
    pub fn is_private(&self, dir: &Path) -> bool {
        self.entries.get(dir) == Some(&PathAccess::Private)
    }

    pub fn make_private(&mut self, dir: &Path) {
        if let Some(dir) = self.resolve(dir).filter(|dir| dir.is_dir() && dir.parent().is_some()) {
            self.entries.insert(dir, PathAccess::Private);
        }
    }

    /// Makes a path readable, unless that would undo a private folder.
    pub fn allow_reading(&mut self, path: &Path) {
        if let Some(path) = self.resolve(path) {
            self.entries.entry(path).or_insert(PathAccess::Read);
        }
    }

    pub fn allow_writing(&mut self, path: &Path) {
        if let Some(path) = self.resolve(path) {
            self.entries.insert(path, PathAccess::Write);
        }
    }

    /// Keeps a path from being written, and its writable parents from being renamed.
    pub fn protect(&mut self, path: &Path) {
        let Ok(path) = path.canonicalize() else { return };
        let is_writable = |path: &Path| self.access(path) == Some(&PathAccess::Write);
        let pinned: Vec<_> = path.ancestors().take_while(|path| is_writable(path)).collect();
        for (depth, path) in pinned.into_iter().enumerate() {
            let access = if depth == 0 { PathAccess::Protected } else { PathAccess::Write };
            self.entries.insert(path.to_owned(), access);
        }
    }

    /// Hides a path that would be visible, unless it was itself made writable.
    pub fn mask(&mut self, path: &Path) {
        if let Ok(path) = path.canonicalize()
            && !self.hides(&path)
            && self.entries.get(&path) != Some(&PathAccess::Write)
        {
            self.entries.insert(path, PathAccess::Masked);
        }
    }

    /// Shows `text` in place of a file.
    pub fn replace(&mut self, path: &Path, text: String) {
        if let Some(path) = self.resolve(path) {
            self.entries.insert(path, PathAccess::Replaced(text));
        }
    }

    /// Drops entries for paths that are visible anyway, since each mount takes time.
    pub fn without_redundancy(self) -> Self {
        let mut kept = Self::default();
        for (path, access) in self.entries {
            if !matches!(access, PathAccess::Read | PathAccess::Link(_)) || kept.hides(&path) {
                kept.entries.insert(path, access);
            }
        }
        kept
    }

    /// Resolves `path`, if it exists, and records its symlinks so that they also work in the
    /// sandbox.
    fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok().filter(|_| path.is_absolute())?;
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let Some((link, target, rest)) = first_link(&path).filter(|_| path != real) else {
                break;
            };
            path = link.parent()?.join(&target).join(rest);
            self.entries.entry(link).or_insert(PathAccess::Link(target));
        }
        Some(real)
    }
}

/// The first symbolic link along `path`, its target, and the part of `path` after it.
fn first_link(path: &Path) -> Option<(PathBuf, PathBuf, PathBuf)> {
    let mut walked = PathBuf::new();
    let mut components = path.components();
    while let Some(component) = components.next() {
        if component == Component::ParentDir {
            walked.pop();
            continue;
        }
        walked.push(component);
        if let Ok(target) = fs::read_link(&walked) {
            return Some((walked, target, components.collect()));
        }
    }
    None
}
