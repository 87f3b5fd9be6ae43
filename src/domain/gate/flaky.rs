//! Detects flaky tests: those that pass in the very conditions in which they failed. Property tests
//! are not rerun.

use std::collections::HashSet;

use super::Baseline;
use super::baseline::{failed, is_in};
use crate::domain::suite::{FaultKind, SuiteRun, TestId, TestResult, TestStatus};

/// The failed tests that are worth one rerun. There are none if any failure is certain: a
/// counterexample is never flaky, and a suite that hangs would only hang again.
pub fn rerun_candidates(runs: &[SuiteRun], is_expected: impl Fn(&TestId) -> bool) -> Vec<TestId> {
    let failures: Vec<_> = runs.iter().flat_map(failed).filter(|it| !is_expected(&it.id)).collect();
    let mut faults = runs.iter().flat_map(|run| &run.faults);
    let is_hung = faults.any(|fault| fault.kind == FaultKind::Timeout);
    if is_hung || failures.iter().any(|test| is_property_failure(test)) {
        return Vec::new();
    }
    failures.into_iter().map(|test| test.id.clone()).collect()
}

fn is_property_failure(test: &TestResult) -> bool {
    let has_input = matches!(&test.status, TestStatus::Failed(failure)
        if failure.counterexample.is_some() || failure.seed.is_some());
    has_input || test.property_runs.is_some()
}

/// Replaces the results of the `candidates` that passed in `rerun`, and returns their ids.
pub fn mark_flaky(runs: &mut [SuiteRun], candidates: &[TestId], rerun: &[SuiteRun]) -> Vec<TestId> {
    let mut flaky = Vec::new();
    for test in runs.iter_mut().flat_map(|run| &mut run.tests) {
        let mut again = rerun.iter().flat_map(|run| &run.tests);
        if candidates.contains(&test.id)
            && let Some(passed) =
                again.find(|it| it.id == test.id && it.status == TestStatus::Passed)
        {
            test.clone_from(passed);
            flaky.push(test.id.clone());
        }
    }
    flaky
}

pub fn all_pass(tests: &[TestId], runs: &[SuiteRun]) -> bool {
    let results = runs.iter().flat_map(|run| &run.tests);
    let passed: HashSet<_> =
        results.filter(|it| it.status == TestStatus::Passed).map(|it| &it.id).collect();
    tests.iter().all(|id| passed.contains(id))
}

/// Tells whoever is to fix those of `tests` that still fail why they will not see it alone.
pub fn note_passes_alone(runs: &mut [SuiteRun], tests: &[TestId]) {
    for test in runs.iter_mut().flat_map(|run| &mut run.tests) {
        if let (TestStatus::Failed(failure), true) = (&mut test.status, tests.contains(&test.id)) {
            failure.message.insert_str(0, "only when run with the others, so they share state: ");
        }
    }
}

impl Baseline {
    /// Whether a failure of this test is expected, and so not worth a rerun.
    pub fn expects_failure(&self, id: &TestId) -> bool {
        self.baseline_status(id).map_or(is_in(&id.file, &self.frozen), |it| !it.is_passing())
    }

    pub fn saw_pass(&self, id: &TestId) -> bool {
        self.baseline_status(id).is_some_and(super::baseline::BaselineStatus::is_passing)
    }
}
