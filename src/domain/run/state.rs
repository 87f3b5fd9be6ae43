//! All that is saved of a run.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Halt, Job, RunOptions, Stage};
use crate::domain::agent::Usage;
use crate::domain::decision::{Decision, Door};
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::settings::BudgetSettings;
use crate::domain::spec::{Spec, SpecLocation, TaskId};

/// The version of every file that the run stores.
pub const FORMAT_VERSION: u32 = 1;

/// One run of one spec, from its start until it completes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub version: u32,
    /// Starts every key and decision id, so that no later run repeats one.
    pub run_id: String,
    pub current_spec: String,
    /// The job's task again, where scripts look for it.
    pub current_task: Option<TaskId>,
    pub execution_start_time: Timestamp,
    /// The corrections that each task has used.
    pub ralph_loop_attempts: BTreeMap<TaskId, u32>,
    pub completed_tasks: Vec<TaskId>,
    pub skipped_tasks: Vec<TaskId>,
    /// Tasks that need a person, left for the end of an unattended run.
    pub deferred_tasks: Vec<TaskId>,
    /// Why the agent needed a person, and where its work is kept.
    pub reasons_for_deferral: BTreeMap<TaskId, String>,
    /// Tasks that were added during attempts since a person last agreed to that.
    pub added_tasks: usize,
    pub location: SpecLocation,
    pub options: RunOptions,
    pub motion: Motion,
    pub job: Option<Job>,
    pub chores: Vec<Chore>,
    pub usage: Usage,
    /// The time spent running, which waiting for a person is not.
    pub active_ms: u64,
    /// Numbers jobs, records, decisions and rests.
    pub serial: u32,
    /// Until work has begun, a run that cannot start leaves no state behind.
    pub has_begun: bool,
    pub pause_requested: bool,
    /// A person accepted work that may fail tests, so those must not stop the next task.
    pub has_accepted_work: bool,
    /// Whether the last passing gate still describes the tree. No rest or restart keeps that.
    #[serde(skip)]
    pub is_baseline_current: bool,
    /// Whether the user has been told of the agent, the sandbox and what will wait for them.
    #[serde(skip)]
    pub is_introduced: bool,
    /// When time was last added to `active_ms`.
    #[serde(skip)]
    pub(super) clock: Option<Timestamp>,
}

/// Whether the run moves. Where it stands is the job's [`Stage`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    /// Checks that it can run.
    Starting,
    Running,
    /// Finishes its bookkeeping, and starts no agent or suite.
    Halting(Halt),
    /// Clears the markers and writes the records.
    Parking(Halt),
    Halted(Halt),
}

/// A tick that needs no agent and no tests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chore {
    /// A person accepted a task other than the current one.
    Accept { task: TaskId, door: Door },
    /// These parents are open with all their required children done.
    Close(Vec<TaskId>),
}

/// What is to be done next. Each act is safe to repeat.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Act<'a> {
    Start,
    /// Read the spec again, to pick the next task.
    Select,
    Chore(&'a Chore),
    /// What the job's stage names.
    Work(&'a Job),
    Park,
}

impl Act<'_> {
    /// Whether `other` is this act still, whatever else has changed in the run.
    pub fn is_same_as(&self, other: &Act<'_>) -> bool {
        match (self, other) {
            (Act::Work(a), Act::Work(b)) => {
                (&a.key, a.attempt, &a.stage) == (&b.key, b.attempt, &b.stage)
            }
            (a, b) => a == b,
        }
    }
}

impl Run {
    pub fn new(location: SpecLocation, options: RunOptions, now: Timestamp) -> Self {
        Self {
            version: FORMAT_VERSION,
            run_id: format!("{:x}", now.as_millisecond() & 0xff_ffff_ffff),
            current_spec: location.name.clone(),
            current_task: None,
            execution_start_time: now,
            ralph_loop_attempts: BTreeMap::new(),
            completed_tasks: Vec::new(),
            skipped_tasks: Vec::new(),
            deferred_tasks: Vec::new(),
            reasons_for_deferral: BTreeMap::new(),
            added_tasks: 0,
            location,
            options,
            motion: Motion::Halted(Halt::Paused),
            job: None,
            chores: Vec::new(),
            usage: Usage::default(),
            active_ms: 0,
            serial: 0,
            has_begun: false,
            pause_requested: false,
            has_accepted_work: false,
            is_baseline_current: false,
            is_introduced: false,
            clock: None,
        }
    }

    /// The act that the state names; `None` when the run is at rest.
    pub fn act(&self) -> Option<Act<'_>> {
        let job_at = |wanted: fn(&Stage) -> bool| {
            self.job.as_ref().filter(|job| wanted(&job.stage)).map(Act::Work)
        };
        let chore = || self.chores.first().map(Act::Chore);
        match &self.motion {
            // Until it is tidied up, an attempt may have left anything in the spec.
            Motion::Starting => job_at(Stage::is_bookkeeping).or(Some(Act::Start)),
            Motion::Running => job_at(|_| true).or_else(chore).or(Some(Act::Select)),
            Motion::Halting(_) => job_at(Stage::is_bookkeeping).or_else(chore),
            Motion::Parking(_) => Some(Act::Park),
            Motion::Halted(_) => None,
        }
    }

    pub fn selection(&self) -> Selection<'_> {
        Selection {
            skipped: &self.skipped_tasks,
            deferred: &self.deferred_tasks,
            ..self.options.selection()
        }
    }

    pub fn schedule<'a>(&self, spec: &'a Spec) -> Schedule<'a> {
        Schedule::new(spec, self.selection())
    }

    /// Why the run is at rest, if it is.
    pub fn halt(&self) -> Option<&Halt> {
        match &self.motion {
            Motion::Halted(halt) => Some(halt),
            _ => None,
        }
    }

    /// Whether nothing is left to resume, so that the state is cleared.
    pub fn is_over(&self) -> bool {
        self.halt().is_some_and(|halt| *halt == Halt::Completed || !self.has_begun)
    }

    /// Whether it rests with no work in the tree, so that another spec can take its place.
    pub fn can_give_way(&self) -> bool {
        let has_no_work =
            |job: &Job| job.is_untouched() || (job.awaits_hands() && !job.has_reference);
        self.halt().is_some() && self.job.as_ref().is_none_or(has_no_work)
    }

    /// Whether the agent has done all that it can, so that the next spec in the queue starts.
    pub fn lets_queue_advance(&self) -> bool {
        let is_left_to_hands =
            self.options.unattended && self.job.as_ref().is_some_and(Job::awaits_hands);
        (self.is_over() && self.halt() != Some(&Halt::Stopped))
            || (is_left_to_hands && self.can_give_way())
    }

    pub fn pending_decision(&self) -> Option<&Decision> {
        match &self.job.as_ref()?.stage {
            Stage::Waiting { decision, .. } => Some(decision),
            _ => None,
        }
    }

    /// How much of the time budget is left, if there is one.
    pub fn time_left(&self, budget: &BudgetSettings) -> Option<Duration> {
        Some(budget.max_time?.saturating_sub(Duration::from_millis(self.active_ms)))
    }

    pub(super) fn next_key(&mut self) -> String {
        self.serial += 1;
        self.key()
    }

    /// The latest key. While the run parks, it is that rest's own.
    pub fn key(&self) -> String {
        format!("{}-{}", self.run_id, self.serial)
    }
}
