//! A run with `--sync`: when it takes its lease, pushes and lets go.
//!
//! It holds the lease from its start to its halt. What it passes on is in `handover`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::machine::RunTransition;
use super::{Halt, Phase, RemoteAnswer, Run};
use crate::domain::branch::{Branch, BranchName};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::{Key, TaskId};
use crate::domain::job::{JobInput, Stage};
use crate::domain::spec::{Spec, Task, TaskKind, TaskStatus};

/// A branch on a remote.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SyncTarget {
    pub remote: String,
    pub branch: BranchName,
}

/// The log has them all.
const MAX_DROPPED_ANSWERS: usize = 20;

/// How a run stands with its remote.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncState {
    /// What it holds the lease of.
    pub leased: Option<SyncTarget>,
    /// The changes that the remote lacks.
    pub unpushed: u32,
    /// The remote's answers that it has taken, and that the next push removes there.
    pub answered: Vec<Key>,
    /// Why some of the answers that it took last had no effect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
    #[serde(skip)]
    pub answers: Vec<RemoteAnswer>,
    #[serde(skip)]
    pub urgency: Urgency,
}

/// Whether an unreachable remote is waited for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Urgency {
    #[default]
    Patient,
    /// Someone waits for the halt.
    Hurried,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SyncStep {
    TakeLease,
    /// Undo a held task that a person has objected to from elsewhere.
    Undo(TaskId),
    Push,
    Release(Urgency),
}

#[derive(Debug, Clone, PartialEq)]
pub enum SyncEffect {
    /// Take the lease, and bring the branch and the evidence up to the remote's.
    TakeLease(LeaseRequest),
    Undo(TaskId),
    Push(Handover),
    /// As `Push`, and let go of the lease even if the remote refuses the rest.
    Release(Handover, Urgency),
}

#[derive(Debug, Clone, PartialEq)]
pub struct LeaseRequest {
    pub remote: String,
    pub branch: Branch,
    /// The run knows nothing that the remote does not.
    pub is_new: bool,
    /// Its unfinished work in the checkout, which must go if another machine has carried on.
    pub leftovers: BTreeSet<PathBuf>,
}

/// What a push leaves for the next machine.
#[derive(Debug, Clone, PartialEq)]
pub struct Handover {
    pub target: SyncTarget,
    pub run: Run,
    /// During a task the branch may have commits of the agent's own.
    pub moves_branch: bool,
    pub changes: u32,
}

#[derive(Debug, Clone)]
pub enum SyncOutcome {
    Leased {
        target: SyncTarget,
        start: StartingPoint,
        answers: Vec<RemoteAnswer>,
    },
    /// With the tasks that are open again.
    Undone(Vec<TaskId>),
    Pushed {
        changes: u32,
        answers: Vec<RemoteAnswer>,
        /// The tasks whose set-aside work stayed behind.
        withheld: Vec<TaskId>,
    },
}

/// What a run goes on from, once it has the lease.
#[derive(Debug, Clone)]
pub enum StartingPoint {
    /// Its own state, which is the latest.
    Own,
    /// The remote's run; with `None`, only the branch.
    Remote(Option<Box<Run>>),
}

impl SyncState {
    pub(super) fn note_dropped(&mut self, reason: String) {
        self.dropped.push(reason);
        self.dropped.drain(..self.dropped.len().saturating_sub(MAX_DROPPED_ANSWERS));
    }

    pub fn is_unused(&self) -> bool {
        *self == Self::default()
    }

    pub fn hurry(&mut self) {
        if self.leased.is_some() {
            self.urgency = Urgency::Hurried;
        }
    }

    pub fn note_change(&mut self) {
        self.unpushed += u32::from(self.leased.is_some());
    }
}

impl Run {
    pub(super) fn lacks_lease(&self) -> bool {
        self.options.sync.is_some() && self.sync.leased.is_none()
    }

    /// The lease to keep renewing.
    pub fn lease_to_renew(&self) -> Option<&SyncTarget> {
        let is_at_work = self.halt().is_none() && self.sync.urgency == Urgency::Patient;
        self.sync.leased.as_ref().filter(|_| is_at_work)
    }

    /// It comes before any other step.
    pub(super) fn sync_step(&self) -> Option<SyncStep> {
        if self.sync.leased.is_none() {
            let is_due = self.phase == Phase::Starting && self.lacks_lease();
            return is_due.then_some(SyncStep::TakeLease);
        }
        let is_between_tasks = self.active_job().is_none_or(|job| job.stage == Stage::Begin);
        let may_push = self.sync.unpushed > 0 && is_between_tasks && !self.is_closing();
        match self.phase {
            Phase::Starting if self.is_placed && self.active_job().is_none() => {
                self.held.iter().find_map(|held| held.objected()).cloned().map(SyncStep::Undo)
            }
            Phase::Running => may_push.then_some(SyncStep::Push),
            // A pull request needs its branch.
            Phase::Halting(_) if self.branch_to_publish().is_some() => {
                may_push.then_some(SyncStep::Push)
            }
            Phase::Finalizing(_) => Some(SyncStep::Release(self.sync.urgency)),
            _ => None,
        }
    }

