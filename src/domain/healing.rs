//! One turn of the Ralph loop: a failure, its analysis, and what came of the correction.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::id::{Key, TaskId};

/// The class of a failure, found by rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorType {
    /// A test, a check or the review failed.
    TestFailure,
    /// The code does not compile or parse.
    CompilationError,
    /// Something crashed or hung.
    RuntimeError,
    /// A package, module or program is not there.
    MissingDependency,
    /// The spec cannot be used.
    InvalidSpec,
}

/// What came of a correction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HealingOutcome {
    /// The next try has not been judged yet.
    Pending,
    /// The next try passed.
    Fixed,
    /// The next try failed too, or the task was given up.
    Failed,
}

/// One activation of the Ralph loop.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Healing {
    /// The same whenever this activation is written, so that a record holds it once.
    #[schemars(with = "String")]
    pub key: Key,
    /// The spec's name.
    pub spec: String,
    /// The task.
    pub task_id: TaskId,
    /// The task's title.
    pub task_title: String,
    /// The attempt that failed, counted from 1.
    pub attempt: u32,
    /// When it failed.
    pub started: Timestamp,
    /// What failed.
    pub failure: Failure,
    /// The failure's class.
    pub error_type: ErrorType,
    /// Why it failed: the agent's analysis, or else the failure's own words.
    pub root_cause: String,
    /// What the next try was told to do.
    pub correction: String,
    /// Other corrections that the analysis weighed.
    pub alternatives: Vec<String>,
    /// The change to the spec, if one was made.
    pub spec_change: Option<String>,
    /// What came of it.
    pub outcome: HealingOutcome,
    /// When the outcome was known.
    pub ended: Option<Timestamp>,
}
