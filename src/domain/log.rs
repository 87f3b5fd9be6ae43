//! The execution log's entries, and queries over them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::id::TaskId;

/// The kinds of [`LogEntry`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LogType {
    /// A run starts or resumes.
    ExecutionStarted,
    /// Something that the user should know.
    Notice,
    /// A task is next.
    TaskQueued,
    /// An attempt starts.
    TaskStarted,
    /// A call to the agent has ended.
    AgentCalled,
    /// Tests have run.
    TestRun,
    /// A review has ended.
    Reviewed,
    /// Changes were set aside and undone.
    ChangesUndone,
    /// A task is ticked.
    TaskCompleted,
    /// An attempt failed.
    TaskFailed,
    /// A task has used up its corrections.
    TaskBlocked,
    /// A task is committed but not ticked, until a person agrees to it.
    TaskHeld,
    /// A person skipped a task, or it was left for a person.
    TaskSkipped,
    /// A person gave a blocked task new corrections.
    TaskRetried,
    /// A failure is being analysed.
    RalphLoopActivated,
    /// A correction is ready for the next try.
    RalphLoopCompleted,
    /// The research webhook has answered, or failed to.
    Researched,
    /// A spec file was corrected or created.
    SpecUpdated,
    /// The run waits for a person.
    DecisionNeeded,
    /// A decision was made, by a person or by the `ask_at` setting.
    DecisionMade,
    /// The run has ended or halted.
    ExecutionCompleted,
}

/// One line of the execution log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LogEntry {
    /// When it happened.
    pub timestamp: Timestamp,
    /// What happened.
    pub event_type: LogType,
    /// The task that it is about.
    pub task_id: Option<TaskId>,
    /// What happened, in one line for people.
    pub message: String,
    /// Details, which depend on the type.
    pub context: Value,
    /// The run that was the current one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
}

/// Which log entries are wanted. The default is all of them, up to the limit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LogQuery {
    /// Only entries about this task.
    pub task: Option<TaskId>,
    /// Only entries of this type.
    #[serde(rename = "type")]
    pub event_type: Option<LogType>,
    /// Only entries from this time on.
    pub since: Option<Timestamp>,
    /// Only entries up to this time.
    pub until: Option<Timestamp>,
    /// Only this many, the latest.
    pub limit: Option<usize>,
}
