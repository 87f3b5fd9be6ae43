//! Performs a job's effect, and reports what it saw.

use std::sync::Arc;

use futures_util::TryFutureExt;

use super::Advance;
use crate::actors::agent_runner::{AgentRequest, AgentRunner};
use crate::actors::call::{Reply, SLOW, ask};
use crate::actors::guard::ChangeGuard;
use crate::actors::parser::Parser;
use crate::actors::ralph_loop::{FailedAttempt, RalphMessage};
use crate::actors::recorder::Recorder;
use crate::actors::reporter::Reporter;
use crate::actors::test_runner::{TestContext, TestRunnerMessage};
use crate::adapters::checkout::Checkout;
use crate::adapters::run_files::References;
use crate::domain::agent::Conversation;
use crate::domain::error::{ErrorCode, Result};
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

impl JobExecutor {
    pub fn new(services: &JobServices, checkout: &Checkout, job: &Job, step: &Advance) -> Self {
        Self {
            services: JobServices {
                reporter: services.reporter.about(Some(&job.task)),
                ..services.clone()
            },
            checkout: checkout.clone(),
            key: job.reference_key(&step.run.location),
            step: step.clone(),
            attempt: job.attempt,
            note: job.feedback.note.clone(),
            conversation: job.calls.conversation.clone(),
        }
    }

    pub async fn perform(&self, effect: JobEffect) -> Result<JobOutcome> {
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
            TakeReference { baseline, touched } => self.take_reference(baseline, touched).await,
            OpenAttempt { touched } => match self.intact_reference().await? {
                Some(reference) => self.open_attempt(reference, touched).await,
                None => Ok(JobOutcome::ReferenceLost),
            },
            Resume { touched } => self.resume(&touched).await,
            CallAgent(feedback) => self.call_agent(&feedback).await,
            Inspect { touched } => self.with_reference(|it| self.inspect(it, touched)).await,
            RunGate { touched, last_failure, failed_tests } => {
                self.with_reference(|it| self.run_gate(it, &touched, last_failure, failed_tests))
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
            Abandon { records, restore, hints, keep_as } => {
                self.abandon(&records, restore, &hints, keep_as).await
            }
            Restore(work, on_conflict) => {
                let managed = ManagedFiles::new(&self.services.settings, &self.step.spec.source);
                self.checkout
                    .files
                    .restore_work(work, managed, on_conflict)
                    .await
                    .map(JobOutcome::Restored)
            }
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
        let budget = self.services.settings.budget.max_cost_usd;
        AgentRequest {
            checkout: self.checkout.clone(),
            spec: self.key.location.clone(),
            task: Some(self.key.task.clone()),
            attempt: self.attempt,
            kind: self.step.run.options.agent,
            budget_left: budget.map(|most| (most - self.step.run.cost).max(0.0)),
            conversation: None,
            meter: self.step.meter.clone(),
            cancel: self.step.cancel.clone(),
            span: tracing::Span::current(),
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
