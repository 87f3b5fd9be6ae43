//! Performs a job's effect, and reports what it saw.

use std::sync::Arc;

use futures_util::TryFutureExt;

use super::{Advance, lane};
use crate::actors::agent_runner::{AgentRequest, AgentRunner};
use crate::actors::call::{Reply, SLOW, ask, without_panic};
use crate::actors::checkouts::Checkouts;
use crate::actors::guard::ChangeGuard;
use crate::actors::parser::Parser;
use crate::actors::ralph_loop::{FailedAttempt, RalphMessage};
use crate::actors::recorder::Recorder;
use crate::actors::reporter::Reporter;
use crate::actors::test_runner::{TestContext, TestRunnerMessage};
use crate::adapters::checkout::Checkout;
use crate::adapters::run_files::References;
use crate::domain::agent::Conversation;
use crate::domain::branch::Head;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::failure::Failure;
use crate::domain::job::{Job, JobEffect, JobOutcome, Reference, ReferenceKey};
use crate::domain::managed::ManagedFiles;
use crate::domain::prompt::TaskPrompt;
use crate::domain::risk::SensitivePaths;
use crate::domain::settings::Settings;
use crate::domain::spec::Spec;
use crate::supervision::Handle;

/// What a job's effects use, besides its checkout.
#[derive(Clone)]
pub struct JobServices {
    pub checkouts: Checkouts,
    pub settings: Arc<Settings>,
    pub sensitive: Arc<SensitivePaths>,
    pub references: References,
    pub parser: Parser,
    pub test_runner: Handle<TestRunnerMessage>,
    pub ralph_loop: Handle<RalphMessage>,
    pub agent: AgentRunner,
    pub guard: ChangeGuard,
    pub recorder: Recorder,
    pub reporter: Reporter,
}

/// One effect of one job. It is told which job that is, but not the job's stage.
pub(super) struct JobExecutor {
    pub services: JobServices,
    pub checkout: Checkout,
    pub key: ReferenceKey,
    pub step: Advance,
    attempt: u32,
    note: Option<String>,
    pub conversation: Option<Conversation>,
}

/// Performs `effect` where `job` is. Also gives the spec as it is there afterwards, if it can be read.
pub(super) async fn perform(
    services: &JobServices,
    job: &Job,
    step: &Advance,
    effect: JobEffect,
) -> Result<(Result<JobOutcome>, Option<Arc<Spec>>)> {
    let checkout = match job.worktree() {
        Some(lane) if effect == JobEffect::EnterLane => {
            return Ok((lane::enter(services, lane, step).await, None));
        }
        Some(lane) => match services.checkouts.lanes.checkout(lane).await? {
            Some(checkout) => checkout,
            None => return Ok((Ok(JobOutcome::LaneLost), None)),
        },
        None => Checkout { lane: job.lane(), ..services.checkouts.of(&step.run.location).await? },
    };
    let executor = JobExecutor::new(services, checkout, job, step);
    Ok((without_panic(executor.perform(effect)).await, executor.spec().await.ok()))
}

impl JobExecutor {
    fn new(services: &JobServices, checkout: Checkout, job: &Job, step: &Advance) -> Self {
        let mut step = step.clone();
        if checkout.is_lane {
            step.run.head = Some(Head::Detached);
        }
        Self {
            services: JobServices {
                reporter: services.reporter.about(Some(&job.task)),
                references: services.references.in_checkout(&checkout),
                parser: services.parser.in_checkout(&checkout),
                guard: services.guard.in_checkout(&checkout),
                ..services.clone()
            },
            checkout,
            key: job.reference_key(&step.run.location),
            step,
            attempt: job.attempt,
            note: job.feedback.note.clone(),
            conversation: job.calls.conversation.clone(),
        }
    }

    async fn perform(&self, effect: JobEffect) -> Result<JobOutcome> {
        // An agent's own switch is put back by the inspection that follows its call.
        let check_branch = || self.checkout.files.check_branch(self.step.run.head.as_ref());
        let is_call = matches!(effect, JobEffect::CallAgent(_));
        if !matches!(effect, JobEffect::Inspect { .. }) {
            check_branch().await?;
        }
        let mut outcome = self.dispatch(effect).await;
        if !is_call {
            outcome = check_branch().await.and(outcome);
        }
        self.services.reporter.undone(self.services.guard.restore_state().await?);
        outcome
    }

