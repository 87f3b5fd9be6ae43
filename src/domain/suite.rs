//! The results of running a project's tests.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The supported test runners.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Runner {
    /// Vitest.
    Vitest,
    /// Jest.
    Jest,
    /// `node --test`.
    Node,
    /// pytest.
    Pytest,
    /// `cargo test`.
    Cargo,
    /// `cargo nextest`.
    Nextest,
    /// `go test`.
    Go,
    /// Maven, with Surefire.
    Maven,
    /// Gradle.
    Gradle,
    /// `dotnet test`.
    Dotnet,
    /// Mocha.
    Mocha,
    /// `bun test`.
    Bun,
    /// Playwright Test.
    Playwright,
    /// RSpec.
    Rspec,
    /// PHPUnit.
    Phpunit,
    /// Any command, judged by its exit code and by JUnit XML if it writes some.
    Command,
}

impl Runner {
    /// Its name in `specorch.toml`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Node => "node",
            Self::Pytest => "pytest",
            Self::Cargo => "cargo",
            Self::Nextest => "nextest",
            Self::Go => "go",
            Self::Maven => "maven",
            Self::Gradle => "gradle",
            Self::Dotnet => "dotnet",
            Self::Mocha => "mocha",
            Self::Bun => "bun",
            Self::Playwright => "playwright",
            Self::Rspec => "rspec",
            Self::Phpunit => "phpunit",
            Self::Command => "command",
        }
    }
}

/// A test's identity, the same from one run to the next and in a copy of the project.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TestId {
    /// The suite that runs it.
    pub suite: String,
    /// Its file, relative to the project root, where that is known.
    pub file: Option<PathBuf>,
    /// Its full name, unique in its file.
    pub name: String,
}

impl TestId {
    /// The test `name` of `suite`; `file` is relative to the project root.
    pub fn new(suite: impl Into<String>, file: Option<PathBuf>, name: impl Into<String>) -> Self {
        Self { suite: suite.into(), file, name: name.into() }
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{}::{}", file.display(), self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// A test's tags, from its name or the comment above it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestTag {
    /// The property that it checks, as in `Property 9`.
    pub property: Option<String>,
    /// The requirements that it validates, as in `2.7`.
    pub requirements: Vec<String>,
    /// The spec that those belong to, as in `Feature: login`.
    #[serde(default)]
    pub feature: Option<String>,
    /// The test is tagged, but nothing in it can fail, so its passing validates nothing.
    #[serde(skip)]
    pub(crate) asserts_nothing: bool,
}

/// Why a test failed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestFailure {
    /// The assertion's message.
    pub message: String,
    /// The stack, or the test's output.
    pub stack: String,
    /// The input that a property test failed on.
    pub counterexample: Option<String>,
    /// The seed that reproduces a property test's failure.
    pub seed: Option<String>,
}

impl TestFailure {
    /// A failure with no counterexample or seed.
    pub fn new(message: impl Into<String>, stack: impl Into<String>) -> Self {
        Self { message: message.into(), stack: stack.into(), counterexample: None, seed: None }
    }
}

/// How one test ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TestStatus {
    /// It ran and passed.
    Passed,
    /// It ran and failed.
    Failed(TestFailure),
    /// It was skipped, ignored, to do, or marked as expected to fail.
    Skipped,
}

/// How many cases a property test tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PropertyRuns {
    /// This many.
    Counted(u64),
    /// This many, which exhausted the input space.
    Exhausted(u64),
    /// The count cannot be known.
    Unknown,
}

/// One test's result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TestResult {
    /// Which test.
    pub id: TestId,
    /// How it ended.
    pub status: TestStatus,
    /// What it is tagged with.
    pub tag: TestTag,
    /// How many cases it tried, if it is a property test.
    pub property_runs: Option<PropertyRuns>,
}

impl TestResult {
    /// The result of an untagged test that is not a property test.
    pub fn new(id: TestId, status: TestStatus) -> Self {
        Self { id, status, tag: TestTag::default(), property_runs: None }
    }
}

/// The ways in which a suite fails outside any one test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// A file does not compile, parse or import.
    Build,
    /// An error in a hook, in another thread or after the last test.
    Runtime,
    /// The report is missing, truncated, or inconsistent with the exit code.
    Incomplete,
    /// The suite ran past its deadline.
    Timeout,
    /// A command with no report exited with an error.
    ExitCode,
    /// The `prepare` command failed, so no test ran.
    Prepare,
    /// The runner's program is not installed.
    MissingRunner,
    /// The suite's own folder, script or manifest does not exist.
    MissingFile,
}

/// A failure of a file, a package or the whole suite.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SuiteFault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The file at fault, relative to the project root, where that is known.
    pub file: Option<PathBuf>,
    /// The runner's output.
    pub message: String,
}

