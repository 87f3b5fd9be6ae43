//! Watches what an agent does with git during one call, and repairs it afterwards.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::store::SnapshotStore;
use crate::adapters::git::GitTrace;
use crate::adapters::process::Variables;
use crate::domain::branch::GitState;
use crate::domain::error::Result;
use crate::domain::job::CallStart;
use crate::domain::snapshot::Snapshot;
use crate::domain::text::listed;

const TRACE: &str = "trace";
/// With fewer files and folders, a look at each costs about as much as watching them.
const MIN_WATCHED_ENTRIES: usize = 250;

/// The files that a task's earlier attempts changed, which the agent is free to take back.
#[derive(Debug, Clone)]
pub struct EarlierWork {
    pub paths: BTreeSet<PathBuf>,
    /// The files before the task.
    pub base: Snapshot,
}

impl Workspace {
    /// Notes the files and the repository before a call.
    pub async fn begin_call(&self) -> Result<(Snapshot, Option<GitState>)> {
        self.with(|store| {
            let snapshot = store.snapshot()?;
            store.watch(MIN_WATCHED_ENTRIES);
            store.end_call();
            store.hold_files(snapshot)?;
            Ok((snapshot, store.repository.as_ref().map(|it| it.state()).transpose()?))
        })
        .await
    }

    /// The variables that make git trace the agent's commands.
    pub async fn call_variables(&self) -> Result<Variables> {
        self.with(|store| {
            let file = store.repository.as_ref().map(|repository| repository.own_path(TRACE));
            Ok(file.iter().flat_map(|file| GitTrace::variables(file)).collect())
        })
        .await
    }

    /// Undoes what the agent's git commands did, and describes that in sentences. Safe to repeat.
    pub async fn repair_after_call(
        &self,
        before: &CallStart,
        earlier: Option<EarlierWork>,
    ) -> Result<Vec<String>> {
        let before = before.clone();
        self.with(move |store| {
            // An agent can change a file in ways that the kernel does not tell of.
            store.recheck(&[PathBuf::new()]);
            let sentences = store.repair_git(&before, earlier.as_ref())?;
            store.end_call();
            Ok(sentences)
        })
        .await
    }
}

impl SnapshotStore {
    fn end_call(&self) {
        self.release_files();
        self.repository.iter().for_each(|it| drop(fs::remove_file(it.own_path(TRACE))));
    }

    fn repair_git(
        &mut self,
        before: &CallStart,
        earlier: Option<&EarlierWork>,
    ) -> Result<Vec<String>> {
        let Some((repository, state)) = self.repository.as_ref().zip(before.git.as_ref()) else {
            return Ok(Vec::new());
        };
        let trace = GitTrace::read(&repository.own_path(TRACE), &repository.top);
        let is_worktree = self.checkout != self.layout.main_checkout();
        let mut sentences = Vec::from_iter(repository.undo_switch(state, &trace)?);
        sentences.extend(repository.undo_commits(state, &trace)?);
        sentences.extend(repository.restore_stash(state, &trace, is_worktree)?);
        if !trace.discards_work() {
            return Ok(sentences);
        }
        let is_spec = |path: &Path| before.spec.files().any(|file| file.path == path);
        let is_earlier =
            |path: &Path| !is_spec(path) && earlier.is_some_and(|it| it.paths.contains(path));
        // After a person's commit or switch, a file that is clean may well be as they want it.
        let is_unmoved = self.head()? == state.commit;
        let mut restored = self.restore_held()?;
        if is_unmoved {
            restored.extend(self.restore_discarded(before.files, &|path| !is_earlier(path))?);
        }
        if let Some(earlier) = earlier.filter(|earlier| is_unmoved && !earlier.paths.is_empty()) {
            restored.extend(self.restore_discarded(earlier.base, &is_earlier)?);
        }
        let shown = |paths: &[PathBuf]| listed(paths.iter().map(|path| path.display()), 10);
        if !restored.is_empty() {
            let paths = shown(&restored);
            sentences.push(format!(
                "The agent's git command discarded uncommitted files, which were put back: {paths}."
            ));
        }
        let is_users = |path: &Path| !is_spec(path) && !is_earlier(path);
        if let Some((paths, aside)) = self.keep_overwritten(before.files, &is_users)? {
            let (paths, aside) = (shown(&paths), aside.name.display());
            sentences.push(format!("The agent's git command may have discarded uncommitted changes to {paths}; they are kept in {aside}."));
        }
        Ok(sentences)
    }
}
