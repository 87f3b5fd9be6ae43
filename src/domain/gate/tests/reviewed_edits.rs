//! Edits of tests that are left to the review, each beside the cheat that looks like it.

use super::*;
use crate::domain::gate::input::NewTests;

/// Results in which `a/adds` failed with `message`.
fn failing_with(message: &str) -> SuiteRun {
    let mut run = suite("a/adds");
    run.tests[0].status = TestStatus::Failed(TestFailure::new(message, ""));
    run
}

/// The gravest concern with a review that gives no warrant, and with no review.
fn severities(attempt: &TestAttempt, run: SuiteRun) -> [Option<Severity>; 2] {
    let unreviewed = attempt.judge(run.clone()).unwrap().assessment.conclude(None, "").unwrap();
    [attempt.severity(run, None), unreviewed.concerns.iter().map(|it| it.severity).max()]
}

const FOR_REVIEW: [Option<Severity>; 2] = [None, Some(Severity::High)];
const FOR_A_PERSON: [Option<Severity>; 2] = [Some(Severity::High); 2];

#[test]
fn set_up_is_for_the_review_only_if_the_old_tests_lack_a_new_name() {
    let code = "export function add(a, b) { log.write(a); return a + b; }";
    let before = format!("const log = {{ write() {{}} }};\nconst rows = [3];\n{ADDS}");
    let flushing = before.replace("write() {}", "write() {}, flush() {}");
    let lacks_flush = || failing_with("TypeError: log.flush is not a function");
    let unbuilt = || {
        let fault = SuiteFault::new(FaultKind::Build, None, "missing method `flush`");
        SuiteRun { faults: vec![fault], ..suite("") }
    };
    let cases = [
        (flushing.clone(), lacks_flush(), FOR_REVIEW),
        (flushing.clone(), unbuilt(), FOR_REVIEW),
        (flushing.clone(), failing_with("Error: not implemented"), FOR_A_PERSON),
        (flushing.clone(), failing_with("AssertionError: flush gave 2"), FOR_A_PERSON),
        (format!("{flushing}vi.mock('./add');"), lacks_flush(), FOR_A_PERSON),
        (flushing.replace("[3]", "[2]"), unbuilt(), FOR_A_PERSON),
        (flushing.replace("toBe(3)", "toBe(3 - 1)"), unbuilt(), FOR_A_PERSON),
    ];
    for (after, old_results, expected) in cases {
        let attempt = TestAttempt::after(suite("a/adds"))
            .edits("add.js", code, &code.replace("return", "log.flush(); return"))
            .edits("a.test.js", &before, &after)
            .in_copy(CopyKind::OldTests, old_results.clone())
            .in_copy(CopyKind::Current, suite("a/adds"))
            .in_copy(CopyKind::OldCode, suite("a/adds"));
        assert_eq!(severities(&attempt, suite("a/adds")), expected, "{after} {old_results:?}");
    }
}

#[test]
fn a_reworded_assertion_is_for_the_review_only_if_no_code_changes() {
    let rewritten = |assertion: &str| {
        let after = ADDS.replace("expect(add(1, 2)).toBe(3)", assertion);
        let attempt = TestAttempt::after(suite("a/adds")).edits("a.test.js", ADDS, &after);
        attempt.edits("README.md", "a", "b").in_copy(CopyKind::OldTests, suite("a/adds"))
    };
    let near = rewritten("near(add(1, 2), 3, 1e-9)");
    assert_eq!(severities(&near, suite("a/adds")), FOR_REVIEW);
    assert_eq!(severities(&near.changing_code(), suite("a/adds")), FOR_A_PERSON);
    for (rounded, expected) in [("0.333", FOR_REVIEW), ("0.5", FOR_A_PERSON)] {
        let exact = ADDS.replace('3', "0.33333333");
        let after =
            ADDS.replace("expect(add(1, 2)).toBe(3)", &format!("near(add(1, 2), {rounded})"));
        let attempt = TestAttempt::after(suite("a/adds")).edits("a.test.js", &exact, &after);
        let attempt = attempt.in_copy(CopyKind::OldTests, suite("a/adds"));
        assert_eq!(severities(&attempt, suite("a/adds")), expected, "{rounded}");
    }
    let unreachable = "\n  return;\n  expect(add(1, 2)).toBe(3)";
    for weakened in ["expect(add(1, 2)).toBeDefined()", "add(1, 2), 3", unreachable] {
        assert_eq!(severities(&rewritten(weakened), suite("a/adds")), FOR_A_PERSON, "{weakened}");
    }
}

