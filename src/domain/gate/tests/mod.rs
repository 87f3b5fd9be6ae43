//! Tests of the gate's rules, on attempts with scripted test results.

mod baselines;
mod check_commands;
mod conclusions;
mod edited_tests;
mod red_and_green;
mod results;
mod reviewed_edits;

use super::assessment::Exception;
use super::copies::CopyKind;
use super::*;
use crate::domain::change::{ChangeKind, FileDiff};
use crate::domain::decision::Severity;
use crate::domain::error::ErrorCode;
use crate::domain::evidence::Evidence;
use crate::domain::settings::GateSettings;
use crate::domain::spec::Spec;
use crate::domain::suite::*;

const WARRANT: &str = "Change the sum as requested";
const ADDS: &str = "it('adds', () => { expect(add(1, 2)).toBe(3); });\n";
const SUBTRACTS: &str =
    "it('subtracts', () => { const left = minus(50, 8); assert.equal(left, 42); });\n";

/// One suite's results, written as in `a/adds a/-fails b/~skipped`. The file `a` is `a.test.js`.
fn suite(results: &str) -> SuiteRun {
    let result = |word: &str| {
        let (file, name) = word.split_once('/').unwrap();
        let status = match name.as_bytes()[0] {
            b'-' => TestStatus::Failed(TestFailure::new("expected 3", "at add (add.js:1)")),
            b'~' => TestStatus::Skipped,
            _ => TestStatus::Passed,
        };
        let file = (!file.is_empty()).then(|| format!("{file}.test.js").into());
        TestResult::new(TestId::new("js", file, name.trim_start_matches(['-', '~'])), status)
    };
    SuiteRun {
        tests: results.split_whitespace().map(result).collect(),
        ..SuiteRun::new("js", Runner::Vitest)
    }
}

fn with_fault(mut run: SuiteRun, kind: FaultKind, file: Option<&str>) -> SuiteRun {
    run.faults.push(SuiteFault::new(kind, file.map(Into::into), "it went wrong"));
    run
}

fn exits(code: i32) -> SuiteRun {
    let run = SuiteRun { exit_code_only: true, command: "sh check.sh".into(), ..suite("") };
    if code == 0 { run } else { with_fault(run, FaultKind::ExitCode, None) }
}

fn baseline_of(run: SuiteRun, frozen: &[&str], policy: RedPolicy) -> Result<Baseline, GateStop> {
    let frozen: Vec<_> = frozen.iter().map(Into::into).collect();
    Baseline::take(&GateRuns { runs: vec![run], ..GateRuns::default() }, &frozen, policy, 100)
}

fn review(verdict: ReviewVerdict, warrant: Option<&str>) -> Review {
    Review { verdict, findings: Vec::new(), warrant: warrant.map(Into::into), covers: Vec::new() }
}

#[derive(Clone)]
struct TestAttempt {
    expectations: Expectations,
    baseline: Baseline,
    diffs: Vec<FileDiff>,
    copies: Vec<(CopyKind, SuiteRun)>,
}

impl TestAttempt {
    /// An attempt at a plain code task, in a project whose test results were `before`.
    fn after(before: SuiteRun) -> Self {
        Self::from(baseline_of(before, &[], RedPolicy::Tolerate).unwrap())
    }

    fn from(baseline: Baseline) -> Self {
        let expectations = Expectations { min_property_runs: 100, ..Expectations::default() };
        Self { expectations, baseline, diffs: Vec::new(), copies: Vec::new() }
    }

    /// Makes it an attempt at the first task of this task list.
    fn for_task(mut self, tasks: &str, half: TddHalf) -> Self {
        let spec = Spec::from_tasks_text(tasks);
        self.expectations =
            Expectations::of(&spec, &spec.tasks[0], half, &GateSettings::default(), tasks);
        self
    }

    /// Adds a changed file. An empty `before` or `after` means that the file is absent.
    fn edits(mut self, path: &str, before: &str, after: &str) -> Self {
        let kind = match (before, after) {
            ("", _) => ChangeKind::Added,
            (_, "") => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let side = |text: &str| (!text.is_empty()).then(|| text.into());
        self.diffs.push(FileDiff {
            path: path.into(),
            kind,
            before: side(before),
            after: side(after),
        });
        self
    }

    fn changing_code(self) -> Self {
        self.edits("add.js", "old", "new")
    }

    fn in_copy(mut self, kind: CopyKind, run: SuiteRun) -> Self {
        self.copies.push((kind, run));
        self
    }

    /// Runs the gate. Panics if it asks for a copy whose results the test has not given.
    fn judge(&self, run: SuiteRun) -> Result<GatePass, GateStop> {
        let input = GateInput::new(
            self.expectations.clone(),
            &self.baseline,
            &self.diffs,
            &Default::default(),
        );
        let mut gate_runs = GateRuns { runs: vec![run], ..GateRuns::default() };
        loop {
            match super::judge(&input, &gate_runs) {
                Err(GateStop::Needs(test_copy)) => {
                    let given = self.copies.iter().find(|(kind, _)| *kind == test_copy.kind);
                    let (_, run) = given.unwrap_or_else(|| panic!("needless copy: {test_copy:?}"));
                    gate_runs.copies.push((test_copy, vec![run.clone()]));
                }
                Err(GateStop::NeedsSource(file)) => {
                    // Every name is written in the source, but those that start with `made_`.
                    let names = self.baseline.tests().map(|(id, _)| id.name);
                    let written = names.filter(|name| !name.starts_with("made_"));
                    gate_runs.sources.insert(file, written.collect());
                }
                judgement => return judgement,
            }
        }
    }

    /// The conclusion under a reviewer that passes everything, and quotes `warrant`.
    fn conclude(&self, run: SuiteRun, warrant: Option<&str>) -> Result<Approval, Box<Refusal>> {
        match self.judge(run) {
            Ok(judged) => {
                let review = review(ReviewVerdict::Pass, warrant);
                judged.assessment.conclude(Some(&review), WARRANT).map_err(Box::new)
            }
            Err(GateStop::Refused(refusal)) => Err(refusal),
            Err(other) => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn refused(&self, run: SuiteRun) -> Refusal {
        *self.conclude(run, None).unwrap_err()
    }

    /// The evidence of an approval that has no concerns.
    #[track_caller]
    fn evidence(&self, run: SuiteRun) -> Evidence {
        let approval = self.conclude(run, None).unwrap();
        assert_eq!(approval.concerns, []);
        approval.evidence
    }

    #[track_caller]
    fn severity(&self, run: SuiteRun, warrant: Option<&str>) -> Option<Severity> {
        self.conclude(run, warrant).unwrap().concerns.iter().map(|it| it.severity).max()
    }

    #[track_caller]
    fn error(&self, run: SuiteRun) -> ErrorCode {
        match self.judge(run) {
            Err(GateStop::Error(error)) => error.code,
            other => panic!("{other:?}"),
        }
    }
}

fn undone(refusal: &Refusal) -> Vec<&str> {
    refusal.undo.iter().map(|path| path.to_str().unwrap()).collect()
}
