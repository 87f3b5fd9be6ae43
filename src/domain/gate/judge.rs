//! Decides what the test results say of an attempt.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::assessment::{Assessment, Work};
use super::baseline::{Baseline, Standing, failed, lies_in};
use super::case::{Case, NewTests};
use super::comparison::Comparison;
use super::copies::{Facts, Halt};
use super::frozen::{self, View};
use super::witnesses::{adds_unreported_tests, evidence, remarks, witnesses};
use super::{
    Half, Refusal, RegistryChange, Tally, behaviour, environment, failures, property_runs, red,
    regressions,
};
use crate::domain::change::{is_lockfile, is_manifest};
use crate::domain::checks::Phase;
use crate::domain::evidence::Evidence;
use crate::domain::spec::TaskKind;
use crate::domain::suite::SuiteRun;

/// An attempt that the tests do not rule out.
#[derive(Debug, Clone)]
pub struct Judged {
    pub assessment: Assessment,
    /// The baseline of the next task, if this attempt completes its own.
    pub next: Baseline,
}

/// The refusal that the results of only some tests already call for.
pub fn early_refusal(case: &Case, runs: &[SuiteRun]) -> Option<Refusal> {
    let broken: Vec<_> =
        runs.iter().flat_map(failed).filter(|it| case.baseline.saw_pass(&it.id)).collect();
    failures::of_tests(&broken).map(Refusal::from)
}

/// Judges an attempt by the results of the whole suite.
pub fn judge(case: &Case, facts: &Facts) -> Result<Judged, Halt> {
    check_started(case, &facts.runs)?;
    frozen::check_untouched(case)?;
    let (view, unbuilt) = red::view_of(case, facts)?;
    let comparison = Comparison::new(case.baseline, view.runs, &case.edits, &view.aside);
    let removal = regressions::removal(case, &view, &comparison, unbuilt.hides_results);
    regressions::check_nothing_broke(case, &view, &comparison, removal.as_ref())?;
    frozen::check_due(case, &view, &comparison)?;

    let new_failures = comparison.failing(|standing| standing.is_none());
    let mut exceptions = Vec::from_iter(removal);
    exceptions.extend(red::check_new_tests(case, &comparison, &new_failures, &unbuilt)?);
    let mut notes =
        property_runs::check(case, &comparison).map_err(|failure| Halt::from(*failure))?;
    // A removal goes to a person at best, so no copy could change the outcome.
    let finding = match comparison.lost.is_empty() {
        true => behaviour::examine(case, facts, &view, &comparison)?,
        false => behaviour::Finding::default(),
    };
    notes.extend(finding.note);
    exceptions.extend(finding.exception.or_else(|| red::hidden_rewrites(case, &unbuilt)));

    let (passing, hollow): (Vec<_>, Vec<_>) = (comparison.passing())
        .filter_map(|(test, standing)| standing.is_none().then_some(test))
        .partition(|test| case.edits.written_now(&test.id).is_none_or(|it| it.has_assertion));
    let is_red = !new_failures.is_empty() || !unbuilt.files.is_empty();
    let added_tests =
        is_red || !passing.is_empty() || adds_unreported_tests(case, &comparison, view.runs);
    // An earlier task may have written these tests, which only a review can then confirm.
    let may_be_done = case.diffs.is_empty() && comparison.passing().next().is_some();
    if case.demands.new_tests == NewTests::Owed && !added_tests && !may_be_done {
        let message = "This task must add tests, and no new test that asserts something has run.";
        return Err(failures::of_gate(message).into());
    }
    let (evidence, witnesses) = match is_red {
        true => (
            Some(Evidence::Red),
            witnesses(&new_failures, unbuilt.files.iter().map(|it| it.display())),
        ),
        false => evidence(case, &view, &comparison, &passing, &exceptions),
    };
    notes.extend(remarks(case, facts, &view, &comparison, &hollow));

    let registry = RegistryChange {
        enter: red::red_files(case, &new_failures, &unbuilt),
        promote: if is_red { Vec::new() } else { frozen::promotable(case, &view, &comparison) },
    };
    let next = next_baseline(case, &view, &comparison, &registry, &unbuilt.files);
    let (results, work) = (Tally::lines(&facts.runs), work(case, is_red));
    let assessment =
        Assessment { evidence, witnesses, notes, results, work, exceptions, registry, added_tests };
    Ok(Judged { assessment, next })
}

/// A suite that cannot start is the machine's fault, unless the attempt changed what it needs.
fn check_started(case: &Case, runs: &[SuiteRun]) -> Result<(), Halt> {
    let Err(error) = environment::check_usable(runs) else { return Ok(()) };
    let is_needed = |path: &PathBuf| {
        is_manifest(path) || is_lockfile(path) || case.baseline.scripts.contains(path)
    };
    let mut faults = Baseline::default().new_faults(runs, &[]);
    faults.retain(|(_, fault)| environment::is_setup_fault(fault));
    match failures::of_faults(&faults) {
        Some(failure) if case.diffs.iter().any(|diff| is_needed(&diff.path)) => Err(failure.into()),
        _ => Err(error.into()),
    }
}

fn work(case: &Case, is_red: bool) -> Work {
    match case.demands.kind {
        _ if case.demands.half == Half::Red => Work::RedHalf,
        _ if is_red && case.demands.phase == Phase::Red => Work::FailingTests,
        _ if !case.diffs.is_empty() => Work::Changes,
        TaskKind::Checkpoint => Work::Checkpoint,
        TaskKind::Verify => Work::Verification,
        _ => Work::Missing,
    }
}

fn next_baseline(
    case: &Case,
    view: &View,
    comparison: &Comparison,
    registry: &RegistryChange,
    unbuilt: &[PathBuf],
) -> Baseline {
    let old = case.baseline;
    let mut next = Baseline::of_passing(view.runs, case.demands.min_property_runs);
    for entry in comparison.entries.iter().filter(|entry| !entry.passes()) {
        next.set(&entry.result.id, entry.standing.unwrap_or(Standing::Red));
    }
    for (id, standing) in old.tests().filter(|(id, _)| lies_in(&id.file, &view.aside)) {
        next.set(&id, standing);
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
        unbuilt: union(&view.aside, unbuilt),
        just_frozen: registry.enter.clone(),
        ..next
    }
}
