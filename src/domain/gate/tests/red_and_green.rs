//! Tests that are meant to fail, from the task that writes them to the one that passes them.

use super::*;

const TASK: &str = "- [ ] 1. Implement subtraction";
const BUG: &str =
    "- [ ] 1. Write bug condition exploration test\n  - This test MUST FAIL on unfixed code";

fn writing_red(tasks: &str, half: TddHalf) -> TestAttempt {
    TestAttempt::after(suite("a/adds")).for_task(tasks, half).edits("b.test.js", "", SUBTRACTS)
}

fn frozen() -> Baseline {
    writing_red(TASK, TddHalf::Red).judge(suite("a/adds b/-subtracts")).unwrap().next
}

#[test]
fn red_tests_enter_the_registry_if_they_fail_and_the_baseline_passes() {
    let red = writing_red(TASK, TddHalf::Red);
    let approval = red.conclude(suite("a/adds b/-subtracts"), None).unwrap();
    assert_eq!(approval.evidence, Evidence::Red);
    assert_eq!(
        approval.registry,
        RegistryChange { enter: vec!["b.test.js".into()], promote: vec![] }
    );
    for results in
        ["a/adds b/subtracts", "a/-adds b/-subtracts", "a/adds", "a/adds b/-subtracts b/more"]
    {
        assert!(red.conclude(suite(results), Some(WARRANT)).is_err(), "{results}");
    }
    assert_eq!(
        writing_red(BUG, TddHalf::Whole).evidence(suite("a/adds b/-subtracts b/more")),
        Evidence::Red
    );
}

#[test]
fn a_red_test_that_does_not_compile_has_the_baseline_run_without_it() {
    let cargo = |run| SuiteRun { runner: Runner::Cargo, ..run };
    let broken = || cargo(with_fault(suite(""), FaultKind::Build, Some("b.test.js")));
    let red = writing_red(TASK, TddHalf::Red);
    assert!(red.clone().in_copy(CopyKind::OldTests, broken()).conclude(broken(), None).is_err());
    assert!(
        red.clone().in_copy(CopyKind::OldTests, suite("a/-adds")).conclude(broken(), None).is_err()
    );
    let next = red.in_copy(CopyKind::OldTests, suite("a/adds")).judge(broken()).unwrap().next;

    let between = TestAttempt::from(next.clone()).changing_code();
    assert_eq!(
        between.clone().in_copy(CopyKind::Current, suite("a/adds")).evidence(broken()),
        Evidence::Reviewed
    );
    assert!(between.in_copy(CopyKind::Current, suite("a/-adds")).conclude(broken(), None).is_err());
    let green = TestAttempt::from(next).for_task(TASK, TddHalf::Green).changing_code();
    assert!(green.refused(broken()).failure.message.contains("does not build"));
    assert!(green.refused(suite("a/adds")).failure.message.contains("did not run"));
    assert_eq!(green.evidence(suite("a/adds b/subtracts")), Evidence::Proven);
}

#[test]
fn a_red_test_with_a_syntax_error_is_not_frozen() {
    let mut run = with_fault(suite("a/adds"), FaultKind::Build, Some("b.test.js"));
    assert_eq!(writing_red(TASK, TddHalf::Red).evidence(run.clone()), Evidence::Red);
    run.faults[0].message = "SyntaxError: Unexpected token".into();
    assert!(writing_red(TASK, TddHalf::Red).refused(run).failure.message.contains("SyntaxError"));
}

#[test]
fn a_file_that_does_not_build_hides_no_edit_of_an_old_test() {
    let unbuilt = || with_fault(suite(""), FaultKind::Build, Some("a.test.js"));
    let red = |after: &str| {
        let attempt = TestAttempt::after(suite("a/adds")).for_task(TASK, TddHalf::Red);
        attempt
            .edits("a.test.js", ADDS, &format!("{after}{SUBTRACTS}"))
            .in_copy(CopyKind::OldTests, suite("a/adds"))
    };
    assert_eq!(red(ADDS).evidence(unbuilt()), Evidence::Red);
    assert_eq!(red(&ADDS.replace('3', "4")).severity(unbuilt(), None), Some(Severity::High));
    assert_eq!(undone(&red("").refused(unbuilt())), ["a.test.js"]);
}

#[test]
fn frozen_tests_may_fail_until_they_are_due_and_are_then_promoted() {
    let (failing, passing) = (|| suite("a/adds b/-subtracts"), || suite("a/adds b/subtracts"));
    let mut plain = TestAttempt::from(frozen()).changing_code();
    assert_eq!(plain.conclude(failing(), None).unwrap().registry, RegistryChange::default());
    let approval = plain.conclude(passing(), None).unwrap();
    assert_eq!(
        (approval.evidence, approval.registry.promote),
        (Evidence::Proven, vec!["b.test.js".into()])
    );
    assert_eq!(
        plain.judge(passing()).unwrap().next,
        baseline_of(passing(), &[], RedPolicy::Stop).unwrap()
    );

    assert!(
        plain.clone().for_task(TASK, TddHalf::Green).conclude(failing(), Some(WARRANT)).is_err()
    );
    plain.expectations = plain.expectations.for_last_task();
    assert!(plain.conclude(failing(), Some(WARRANT)).is_err());
}