    pub(super) fn sync_effect(&self, step: SyncStep) -> Option<SyncEffect> {
        let in_checkout = || self.jobs.iter().filter(|job| job.is_in_checkout());
        let handover = || {
            Some(Handover {
                target: self.sync.leased.clone()?,
                run: self.for_other_machines(),
                moves_branch: !in_checkout().any(|job| job.has_reference),
                changes: self.sync.unpushed,
            })
        };
        Some(match step {
            SyncStep::TakeLease => SyncEffect::TakeLease(LeaseRequest {
                remote: self.options.sync.clone()?,
                branch: self.place_request().branch,
                is_new: !self.has_begun,
                leftovers: in_checkout().flat_map(|job| job.touched.clone()).collect(),
            }),
            SyncStep::Undo(task) => SyncEffect::Undo(task),
            SyncStep::Push => SyncEffect::Push(handover()?),
            SyncStep::Release(urgency) => SyncEffect::Release(handover()?, urgency),
        })
    }

    /// Whether it starts no further task. With `--sync`, work that needs a person leaves the
    /// checkout as it does with `--keep-going`, but the run halts wherever it would without that.
    pub(super) fn halts_for_answers(&self, spec: &Spec) -> bool {
        let options = &self.options;
        let halts = |task: &Task| {
            let is_ordered = !options.unattended && task.kind == TaskKind::Checkpoint;
            task.status != TaskStatus::Completed && (!options.keep_going || is_ordered)
        };
        let waiting = || self.held_tasks().into_iter().chain(self.blocked_tasks());
        options.sync.is_some() && waiting().any(|id| spec.task(&id).is_some_and(halts))
    }
}

impl RunTransition<'_> {
    pub fn on_synced(&mut self, step: &SyncStep, outcome: SyncOutcome) {
        match outcome {
            SyncOutcome::Leased { target, start, answers } => {
                if let StartingPoint::Remote(theirs) = start {
                    self.adopt_remote(theirs.map(|run| *run));
                }
                (self.run.sync.leased, self.run.sync.urgency) = (Some(target), Urgency::Patient);
                self.receive(answers);
            }
            SyncOutcome::Undone(tasks) => self.run.reopen(&tasks),
            SyncOutcome::Pushed { changes, answers, withheld } => {
                for aside in &mut self.run.set_aside {
                    aside.is_withheld |= withheld.contains(&aside.task);
                }
                self.run.sync.unpushed = self.run.sync.unpushed.saturating_sub(changes);
                if !matches!(step, SyncStep::Release(_)) {
                    return self.receive(answers);
                }
                let dropped = std::mem::take(&mut self.run.sync.dropped);
                self.run.sync = SyncState { dropped, ..SyncState::default() };
                if !answers.is_empty() {
                    self.notice("An answer has come meanwhile; the next run takes it");
                }
            }
        }
    }

    pub fn on_sync_error(&mut self, step: SyncStep, error: Error) -> Result<()> {
        match step {
            SyncStep::TakeLease => self.finalize_with(error),
            SyncStep::Undo(task) => {
                self.run.held.iter_mut().for_each(|held| held.drop_objection_to(&task));
                self.drop_answer(&error);
            }
            SyncStep::Push => self.halt_unsynced(error)?,
            SyncStep::Release(_) => {
                (self.run.sync.leased, self.run.sync.urgency) = Default::default();
                if let Phase::Finalizing(Halt::Completed | Halt::NeedsPerson) = self.run.phase {
                    self.run.has_begun = true;
                    self.finalize_with(error);
                } else if self.run.phase != Phase::Finalizing(Halt::Failed(error.clone())) {
                    self.notice(&format!("Warning: the run was not handed over, as {error}"));
                }
            }
        }
        Ok(())
    }

    /// Ends the work, which could not be pushed. A halt finds out by itself.
    pub fn on_lease_lost(&mut self, error: Error) -> Result<()> {
        let is_at_work = matches!(self.run.phase, Phase::Starting | Phase::Running);
        if is_at_work && self.run.sync.leased.is_some() {
            self.halt_unsynced(error)
        } else {
            Ok(())
        }
    }

    fn halt_unsynced(&mut self, error: Error) -> Result<()> {
        self.tell_working_jobs(&JobInput::Interrupted)?;
        self.run.sync.leased.take_if(|_| error.code == ErrorCode::ProjectLocked);
        (self.run.has_begun, self.run.must_publish) = (true, false);
        self.run.phase = Phase::Halting(Halt::Failed(error));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_dropped_answers_are_kept() {
        let mut state = SyncState::default();
        (0..=MAX_DROPPED_ANSWERS).for_each(|number| state.note_dropped(number.to_string()));
        assert_eq!((state.dropped.len(), &*state.dropped[0]), (MAX_DROPPED_ANSWERS, "1"));
    }
}
