//! All that is saved of a job.

use super::calls::Calls;
use super::placement::{Placement, Withdrawal};
use super::set_aside::Obstacle;
use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Candidate, Changeset};
use crate::domain::agent::Usage;
use crate::domain::decision::{Concern, Decision, Door, Rationale};
use crate::domain::error::Error;
use crate::domain::failure::Failure;
use crate::domain::gate::{Assessment, FailedTest, TddHalf};
use crate::domain::healing::Healing;
use crate::domain::id::Revision;
use crate::domain::id::{JobId, Key, TaskId};
use crate::domain::spec::{Spec, SpecEdit, Task, TaskKind};

/// One task, from its selection until it lands or is abandoned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    #[serde(rename = "key")]
    pub id: JobId,
    pub task: TaskId,
    pub title: String,
    pub kind: TaskKind,
    pub half: TddHalf,
    /// The current attempt, counted from 1.
    pub attempt: u32,
    pub stage: Stage,
    pub started: Timestamp,
    /// Every path that an attempt changed. New files that are not here are not the task's.
    pub touched: BTreeSet<PathBuf>,
    pub feedback: Feedback,
    /// The agent's final message of each attempt, which the reviewer is given as a claim.
    pub report: String,
    pub healings: Vec<Healing>,
    pub rationales: Vec<Rationale>,
    pub usage: Usage,
    /// The corrections that the task has used.
    pub corrections: u32,
    /// Crashes since an effect last completed.
    pub crashes: u32,
    pub is_researched: bool,
    /// Once it has a reference, a missing one is a loss and never a fresh start.
    pub has_reference: bool,
    /// What a person has agreed to for this attempt, and is not asked again.
    pub agreed: Vec<Concern>,
    /// Tasks that were added during attempts since a person last agreed to that.
    #[serde(default)]
    pub added_tasks: usize,
    /// Why the task needs a person, if it does.
    #[serde(default)]
    pub manual_reason: Option<String>,
    #[serde(default)]
    pub reruns: Reruns,
    /// A person has agreed to continue without the reference, and no new one is taken yet.
    #[serde(default)]
    pub has_lost_reference: bool,
    /// The run has halted since the job last worked, so a person may have changed files.
    #[serde(default)]
    pub was_halted: bool,
    /// It only ticks a task that a person accepted, and has no work in the checkout.
    #[serde(default)]
    pub is_accept_only: bool,
    /// The lines that corrections of faulty code have added under the task. They go with the job.
    #[serde(default)]
    pub hints: Vec<String>,
    /// Numbers its records and decisions.
    #[serde(default)]
    pub serial: u32,
    /// Why its candidate is to be committed with no tick.
    #[serde(default)]
    pub held_for: Option<Box<Decision>>,
    /// What needs a yes in its red half, and is put to a person with the green one.
    #[serde(default)]
    pub red_concerns: Vec<Concern>,
    /// Why its work is being set aside.
    #[serde(default)]
    pub obstacle: Option<Obstacle>,
    /// The commit with its work: the one that it starts from, and then the one that it leaves.
    #[serde(default)]
    pub work: Option<Revision>,
    /// The first few files of that work which the commit lacks, such as those in a submodule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<PathBuf>,
    /// A person has brought it back to be asked about it.
    #[serde(default)]
    pub is_awaited: bool,
    #[serde(default)]
    pub calls: Calls,
    /// What the agent wants later tasks to know.
    #[serde(default)]
    pub handover: Option<String>,
    /// Its own tests that failed, each as it first did.
    #[serde(default)]
    pub failed_tests: Vec<FailedTest>,
    /// The attempt that asks the agent for better tests. There is only one.
    #[serde(default)]
    pub attempt_for_tests: Option<u32>,
    /// `None` in a run without lanes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// The refs that have taken its work out of a lane. They are deleted once it has landed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lane_refs: Vec<Revision>,
}

/// What an attempt is told of the ones before it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Feedback {
    pub failure: Option<Failure>,
    #[serde(default)]
    pub root_cause: Option<String>,
    pub correction: Option<String>,
    /// Those of the attempts before, where they are not written under the task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_corrections: Vec<String>,
    /// Similar failures of the past, with their fixes.
    pub remembered: Vec<String>,
    pub research: Option<String>,
    /// A person's advice.
    pub note: Option<String>,
    /// What was undone after the last attempt.
    pub undone: Vec<String>,
    /// What other tasks have landed meanwhile, and the work that conflicts with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge: Option<String>,
}

