//! Tells a harmless edit of tests from a change in what they demand.

use std::collections::HashMap;

use super::GateInput;
use super::assessment::Exception;
use super::baseline::{BaselineStatus, lies_in};
use super::comparison::{Comparison, Entry};
use super::copies::{GateRuns, GateStop, TestCopy};
use super::edits::Written;
use super::frozen::{self, View};
use crate::domain::change::ChangeKind;
use crate::domain::suite::{FaultKind, SuiteOutcome, SuiteRun, TestId, TestStatus};
use crate::domain::test_source::is_test_file;
use crate::domain::text::listed;

/// What the tests as they were make of the new code.
#[derive(Default)]
pub struct Finding {
    pub exception: Option<Exception>,
    pub note: Option<String>,
}

/// A copy's results by test.
struct Results<'f> {
    runs: &'f [SuiteRun],
    statuses: HashMap<&'f TestId, &'f TestStatus>,
}

impl<'f> Results<'f> {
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

/// Runs the old tests against the new code, unless the attempt left them as they were.
pub fn examine(
    input: &GateInput,
    gate_runs: &GateRuns,
    view: &View,
    comparison: &Comparison,
) -> Result<Finding, GateStop> {
    let GateInput { baseline, edits, .. } = input;
    if edits.only_adds_tests() || !baseline.suites.keys().any(|suite| baseline.had_tests(suite)) {
        return Ok(Finding::default());
    }
    let old = Results::of(gate_runs.in_copy(TestCopy::old_tests(&view.aside))?);
    let mut objecting = objecting_tests(input, view, comparison, &old);
    let objecting_suites: Vec<_> = (view.runs.iter())
        .filter(|run| baseline.had_tests(&run.suite) && run.outcome() == SuiteOutcome::Passed)
        .filter(|run| old.suite_failed(&run.suite))
        .filter(|run| objecting.iter().all(|entry| entry.result.id.suite != run.suite))
        .collect();

    let mut notes = Vec::new();
    let is_unedited = |entry: &Entry| {
        edits
            .fate_of(entry.old_id())
            .is_none_or(|(old, new)| new.is_some_and(|new| new.source.body == old.source.body))
    };
    if objecting.iter().any(|entry| is_unedited(entry)) {
        // A copy lacks the files that git ignores, and a test may need one.
        let control = Results::of(gate_runs.in_copy(TestCopy::current(&view.aside))?);
        let misfits: Vec<_> = objecting
            .extract_if(.., |entry| is_unedited(entry) && !control.passed(&entry.result.id))
            .map(|entry| &entry.result.id)
            .collect();
        if !misfits.is_empty() {
            let names = listed(misfits, 5);
            notes.push(format!("Not checked as they were, since they fail in any copy: {names}."));
        }
    }

    let weakenings = edits.weakenings();
    let mut names: Vec<_> = objecting.iter().map(|entry| entry.old_id().to_string()).collect();
    names.extend(objecting_suites.iter().map(|run| format!("`{}`", run.command)));
    let mut faults = old.runs.iter().flat_map(|run| &run.faults).peekable();
    let fails_to_load = faults.peek().is_some()
        && faults.all(|fault| fault.kind == FaultKind::Build)
        && !objecting.iter().any(|entry| old.failed(entry.old_id()));
    if !names.is_empty() && fails_to_load && edits.only_changes_imports() {
        notes.push("Code moved, and its tests follow it with only their imports changed.".into());
        names.clear();
    }
    let note = (!notes.is_empty()).then(|| notes.join(" "));
    if names.is_empty() && weakenings.is_empty() {
        return Ok(Finding { exception: None, note });
    }
    let frozen_suite = !objecting_suites.is_empty()
        && baseline.unbuilt.iter().any(|file| !view.aside.contains(file));
    if !names.is_empty()
        && (frozen_suite
            || objecting.iter().any(|entry| entry.standing == Some(BaselineStatus::Red)))
    {
        return Err(frozen::refusal(&names, edits.altered_files()).into());
    }

    let is_replaced = !names.is_empty() && {
        let before = Results::of(gate_runs.in_copy(TestCopy::old_code(&view.aside))?);
        let shows_change = |id: &TestId| {
            before.failed(id)
                || (!before.statuses.contains_key(id) && before.suite_failed(&id.suite))
        };
        let is_shown_by = |test: &Written| {
            comparison.entries.iter().map(|entry| &entry.result.id).any(|id| {
                edits.locate_now(id).is_some_and(|it| std::ptr::eq(it, test)) && shows_change(id)
            })
        };
        // Where the old tests did not even build, one replacement that fails speaks for them all.
        objecting.iter().all(|it| !old.failed(it.old_id()) || shows_change(&it.result.id))
            && (objecting.is_empty() || objecting.iter().any(|it| shows_change(&it.result.id)))
            && objecting_suites.iter().all(|run| before.suite_failed(&run.suite))
            && weakenings.iter().all(|it| it.test.is_some_and(is_shown_by))
    };
    names.extend(weakenings.iter().map(|it| {
        format!("the assertion at {}:{} (removed or loosened)", it.path.display(), it.line)
    }));
    let changed =
        Exception::BehaviourChanged { tests: names, paths: edits.altered_files(), is_replaced };
    Ok(Finding { exception: Some(changed), note })
}

/// The tests that pass now, and do not as they were.
fn objecting_tests<'c, 'r>(
    input: &GateInput,
    view: &View,
    comparison: &'c Comparison<'r>,
    old: &Results,
) -> Vec<&'c Entry<'r>> {
    // Inline tests cannot be put back into a source file that has itself moved.
    let left_with_its_file = |id: &TestId| {
        let is_gone = |file: &_| {
            input.diffs.iter().any(|diff| diff.path == *file && diff.kind == ChangeKind::Deleted)
        };
        id.file.as_ref().is_some_and(|file| !is_test_file(file) && is_gone(file))
    };
    let renamed = Comparison::new(input.baseline, old.runs, &Default::default(), &view.aside);
    let passes_renamed = |id: &TestId| {
        renamed.entries.iter().any(|it| it.passes() && it.renamed_from.as_ref() == Some(id))
    };
    let objects = |entry: &&Entry| {
        let id = entry.old_id();
        entry.passes()
            && entry.standing.is_some()
            && !(old.passed(id) || passes_renamed(id))
            && !(left_with_its_file(id) || lies_in(&id.file, &view.aside))
    };
    comparison.entries.iter().filter(objects).collect()
}
