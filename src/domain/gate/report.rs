//! What the `test` and `gate` commands report.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::checks::CheckFinding;
use crate::domain::suite::{SuiteRun, TestStatus};
use crate::domain::text::{head_and_tail, plain};

const MAX_OUTPUT_BYTES: usize = 8_000;

/// The counts of a test run. A fault counts as a failed test, and so a suite that gives only an
/// exit code counts as one test.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestCounts {
    /// How many passed.
    pub passed: usize,
    /// How many failed.
    pub failed: usize,
    /// How many were skipped.
    pub skipped: usize,
}

impl TestCounts {
    pub(crate) fn of(runs: &[SuiteRun]) -> Self {
        let mut counts = Self::default();
        for run in runs {
            counts.failed += run.faults.len();
            counts.passed += usize::from(run.exit_code_only && run.faults.is_empty());
            run.tests.iter().for_each(|test| counts.add(&test.status));
        }
        counts
    }

    pub(super) fn add(&mut self, status: &TestStatus) {
        *match status {
            TestStatus::Passed => &mut self.passed,
            TestStatus::Failed(_) => &mut self.failed,
            TestStatus::Skipped => &mut self.skipped,
        } += 1;
    }

    /// A line for each suite.
    pub(super) fn lines(runs: &[SuiteRun]) -> String {
        let line = |run: &SuiteRun| match (run.exit_code_only, run.faults.is_empty()) {
            (true, true) => format!("`{}`: passed, by its exit code alone.", run.command),
            (true, false) => format!("`{}`: failed.", run.command),
            (false, _) => format!("`{}`: {}.", run.command, Self::of(std::slice::from_ref(run))),
        };
        match runs {
            [] => "No test suite ran, as the project has none.".to_owned(),
            _ => runs.iter().map(line).collect::<Vec<_>>().join("\n"),
        }
    }
}

impl fmt::Display for TestCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { passed: 0, failed: 0, skipped: 0 } => f.write_str("no tests"),
            Self { passed, failed, skipped: 0 } => write!(f, "{passed} passed, {failed} failed"),
            Self { passed, failed, skipped } => {
                write!(f, "{passed} passed, {failed} failed, {skipped} skipped")
            }
        }
    }
}

/// Which tests to run, by the test registry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TestSelection {
    /// Every test.
    #[default]
    All,
    /// Those of every file that is not listed as `new`.
    BaselineOnly,
    /// Those of the files that are listed as `new`.
    NewOnly,
}

/// The results of running a project's tests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestReport {
    /// How many of the results are successes.
    pub passed: usize,
    /// How many are not.
    pub failed: usize,
    /// How many results there are.
    pub total: usize,
    /// How many tests were skipped. They are not among the results.
    pub skipped: usize,
    /// One for each test that ran, and for each failure outside any test.
    pub results: Vec<TestOutcome>,
}

/// How one test, file or suite ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestOutcome {
    /// The test, or else the file or the command.
    pub name: String,
    /// Whether it passed.
    pub success: bool,
    /// Why it failed; empty for a success.
    pub output: String,
}

impl TestReport {
    pub(crate) fn counts(&self) -> TestCounts {
        TestCounts { passed: self.passed, failed: self.failed, skipped: self.skipped }
    }

    pub(crate) fn of(runs: &[SuiteRun]) -> Self {
        let outcome = |name: String, failure: Option<&str>| TestOutcome {
            name: plain(&name),
            success: failure.is_none(),
            output: plain(&head_and_tail(failure.unwrap_or_default().trim(), MAX_OUTPUT_BYTES)),
        };
        let mut results = Vec::new();
        for run in runs {
            for test in &run.tests {
                let output = match &test.status {
                    TestStatus::Skipped => continue,
                    TestStatus::Passed => None,
                    TestStatus::Failed(it) if it.stack.contains(&it.message) => {
                        Some(it.stack.clone())
                    }
                    TestStatus::Failed(it) => Some(format!("{}\n{}", it.message, it.stack)),
                };
                results.push(outcome(test.id.to_string(), output.as_deref()));
            }
            for fault in &run.faults {
                let file = fault.file.as_ref().map(|file| file.display().to_string());
                results.push(outcome(file.unwrap_or(run.command.clone()), Some(&fault.message)));
            }
            if run.exit_code_only && run.faults.is_empty() {
                results.push(outcome(run.command.clone(), None));
            }
        }
        let TestCounts { passed, failed, skipped } = TestCounts::of(runs);
        Self { passed, failed, total: results.len(), skipped, results }
    }
}

/// The step of test-first work that a gate verifies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GatePhase {
    /// The new tests fail, and the baseline passes.
    Red,
    /// All tests pass.
    Green,
}

/// The result of a gate, or of one part of it.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum GateResult {
    /// Nothing was found.
    Pass,
    /// Something is worth a look.
    Warning,
    /// The work does not pass.
    Blocked,
}

/// The report of a gate that was run on its own, outside a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GateReport {
    /// The most severe result of any part.
    pub result: GateResult,
    /// What the static checks found.
    pub static_checks: Vec<CheckFinding>,
    /// What the tests and the configured checks showed.
    pub dynamic_verification: DynamicVerification,
    /// How each spec's data plane differs from its target.
    pub data_plane: Vec<String>,
    /// The result in a sentence.
    pub summary: String,
}

/// What running the tests and the configured checks showed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DynamicVerification {
    /// The result of this part.
    pub result: GateResult,
    /// The test results.
    pub tests: TestReport,
    /// What blocks, and what is worth a look.
    pub messages: Vec<String>,
}
