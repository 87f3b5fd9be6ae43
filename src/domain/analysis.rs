//! The agent's analysis of a failed attempt.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the fault lies, which picks the file to correct.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Code,
    Task,
    Requirement,
    Design,
    /// The gate or the machine is at fault, which no correction mends.
    #[serde(alias = "gate")]
    Environment,
}

/// A change to a spec file, as an agent proposes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedEdit {
    /// A file name in the spec's folder.
    pub file: String,
    /// Text that occurs exactly once in that file.
    pub find: String,
    /// What takes its place.
    pub replace: String,
}

/// The answer of the `analyze` role.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Analysis {
    pub root_cause: String,
    pub cause: Cause,
    pub correction: String,
    #[serde(default)]
    pub edit: Option<ProposedEdit>,
    #[serde(default)]
    pub alternatives: Vec<String>,
}
