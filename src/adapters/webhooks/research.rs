//! What the research webhook is sent, and what it replies.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::healing::ErrorType;
use crate::domain::spec::TaskId;

/// The request body of the research webhook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResearchRequest {
    /// The spec's name.
    pub spec: String,
    /// The task.
    pub task_id: TaskId,
    /// The task's text.
    pub task: String,
    /// The class of the last failure.
    pub error_type: ErrorType,
    /// The last failure's message.
    pub error: String,
    /// Its stack or output.
    pub stack: String,
    /// The first test that failed.
    pub failed_test: Option<String>,
    /// The criteria and properties that the task cites.
    pub spec_references: Vec<String>,
    /// The attempt that failed, counted from 1.
    pub attempt: u32,
}

/// The research webhook's response, sent alone or as the only element of an array.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Research {
    /// The findings to pass to the next attempt.
    #[schemars(length(min = 1))]
    pub findings: String,
    /// The sources of the findings.
    pub sources: Vec<String>,
    /// The confidence in the findings, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub confidence: f64,
}
