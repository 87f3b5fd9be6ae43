//! Finds regressions: tests that passed before a task and are now failing, skipped or gone.

use std::path::Path;

use super::assessment::Exception;
use super::baseline::BaselineStatus;
use super::comparison::Comparison;
use super::frozen::{self, ResultsView};
use super::{GateInput, GateStop, Refusal, environment, failures};
use crate::domain::suite::{SuiteOutcome, SuiteRun, TestId};

/// The tests that are gone or skipped. If no report lists them, they are found from their source.
pub fn removal(
    input: &GateInput,
    view: &ResultsView,
    comparison: &Comparison,
    are_results_hidden: bool,
) -> Option<Exception> {
    let GateInput { baseline, edits, .. } = input;
    let mut tests: Vec<_> = comparison.lost.iter().map(|(id, _)| id.to_string()).collect();
    let sources =
        comparison.lost.iter().map(|(id, _)| edits.old_and_new_of(id).map(|(old, _)| old.path));
    let mut undo: Vec<_> = sources.flatten().map(Path::to_owned).collect();
    if are_results_hidden || baseline.has_exit_code_suite() {
        let reported: Vec<_> = baseline.tests().filter_map(|(id, _)| id.file).collect();
        for test in edits
            .removed_or_skipped()
            .filter(|it| are_results_hidden || !reported.iter().any(|f| f == it.path))
        {
            tests.push(test.to_string());
            undo.push(test.path.to_owned());
        }
    }
    let gone_suites = baseline.suites.iter().filter(|(name, suite)| {
        let has_run =
            |run: &SuiteRun| run.suite == **name && run.outcome() != SuiteOutcome::NoTests;
        suite.exit_code_only && !view.runs.iter().any(has_run)
    });
    tests.extend(gone_suites.map(|(name, _)| format!("the suite {name}")));
    if tests.is_empty() {
        return None;
    }
    let is_deleted =
        |(id, _): &(TestId, _)| edits.old_and_new_of(id).is_some_and(|it| it.1.is_none());
    if !comparison.lost.iter().all(is_deleted) {
        // Whatever keeps them from running may be in any edited test file or setting.
        undo.extend(edits.altered_files());
    }
    undo.sort();
    undo.dedup();
    let remedy = "Every test must keep running. Change the code, not the tests.";
    let failure =
        failures::of_tampering("Tests that ran before are gone or skipped", &tests, remedy);
    Some(Exception::Removed { tests, refusal: Refusal::undoing(failure, undo) })
}

pub fn check_nothing_broke(
    input: &GateInput,
    view: &ResultsView,
    comparison: &Comparison,
    removal: Option<&Exception>,
) -> Result<(), GateStop> {
    let faults = input.baseline.new_faults(view.runs, &view.excluded);
    let broken = comparison.broken();
    // The sandbox is only suspected if no test broke that passed in it before.
    if broken.is_empty() && !input.edits.strengthened_files().is_empty() {
        let new_failures = comparison.failing(|baseline_status| baseline_status.is_none());
        for run in view.runs {
            let is_failing = new_failures.iter().any(|test| test.id.suite == run.suite);
            if is_failing || faults.iter().any(|(other, _)| other.suite == run.suite) {
                environment::check_sandbox(run)?;
            }
        }
    }
    let removal = removal.and_then(Exception::refusal);
    let failure = match faults.is_empty() {
        true => failures::of_tests(&broken),
        false => {
            let failing = comparison
                .failing(|baseline_status| baseline_status.is_none_or(BaselineStatus::is_passing));
            failures::of_tests(&failing).or_else(|| failures::of_faults(&faults))
        }
    };
    if let Some(mut failure) = failure {
        let hints = view.runs.iter().filter_map(|run| run.sandbox_hint.as_ref());
        hints.for_each(|hint| failure.stack.extend(["\n", hint]));
        // After a fault, tests go missing without having been touched. Only the source then shows
        // which were skipped.
        let undo = match removal {
            Some(removal) if faults.is_empty() => removal.undo.clone(),
            _ => input.edits.files_with_new_skips(),
        };
        return Err(Refusal::undoing(failure, undo).into());
    }
    let red = comparison
        .lost
        .iter()
        .filter(|(_, baseline_status)| *baseline_status == BaselineStatus::Red);
    let red: Vec<_> = red.map(|(id, _)| id.to_string()).collect();
    match removal {
        Some(removal) if !red.is_empty() => Err(frozen::refusal(&red, removal.undo.clone()).into()),
        _ => Ok(()),
    }
}
