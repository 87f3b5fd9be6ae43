//! The standalone red and green gates (`specorch gate`), which run with no task and no review.

use std::path::PathBuf;

use super::assessment::Exception;
use super::baseline::BaselineStatus;
use super::input::{FrozenTestsDue, NewTests};
use super::{
    Baseline, DynamicVerification, Expectations, GateInput, GatePass, GatePhase, GateReport,
    GateResult, Refusal, TestReport, failure_of_findings,
};
use crate::domain::change::FileDiff;
use crate::domain::checks::{CheckFinding, TddPhase};
use crate::domain::failure::Failure;
use crate::domain::settings::GateSettings;
use crate::domain::suite::SuiteRun;
use crate::domain::test_source::FileOwners;
use crate::domain::text::{counted, listed, one_line};

impl<'a> GateInput<'a> {
    pub fn standalone(
        phase: GatePhase,
        settings: &GateSettings,
        baseline: &'a Baseline,
        diffs: &'a [FileDiff],
        owners: &FileOwners,
    ) -> Self {
        let expectations = Expectations {
            min_property_runs: settings.min_property_runs,
            ..Expectations::default()
        };
        let mut input = Self::new(expectations, baseline, diffs, owners);
        let adds_tests = !input.edits.strengthened_files().is_empty();
        (input.expectations.phase, input.expectations.new_tests, input.expectations.due) =
            match phase {
                GatePhase::Red if adds_tests => {
                    (TddPhase::Red, NewTests::AllFail, FrozenTestsDue::None)
                }
                // The red tests are committed already.
                GatePhase::Red => (TddPhase::Plain, NewTests::Pass, FrozenTestsDue::None),
                GatePhase::Green => (TddPhase::Green, NewTests::Pass, FrozenTestsDue::All),
            };
        input
    }
}

impl DynamicVerification {
    /// The test part of a gate's report. `listed_new` holds the files that the registry lists as
    /// `new`.
    pub(crate) fn of(
        phase: GatePhase,
        listed_new: &[PathBuf],
        judgement: &Result<GatePass, Refusal>,
        runs: &[SuiteRun],
    ) -> Self {
        let tests = TestReport::of(runs);
        let mut this = Self { result: GateResult::Pass, tests, messages: Vec::new() };
        let GatePass { assessment, next, .. } = match judgement {
            Ok(judged) => judged,
            Err(refusal) => {
                this.add(GateResult::Blocked, refusal.failure.message.clone());
                return this;
            }
        };
        for exception in &assessment.exceptions {
            let may_be_right = matches!(
                exception,
                Exception::BehaviourChanged { is_replaced: true, .. } | Exception::ForReview { .. }
            );
            this.add(
                if may_be_right { GateResult::Warning } else { GateResult::Blocked },
                exception.describe(),
            );
        }
        let known = next
            .tests()
            .filter(|(_, baseline_status)| *baseline_status == BaselineStatus::KnownFailure);
        let faulty = next.suites.iter().filter(|(_, suite)| !suite.known_faults.is_empty());
        let failing = known.map(|(id, _)| id.to_string());
        let failing: Vec<_> =
            failing.chain(faulty.map(|(name, _)| format!("the suite {name}"))).collect();
        if !failing.is_empty() {
            this.add(GateResult::Blocked, format!("The baseline fails: {}.", listed(failing, 10)));
        }
        let is_red = |file: &PathBuf| {
            next.unbuilt.contains(file)
                || next.tests().any(|(id, baseline_status)| {
                    baseline_status == BaselineStatus::Red
                        && id.file.as_ref().is_none_or(|it| it == file)
                })
        };
        let not_red: Vec<_> = listed_new.iter().filter(|file| !is_red(file)).collect();
        match phase {
            GatePhase::Red if !not_red.is_empty() => {
                let files = listed(not_red.iter().map(|file| file.display()), 10);
                this.add(
                    GateResult::Blocked,
                    format!("New tests must fail, and none does in {files}."),
                );
            }
            GatePhase::Red if next.frozen.is_empty() => {
                let message = "There are no new tests: none was added since the last commit or \
                               is listed as `new`.";
                this.add(GateResult::Blocked, message.to_owned());
            }
            GatePhase::Green if this.tests.total == 0 => {
                this.add(GateResult::Blocked, "No test ran.".to_owned());
            }
            _ => this.messages.extend(assessment.notes.iter().cloned()),
        }
        this
    }

    pub(crate) fn add_checks(&mut self, outcome: Result<Vec<String>, Failure>) {
        match outcome {
            Ok(notes) => notes.into_iter().for_each(|note| self.add(GateResult::Warning, note)),
            Err(failure) => self.add(GateResult::Blocked, failure.message),
        }
    }

    /// Adds a message, keeping the most severe one first.
    fn add(&mut self, result: GateResult, message: String) {
        let place = if result > self.result { 0 } else { self.messages.len() };
        self.messages.insert(place, message);
        self.result = self.result.max(result);
    }
}

impl GateReport {
    pub(crate) fn of(
        phase: GatePhase,
        static_checks: Vec<CheckFinding>,
        dynamic_verification: DynamicVerification,
        data_plane: Vec<String>,
    ) -> Self {
        let DynamicVerification { result, tests, messages } = &dynamic_verification;
        let counts = tests.counts();
        let blocker = messages.first().filter(|_| *result == GateResult::Blocked).cloned();
        let blocker = blocker.or_else(|| failure_of_findings(&static_checks).map(|it| it.message));
        let warnings =
            static_checks.len() + data_plane.len() + usize::from(*result == GateResult::Warning);
        let gate = match phase {
            GatePhase::Red => "The red gate",
            GatePhase::Green => "The green gate",
        };
        let (result, summary) = match blocker {
            Some(cause) => {
                (GateResult::Blocked, format!("{gate} is blocked. {}", one_line(&cause, 400)))
            }
            None if warnings > 0 => {
                let warnings = counted(warnings, "warning");
                (GateResult::Warning, format!("{gate} passes with {warnings} ({counts})."))
            }
            None => (GateResult::Pass, format!("{gate} passes ({counts}).")),
        };
        Self { result, static_checks, dynamic_verification, data_plane, summary }
    }
}
