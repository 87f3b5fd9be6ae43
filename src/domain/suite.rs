//! What came of running a project's tests.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The test runners that are known.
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
    /// Any command, judged by its exit code and by JUnit XML if it writes some.
    Command,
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

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{}::{}", file.display(), self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// What a test is tagged with, in its name or the comment above it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestTag {
    /// The property that it checks, as in `Property 9`.
    pub property: Option<String>,
    /// The requirements that it validates, as in `2.7`.
    pub requirements: Vec<String>,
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
    /// The seed that repeats a property test's failure.
    pub seed: Option<String>,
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
    /// This many, which is all that there are.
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

/// The ways in which a suite fails outside any one test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// A file does not compile, parse or import.
    Build,
    /// An error in a hook, in another thread or after the last test.
    Runtime,
    /// The report is missing, cut off, or at odds with the exit code.
    Incomplete,
    /// The suite ran past its deadline.
    Timeout,
    /// A command with no report exited with an error.
    ExitCode,
    /// The `prepare` command failed, so no test ran.
    Prepare,
    /// The runner's program is not installed.
    MissingRunner,
}

/// A failure of a file, a package or the whole suite.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SuiteFault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The file at fault, relative to the project root, where that is known.
    pub file: Option<PathBuf>,
    /// The runner's words.
    pub message: String,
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
    /// Failures outside any one test.
    pub faults: Vec<SuiteFault>,
    /// How long it took.
    pub duration_ms: u64,
    /// Set when the failure looks caused by the sandbox: names the setting that would help.
    pub sandbox_hint: Option<String>,
}
