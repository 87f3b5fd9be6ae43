//! What a baseline says about a later run, before the gate's main rules apply.

use std::path::Path;

use super::*;
use crate::domain::checks::CheckFinding;
use crate::domain::settings::{CheckSeverity, StaticCheck};

fn id(test: &str) -> TestId {
    suite(test).tests.remove(0).id
}

/// One test passes, one fails as a person allowed, and one is frozen.
fn mixed() -> Baseline {
    baseline_of(suite("a/adds a/-known b/-red"), &["b.test.js"], RedPolicy::Tolerate).unwrap()
}

#[test]
fn only_a_failure_that_is_news_is_rerun_or_refuses_early() {
    let baseline = mixed();
    let input = GateInput::new(Expectations::default(), &baseline, &[], &Default::default());
    let cases = [
        ("a/-adds", false, true),
        ("a/-known", true, false),
        ("b/-new", true, false),
        ("c/-new", false, false),
    ];
    for (test, is_expected, refuses) in cases {
        assert_eq!(baseline.expects_failure(&id(test)), is_expected, "{test}");
        assert_eq!(early_refusal(&input, &[suite(test)]).is_some(), refuses, "{test}");
    }
    let hung = with_fault(suite("a/-adds"), FaultKind::Timeout, None);
    assert_eq!(rerun_candidates(&[hung], |_| false), []);
}

#[test]
fn a_file_that_a_person_changed_is_no_longer_expected_to_pass() {
    let mut baseline = mixed();
    baseline.forget(Path::new("a.test.js"));
    assert_eq!(
        (baseline.saw_pass(&id("a/adds")), baseline.expects_failure(&id("a/known"))),
        (false, true)
    );
}

#[test]
fn an_allowed_fault_is_allowed_only_in_its_own_file_and_kind() {
    let faulty = |kind, file| with_fault(suite("a/adds"), kind, Some(file));
    let attempt = TestAttempt::after(faulty(FaultKind::Build, "b.test.js")).changing_code();
    assert!(attempt.judge(faulty(FaultKind::Build, "b.test.js")).is_ok());
    assert!(attempt.judge(faulty(FaultKind::Build, "c.test.js")).is_err());
    assert!(attempt.judge(faulty(FaultKind::Timeout, "b.test.js")).is_err());
}

#[test]
fn a_slow_suite_is_known_as_such() {
    let took = |duration_ms| {
        baseline_of(SuiteRun { duration_ms, ..suite("a/adds") }, &[], RedPolicy::Stop).unwrap()
    };
    assert_eq!([9_999, 10_000].map(|ms| took(ms).is_slow()), [false, true]);
}

#[test]
fn the_default_time_limit_follows_a_suite_that_finished() {
    let limit = |run: SuiteRun, minutes: u64| {
        let run = SuiteRun { duration_ms: minutes * 60_000, ..run };
        let usual = baseline_of(run, &[], RedPolicy::Tolerate).unwrap().durations();
        crate::domain::suite::default_timeout(usual.get("js").copied()).as_secs() / 60
    };
    assert_eq!([0, 4, 600].map(|minutes| limit(suite("a/adds"), minutes)), [5, 20, 240]);
    assert_eq!(limit(with_fault(suite("a/adds"), FaultKind::Timeout, None), 25), 5);
}

#[test]
fn only_plain_code_may_do_without_a_suite_that_never_existed() {
    let cases = [
        ("Build a", TddHalf::Whole, true),
        ("Build a", TddHalf::Red, false),
        ("Write tests for a", TddHalf::Whole, false),
    ];
    for (title, half, may) in cases {
        let attempt =
            TestAttempt::from(Baseline::default()).for_task(&format!("- [ ] 1. {title}"), half);
        let allows = |baseline| {
            GateInput::new(attempt.expectations.clone(), baseline, &[], &Default::default())
                .allows_missing_suite()
        };
        assert_eq!((allows(&attempt.baseline), allows(&mixed())), (may, true), "{title} {half:?}");
    }
}

#[test]
fn an_exit_code_proves_nothing_if_the_task_changed_what_may_produce_it() {
    let files = [
        ("add.js", true),
        ("deploy.sh", true),
        ("runner.js", true),
        ("run-all.sh", false),
        ("Makefile", false),
    ];
    for (file, is_proof) in files {
        let attempt = TestAttempt::after(exits(1)).edits(file, "old", "new");
        assert_eq!(attempt.evidence(exits(0)) == Evidence::Proven, is_proof, "{file}");
    }
}

#[test]
fn a_frozen_test_that_still_fails_may_not_be_edited_either() {
    let attempt = TestAttempt::from(mixed()).changing_code();
    let red = SUBTRACTS.replace("subtracts", "red");
    let edited = attempt.edits("b.test.js", &red, &red.replace("42", "0"));
    let input = GateInput::new(
        edited.expectations.clone(),
        &edited.baseline,
        &edited.diffs,
        &Default::default(),
    );
    assert!(input.changed(Path::new("./add.js")) && !input.changed(Path::new("other.js")));
    assert!(matches!(frozen::check_untouched(&input), Err(GateStop::Refused(_))));
}

#[test]
fn only_a_static_checks_error_is_a_failure() {
    let finding = |severity| CheckFinding {
        check: StaticCheck::Drift,
        severity,
        file: "a.js".into(),
        line: 1,
        message: format!("{severity:?}"),
    };
    assert_eq!(failure_of_findings(&[finding(CheckSeverity::Warning)]), None);
    let failure = failure_of_findings(&[CheckSeverity::Warning, CheckSeverity::Error].map(finding));
    assert!(failure.unwrap().message.contains("Error"));
}
