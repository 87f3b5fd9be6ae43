//! Writes the git tree that a commit is to have, in an index that is ours alone.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::index::lock_of;
use super::repository::Repository;
use crate::adapters::files::Stamp;
use crate::adapters::git::nul_separated;
use crate::adapters::process::ProcessSpec;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::TreeId;

/// Whatever the user has set, git is to look at each file that it is given. The checksum would be
/// much of the time for a large index, and a split index cannot do without it.
const SETTINGS: [&str; 5] = [
    "core.checkStat=default",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "index.skipHash=true",
];

/// An index that is kept from one commit to the next, and removed when dropped.
pub struct TreeIndex {
    path: PathBuf,
    /// The tree that it holds, and its file's stamp then.
    written: Option<(TreeId, Stamp)>,
}

impl TreeIndex {
    /// Whether it is untouched, holds `tree`, and is older than `files`. Git could take an older
    /// file for the one that it has seen.
    fn can_build_on(&self, tree: &TreeId, files: impl IntoIterator<Item = PathBuf>) -> bool {
        let Ok(index) = fs::metadata(&self.path) else { return false };
        let modified = |file| fs::symlink_metadata(file).and_then(|it| it.modified()).ok();
        self.written == Some((tree.clone(), Stamp::of(&index)))
            && files.into_iter().filter_map(modified).all(|it| Some(it) >= index.modified().ok())
    }

    fn clear(&mut self) {
        self.written = None;
        let _ = fs::remove_file(lock_of(&self.path));
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for TreeIndex {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Repository {
    /// The last commit's tree, with `paths` as they are in the working tree now.
    pub(super) fn write_tree(&mut self, paths: &[PathBuf]) -> Result<TreeId> {
        let kept = self.tree_index.take();
        let mut index =
            kept.unwrap_or_else(|| TreeIndex { path: self.own_path("tree"), written: None });
        let files = paths.iter().map(|path| self.git.root.join(path));
        if !self.listing.tree.as_ref().is_some_and(|tree| index.can_build_on(tree, files)) {
            index.clear();
            if let Some(head) = &self.listing.head {
                self.git.output(self.in_index(&index.path, &["read-tree", head]))?;
            }
        }
        let (present, deleted): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| self.is_file(path) || self.is_repository(path));
        let updates = [(deleted, "--force-remove"), (present, "--add")];
        for (paths, option) in updates.into_iter().filter(|(paths, _)| !paths.is_empty()) {
            let update = ["update-index", option, "--replace", "-z", "--stdin"];
            self.git.output(self.in_index(&index.path, &update).stdin(nul_separated("", paths)))?;
        }
        let tree = self.git.output(self.in_index(&index.path, &["write-tree"]))?;
        let tree: TreeId = String::from_utf8_lossy(&tree).trim().into();
        self.check_deletions(&tree, paths)?;
        index.written = fs::metadata(&index.path).ok().map(|it| (tree.clone(), Stamp::of(&it)));
        self.tree_index = Some(index);
        Ok(tree)
    }

    /// Git takes an index that it cannot find for an empty one, and the commit would delete all.
    fn check_deletions(&self, tree: &TreeId, paths: &[PathBuf]) -> Result<()> {
        let Some(head) = &self.listing.head else { return Ok(()) };
        let tree = tree.to_string();
        let query = ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=D", head, &tree];
        let deleted = self.git.paths(&query)?;
        let own: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        // A file goes when a folder takes its place, and the other way round.
        let folders: HashSet<&Path> = paths.iter().flat_map(|path| path.ancestors()).collect();
        let is_foreign = |path: &PathBuf| {
            !folders.contains(&**path) && !path.ancestors().any(|above| own.contains(above))
        };
        match deleted.iter().map(|path| self.project_path(path)).find(is_foreign) {
            None => Ok(()),
            Some(path) => Err(Error::new(
                ErrorCode::Git,
                format!("the commit would delete {}, which is not the task's", path.display()),
                "Look for a hook or a filter that changes git's index, then run the command again.",
            )),
        }
    }

    fn in_index(&self, index: &Path, arguments: &[&str]) -> ProcessSpec {
        self.git.command_with(&SETTINGS, arguments).env("GIT_INDEX_FILE", index)
    }
}
