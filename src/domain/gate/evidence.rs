//! Finds the tests that count as evidence for a task, and lists those that do not.

use super::edits::ParsedTest;
use super::{GateInput, GateRuns, TestCounts};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::assessment::Exception;
use super::baseline::BaselineStatus;
use super::comparison::Comparison;
use super::frozen::ResultsView;
use crate::domain::checks::TddPhase;
use crate::domain::evidence::{Evidence, EvidenceTest};
use crate::domain::spec::TaskKind;
use crate::domain::suite::{SuiteOutcome, SuiteRun, TestId, TestResult};
use crate::domain::test_source::family_of;
use crate::domain::text::listed;

const MAX_EVIDENCE_TESTS: usize = 500;
const MAX_EDITED_TESTS: usize = 60;

/// Whether old tests or their helpers gained assertions, or tests were added to a suite that reports only an exit
/// code.
pub fn adds_unreported_tests(
    input: &GateInput,
    comparison: &Comparison,
    runs: &[SuiteRun],
) -> bool {
    let gained_assertions = |(test, _): (&TestResult, _)| {
        let versions = input.edits.old_and_new_of(&test.id);
        versions.is_some_and(|(old, new)| {
            new.is_some_and(|new| new.assertions.len() > old.assertions.len())
        })
    };
    let with_stronger_helpers = input.edits.files_with_stronger_helpers();
    let is_in_stronger_file = |(test, _): (&TestResult, _)| {
        test.id.file.as_ref().is_some_and(|file| with_stronger_helpers.contains(&file.as_path()))
    };
    comparison.passing().any(is_in_stronger_file)
        || (!input.edits.strengthened_files().is_empty()
            && (runs.iter().any(|run| run.exit_code_only)
                || comparison.passing().any(gained_assertions)))
}

pub fn evidence(
    input: &GateInput,
    view: &ResultsView,
    comparison: &Comparison,
    added: &[&TestResult],
    exceptions: &[Exception],
) -> (Option<Evidence>, Vec<EvidenceTest>) {
    let passed = || view.runs.iter().filter(|run| run.outcome() == SuiteOutcome::Passed);
    if input.expectations.kind == TaskKind::Checkpoint {
        let has_known_failures =
            !comparison.failing(|it| it == Some(BaselineStatus::KnownFailure)).is_empty();
        let has_passes = passed().next().is_some() || comparison.passing().next().is_some();
        let is_tested = has_passes && !has_known_failures;
        return (is_tested.then_some(Evidence::Tested), evidence_tests(added, None::<&str>));
    }
    if input.diffs.is_empty() {
        return (None, Vec::new());
    }
    let had_failed = |run: &&SuiteRun| {
        let was_unbuilt = input.baseline.has_unbuilt_tests() && view.excluded.is_empty();
        let suite = input.baseline.suites.get(&run.suite);
        run.exit_code_only && suite.is_some_and(|it| was_unbuilt || !it.known_faults.is_empty())
    };
    let (mut fixed, mut fixed_suites) = (comparison.fixed(), Vec::new());
    if !input
        .diffs
        .iter()
        .any(|diff| may_control_exit_code(&diff.path) && !input.edits.touches(&diff.path))
    {
        fixed_suites.extend(passed().filter(had_failed).map(|run| run.command.clone()));
    }
    for exception in exceptions {
        match exception {
            Exception::BehaviourChanged { tests, is_replaced: true, .. } => {
                let is_changed = |id: &TestId| tests.contains(&id.to_string());
                let changed = comparison.entries.iter().filter(|it| is_changed(it.old_id()));
                fixed.extend(changed.map(|entry| entry.result));
            }
            // A test that was weakened or removed may be why the rest pass.
            _ => (fixed, fixed_suites) = (Vec::new(), Vec::new()),
        }
    }
    let evidence = match (fixed.is_empty() && fixed_suites.is_empty(), added.is_empty()) {
        (false, _) => Some(Evidence::Proven),
        (true, false) => Some(Evidence::Tested),
        (true, true) => None,
    };
    (evidence, evidence_tests(&[&fixed, added].concat(), fixed_suites))
}

/// Whether a file may control a suite's exit code. If it changed, a suite that now passes proves
/// nothing.
fn may_control_exit_code(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_driver_script =
        name.ends_with(".sh") && ["run", "check", "ci"].iter().any(|word| name.starts_with(word));
    is_driver_script || ["makefile", "justfile", "package.json"].contains(&name.as_str())
}

/// One entry for each test, with its generated cases merged, then one for each of `others`.
pub fn evidence_tests(
    tests: &[&TestResult],
    others: impl IntoIterator<Item = impl ToString>,
) -> Vec<EvidenceTest> {
    let mut evidence_tests: Vec<_> = (tests.iter())
        .map(|test| {
            let base_id = TestId { name: family_of(&test.id.name).to_owned(), ..test.id.clone() };
            EvidenceTest { test: base_id.to_string(), requirements: test.tag.requirements.clone() }
        })
        .chain(
            others
                .into_iter()
                .map(|it| EvidenceTest { test: it.to_string(), requirements: Vec::new() }),
        )
        .collect();
    evidence_tests.dedup();
    evidence_tests.truncate(MAX_EVIDENCE_TESTS);
    evidence_tests
}

