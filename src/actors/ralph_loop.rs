//! RalphLoopActor: failure analysis, corrections, research and the memory of past failures.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use serde_json::json;

use super::agent_calls::Errand;
use super::team::{Reply, Team};
use super::workers::Owner;
use crate::adapters::prompts;
use crate::adapters::records::{InsightGraph, Rationales};
use crate::adapters::webhooks::ResearchRequest;
use crate::domain::agent::Role;
use crate::domain::analysis::Analysis;
use crate::domain::decision::Rationale;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::failure::Failure;
use crate::domain::gate::TddHalf;
use crate::domain::healing::Healing;
use crate::domain::log::LogType;
use crate::domain::memory::classify;
use crate::domain::prompt::TaskPrompt;
use crate::domain::run::{Diagnosis, Outcome, known_task};
use crate::domain::spec::{Spec, SpecEdit, TaskId, plan_correction};
use crate::domain::text::listed;

const MAX_REMEMBERED: usize = 5;

pub struct RalphLoopActor;

pub enum RalphMessage {
    /// Finds the root cause, and plans the correction. Nothing is applied.
    Analyze(Case, Reply<Outcome>),
    Research(Case, Reply<Outcome>),
    /// Writes the insight graph and the rationales, where each item stands once.
    Remember(Vec<Healing>, Vec<Rationale>, Reply<()>),
}

/// A failure with its whole context.
#[derive(Debug, Clone)]
pub struct Case {
    pub spec: Arc<Spec>,
    pub task: TaskId,
    pub half: TddHalf,
    pub failure: Box<Failure>,
    pub errand: Errand,
}

pub struct RalphState {
    team: Team,
    insights: InsightGraph,
    rationales: Rationales,
}

impl Actor for RalphLoopActor {
    type Msg = RalphMessage;
    type State = RalphState;
    type Arguments = Team;

    async fn pre_start(
        &self,
        _: ActorRef<RalphMessage>,
        team: Team,
    ) -> Result<RalphState, ActorProcessingErr> {
        team.workers.drain(Owner::RalphLoop).await;
        let project = &team.project;
        let (layout, memory) = (&project.checkout, &project.settings.memory);
        let insights = InsightGraph::new(layout, memory, project.redactor.clone());
        let rationales = Rationales::new(layout, memory, project.redactor.clone());
        Ok(RalphState { team, insights, rationales })
    }

    async fn handle(
        &self,
        myself: ActorRef<RalphMessage>,
        message: RalphMessage,
        state: &mut RalphState,
    ) -> Result<(), ActorProcessingErr> {
        let (workers, team) = (&state.team.workers, state.team.clone());
        match message {
            RalphMessage::Analyze(mut case, reply) => {
                let remembered = state.insights.similar(&case.failure, MAX_REMEMBERED);
                workers.run(
                    &myself,
                    Owner::RalphLoop,
                    case.errand.cancel.clone(),
                    |cancel| async move {
                        case.errand.cancel = cancel;
                        let _ = reply.send(case.analyze(&team, remembered).await);
                    },
                );
            }
            RalphMessage::Research(mut case, reply) => {
                workers.run(
                    &myself,
                    Owner::RalphLoop,
                    case.errand.cancel.clone(),
                    |cancel| async move {
                        case.errand.cancel = cancel;
                        let _ = reply.send(case.research(&team).await);
                    },
                );
            }
            RalphMessage::Remember(healings, rationales, reply) => {
                let remembered =
                    healings.iter().try_for_each(|healing| state.insights.remember(healing));
                let recorded =
                    rationales.iter().try_for_each(|rationale| state.rationales.record(rationale));
                let _ = reply.send(remembered.and(recorded));
            }
        }
        Ok(())
    }
}

impl Case {
    async fn analyze(&self, team: &Team, remembered: Vec<String>) -> Result<Outcome> {
        let task_prompt = TaskPrompt {
            spec: &self.spec,
            task: known_task(&self.spec, &self.task)?,
            half: self.half,
        };
        let template = prompts::template(&team.project.checkout, Role::Analyze)?;
        let question = task_prompt.analysis(&template, &self.failure, &remembered);
        let analysis = self.errand.consult::<Analysis>(team, Role::Analyze, &question).await?;
        let analysis = analysis.inspect_err(|why| {
            let message =
                format!("No usable analysis, so the next try gets the raw failure: {why}");
            team.reporter.note(LogType::Notice, &message, json!({}));
        });
        let analysis = analysis
            .ok()
            .filter(|it| !it.root_cause.trim().is_empty() && !it.correction.trim().is_empty());
        let edit = analysis.as_ref().and_then(|analysis| self.plan(team, analysis));
        let error_type = classify(&self.failure);
        Ok(Outcome::Analyzed(Diagnosis { error_type, analysis, edit, remembered }.into()))
    }

    fn plan(&self, team: &Team, analysis: &Analysis) -> Option<SpecEdit> {
        let tell = |why: &_| {
            team.reporter.note(
                LogType::Notice,
                &format!("The spec stays as it is: {why}"),
                json!({}),
            )
        };
        plan_correction(&self.spec, &self.task, analysis).inspect_err(tell).ok()
    }

    async fn research(&self, team: &Team) -> Result<Outcome> {
        let task = known_task(&self.spec, &self.task)?;
        let error_type = classify(&self.failure);
        let request = ResearchRequest {
            spec: self.spec.feature_name.clone(),
            task_id: self.task.clone(),
            task: self.spec.text_of(task),
            error_type,
            error: self.failure.message.clone(),
            stack: self.failure.stack.clone(),
            failed_test: self.failure.failed_test.clone(),
            spec_references: TaskPrompt { spec: &self.spec, task, half: self.half }.references(),
            attempt: self.errand.attempt,
        };
        let findings = match team.project.webhooks.research(&request, &self.errand.cancel).await {
            Err(error) if error.code == ErrorCode::Stopped => return Err(error),
            Err(error) => {
                team.reporter.note(
                    LogType::Researched,
                    &format!("Research failed: {error}"),
                    json!({"error": error}),
                );
                Err(error.message)
            }
            Ok(research) => {
                let (sources, confidence) = (&research.sources, research.confidence);
                let message = format!(
                    "Research came back with confidence {confidence}, from: {}",
                    listed(sources, 5)
                );
                team.reporter.note(
                    LogType::Researched,
                    &message,
                    json!({"sources": sources, "confidence": confidence}),
                );
                Ok(research.findings)
            }
        };
        Ok(Outcome::Researched { error_type, findings })
    }
}
