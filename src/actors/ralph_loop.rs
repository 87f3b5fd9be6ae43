//! RalphLoopActor: failure analysis, research and the memory of past failures.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio_util::task::TaskTracker;

use super::agent_runner::{AgentRequest, AgentRunner};
use super::call::{Reply, answer, without_panic};
use super::serial::Serial;
use super::workers::{Owner, Workers};
use crate::adapters::layout::CheckoutDir;
use crate::adapters::prompts;
use crate::adapters::records::{InsightGraph, Rationales};
use crate::adapters::webhooks::{ResearchRequest, Webhooks};
use crate::domain::agent::Role;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::failure::Failure;
use crate::domain::gate::TddHalf;
use crate::domain::job::RunView;
use crate::domain::job::{JobOutcome, Records, ResearchFindings};
use crate::domain::memory::classify;
use crate::domain::prompt::TaskPrompt;
use crate::domain::secrets::Redactor;
use crate::domain::settings::MemorySettings;
use crate::domain::spec::{Spec, TaskId};

const MAX_REMEMBERED: usize = 5;

pub struct RalphLoopActor;

pub enum RalphMessage {
    /// Asks the agent for the root cause and a correction. Nothing is applied.
    Analyze(Box<FailedAttempt>, Reply<JobOutcome>),
    Research(Box<FailedAttempt>, Reply<JobOutcome>),
    /// Writes the insight graph and the rationales, each item once.
    Remember(Records, MemorySettings, Reply<()>),
}

/// A failure with its whole context.
#[derive(Clone)]
pub struct FailedAttempt {
    pub run: RunView,
    /// What a person has said about the task.
    pub note: Option<String>,
    pub spec: Arc<Spec>,
    pub task: TaskId,
    pub half: TddHalf,
    pub failure: Failure,
    pub request: AgentRequest,
}

/// Give each incarnation a clone of the same arguments.
#[derive(Clone)]
pub struct RalphArguments {
    pub agent: AgentRunner,
    pub webhooks: Webhooks,
    pub workers: Workers,
    pub memory: Memory,
    pub writes: TaskTracker,
}

/// The project's memory of past failures.
#[derive(Clone)]
pub struct Memory {
    /// The user's checkout.
    pub dir: CheckoutDir,
    pub settings: MemorySettings,
    pub redactor: Redactor,
}

impl Memory {
    fn similar(&self, failure: &Failure) -> Vec<String> {
        let places = [self.settings.redirected(|_| true), self.settings.clone()];
        let graphs =
            places.iter().map(|files| InsightGraph::new(&self.dir, files, self.redactor.clone()));
        let mut hints: Vec<_> =
            graphs.flat_map(|graph| graph.similar(failure, MAX_REMEMBERED)).collect();
        hints.dedup();
        hints.truncate(MAX_REMEMBERED);
        hints
    }
}

pub struct RalphState {
    arguments: RalphArguments,
    memory: Serial<Memory>,
}

impl Actor for RalphLoopActor {
    type Msg = RalphMessage;
    type State = RalphState;
    type Arguments = RalphArguments;

    async fn pre_start(
        &self,
        _: ActorRef<RalphMessage>,
        arguments: RalphArguments,
    ) -> Result<RalphState, ActorProcessingErr> {
        let memory = Serial::start(&arguments.writes, || arguments.memory.clone()).await;
        arguments.workers.drain(Owner::RalphLoop).await;
        Ok(RalphState { arguments, memory })
    }

    async fn handle(
        &self,
        myself: ActorRef<RalphMessage>,
        message: RalphMessage,
        RalphState { arguments, memory }: &mut RalphState,
    ) -> Result<(), ActorProcessingErr> {
        let RalphArguments { agent, webhooks, workers, .. } = arguments.clone();
        match message {
            RalphMessage::Analyze(mut attempt, reply) => memory.run(move |memory| {
                let remembered = memory.similar(&attempt.failure);
                let cancel = attempt.request.cancel.clone();
                workers.run(&myself, Owner::RalphLoop, cancel, |cancel| async move {
                    attempt.request.cancel = cancel;
                    answer(reply, without_panic(attempt.analyze(&agent, remembered)).await);
                });
            }),
            RalphMessage::Research(mut attempt, reply) => {
                let cancel = attempt.request.cancel.clone();
                workers.run(&myself, Owner::RalphLoop, cancel, |cancel| async move {
                    attempt.request.cancel = cancel;
                    answer(reply, attempt.research(&webhooks).await);
                });
            }
            RalphMessage::Remember(records, files, reply) => {
                memory.answer(reply, move |Memory { dir, redactor, .. }| {
                    let insights = InsightGraph::new(dir, &files, redactor.clone());
                    let rationales = Rationales::new(dir, &files, redactor.clone());
                    let remembered =
                        records.healings.iter().try_for_each(|it| insights.remember(it));
                    remembered
                        .and(records.rationales.iter().try_for_each(|it| rationales.record(it)))
                })
            }
        }
        Ok(())
    }
}

impl FailedAttempt {
    fn task_prompt(&self) -> Result<TaskPrompt<'_>> {
        Ok(TaskPrompt {
            spec: &self.spec,
            task: self.spec.known_task(&self.task)?,
            half: self.half,
            run: &self.run,
            note: self.note.as_deref(),
        })
    }

    async fn analyze(&self, agent: &AgentRunner, remembered: Vec<String>) -> Result<JobOutcome> {
        let template = prompts::template(&self.request.checkout.dir, Role::Analyze)?;
        let question = self.task_prompt()?.analysis(&template, &self.failure, &remembered);
        let analysis = agent.consult(&self.request, Role::Analyze, &question).await?;
        Ok(JobOutcome::Analyzed { analysis, remembered })
    }

    async fn research(&self, webhooks: &Webhooks) -> Result<JobOutcome> {
        let prompt = self.task_prompt()?;
        let request = ResearchRequest {
            spec: self.spec.feature_name.clone(),
            task_id: self.task.clone(),
            task: self.spec.text_of(prompt.task),
            error_type: classify(&self.failure),
            error: self.failure.message.clone(),
            stack: self.failure.stack.clone(),
            failed_test: self.failure.failed_test.clone(),
            spec_references: prompt.references(),
            attempt: self.request.attempt,
        };
        match webhooks.research(&request, &self.request.cancel).await {
            Err(error) if error.code == ErrorCode::Stopped => Err(error),
            found => Ok(JobOutcome::Researched(found.map(|it| ResearchFindings {
                text: it.findings,
                sources: it.sources,
                confidence: it.confidence,
            }))),
        }
    }
}
