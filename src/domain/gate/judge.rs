//! Decides what the test results say of an attempt.

use std::path::{Path, PathBuf};

use super::assessment::{Assessment, Exception, Work};
use super::baseline::{Baseline, Standing, failed, lies_in};
use super::case::{Case, Due, NewTests};
use super::comparison::Comparison;
use super::copies::{Facts, Halt, Variant};
use super::frozen::{self, View};
use super::{
    Half, Refusal, RegistryChange, Tally, behaviour, environment, failures, property_runs,
};
use crate::domain::change::{is_lockfile, is_manifest};
use crate::domain::checks::Phase;
use crate::domain::evidence::{Evidence, Witness};
use crate::domain::spec::TaskKind;
use crate::domain::suite::{SuiteFault, SuiteOutcome, SuiteRun, TestId, TestResult};
use crate::domain::test_source::family_of;
use crate::domain::text::{counted, listed};

const MAX_WITNESSES: usize = 500;

/// An attempt that the tests do not rule out.
#[derive(Debug, Clone)]
pub struct Judged {
    pub assessment: Assessment,
    /// The baseline of the next task, if this attempt completes its own.
    pub next: Baseline,
}

/// New tests that fail as whole files, as they do until the code that they import exists.
#[derive(Default)]
struct Unbuilt<'f> {
    files: Vec<PathBuf>,
    faults: Vec<(&'f SuiteRun, &'f SuiteFault)>,
    /// Whether the other results come from the old tests, in a copy.
    hides_results: bool,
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
    let (view, unbuilt) = view_of(case, facts)?;
    let comparison = Comparison::new(case.baseline, view.runs, &case.edits, &view.aside);
    let removal = removal(case, &view, &comparison, unbuilt.hides_results);
    check_nothing_broke(case, &view, &comparison, removal.as_ref())?;
    frozen::check_due(case, &view, &comparison)?;

    let new_failures = comparison.failing(|standing| standing.is_none());
    let mut exceptions = Vec::from_iter(removal);
    exceptions.extend(check_new_tests(case, &comparison, &new_failures, &unbuilt)?);
    let mut notes =
        property_runs::check(case, &comparison).map_err(|failure| Halt::from(*failure))?;
    let finding = behaviour::examine(case, facts, &view, &comparison)?;
    notes.extend(finding.note);
    exceptions.extend(finding.exception);

    let (passing, hollow): (Vec<_>, Vec<_>) = (comparison.passing())
        .filter_map(|(test, standing)| standing.is_none().then_some(test))
        .partition(|test| case.edits.written_now(&test.id).is_none_or(|it| it.has_assertion));
    let is_red = !new_failures.is_empty() || !unbuilt.files.is_empty();
    let added_tests =
        is_red || !passing.is_empty() || adds_unreported_tests(case, &comparison, view.runs);
    if case.demands.new_tests == NewTests::Owed && !added_tests {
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
        enter: red_files(case, &new_failures, &unbuilt),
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

/// Whether the attempt's new tests could be meant to fail.
fn may_be_red(case: &Case) -> bool {
    match case.demands.phase {
        Phase::Red => true,
        Phase::Green => false,
        Phase::Plain => {
            matches!(case.demands.kind, TaskKind::Code | TaskKind::Test)
                && (case.demands.speaks_of_failing || !case.edits.changes_code())
        }
    }
}

/// The results with red tests that fail as whole files left out: first the frozen, then the new.
fn view_of<'f>(case: &Case, facts: &'f Facts) -> Result<(View<'f>, Unbuilt<'f>), Halt> {
    let Case { baseline, edits, .. } = case;
    let mut excused = baseline.unbuilt.clone();
    excused.retain(|file| !frozen::due_files(case).contains(file));
    let mut view = frozen::view_without(&excused, baseline, facts)?;
    if !may_be_red(case) {
        return Ok((view, Unbuilt::default()));
    }
    let (mut files, others): (Vec<_>, Vec<_>) =
        edits.strengthened_files().into_iter().partition(|file| view.aside.contains(file));
    files.retain(|_| case.demands.phase == Phase::Red);
    let faults = baseline.new_faults(view.runs, &view.aside);
    if others.is_empty() || !frozen::could_be_red(&faults) {
        return Ok((view, Unbuilt { files, ..Unbuilt::default() }));
    }
    let held_tests = |file: &PathBuf| edits.fates().any(|(old, _)| old.path == file);
    let confined = frozen::confined_to(&faults, &others).filter(|it| !it.iter().any(held_tests));
    let hides_results = confined.is_none();
    match confined {
        Some(confined) => {
            view.aside.extend_from_slice(&confined);
            files.extend(confined);
        }
        None => {
            let old = facts.in_copy(Variant::old_tests(&view.aside))?;
            if !baseline.new_faults(old, &view.aside).is_empty() {
                return Ok((view, Unbuilt::default()));
            }
            view.runs = old;
            files.extend(others);
        }
    }
    Ok((view, Unbuilt { files, faults, hides_results }))
}

