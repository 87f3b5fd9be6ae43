//! Adds and removes linked working trees. Each function expects git in the root of a working tree.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::{Git, NO_RECURSION};
use crate::domain::branch::BranchName;
use crate::domain::error::Result;
use crate::domain::id::CommitId;

impl Git {
    /// Checks `branch` out in `folder`, and creates it at the current commit if need be. It runs
    /// no hook, which might need dependencies.
    pub fn add_worktree(
        &self,
        folder: &Path,
        branch: &BranchName,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let name = branch.to_string();
        if !self.has_branch(branch)? {
            self.text(&["branch", "--no-track", &name, "HEAD"])?;
        }
        self.check_out_in(folder, &[&name], cancel)
    }

    /// As [`Self::add_worktree`], on no branch.
    pub fn add_detached_worktree(
        &self,
        folder: &Path,
        commit: &CommitId,
        cancel: &CancellationToken,
    ) -> Result<()> {
        self.check_out_in(folder, &["--detach", &commit.to_string()], cancel)
    }

    fn check_out_in(&self, folder: &Path, what: &[&str], cancel: &CancellationToken) -> Result<()> {
        let folder = folder.to_string_lossy();
        let add = self
            .command(&[&["worktree", "add", "--quiet", "--no-checkout", &folder], what].concat());
        self.run(add, cancel)?;
        let new = self.at(&*folder);
        new.run(new.command(&["reset", "--quiet", "--hard", NO_RECURSION]), cancel)
    }

    /// Runs the hook that git would have run for this new worktree. Its verdict undoes nothing.
    pub fn run_checkout_hook(&self, cancel: &CancellationToken) -> Result<()> {
        let head = self.text(&["rev-parse", "HEAD"])?;
        let hook = ["hook", "run", "--ignore-missing", "post-checkout", "--"];
        let none = "0".repeat(head.len());
        let arguments = [&hook[..], &[&none, &head, "1"]].concat();
        self.try_run(self.command(&arguments), cancel).map(drop)
    }

    /// Makes git forget the worktree in `folder`, which has been deleted.
    pub fn forget_worktree(&self, folder: &Path) -> Result<()> {
        // One that a crash left half made is locked, which takes a second `--force`.
        self.query(&["worktree", "remove", "--force", "--force", &folder.to_string_lossy()])
            .map(drop)
    }

    /// The total size of the files in the current commit, with those that LFS stores at their size
    /// in this working tree.
    pub fn tracked_bytes(&self) -> Result<u64> {
        let paths = self.paths(&["ls-files", "-z", "--recurse-submodules"])?;
        let size =
            |path: &PathBuf| self.root.join(path).symlink_metadata().map_or(0, |it| it.len());
        Ok(paths.iter().map(size).sum())
    }
}
