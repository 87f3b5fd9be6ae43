//! Static checks on what an attempt added.
//!
//! An error blocks a task, so a check reports one only when it is certain.

mod conflicts;
mod coupling;
mod data_plane;
mod dependencies;
mod drift;
mod edit;
mod hallucination;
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
use self::edit::EditedFile;
pub use self::edit::is_prose;
use self::paths::PathIndex;
use super::change::{ChangeKind, FileDiff, is_lockfile};
use super::secrets::Redactor;
use super::settings::{CheckSeverity, StaticCheck};
use super::suite::{SuiteRun, TestStatus};
use super::text::one_line;

/// The limit per check, so that one check's findings do not bury the others.
const MAX_FINDINGS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 300;

type Check = fn(&CheckedAttempt) -> Vec<RawFinding>;

const CHECKS: [(StaticCheck, Check); 10] = [
    (StaticCheck::Hallucination, hallucination::check),
    (StaticCheck::Stack, stack::check),
    (StaticCheck::Incomplete, incomplete::check),
    (StaticCheck::Drift, drift::check),
    (StaticCheck::Coupling, coupling::check),
    (StaticCheck::Patterns, patterns::check),
    (StaticCheck::Dependencies, dependencies::check),
    (StaticCheck::Size, size::check),
    (StaticCheck::Secrets, secrets::check),
    (StaticCheck::Conflicts, conflicts::check),
];

/// The TDD phase of the attempt being checked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TddPhase {
    #[default]
    Plain,
    /// Failing tests, which may import files that are still to be written.
    Red,
    /// The code that makes them pass.
    Green,
}

/// The input of the checks. All paths are relative to the project root.
#[derive(Debug, Clone, Copy)]
pub struct CheckInput<'a> {
    pub diffs: &'a [FileDiff],
    /// Every current file of the project, except ignored ones.
    pub files: &'a [PathBuf],
    /// The ignored files and folders, whose content is unknown.
    pub ignored: &'a [PathBuf],
    /// The changed files that will not be committed.
    pub left_out: &'a [PathBuf],
    /// Knows the secrets in the environment.
    pub redactor: &'a Redactor,
    /// The text of each of `files` that is a manifest (see [`super::change::is_manifest`]).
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

/// Runs every check that is not turned off. A severity in `severities` applies to all findings of
/// its check.
pub fn run(
    input: &CheckInput,
    severities: &BTreeMap<StaticCheck, CheckSeverity>,
) -> Vec<CheckFinding> {
    let attempt = CheckedAttempt::new(*input);
    let mut findings = Vec::new();
    for (check, find) in CHECKS {
        let configured = severities.get(&check).copied();
        if configured == Some(CheckSeverity::Off) {
            continue;
        }
        let mut raw_findings = find(&attempt);
        raw_findings.sort();
        raw_findings.dedup();
        findings.extend(raw_findings.into_iter().take(MAX_FINDINGS).map(|finding| CheckFinding {
            check,
            severity: configured.unwrap_or(match finding.severity {
                DefaultSeverity::Error => CheckSeverity::Error,
                DefaultSeverity::Warning => CheckSeverity::Warning,
            }),
            file: finding.file,
            line: finding.line,
            message: one_line(&finding.message, MAX_MESSAGE_CHARS),
        }));
    }
    findings
}

/// The input, preprocessed once for all checks.
struct CheckedAttempt<'a> {
    input: CheckInput<'a>,
    paths: PathIndex<'a>,
    /// The added and changed files, except ignored files and lock files.
    edits: Vec<EditedFile<'a>>,
}

impl<'a> CheckedAttempt<'a> {
    fn new(input: CheckInput<'a>) -> Self {
        let paths = PathIndex::new(input.files, input.ignored);
        let is_written = |diff: &&FileDiff| {
            // Without the previous text, old lines would be mistaken for new ones.
            (diff.kind == ChangeKind::Added || diff.before.is_some())
                && !is_lockfile(&diff.path)
                && !paths.is_ignored(&diff.path)
        };
        let edits = input.diffs.iter().filter(is_written).filter_map(EditedFile::new).collect();
        Self { input, paths, edits }
    }

    fn has_passing_tests(&self, file: &Path) -> bool {
        let mut tests = self.input.runs.iter().flat_map(|run| &run.tests);
        tests.any(|test| test.status == TestStatus::Passed && test.id.file.as_deref() == Some(file))
    }
}

/// The severity of a finding when none is configured. Errors sort first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DefaultSeverity {
    Error,
    Warning,
}

impl DefaultSeverity {
    fn error_if(is_certain: bool) -> Self {
        if is_certain { Self::Error } else { Self::Warning }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RawFinding {
    severity: DefaultSeverity,
    file: PathBuf,
    line: usize,
    message: String,
}

/// Whether `text` mentions `name`, ignoring case and punctuation: "Shopping cart" mentions
/// `shopping_cart`.
fn mentions(text: &str, name: &str) -> bool {
    let normalise = |text: &str| -> String {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    };
    let name = normalise(name);
    !name.is_empty() && normalise(text).contains(&name)
}