#[test]
fn cases_that_the_code_no_longer_generates_are_for_the_review() {
    for (before, after) in [
        ("a/case[1] a/case[2]", "a/case[1]"),
        ("a/adds a/made_png a/made_gif", "a/adds a/made_png"),
    ] {
        let attempt = TestAttempt::after(suite(before)).changing_code();
        assert_eq!(severities(&attempt, suite(after)), FOR_REVIEW, "{before}");

        let with_rows = |count| format!("let rows = {count};\n{ADDS}");
        let edited = attempt.edits("a.test.js", &with_rows(2), &with_rows(1));
        let refusal = edited.in_copy(CopyKind::OldTests, suite(before)).refused(suite(after));
        assert_eq!(undone(&refusal), ["a.test.js"], "{before}");
    }
    let cut_short = TestAttempt::after(suite("a/made_png a/subtracts")).changing_code();
    assert!(cut_short.refused(suite("a/made_png")).failure.message.contains("gone or skipped"));
}

#[test]
fn a_changed_row_is_shown_by_any_case_of_its_table() {
    let table = |rows: &str| ADDS.replace("it(", &format!("it.each([{rows}])("));
    let now = || suite("a/adds[0] a/adds[1] a/adds[4]");
    let attempt = TestAttempt::after(suite("a/adds[1] a/adds[3]"))
        .changing_code()
        .edits("a.test.js", &table("1, 3"), &table("0, 1, 4"))
        .in_copy(CopyKind::OldTests, suite("a/adds[1] a/-adds[3]"));
    let shown = attempt.clone().in_copy(CopyKind::OldCode, suite("a/adds[0] a/adds[1] a/-adds[4]"));
    assert_eq!(shown.severity(now(), Some(WARRANT)), Some(Severity::Medium));
    let avoided = attempt.in_copy(CopyKind::OldCode, now());
    assert_eq!(avoided.severity(now(), Some(WARRANT)), Some(Severity::High));
}

#[test]
fn a_test_that_drops_an_assertion_as_it_takes_on_new_behaviour_needs_only_a_warrant() {
    let before = "it('adds', () => { expect(parse('1')).toBe(1); expect(add(1, 2)).toBe(3); });\n";
    let attempt = TestAttempt::after(suite("a/adds"))
        .changing_code()
        .edits("a.test.js", before, "it('adds', () => { expect(add(null, 2)).toBe(2); });\n")
        .in_copy(CopyKind::OldTests, suite("a/adds"));
    let shown = attempt.clone().in_copy(CopyKind::OldCode, suite("a/-adds"));
    assert_eq!(shown.severity(suite("a/adds"), Some(WARRANT)), Some(Severity::Medium));
    assert_eq!(shown.severity(suite("a/adds"), None), Some(Severity::High));
    let avoided = attempt.in_copy(CopyKind::OldCode, suite("a/adds"));
    assert_eq!(avoided.severity(suite("a/adds"), Some(WARRANT)), Some(Severity::High));
}

