//! Gathers the facts for one attempt's gate. `domain::gate` decides on them.

mod sources;
mod strength;

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::GateRunner;
use super::checks::CheckContext;
use crate::adapters::suites::Scope;
use crate::domain::change::{Change, ChangeKind};
use crate::domain::checks::TddPhase;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::failure::FailureSource;
use crate::domain::gate::{
    self, Baseline, Expectations, FailedTest, GateInput, GatePass, GateRuns, GateStop,
    LaneAssessment, PlanChecks, Refusal, Verdict,
};
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{Spec, TaskId};
use crate::domain::suite::{SuiteRun, TestId};
use crate::domain::test_source::FileOwners;

/// One attempt at a task.
pub struct GateRequest {
    /// The spec from before the attempt.
    pub spec: Arc<Spec>,
    pub task: TaskId,
    pub expectations: Expectations,
    /// The project before the task's first attempt.
    pub before: Snapshot,
    pub baseline: Baseline,
    pub plan_checks: PlanChecks,
    /// What the task has changed, without the spec's files and our records.
    pub changes: Vec<Change>,
    /// Those of the changed files that will not be committed.
    pub left_out: Vec<PathBuf>,
    /// The spec as a person left it.
    pub user_spec_text: String,
    /// Why the attempt before this one was refused.
    pub last_failure: Option<FailureSource>,
    /// The task's own tests that failed in its earlier attempts.
    pub failed_tests: Vec<FailedTest>,
    /// What the gate in the task's lane has found, if this is the merged tree.
    pub in_lane: Option<LaneAssessment>,
}

impl GateRunner {
    /// The verdict, and with a good one the baseline that would follow from it.
    pub(super) async fn judge(
        &self,
        request: &GateRequest,
        cancel: &CancellationToken,
    ) -> Result<(Verdict, Option<Baseline>)> {
        let GateRequest { spec, .. } = request;
        let task = spec.known_task(&request.task)?;
        let diffs = self.checkout.files.diffs(&request.before, &request.changes).await?;
        let sources = self.sources(&diffs).await?;
        let (expectations, owners) =
            (request.expectations.clone(), FileOwners::new(&diffs, &sources));
        let mut input = GateInput::new(expectations, &request.baseline, &diffs, &owners);
        input.failed_before = &request.failed_tests;
        let refused = |refusal| Ok((Verdict::Refused(refusal), None));

        if let Some(refusal) = self.fail_fast(&input, cancel).await? {
            return refused(refusal);
        }
        let mut gate_runs = self.run_whole_suite(&input, cancel).await?;
        let GatePass { mut assessment, mut next, own_tests } =
            match self.apply_rules(&input, &mut gate_runs, Some(&request.before), cancel).await? {
                Ok(judged) => judged,
                Err(refusal) => {
                    return refused(self.with_failed_tests(refusal, &input, &gate_runs.runs));
                }
            };
        let context = CheckContext {
            task_text: &spec.text_of(task),
            spec_text: &request.user_spec_text,
            left_out: &request.left_out,
        };
        let findings = self.static_checks(&input, context, &gate_runs.runs).await?;
        if let Some(failure) = gate::failure_of_findings(&findings) {
            return refused(failure.into());
        }
        assessment.add_warnings(&findings);
        match self.configured_checks(&input, &mut next, request.last_failure, cancel).await? {
            Ok(notes) => assessment.notes.extend(notes),
            Err(failure) => return refused(failure.into()),
        }
        match self.plan_checks(request, &input, &mut next, cancel).await? {
            Ok(notes) => assessment.notes.extend(notes),
            Err(failure) => return refused(failure.into()),
        }
        assessment.add_warnings(&self.data_plane(&spec.source.location, cancel).await?);
        if let Some(in_lane) = &request.in_lane {
            in_lane.add_to(&mut assessment, &own_tests, &gate_runs.runs);
        } else if !own_tests.is_empty() {
            let strength = self.measure_strength(&input, &own_tests, &sources, cancel).await?;
            assessment.add_strength(strength, &own_tests);
        }
        Ok((Verdict::Assessed(assessment), Some(next)))
    }

    fn with_failed_tests(&self, refusal: Refusal, input: &GateInput, runs: &[SuiteRun]) -> Refusal {
        let mut failed_tests = FailedTest::among(input, runs);
        for test in &mut failed_tests {
            test.code = self.launcher.redactor().redact(&test.code).into_owned();
        }
        Refusal { failed_tests, ..refusal }
    }

    /// Where the suite is slow, the tests related to the change may refuse it sooner.
    async fn fail_fast(
        &self,
        input: &GateInput<'_>,
        cancel: &CancellationToken,
    ) -> Result<Option<Refusal>> {
        let is_file = |kind| matches!(kind, ChangeKind::Added | ChangeKind::Modified);
        let changed = input.diffs.iter().filter(|diff| is_file(diff.kind));
        let changed: Vec<_> = changed.map(|diff| diff.path.clone()).collect();
        if !input.baseline.is_slow() || changed.is_empty() {
            return Ok(None);
        }
        let (scope, is_new) = (Scope::Related(changed), |id: &TestId| !input.baseline.saw_pass(id));
        match self
            .run_with_retry("the related tests", self.checkout.path(), scope, is_new, cancel)
            .await
        {
            Ok(GateRuns { runs, .. }) => Ok(gate::early_refusal(input, &runs)
                .map(|it| self.with_failed_tests(it, input, &runs))),
            Err(error) if error.code == ErrorCode::NoSuite => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) async fn run_whole_suite(
        &self,
        input: &GateInput<'_>,
        cancel: &CancellationToken,
    ) -> Result<GateRuns> {
        let is_expected = |id: &TestId| match input.expectations.phase {
            TddPhase::Red => !input.baseline.saw_pass(id),
            TddPhase::Plain | TddPhase::Green => input.baseline.expects_failure(id),
        };
        match self
            .run_with_retry("the suite", self.checkout.path(), Scope::All, is_expected, cancel)
            .await
        {
            // A later task may bring the manifest. Until then these tests are not evidence.
            Err(error) if error.code == ErrorCode::NoSuite && input.allows_missing_suite() => {
                Ok(GateRuns::default())
            }
            gate_runs => gate_runs,
        }
    }

    /// Applies the rules, and runs each copy that they ask for. With no `before`, nothing changed.
    pub(super) async fn apply_rules(
        &self,
        input: &GateInput<'_>,
        gate_runs: &mut GateRuns,
        before: Option<&Snapshot>,
        cancel: &CancellationToken,
    ) -> Result<Result<GatePass, Refusal>> {
        loop {
            match gate::judge(input, gate_runs) {
                Ok(judged) => return Ok(Ok(judged)),
                Err(GateStop::Refused(refusal)) => return Ok(Err(*refusal)),
                Err(GateStop::Error(error)) => return Err(error),
                Err(GateStop::NeedsSource(file)) => {
                    let source = self.read_text(&file)?.unwrap_or_default();
                    gate_runs.sources.insert(file, source);
                }
                Err(GateStop::Needs(test_copy)) => {
                    let runs = match before {
                        Some(before) => self.run_in_copy(&test_copy, input, before, cancel).await?,
                        None => self.run_without(None, &test_copy.without, cancel).await?,
                    };
                    gate_runs.copies.push((test_copy, runs));
                }
            }
        }
    }
}
