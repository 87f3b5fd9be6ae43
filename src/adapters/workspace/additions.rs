//! What a commit of a task's files would add to the repository.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::names::{native, portable};
use super::outside::{changed_repositories, is_outside};
use super::repository::Repository;
use super::store::SnapshotStore;
use super::tree::{FileNode, FileTree};
use crate::domain::error::Result;
use crate::domain::job::Additions;
use crate::domain::snapshot::Snapshot;

impl SnapshotStore {
    /// `now` must be the latest snapshot, since it tells which files git ignores.
    pub fn additions(
        &mut self,
        (before, now): (Snapshot, Snapshot),
        paths: &BTreeSet<PathBuf>,
        max_bytes: u64,
    ) -> Result<Additions> {
        let (before, now) = (self.tree(before)?, self.tree(now)?);
        let paths = paths.iter().map(|path| native(path));
        let present = paths.filter(|path| matches!(now.find(path), Some(FileNode::File(_))));
        let mut additions = Additions::default();
        if let Some(repository) = &mut self.repository {
            let search = AdditionSearch { root: Path::new(""), before: &before, max_bytes };
            search.run(repository, present.collect(), &mut additions)?;
            for folder in changed_repositories(&before, &now) {
                let is_submodule = repository.is_submodule(&folder)?;
                additions.unreachable_submodules.extend(is_submodule.then(|| portable(&folder)));
            }
        }
        Ok(additions)
    }
}

/// A search in the repository at `root`, which is the project's or one inside it.
struct AdditionSearch<'a> {
    root: &'a Path,
    before: &'a FileTree,
    max_bytes: u64,
}

impl AdditionSearch<'_> {
    fn run(
        &self,
        repository: &mut Repository,
        paths: Vec<PathBuf>,
        found: &mut Additions,
    ) -> Result<()> {
        repository.refresh()?;
        let mut nested: Vec<(PathBuf, Vec<PathBuf>)> = Vec::new();
        for path in paths {
            if let Some(root) = repository.nested_root(&path) {
                if nested.last().is_none_or(|(last, _)| last != root) {
                    nested.push((root.to_owned(), Vec::new()));
                }
                let inner = path.strip_prefix(root).unwrap_or(&path).to_owned();
                nested.last_mut().into_iter().for_each(|(_, paths)| paths.push(inner.clone()));
                continue;
            }
            let mut folders = path.ancestors().skip(1).filter(|it| *it != Path::new(""));
            let tracked_folder = folders.find(|it| repository.listing().paths.contains(it));
            if let Some(folder) = tracked_folder
                && repository.is_submodule(folder)?
            {
                found.unreachable_submodules.insert(portable(&self.root.join(folder)));
            }
            let shown = portable(&self.root.join(&path));
            let committed_bytes = || repository.committed_bytes(&path);
            let is_tracked = match is_outside(&path) {
                true => committed_bytes()?.is_some(),
                false => repository.listing().paths.contains(&path),
            };
            let bytes = repository.git.root.join(&path).symlink_metadata().map_or(0, |it| it.len());
            if bytes > self.max_bytes
                && committed_bytes()?.is_none_or(|before| before <= self.max_bytes)
                && !repository.is_in_lfs(&path)?
            {
                found.large_files.push((shown.clone(), bytes));
            }
            let was_there = self.before.find(&self.root.join(&path)).is_some();
            found.users_files.extend((!is_tracked && was_there).then(|| shown.clone()));
            found.new_files.extend((!is_tracked).then_some(shown));
        }
        for (folder, paths) in nested {
            let root = self.root.join(&folder);
            let was_there = self.before.find(&root.join(OsStr::new(".git"))).is_some();
            if !was_there && !repository.is_submodule(&folder)? {
                found.new_repositories.push(portable(&root));
            } else if let Some(mut inner) = Repository::discover(repository.git.at(&folder))? {
                AdditionSearch { root: &root, ..*self }.run(&mut inner, paths, found)?;
            }
        }
        Ok(())
    }
}

impl Repository {
    fn committed_bytes(&self, path: &Path) -> Result<Option<u64>> {
        let size = self.git.query(&["cat-file", "-s", &format!("HEAD:./{}", path.display())])?;
        Ok(size.and_then(|size| size.parse().ok()))
    }

    fn is_in_lfs(&self, path: &Path) -> Result<bool> {
        let filter = self.git.text(&["check-attr", "filter", "--", &path.to_string_lossy()])?;
        Ok(filter.ends_with(": lfs"))
    }
}
