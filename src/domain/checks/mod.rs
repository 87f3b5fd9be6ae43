//! Static checks on what an attempt added.
//!
//! An error blocks a task, so a check reports one only when it is certain.

mod secrets;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::data_plane::data_plane;
use super::change::FileDiff;
use super::settings::{CheckSeverity, StaticCheck};
use super::suite::SuiteRun;

mod data_plane;

/// Which part of a task is checked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Plain,
    /// Failing tests, which may import files that are still to be written.
    Red,
    /// The code that makes them pass.
    Green,
}

/// What the checks look at. All paths are relative to the project root.
#[derive(Debug, Clone, Copy, Default)]
pub struct CheckInput<'a> {
    pub diffs: &'a [FileDiff],
    /// Every file of the project as it now is, but for ignored ones.
    pub files: &'a [PathBuf],
    /// The ignored files and folders, whose content is unknown.
    pub ignored: &'a [PathBuf],
    /// The text of each of `files` for which [`super::change::is_manifest`] holds.
    pub manifests: &'a [(PathBuf, String)],
    /// The task with its details, and those of its parents.
    pub task_text: &'a str,
    pub spec_text: &'a str,
    pub phase: Phase,
    /// The results of running every suite after the attempt; empty if none ran.
    pub runs: &'a [SuiteRun],
}

/// One thing that a static check found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// The check that found it.
    pub check: StaticCheck,
    /// An error blocks the task; a warning goes to the report and the reviewer.
    pub severity: CheckSeverity,
    /// The file, relative to the project root.
    pub file: PathBuf,
    /// The line, counted from 1.
    pub line: usize,
    /// What was found, and what to do about it.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let check = format!("{:?}", self.check).to_lowercase();
        write!(f, "{}:{}: {} ({check})", self.file.display(), self.line, self.message)
    }
}

/// Runs every check that is not switched off. `severities` overrides the checks' own.
pub fn run(input: &CheckInput, severities: &BTreeMap<StaticCheck, CheckSeverity>) -> Vec<Finding> {
    let severity = severities.get(&StaticCheck::Secrets).copied().unwrap_or(CheckSeverity::Error);
    let mut findings = secrets::check(input, severity);
    findings.retain(|finding| finding.severity != CheckSeverity::Off);
    findings
}
