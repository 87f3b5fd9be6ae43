//! The status of a run, as the command, the socket, HTTP and the library all show it.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agent::Usage;
use super::decision::Decision;
use super::decision::Trigger;
use super::error::{Error, ErrorCode};
use super::lane::Lane;
use super::schedule::{Progress, Schedule, Selection};
use super::spec::{Spec, TaskId};
use super::text::counted;

/// What the orchestrator is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunState {
    /// No run is in progress.
    #[default]
    Idle,
    /// It works on a task.
    Running,
    /// It was paused, stopped or interrupted, and can be resumed.
    Paused,
    /// It waits for a decision, or its budget is spent.
    Waiting,
    /// A task has used up its corrections.
    Blocked,
    /// All that was asked is done.
    Completed,
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Idle => "idle",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Waiting => "waiting",
            Self::Blocked => "blocked",
            Self::Completed => "completed",
        })
    }
}

/// The state of a run, or of a spec that has none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// What the orchestrator is doing.
    pub state: RunState,
    /// The spec's name.
    pub spec: Option<String>,
    /// The run's id.
    #[serde(default)]
    pub run_id: Option<String>,
    /// The task in progress; with several, the first.
    pub current_task: Option<TaskId>,
    /// All the tasks in progress.
    #[serde(default)]
    pub current_tasks: Vec<TaskId>,
    /// Where each of those is, in a run with `jobs`.
    #[serde(default)]
    pub lanes: Vec<LaneStatus>,
    /// How many of the counted tasks are completed.
    pub completed_count: usize,
    /// How many tasks count: skipped ones, and optional ones not asked for, do not.
    pub total_count: usize,
    /// Completed over total, times 100.
    pub progress: Progress,
    /// The counts with the tasks that are skipped, or that the run was not asked for.
    #[serde(default)]
    pub whole_spec: TaskCounts,
    /// Whether the state is `running`.
    pub is_running: bool,
    /// Whether it will pause after the current task.
    pub is_pausing: bool,
    /// The counted tasks that are completed.
    pub completed_tasks: Vec<TaskId>,
    /// The tasks that a person skipped.
    pub skipped_tasks: Vec<TaskId>,
    /// The tasks that an unattended run left for a person.
    pub manual_tasks: Vec<TaskId>,
    /// The tasks that are committed, and wait for a person's yes to be ticked.
    #[serde(default)]
    pub held_tasks: Vec<TaskId>,
    /// The tasks that are blocked.
    #[serde(default)]
    pub blocked_tasks: Vec<TaskId>,
    /// The first of those.
    pub failed_task: Option<TaskId>,
    /// Why the run cannot continue.
    pub error: Option<Error>,
    /// The decisions that wait for a person.
    pub decisions: Vec<Decision>,
    /// What the run's agent calls have used.
    pub usage: Usage,
    /// The time that the run has been at work, in milliseconds.
    pub active_ms: u64,
    /// The branch that the run commits on.
    #[serde(default)]
    pub branch: Option<String>,
    /// The project's folder in the run's own worktree, if it has one.
    #[serde(default)]
    pub worktree: Option<PathBuf>,
    /// The address of the run's pull request.
    #[serde(default)]
    pub pull_request: Option<String>,
    /// The git remote that the run is kept on.
    #[serde(default)]
    pub remote: Option<String>,
    /// Why the run could not carry out some of the latest answers that were left on that remote.
    #[serde(default)]
    pub dropped_answers: Vec<String>,
    /// With `status --sync`: the machine that holds the run's lease, and when it last renewed it.
    #[serde(default)]
    pub holder: Option<String>,
    /// The command that continues the run with the same options, unless it is over.
    #[serde(default)]
    pub run_command: Option<String>,
    /// The specs that run after this one.
    pub queue: Vec<String>,
    /// The specs that had their turn, and could not start. `resume` queues them again.
    #[serde(default)]
    pub unstarted_specs: Vec<String>,
    /// The other specs whose runs have ended with held, blocked or manual tasks.
    #[serde(default)]
    pub waiting_specs: Vec<String>,
    /// The control socket, while something listens on it.
    pub socket: Option<PathBuf>,
}

