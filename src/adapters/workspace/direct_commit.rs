//! Commits a tree without `git commit`, where that would do no more than this.
//!
//! `git commit` looks at every file again, and needs a guardian and a check of what its hooks did.

use std::fs;

use super::repository::Repository;
use crate::domain::error::Result;
use crate::domain::id::TreeId;
use crate::domain::run::Committed;

/// The settings that name hooks or turn signing on.
const PROGRAM_SETTINGS: &str = r"^(core\.hookspath|hook\..*|commit\.gpgsign)$";

impl Repository {
    /// Whether `git commit` might run a hook or sign. A task can install hooks, so ask each time.
    pub(super) fn commit_may_run_programs(&self) -> Result<bool> {
        let mut hooks = fs::read_dir(self.common_dir.join("hooks")).into_iter().flatten().flatten();
        Ok(hooks.any(|hook| hook.path().extension().is_none_or(|it| it != "sample"))
            || self.git.query(&["config", "--get-regexp", PROGRAM_SETTINGS])?.is_some())
    }

    /// Fails if HEAD has moved since the listing was read.
    pub(super) fn commit_directly(&self, message: &str, tree: &TreeId) -> Result<Committed> {
        let (parent, tree_name) = (self.listing.head.as_deref(), tree.to_string());
        let mut arguments = vec!["commit-tree", &tree_name];
        arguments.extend(parent.iter().flat_map(|parent| ["-p", parent]));
        let commit = self.git.output(self.git.command(&arguments).stdin(message));
        let commit = commit.or_else(|error| self.check_identity().and(Err(error)))?;
        let commit = String::from_utf8_lossy(commit.trim_ascii());

        let action = if parent.is_some() { "commit" } else { "commit (initial)" };
        let reason = format!("{action}: {}", message.lines().next().unwrap_or_default());
        self.git.text(&["update-ref", "-m", &reason, "HEAD", &commit, parent.unwrap_or("")])?;
        Ok(Committed { commit: commit.as_ref().into(), tree: tree.clone() })
    }
}
