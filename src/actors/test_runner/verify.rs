//! The `verify` command: runs the suites, and checks every tick's evidence against the results.

use std::path::Path;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::GateRunner;
use super::copies::no_suite_is_no_run;
use crate::adapters::git::Git;
use crate::adapters::suites::Scope;
use crate::adapters::{blocking, files, run_files};
use crate::domain::error::Result;
use crate::domain::gate;
use crate::domain::id::CommitId;
use crate::domain::report::{CommittedHistory, History, LatestResults, TestSources};
use crate::domain::spec::Spec;
use crate::domain::suite::TestId;
use crate::domain::verification::{CloneDepth, Verification};

impl GateRunner {
    pub async fn verify(&self, spec: &Spec, cancel: &CancellationToken) -> Result<Verification> {
        // A task file that cannot be read has no ticks, and so all of them would hold.
        spec.runnable()?;
        let results = self.results_now(cancel).await?;
        self.keep_results(results.clone()).await;
        let (layout, git, spec) =
            (self.layout.clone(), self.checkout.files.git().cloned(), spec.clone());
        let verification = blocking(move || {
            let mut history = run_files::stored_history(&layout, &spec.source.location)?;
            let Some(git) = git else {
                return Ok(Verification::new(&spec, &history, &results, CloneDepth::Full));
            };
            let mut committed = CommittedHistory {
                read_at: Timestamp::now(),
                history: History::of_commits(&git.own_commits()?, &spec, &results),
            };
            history = history.merged_with(committed.clone());
            let moved = history.find_moved(&spec, &results, &git);
            history.add_renamed(moved.clone());
            committed.history.add_renamed(moved);
            if let Err(error) =
                run_files::keep_committed(&layout, &spec.source.location, &committed)
            {
                tracing::warn!(%error, "the report will lack what the commits say");
            }
            Ok(Verification::new(&spec, &history, &results, git.depth()?))
        });
        let worktree = self.checkout.worktree.as_ref().map(|_| self.checkout.path().to_owned());
        Ok(Verification { worktree, ..verification.await? })
    }

    async fn results_now(&self, cancel: &CancellationToken) -> Result<LatestResults> {
        let frozen = self.frozen_files(self.checkout.path())?;
        let is_frozen = |id: &TestId| id.file.as_ref().is_some_and(|file| frozen.contains(file));
        let runs =
            self.run_with_retry("the suite", self.checkout.path(), Scope::All, is_frozen, cancel);
        let runs = no_suite_is_no_run(runs.await.map(|it| it.runs))?;
        gate::check_usable(&runs)?;
        let results = LatestResults::of(&runs, Timestamp::now());
        if frozen.is_empty() || !results.has_broken_suite() {
            return Ok(results);
        }
        // Tests that are meant to fail may not build yet, and keep all the others from running.
        let runs = self.run_without(None, &frozen, cancel).await?;
        Ok(LatestResults::of(&runs, Timestamp::now()).with_broken_files(frozen))
    }
}

impl TestSources for Git {
    fn now(&self, file: &Path) -> Option<String> {
        let bytes = files::read(&self.root.join(file)).ok()??;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn in_commit(&self, commit: &CommitId, file: &Path) -> Option<String> {
        self.text_at(commit, file)
    }
}
