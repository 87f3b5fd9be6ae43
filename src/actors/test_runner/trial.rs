//! Gathers the facts by which one attempt is judged.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Bench;
use super::checks::Subject;
use crate::adapters::suites::Scope;
use crate::adapters::workspace::Snapshot;
use crate::domain::change::{Change, ChangeKind};
use crate::domain::checks::Phase;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::gate::{
    self, Baseline, Case, Demands, Facts, Half, Halt, Judged, Refusal, Verdict,
};
use crate::domain::spec::{Spec, TaskId};
use crate::domain::suite::TestId;

/// One attempt at a task.
pub struct Trial {
    /// The spec from before the attempt.
    pub spec: Arc<Spec>,
    pub task: TaskId,
    pub half: Half,
    /// The project before the task's first attempt.
    pub before: Snapshot,
    pub baseline: Baseline,
    /// What the task has changed, without the spec's files and our records.
    pub changes: Vec<Change>,
    pub is_last_task: bool,
    /// A test task's parent closes now, and no sibling has added tests.
    pub tests_owed: bool,
    /// The spec as a person left it.
    pub ordered_text: String,
}

impl Bench {
    /// The verdict, and with a good one the baseline that would follow from it.
    pub(super) async fn judge(
        &self,
        trial: &Trial,
        cancel: &CancellationToken,
    ) -> Result<(Verdict, Option<Baseline>)> {
        let Trial { spec, .. } = trial;
        let task = spec.task(&trial.task);
        let task =
            task.ok_or_else(|| Error::internal(format!("task {} is unknown", trial.task)))?;
        let mut demands = Demands::of(spec, task, trial.half, &self.settings, &trial.ordered_text);
        if trial.is_last_task {
            demands = demands.at_the_end();
        }
        if trial.tests_owed {
            demands = demands.owing_tests();
        }
        let diffs = self.workspace.diffs(&trial.before, &trial.changes).await?;
        let case = Case::new(demands, &trial.baseline, &diffs);
        let refused = |refusal| Ok((Verdict::Refused(refusal), None));

        if let Some(refusal) = self.fail_fast(&case, cancel).await? {
            return refused(refusal);
        }
        let mut facts = self.run_whole_suite(&case, cancel).await?;
        let Judged { mut assessment, next } =
            match self.rule(&case, &mut facts, Some(&trial.before), cancel).await? {
                Ok(judged) => judged,
                Err(refusal) => return refused(refusal),
            };
        let subject = Subject { task_text: &spec.text_of(task), spec_text: &trial.ordered_text };
        let findings = self.static_checks(&case, subject, &facts.runs).await?;
        if let Some(failure) = gate::failure_of_findings(&findings) {
            return refused(failure.into());
        }
        assessment.add_warnings(&findings);
        match self.configured_checks(&case, &next, cancel).await? {
            Ok(notes) => assessment.notes.extend(notes),
            Err(failure) => return refused(failure.into()),
        }
        assessment.add_warnings(&self.data_plane(&spec.source.location, cancel).await?);
        Ok((Verdict::Assessed(assessment), Some(next)))
    }

    /// Where the suite is slow, the tests related to the change may refuse it sooner.
    async fn fail_fast(
        &self,
        case: &Case<'_>,
        cancel: &CancellationToken,
    ) -> Result<Option<Refusal>> {
        let is_file = |kind| matches!(kind, ChangeKind::Added | ChangeKind::Modified);
        let changed = case.diffs.iter().filter(|diff| is_file(diff.kind));
        let changed: Vec<_> = changed.map(|diff| diff.path.clone()).collect();
        if !case.baseline.is_slow() || changed.is_empty() {
            return Ok(None);
        }
        let (scope, is_new) = (Scope::Related(changed), |id: &TestId| !case.baseline.saw_pass(id));
        match self
            .run_with_retry("the related tests", self.checkout.path(), scope, is_new, cancel)
            .await
        {
            Ok(facts) => Ok(gate::early_refusal(case, &facts.runs)),
            Err(error) if error.code == ErrorCode::NoSuite => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) async fn run_whole_suite(
        &self,
        case: &Case<'_>,
        cancel: &CancellationToken,
    ) -> Result<Facts> {
        let is_expected = |id: &TestId| match case.demands.phase {
            Phase::Red => !case.baseline.saw_pass(id),
            Phase::Plain | Phase::Green => case.baseline.expects_failure(id),
        };
        match self
            .run_with_retry("the suite", self.checkout.path(), Scope::All, is_expected, cancel)
            .await
        {
            // A later task may bring the manifest. Until then these tests are not evidence.
            Err(error) if error.code == ErrorCode::NoSuite && case.can_do_without_suite() => {
                Ok(Facts::default())
            }
            facts => facts,
        }
    }

    /// Applies the rules, and runs each copy that they ask for. With no `before`, nothing changed.
    pub(super) async fn rule(
        &self,
        case: &Case<'_>,
        facts: &mut Facts,
        before: Option<&Snapshot>,
        cancel: &CancellationToken,
    ) -> Result<Result<Judged, Refusal>> {
        loop {
            match gate::judge(case, facts) {
                Ok(judged) => return Ok(Ok(judged)),
                Err(Halt::Refused(refusal)) => return Ok(Err(*refusal)),
                Err(Halt::Error(error)) => return Err(error),
                Err(Halt::Needs(variant)) => {
                    let runs = match before {
                        Some(before) => self.run_variant(&variant, case, before, cancel).await?,
                        None => self.run_without(None, &variant.without, cancel).await?,
                    };
                    facts.copies.push((variant, runs));
                }
            }
        }
    }
}
