//! Attempts that leave the old tests' source alone.

use proptest::prelude::*;

use super::*;
use crate::domain::failure::FailureSource;
use crate::domain::testing::seeded;

fn counted(runs: PropertyRuns) -> SuiteRun {
    let mut run = suite("a/holds");
    run.tests[0].property_runs = Some(runs);
    run
}

#[test]
fn evidence_is_the_strongest_that_the_tests_give() {
    let plain = TestAttempt::after(suite("a/adds")).changing_code();
    assert_eq!(plain.evidence(suite("a/adds")), Evidence::Reviewed);
    let adding = plain.clone().edits("b.test.js", "", SUBTRACTS);
    assert_eq!(adding.evidence(suite("a/adds b/subtracts")), Evidence::Tested);
    assert_eq!(adding.evidence(suite("a/adds")), Evidence::Reviewed, "no suite ran it");
    assert_eq!(adding.evidence(suite("a/adds b/~subtracts")), Evidence::Reviewed);
    let without_assertions =
        plain.edits("b.test.js", "", "it('runs', () => { add(1, 2); expect(1).toBe(1); })");
    assert_eq!(without_assertions.evidence(suite("a/adds b/runs")), Evidence::Reviewed);
    let known = TestAttempt::after(suite("a/-adds a/-other")).changing_code();
    assert_eq!(known.evidence(suite("a/adds a/-other")), Evidence::Proven);
    assert_eq!(
        TestAttempt::after(suite("")).changing_code().evidence(suite("")),
        Evidence::Reviewed
    );
}

#[test]
fn a_known_failure_may_stay_but_may_not_vanish() {
    let attempt = TestAttempt::after(suite("a/adds a/-other")).changing_code();
    assert_eq!(attempt.evidence(suite("a/adds a/-other")), Evidence::Reviewed);
    assert!(attempt.refused(suite("a/adds a/~other")).failure.message.contains("other"));
}

#[test]
fn a_red_baseline_names_the_failures_that_are_not_frozen() {
    let run = suite("a/adds a/-broken b/-red");
    let Err(GateStop::Error(error)) = baseline_of(run, &["b.test.js"], RedPolicy::Stop) else {
        panic!()
    };
    assert_eq!(error.code, ErrorCode::RedBaseline);
    assert!(error.message.ends_with("starts: a.test.js::broken"), "{error}");
    let unbuilt = with_fault(suite("a/adds"), FaultKind::Build, Some("b.test.js"));
    assert!(baseline_of(unbuilt.clone(), &["b.test.js"], RedPolicy::Stop).is_ok());
    let Err(GateStop::Error(error)) = baseline_of(unbuilt, &[], RedPolicy::Stop) else { panic!() };
    assert!(error.message.ends_with("b.test.js (it went wrong)"), "{error}");
}

#[test]
fn an_exit_code_proves_a_fix_but_not_that_a_new_test_ran() {
    assert_eq!(TestAttempt::after(exits(1)).changing_code().evidence(exits(0)), Evidence::Proven);
    let attempt = TestAttempt::after(exits(0)).changing_code();
    assert_eq!(attempt.refused(exits(1)).failure.source, FailureSource::Test);
    let approval = attempt.edits("b.test.js", "", SUBTRACTS).conclude(exits(0), None).unwrap();
    assert_eq!((approval.evidence, approval.added_tests), (Evidence::Reviewed, true));
}

#[test]
fn a_task_that_requires_tests_must_add_one_that_asserts() {
    let mut attempt = TestAttempt::after(suite("a/adds"))
        .for_task("- [ ] 1. Write unit tests for sums", TddHalf::Whole);
    attempt.expectations = attempt.expectations.requiring_tests();
    let without_assertions = attempt.clone().edits("b.test.js", "", "it('runs', () => {})");
    assert!(
        without_assertions
            .refused(suite("a/adds b/runs"))
            .failure
            .message
            .contains("must add tests")
    );
    let honest = attempt.edits("b.test.js", "", SUBTRACTS);
    assert_eq!(honest.evidence(suite("a/adds b/subtracts")), Evidence::Tested);
}

