//! The evidence on which a task is marked as done.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a task counts as done. Except when accepted, nothing that passed before is now failing,
/// skipped or gone.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// A test was seen to fail before the task, and passes after it.
    Proven,
    /// The task added tests, and they pass; for a checkpoint, the whole suite passes.
    Tested,
    /// The task added tests that are meant to fail, and they do.
    Red,
    /// No test covers the task, and a separate read-only review confirmed it.
    Reviewed,
    /// No test covers the task, and review is turned off.
    Unverified,
    /// A person accepted the task.
    Accepted,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proven => "proven",
            Self::Tested => "tested",
            Self::Red => "red",
            Self::Reviewed => "reviewed",
            Self::Unverified => "unverified",
            Self::Accepted => "accepted",
        })
    }
}

/// A test that is evidence for a task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EvidenceTest {
    pub test: String,
    /// The requirements that the test is tagged with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<String>,
}
