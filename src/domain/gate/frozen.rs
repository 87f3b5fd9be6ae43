//! The rules for frozen tests: they may fail until they are due, and no attempt may change them.

use std::path::{Path, PathBuf};

use super::baseline::{Baseline, BaselineStatus, is_in};
use super::comparison::Comparison;
use super::copies::{GateRuns, GateStop, TestCopy};
use super::edits::ParsedTest;
use super::input::{FrozenTestsDue, GateInput};
use super::{Refusal, failures};
use crate::domain::checks::TddPhase;
use crate::domain::suite::{FaultKind, Runner, SuiteFault, SuiteOutcome, SuiteRun};
use crate::domain::text::listed;

/// The results to judge by, and the files whose tests are missing from them.
pub struct ResultsView<'f> {
    pub runs: &'f [SuiteRun],
    pub excluded: Vec<PathBuf>,
}

/// Whether tests that are meant to fail could explain all of these faults.
pub fn could_be_red(faults: &[(&SuiteRun, &SuiteFault)]) -> bool {
    !faults.is_empty()
        && faults.iter().all(|(_, fault)| {
            !matches!(
                fault.kind,
                FaultKind::Timeout
                    | FaultKind::Prepare
                    | FaultKind::MissingRunner
                    | FaultKind::MissingFile
            )
        })
}

/// The files at fault, if they are all among `files` and kept no other file from running.
pub fn confined_to(faults: &[(&SuiteRun, &SuiteFault)], files: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let own_file = |(run, fault): &(&SuiteRun, &SuiteFault)| {
        let is_compiled = matches!(run.runner, Runner::Cargo | Runner::Nextest | Runner::Go);
        fault.file.clone().filter(|file| !is_compiled && files.contains(file))
    };
    faults.iter().map(own_file).collect()
}

/// The project's results, without those `may_fail` files that do not build or load.
pub fn view_without<'f>(
    may_fail: &[PathBuf],
    baseline: &Baseline,
    gate_runs: &'f GateRuns,
) -> Result<ResultsView<'f>, GateStop> {
    let faults = baseline.new_faults(&gate_runs.runs, &[]);
    if may_fail.is_empty() || !could_be_red(&faults) {
        return Ok(ResultsView { runs: &gate_runs.runs, excluded: Vec::new() });
    }
    Ok(match confined_to(&faults, may_fail) {
        Some(excluded) => ResultsView { runs: &gate_runs.runs, excluded },
        None => ResultsView {
            runs: gate_runs.in_copy(TestCopy::current(may_fail))?,
            excluded: may_fail.to_vec(),
        },
    })
}

/// The frozen files whose tests must all pass now.
pub fn due_files<'a>(input: &GateInput<'a>) -> &'a [PathBuf] {
    match input.expectations.due {
        FrozenTestsDue::None | FrozenTestsDue::Some => &[],
        FrozenTestsDue::Own if !input.baseline.just_frozen.is_empty() => {
            &input.baseline.just_frozen
        }
        FrozenTestsDue::Own | FrozenTestsDue::All => &input.baseline.frozen,
    }
}

