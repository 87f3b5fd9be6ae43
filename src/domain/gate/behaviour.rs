//! Distinguishes a harmless edit of tests from a change to the behaviour that they check.

use std::collections::HashMap;

use super::GateInput;
use super::assessment::Exception;
use super::baseline::{BaselineStatus, is_in};
use super::comparison::{ComparedTest, Comparison};
use super::copies::{GateRuns, GateStop, TestCopy};
use super::edits::ParsedTest;
use super::frozen::{self, ResultsView};
use crate::domain::change::ChangeKind;
use crate::domain::suite::{FaultKind, SuiteOutcome, SuiteRun, TestId, TestStatus};
use crate::domain::test_source::is_test_file;
use crate::domain::text::listed;

/// The result of running the old tests against the new code.
#[derive(Default)]
pub struct BehaviourFinding {
    pub exception: Option<Exception>,
    pub note: Option<String>,
}

/// The results from one copy of the project, indexed by test.
struct CopyResults<'f> {
    runs: &'f [SuiteRun],
    statuses: HashMap<&'f TestId, &'f TestStatus>,
}

impl<'f> CopyResults<'f> {
    fn of(runs: &'f [SuiteRun]) -> Self {
        let tests = runs.iter().flat_map(|run| &run.tests);
        Self { runs, statuses: tests.map(|test| (&test.id, &test.status)).collect() }
    }

    fn passed(&self, id: &TestId) -> bool {
        self.statuses.get(id) == Some(&&TestStatus::Passed)
    }

    /// Whether the test itself failed, rather than its file or its suite.
    fn failed(&self, id: &TestId) -> bool {
        matches!(self.statuses.get(id), Some(TestStatus::Failed(_)))
    }

    fn suite_failed(&self, suite: &str) -> bool {
        self.runs.iter().any(|run| run.suite == suite && run.outcome() == SuiteOutcome::Failed)
    }
}