/// Notes for the reviewer and the report: flaky tests, allowed failures, and new tests that are
/// not evidence.
pub fn result_notes(
    input: &GateInput,
    gate_runs: &GateRuns,
    view: &ResultsView,
    comparison: &Comparison,
    without_assertions: &[&TestResult],
) -> Vec<String> {
    let names =
        |tests: &[&TestResult]| tests.iter().map(|test| test.id.to_string()).collect::<Vec<_>>();
    let mut red =
        names(&comparison.failing(|baseline_status| baseline_status == Some(BaselineStatus::Red)));
    let excluded = view.excluded.iter().filter(|file| input.baseline.frozen.contains(file));
    red.extend(excluded.map(|file| file.display().to_string()));
    let mut known = names(
        &comparison
            .failing(|baseline_status| baseline_status == Some(BaselineStatus::KnownFailure)),
    );
    let is_allowed = |run: &&SuiteRun| run.faults.iter().any(|it| input.baseline.allows(run, it));
    known.extend(view.runs.iter().filter(is_allowed).map(|run| format!("`{}`", run.command)));
    let has_only_exit_code =
        input.expectations.phase != TddPhase::Red && view.runs.iter().any(|run| run.exit_code_only);
    let unconfirmed = input.edits.added().filter(|_| has_only_exit_code).map(ToString::to_string);
    let is_excused = |it: &&TestResult| {
        input.edits.new_source_of(&it.id).is_some_and(|it| it.is_expected_to_fail)
    };
    let silent: Vec<_> = without_assertions.iter().copied().filter(|it| !is_excused(it)).collect();
    let lists = [
        (
            "Flaky (failed, and passed when the same run was repeated)",
            gate_runs.flaky.iter().map(ToString::to_string).collect(),
        ),
        ("Frozen tests that still fail, which is allowed", red),
        ("Known failures that a person allowed", known),
        ("Not evidence, since they assert nothing", names(&silent)),
        ("Not evidence, since an exit code does not show that they ran", unconfirmed.collect()),
    ];
    let lists = lists.into_iter().filter(|(_, tests)| !tests.is_empty());
    lists.map(|(what, tests)| format!("{what}: {}.", listed(tests, 10))).collect()
}

/// For the reviewer: a line on each test that the task added or changed, with its result.
pub fn edited_tests(
    input: &GateInput,
    comparison: &Comparison,
    runs: &[SuiteRun],
) -> Option<String> {
    let edits = &input.edits;
    let is_changed = |(old, new): (&ParsedTest, Option<&ParsedTest>)| {
        new.is_some_and(|new| new.source.body != old.source.body)
    };
    let old_ids: HashMap<_, _> = (comparison.entries.iter())
        .map(|it| (&it.result.id, it.baseline_status.map(|_| it.old_id())))
        .collect();
    // By test, with its generated cases together.
    let mut tests: BTreeMap<String, (&str, TestCounts)> = BTreeMap::new();
    let mut reported = HashSet::new();
    for test in runs.iter().flat_map(|run| &run.tests) {
        let source = edits.locate_new(&test.id);
        reported.extend(source.map(std::ptr::from_ref));
        let how = match old_ids.get(&test.id) {
            _ if edits.old_and_new_of(&test.id).is_some_and(is_changed) => "changed",
            Some(None) => "new",
            Some(Some(old)) if edits.old_and_new_of(old).is_some_and(is_changed) => "changed",
            Some(Some(old)) if **old != test.id => "renamed",
            None if source.is_some() && edits.old_and_new_of(&test.id).is_none() => "new",
            _ => continue,
        };
        let id = TestId { name: family_of(&test.id.name).to_owned(), ..test.id.clone() };
        tests.entry(id.to_string()).or_insert((how, TestCounts::default())).1.add(&test.status);
    }

    let mut lines: Vec<_> =
        tests.iter().map(|(name, (how, counts))| format!("- {name} ({how}): {counts}")).collect();
    let changed = edits.old_and_new().filter(|it| is_changed(*it)).filter_map(|(_, new)| new);
    let written = edits.added().map(|it| (it, "new")).chain(changed.map(|it| (it, "changed")));
    let unreported = written.filter(|(test, _)| !reported.contains(&std::ptr::from_ref(*test)));
    lines.extend(unreported.map(|(test, how)| format!("- {test} ({how}): no result of its own")));

    let others = lines.len().saturating_sub(MAX_EDITED_TESTS);
    lines.truncate(MAX_EDITED_TESTS);
    lines.extend((others > 0).then(|| format!("- and {others} more")));
    (!lines.is_empty())
        .then(|| format!("\n\nTests that the task added or changed:\n{}\n", lines.join("\n")))
}
