//! What subscribers hear of a run.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::id::TaskId;

/// Completed tasks over all tasks, times 100.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Deserialize, JsonSchema)]
pub struct Progress(f64);

impl Progress {
    /// With nothing to do, all is done.
    pub(crate) fn of(completed: usize, total: usize) -> Self {
        Self(if completed >= total { 100.0 } else { completed as f64 / total as f64 * 100.0 })
    }

    /// The percentage, from 0 to 100.
    pub fn percent(self) -> f64 {
        self.0
    }
}

impl Serialize for Progress {
    /// Writes `100` and not `100.0`, which some clients would not take for the same.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 {
            serializer.serialize_u8(self.0 as u8)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

/// The kinds of [`Event`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventType {
    /// A run starts or resumes.
    ExecutionStarted,
    /// Something that the user should know, such as a missing sandbox.
    Notice,
    /// A task is next.
    TaskQueued,
    /// An attempt starts.
    TaskStarted,
    /// What the agent is doing, or what the run waits for.
    TaskProgress,
    /// A task is ticked.
    TaskCompleted,
    /// An attempt failed.
    TaskFailed,
    /// Tests start.
    TestStarted,
    /// Tests have ended.
    TestCompleted,
    /// A failure is being analysed.
    RalphLoopStarted,
    /// A correction is ready for the next try.
    RalphLoopCompleted,
    /// The run waits for a person.
    DecisionNeeded,
    /// The run has ended or come to rest; `data` is its status.
    ExecutionCompleted,
    /// This subscriber has missed events; ask for the status.
    Gap,
}

/// One step of a run's progress.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Event {
    /// Its place in the stream. It only grows.
    pub seq: u64,
    /// What happened.
    #[serde(rename = "type")]
    pub kind: EventType,
    /// The task that it is about.
    pub task_id: Option<TaskId>,
    /// What happened, in one line for people.
    pub message: String,
    /// How far the run has come.
    pub progress: Progress,
    /// When it happened.
    pub timestamp: Timestamp,
    /// Details, which depend on the type.
    pub data: Value,
}