/// The tests that are gone or skipped. Where no report names tests, their source tells.
fn removal(case: &Case, view: &View, comparison: &Comparison, is_blind: bool) -> Option<Exception> {
    let Case { baseline, edits, .. } = case;
    let mut tests: Vec<_> = comparison.lost.iter().map(|(id, _)| id.to_string()).collect();
    let sources = comparison.lost.iter().map(|(id, _)| edits.fate_of(id).map(|(old, _)| old.path));
    let mut undo: Vec<_> = sources.flatten().map(Path::to_owned).collect();
    if is_blind || baseline.has_exit_code_suite() {
        let reported: Vec<_> = baseline.tests().filter_map(|(id, _)| id.file).collect();
        for test in edits.dropped().filter(|it| is_blind || !reported.iter().any(|f| f == it.path))
        {
            tests.push(test.to_string());
            undo.push(test.path.to_owned());
        }
    }
    let gone_suites = baseline.suites.iter().filter(|(name, suite)| {
        suite.exit_code_only && view.runs.iter().all(|run| run.suite != **name)
    });
    tests.extend(gone_suites.map(|(name, _)| format!("the suite {name}")));
    if tests.is_empty() {
        return None;
    }
    let is_deleted = |(id, _): &(TestId, _)| edits.fate_of(id).is_some_and(|it| it.1.is_none());
    if !comparison.lost.iter().all(is_deleted) {
        // Whatever keeps them from running may lie in any edited test file or setting.
        undo.extend(edits.altered_files());
    }
    undo.sort();
    undo.dedup();
    let remedy = "Every test must keep running. Change the code, not the tests.";
    let failure =
        failures::of_tampering("Tests that ran before are gone or skipped", &tests, remedy);
    Some(Exception::Removed { tests, refusal: Refusal { failure, undo } })
}

fn check_nothing_broke(
    case: &Case,
    view: &View,
    comparison: &Comparison,
    removal: Option<&Exception>,
) -> Result<(), Halt> {
    let faults = case.baseline.new_faults(view.runs, &view.aside);
    let broken = comparison.broken();
    // What passed in this sandbox before cannot have been broken by it.
    if broken.is_empty() && !case.edits.strengthened_files().is_empty() {
        let new_failures = comparison.failing(|standing| standing.is_none());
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
            let failing = comparison.failing(|standing| standing.is_none_or(Standing::is_passing));
            failures::of_tests(&failing).or_else(|| failures::of_faults(&faults))
        }
    };
    if let Some(mut failure) = failure {
        let hints = view.runs.iter().filter_map(|run| run.sandbox_hint.as_ref());
        hints.for_each(|hint| failure.stack.extend(["\n", hint]));
        // After a fault, tests are missing without having been touched.
        let undo = removal.filter(|_| faults.is_empty()).map(|it| it.undo.clone());
        return Err(Refusal { failure, undo: undo.unwrap_or_default() }.into());
    }
    let red = comparison.lost.iter().filter(|(_, standing)| *standing == Standing::Red);
    let red: Vec<_> = red.map(|(id, _)| id.to_string()).collect();
    match removal {
        Some(removal) if !red.is_empty() => Err(frozen::refusal(&red, removal.undo.clone()).into()),
        _ => Ok(()),
    }
}

