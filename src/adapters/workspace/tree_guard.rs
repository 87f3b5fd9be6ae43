//! Keeps a git hook from putting anything into a commit that was not tested.
//!
//! Git runs the message editor after the pre-commit hook and before it writes the commit, with
//! the index of that commit. Our editor compares that index with the expected tree, and aborts the
//! commit if they differ.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::names::portable;
use super::repository::Repository;
use crate::adapters::files::temp_dir;
use crate::adapters::git::{as_path, nul_separated, records};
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
    scratch: TempDir,
}

impl TreeGuard {
    /// Expects the last commit's tree, with `paths` as they are in the working tree now.
    pub fn new(repository: &Repository, paths: &[PathBuf]) -> Result<Self> {
        let scratch = temp_dir("commit")?;
        let (git, index) = (&repository.git, scratch.path().join("index"));
        let run = |arguments| git.output(git.command(arguments).env("GIT_INDEX_FILE", &index));
        let read_tree = repository.listing().head.as_deref().map(|head| ["read-tree", head]);
        read_tree.as_ref().map(|arguments| run(arguments)).transpose()?;
        repository.update_index(&index, paths)?;
        let tree = String::from_utf8_lossy(&run(&["write-tree"])?).trim().into();
        Ok(Self { tree, scratch })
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

    /// The files in which `other` differs from the expected tree.
    pub fn paths_changed_in(
        &self,
        repository: &Repository,
        other: &TreeId,
    ) -> Result<Vec<PathBuf>> {
        let (expected, other) = (self.tree.to_string(), other.to_string());
        let query = ["diff-tree", "-r", "--name-only", "-z", &expected, &other];
        Ok(repository.project_paths(&repository.git.output(repository.git.command(&query))?))
    }

    pub fn is_tree_of(&self, repository: &Repository, commit: &str) -> bool {
        self.paths_changed_in(repository, &commit.into()).is_ok_and(|paths| paths.is_empty())
    }

    fn report(&self) -> PathBuf {
        self.scratch.path().join("changed")
    }
}

impl Repository {
    /// Makes `index` hold `paths` as they are in the working tree.
    pub(super) fn update_index(&self, index: &Path, paths: &[PathBuf]) -> Result<()> {
        let (present, deleted): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| self.is_file(path) || self.is_repository(path));
        let updates = [(deleted, "--force-remove"), (present, "--add")];
        for (paths, option) in updates.into_iter().filter(|(paths, _)| !paths.is_empty()) {
            let spec = self.git.command(&["update-index", option, "--replace", "-z", "--stdin"]);
            self.git.output(spec.env("GIT_INDEX_FILE", index).stdin(nul_separated("", paths)))?;
        }
        Ok(())
    }

    fn project_paths(&self, listed: &[u8]) -> Vec<PathBuf> {
        records(listed).map(|path| portable(&self.project_path(as_path(path)))).collect()
    }
}
