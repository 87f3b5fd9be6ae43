//! The events of a run, which go to subscribers and to the log.

mod announcement;
mod details;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::announcement::Announcement;
pub use self::details::EventDetails;
use super::id::TaskId;
pub use super::schedule::Progress;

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
    /// The run has ended or halted; `data` is its status.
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
    /// The details as JSON. [`Self::details`] gives them with their types.
    #[schemars(with = "EventDetails")]
    pub data: Value,
}

impl Event {
    /// What happened, with typed fields.
    pub fn details(&self) -> EventDetails {
        EventDetails::from_json(self.kind, &self.data)
    }
}
