//! The rules for new tests that fail: when they may, and when they must.

use std::path::PathBuf;

use super::assessment::Exception;
use super::baseline::failed;
use super::comparison::Comparison;
use super::copies::{GateRuns, GateStop, TestCopy};
use super::edits::ParsedTest;
use super::frozen::{self, ResultsView};
use super::input::{GateInput, NewTests};
use super::{TddHalf, failures};
use crate::domain::checks::TddPhase;
use crate::domain::spec::TaskKind;
use crate::domain::suite::{SuiteFault, SuiteRun, TestResult};
use crate::domain::text::listed;

/// New test files that do not build or load, which is normal until the code that they import
/// exists.
#[derive(Default)]
pub struct UnbuiltTests<'f> {
    pub files: Vec<PathBuf>,
    faults: Vec<(&'f SuiteRun, &'f SuiteFault)>,
    /// Whether the other results come from the old tests, in a copy.
    pub hides_results: bool,
}

/// Whether the attempt's new tests could be meant to fail.
fn may_be_red(input: &GateInput) -> bool {
    match input.expectations.phase {
        TddPhase::Red => true,
        TddPhase::Green => false,
        TddPhase::Plain => {
            matches!(input.expectations.kind, TaskKind::Code | TaskKind::Test)
                && (input.expectations.mentions_failing_tests || !input.edits.changes_code())
        }
    }
}

/// The results without the red test files that do not build or load: first the frozen ones, then
/// the new ones.
pub fn view_of<'f>(
    input: &GateInput,
    gate_runs: &'f GateRuns,
) -> Result<(ResultsView<'f>, UnbuiltTests<'f>), GateStop> {
    let GateInput { baseline, edits, .. } = input;
    let mut may_fail = baseline.unbuilt.clone();
    may_fail.retain(|file| !frozen::due_files(input).contains(file));
    let mut view = frozen::view_without(&may_fail, baseline, gate_runs)?;
    if !may_be_red(input) {
        return Ok((view, UnbuiltTests::default()));
    }
    let (mut files, others): (Vec<_>, Vec<_>) =
        edits.strengthened_files().into_iter().partition(|file| view.excluded.contains(file));
    files.retain(|_| input.expectations.phase == TddPhase::Red);
    let faults = baseline.new_faults(view.runs, &view.excluded);
    let is_masked = faults.is_empty() && is_masked_by_load_failure(input, view.runs);
    if others.is_empty() || !(is_masked || frozen::could_be_red(&faults)) {
        return Ok((view, UnbuiltTests { files, ..UnbuiltTests::default() }));
    }
    let had_tests = |file: &PathBuf| edits.old_and_new().any(|(old, _)| old.path == file);
    let confined =
        frozen::confined_to(&faults, &others).filter(|it| !is_masked && !it.iter().any(had_tests));
    let hides_results = confined.is_none();
    match confined {
        Some(confined) => {
            view.excluded.extend_from_slice(&confined);
            files.extend(confined);
        }
        None => {
            let old = gate_runs.in_copy(TestCopy::old_tests(&view.excluded))?;
            if !baseline.new_faults(old, &view.excluded).is_empty() {
                return Ok((view, UnbuiltTests::default()));
            }
            view.runs = old;
            files.extend(others);
        }
    }
    Ok((view, UnbuiltTests { files, faults, hides_results }))
}

/// Checks that the new tests pass or fail as the task requires.
pub fn check_new_tests(
    input: &GateInput,
    comparison: &Comparison,
    failing: &[&TestResult],
    unbuilt: &UnbuiltTests,
) -> Result<Option<Exception>, GateStop> {
    let failure = failures::of_tests(failing).or_else(|| failures::of_faults(&unbuilt.faults));
    let is_syntax_error = |(_, fault): &(&SuiteRun, &SuiteFault)| {
        let phrases = ["SyntaxError", "IndentationError", "unclosed delimiter", "expected one of"];
        phrases.iter().any(|phrase| fault.message.contains(phrase))
            && !fault.message.contains("export")
    };
    // A test that is frozen with a syntax error could never pass.
    if let Some(failure) = failure.clone()
        && (!may_be_red(input) || unbuilt.faults.iter().any(is_syntax_error))
    {
        return Err(failure.into());
    }
    if input.expectations.phase != TddPhase::Red {
        let files = unbuilt.files.iter().map(|file| file.display().to_string());
        let tests = failing.iter().map(|test| test.id.to_string()).chain(files).collect();
        return Ok(failure.map(|failure| Exception::MeantToFail { tests, refusal: failure.into() }));
    }
    let passing: Vec<_> =
        comparison.passing().filter(|(_, baseline_status)| baseline_status.is_none()).collect();
    let is_red = !failing.is_empty() || !unbuilt.files.is_empty();
    let was_done_before = input.diffs.is_empty()
        && (input.expectations.new_tests == NewTests::SomeFail
            || input.expectations.half == TddHalf::Red)
        && !input.baseline.frozen.is_empty();
    if !passing.is_empty() && (!is_red || input.expectations.new_tests == NewTests::AllFail) {
        let names = listed(passing.iter().map(|(test, _)| &test.id), 10);
        let message =
            format!("New tests must fail before the code is written, and these pass: {names}.");
        return Err(failures::of_gate(&message).into());
    }
    if !is_red && !was_done_before {
        return Err(failures::of_gate(
            "This step must add tests that fail, and no new test fails.",
        )
        .into());
    }
    Ok(None)
}

/// The files that hold the new tests that fail.
pub fn red_files(
    input: &GateInput,
    failing: &[&TestResult],
    unbuilt: &UnbuiltTests,
) -> Vec<PathBuf> {
    let mut files = unbuilt.files.clone();
    for test in failing {
        let written_in = input.edits.locate_new(&test.id).map(|it| it.path.to_owned());
        match written_in.or_else(|| test.id.file.clone()) {
            Some(file) => files.push(file),
            None => files.extend(input.edits.strengthened_files()),
        }
    }
    files.sort();
    files.dedup();
    files
}

/// Old tests that were edited in a file that does not build. Their new versions have not been run,
/// and the next task would trust them.
pub fn edits_in_unbuilt_files(input: &GateInput, unbuilt: &UnbuiltTests) -> Option<Exception> {
    let is_rewritten = |old: &ParsedTest, new: &ParsedTest| {
        let only_grew = old.is_whole_file && old.is_extended_by(new);
        unbuilt.hides_results && old.source.body != new.source.body && !only_grew
    };
    let rewritten = input
        .edits
        .old_and_new()
        .filter(|(old, new)| new.is_some_and(|new| is_rewritten(old, new)));
    let tests: Vec<_> = rewritten.map(|(old, _)| old.to_string()).collect();
    let paths = input.edits.altered_files();
    (!tests.is_empty()).then_some(Exception::BehaviourChanged { tests, paths, is_replaced: true })
}

/// Whether a red half keeps an old test file from loading, and the runner reports that as one
/// failed test in place of the file's own.
fn is_masked_by_load_failure(input: &GateInput, runs: &[SuiteRun]) -> bool {
    let GateInput { baseline, edits, .. } = input;
    let results = || runs.iter().flat_map(|run| &run.tests);
    let is_load_failure = |test: &TestResult| {
        baseline.baseline_status(&test.id).is_none() && edits.locate_new(&test.id).is_none()
    };
    input.expectations.half == TddHalf::Red
        && runs.iter().flat_map(failed).any(is_load_failure)
        && baseline
            .tests()
            .any(|(id, _)| edits.old_and_new_of(&id).is_some() && results().all(|it| it.id != id))
}
