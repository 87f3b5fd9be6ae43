//! A remark about one line of a file that a user wrote.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whether a diagnostic stops the work.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// Worth a look; the work goes on.
    Warning,
    /// The file cannot be used as it is.
    Error,
}

/// What is wrong at one line of a spec or configuration file, and how to mend it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the work.
    pub severity: Level,
    /// A stable code such as `E0019`.
    pub code: String,
    /// The file, relative to the project root where it lies inside.
    pub file: PathBuf,
    /// The line, counted from 1.
    pub line: usize,
    /// What was found, and what was expected.
    pub message: String,
    /// The suggested fix.
    pub hint: String,
    /// The text of the line, shortened if it is long.
    pub source_line: String,
}
