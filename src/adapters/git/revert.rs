//! Works out what taking one commit back would change, and makes that change in the working tree.
//!
//! `git revert` would not do: it needs a clean index, and cannot leave the task list out.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::objects::{FileVersion, GitEntry};
use super::{Git, NO_RECURSION};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;
use crate::domain::text::listed;

/// What the files would be without one commit. Paths start from the repository's root.
pub struct RevertPlan {
    git: Git,
    entries: BTreeMap<PathBuf, GitEntry>,
    /// The paths whose later changes cannot be kept.
    pub conflicts: Vec<PathBuf>,
}

/// A plan that has been carried out in the working tree and the index.
#[derive(Clone)]
pub struct Revert {
    git: Git,
    tree: String,
    pub paths: Vec<PathBuf>,
}

impl RevertPlan {
    /// `git` must be in the repository's root.
    pub fn new(git: Git, commit: &CommitId, is_kept: impl Fn(&Path) -> bool) -> Result<Self> {
        let commit = commit.to_string();
        let (own, later) = (git.raw_diff(&["--root", &commit])?, git.raw_diff(&[&commit, "HEAD"])?);
        let mut plan = Self { git, entries: BTreeMap::new(), conflicts: Vec::new() };
        for (path, (before, after)) in own.into_iter().filter(|(path, _)| !is_kept(path)) {
            let entry = match later.get(&path) {
                None => Some(before),
                Some((_, now)) if *now == before => continue,
                Some((_, now)) => plan.merge(&after, now, &before)?,
            };
            match entry {
                Some(entry) => drop(plan.entries.insert(path, entry)),
                None => plan.conflicts.push(path),
            }
        }
        Ok(plan)
    }

    fn merge(
        &self,
        base: &GitEntry,
        ours: &GitEntry,
        theirs: &GitEntry,
    ) -> Result<Option<GitEntry>> {
        if [base, ours, theirs].iter().any(|entry| entry.is_submodule()) {
            return Ok(None);
        }
        let git = &self.git;
        let merged = FileVersion::merge(git.load(base)?, git.load(ours)?, git.load(theirs)?);
        merged.map(|version| git.store(version.as_ref())).transpose()
    }

    /// Puts the files back if an earlier try has applied this plan and then crashed.
    pub fn reset(&self) -> Result<()> {
        let tree = self.write_tree()?;
        match self.files_unlike(&tree)?.is_empty() {
            true => self.with_tree(tree).cancel(),
            false => Ok(()),
        }
    }

    /// Changes nothing if one of the files has uncommitted changes.
    pub fn apply(self, cancel: &CancellationToken) -> Result<Revert> {
        let in_the_way = |what: &dyn Display| {
            Error::new(
                ErrorCode::DirtyTree,
                format!("uncommitted changes are in the way: {what}"),
                "Commit them or move them away, then run the command again.",
            )
        };
        let (git, modified) = (&self.git, self.files_unlike("HEAD")?);
        if !modified.is_empty() {
            return Err(in_the_way(&listed(modified.iter().map(|it| it.display()), 10)));
        }
        let revert = self.with_tree(self.write_tree()?);
        git.query(&["update-index", "-q", "--refresh"])?;
        let update = git.command(&["read-tree", "-m", "-u", NO_RECURSION, "HEAD", &revert.tree]);
        git.run(update, cancel).map_err(|error| {
            if error.code == ErrorCode::Git { in_the_way(&error) } else { error }
        })?;
        match git.update_submodules(&revert.paths) {
            Ok(()) => Ok(revert),
            Err(error) => revert.cancel().and(Err(error)),
        }
    }

    /// The plan's files that the working tree does not have as `tree` has them.
    fn files_unlike(&self, tree: &str) -> Result<Vec<PathBuf>> {
        let mut paths =
            self.git.paths(&["diff", "--name-only", "--no-renames", "-z", tree, "--"])?;
        paths.retain(|path| self.entries.contains_key(path));
        Ok(paths)
    }

    fn with_tree(&self, tree: String) -> Revert {
        Revert { git: self.git.clone(), tree, paths: self.entries.keys().cloned().collect() }
    }

    fn write_tree(&self) -> Result<String> {
        self.git.write_tree("HEAD", &self.entries)
    }
}

impl Revert {
    /// Puts the files back as the last commit has them.
    pub fn cancel(&self) -> Result<()> {
        if self.paths.is_empty() {
            return Ok(());
        }
        // `restore` removes only those new files that the index knows.
        let Self { git, tree, paths } = self;
        git.output(git.on_paths(&["reset", "--quiet", tree], paths))?;
        let restore = ["restore", "--source=HEAD", "--staged", "--worktree", NO_RECURSION];
        git.run(git.on_paths(&restore, paths), &CancellationToken::new())?;
        git.update_submodules(paths)
    }
}