/// Runs the old tests against the new code, unless the attempt left them unchanged.
pub fn check(
    input: &GateInput,
    gate_runs: &GateRuns,
    view: &ResultsView,
    comparison: &Comparison,
) -> Result<BehaviourFinding, GateStop> {
    let GateInput { baseline, edits, .. } = input;
    if edits.only_adds_tests() || !baseline.suites.keys().any(|suite| baseline.had_tests(suite)) {
        return Ok(BehaviourFinding::default());
    }
    let old = CopyResults::of(gate_runs.in_copy(TestCopy::old_tests(&view.excluded))?);
    let mut old_failures = tests_failing_in_old_version(input, view, comparison, &old);
    let old_suite_failures: Vec<_> = (view.runs.iter())
        .filter(|run| baseline.had_tests(&run.suite) && run.outcome() == SuiteOutcome::Passed)
        .filter(|run| old.suite_failed(&run.suite))
        .filter(|run| old_failures.iter().all(|entry| entry.result.id.suite != run.suite))
        .collect();

    let mut notes = Vec::new();
    let is_unedited = |entry: &ComparedTest| {
        edits
            .old_and_new_of(entry.old_id())
            .is_none_or(|(old, new)| new.is_some_and(|new| new.source.body == old.source.body))
    };
    if old_failures.iter().any(|entry| is_unedited(entry)) {
        // A copy lacks the files that git ignores, and a test may need one.
        let control = CopyResults::of(gate_runs.in_copy(TestCopy::current(&view.excluded))?);
        let copy_failures: Vec<_> = old_failures
            .extract_if(.., |entry| is_unedited(entry) && !control.passed(&entry.result.id))
            .map(|entry| &entry.result.id)
            .collect();
        if !copy_failures.is_empty() {
            let names = listed(copy_failures, 5);
            notes.push(format!(
                "Not checked in their old version, because they fail in any copy of the project: \
                 {names}."
            ));
        }
    }

    let weakened_assertions = edits.weakened_assertions();
    let mut names: Vec<_> = old_failures.iter().map(|entry| entry.old_id().to_string()).collect();
    names.extend(old_suite_failures.iter().map(|run| format!("`{}`", run.command)));
    let mut faults = old.runs.iter().flat_map(|run| &run.faults).peekable();
    let fails_to_load = faults.peek().is_some()
        && faults.all(|fault| fault.kind == FaultKind::Build)
        && !old_failures.iter().any(|entry| old.failed(entry.old_id()));
    if !names.is_empty() && fails_to_load && edits.only_changes_imports() {
        notes.push("Code was moved, and only the imports of its tests changed.".into());
        names.clear();
    }
    let note = (!notes.is_empty()).then(|| notes.join(" "));
    if names.is_empty() && weakened_assertions.is_empty() {
        return Ok(BehaviourFinding { exception: None, note });
    }
    let frozen_suite = !old_suite_failures.is_empty()
        && baseline.unbuilt.iter().any(|file| !view.excluded.contains(file));
    if !names.is_empty()
        && (frozen_suite
            || old_failures.iter().any(|entry| entry.baseline_status == Some(BaselineStatus::Red)))
    {
        return Err(frozen::refusal(&names, edits.altered_files()).into());
    }

    let is_replaced = !names.is_empty() && {
        let before = CopyResults::of(gate_runs.in_copy(TestCopy::old_code(&view.excluded))?);
        let shows_change = |id: &TestId| {
            before.failed(id)
                || (!before.statuses.contains_key(id) && before.suite_failed(&id.suite))
        };
        let is_shown_by = |test: &ParsedTest| {
            comparison.entries.iter().map(|entry| &entry.result.id).any(|id| {
                edits.locate_new(id).is_some_and(|it| std::ptr::eq(it, test)) && shows_change(id)
            })
        };
        // Where the old tests did not even build, one failing replacement counts for all of them.
        old_failures.iter().all(|it| !old.failed(it.old_id()) || shows_change(&it.result.id))
            && (old_failures.is_empty()
                || old_failures.iter().any(|it| shows_change(&it.result.id)))
            && old_suite_failures.iter().all(|run| before.suite_failed(&run.suite))
            && weakened_assertions.iter().all(|it| it.test.is_some_and(is_shown_by))
    };
    names.extend(weakened_assertions.iter().map(|it| {
        format!("the assertion at {}:{} (removed or loosened)", it.path.display(), it.line)
    }));
    let changed =
        Exception::BehaviourChanged { tests: names, paths: edits.altered_files(), is_replaced };
    Ok(BehaviourFinding { exception: Some(changed), note })
}

/// The tests whose new version passes and whose old version does not.
fn tests_failing_in_old_version<'c, 'r>(
    input: &GateInput,
    view: &ResultsView,
    comparison: &'c Comparison<'r>,
    old: &CopyResults,
) -> Vec<&'c ComparedTest<'r>> {
    // Inline tests cannot be put back into a source file that has itself moved.
    let was_in_deleted_file = |id: &TestId| {
        let is_gone = |file: &_| {
            input.diffs.iter().any(|diff| diff.path == *file && diff.kind == ChangeKind::Deleted)
        };
        id.file.as_ref().is_some_and(|file| !is_test_file(file) && is_gone(file))
    };
    let renamed = Comparison::new(input.baseline, old.runs, &Default::default(), &view.excluded);
    let passes_renamed = |id: &TestId| {
        renamed.entries.iter().any(|it| it.passes() && it.renamed_from.as_ref() == Some(id))
    };
    let fails_in_old_version = |entry: &&ComparedTest| {
        let id = entry.old_id();
        entry.passes()
            && entry.baseline_status.is_some()
            && !(old.passed(id) || passes_renamed(id))
            && !(was_in_deleted_file(id) || is_in(&id.file, &view.excluded))
    };
    comparison.entries.iter().filter(fails_in_old_version).collect()
}
