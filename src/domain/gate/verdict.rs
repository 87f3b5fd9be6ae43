//! What the gate tells the run.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Assessment, FailedTest};
use crate::domain::decision::Concern;
use crate::domain::evidence::{Evidence, EvidenceTest, RenamedTest};
use crate::domain::failure::Failure;
use crate::domain::strength::TestStrength;

/// Which part of a task an attempt is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TddHalf {
    /// All of it, judged by its kind.
    #[default]
    Whole,
    /// Its failing tests.
    Red,
    /// The code that makes those tests pass.
    Green,
}

/// Why an attempt was refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub failure: Failure,
    /// The files whose tests were tampered with and are to be restored.
    pub undo: Vec<PathBuf>,
    /// The task's own tests that failed, to see what a later attempt does to them.
    #[serde(default)]
    pub failed_tests: Vec<FailedTest>,
}

impl Refusal {
    pub fn undoing(failure: Failure, undo: Vec<PathBuf>) -> Self {
        Self { failure, undo, failed_tests: Vec::new() }
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::undoing(failure, Vec::new())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Refused(Refusal),
    /// The attempt passed the test rules, and may still need a review.
    Assessed(Assessment),
}

/// An approved attempt. It is final once a person has agreed to its concerns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub evidence: Evidence,
    #[serde(rename = "witnesses")]
    pub evidence_tests: Vec<EvidenceTest>,
    pub notes: Vec<String>,
    pub concerns: Vec<Concern>,
    pub registry: RegistryChange,
    /// Whether the task added tests, even if no suite reports them one by one.
    #[serde(default)]
    pub added_tests: bool,
    /// `None` where it was not measured; a note then says why.
    #[serde(default)]
    pub strength: Option<TestStrength>,
    #[serde(default)]
    pub renamed_tests: Vec<RenamedTest>,
}

/// What a finished task does to the test registry.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RegistryChange {
    /// Test files that enter `new`.
    pub enter: Vec<PathBuf>,
    /// Test files that move to `baseline`.
    pub promote: Vec<PathBuf>,
}
