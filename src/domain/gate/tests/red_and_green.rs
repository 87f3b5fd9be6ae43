//! Tests that are meant to fail, from the task that writes them to the one that passes them.

use super::*;

const TASK: &str = "- [ ] 1. Implement subtraction";
const BUG: &str =
    "- [ ] 1. Write bug condition exploration test\n  - This test MUST FAIL on unfixed code";

fn writing_red(tasks: &str, half: TddHalf) -> Attempt {
    Attempt::after(suite("a/adds")).at(tasks, half).edits("b.test.js", "", SUBTRACTS)
}

fn frozen() -> Baseline {
    writing_red(TASK, TddHalf::Red).gives(suite("a/adds b/-subtracts")).unwrap().next
}

#[test]
fn red_tests_enter_the_registry_if_they_fail_and_the_baseline_passes() {
    let red = writing_red(TASK, TddHalf::Red);
    let approval = red.concludes(suite("a/adds b/-subtracts"), None).unwrap();
    assert_eq!(approval.evidence, Evidence::Red);
    assert_eq!(
        approval.registry,
        RegistryChange { enter: vec!["b.test.js".into()], promote: vec![] }
    );
    for results in
        ["a/adds b/subtracts", "a/-adds b/-subtracts", "a/adds", "a/adds b/-subtracts b/more"]
    {
        assert!(red.concludes(suite(results), Some(ORDER)).is_err(), "{results}");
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
    assert!(red.clone().in_copy(CopyKind::OldTests, broken()).concludes(broken(), None).is_err());
    assert!(
        red.clone()
            .in_copy(CopyKind::OldTests, suite("a/-adds"))
            .concludes(broken(), None)
            .is_err()
    );
    let next = red.in_copy(CopyKind::OldTests, suite("a/adds")).gives(broken()).unwrap().next;

    let between = Attempt::from(next.clone()).codes();
    assert_eq!(
        between.clone().in_copy(CopyKind::Current, suite("a/adds")).evidence(broken()),
        Evidence::Reviewed
    );
    assert!(
        between.in_copy(CopyKind::Current, suite("a/-adds")).concludes(broken(), None).is_err()
    );
    let green = Attempt::from(next).at(TASK, TddHalf::Green).codes();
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
        let attempt = Attempt::after(suite("a/adds")).at(TASK, TddHalf::Red);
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
    let mut plain = Attempt::from(frozen()).codes();
    assert_eq!(plain.concludes(failing(), None).unwrap().registry, RegistryChange::default());
    let approval = plain.concludes(passing(), None).unwrap();
    assert_eq!(
        (approval.evidence, approval.registry.promote),
        (Evidence::Proven, vec!["b.test.js".into()])
    );
    assert_eq!(
        plain.gives(passing()).unwrap().next,
        baseline_of(passing(), &[], RedPolicy::Stop).unwrap()
    );

    assert!(plain.clone().at(TASK, TddHalf::Green).concludes(failing(), Some(ORDER)).is_err());
    plain.expectations = plain.expectations.at_the_end();
    assert!(plain.concludes(failing(), Some(ORDER)).is_err());
}

#[test]
fn a_green_task_with_another_behind_it_need_only_make_progress() {
    let baseline = baseline_of(suite("b/-one b/-two"), &["b.test.js"], RedPolicy::Stop).unwrap();
    let green = |tasks| Attempt::from(baseline.clone()).at(tasks, TddHalf::Whole).codes();
    let first_of_two = green("- [ ] GREEN-1 Do one\n- [ ] GREEN-2 Do two\n");
    assert_eq!(first_of_two.evidence(suite("b/one b/-two")), Evidence::Proven);
    assert!(first_of_two.concludes(suite("b/-one b/-two"), None).is_err());
    let only = green("- [ ] GREEN-1 Do one\n- [ ] RED-2 Test more\n- [ ] GREEN-2 Do more\n");
    assert!(only.concludes(suite("b/one b/-two"), None).is_err());
}

#[test]
fn no_warrant_thaws_a_frozen_test() {
    let passing = || suite("a/adds b/subtracts");
    let green = Attempt::from(frozen()).at(TASK, TddHalf::Green).codes();
    for after in
        [String::new(), SUBTRACTS.replace("42", "0"), format!("vi.mock('./minus');\n{SUBTRACTS}")]
    {
        let attempt = green
            .clone()
            .edits("b.test.js", SUBTRACTS, &after)
            .in_copy(CopyKind::Current, passing());
        let attempt = attempt.in_copy(CopyKind::OldTests, suite("a/adds b/-subtracts"));
        assert_eq!(
            undone(&attempt.concludes(passing(), Some(ORDER)).unwrap_err()),
            ["b.test.js"],
            "{after}"
        );
    }
    assert!(green.concludes(suite("a/adds b/~subtracts"), Some(ORDER)).is_err());
    let adding = green.edits("b.test.js", SUBTRACTS, &format!("{SUBTRACTS}{ADDS}"));
    assert_eq!(adding.evidence(suite("a/adds b/subtracts b/adds")), Evidence::Proven);
}

#[test]
fn new_tests_may_fail_in_another_kind_of_task_only_under_a_warrant() {
    let failing = || suite("a/adds b/-subtracts");
    let only_tests = writing_red(TASK, TddHalf::Whole);
    assert!(matches!(
        only_tests.gives(failing()).unwrap().assessment.exceptions[..],
        [Exception::MeantToFail { .. }]
    ));
    assert_eq!(only_tests.refused(failing()).failure.failed_test.unwrap(), "b.test.js::subtracts");
    assert_eq!(only_tests.concludes(failing(), Some(ORDER)).unwrap().evidence, Evidence::Red);
    assert!(
        matches!(only_tests.codes().gives(failing()), Err(GateStop::Refused(_))),
        "code that fails its own test"
    );
}

#[test]
fn a_failed_test_that_stands_in_for_a_file_gives_way_to_the_files_tests() {
    for file in ["", "b"] {
        let results =
            |names: &str| suite(&format!("a/adds {}", names.replace('/', &format!("{file}/"))));
        let next = writing_red(TASK, TddHalf::Red).gives(results("/-load")).unwrap().next;
        let green = Attempt::from(next.clone()).at(TASK, TddHalf::Green).codes();
        assert_eq!(green.evidence(results("/subtracts /more")), Evidence::Proven);
        assert!(green.concludes(results("/subtracts /-more"), None).is_err());
        assert!(green.concludes(results(""), None).is_err());
        assert_eq!(
            Attempt::from(next).codes().evidence(results("/-subtracts /-more")),
            Evidence::Reviewed
        );
    }
}

#[test]
fn a_red_half_may_keep_an_old_file_from_loading() {
    let red = Attempt::after(suite("/adds")).at(TASK, TddHalf::Red).edits(
        "a.test.js",
        ADDS,
        &format!("{ADDS}{SUBTRACTS}"),
    );
    assert!(
        red.clone()
            .in_copy(CopyKind::OldTests, suite("/-adds"))
            .concludes(suite("/-load"), None)
            .is_err()
    );
    let next = red.in_copy(CopyKind::OldTests, suite("/adds")).gives(suite("/-load")).unwrap().next;
    let green = Attempt::from(next).at(TASK, TddHalf::Green).codes();
    assert_eq!(green.evidence(suite("/adds /subtracts")), Evidence::Proven);
    assert!(green.concludes(suite("/-load"), None).is_err());
}