/// Refuses an edit to a frozen test. Tests may be added beside it, and a test in a frozen file
/// that already passed is an ordinary one.
pub fn check_untouched(input: &GateInput) -> Result<(), GateStop> {
    let GateInput { baseline, edits, .. } = input;
    let is_frozen = |test: &ParsedTest| {
        let in_file =
            baseline.tests().filter(|(id, _)| id.file.as_deref().is_none_or(|f| f == test.path));
        let own = in_file
            .filter(|(id, _)| edits.old_and_new_of(id).is_some_and(|it| std::ptr::eq(it.0, test)));
        let baseline_statuses: Vec<_> = own.map(|(_, baseline_status)| baseline_status).collect();
        let is_unbuilt = baseline.unbuilt.iter().any(|file| file == test.path);
        baseline_statuses.contains(&BaselineStatus::Red)
            || (is_unbuilt && (baseline_statuses.is_empty() || test.is_whole_file))
    };
    let is_kept = |old: &ParsedTest, new: &ParsedTest| {
        let may_grow = old.is_whole_file && input.expectations.phase != TddPhase::Green;
        old.is_named_as(new)
            && (old.source.body == new.source.body || (may_grow && old.is_extended_by(new)))
    };
    let touched: Vec<_> = (edits.old_and_new())
        .filter(|(old, _)| baseline.frozen.iter().any(|file| file == old.path))
        .filter(|(old, new)| !new.is_some_and(|new| is_kept(old, new)) && is_frozen(old))
        .map(|(old, _)| old)
        .collect();
    if touched.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = touched.iter().map(ToString::to_string).collect();
    let mut undo: Vec<_> = touched.iter().map(|test| test.path.to_owned()).collect();
    undo.dedup();
    Err(refusal(&names, undo).into())
}

pub fn refusal(tests: &[String], undo: Vec<PathBuf>) -> Refusal {
    let remedy = "They have been put back. Make them pass by changing the code.";
    let failure =
        failures::of_tampering("Frozen tests were changed or kept from running", tests, remedy);
    Refusal::undoing(failure, undo)
}

/// Refuses while a frozen test that is due does not pass.
pub fn check_due(
    input: &GateInput,
    view: &ResultsView,
    comparison: &Comparison,
) -> Result<(), GateStop> {
    let due = due_files(input);
    let mut red =
        comparison.failing(|baseline_status| baseline_status == Some(BaselineStatus::Red));
    let lacks_progress =
        input.expectations.due == FrozenTestsDue::Some && comparison.fixed().is_empty();
    red.retain(|test| {
        lacks_progress || is_in(&test.id.file, due) || (test.id.file.is_none() && !due.is_empty())
    });
    if let Some(failure) = failures::of_tests(&red) {
        return Err(failure.into());
    }
    let unbuilt = due.iter().filter(|file| input.baseline.unbuilt.contains(file));
    let not_run: Vec<_> = unbuilt.filter(|file| !has_passed(file, view, comparison)).collect();
    if not_run.is_empty() {
        return Ok(());
    }
    let files = listed(not_run.iter().map(|file| file.display()), 10);
    let failure =
        failures::of_gate(&format!("The frozen tests in {files} did not run. They must pass."));
    let undo = input.edits.files_affecting_other_tests().map(Path::to_owned).collect();
    Err(Refusal::undoing(failure, undo).into())
}

/// The frozen files in which nothing fails any more.
pub fn promotable(input: &GateInput, view: &ResultsView, comparison: &Comparison) -> Vec<PathBuf> {
    let failing =
        comparison.failing(|baseline_status| baseline_status != Some(BaselineStatus::KnownFailure));
    let is_green = |file: &&PathBuf| {
        !view.excluded.contains(file)
            && !failing.iter().any(|test| test.id.file.as_ref().is_none_or(|it| it == *file))
            && has_passed(file, view, comparison)
    };
    input.baseline.frozen.iter().filter(is_green).cloned().collect()
}

fn has_passed(file: &Path, view: &ResultsView, comparison: &Comparison) -> bool {
    view.runs.iter().any(|run| run.exit_code_only && run.outcome() == SuiteOutcome::Passed)
        || comparison.passing().any(|(test, _)| test.id.file.as_deref().is_none_or(|it| it == file))
}

/// `runs` without the results of `files`, unless those cannot be told from the rest.
pub fn without_files(runs: &[SuiteRun], files: &[PathBuf]) -> Option<Vec<SuiteRun>> {
    confined_to(&Baseline::default().new_faults(runs, &[]), files)?;
    let mut runs = runs.to_vec();
    for run in &mut runs {
        if run.tests.iter().any(|test| test.id.file.is_none()) {
            return None;
        }
        run.tests.retain(|test| !is_in(&test.id.file, files));
        run.faults.clear();
    }
    Some(runs)
}