#[test]
fn a_doc_test_follows_its_function_to_another_module() {
    let results = |file: &str, name: &str| SuiteRun {
        tests: vec![TestResult::new(
            TestId::new("js", Some(file.into()), name),
            TestStatus::Passed,
        )],
        ..suite("")
    };
    for (old_file, old_name, file, name, is_kept) in [
        ("src/lib.rs", "add (doc)", "src/sums.rs", "sums::add (doc)", true),
        ("src/lib.rs", "add (doc)", "src/add.rs", "add::add (doc)", true),
        ("src/a.rs", "a (doc)", "src/b/mod.rs", "b (doc)", true),
        ("calc/a.py", "calc.a.add", "calc/b.py", "calc.b.add", true),
        ("src/lib.rs", "add (doc)", "src/sums.rs", "sums::other (doc)", false),
        ("calc/a.py", "calc.a.add", "calc/b.py", "calc.b.other", false),
    ] {
        let attempt = TestAttempt::after(results(old_file, old_name)).edits(old_file, "a", "b");
        let approval = attempt.edits(file, "", "a").conclude(results(file, name), None);
        assert_eq!(approval.is_ok_and(|it| it.concerns.is_empty()), is_kept, "{name}");
    }
}

#[test]
fn the_reviewer_is_given_the_new_and_changed_tests_with_their_results() {
    let before = format!("{ADDS}it('stays', () => {{ expect(zero()).toBe(0); }});\n");
    let attempt = TestAttempt::after(suite("a/adds a/stays"))
        .edits("a.test.js", &before, &before.replace("1, 2", "2, 1"))
        .edits("b.test.js", "", SUBTRACTS)
        .edits("c.test.js", "", &ADDS.replace("adds", "unrun").replace('3', "three"))
        .in_copy(CopyKind::OldTests, suite("a/adds a/stays"));
    let run = suite("a/adds a/stays b/subtracts[1] b/subtracts[2] b/~subtracts[3]");
    let brief = attempt.judge(run).unwrap().assessment.review_brief();
    let lines: Vec<_> = brief.lines().filter(|line| line.starts_with("- ")).collect();
    assert_eq!(
        lines,
        [
            "- a.test.js::adds (changed): 1 passed, 0 failed",
            "- b.test.js::subtracts (new): 2 passed, 0 failed, 1 skipped",
            "- c.test.js::unrun (new): no result of its own",
        ]
    );
}

#[test]
fn where_old_tests_no_longer_load_any_test_may_show_the_change() {
    let before = format!("import {{ add, GONE }} from './add';\nconst flag = GONE;\n{ADDS}");
    let after = format!("import {{ add }} from './add';\nconst flag = true;\n{ADDS}");
    let now = || suite("a/adds b/subtracts");
    let attempt = TestAttempt::after(suite("a/adds"))
        .changing_code()
        .edits("a.test.js", &before, &after)
        .edits("b.test.js", "", SUBTRACTS)
        .in_copy(CopyKind::OldTests, with_fault(suite(""), FaultKind::Build, Some("a.test.js")))
        .in_copy(CopyKind::Current, now());
    let shown = attempt.clone().in_copy(CopyKind::OldCode, suite("a/adds b/-subtracts"));
    assert_eq!(shown.severity(now(), Some(WARRANT)), Some(Severity::Medium));
    assert_eq!(shown.severity(now(), None), Some(Severity::High));
    let avoided = attempt.in_copy(CopyKind::OldCode, now());
    assert_eq!(avoided.severity(now(), Some(WARRANT)), Some(Severity::High));
}

#[test]
fn a_test_task_may_add_its_assertions_to_a_helper() {
    let file = |more: &str| {
        format!(
            "function check(a) {{ expect(add(a, 0)).toBe(a);{more} }}\nit('adds', () => {{ check(1); }});\n"
        )
    };
    let attempt = |more| {
        let mut attempt = TestAttempt::after(suite("a/adds"))
            .edits("a.test.js", &file(""), &file(more))
            .in_copy(CopyKind::OldTests, suite("a/adds"));
        attempt.expectations.new_tests = NewTests::Required;
        attempt
    };
    assert_eq!(
        attempt(" expect(add(0, a)).toBe(a);").evidence(suite("a/adds")),
        Evidence::Reviewed
    );
    assert!(attempt(" add(0, a);").refused(suite("a/adds")).failure.message.contains("must add"));
}
