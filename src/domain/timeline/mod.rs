//! What happened when: runs, their attempts and their waits, as the execution log has them.

mod fold;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::fold::RunFold;
use super::agent::{Role, Usage};
use super::event::EventDetails;
use super::failure::Failure;
use super::gate::TddHalf;
use super::id::TaskId;
use super::lane::Lane;
use super::log::LogEntry;

/// Runs with a longer break between them belong to different sittings.
const LONGEST_BREAK: SignedDuration = SignedDuration::from_hours(1);

/// Some runs, with their attempts and waits. Each list is oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timeline {
    /// The runs that it is about.
    pub runs: Vec<RunRecord>,
    /// Their attempts.
    pub attempts: Vec<Attempt>,
    /// The times at which they waited.
    pub waits: Vec<Wait>,
    /// The other runs that the log still has.
    pub other_runs: Vec<RunStart>,
}

/// When a run began.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunStart {
    /// The run's id.
    pub id: String,
    /// The spec's name.
    pub spec: String,
    /// When it first started.
    pub started: Timestamp,
}

/// What one run has used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunRecord {
    /// Which run it is.
    #[serde(flatten)]
    pub start: RunStart,
    /// When it last did something.
    pub ended: Timestamp,
    /// Its time at work, in milliseconds.
    pub active_ms: u64,
    /// How often it called an agent.
    pub calls: usize,
    /// What those calls used.
    pub usage: Usage,
    /// The tasks that it ended without, as a person had skipped them.
    pub skipped_tasks: Vec<TaskId>,
}

/// One try at a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attempt {
    /// The spec's name.
    pub spec: String,
    /// The task's id at the time.
    pub task_id: TaskId,
    /// The task's title at the time.
    pub title: String,
    /// The attempt, counted from 1.
    pub number: u32,
    /// The part of the task that it was for.
    pub half: TddHalf,
    /// Its lane, in a run with several.
    pub lane: Option<Lane>,
    /// When it started.
    pub started: Timestamp,
    /// When work on it was last seen.
    pub ended: Timestamp,
    /// The time between those without its waits, in milliseconds.
    pub worked_ms: u64,
    /// What came of it.
    pub outcome: AttemptOutcome,
    /// What its calls used.
    pub usage: Usage,
    /// Its calls to agents.
    pub calls: Vec<CallSummary>,
    /// Why it failed.
    pub failure: Option<Failure>,
    /// What the analysis took for the cause.
    pub cause: Option<String>,
    /// What the next attempt was told to do.
    pub correction: Option<String>,
    /// What that changed in the spec, as a unified diff.
    pub spec_diff: Option<String>,
}

/// What came of an [`Attempt`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AttemptOutcome {
    /// Nothing yet: it is under way, or the run has halted in it.
    Open,
    /// Its task was ticked.
    Done,
    /// Its task is held.
    Held,
    /// It added the failing tests, and another attempt the code.
    Red,
    /// It failed.
    Failed,
    /// A person rejected it, or asked for a change.
    SentBack,
    /// Its task was skipped, set aside or left for a person.
    Left,
    /// Another attempt took over, as after a stop.
    Interrupted,
}

/// One call to an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallSummary {
    /// What it was called for.
    pub role: Role,
    /// The agent's name.
    pub agent: String,
    /// The model, where it is known.
    pub model: Option<String>,
    /// How long it took, in milliseconds.
    pub duration_ms: u64,
    /// What it used.
    pub usage: Usage,
    /// The file with its output, relative to the project.
    pub transcript: PathBuf,
}

/// A time in which a run or a task did nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Wait {
    /// What it waited for.
    pub cause: WaitCause,
    /// The spec's name.
    pub spec: String,
    /// The task, unless the whole run waited.
    pub task_id: Option<TaskId>,
    /// When it began.
    pub started: Timestamp,
    /// When it ended, if it has.
    pub ended: Option<Timestamp>,
}

/// What a [`Wait`] was for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitCause {
    /// A person's answer.
    Person,
    /// The end of the agent's usage limit, or of an outage.
    Limit,
    /// The run's next start, after a pause, a stop or an error.
    Restart,
}

impl RunStart {
    /// The run that `entry` starts or resumes. In a log from before runs were named, each start
    /// counts as a run.
    pub(crate) fn of(entry: &LogEntry) -> Option<Self> {
        let Ok(EventDetails::ExecutionStarted { spec, run_id, .. }) =
            EventDetails::deserialize(&entry.context)
        else {
            return None;
        };
        let id = run_id.unwrap_or_else(|| format!("at-{}", entry.timestamp.as_millisecond()));
        Some(Self { id, spec, started: entry.timestamp })
    }
}

impl Timeline {
    /// Whether `earlier` ended so shortly before these runs that they make one sitting.
    pub(crate) fn follows(&self, earlier: &Self) -> bool {
        let end = earlier.runs.iter().map(|run| run.ended).max();
        self.since().zip(end).is_none_or(|(start, end)| start.duration_since(end) <= LONGEST_BREAK)
    }

    pub(crate) fn since(&self) -> Option<Timestamp> {
        self.runs.iter().map(|run| run.start.started).min()
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.runs.extend(other.runs);
        self.attempts.extend(other.attempts);
        self.waits.extend(other.waits);
        self.runs.sort_by_key(|run| run.start.started);
        self.attempts.sort_by_key(|attempt| attempt.started);
        self.waits.sort_by_key(|wait| wait.started);
    }

    /// A run's own count of its time is later than any in the log.
    pub(crate) fn set_active_ms(&mut self, run_id: &str, active_ms: u64) {
        for run in self.runs.iter_mut().filter(|run| run.start.id == run_id) {
            run.active_ms = active_ms;
        }
    }

    pub(crate) fn only_runs(self) -> Self {
        Self { runs: self.runs, ..Self::default() }
    }

    /// Leaves out the long texts, which only a task's own page shows.
    pub(crate) fn in_brief(mut self) -> Self {
        for attempt in &mut self.attempts {
            attempt.failure.iter_mut().for_each(|failure| failure.stack.clear());
            attempt.spec_diff = None;
        }
        self
    }
}
