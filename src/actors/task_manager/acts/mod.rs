//! Performs the act that a run names, in a worker. Every act is safe to repeat.

mod attempt;
mod finish;
mod judge;
mod start;

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::reference::Reference;
use crate::actors::agent_calls::{Errand, Meter};
use crate::actors::project::Project;
use crate::actors::ralph_loop::{Case, RalphMessage};
use crate::actors::team::{Reply, SLOW, Team, ask};
use crate::actors::{guard, parser};
use crate::domain::error::{ErrorCode, Result};
use crate::domain::failure::Failure;
use crate::domain::run::{Act, Job, Outcome, Pace, Run, Stage};
use crate::domain::spec::Spec;

pub struct Performer<'a> {
    pub team: &'a Team,
    pub run: &'a Run,
    pub pace: Pace,
    pub meter: Meter,
    pub cancel: CancellationToken,
}

impl Performer<'_> {
    pub async fn perform(&self) -> Result<Outcome> {
        match self.run.act() {
            Some(Act::Start) => self.start().await,
            Some(Act::Select) => self.spec().await.map(|_| Outcome::Done),
            Some(Act::Chore(chore)) => self.do_chore(chore).await,
            Some(Act::Work(job)) => {
                let outcome = self.work(job).await;
                guard::restore_state(self.team).and(outcome)
            }
            Some(Act::Park) => self.park().await,
            None => Ok(Outcome::Done),
        }
    }

    async fn work(&self, job: &Job) -> Result<Outcome> {
        match &job.stage {
            Stage::Begin => self.begin(job).await,
            Stage::Prepare => {
                self.with_reference(job, async |it| self.open_attempt(job, it).await).await
            }
            Stage::Agent => self.call_agent(job).await,
            Stage::Inspect(_) => self.with_reference(job, async |it| self.inspect(&it).await).await,
            Stage::Gate => self.with_reference(job, async |it| self.gate(job, it).await).await,
            Stage::Review { assessment, changes } => {
                self.with_reference(job, async |it| {
                    self.review(job, &it, assessment, changes).await
                })
                .await
            }
            Stage::Undo { target, .. } => {
                self.with_reference(job, async |it| self.undo(&it, target).await).await
            }
            Stage::Analyze(failure) => self.ask_ralph(job, failure, RalphMessage::Analyze).await,
            Stage::Research(failure) => self.ask_ralph(job, failure, RalphMessage::Research).await,
            Stage::Correct(edit) => self.correct(job, edit.as_ref()).await,
            Stage::Show(work) => {
                self.with_reference(job, async |it| self.show(it, work).await).await
            }
            Stage::Recheck(_) => self.with_reference(job, async |it| self.recheck(&it).await).await,
            Stage::SettleRed(approval) => {
                self.settle(&approval.registry).await.map(|()| Outcome::Done)
            }
            Stage::Finish(work) => self.finish(job, work).await,
            Stage::Leave(leaving) => self.leave(job, *leaving).await,
            Stage::Waiting { .. } | Stage::Blocked(_) => Ok(Outcome::Done),
        }
    }

    /// Checking all of a reference takes a look at every file, so it waits for a reason to doubt.
    async fn with_reference(
        &self,
        job: &Job,
        act: impl AsyncFnOnce(Reference) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let Some(reference) = Reference::of(self.project(), self.run, job)? else {
            return Ok(Outcome::ReferenceLost);
        };
        let files = reference.files.clone();
        let is_lost = async || self.project().workspace.verify(&files).await.is_err();
        if job.stage == Stage::Prepare && is_lost().await {
            return Ok(Outcome::ReferenceLost);
        }
        match act(reference).await {
            Err(error) if error.code != ErrorCode::Stopped && is_lost().await => {
                Ok(Outcome::ReferenceLost)
            }
            outcome => outcome,
        }
    }

    /// The job's reference, if it is still whole.
    async fn reference(&self, job: &Job) -> Result<Option<Reference>> {
        let Some(reference) = Reference::of(self.project(), self.run, job)? else {
            return Ok(None);
        };
        let is_whole = self.project().workspace.verify(&reference.files).await.is_ok();
        Ok(is_whole.then_some(reference))
    }

    async fn ask_ralph(
        &self,
        job: &Job,
        failure: &Failure,
        request: fn(Case, Reply<Outcome>) -> RalphMessage,
    ) -> Result<Outcome> {
        let case = Case {
            spec: self.spec().await?,
            task: job.task.clone(),
            half: job.half,
            failure: failure.clone().into(),
            errand: self.errand(job),
        };
        ask(&self.team.ralph_loop, SLOW, |reply| request(case.clone(), reply)).await
    }

    fn project(&self) -> &Project {
        &self.team.project
    }

    /// The spec as it is now.
    async fn spec(&self) -> Result<Arc<Spec>> {
        parser::load(self.team, &self.run.location).await
    }

    /// A spec that is gone or unreadable has no markers, and whatever needs it next says so.
    async fn clear_markers_if_any(&self) -> Result<()> {
        let cleared = parser::clear_markers(self.team, &self.run.location).await;
        cleared.or_else(|error| if error.code == ErrorCode::Io { Err(error) } else { Ok(()) })
    }

    fn errand(&self, job: &Job) -> Errand {
        Errand {
            spec: self.run.location.clone(),
            task: Some(job.task.clone()),
            attempt: job.attempt,
            agent: self.run.options.agent,
            meter: self.meter.clone(),
            cancel: self.cancel.clone(),
        }
    }

    /// The gate writes this file, so it is a record and not the task's work.
    fn data_plane_file(&self) -> PathBuf {
        self.run.location.tasks_file.with_file_name("data-plane-current.yaml")
    }

    fn commits(&self) -> bool {
        self.project().workspace.has_git() && !self.run.options.no_commit
    }
}
