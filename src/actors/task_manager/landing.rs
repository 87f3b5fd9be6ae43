//! Lands a candidate: checks its tree, ticks, commits, and stores the evidence.
//!
//! A crash may fall between any two writes, and the whole landing is then repeated.

use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::actors::call::{QUICK, ask};
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::checkout::Checkout;
use crate::adapters::run_files::StoredResults;
use crate::adapters::workspace::CommitResult;
use crate::adapters::{blocking, run_files};
use crate::domain::error::Result;
use crate::domain::job::LandingFailure;
use crate::domain::report::EvidenceRecord;
use crate::domain::run::{Committed, Landing, RunOutcome};
use crate::domain::spec::SpecLocation;
use crate::domain::test_source::is_test_file;

impl RunExecutor {
    pub(super) async fn land(
        &self,
        checkout: &Checkout,
        landing: &Landing,
        location: &SpecLocation,
        cancel: &CancellationToken,
    ) -> Result<RunOutcome> {
        checkout.files.check_branch(landing.head.as_ref()).await?;
        let earlier = self.earlier_commit(checkout, landing).await?;
        if earlier.is_none()
            && let Some(stale) = self.compare_tree(checkout, landing).await?
        {
            // With no commit to find, only the evidence shows that an earlier try got through.
            if let Some(evidence) = landing.find_evidence(self.ticks(location).await?) {
                return self.finish(checkout, landing, Some(evidence)).await;
            }
            if landing.ticks.is_repeat() {
                self.parser.mark(location, landing.ticks.undo()).await?;
            }
            return Ok(RunOutcome::NotLanded(stale));
        }

        self.write_records(checkout, landing).await?;
        if let Some((task, hints)) = &landing.hints {
            self.parser.remove_hints(location, task, hints).await?;
        }
        self.parser.tick(location, &landing.ticks).await?;
        let committed = match earlier {
            Some(earlier) => Ok(Ok(Some(earlier))),
            None => self.commit(checkout, landing, cancel).await,
        };
        if !matches!(committed, Ok(Ok(_))) {
            self.parser.mark(location, landing.ticks.undo()).await?;
        }
        let evidence = match committed? {
            Ok(committed) => landing.evidence(committed.as_ref()),
            Err(failure) => return Ok(RunOutcome::NotLanded(failure)),
        };
        if let Some(tick) = evidence.clone() {
            let (state, location) = (self.state.clone(), location.clone());
            blocking(move || run_files::record_tick(&state, &location, &tick)).await?;
        }
        self.finish(checkout, landing, evidence).await
    }

    /// The commit that an earlier try made. Also clears what that try left in git's index.
    async fn earlier_commit(
        &self,
        checkout: &Checkout,
        landing: &Landing,
    ) -> Result<Option<Committed>> {
        let files = &checkout.files;
        let Some((commit, expected)) = landing.commit.as_ref().zip(landing.expected.as_ref())
        else {
            return Ok(None);
        };
        let has_moved = files.head().await?.as_ref() != expected.head();
        let earlier = if has_moved { files.find_commit(commit.key()).await? } else { None };
        if landing.may_be_repeat() {
            files.unstage(commit).await?;
        }
        Ok(earlier)
    }

    async fn compare_tree(
        &self,
        checkout: &Checkout,
        landing: &Landing,
    ) -> Result<Option<LandingFailure>> {
        match &landing.expected {
            Some(expected) => checkout.files.compare(expected).await,
            None => Ok(None),
        }
    }

    async fn write_records(&self, checkout: &Checkout, landing: &Landing) -> Result<()> {
        if let Some(change) = &landing.registry {
            let context = self.test_context(checkout, &CancellationToken::new());
            let confirm =
                |reply| TestRunnerMessage::Confirm(context.clone(), change.clone(), reply);
            ask(&self.test_runner, QUICK, confirm).await?;
        }
        self.recorder.write(&landing.records, checkout).await;
        Ok(())
    }

    async fn commit(
        &self,
        checkout: &Checkout,
        landing: &Landing,
        cancel: &CancellationToken,
    ) -> Result<CommitResult> {
        let Some(commit) = &landing.commit else { return Ok(Ok(None)) };
        let (files, commit) = (&checkout.files, commit.redacted(&self.guard.redactor));
        // A hook may run the suite.
        let git = files.git().cloned().filter(|_| landing.lane.is_some());
        let _turn =
            match blocking(move || git.map_or(Ok(false), |it| it.has_commit_hooks())).await? {
                true => self.checkouts.turns.take(checkout, cancel).await?,
                false => None,
            };
        match files.commit(&commit, cancel).await? {
            Err(failure) if commit.may_repeat_after(&failure) => {
                files.commit(&commit, cancel).await
            }
            result => Ok(result),
        }
    }

    async fn finish(
        &self,
        checkout: &Checkout,
        landing: &Landing,
        evidence: Option<EvidenceRecord>,
    ) -> Result<RunOutcome> {
        if let Some(expected) = landing.expected.as_ref().filter(|_| landing.drops_reference) {
            let results = StoredResults::new(self.state.layout(), &checkout.dir);
            if let Err(error) = blocking(move || results.land_attempt()).await {
                tracing::warn!(%error, "the report will lack this task's test results");
            }
            self.references.remove().await?;
            checkout.files.forget_all_but(vec![expected.snapshot()]).await?;
        }
        if let Err(error) = self.release_lane(checkout, landing).await {
            self.reporter.notice(&format!("Warning: the refs with the task's work stay: {error}"));
        }
        Ok(RunOutcome::Landed(landing.landed(evidence).into()))
    }

    /// Deletes the refs that have held the work, and lets the lanes start from its test results
    /// if the checkout has no tests or changes of the user's that they would lack.
    async fn release_lane(&self, checkout: &Checkout, landing: &Landing) -> Result<()> {
        let (refs, git) = (landing.lane_refs.clone(), checkout.files.git().cloned());
        let Some(git) = git.filter(|_| landing.lane.is_some() || !refs.is_empty()) else {
            return Ok(());
        };
        let untracked = blocking(move || {
            git.delete_refs(&refs)?;
            git.paths(&["ls-files", "-z", "--others", "--exclude-standard"])
        });
        let (untracked, modified) = tokio::try_join!(untracked, checkout.files.modified_tracked())?;
        let is_managed =
            |path: &PathBuf| landing.expected.as_ref().is_some_and(|it| it.is_managed(path));
        let is_as_committed =
            modified.iter().all(is_managed) && !untracked.iter().any(|it| is_test_file(it));
        let is_tested = landing.registry.is_some();
        if let Some(head) = checkout.files.head().await?.filter(|_| is_tested && is_as_committed) {
            let _ = self.test_runner.send(TestRunnerMessage::Landed(checkout.path().into(), head));
        }
        Ok(())
    }
}
