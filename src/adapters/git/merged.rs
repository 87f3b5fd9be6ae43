//! Finds out whether a branch's work is in its base, and brings such a branch up to that base.

use tokio_util::sync::CancellationToken;

use super::{Git, KEY_TRAILER};
use crate::domain::branch::BranchName;
use crate::domain::error::Result;

/// How many of the base's commits are tried as the one that a squash made.
const MAX_CANDIDATES: usize = 20;

impl Git {
    /// How many commits `git rev-list` selects.
    pub fn count_commits(&self, selection: &[&str]) -> Result<usize> {
        let count = self.query(&[&["rev-list", "--count"], selection, &["--"]].concat())?;
        Ok(count.and_then(|count| count.parse().ok()).unwrap_or(0))
    }

    /// Whether `branch` has been merged, squashed or rebased into `base`. Git before 2.38 can tell
    /// only the first.
    pub fn is_merged(&self, branch: &BranchName, base: &str) -> Result<bool> {
        let branch = branch.as_ref_name();
        if self.is_ancestor(&branch, base)? {
            return Ok(true);
        }
        // A task and its undo cancel out, so the undo would pass for merged.
        if self.count_commits(&[&format!("--grep=^{KEY_TRAILER} undo-"), &format!("{branch}^!")])?
            > 0
        {
            return Ok(false);
        }
        // The base may have gone on to change the same lines, so its earlier commits count too.
        let last_files =
            self.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-commit-id", &branch])?;
        let file = last_files.first().map(|it| format!(":(literal,top){}", it.display()));
        let range = format!("{branch}..{base}");
        let mut query = vec!["rev-list", "--reverse", "--first-parent", &range, "--"];
        query.extend(file.as_deref());
        let earlier = self.query(&query)?.unwrap_or_default();
        for commit in [base].into_iter().chain(earlier.lines().take(MAX_CANDIDATES)) {
            let merged = self.query(&["merge-tree", "--write-tree", commit, &branch])?;
            if merged.is_some()
                && merged == self.query(&["rev-parse", &format!("{commit}^{{tree}}")])?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives the current branch, which is merged into `base`, the files of `base`. It loses no
    /// commit, so a push of it needs no force.
    pub fn catch_up(&self, base: &BranchName, cancel: &CancellationToken) -> Result<()> {
        let (git, mut target) = (self.at_top()?, base.as_ref_name());
        if !git.is_ancestor("HEAD", &target)? {
            let (tree, message) = (format!("{target}^{{tree}}"), format!("Merge branch '{base}'"));
            target =
                git.text(&["commit-tree", &tree, "-p", "HEAD", "-p", &target, "-m", &message])?;
        }
        let changed = git.paths(&["diff", "--name-only", "-z", "HEAD", &target, "--"])?;
        git.run(
            git.command(&["merge", "--quiet", "--ff-only", "--no-autostash", &target]),
            cancel,
        )?;
        git.update_submodules(&changed)
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(self.query(&["merge-base", "--is-ancestor", commit, of])?.is_some())
    }
}
