//! Static checks on what an attempt added.
//!
//! An error blocks a task, so a check reports one only when it is certain.

mod coupling;
mod data_plane;
mod dependencies;
mod drift;
mod edit;
mod hallucination;
mod imports;
mod incomplete;
mod manifest;
mod paths;
mod patterns;
mod secrets;
mod size;
mod stack;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::data_plane::data_plane;
use self::edit::Edit;
use self::paths::Paths;
use super::change::{ChangeKind, FileDiff, is_lockfile};
use super::settings::{CheckSeverity, StaticCheck};
use super::suite::{SuiteRun, TestStatus};
use super::text::one_line;

/// For each check. More would only bury the others.
const MAX_FINDINGS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 300;

type Check = fn(&Attempt) -> Vec<Remark>;

const CHECKS: [(StaticCheck, Check); 9] = [
    (StaticCheck::Hallucination, hallucination::check),
    (StaticCheck::Stack, stack::check),
    (StaticCheck::Incomplete, incomplete::check),
    (StaticCheck::Drift, drift::check),
    (StaticCheck::Coupling, coupling::check),
    (StaticCheck::Patterns, patterns::check),
    (StaticCheck::Dependencies, dependencies::check),
    (StaticCheck::Size, size::check),
    (StaticCheck::Secrets, secrets::check),
];

/// Which part of a task is checked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TddPhase {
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
    pub phase: TddPhase,
    /// The results of running every suite after the attempt; empty if none ran.
    pub runs: &'a [SuiteRun],
}

/// One thing that a static check found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckFinding {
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

impl fmt::Display for CheckFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let check = format!("{:?}", self.check).to_lowercase();
        write!(f, "{}:{}: {} ({check})", self.file.display(), self.line, self.message)
    }
}

/// Runs every check that is not switched off. A severity in `severities` holds for all that its
/// check finds.
pub fn run(
    input: &CheckInput,
    severities: &BTreeMap<StaticCheck, CheckSeverity>,
) -> Vec<CheckFinding> {
    let attempt = Attempt::new(*input);
    let mut findings = Vec::new();
    for (check, find) in CHECKS {
        let configured = severities.get(&check).copied();
        if configured == Some(CheckSeverity::Off) {
            continue;
        }
        let mut remarks = find(&attempt);
        remarks.sort();
        remarks.dedup();
        findings.extend(remarks.into_iter().take(MAX_FINDINGS).map(|remark| CheckFinding {
            check,
            severity: configured.unwrap_or(match remark.weight {
                Weight::Error => CheckSeverity::Error,
                Weight::Warning => CheckSeverity::Warning,
            }),
            file: remark.file,
            line: remark.line,
            message: one_line(&remark.message, MAX_MESSAGE_CHARS),
        }));
    }
    findings
}

/// The input, read once for all checks.
struct Attempt<'a> {
    input: CheckInput<'a>,
    paths: Paths<'a>,
    /// The added and changed files that a person would have written: not ignored, no lock files.
    edits: Vec<Edit<'a>>,
}

impl<'a> Attempt<'a> {
    fn new(input: CheckInput<'a>) -> Self {
        let paths = Paths::new(input.files, input.ignored);
        let is_written = |diff: &&FileDiff| {
            // With no text from before, old lines would pass for new.
            (diff.kind == ChangeKind::Added || diff.before.is_some())
                && !is_lockfile(&diff.path)
                && !paths.is_ignored(&diff.path)
        };
        let edits = input.diffs.iter().filter(is_written).filter_map(Edit::new).collect();
        Self { input, paths, edits }
    }

    fn has_passing_tests(&self, file: &Path) -> bool {
        let mut tests = self.input.runs.iter().flat_map(|run| &run.tests);
        tests.any(|test| test.status == TestStatus::Passed && test.id.file.as_deref() == Some(file))
    }
}

/// A finding's severity unless one is configured. Errors sort first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Error,
    Warning,
}

impl Weight {
    fn error_if(is_certain: bool) -> Self {
        if is_certain { Self::Error } else { Self::Warning }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Remark {
    weight: Weight,
    file: PathBuf,
    line: usize,
    message: String,
}

/// Whether `text` has `name` in any spelling: "Shopping cart" has `shopping_cart`.
fn mentions(text: &str, name: &str) -> bool {
    let squeezed = |text: &str| -> String {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    };
    let name = squeezed(name);
    !name.is_empty() && squeezed(text).contains(&name)
}