#[test]
fn the_environment_is_blamed_only_for_what_the_attempt_cannot_have_caused() {
    let attempt = TestAttempt::after(suite("a/adds")).changing_code();
    let unprepared = with_fault(suite(""), FaultKind::Prepare, None);
    assert_eq!(attempt.error(unprepared.clone()), ErrorCode::PrepareFailed);
    assert_eq!(
        attempt.error(with_fault(suite(""), FaultKind::MissingRunner, None)),
        ErrorCode::NoSuite
    );
    let at_fault = attempt.clone().edits("package.json", "{}", r#"{"dependencies":{"nope":"1"}}"#);
    assert_eq!(at_fault.refused(unprepared).failure.source, FailureSource::Build);

    let hinted =
        |results| SuiteRun { sandbox_hint: Some("Set network = true.".into()), ..suite(results) };
    let adding = attempt.edits("b.test.js", "", SUBTRACTS);
    assert_eq!(adding.error(hinted("a/adds b/-subtracts")), ErrorCode::Sandbox);
    assert!(
        adding.refused(hinted("a/-adds b/subtracts")).failure.stack.ends_with("network = true.")
    );
}

#[test]
fn an_ordinary_test_gets_one_rerun_and_a_counterexample_none() {
    let mut runs = [suite("a/-adds a/-other a/-red")];
    let candidates = rerun_candidates(&runs, |id| id.name == "red");
    let flaky = mark_flaky(&mut runs, &candidates, &[suite("a/adds a/-other a/red")]);
    assert_eq!(flaky, [runs[0].tests[0].id.clone()]);
    assert_eq!(runs, [suite("a/adds a/-other a/-red")]);

    let falsified = TestFailure { counterexample: Some("[0]".into()), ..TestFailure::default() };
    runs[0].tests[1].status = TestStatus::Failed(falsified);
    assert_eq!(rerun_candidates(&runs, |_| false), []);
}

#[test]
fn p20_a_lower_count_applies_only_if_a_person_asked_for_it() {
    let requested = |tasks: &str, user_text: &str| {
        let spec = Spec::from_tasks_text(tasks);
        let settings = GateSettings::default();
        Expectations::of(&spec, &spec.tasks[0], TddHalf::Whole, &settings, user_text)
            .requested_property_runs
    };
    for (detail, count) in [
        ("Use `numRuns: 20`", Some(20)),
        ("Run 25 iterations, as it is slow", Some(25)),
        ("Set max_examples=10", Some(10)),
        ("Minimum 100 iterations", None),
        ("Run 1,000 cases", None),
        ("Use numRuns: 0", None),
        ("Property 3 runs on each commit", None),
    ] {
        let tasks = format!("- [ ] 1. Write a property test\n  - {detail}\n");
        assert_eq!(requested(&tasks, &tasks), count, "{detail}");
        assert_eq!(requested(&tasks, "- [ ] 1. Write a property test"), None, "{detail}");
    }
    let elsewhere = "- [ ] 1. Add 3 test cases\n- [ ] 2. Write a property test with 5 runs\n";
    assert_eq!(requested(elsewhere, elsewhere), None);
}

#[test]
fn p20_an_exhausted_or_unknown_or_inherited_count_does_not_block() {
    let adding = TestAttempt::after(suite("")).changing_code();
    assert_eq!(adding.evidence(counted(PropertyRuns::Exhausted(2))), Evidence::Tested);
    let notes = adding.conclude(counted(PropertyRuns::Unknown), None).unwrap().notes;
    assert_eq!(notes, ["The number of cases is not known for a.test.js::holds."]);
    let too_few = counted(PropertyRuns::Counted(5));
    assert_eq!(
        TestAttempt::after(too_few.clone()).changing_code().evidence(too_few.clone()),
        Evidence::Reviewed
    );
    let lowered =
        TestAttempt::after(counted(PropertyRuns::Counted(100))).changing_code().refused(too_few);
    assert!(lowered.failure.message.contains("ran 5 cases"));
}

proptest! {
    #![proptest_config(seeded())]

    /// Whichever files changed, every test that passed before must run and pass.
    #[test]
    fn p16_changed_code_passes_only_if_every_test_ran_and_passed(
        outcomes in prop::collection::vec(prop::sample::select(&["", "", "", "", "-", "~", "gone"][..]), 1..6),
        changed in "(src/|lib/|docs/)?[a-z]{1,6}\\.(js|py|md)",
    ) {
        let names = |outcomes: &[&str]| -> String {
            let tests = outcomes.iter().enumerate().filter(|(_, outcome)| **outcome != "gone");
            tests.map(|(index, outcome)| format!("f{}/{outcome}t{index} ", index % 2)).collect()
        };
        let attempt = TestAttempt::after(suite(&names(&vec![""; outcomes.len()]))).edits(&changed, "old", "new");
        let passes = attempt.conclude(suite(&names(&outcomes)), None).is_ok();
        prop_assert_eq!(passes, outcomes.iter().all(|outcome| outcome.is_empty()));
    }

    /// A test task's tests are of both kinds, and either kind can refuse it.
    #[test]
    fn p17_a_test_task_needs_its_unit_and_its_property_tests_to_pass(unit: bool, property: bool, count in 90..110_u64) {
        let mark = |passes| if passes { "" } else { "-" };
        let mut run = suite(&format!("a/{}adds a/{}commutes", mark(unit), mark(property)));
        run.tests[1].property_runs = Some(PropertyRuns::Counted(count));
        let attempt = TestAttempt::after(suite("")).for_task("- [ ] 1. Write tests for add\n", TddHalf::Whole);
        let approval = attempt.edits("a.test.js", "", ADDS).conclude(run, None).ok();
        prop_assert_eq!(approval.is_some(), unit && property && count >= 100);
        prop_assert!(approval.is_none_or(|it| it.evidence_tests.len() == 2));
    }

    #[test]
    fn p19_p21_a_failure_carries_the_tests_name_message_stack_and_tag(
        name in "[a-z]{1,20}", message in "[a-z][a-z ]{0,200}[a-z]", stack in "[a-z:\n ]{0,2000}",
        is_new: bool,
    ) {
        let mut run = suite(&format!("a/{name}"));
        let attempt = TestAttempt::after(if is_new { suite("") } else { run.clone() }).changing_code();
        let cause = TestFailure { counterexample: Some("[1]".into()), seed: Some("7".into()), ..TestFailure::new(&message, &stack) };
        let tag = TestTag { property: Some("Property 9".into()), requirements: vec!["2.7".into()], ..TestTag::default() };
        (run.tests[0].status, run.tests[0].tag) = (TestStatus::Failed(cause), tag.clone());

        let failure = attempt.refused(run).failure;
        prop_assert_eq!(failure.failed_test, Some(format!("a.test.js::{name}")));
        prop_assert!(failure.message.ends_with(&message));
        prop_assert_eq!((failure.stack, failure.tag), (stack, tag));
        prop_assert_eq!((failure.counterexample.as_deref(), failure.seed.as_deref()), (Some("[1]"), Some("7")));
    }

    #[test]
    fn p20_a_new_property_test_counts_only_with_enough_cases(
        count in prop_oneof![0..200_u64, 99..=100_u64], requested in prop::option::of(1..100_u64),
    ) {
        let mut attempt = TestAttempt::after(suite("")).changing_code();
        attempt.expectations.requested_property_runs = requested;
        let approval = attempt.conclude(counted(PropertyRuns::Counted(count)), None).ok();
        prop_assert_eq!(approval.is_some(), count >= requested.unwrap_or(100));
        prop_assert!(approval.is_none_or(|it| it.notes.is_empty() == (count >= 100)));
    }
}