/// Why the current attempt's gate has run more than once. Each cause has a limit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reruns {
    /// How often the files had changed by the time of landing.
    pub stale: u32,
    /// How often in a row a git hook changed the commit.
    pub hooks: u32,
    /// The files that a hook last changed.
    pub changed_by_hook: Vec<PathBuf>,
    /// The task's files that changed while the tests ran.
    pub changed_by_tests: BTreeSet<PathBuf>,
}

/// What a job does next, or what it waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Make its lane ready, on the tip of the run's branch.
    Enter,
    /// Take the reference that every attempt is judged against, and open the first attempt.
    Begin,
    /// Bring back the work that was set aside, and then have it accepted if a person has said so.
    Restore(Option<Door>),
    /// Bring in the work that it has made on an earlier tip.
    Merge,
    /// Put this candidate's work on a ref, and give the lane's worktree up.
    #[serde(rename = "leave_lane")]
    Leave(Box<Candidate>),
    /// Put the run's checkout back as it was before the merge.
    Withdraw(Withdrawal),
    /// Open a further attempt.
    Prepare,
    Agent,
    /// Undo what the attempt was not allowed to change.
    Inspect(CallEnd),
    Gate,
    Review {
        assessment: Box<Assessment>,
        changeset: Box<Changeset>,
    },
    Undo {
        target: UndoTarget,
        then: AfterUndo,
    },
    Analyze(Box<Failure>),
    /// Apply the correction, if it edits the spec, and reset the task.
    Correct(Option<SpecEdit>),
    Research(Box<Failure>),
    /// Get the diff for a decision about this candidate.
    Diff(Box<Candidate>),
    Waiting {
        decision: Box<Decision>,
        pending: Pending,
    },
    /// Make a candidate of the files as they are, which a person has accepted.
    Accept(Door),
    /// Enter the red half's tests in the registry.
    FreezeTests(Box<Candidate>),
    /// Wait for the run to land this candidate.
    Ready(Box<Candidate>),
    /// Give the task up, and leave it open.
    #[serde(rename = "leave")]
    Abandon(AbandonReason),
    /// The job has ended without a tick.
    Abandoned(AbandonReason),
    Blocked(Box<Failure>),
}

/// How the agent's call ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallEnd {
    Finished,
    /// It finished, but its own permissions refused an edit.
    Denied(Error),
    NeedsPerson(String),
    Failed(Box<Failure>),
    /// A stop or a crash cut it short, which uses up no correction.
    Interrupted,
}

/// What a decision is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pending {
    Candidate(Box<Candidate>),
    Correction(SpecEdit),
    /// The spec's text changed during an attempt that ended like this.
    SpecChange(CallEnd),
    Manual,
    LostReference,
}

