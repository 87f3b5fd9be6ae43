//! Judges an attempt by its test results.

use super::evidence::{
    adds_unreported_tests, edited_tests, evidence, evidence_tests, result_notes,
};
use super::{
    Refusal, RegistryChange, TddHalf, TestCounts, behaviour, doubts, environment, failures,
    generated, property_runs, red, regressions,
};
use std::collections::BTreeSet;
use std::path::PathBuf;

use super::assessment::{Assessment, ReviewScope};
use super::baseline::{Baseline, BaselineStatus, failed, is_in};
use super::comparison::Comparison;
use super::copies::{GateRuns, GateStop};
use super::frozen::{self, ResultsView};
use super::input::{GateInput, NewTests};
use super::own_tests::OwnTests;
use crate::domain::change::{declares_dependencies, is_lockfile};
use crate::domain::checks::TddPhase;
use crate::domain::evidence::{Evidence, RenamedTest};
use crate::domain::spec::TaskKind;
use crate::domain::suite::SuiteRun;

/// An attempt that passed the gate's test rules. It may still need a review.
#[derive(Debug, Clone)]
pub struct GatePass {
    pub assessment: Assessment,
    /// The baseline of the next task, if this attempt completes the current one.
    pub next: Baseline,
    /// The tests whose strength is to be measured.
    pub own_tests: OwnTests,
}

/// Refuses on a partial run, if a test that passed in the baseline now fails.
pub fn early_refusal(input: &GateInput, runs: &[SuiteRun]) -> Option<Refusal> {
    let broken: Vec<_> =
        runs.iter().flat_map(failed).filter(|it| input.baseline.saw_pass(&it.id)).collect();
    failures::of_tests(&broken).map(Refusal::from)
}

/// Judges an attempt by the results of the whole suite.
pub fn judge(input: &GateInput, gate_runs: &GateRuns) -> Result<GatePass, GateStop> {
    check_started(input, &gate_runs.runs)?;
    frozen::check_untouched(input)?;
    let (view, unbuilt) = red::view_of(input, gate_runs)?;
    let mut comparison = Comparison::new(input.baseline, view.runs, &input.edits, &view.excluded);
    let fewer_cases = generated::take_lost_cases(input, gate_runs, &view, &mut comparison)?;
    let removal = regressions::removal(input, &view, &comparison, unbuilt.hides_results);
    regressions::check_nothing_broke(input, &view, &comparison, removal.as_ref())?;
    frozen::check_due(input, &view, &comparison)?;

    let new_failures = comparison.failing(|baseline_status| baseline_status.is_none());
    let mut exceptions = Vec::from_iter(removal.into_iter().chain(fewer_cases));
    exceptions.extend(red::check_new_tests(input, &comparison, &new_failures, &unbuilt)?);
    let mut notes =
        property_runs::check(input, &comparison).map_err(|failure| GateStop::from(*failure))?;
    // Removed tests are refused or go to a person anyway, so the old tests need not be run on
    // the new code.
    let finding = match comparison.lost.is_empty() {
        true => behaviour::check(input, gate_runs, &view, &comparison)?,
        false => behaviour::BehaviourFinding::default(),
    };
    notes.extend(finding.note);
    exceptions.extend(finding.exception.or_else(|| red::edits_in_unbuilt_files(input, &unbuilt)));

    let (passing, without_assertions): (Vec<_>, Vec<_>) = (comparison.passing())
        .filter_map(|(test, baseline_status)| baseline_status.is_none().then_some(test))
        .partition(|test| input.edits.can_be_evidence(&test.id));
    let is_red = !new_failures.is_empty() || !unbuilt.files.is_empty();
    let added_tests =
        is_red || !passing.is_empty() || adds_unreported_tests(input, &comparison, view.runs);
    // An earlier task may have written these tests, which only a review can then confirm.
    let may_be_done = input.diffs.is_empty() && comparison.passing().next().is_some();
    if input.expectations.new_tests == NewTests::Required && !added_tests && !may_be_done {
        let message = "This task must add tests, and no new test that asserts something has run.";
        return Err(failures::of_gate(message).into());
    }
    let (evidence, evidence_tests) = match is_red {
        true => (
            Some(Evidence::Red),
            evidence_tests(&new_failures, unbuilt.files.iter().map(|it| it.display())),
        ),
        false => evidence(input, &view, &comparison, &passing, &exceptions),
    };
    notes.extend(result_notes(input, gate_runs, &view, &comparison, &without_assertions));

    let registry = RegistryChange {
        enter: red::red_files(input, &new_failures, &unbuilt),
        promote: if is_red { Vec::new() } else { frozen::promotable(input, &view, &comparison) },
    };
    let next = next_baseline(input, &view, &comparison, &registry, &unbuilt.files);
    let mut results = TestCounts::lines(&gate_runs.runs);
    results.extend(edited_tests(input, &comparison, view.runs));
    let renamed = comparison.entries.iter();
    let renamed = renamed.filter_map(|it| Some((it.renamed_from.as_ref()?, &it.result.id)));
    let assessment = Assessment {
        evidence,
        evidence_tests,
        notes,
        results,
        review_scope: review_scope(input, is_red),
        exceptions,
        registry,
        added_tests,
        strength: None,
        unmeasured: None,
        doubts: doubts::of(input),
        renamed_tests: RenamedTest::list(renamed),
    };
    let has_own_tests =
        !is_red && !input.diffs.is_empty() && input.expectations.kind != TaskKind::Checkpoint;
    let own_tests =
        if has_own_tests { OwnTests::of(input, &comparison) } else { OwnTests::default() };
    Ok(GatePass { assessment, next, own_tests })
}

