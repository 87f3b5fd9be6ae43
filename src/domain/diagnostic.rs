//! An error or warning about one line of a file that a user wrote.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The severity of a diagnostic.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// The file can still be used.
    Warning,
    /// The file cannot be used as it is.
    Error,
}

/// A problem at one line of a spec or configuration file, and how to fix it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it is an error or a warning.
    pub severity: Level,
    /// A stable code such as `E0019`.
    pub code: String,
    /// The file, relative to the project root if it is inside the project.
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