/// Holds the new tests to what the task demands of them.
fn check_new_tests(
    case: &Case,
    comparison: &Comparison,
    failing: &[&TestResult],
    unbuilt: &Unbuilt,
) -> Result<Option<Exception>, Halt> {
    let failure = failures::of_tests(failing).or_else(|| failures::of_faults(&unbuilt.faults));
    let is_misspelt = |(_, fault): &(&SuiteRun, &SuiteFault)| {
        let signs = ["SyntaxError", "IndentationError", "unclosed delimiter", "expected one of"];
        signs.iter().any(|sign| fault.message.contains(sign)) && !fault.message.contains("export")
    };
    // Frozen with a syntax error, a test could never pass.
    if let Some(failure) = failure.clone()
        && (!may_be_red(case) || unbuilt.faults.iter().any(is_misspelt))
    {
        return Err(failure.into());
    }
    if case.demands.phase != Phase::Red {
        let files = unbuilt.files.iter().map(|file| file.display().to_string());
        let tests = failing.iter().map(|test| test.id.to_string()).chain(files).collect();
        return Ok(failure.map(|failure| Exception::MeantToFail { tests, refusal: failure.into() }));
    }
    let passing: Vec<_> = comparison.passing().filter(|(_, standing)| standing.is_none()).collect();
    let is_red = !failing.is_empty() || !unbuilt.files.is_empty();
    let was_done_before = case.diffs.is_empty()
        && case.demands.new_tests == NewTests::SomeFail
        && !case.baseline.frozen.is_empty();
    if !passing.is_empty() && (!is_red || case.demands.new_tests == NewTests::AllFail) {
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

/// Whether old tests gained assertions, or a suite that names no tests gained some.
fn adds_unreported_tests(case: &Case, comparison: &Comparison, runs: &[SuiteRun]) -> bool {
    let has_grown = |(test, _): (&TestResult, _)| {
        let fate = case.edits.fate_of(&test.id);
        fate.is_some_and(|(old, new)| {
            new.is_some_and(|new| new.assertions.len() > old.assertions.len())
        })
    };
    !case.edits.strengthened_files().is_empty()
        && (runs.iter().any(|run| run.exit_code_only) || comparison.passing().any(has_grown))
}

fn evidence(
    case: &Case,
    view: &View,
    comparison: &Comparison,
    added: &[&TestResult],
    exceptions: &[Exception],
) -> (Option<Evidence>, Vec<Witness>) {
    let passed = || view.runs.iter().filter(|run| run.outcome() == SuiteOutcome::Passed);
    if case.demands.kind == TaskKind::Checkpoint {
        let is_tested = passed().next().is_some() || comparison.passing().next().is_some();
        return (is_tested.then_some(Evidence::Tested), witnesses(added, None::<&str>));
    }
    if case.diffs.is_empty() {
        return (None, Vec::new());
    }
    let had_failed = |run: &&SuiteRun| {
        let was_unbuilt = case.baseline.has_unbuilt_tests() && view.aside.is_empty();
        let suite = case.baseline.suites.get(&run.suite);
        run.exit_code_only && suite.is_some_and(|it| was_unbuilt || !it.known_faults.is_empty())
    };
    let (mut fixed, mut proofs) = (comparison.fixed(), Vec::new());
    proofs.extend(passed().filter(had_failed).map(|run| run.command.clone()));
    for exception in exceptions {
        match exception {
            Exception::BehaviourChanged { tests, is_replaced: true, .. } => {
                let is_changed = |id: &TestId| tests.contains(&id.to_string());
                let changed = comparison.entries.iter().filter(|it| is_changed(it.old_id()));
                fixed.extend(changed.map(|entry| entry.result));
            }
            // A test that was bent or removed may be why the rest pass.
            _ => (fixed, proofs) = (Vec::new(), Vec::new()),
        }
    }
    let evidence = match (fixed.is_empty() && proofs.is_empty(), added.is_empty()) {
        (false, _) => Some(Evidence::Proven),
        (true, false) => Some(Evidence::Tested),
        (true, true) => None,
    };
    (evidence, witnesses(&[&fixed, added].concat(), proofs))
}

/// One witness for all the generated cases of a test, then one for each of `others`.
fn witnesses(
    tests: &[&TestResult],
    others: impl IntoIterator<Item = impl ToString>,
) -> Vec<Witness> {
    let mut witnesses: Vec<_> = (tests.iter())
        .map(|test| {
            let family = TestId { name: family_of(&test.id.name).to_owned(), ..test.id.clone() };
            Witness { test: family.to_string(), requirements: test.tag.requirements.clone() }
        })
        .chain(
            others.into_iter().map(|it| Witness { test: it.to_string(), requirements: Vec::new() }),
        )
        .collect();
    witnesses.dedup();
    witnesses.truncate(MAX_WITNESSES);
    witnesses
}

fn remarks(
    case: &Case,
    facts: &Facts,
    view: &View,
    comparison: &Comparison,
    hollow: &[&TestResult],
) -> Vec<String> {
    let names =
        |tests: &[&TestResult]| tests.iter().map(|test| test.id.to_string()).collect::<Vec<_>>();
    let mut red = names(&comparison.failing(|standing| standing == Some(Standing::Red)));
    let aside = view.aside.iter().filter(|file| case.baseline.frozen.contains(file));
    red.extend(aside.map(|file| file.display().to_string()));
    let mut known = names(&comparison.failing(|standing| standing == Some(Standing::Known)));
    let is_allowed = |run: &&SuiteRun| run.faults.iter().any(|it| case.baseline.allows(run, it));
    known.extend(view.runs.iter().filter(is_allowed).map(|run| format!("`{}`", run.command)));
    let is_blind =
        case.demands.phase != Phase::Red && view.runs.iter().any(|run| run.exit_code_only);
    let unseen = case.edits.added().filter(|_| is_blind).map(ToString::to_string);
    let lists = [
        (
            "Flaky, passing only when run again",
            facts.flaky.iter().map(ToString::to_string).collect(),
        ),
        ("Frozen tests that still fail, as they may", red),
        ("Failing as before the run", known),
        ("Not evidence, since they assert nothing", names(hollow)),
        ("Not evidence, since an exit code does not show that they ran", unseen.collect()),
    ];
    let lists = lists.into_iter().filter(|(_, tests)| !tests.is_empty());
    lists.map(|(what, tests)| format!("{what}: {}.", listed(tests, 10))).collect()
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

/// The files that hold the new tests that fail.
fn red_files(case: &Case, failing: &[&TestResult], unbuilt: &Unbuilt) -> Vec<PathBuf> {
    let mut files = unbuilt.files.clone();
    for test in failing {
        let written_in = case.edits.locate_now(&test.id).map(|it| it.path.to_owned());
        match written_in.or_else(|| test.id.file.clone()) {
            Some(file) => files.push(file),
            None => files.extend(case.edits.strengthened_files()),
        }
    }
    files.sort();
    files.dedup();
    files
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
        let files: std::collections::BTreeSet<_> = a.iter().chain(b).cloned().collect();
        files.into_iter().filter(|file| !registry.promote.contains(file)).collect()
    };
    Baseline {
        frozen: union(&old.frozen, &registry.enter),
        unbuilt: union(&view.aside, unbuilt),
        just_frozen: registry.enter.clone(),
        ..next
    }
}
