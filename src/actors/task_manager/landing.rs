//! Lands a candidate: checks its tree, ticks, commits, and stores the evidence.
//!
//! A crash may fall between any two writes, and the whole landing is then repeated.

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::actors::call::{QUICK, ask};
use crate::actors::test_runner::{TestContext, TestRunnerMessage};
use crate::adapters::workspace::CommitResult;
use crate::adapters::{blocking, run_files};
use crate::domain::error::Result;
use crate::domain::job::LandingFailure;
use crate::domain::report::EvidenceRecord;
use crate::domain::run::{Committed, Landing, RunOutcome};
use crate::domain::spec::SpecLocation;

impl RunExecutor {
    pub(super) async fn land(
        &self,
        landing: &Landing,
        location: &SpecLocation,
        cancel: &CancellationToken,
    ) -> Result<RunOutcome> {
        let earlier = self.earlier_commit(landing).await?;
        if earlier.is_none()
            && let Some(stale) = self.compare_tree(landing).await?
        {
            // With no commit to find, only the evidence shows that an earlier try got through.
            if let Some(evidence) = landing.find_evidence(self.ticks(location).await?) {
                return self.finish(landing, Some(evidence)).await;
            }
            if landing.ticks.is_repeat() {
                self.parser.mark(location, landing.ticks.undo()).await?;
            }
            return Ok(RunOutcome::NotLanded(stale));
        }

        self.write_records(landing).await?;
        self.parser.tick(location, &landing.ticks).await?;
        let committed = match earlier {
            Some(earlier) => Ok(Ok(Some(earlier))),
            None => self.commit(landing, cancel).await,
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
        self.finish(landing, evidence).await
    }

    /// The commit that an earlier try made. Also clears what that try left in git's index.
    async fn earlier_commit(&self, landing: &Landing) -> Result<Option<Committed>> {
        let files = &self.checkout.files;
        let Some((commit, expected)) = landing.commit.as_ref().zip(landing.expected.as_ref())
        else {
            return Ok(None);
        };
        let has_moved = files.head().await?.as_ref() != expected.head();
        let earlier = if has_moved { files.find_commit(commit.key()).await? } else { None };
        if landing.ticks.is_repeat() {
            files.unstage(commit).await?;
        }
        Ok(earlier)
    }

    async fn compare_tree(&self, landing: &Landing) -> Result<Option<LandingFailure>> {
        match &landing.expected {
            Some(expected) => self.checkout.files.compare(expected).await,
            None => Ok(None),
        }
    }

    async fn write_records(&self, landing: &Landing) -> Result<()> {
        if let Some(change) = &landing.registry {
            let context = TestContext {
                checkout: self.checkout.clone(),
                reporter: self.reporter.clone(),
                cancel: CancellationToken::new(),
                span: tracing::Span::current(),
            };
            let confirm =
                |reply| TestRunnerMessage::Confirm(context.clone(), change.clone(), reply);
            ask(&self.test_runner, QUICK, confirm).await?;
        }
        self.recorder.write(&landing.records).await;
        Ok(())
    }

    async fn commit(&self, landing: &Landing, cancel: &CancellationToken) -> Result<CommitResult> {
        let Some(commit) = &landing.commit else { return Ok(Ok(None)) };
        let (files, commit) = (&self.checkout.files, commit.redacted(&self.guard.redactor));
        match files.commit(&commit, cancel).await? {
            Err(failure) if commit.may_repeat_after(&failure) => {
                files.commit(&commit, cancel).await
            }
            result => Ok(result),
        }
    }

    async fn finish(
        &self,
        landing: &Landing,
        evidence: Option<EvidenceRecord>,
    ) -> Result<RunOutcome> {
        if let Some(expected) = landing.expected.as_ref().filter(|_| landing.drops_reference) {
            self.references.remove().await?;
            self.checkout.files.forget_all_but(vec![expected.snapshot()]).await?;
        }
        Ok(RunOutcome::Landed(landing.landed(evidence).into()))
    }
}
