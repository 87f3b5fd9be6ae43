//! The task under way, and where it stands.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::FORMAT_VERSION;
use crate::domain::agent::Usage;
use crate::domain::change::Change;
use crate::domain::decision::{Concern, Decision, Door, Rationale};
use crate::domain::error::Error;
use crate::domain::evidence::Evidence;
use crate::domain::failure::Failure;
use crate::domain::gate::{Approval, Assessment, RegistryChange, Review, TddHalf};
use crate::domain::healing::Healing;
use crate::domain::report::Tick;
use crate::domain::spec::{SpecEdit, Task, TaskId, TaskKind};
use crate::domain::text::one_line;

const MAX_NOTES: usize = 50;
const MAX_NOTE_CHARS: usize = 500;

/// One task, from its selection to its commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    /// Marks its commit, so that a repeat after a crash makes no second one.
    pub key: String,
    pub task: TaskId,
    pub title: String,
    pub kind: TaskKind,
    pub half: TddHalf,
    /// The try under way, counted from 1.
    pub attempt: u32,
    pub stage: Stage,
    pub started: Timestamp,
    /// Every path that an attempt changed. What else appears in the tree is not the task's.
    pub touched: BTreeSet<PathBuf>,
    /// What the next try is told.
    pub feedback: Feedback,
    /// The agent's last words, which the reviewer hears as a claim.
    pub report: String,
    pub healings: Vec<Healing>,
    pub rationales: Vec<Rationale>,
    pub usage: Usage,
    /// Crashes since an act last came to its end.
    pub crashes: u32,
    pub is_researched: bool,
    /// Once it has a reference, a missing one is a loss and never a fresh start.
    pub has_reference: bool,
    /// What a person has agreed to for this attempt, and is not asked again.
    pub agreed: Vec<Concern>,
    /// What the attempt changed, if it was inspected a moment ago. It spares the gate a look.
    #[serde(skip)]
    pub just_seen: Option<Vec<Change>>,
}

/// What a try is told of the ones before it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Feedback {
    pub failure: Option<Failure>,
    pub correction: Option<String>,
    /// Similar failures of the past, with their fixes.
    pub remembered: Vec<String>,
    pub research: Option<String>,
    /// A person's words.
    pub note: Option<String>,
    /// What was undone after the last try.
    pub undone: Vec<String>,
}

/// The act that a job is at, or what it waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Take the reference that every attempt is judged against, and open the first attempt.
    Begin,
    /// Open a further attempt.
    Prepare,
    Agent,
    /// Put back what the attempt had no right to change.
    Inspect(CallEnd),
    Gate,
    Review {
        assessment: Box<Assessment>,
        changes: Vec<Change>,
    },
    /// Put things back as they were, and then go on.
    Undo {
        target: UndoTarget,
        then: AfterUndo,
    },
    Analyze(Box<Failure>),
    /// Apply the correction, if it edits the spec, and reset the task.
    Correct(Option<SpecEdit>),
    Research(Box<Failure>),
    /// Gather the diff for a decision about this work.
    Show(Box<Work>),
    Waiting {
        decision: Box<Decision>,
        pending: Pending,
    },
    /// See whether the files are still those that were judged, now that a person has agreed.
    Recheck(Box<Work>),
    /// Enter the red half's tests in the registry.
    SettleRed(Box<Approval>),
    /// Tick, record and commit.
    Finish(Box<Work>),
    /// Give the task up, and leave it open.
    Leave(Leaving),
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

/// Work that is ready to be ticked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub approval: Approval,
    /// `None` for accepted work, which no gate has looked at.
    pub changes: Option<Vec<Change>>,
    /// The review, if one was held and passed.
    pub review: Option<Review>,
    pub accepted_through: Option<Door>,
}

/// What a decision is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pending {
    Work(Box<Work>),
    Correction(SpecEdit),
    /// The spec's text changed during an attempt that ended like this.
    SpecChange(CallEnd),
    Manual,
    LostReference,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoTarget {
    /// Back to before the task.
    Files(Vec<PathBuf>),
    /// As `Files`, but for a file with both code and tests only the tests.
    Tests(Vec<PathBuf>),
    /// Back to before the attempt.
    Spec,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterUndo {
    Fail(Box<Failure>),
    TryAgain,
    Skip,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Leaving {
    Skipped,
    /// It needs a person, and nobody is there.
    Deferred,
    /// The spec no longer has it as it was: it is removed, renumbered or split.
    Vanished,
    /// A person ticked it in the task file, so its work stays in the tree.
    TickedByHand,
}

impl Work {
    pub fn accepted(door: Door) -> Self {
        let approval = Approval {
            evidence: Evidence::Accepted,
            evidence_tests: Vec::new(),
            notes: Vec::new(),
            concerns: Vec::new(),
            registry: RegistryChange::default(),
            added_tests: false,
        };
        Self { approval, changes: None, review: None, accepted_through: Some(door) }
    }
}

impl Job {
    pub fn new(key: String, task: &Task, half: TddHalf, now: Timestamp) -> Self {
        Self {
            key,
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
            crashes: 0,
            is_researched: false,
            has_reference: false,
            agreed: Vec::new(),
            just_seen: None,
        }
    }

    /// The record of `work`, which has no commit yet.
    pub fn tick(&self, work: &Work, now: Timestamp) -> Tick {
        let Approval { evidence, evidence_tests, notes, concerns, .. } = &work.approval;
        let findings = work.review.iter().flat_map(|review| &review.findings);
        let findings =
            findings.map(|it| format!("Review, {} ({}): {}", it.area, it.severity, it.message));
        let notes = notes
            .iter()
            .cloned()
            .chain(concerns.iter().map(|it| it.summary.clone()))
            .chain(findings);
        Tick {
            version: FORMAT_VERSION,
            id: self.task.clone(),
            title: self.title.clone(),
            evidence: *evidence,
            attempts: self.attempt,
            tests: evidence_tests.clone(),
            added_tests: work.approval.added_tests,
            commit: None,
            notes: notes.take(MAX_NOTES).map(|note| one_line(&note, MAX_NOTE_CHARS)).collect(),
            usage: self.usage,
            started: self.started,
            ended: now,
            door: work.accepted_through,
        }
    }

    pub(super) fn yet_to_agree(&self, concerns: &[Concern]) -> Vec<Concern> {
        concerns.iter().filter(|concern| !self.agreed.contains(concern)).cloned().collect()
    }

    pub(super) fn awaits_hands(&self) -> bool {
        matches!(self.stage, Stage::Waiting { pending: Pending::Manual, .. })
    }

    /// Whether nothing has been done for it, so that it can be dropped and chosen anew.
    pub fn is_untouched(&self) -> bool {
        self.stage == Stage::Begin
            && self.attempt == 1
            && self.touched.is_empty()
            && self.crashes == 0
    }
}

impl Stage {
    /// Whether it is quick and leaves things tidy, so that a halting run still does it.
    pub fn is_bookkeeping(&self) -> bool {
        use Stage::*;
        matches!(
            self,
            Inspect(_)
                | Undo { .. }
                | Correct(_)
                | Recheck(_)
                | SettleRed(_)
                | Finish(_)
                | Leave(_)
        )
    }

    /// Whether it calls the agent or leads straight to a call, so that a spent budget bars it.
    pub fn spends_budget(&self) -> bool {
        use Stage::*;
        matches!(self, Begin | Prepare | Agent | Review { .. } | Analyze(_))
    }

    pub(super) fn needs_person(&self) -> bool {
        matches!(self, Self::Waiting { .. } | Self::Blocked(_))
    }
}
