//! Performs a run's own effects, and reports what it saw.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::lease::OpenStateRef;
use crate::actors::agent_runner::{AgentRunner, Meter};
use crate::actors::call::{SLOW, ask};
use crate::actors::checkouts::Checkouts;
use crate::actors::guard::ChangeGuard;
use crate::actors::parser::Parser;
use crate::actors::recorder::Recorder;
use crate::actors::reporter::Reporter;
use crate::actors::test_runner::{TestContext, TestRunnerMessage};
use crate::adapters::checkout::Checkout;
use crate::adapters::notify::Notifier;
use crate::adapters::reports::{ProjectRecords, SummaryScope};
use crate::adapters::run_files::{self, References};
use crate::adapters::state_dir::StateDir;
use crate::adapters::webhooks::{Delivery, Recipient};
use crate::adapters::{blocking, spec_files};
use crate::domain::error::{Error, Result};
use crate::domain::id::Key;
use crate::domain::lane::Lane;
use crate::domain::notification::Notification;
use crate::domain::report::EvidenceRecord;
use crate::domain::run::{Finalization, OpenJob, RunEffect, RunOutcome};
use crate::domain::settings::Settings;
use crate::domain::spec::SpecLocation;
use crate::domain::status::Status;
use crate::domain::verification::Verification;
use crate::supervision::Handle;

#[derive(Clone)]
pub struct RunExecutor {
    pub checkouts: Checkouts,
    pub settings: Arc<Settings>,
    pub state: StateDir,
    pub references: References,
    pub agent: AgentRunner,
    pub notifier: Notifier,
    pub parser: Parser,
    pub test_runner: Handle<TestRunnerMessage>,
    pub guard: ChangeGuard,
    pub recorder: Recorder,
    pub reporter: Reporter,
    pub state_ref: OpenStateRef,
}

impl RunExecutor {
    pub(super) async fn perform(
        &self,
        effect: RunEffect,
        location: &SpecLocation,
        meter: &Meter,
        cancel: &CancellationToken,
    ) -> Result<RunOutcome> {
        match effect {
            RunEffect::Place(request) => {
                self.place(location, request, cancel).await.map(RunOutcome::Placed)
            }
            RunEffect::Sync(effect) => {
                self.sync(*effect, location, cancel).await.map(RunOutcome::Synced)
            }
            RunEffect::Publish(branch, synced) => {
                self.publish(location, branch, synced, cancel).await.map(RunOutcome::Published)
            }
            RunEffect::Preflight(request) => self.preflight(location, &request, cancel).await,
            RunEffect::LoadSpec => self.parser.load(location).await.map(|_| RunOutcome::Done),
            RunEffect::Plan(run) => self.plan(&run, meter, cancel).await.map(RunOutcome::Planned),
            RunEffect::Land(landing) => {
                let checkout = Checkout {
                    lane: landing.lane.unwrap_or_default(),
                    ..self.checkouts.of(location).await?
                };
                let outcome = self.land(&checkout, &landing, location, cancel).await;
                // Git's hooks are the project's code, and an attempt may have written them.
                self.reporter.undone(self.guard.restore_state().await?);
                outcome
            }
            RunEffect::Finalize(finalization) => self.finalize(*finalization, location).await,
            RunEffect::AdvanceJob(job) => {
                Err(Error::internal(format!("job {} has an actor", job.id)))
            }
        }
    }

    pub(super) fn test_context(
        &self,
        checkout: &Checkout,
        cancel: &CancellationToken,
    ) -> TestContext {
        let (checkout, reporter) = (checkout.clone(), self.reporter.clone());
        TestContext { checkout, reporter, cancel: cancel.clone(), span: tracing::Span::current() }
    }

    pub(super) async fn ticks(&self, location: &SpecLocation) -> Result<Vec<EvidenceRecord>> {
        let (state, location) = (self.state.clone(), location.clone());
        blocking(move || run_files::ticks(&state, &location)).await
    }

