//! The gate's input: one attempt, and what its task requires.

use std::path::Path;

use super::{Baseline, FailedTest, TddHalf, TestEdits, property_runs};
use crate::domain::change::FileDiff;
use crate::domain::checks::TddPhase;
use crate::domain::settings::GateSettings;
use crate::domain::spec::{Spec, Task, TaskKind, TaskStatus, TddPart};
use crate::domain::test_source::FileOwners;

/// An attempt, with the state of the tests before its task.
pub struct GateInput<'a> {
    pub expectations: Expectations,
    pub baseline: &'a Baseline,
    pub diffs: &'a [FileDiff],
    pub edits: TestEdits<'a>,
    /// The task's own tests that failed in its earlier attempts.
    pub failed_before: &'a [FailedTest],
}

impl<'a> GateInput<'a> {
    pub fn new(
        expectations: Expectations,
        baseline: &'a Baseline,
        diffs: &'a [FileDiff],
        owners: &FileOwners,
    ) -> Self {
        let edits = TestEdits::new(diffs, &baseline.scripts, owners);
        Self { expectations, baseline, diffs, edits, failed_before: &[] }
    }

    pub fn changed(&self, path: &Path) -> bool {
        let path = path.strip_prefix(".").unwrap_or(path);
        self.diffs.iter().any(|diff| diff.path == path)
    }

    /// Whether the attempt can be judged when there are test files and no suite to run them. If
    /// there was a suite before, its tests are then gone.
    pub fn allows_missing_suite(&self) -> bool {
        let Expectations { kind, phase, .. } = self.expectations;
        self.baseline.has_suites() || (kind == TaskKind::Code && phase == TddPhase::Plain)
    }
}

/// What the new tests of an attempt must do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum NewTests {
    /// Pass, if there are any.
    #[default]
    Pass,
    /// Exist and pass.
    Required,
    /// At least one must fail, as when a task reproduces a bug.
    SomeFail,
    /// Each must fail, as in test-first work.
    AllFail,
}

/// Which frozen tests must pass.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FrozenTestsDue {
    #[default]
    None,
    /// At least one: further green tasks follow.
    Some,
    /// Those of the task's own red half.
    Own,
    All,
}

/// What a task requires of an attempt.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Expectations {
    pub kind: TaskKind,
    pub half: TddHalf,
    pub phase: TddPhase,
    pub new_tests: NewTests,
    pub due: FrozenTestsDue,
    /// Whether the task's text suggests that its tests may be meant to fail.
    pub mentions_failing_tests: bool,
    /// Whether the plan's validation commands must pass, even if they failed before.
    pub ends_plan: bool,
    pub min_property_runs: u64,
    /// A lower number of cases that the spec asks for.
    pub requested_property_runs: Option<u64>,
}

impl Expectations {
    /// The expectations for a task, or for one half of it, which depend on its kind.
    pub fn of(
        spec: &Spec,
        task: &Task,
        half: TddHalf,
        settings: &GateSettings,
        user_spec_text: &str,
    ) -> Self {
        let (phase, new_tests, due) = match (half, task.tdd_part, task.kind) {
            (TddHalf::Red, ..) | (_, Some(TddPart::Red), _) => {
                (TddPhase::Red, NewTests::AllFail, FrozenTestsDue::None)
            }
            (TddHalf::Green, ..) => (TddPhase::Green, NewTests::Pass, FrozenTestsDue::Own),
            (_, Some(TddPart::Green), _) => {
                let due = if is_followed_by_green(spec, task) {
                    FrozenTestsDue::Some
                } else {
                    FrozenTestsDue::All
                };
                (TddPhase::Green, NewTests::Pass, due)
            }
            (_, None, TaskKind::Red) => (TddPhase::Red, NewTests::SomeFail, FrozenTestsDue::None),
            _ => (TddPhase::Plain, NewTests::Pass, FrozenTestsDue::None),
        };
        let text = spec.text_of(task);
        let lowercase = text.to_lowercase();
        let keywords = ["fail", "reproduc", "tdd", "test-first", "tests first", "red phase"];
        let min = settings.min_property_runs;
        Self {
            kind: if task.tdd_part == Some(TddPart::Support) { TaskKind::Code } else { task.kind },
            half,
            phase,
            new_tests,
            due,
            mentions_failing_tests: keywords.iter().any(|keyword| lowercase.contains(keyword)),
            ends_plan: false,
            min_property_runs: min,
            requested_property_runs: property_runs::requested(spec, &text, user_spec_text, min),
        }
    }

    /// Adjusts for the spec's last task: every frozen test must pass, unless the task is itself
    /// red.
    pub fn for_last_task(mut self) -> Self {
        if self.phase != TddPhase::Red {
            self.due = FrozenTestsDue::All;
        }
        self
    }

    /// Requires a test task to add tests, for when no other task has added them for it.
    pub fn requiring_tests(mut self) -> Self {
        if self.new_tests == NewTests::Pass && self.kind == TaskKind::Test {
            self.new_tests = NewTests::Required;
        }
        self
    }
}

fn is_followed_by_green(spec: &Spec, task: &Task) -> bool {
    let later = spec.tasks.iter().skip_while(|other| other.id != task.id).skip(1);
    let mut parts = later
        .filter(|other| other.status != TaskStatus::Completed && !other.is_struck)
        .filter_map(|other| other.tdd_part);
    parts.find(|part| *part != TddPart::Support) == Some(TddPart::Green)
}