/// How far a spec has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskCounts {
    /// How many of its tasks are completed.
    pub completed_count: usize,
    /// How many it has, without the optional ones that were not asked for.
    pub total_count: usize,
}

impl TaskCounts {
    pub(crate) fn of(schedule: &Schedule<'_>) -> Self {
        let completed_count = schedule.counted().filter(|(_, is_done)| *is_done).count();
        Self { completed_count, total_count: schedule.counted().count() }
    }

    pub(crate) fn is_complete(self) -> bool {
        self.completed_count == self.total_count
    }
}

impl fmt::Display for TaskCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.completed_count, counted(self.total_count, "task"))
    }
}

/// One task in progress, in a run with `jobs`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LaneStatus {
    /// Its lane; `None` for a task that waits to run alone.
    pub lane: Option<Lane>,
    /// The task.
    pub task_id: TaskId,
    /// The task's title.
    pub title: String,
    /// The attempt, counted from 1.
    pub attempt: u32,
    /// What is being done for it, or is next.
    pub activity: LaneActivity,
    /// The project's folder in the lane's worktree, while the task's work is there.
    pub folder: Option<PathBuf>,
}

/// What is being done for a task in a lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LaneActivity {
    /// Its worktree and its baseline are made ready.
    Preparing,
    /// The agent works on it.
    Working,
    /// The gate runs, or waits for its turn.
    Testing,
    /// The agent reviews it.
    Reviewing,
    /// A failure is analysed.
    Correcting,
    /// It waits for its turn to land, or to run alone.
    Queued,
    /// It is merged, tested again and committed.
    Landing,
    /// It waits for a decision.
    Waiting,
    /// It has used up its corrections.
    Blocked,
}

impl fmt::Display for LaneActivity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Status {
    /// The task counts of `schedule`, and nothing else.
    pub(crate) fn counting(spec: &Spec, schedule: &Schedule<'_>) -> Self {
        let completed_tasks: Vec<TaskId> = schedule
            .counted()
            .filter(|(_, is_done)| *is_done)
            .map(|(task, _)| task.id.clone())
            .collect();
        let whole_spec @ TaskCounts { completed_count, total_count } = TaskCounts::of(schedule);
        // A spec that cannot be read has no tasks, and must not pass for a finished one.
        let progress = if spec.tasks.is_empty() {
            Progress::default()
        } else {
            Progress::of(completed_count, total_count)
        };
        Self {
            completed_count,
            total_count,
            progress,
            whole_spec,
            completed_tasks,
            ..Self::default()
        }
    }

    /// The status of a spec that has no run.
    pub(crate) fn of_spec(spec: &Spec) -> Self {
        let counts = Self::counting(spec, &Schedule::new(spec, Selection::default()));
        Self { state: counts.state_by_counts(), spec: Some(spec.feature_name.clone()), ..counts }
    }

    pub(crate) fn state_by_counts(&self) -> RunState {
        if self.progress.percent() < 100.0 { RunState::Idle } else { RunState::Completed }
    }

    /// The decision that the run has stopped for. What it went on without is not put to whoever
    /// is at the terminal: they get the whole list first.
    pub(crate) fn question(&self) -> Option<&Decision> {
        let has_list = !self.held_tasks.is_empty() || !self.blocked_tasks.is_empty();
        self.decisions.first().filter(|it| {
            !(self.held_tasks.contains(&it.task_id)
                || has_list && it.trigger == Trigger::ManualTask)
        })
    }

    /// Its state for people, who know a stop from a pause, and take "completed" to mean the spec.
    pub(crate) fn standing(&self) -> String {
        let is_stopped = self.error.as_ref().is_some_and(|it| it.code == ErrorCode::Stopped);
        match self.state {
            RunState::Paused if is_stopped => "stopped".to_owned(),
            RunState::Paused if self.error.is_some() => "halted".to_owned(),
            RunState::Completed if !self.whole_spec.is_complete() => "ended".to_owned(),
            RunState::Idle if self.run_id.is_some() && self.error.is_none() => "ended".to_owned(),
            state => state.to_string(),
        }
    }

    /// The exit code of a command that ends with this status.
    pub fn exit_code(&self) -> u8 {
        self.error.as_ref().map_or(0, |error| error.code.exit_code())
    }
}