    pub(super) async fn verify(
        &self,
        location: &SpecLocation,
        cancel: &CancellationToken,
    ) -> Result<Verification> {
        let checkout = self.checkouts.to_read(location).await?;
        let (dir, at) = (checkout.dir.clone(), location.clone());
        let spec = Arc::new(blocking(move || spec_files::read(&dir, &at)).await?);
        let context = self.test_context(&checkout, cancel);
        let verify = |reply| TestRunnerMessage::Verify(context.clone(), Arc::clone(&spec), reply);
        let verification = ask(&self.test_runner, SLOW, verify).await;
        let _ = self.test_runner.send(TestRunnerMessage::EndRun(checkout));
        verification
    }

    async fn finalize(
        &self,
        finalization: Finalization,
        location: &SpecLocation,
    ) -> Result<RunOutcome> {
        let Finalization { clears_markers, open_jobs, kept_lanes, callback, notification } =
            finalization;
        self.reporter.undone(self.guard.recover_read_only().await?);
        let cleared =
            if clears_markers { self.parser.clear_markers(location).await } else { Ok(()) };
        // The run has said already if its worktree is gone.
        if let Ok(checkout) = self.checkouts.of(location).await {
            for job in &open_jobs {
                self.recorder.write(&job.records, &checkout).await;
                if let Err(error) = self.note_halt(&checkout, job).await {
                    tracing::warn!(%error, "what a person changes now will count as the task's");
                }
            }
            let _ = self.test_runner.send(TestRunnerMessage::EndRun(checkout));
        }
        self.close_lanes(&kept_lanes).await;
        if let Some((key, status)) = callback {
            let (id, body) = (key.to_string(), serde_json::json!(status));
            self.recorder.deliver(Delivery { id, target: Recipient::Callback, body }).await;
        }
        if let Some((key, status)) = notification {
            self.notify(&key, &status).await;
        }
        cleared.map(|()| RunOutcome::Done)
    }

    async fn notify(&self, key: &Key, status: &Status) {
        let channels = Vec::from_iter(self.notifier.channels());
        if channels.is_empty() {
            return;
        }
        // That the run has ended is worth telling even if no more can be said.
        let (_, layout) = (self.reporter.flush().await, self.state.layout().clone());
        let summary =
            blocking(move || ProjectRecords::open(&layout)?.summary(SummaryScope::Project)).await;
        let notification = Notification::new(status, &summary.unwrap_or_default());
        for target in channels {
            let (id, body) = (key.to_string(), serde_json::json!(notification));
            self.recorder.deliver(Delivery { id, target, body }).await;
        }
    }

    /// Ends every lane's services, and removes the worktrees that are not `kept`. Gives their folders.
    pub(super) async fn close_lanes(&self, kept: &[Lane]) -> Vec<PathBuf> {
        for lane in self.checkouts.lanes.in_use().await {
            lane.suites.suspend_services().await;
            let _ = self.test_runner.send(TestRunnerMessage::EndRun(lane));
        }
        let (removed, notices) =
            self.checkouts.lanes.remove_all_but(kept).await.unwrap_or_else(|error| {
                (
                    Vec::new(),
                    vec![format!(
                        "Warning: a lane's worktree is left for `specorch clean`: {error}"
                    )],
                )
            });
        notices.iter().for_each(|notice| self.reporter.notice(notice));
        removed
    }

    async fn note_halt(&self, checkout: &Checkout, job: &OpenJob) -> Result<()> {
        let checkout = &match job.lane {
            Some(lane) => match self.checkouts.lanes.checkout(lane).await? {
                Some(lane) => lane,
                None => return Ok(()),
            },
            None => checkout.clone(),
        };
        if checkout.is_lane {
            self.reporter.undone(self.guard.in_checkout(checkout).recover_read_only().await?);
        }
        let references = self.references.in_checkout(checkout);
        let reference = references.peek_for(&job.key).await?;
        let Some(mut reference) = reference.filter(|it| it.at_halt.is_none()) else {
            return Ok(());
        };
        // Another branch's files are not what the task will go on from.
        checkout.files.check_branch(reference.attempt.git.as_ref().map(|git| &git.head)).await?;
        reference.at_halt = Some(checkout.files.snapshot().await?);
        references.write(reference).await
    }
}
