//! What a review adds to the tests' verdict.

use proptest::prelude::*;

use super::*;
use crate::domain::settings::ReviewPolicy::{self, Always, Auto, Off};
use crate::domain::testing::seeded;

fn failing_review(areas: &[&str]) -> Review {
    let finding = |area: &&str| ReviewFinding {
        area: (*area).into(),
        severity: "low".into(),
        message: format!("on {area}"),
    };
    Review { findings: areas.iter().map(finding).collect(), ..review(ReviewVerdict::Fail, None) }
}

/// Whether a review is called, and the evidence if it passes.
fn outcome(attempt: &TestAttempt, run: SuiteRun, policy: ReviewPolicy) -> (bool, Option<Evidence>) {
    let assessment = attempt.judge(run).unwrap().assessment;
    let review = assessment.needs_review(policy).then(|| review(ReviewVerdict::Pass, None));
    (review.is_some(), assessment.conclude(review.as_ref(), "").ok().map(|it| it.evidence))
}

#[test]
fn an_attempt_with_no_change_is_judged_by_the_kind_of_task() {
    use Evidence::*;
    for (title, policy, expected) in [
        ("Implement sums", Auto, (true, Some(Reviewed))),
        ("Implement sums", Off, (false, None)),
        ("Verify that all sums still work", Auto, (true, Some(Reviewed))),
        ("Verify that all sums still work", Off, (false, Some(Unverified))),
        ("Checkpoint - Ensure all tests pass", Always, (false, Some(Tested))),
    ] {
        let attempt = TestAttempt::after(suite("a/adds"))
            .for_task(&format!("- [ ] 1. {title}"), TddHalf::Whole);
        assert_eq!(outcome(&attempt, suite("a/adds"), policy), expected, "{title}");
        assert!(attempt.conclude(suite("a/-adds"), Some(WARRANT)).is_err(), "{title}");
    }
}

#[test]
fn the_policy_decides_when_a_change_is_reviewed() {
    let untested = TestAttempt::after(suite("")).changing_code();
    assert_eq!(outcome(&untested, suite(""), Auto), (true, Some(Evidence::Reviewed)));
    assert_eq!(outcome(&untested, suite(""), Off), (false, Some(Evidence::Unverified)));
    let tested = untested.edits("a.test.js", "", ADDS);
    assert_eq!(outcome(&tested, suite("a/adds"), Always), (true, Some(Evidence::Tested)));
    assert_eq!(outcome(&tested, suite("a/adds"), Auto), (false, Some(Evidence::Tested)));
}

#[test]
fn style_findings_alone_do_not_fail_a_review() {
    let conclude =
        |areas| Assessment::default().conclude(Some(&failing_review(areas)), "").map_err(Box::new);
    assert!(conclude(&["style", "Formatting"]).is_ok());
    assert!(conclude(&[]).is_err());
    let source = conclude(&["spec"]).unwrap_err().failure.source;
    assert_eq!(source, crate::domain::failure::FailureSource::Spec);
    assert!(conclude(&["style", "security"]).unwrap_err().failure.message.ends_with("on security"));
}

#[test]
fn the_reviewer_is_told_what_needs_a_warrant() {
    let attempt = TestAttempt::after(suite("a/adds")).changing_code();
    let assessment = attempt.judge(suite("a/~adds")).unwrap().assessment;
    assert!(
        assessment
            .review_brief()
            .ends_with("Needs a warrant. Tests are gone or skipped: a.test.js::adds.")
    );
    let saved = serde_json::to_string(&(&assessment, &attempt.baseline)).unwrap();
    assert_eq!(
        serde_json::from_str::<(Assessment, Baseline)>(&saved).unwrap(),
        (assessment, attempt.baseline)
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p18_an_attempt_is_approved_exactly_when_its_tests_and_any_due_review_pass(
        old_passes: bool, new_passes: bool, review_passes: bool, quotes_spec: bool,
        policy in prop::sample::select(&[Always, Auto, Off][..]),
    ) {
        let mark = |passes| if passes { "" } else { "-" };
        let run = suite(&format!("a/{}adds b/{}subtracts", mark(old_passes), mark(new_passes)));
        let attempt = TestAttempt::after(suite("a/adds")).changing_code().edits("b.test.js", "", SUBTRACTS);
        let verdict = if review_passes { ReviewVerdict::Pass } else { ReviewVerdict::Fail };
        let review = review(verdict, quotes_spec.then_some(WARRANT));
        let is_approved = attempt.judge(run).is_ok_and(|GatePass { assessment, .. }| {
            assessment.conclude(assessment.needs_review(policy).then_some(&review), WARRANT).is_ok()
        });
        prop_assert_eq!(is_approved, old_passes && new_passes && (review_passes || policy != Always));
    }
}
