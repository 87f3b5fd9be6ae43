//! What a run has done for it, and what comes of that. Both are plain data.

use super::machine::Mode;
use super::preflight::PreflightRequest;
use super::sync::{SyncEffect, SyncOutcome, SyncStep};
use super::{Halt, Landed, Landing, Phase, Place, PlaceRequest, Preflight, Run, RunContext};
use crate::domain::branch::BranchName;
use crate::domain::id::Key;
use crate::domain::job::{Job, LandingFailure, Records, ReferenceKey, RunView};
use crate::domain::lane::Lane;
use crate::domain::schedule::DependencyPlan;
use crate::domain::status::Status;

/// Which effect is next. An effect in progress is wanted for as long as this stays the same.
#[derive(Debug, Clone, PartialEq)]
pub enum RunStep {
    Sync(SyncStep),
    Place,
    Preflight,
    LoadSpec,
    Plan,
    /// The job's own next effect or, once it has a candidate, its landing.
    Job(Box<Job>),
    CloseParents,
    Publish,
    Finalize,
}

/// One step of work for a run. Each is safe to repeat.
#[derive(Debug, Clone, PartialEq)]
pub enum RunEffect {
    Sync(Box<SyncEffect>),
    /// Switch to the run's branch, or make its worktree ready.
    Place(PlaceRequest),
    /// Find out what a run with these options needs to know, and change none of the user's files.
    Preflight(PreflightRequest),
    /// Read the spec again, to select the next task.
    LoadSpec,
    /// Find the stored plan for the spec as it is, or else ask the agent for one.
    Plan(Box<RunView>),
    /// Have this job's actor perform its next effect.
    AdvanceJob(Box<Job>),
    Land(Box<Landing>),
    /// Push the run's branch unless this remote has just got it, and open or update its pull request.
    Publish(BranchName, Option<String>),
    Finalize(Box<Finalization>),
}

/// What is done as a run halts.
#[derive(Debug, Clone, PartialEq)]
pub struct Finalization {
    pub clears_markers: bool,
    /// The jobs that stay open. Their records are written, and their references note the files
    /// as they are, so that later changes count as the user's.
    pub open_jobs: Vec<OpenJob>,
    /// The worktrees of all other lanes are removed.
    pub kept_lanes: Vec<Lane>,
    /// What the callback webhook is sent, if the run has come to an end.
    pub callback: Option<(Key, Status)>,
    /// What people are told of, unless it was one of them who just brought the end about.
    pub notification: Option<(Key, Status)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OpenJob {
    pub key: ReferenceKey,
    pub records: Records,
    /// The lane that it is in, if any.
    pub lane: Option<Lane>,
}

/// What came of a [`RunEffect`] other than [`RunEffect::AdvanceJob`].
#[derive(Debug, Clone)]
pub enum RunOutcome {
    /// The effect has nothing to report.
    Done,
    Synced(SyncOutcome),
    Placed(Place),
    Checked(Box<Preflight>),
    Planned(DependencyPlan),
    /// With the pull request's address, unless the branch has nothing to show.
    Published(Option<String>),
    Landed(Box<Landed>),
    NotLanded(LandingFailure),
}

impl Run {
    /// The step in the run's own checkout; `None` if there is none, or none until a lane is done.
    pub fn step(&self) -> Option<RunStep> {
        let closing = || self.is_closing().then_some(RunStep::CloseParents);
        let after_lanes = |step| self.jobs_in_lanes().next().is_none().then_some(step);
        let selection = match self.must_plan {
            true => Some(RunStep::Plan),
            false => (self.jobs.is_empty() || self.is_selection_due).then_some(RunStep::LoadSpec),
        };
        let job = self.active_job().map(|job| RunStep::Job(job.clone().into()));
        match self.phase {
            _ if let Some(step) = self.sync_step() => Some(RunStep::Sync(step)),
            Phase::Starting if !self.is_placed => Some(RunStep::Place),
            Phase::Starting => job.or(after_lanes(RunStep::Preflight)),
            Phase::Running => job.or_else(closing).or(selection),
            Phase::Halting(_) => {
                job.or_else(closing).or(self.branch_to_publish().and(after_lanes(RunStep::Publish)))
            }
            Phase::Finalizing(_) => Some(RunStep::Finalize),
            Phase::Halted(_) => None,
        }
    }

    /// Whether it is pushing its branch, or opening its pull request.
    pub fn is_publishing(&self) -> bool {
        matches!(self.step(), Some(RunStep::Publish | RunStep::Sync(SyncStep::Push)))
    }

    /// Whether nothing is being done for it, in its checkout or in a lane.
    pub fn is_idle(&self) -> bool {
        self.step().is_none() && self.jobs_in_lanes().next().is_none()
    }

    /// The job that advances next in the run's checkout, where they take turns.
    pub fn active_job(&self) -> Option<&Job> {
        match self.phase {
            _ if self.has_lanes() => self.job_in_checkout(),
            Phase::Running => self.jobs.first(),
            // Until it is inspected, an attempt may have left anything in the spec.
            Phase::Starting | Phase::Halting(_) => {
                self.jobs.iter().find(|job| job.stage.is_bookkeeping())
            }
            Phase::Finalizing(_) | Phase::Halted(_) => None,
        }
    }

    pub fn effect(&self, context: &RunContext<'_>) -> Option<RunEffect> {
        Some(match self.step()? {
            RunStep::Sync(step) => RunEffect::Sync(self.sync_effect(step)?.into()),
            RunStep::Place => RunEffect::Place(self.place_request()),
            RunStep::Publish => {
                RunEffect::Publish(self.branch_to_publish()?.clone(), self.options.sync.clone())
            }
            RunStep::Preflight => RunEffect::Preflight(self.preflight_request()),
            RunStep::LoadSpec => RunEffect::LoadSpec,
            RunStep::Plan => RunEffect::Plan(self.view().into()),
            RunStep::Job(job) => match job.candidate() {
                Some(candidate) => {
                    RunEffect::Land(Landing::new(candidate, &job, self, context).into())
                }
                None => RunEffect::AdvanceJob(job),
            },
            RunStep::CloseParents => RunEffect::Land(Landing::of_parents(self, context).into()),
            RunStep::Finalize => RunEffect::Finalize(self.finalization(context)?.into()),
        })
    }

    /// A run is published when it has come as far as it can, and not when it is put on hold.
    pub(super) fn branch_to_publish(&self) -> Option<&BranchName> {
        let Phase::Halting(Halt::Completed | Halt::NeedsPerson | Halt::Failed(_)) = self.phase
        else {
            return None;
        };
        self.own_branch().filter(|_| self.options.pr && self.must_publish && !self.lacks_lease())
    }

    fn finalization(&self, context: &RunContext<'_>) -> Option<Finalization> {
        let Phase::Finalizing(halt) = &self.phase else { return None };
        let status = || self.clone().settled().status(context.spec);
        let open_job = |job: &Job| OpenJob {
            key: job.reference_key(&self.location),
            records: job.records(),
            lane: job.worktree(),
        };
        let (key, is_an_end) = (self.run_id.key(self.serial), halt.is_an_end(context.mode));
        let is_news = is_an_end && self.must_notify && context.mode != Mode::OneRequest;
        Some(Finalization {
            clears_markers: self.has_begun || !matches!(halt, Halt::Failed(_)),
            open_jobs: self.jobs.iter().map(open_job).collect(),
            kept_lanes: self.lanes_to_keep(halt),
            callback: is_an_end.then(|| (key.clone(), status())),
            notification: is_news.then(|| (key, status())),
        })
    }
}