/// A suite that cannot start is the environment's fault, unless the attempt changed what it needs.
fn check_started(input: &GateInput, runs: &[SuiteRun]) -> Result<(), GateStop> {
    let Err(error) = environment::check_usable(runs) else { return Ok(()) };
    let is_needed = |path: &PathBuf| {
        declares_dependencies(path) || is_lockfile(path) || input.baseline.scripts.contains(path)
    };
    let mut faults = Baseline::default().new_faults(runs, &[]);
    faults.retain(|(_, fault)| environment::is_setup_fault(fault));
    match failures::of_faults(&faults) {
        Some(failure) if input.diffs.iter().any(|diff| is_needed(&diff.path)) => {
            Err(failure.into())
        }
        _ => Err(error.into()),
    }
}

fn review_scope(input: &GateInput, is_red: bool) -> ReviewScope {
    match input.expectations.kind {
        _ if input.expectations.half == TddHalf::Red => ReviewScope::RedHalf,
        _ if is_red && input.expectations.phase == TddPhase::Red => ReviewScope::FailingTests,
        _ if !input.diffs.is_empty() => ReviewScope::Changes,
        TaskKind::Checkpoint => ReviewScope::Checkpoint,
        TaskKind::Verify => ReviewScope::Verification,
        _ => ReviewScope::MissingChanges,
    }
}

fn next_baseline(
    input: &GateInput,
    view: &ResultsView,
    comparison: &Comparison,
    registry: &RegistryChange,
    unbuilt: &[PathBuf],
) -> Baseline {
    let old = input.baseline;
    let mut next = Baseline::of_passing(view.runs, input.expectations.min_property_runs);
    for entry in comparison.entries.iter().filter(|entry| !entry.passes()) {
        next.set(&entry.result.id, entry.baseline_status.unwrap_or(BaselineStatus::Red));
    }
    for (id, baseline_status) in old.tests().filter(|(id, _)| is_in(&id.file, &view.excluded)) {
        next.set(&id, baseline_status);
    }
    for run in view.runs {
        run.faults.iter().filter(|it| old.allows(run, it)).for_each(|it| next.allow(run, it));
    }
    let union = |a: &[PathBuf], b: &[PathBuf]| {
        let files: BTreeSet<_> = a.iter().chain(b).cloned().collect();
        files.into_iter().filter(|file| !registry.promote.contains(file)).collect()
    };
    Baseline {
        frozen: union(&old.frozen, &registry.enter),
        unbuilt: union(&view.excluded, unbuilt),
        just_frozen: registry.enter.clone(),
        ..next
    }
}