/// What is restored, and to which state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoTarget {
    /// These files, as they were before the task.
    Files(Vec<PathBuf>),
    /// As `Files`, but in a file with both code and tests, only the tests.
    Tests(Vec<PathBuf>),
    /// The spec, as it was before the attempt.
    Spec,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterUndo {
    Fail(Box<Failure>),
    TryAgain,
    Skip,
    SetAside,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AbandonReason {
    Skipped,
    /// It needs a person, and the run is unattended.
    Deferred,
    /// The task was removed, renumbered or split.
    #[serde(rename = "vanished")]
    TaskGone,
    /// A person ticked it in the task file, so its work stays in the tree.
    TickedByHand,
    /// It cannot go on without a person, and the run keeps going.
    Blocked,
}

impl Job {
    pub fn new(id: JobId, task: &Task, half: TddHalf, now: Timestamp) -> Self {
        Self {
            id,
            task: task.id.clone(),
            title: task.description.clone(),
            kind: task.kind,
            half,
            attempt: 1,
            stage: Stage::Begin,
            started: now,
            touched: BTreeSet::new(),
            feedback: Feedback::default(),
            report: String::new(),
            healings: Vec::new(),
            rationales: Vec::new(),
            usage: Usage::default(),
            corrections: 0,
            crashes: 0,
            is_researched: false,
            has_reference: false,
            agreed: Vec::new(),
            added_tasks: 0,
            manual_reason: None,
            reruns: Reruns::default(),
            has_lost_reference: false,
            was_halted: false,
            is_accept_only: false,
            hints: Vec::new(),
            serial: 0,
            held_for: None,
            red_concerns: Vec::new(),
            obstacle: None,
            work: None,
            left_out: Vec::new(),
            is_awaited: false,
            calls: Calls::default(),
            handover: None,
            failed_tests: Vec::new(),
            attempt_for_tests: None,
            placement: None,
            lane_refs: Vec::new(),
        }
    }

    /// A job that ticks `task` on a person's word, and commits nothing else.
    pub fn accept_only(id: JobId, task: &Task, door: Door, now: Timestamp) -> Self {
        let job = Self::new(id, task, TddHalf::Whole, now);
        Self { stage: Stage::Accept(door), is_accept_only: true, ..job }
    }

    /// The candidate, once nothing but landing is left to do.
    pub fn candidate(&self) -> Option<&Candidate> {
        if let Stage::Ready(candidate) = &self.stage { Some(candidate) } else { None }
    }

    pub fn pending(&self) -> Option<(&Decision, &Pending)> {
        if let Stage::Waiting { decision, pending } = &self.stage {
            Some((decision, pending))
        } else {
            None
        }
    }

    /// Whether it waits as a manual task, with no work of the agent's in the checkout.
    pub fn only_waits_as_manual(&self) -> bool {
        self.is_waiting_as_manual() && !self.has_reference
    }

    pub fn is_waiting_as_manual(&self) -> bool {
        matches!(self.pending(), Some((_, Pending::Manual)))
    }

    /// A manual task's question without any work, which is all of a job that another machine can use.
    pub fn as_bare_question(&self) -> Option<Self> {
        self.is_waiting_as_manual().then(|| Self {
            has_reference: false,
            touched: BTreeSet::new(),
            report: String::new(),
            calls: Calls::default(),
            work: None,
            placement: None,
            lane_refs: Vec::new(),
            ..self.clone()
        })
    }

    pub fn is_waiting_on_spec_change(&self) -> bool {
        matches!(self.pending(), Some((_, Pending::SpecChange(_))))
    }

    /// Whether it has not yet put anything in the checkout.
    pub fn has_no_work(&self) -> bool {
        matches!(self.stage, Stage::Enter | Stage::Begin)
            && self.attempt == 1
            && self.touched.is_empty()
            && self.placement.as_ref().is_none_or(|it| it.base.is_none())
    }

    /// Whether it can be dropped and selected again, with nothing forgotten.
    pub fn is_untouched(&self) -> bool {
        self.has_no_work() && self.crashes == 0
    }

    /// The job's task as `spec` has it now.
    pub fn task_in<'a>(&self, spec: &'a Spec) -> Option<&'a Task> {
        spec.same_task(&self.task, &self.title)
    }

    pub(super) fn not_yet_agreed(&self, concerns: &[Concern]) -> Vec<Concern> {
        concerns.iter().filter(|concern| !self.agreed.contains(concern)).cloned().collect()
    }

    pub(super) fn next_key(&mut self) -> Key {
        self.serial += 1;
        self.id.key(self.serial)
    }
}

impl Feedback {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Stage {
    /// Whether it starts no agent or suite and leaves the checkout in order, so that a halting
    /// run still does it.
    pub fn is_bookkeeping(&self) -> bool {
        use Stage::*;
        matches!(
            self,
            Inspect(_)
                | Restore(_)
                | Leave(_)
                | Withdraw(_)
                | Undo { .. }
                | Correct(_)
                | Accept(_)
                | FreezeTests(_)
                | Ready(_)
                | Abandon(_)
        )
    }

    /// Whether it calls the agent or leads straight to a call, so that a spent budget bars it.
    pub fn spends_budget(&self) -> bool {
        use Stage::*;
        matches!(self, Enter | Begin | Prepare | Agent | Review { .. } | Analyze(_))
    }

    pub fn needs_person(&self) -> bool {
        matches!(self, Self::Waiting { .. } | Self::Blocked(_))
    }
}
