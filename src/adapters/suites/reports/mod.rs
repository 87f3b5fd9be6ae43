//! Parsers for each runner's output. They do no I/O, and all produce a [`RunnerReport`].

pub mod bun;
pub mod go;
pub mod jest;
pub mod junit;
pub mod libtest;
pub mod mocha;
pub mod node;
pub mod playwright;
pub mod pytest;
pub mod rspec;
pub mod trx;
pub mod xunit;

mod class;
mod excerpt;
mod failure;
mod xml;

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use self::class::TestClass;
pub use self::excerpt::OutputExcerpt;
pub use self::failure::failure;
use crate::domain::suite::{FaultKind, PropertyRuns, SuiteFault, TestStatus};
use crate::domain::text::{head_and_tail, plain};

const MAX_FAULT_BYTES: usize = 8_000;

/// Joins the names of a test's groups and its own.
pub const NAME_SEPARATOR: &str = " > ";

pub const ENDED_DURING_TEST: &str = "the process ended during this test";

/// Parses one report, or says why it cannot be trusted.
pub type ReportReader = fn(&mut dyn BufRead, FindClass) -> Result<RunnerReport, String>;

/// Gives the file that declares a class. The path, if known, is of something built from that file.
pub type FindClass<'a> = &'a dyn Fn(&str, Option<&Path>) -> Option<PathBuf>;

/// One test as its runner names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunnerCase {
    /// Absolute, or relative to the suite's folder.
    pub file: Option<PathBuf>,
    pub name: String,
    pub status: TestStatus,
    /// The measured number of cases.
    pub runs: Option<PropertyRuns>,
}

impl RunnerCase {
    pub fn new(file: Option<PathBuf>, name: impl Into<String>, status: TestStatus) -> Self {
        Self { file, name: name.into(), status, runs: None }
    }

    pub fn failed(&self) -> bool {
        matches!(self.status, TestStatus::Failed(_))
    }
}

/// A runner's parsed report. Paths are absolute, or relative to the suite's folder.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunnerReport {
    pub cases: Vec<RunnerCase>,
    pub faults: Vec<SuiteFault>,
    pub exit_code_only: bool,
    /// Whether proptest's cases were counted, so that a property with no count ran none.
    pub counts_proptest: bool,
}

impl RunnerReport {
    pub fn of_fault(kind: FaultKind, message: &str) -> Self {
        let mut report = Self::default();
        report.fault(kind, None, message);
        report
    }

    pub fn fault(&mut self, kind: FaultKind, file: Option<PathBuf>, message: &str) {
        self.faults.push(SuiteFault::new(kind, file, fault_text(message)));
    }

    pub fn has_failure(&self) -> bool {
        !self.faults.is_empty() || self.cases.iter().any(RunnerCase::failed)
    }

    /// The texts of all failures and faults.
    pub fn failure_texts(&self) -> impl Iterator<Item = &str> {
        let failures = self.cases.iter().filter_map(|case| match &case.status {
            TestStatus::Failed(failure) => Some([&failure.message, &failure.stack]),
            _ => None,
        });
        self.faults.iter().map(|fault| &fault.message).chain(failures.flatten()).map(String::as_str)
    }

    /// Drops what it says of the files in any folder whose path ends with `folder`.
    pub fn forget_files_in(&mut self, folder: &Path) {
        let is_inside = |file: &Option<PathBuf>| {
            file.iter().flat_map(|it| it.ancestors()).any(|it| it.ends_with(folder))
        };
        self.cases.retain(|case| !is_inside(&case.file));
        self.faults.retain(|fault| !is_inside(&fault.file));
    }

    pub fn merge(&mut self, other: Self) {
        self.cases.extend(other.cases);
        self.faults.extend(other.faults);
    }
}

/// Converts a runner's output to plain text that is short enough to save and show.
pub fn fault_text(text: &str) -> String {
    plain(&head_and_tail(text.trim(), MAX_FAULT_BYTES))
}

fn from_json<T: DeserializeOwned>(json: impl Read) -> Result<T, String> {
    serde_json::from_reader(json).map_err(|error| match error.is_eof() {
        true => "it is cut off".into(),
        false => error.to_string(),
    })
}

/// The lines of `reader` that are JSON of the wanted shape. A killed writer leaves a partial one.
pub fn json_lines<T: DeserializeOwned>(reader: impl BufRead) -> impl Iterator<Item = T> {
    let lines = reader.split(b'\n').map_while(Result::ok);
    lines.filter_map(|line| serde_json::from_slice(&line).ok())
}

/// One line for each case and fault, for tests to compare.
#[cfg(test)]
pub fn summarize(report: &RunnerReport) -> Vec<String> {
    let shown =
        |file: &Option<PathBuf>| file.as_ref().map_or("-".into(), |f| f.display().to_string());
    let cases = report.cases.iter().map(|case| {
        let status = match case.status {
            TestStatus::Passed => "pass",
            TestStatus::Failed(_) => "fail",
            TestStatus::Skipped => "skip",
        };
        format!("{status} {} {}", shown(&case.file), case.name)
    });
    let faults =
        report.faults.iter().map(|fault| format!("{:?} {}", fault.kind, shown(&fault.file)));
    cases.chain(faults).collect()
}

#[cfg(test)]
pub fn failure_of<'a>(
    report: &'a RunnerReport,
    name: &str,
) -> &'a crate::domain::suite::TestFailure {
    match report.cases.iter().find(|case| case.name == name).map(|case| &case.status) {
        Some(TestStatus::Failed(failure)) => failure,
        other => panic!("{name} is {other:?}"),
    }
}
