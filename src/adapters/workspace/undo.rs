//! Finds a task's commit, and plans how to take it back.

use std::path::{Path, PathBuf};

use super::Workspace;
use super::repository::Repository;
use crate::adapters::git::{KEY_TRAILER, RevertPlan, key_trailer, records};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::{CommitId, Key};
use crate::domain::undo::LaterCommit;

/// Later work that a revert would destroy.
pub struct RevertConflict {
    pub paths: Vec<PathBuf>,
    /// Newest first.
    pub commits: Vec<LaterCommit>,
}

impl Workspace {
    /// The commit of the current branch that has this hash or, as after a rebase, this key.
    pub async fn find_on_branch(
        &self,
        hash: Option<CommitId>,
        key: Option<Key>,
    ) -> Result<Option<CommitId>> {
        self.with_repository(move |repository| {
            let git = &repository.git;
            if let Some(hash) = hash
                && git.is_ancestor(&hash.to_string(), "HEAD")?
            {
                return Ok(Some(hash));
            }
            let Some(trailer) = key.as_ref().map(key_trailer) else { return Ok(None) };
            let found = repository.commits(&[
                "--fixed-strings",
                &format!("--grep={trailer}"),
                "HEAD",
                "--",
            ])?;
            // A squashed commit has the keys of several tasks, and is the commit of none.
            let is_its_own = |commit: &&LaterCommit| {
                let mut keys = commit.message.lines().filter(|line| line.contains(KEY_TRAILER));
                keys.next() == Some(&trailer) && keys.next().is_none()
            };
            Ok(found.iter().find(is_its_own).map(|commit| commit.hash.as_str().into()))
        })
        .await
    }

    /// Plans to take `commit` back, except in the files and folders `kept`. The file `optional` is
    /// kept too if it conflicts.
    pub async fn plan_revert(
        &self,
        commit: CommitId,
        kept: Vec<PathBuf>,
        optional: PathBuf,
    ) -> Result<Result<RevertPlan, RevertConflict>> {
        self.with_repository(move |repository| {
            let is_kept =
                |path: &Path| kept.iter().any(|it| repository.project_path(path).starts_with(it));
            let mut plan = RevertPlan::new(repository.git.at_top()?, &commit, is_kept)?;
            plan.conflicts.retain(|path| repository.project_path(path) != optional);
            if plan.conflicts.is_empty() {
                return Ok(Ok(plan));
            }
            let mut arguments = vec![format!("{commit}..HEAD"), "--".to_owned()];
            arguments.extend(
                plan.conflicts.iter().take(100).map(|it| format!(":(literal,top){}", it.display())),
            );
            let commits =
                repository.commits(&arguments.iter().map(String::as_str).collect::<Vec<_>>())?;
            let paths = plan.conflicts.iter().map(|path| repository.project_path(path)).collect();
            Ok(Err(RevertConflict { paths, commits }))
        })
        .await
    }

    /// Paths from the repository's root, as paths from the project's.
    pub async fn project_paths(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        self.with_repository(move |it| Ok(paths.iter().map(|path| it.project_path(path)).collect()))
            .await
    }

    pub(super) async fn with_repository<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let no_git = || {
            Error::new(
                ErrorCode::Git,
                "the project is not in a git repository",
                "Take the work back by hand.",
            )
        };
        self.with(move |store| work(store.repository.as_ref().ok_or_else(no_git)?)).await
    }
}

impl Repository {
    fn commits(&self, selection: &[&str]) -> Result<Vec<LaterCommit>> {
        let options = ["log", "--max-count=100", "--no-show-signature", "-z", "--format=%H %B"];
        let log = self.git.output(self.git.command(&[&options, selection].concat()))?;
        let parse = |entry: &[u8]| {
            let entry = String::from_utf8_lossy(entry);
            entry
                .split_once(' ')
                .map(|(hash, message)| LaterCommit { hash: hash.into(), message: message.into() })
        };
        Ok(records(&log).filter_map(parse).collect())
    }
}
