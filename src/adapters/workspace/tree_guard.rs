//! Keeps a git hook from putting anything into a commit that was not tested.
//!
//! Git runs the message editor after the pre-commit hook and before it writes the commit, with
//! the index of that commit. Our editor compares that index with the expected tree, and aborts the
//! commit if they differ.

use std::path::PathBuf;

use super::names::portable;
use super::repository::Repository;
use crate::adapters::files::TempFolder;
use crate::adapters::git::{as_path, records};
use crate::adapters::process::ProcessSpec;
use crate::domain::error::Result;
use crate::domain::id::TreeId;
use crate::domain::run::Commit;

const COMPARE: &str =
    r#"git diff-index --cached --exit-code --name-only -z "$SPECORCH_TREE" >"$SPECORCH_CHANGED""#;
/// `--no-verify` skips this hook as well as the pre-commit hook.
const CHECK_MESSAGE: &str = r#"git hook run --ignore-missing commit-msg -- "$1""#;

/// The tree that a commit must have.
pub struct TreeGuard {
    tree: TreeId,
    scratch: TempFolder,
}

impl TreeGuard {
    pub fn new(tree: &TreeId) -> Result<Self> {
        Ok(Self { tree: tree.clone(), scratch: TempFolder::new("commit")? })
    }

    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// What `git commit` needs so that it runs the editor.
    pub fn arguments(commit: &Commit) -> &'static [&'static str] {
        match commit.runs_pre_commit_hook() {
            true => &["--edit", "--no-status"],
            false => &["--edit", "--no-status", "--no-verify"],
        }
    }

    /// Makes the guard the editor of a `git commit`.
    pub fn install(&self, spec: ProcessSpec, commit: &Commit) -> ProcessSpec {
        // Git appends the message file's name, which the `#` turns into a comment.
        let editor = match commit.runs_pre_commit_hook() {
            true => format!("{COMPARE} #"),
            false => format!("{COMPARE} && {CHECK_MESSAGE} #"),
        };
        spec.env("GIT_EDITOR", editor)
            .env("SPECORCH_TREE", self.tree.to_string())
            .env("SPECORCH_CHANGED", self.report())
    }

    /// The files for which the guard aborted the commit, if it did.
    pub fn paths_changed_by_hook(&self, repository: &Repository) -> Option<Vec<PathBuf>> {
        let listed = std::fs::read(self.report()).ok().filter(|listed| !listed.is_empty())?;
        Some(repository.project_paths(&listed))
    }

    /// Whether git got past the pre-commit hook.
    pub fn has_run(&self) -> bool {
        self.report().exists()
    }

    fn report(&self) -> PathBuf {
        self.scratch.path().join("changed")
    }
}

impl Repository {
    /// The files in which two trees or commits differ.
    pub(super) fn paths_between(&self, one: &TreeId, other: &TreeId) -> Result<Vec<PathBuf>> {
        let (one, other) = (one.to_string(), other.to_string());
        let query = ["diff-tree", "-r", "--name-only", "-z", &one, &other];
        Ok(self.project_paths(&self.git.output(self.git.command(&query))?))
    }

    fn project_paths(&self, listed: &[u8]) -> Vec<PathBuf> {
        records(listed).map(|path| portable(&self.project_path(as_path(path)))).collect()
    }
}