impl SuiteFault {
    /// A fault; `file` is relative to the project root.
    pub fn new(kind: FaultKind, file: Option<PathBuf>, message: impl Into<String>) -> Self {
        Self { kind, file, message: message.into() }
    }
}

/// The overall outcome of a suite run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SuiteOutcome {
    /// Something was checked, and nothing failed.
    Passed,
    /// A test failed, or the suite has a fault.
    Failed,
    /// Nothing failed, but no test ran: there are none, or all were skipped.
    NoTests,
}

/// One run of one suite.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SuiteRun {
    /// The suite's name, unique in the project.
    pub suite: String,
    /// Its runner.
    pub runner: Runner,
    /// Its folder, relative to the project root.
    pub dir: PathBuf,
    /// The command that a person or an agent would type to run it.
    pub command: String,
    /// Each test's result. Empty when there are no tests, or a command writes no report.
    pub tests: Vec<TestResult>,
    /// Whether it is a command that wrote no report, so that only its exit code is known.
    #[serde(default)]
    pub exit_code_only: bool,
    /// Failures outside any one test.
    pub faults: Vec<SuiteFault>,
    /// How long it took.
    pub duration_ms: u64,
    /// Set when the failure looks caused by the sandbox: names the setting that would help.
    pub sandbox_hint: Option<String>,
}

impl SuiteRun {
    /// A run in the project root, with no results yet.
    pub fn new(suite: impl Into<String>, runner: Runner) -> Self {
        Self {
            suite: suite.into(),
            runner,
            dir: ".".into(),
            command: String::new(),
            tests: Vec::new(),
            exit_code_only: false,
            faults: Vec::new(),
            duration_ms: 0,
            sandbox_hint: None,
        }
    }

    pub(crate) fn fault(&self, kind: FaultKind) -> Option<&SuiteFault> {
        self.faults.iter().find(|fault| fault.kind == kind)
    }

    /// The overall outcome of the run.
    pub fn outcome(&self) -> SuiteOutcome {
        let mut statuses = self.tests.iter().map(|test| &test.status);
        let any_failed = statuses.clone().any(|status| matches!(status, TestStatus::Failed(_)));
        if any_failed || !self.faults.is_empty() {
            SuiteOutcome::Failed
        } else if self.exit_code_only || statuses.any(|status| *status == TestStatus::Passed) {
            SuiteOutcome::Passed
        } else {
            SuiteOutcome::NoTests
        }
    }
}

/// The time limit of a suite that has no `timeout`, given how long it took before the task.
pub(crate) fn default_timeout(usual: Option<Duration>) -> Duration {
    let (least, most) = (Duration::from_mins(5), Duration::from_hours(4));
    usual.unwrap_or_default().saturating_mul(5).clamp(least, most)
}

/// The script that `command` starts, as in `sh check.sh` or `./check.sh`.
pub(crate) fn script_of(command: &[String]) -> Option<&String> {
    let (program, arguments) = command.split_first()?;
    match program.rsplit('/').next()? {
        "sh" | "bash" => {
            let is_dash_c = |word: &&String| word.starts_with('-') && word.ends_with('c');
            let mut before_code = arguments.iter().take_while(|word| !is_dash_c(word));
            before_code.find(|word| !word.starts_with('-') && *word != "pipefail")
        }
        "node" | "python" | "python3" => arguments.first().filter(|word| !word.starts_with('-')),
        _ => Some(program).filter(|word| word.contains('/')),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_of(statuses: &[TestStatus]) -> SuiteRun {
        let result =
            |status: &TestStatus| TestResult::new(TestId::new("s", None, "t"), status.clone());
        SuiteRun {
            tests: statuses.iter().map(result).collect(),
            ..SuiteRun::new("s", Runner::Command)
        }
    }

    #[test]
    fn a_pass_needs_something_checked_and_nothing_failed() {
        use TestStatus::{Passed, Skipped};
        let failed = TestStatus::Failed(TestFailure::default());
        let fault = SuiteFault::new(FaultKind::Build, None, "no");
        let cases = [
            (run_of(&[Passed, Skipped]), SuiteOutcome::Passed),
            (SuiteRun { exit_code_only: true, ..run_of(&[]) }, SuiteOutcome::Passed),
            (run_of(&[]), SuiteOutcome::NoTests),
            (run_of(&[Skipped]), SuiteOutcome::NoTests),
            (run_of(&[Passed, failed]), SuiteOutcome::Failed),
            (SuiteRun { faults: vec![fault], ..run_of(&[Passed]) }, SuiteOutcome::Failed),
        ];
        for (run, expected) in cases {
            assert_eq!(run.outcome(), expected, "{run:?}");
        }
    }
}
