//! The rules for new tests that fail: when they may, and when they must.

use std::path::PathBuf;

use super::assessment::Exception;
use super::baseline::failed;
use super::comparison::Comparison;
use super::copies::{GateRuns, GateStop, TestCopy};
use super::edits::Written;
use super::frozen::{self, View};
use super::input::{GateInput, NewTests};
use super::{TddHalf, failures};
use crate::domain::checks::TddPhase;
use crate::domain::spec::TaskKind;
use crate::domain::suite::{SuiteFault, SuiteRun, TestResult};
use crate::domain::text::listed;

/// New tests that fail as whole files, as they do until the code that they import exists.
#[derive(Default)]
pub struct Unbuilt<'f> {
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

/// The results with red tests that fail as whole files left out: first the frozen, then the new.
pub fn view_of<'f>(
    input: &GateInput,
    gate_runs: &'f GateRuns,
) -> Result<(View<'f>, Unbuilt<'f>), GateStop> {
    let GateInput { baseline, edits, .. } = input;
    let mut excused = baseline.unbuilt.clone();
    excused.retain(|file| !frozen::due_files(input).contains(file));
    let mut view = frozen::view_without(&excused, baseline, gate_runs)?;
    if !may_be_red(input) {
        return Ok((view, Unbuilt::default()));
    }
    let (mut files, others): (Vec<_>, Vec<_>) =
        edits.strengthened_files().into_iter().partition(|file| view.aside.contains(file));
    files.retain(|_| input.expectations.phase == TddPhase::Red);
    let faults = baseline.new_faults(view.runs, &view.aside);
    let is_masked = faults.is_empty() && is_masked_by_stand_in(input, view.runs);
    if others.is_empty() || !(is_masked || frozen::could_be_red(&faults)) {
        return Ok((view, Unbuilt { files, ..Unbuilt::default() }));
    }
    let held_tests = |file: &PathBuf| edits.fates().any(|(old, _)| old.path == file);
    let confined =
        frozen::confined_to(&faults, &others).filter(|it| !is_masked && !it.iter().any(held_tests));
    let hides_results = confined.is_none();
    match confined {
        Some(confined) => {
            view.aside.extend_from_slice(&confined);
            files.extend(confined);
        }
        None => {
            let old = gate_runs.in_copy(TestCopy::old_tests(&view.aside))?;
            if !baseline.new_faults(old, &view.aside).is_empty() {
                return Ok((view, Unbuilt::default()));
            }
            view.runs = old;
            files.extend(others);
        }
    }
    Ok((view, Unbuilt { files, faults, hides_results }))
}

/// Holds the new tests to what the task demands of them.
pub fn check_new_tests(
    input: &GateInput,
    comparison: &Comparison,
    failing: &[&TestResult],
    unbuilt: &Unbuilt,
) -> Result<Option<Exception>, GateStop> {
    let failure = failures::of_tests(failing).or_else(|| failures::of_faults(&unbuilt.faults));
    let is_misspelt = |(_, fault): &(&SuiteRun, &SuiteFault)| {
        let signs = ["SyntaxError", "IndentationError", "unclosed delimiter", "expected one of"];
        signs.iter().any(|sign| fault.message.contains(sign)) && !fault.message.contains("export")
    };
    // Frozen with a syntax error, a test could never pass.
    if let Some(failure) = failure.clone()
        && (!may_be_red(input) || unbuilt.faults.iter().any(is_misspelt))
    {
        return Err(failure.into());
    }
    if input.expectations.phase != TddPhase::Red {
        let files = unbuilt.files.iter().map(|file| file.display().to_string());
        let tests = failing.iter().map(|test| test.id.to_string()).chain(files).collect();
        return Ok(failure.map(|failure| Exception::MeantToFail { tests, refusal: failure.into() }));
    }
    let passing: Vec<_> = comparison.passing().filter(|(_, standing)| standing.is_none()).collect();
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
pub fn red_files(input: &GateInput, failing: &[&TestResult], unbuilt: &Unbuilt) -> Vec<PathBuf> {
    let mut files = unbuilt.files.clone();
    for test in failing {
        let written_in = input.edits.locate_now(&test.id).map(|it| it.path.to_owned());
        match written_in.or_else(|| test.id.file.clone()) {
            Some(file) => files.push(file),
            None => files.extend(input.edits.strengthened_files()),
        }
    }
    files.sort();
    files.dedup();
    files
}

/// Old tests that were edited in a file that does not build. What they now expect is untried, and
/// the next task would take it for granted.
pub fn hidden_rewrites(input: &GateInput, unbuilt: &Unbuilt) -> Option<Exception> {
    let is_rewritten = |old: &Written, new: &Written| {
        let only_grew = old.is_whole_file && old.is_extended_by(new);
        unbuilt.hides_results && old.source.body != new.source.body && !only_grew
    };
    let rewritten =
        input.edits.fates().filter(|(old, new)| new.is_some_and(|new| is_rewritten(old, new)));
    let tests: Vec<_> = rewritten.map(|(old, _)| old.to_string()).collect();
    let paths = input.edits.altered_files();
    (!tests.is_empty()).then_some(Exception::BehaviourChanged { tests, paths, is_replaced: true })
}

/// Whether a red half keeps an old test file from loading, and the runner reports that as one
/// failed test in place of the file's own.
fn is_masked_by_stand_in(input: &GateInput, runs: &[SuiteRun]) -> bool {
    let GateInput { baseline, edits, .. } = input;
    let results = || runs.iter().flat_map(|run| &run.tests);
    let stands_in = |test: &TestResult| {
        baseline.standing(&test.id).is_none() && edits.locate_now(&test.id).is_none()
    };
    input.expectations.half == TddHalf::Red
        && runs.iter().flat_map(failed).any(stands_in)
        && baseline
            .tests()
            .any(|(id, _)| edits.fate_of(&id).is_some() && results().all(|it| it.id != id))
}