#[test]
fn a_green_task_followed_by_another_only_has_to_make_progress() {
    let baseline = baseline_of(suite("b/-one b/-two"), &["b.test.js"], RedPolicy::Stop).unwrap();
    let green =
        |tasks| TestAttempt::from(baseline.clone()).for_task(tasks, TddHalf::Whole).changing_code();
    let first_of_two = green("- [ ] GREEN-1 Do one\n- [ ] GREEN-2 Do two\n");
    assert_eq!(first_of_two.evidence(suite("b/one b/-two")), Evidence::Proven);
    assert!(first_of_two.conclude(suite("b/-one b/-two"), None).is_err());
    let only = green("- [ ] GREEN-1 Do one\n- [ ] RED-2 Test more\n- [ ] GREEN-2 Do more\n");
    assert!(only.conclude(suite("b/one b/-two"), None).is_err());
}

#[test]
fn a_warrant_does_not_allow_editing_a_frozen_test() {
    let passing = || suite("a/adds b/subtracts");
    let green = TestAttempt::from(frozen()).for_task(TASK, TddHalf::Green).changing_code();
    for after in
        [String::new(), SUBTRACTS.replace("42", "0"), format!("vi.mock('./minus');\n{SUBTRACTS}")]
    {
        let attempt = green
            .clone()
            .edits("b.test.js", SUBTRACTS, &after)
            .in_copy(CopyKind::Current, passing());
        let attempt = attempt.in_copy(CopyKind::OldTests, suite("a/adds b/-subtracts"));
        assert_eq!(
            undone(&attempt.conclude(passing(), Some(WARRANT)).unwrap_err()),
            ["b.test.js"],
            "{after}"
        );
    }
    assert!(green.conclude(suite("a/adds b/~subtracts"), Some(WARRANT)).is_err());
    let adding = green.edits("b.test.js", SUBTRACTS, &format!("{SUBTRACTS}{ADDS}"));
    assert_eq!(adding.evidence(suite("a/adds b/subtracts b/adds")), Evidence::Proven);
}

#[test]
fn new_tests_may_fail_in_another_kind_of_task_only_under_a_warrant() {
    let failing = || suite("a/adds b/-subtracts");
    let only_tests = writing_red(TASK, TddHalf::Whole);
    assert!(matches!(
        only_tests.judge(failing()).unwrap().assessment.exceptions[..],
        [Exception::MeantToFail { .. }]
    ));
    assert_eq!(only_tests.refused(failing()).failure.failed_test.unwrap(), "b.test.js::subtracts");
    assert_eq!(only_tests.conclude(failing(), Some(WARRANT)).unwrap().evidence, Evidence::Red);
    assert!(
        matches!(only_tests.changing_code().judge(failing()), Err(GateStop::Refused(_))),
        "code that fails its own test"
    );
}

#[test]
fn a_load_failure_reported_as_a_test_is_replaced_by_the_files_tests() {
    for file in ["", "b"] {
        let results =
            |names: &str| suite(&format!("a/adds {}", names.replace('/', &format!("{file}/"))));
        let next = writing_red(TASK, TddHalf::Red).judge(results("/-load")).unwrap().next;
        let green = TestAttempt::from(next.clone()).for_task(TASK, TddHalf::Green).changing_code();
        assert_eq!(green.evidence(results("/subtracts /more")), Evidence::Proven);
        assert!(green.conclude(results("/subtracts /-more"), None).is_err());
        assert!(green.conclude(results(""), None).is_err());
        assert_eq!(
            TestAttempt::from(next).changing_code().evidence(results("/-subtracts /-more")),
            Evidence::Reviewed
        );
    }
}

#[test]
fn a_red_half_may_keep_an_old_file_from_loading() {
    let red = TestAttempt::after(suite("/adds")).for_task(TASK, TddHalf::Red).edits(
        "a.test.js",
        ADDS,
        &format!("{ADDS}{SUBTRACTS}"),
    );
    assert!(
        red.clone()
            .in_copy(CopyKind::OldTests, suite("/-adds"))
            .conclude(suite("/-load"), None)
            .is_err()
    );
    let next = red.in_copy(CopyKind::OldTests, suite("/adds")).judge(suite("/-load")).unwrap().next;
    let green = TestAttempt::from(next).for_task(TASK, TddHalf::Green).changing_code();
    assert_eq!(green.evidence(suite("/adds /subtracts")), Evidence::Proven);
    assert!(green.conclude(suite("/-load"), None).is_err());
}
