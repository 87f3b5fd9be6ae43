//! Distinguishes a harmless edit of tests from a change to the behaviour that they check.

use super::assessment::{Exception, ReviewedEdit};
use super::baseline::{BaselineStatus, failed, is_in};
use super::comparison::{ComparedTest, Comparison, documented_item};
use super::edits::{AddedSetUp, ParsedTest, TestEdits, WeakenedAssertion};
use std::collections::HashMap;

use super::GateInput;
use super::copies::{GateRuns, GateStop, TestCopy};
use super::frozen::{self, ResultsView};
use crate::domain::change::ChangeKind;
use crate::domain::suite::{FaultKind, SuiteOutcome, SuiteRun, TestId, TestStatus};
use crate::domain::test_source::{family_of, is_test_file};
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

    /// Whether the test did not pass for lack of `set_up`.
    fn is_explained_by(&self, set_up: &AddedSetUp, id: &TestId) -> bool {
        match self.statuses.get(id) {
            Some(TestStatus::Failed(failure)) => set_up.explains_failure(&failure.message),
            _ => self.is_suite_explained_by(set_up, &id.suite),
        }
    }

    fn is_suite_explained_by(&self, set_up: &AddedSetUp, suite: &str) -> bool {
        let runs = self.runs.iter().filter(|run| run.suite == suite);
        runs.flat_map(|run| &run.faults).any(|fault| match fault.kind {
            FaultKind::Build => set_up.explains_build_error(&fault.message),
            _ => set_up.explains_failure(&fault.message),
        })
    }

    /// Whether the test, or any case that is generated with it, failed. A case's id may come from
    /// its data or its position, so cases cannot be followed one by one.
    fn any_case_failed(&self, id: &TestId, edits: &TestEdits) -> bool {
        let source = edits.locate_new(id);
        let is_sibling = |other: &TestId| {
            let has_same_source = || {
                source
                    .zip(edits.locate_new(other))
                    .is_some_and(|(a, b)| std::ptr::eq(a, b) && !a.is_whole_file)
            };
            (&other.suite, &other.file) == (&id.suite, &id.file)
                && (family_of(&other.name) == family_of(&id.name) || has_same_source())
        };
        self.runs.iter().flat_map(failed).any(|test| is_sibling(&test.id))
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

    let paths = edits.altered_files();
    let set_up = AddedSetUp::of(edits);
    let lacks_set_up = |entry: &&ComparedTest| old.is_explained_by(&set_up, entry.old_id());
    let edit = match (names.is_empty(), weakened_assertions.is_empty()) {
        (true, _) => (!edits.changes_sources()
            && weakened_assertions.iter().all(|it| it.is_reworded))
        .then_some(ReviewedEdit::Rewording),
        (false, true) => (set_up.is_whole_edit
            && old_failures.iter().all(lacks_set_up)
            && old_suite_failures.iter().all(|run| old.is_suite_explained_by(&set_up, &run.suite)))
        .then_some(ReviewedEdit::SetUp),
        (false, false) => None,
    };

    // A test may shed assertions as it is rewritten for new behaviour, though its old form passes.
    let still_asserts = |it: &WeakenedAssertion| {
        it.test.is_some_and(|test| !test.is_whole_file && !test.assertions.is_empty())
    };
    let may_be_rewrite = edits.changes_sources() && weakened_assertions.iter().all(still_asserts);
    let is_replaced = edit.is_none() && (!names.is_empty() || may_be_rewrite) && {
        let before = CopyResults::of(gate_runs.in_copy(TestCopy::old_code(&view.excluded))?);
        let shows_change = |id: &TestId| {
            before.any_case_failed(id, edits)
                || (!before.statuses.contains_key(id) && before.suite_failed(&id.suite))
        };
        let is_shown_by = |test: &ParsedTest| {
            comparison.entries.iter().map(|entry| &entry.result.id).any(|id| {
                edits.locate_new(id).is_some_and(|it| std::ptr::eq(it, test)) && shows_change(id)
            })
        };
        // An old test that did not build, or lacked set-up, gave no wrong result. One test that
        // shows a change counts for all of those.
        let shows_any_change = || {
            old_failures.iter().any(|it| shows_change(&it.result.id))
                || (fails_to_load && comparison.passing().any(|(it, _)| before.failed(&it.id)))
        };
        let gave_wrong_result = |it: &&&ComparedTest| old.failed(it.old_id()) && !lacks_set_up(it);
        old_failures.iter().filter(gave_wrong_result).all(|it| shows_change(&it.result.id))
            && (old_failures.is_empty() || shows_any_change())
            && old_suite_failures.iter().all(|run| before.suite_failed(&run.suite))
            && weakened_assertions.iter().all(|it| it.test.is_some_and(is_shown_by))
    };
    let how = if edit.is_some() { "" } else { " (removed or loosened)" };
    let describe =
        |it: &WeakenedAssertion| format!("the assertion at {}:{}{how}", it.path.display(), it.line);
    names.extend(weakened_assertions.iter().map(describe));
    let exception = match edit {
        Some(edit) => Exception::ForReview { edit, tests: names, paths },
        None => Exception::BehaviourChanged { tests: names, paths, is_replaced },
    };
    Ok(BehaviourFinding { exception: Some(exception), note })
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
            // An example that has moved is not put back, and runs under its new name.
            && !(documented_item(id).is_some() && old.passed(&entry.result.id))
            && !(old.passed(id) || passes_renamed(id))
            && !(was_in_deleted_file(id) || is_in(&id.file, &view.excluded))
    };
    comparison.entries.iter().filter(fails_in_old_version).collect()
}
