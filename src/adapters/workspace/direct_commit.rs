//! Commits a tree without `git commit`, where that would do no more than this.
//!
//! `git commit` looks at every file again, and needs a guardian and a check of what its hooks did.

use std::fs::{self, DirEntry};
use std::io;

use super::repository::Repository;
use crate::adapters::git::MAX_BATCH_BYTES;
use crate::adapters::process::Ending;
use crate::domain::error::Result;
use crate::domain::id::TreeId;
use crate::domain::run::Committed;

/// The settings that name hooks or turn signing on.
const PROGRAM_SETTINGS: &str = r"^(core\.hookspath|hook\..*|commit\.gpgsign)$";

impl Repository {
    /// Whether `git commit` might run a hook or sign. A task can install hooks, so ask each time.
    pub(super) fn commit_may_run_programs(&self) -> Result<bool> {
        let is_sample = |hook: DirEntry| hook.path().extension().is_some_and(|it| it == "sample");
        let has_no_hook = match fs::read_dir(self.common_dir.join("hooks")) {
            Ok(mut hooks) => hooks.all(|hook| hook.is_ok_and(is_sample)),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        // Git exits with 1 if it finds none.
        let query = self.git.command(&["config", "--get-regexp", PROGRAM_SETTINGS]);
        Ok(!has_no_hook || self.git.try_output(query, MAX_BATCH_BYTES)?.ending != Ending::Exited(1))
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
