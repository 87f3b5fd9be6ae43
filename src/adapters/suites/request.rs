//! The [`TestRunner`] trait and its request type.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::domain::error::Result;
use crate::domain::lane::Lane;
use crate::domain::suite::{SuiteRun, TestId};

/// Runs a project's tests. Implement it to use your own test runner.
#[async_trait]
pub trait TestRunner: Send + Sync {
    /// Runs the tests, and returns one result for each suite.
    ///
    /// Tests that fail, hang or do not compile are results, not errors. A project with no tests
    /// yet gives an empty list. A cancelled call returns only once its processes are dead.
    async fn run(&self, request: TestRequest) -> Result<Vec<SuiteRun>>;

    /// The commands that run the tests from the project root, for the agent's prompt.
    fn commands(&self) -> Vec<String> {
        Vec::new()
    }

    /// Stops any services that were started for the tests. Called when the run ends.
    fn end_services(&self) {}

    /// Stops those services, because another lane needs their ports. The next call of
    /// [`Self::run`] must start them again.
    async fn suspend_services(&self) {
        self.end_services();
    }
}

/// Which tests to run. Paths are relative to the project root.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Every test of every suite.
    All,
    /// The tests in these files. A file that does not exist is a fault.
    Files(Vec<PathBuf>),
    /// The tests that depend on these files. A suite that cannot tell which they are is left out.
    Related(Vec<PathBuf>),
}

/// One request to run tests.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TestRequest {
    /// The project root, or a disposable copy of the project that lacks installed dependencies.
    pub dir: PathBuf,
    /// Which tests to run.
    pub scope: Scope,
    /// If there are any, only these tests within the scope matter. A runner may still run others.
    pub tests: Vec<TestId>,
    /// The file to write the runners' output to.
    pub transcript: Option<PathBuf>,
    /// How long each suite took before the task, by its name, where that is known. A detected
    /// suite keeps the name that it has here, if it can.
    pub usual_durations: BTreeMap<String, Duration>,
    /// The lane that the tests are for. No two requests with the same run at once.
    pub lane: Lane,
    /// Cancels the request.
    pub cancel: CancellationToken,
}

impl TestRequest {
    /// A request with no transcript; `dir` must be absolute.
    pub fn new(dir: impl Into<PathBuf>, scope: Scope, cancel: CancellationToken) -> Self {
        Self {
            dir: dir.into(),
            scope,
            tests: Vec::new(),
            transcript: None,
            usual_durations: BTreeMap::new(),
            lane: Lane::default(),
            cancel,
        }
    }
}