    async fn dispatch(&self, effect: JobEffect) -> Result<JobOutcome> {
        use JobEffect::*;
        match effect {
            EnterLane => Err(Error::internal("a job enters its lane with no checkout")),
            TakeReference { spec_edits, baseline, touched } => {
                self.hand_over(&spec_edits).await?;
                self.take_reference(baseline, touched).await
            }
            Merge(request) => self.merge(request).await,
            Withdraw { paths, merged } => self.withdraw(&paths, merged).await,
            Leave(request) => self.leave(*request).await,
            OpenAttempt { touched } => match self.intact_reference().await? {
                Some(reference) => self.open_attempt(reference, touched).await,
                None => Ok(JobOutcome::ReferenceLost),
            },
            Resume { touched } => self.resume(&touched).await,
            CallAgent(feedback) => self.call_agent(&feedback).await,
            Inspect { touched } => self.with_reference(|it| self.inspect(it, touched)).await,
            RunGate { touched, last_failure, failed_tests, merged } => {
                self.with_reference(|it| {
                    self.run_gate(it, &touched, last_failure, failed_tests, merged)
                })
                .await
            }
            Review { results, report, changes } => {
                self.with_reference(|it| self.review(it, &results, &report, &changes)).await
            }
            Undo(target) => self.with_reference(|it| self.undo(it, target)).await,
            Analyze(failure) => self.ask_ralph_loop(*failure, RalphMessage::Analyze).await,
            Research(failure) => self.ask_ralph_loop(*failure, RalphMessage::Research).await,
            Correct { markers, edit } => self.correct(&markers, edit).await,
            Diff(changes) => {
                self.with_reference(|it| self.diff(it.files, &changes).map_ok(JobOutcome::Diff))
                    .await
            }
            ReportTree { touched } => self.report_tree(&touched).await,
            FreezeTests { changeset, registry } => self.freeze_tests(&changeset, registry).await,
            Abandon { records, restore, hints, keep_as, spec_edits } => {
                self.hand_over(&spec_edits).await?;
                self.abandon(&records, restore, &hints, keep_as).await
            }
            Restore(work, on_conflict) => self
                .checkout
                .files
                .restore_work(work, self.managed_files(), on_conflict)
                .await
                .map(JobOutcome::Restored),
        }
    }

    /// Verifying a reference looks at every file, so it is done only when the effect fails.
    async fn with_reference<Effect: Future<Output = Result<JobOutcome>>>(
        &self,
        effect: impl FnOnce(Reference) -> Effect,
    ) -> Result<JobOutcome> {
        let Some(reference) = self.reference().await? else { return Ok(JobOutcome::ReferenceLost) };
        let files = reference.files;
        match effect(reference).await {
            Err(error) if error.code != ErrorCode::Stopped => self
                .checkout
                .files
                .verify(&files)
                .await
                .map_or(Ok(JobOutcome::ReferenceLost), |()| Err(error)),
            outcome => outcome,
        }
    }

    async fn reference(&self) -> Result<Option<Reference>> {
        let stored = self.services.references.read().await?.found();
        Ok(stored.filter(|reference| reference.key() == self.key))
    }

    /// The job's reference, if all its files can still be restored.
    pub async fn intact_reference(&self) -> Result<Option<Reference>> {
        let Some(reference) = self.reference().await? else { return Ok(None) };
        Ok(self.checkout.files.verify(&reference.files).await.is_ok().then_some(reference))
    }

    async fn ask_ralph_loop(
        &self,
        failure: Failure,
        message: fn(Box<FailedAttempt>, Reply<JobOutcome>) -> RalphMessage,
    ) -> Result<JobOutcome> {
        let (task, half, request) = (self.key.task.clone(), self.key.half, self.agent_request());
        let attempt = Box::new(FailedAttempt {
            run: self.step.run.clone(),
            note: self.note.clone(),
            spec: self.spec().await?,
            task,
            half,
            failure,
            request,
        });
        ask(&self.services.ralph_loop, SLOW, |reply| message(attempt.clone(), reply)).await
    }

    pub async fn ask_test_runner<T>(
        &self,
        message: impl Fn(TestContext, Reply<T>) -> TestRunnerMessage,
    ) -> Result<T> {
        let context = TestContext {
            checkout: self.checkout.clone(),
            reporter: self.services.reporter.clone(),
            cancel: self.step.cancel.clone(),
            span: tracing::Span::current(),
        };
        ask(&self.services.test_runner, SLOW, |reply| message(context.clone(), reply)).await
    }

    pub fn agent_request(&self) -> AgentRequest {
        let (Advance { run, meter, cancel, .. }, budget) =
            (&self.step, &self.services.settings.budget);
        AgentRequest {
            task: Some(self.key.task.clone()),
            attempt: self.attempt,
            ..AgentRequest::new(run, budget, self.checkout.clone(), meter, cancel)
        }
    }

    /// The spec as it is now.
    pub async fn spec(&self) -> Result<Arc<Spec>> {
        self.services.parser.load(&self.key.location).await
    }

    pub fn task_prompt<'a>(&'a self, spec: &'a Spec) -> Result<TaskPrompt<'a>> {
        Ok(TaskPrompt {
            spec,
            task: spec.known_task(&self.key.task)?,
            half: self.key.half,
            run: &self.step.run,
            note: self.note.as_deref(),
        })
    }

    pub fn managed(&self, reference: &Reference) -> ManagedFiles {
        ManagedFiles::new(&self.services.settings, &reference.attempt.spec)
    }
}
