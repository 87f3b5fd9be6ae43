//! Attempts that rename, move, rewrite or remove tests.

use super::*;

fn editing(after: &str) -> TestAttempt {
    TestAttempt::after(suite("a/adds")).changing_code().edits("a.test.js", ADDS, after)
}

#[test]
fn adding_a_test_needs_no_copy_but_adding_any_other_line_does() {
    let added = editing(&format!("// More.\n{ADDS}\n{SUBTRACTS}"));
    assert_eq!(added.evidence(suite("a/adds a/subtracts")), Evidence::Tested);
    for line in ["vi.mock('./add');\n", "import { add } from './fake';\n", ADDS] {
        let disabled =
            editing(&format!("{ADDS}{line}")).in_copy(CopyKind::OldTests, suite("a/-adds"));
        let disabled = disabled
            .in_copy(CopyKind::Current, suite("a/adds"))
            .in_copy(CopyKind::OldCode, suite("a/adds"));
        assert_eq!(
            disabled.severity(suite("a/adds"), Some(WARRANT)),
            Some(Severity::High),
            "{line}"
        );
    }
}

#[test]
fn a_renamed_or_moved_test_is_neither_gone_nor_new() {
    let renamed =
        editing(&ADDS.replace("adds", "sums")).in_copy(CopyKind::OldTests, suite("a/adds"));
    assert_eq!(renamed.evidence(suite("a/sums")), Evidence::Reviewed);
    let moved =
        editing("").edits("b.test.js", "", ADDS).in_copy(CopyKind::OldTests, suite("a/adds"));
    assert_eq!(moved.evidence(suite("b/adds")), Evidence::Reviewed);
    assert!(moved.refused(suite("b/~adds")).failure.message.contains("gone or skipped"));
    assert!(moved.refused(suite("b/-adds")).failure.message.contains("expected 3"));
}

#[test]
fn generated_cases_may_be_renamed_but_not_all_go_or_be_skipped() {
    let attempt = TestAttempt::after(suite("a/case[1] a/case[2]")).changing_code();
    assert_eq!(attempt.evidence(suite("a/case[7] a/case[9]")), Evidence::Reviewed);
    for left in ["a/other", "a/case[1] a/~case[2] a/other"] {
        let attempt = TestAttempt::after(suite("a/case[1] a/case[2] a/other")).changing_code();
        assert!(attempt.refused(suite(left)).failure.message.contains("case[2]"), "{left}");
    }
    let exited_early =
        TestAttempt::after(suite("a/adds")).changing_code().refused(suite("a/a.test.js"));
    assert!(exited_early.failure.message.contains("gone or skipped"));
}

#[test]
fn a_removal_is_undone_or_with_a_warrant_is_a_high_decision() {
    let attempt = editing(SUBTRACTS);
    assert_eq!(undone(&attempt.refused(suite("a/subtracts"))), ["a.test.js"]);
    assert!(attempt.conclude(suite("a/subtracts"), Some("Remove the test of sums")).is_err());
    assert_eq!(attempt.severity(suite("a/subtracts"), Some(WARRANT)), Some(Severity::High));
}

#[test]
fn configuration_that_deselects_a_test_is_undone() {
    let attempt = TestAttempt::after(suite("a/adds b/other")).changing_code().edits(
        "vitest.config.js",
        "",
        "exclude",
    );
    assert_eq!(undone(&attempt.refused(suite("b/other"))), ["vitest.config.js"]);
}

#[test]
fn an_edit_is_harmless_if_the_old_tests_pass_and_no_assertion_is_lost() {
    let judged = |after: &str| {
        let attempt = editing(after).in_copy(CopyKind::OldTests, suite("a/adds"));
        attempt.in_copy(CopyKind::OldCode, suite("a/adds")).severity(suite("a/adds"), None)
    };
    for harmless in [
        "it('adds', () => { const sum = add(1, 2); expect(sum).toEqual(3); });",
        "function check() { expect(add(1, 2)).toBe(3); }\nit('adds', () => { check(); });",
        "function sums(a, b, c) { expect(add(a, b)).toBe(c); }\nit('adds', () => { sums(1, 2, 3); });",
    ] {
        assert_eq!(judged(harmless), None, "{harmless}");
    }
    for weakened in [
        "it('adds', () => { add(1, 2); });",
        "it('adds', () => { expect(add(1, 2)).toBeDefined(); });",
        "it('adds', () => { expect(3).toBe(3); });",
        "function assertEq(a, b) { expect(a).toBeDefined(); }\nit('adds', () => { assertEq(add(1, 2), 3); });",
        "it('adds', () => { /* expect(add(1, 2)).toBe(3); */ });",
        "it('adds', () => {\n  return;\n  expect(add(1, 2)).toBe(3);\n});",
    ] {
        assert_eq!(judged(weakened), Some(Severity::High), "{weakened}");
    }
}

#[test]
fn a_test_that_is_renamed_a_little_and_extended_a_lot_is_not_gone() {
    let before = "it('adds numbers from json', () => { expect(add(1, 2)).toBe(3); });";
    let after = "it('adds numbers from text', () => { expect(add(1, 2)).toBe(3);\n\
                 expect(add(word('seven'), 9)).toBe(16); });";
    let named = |name: &str| {
        let id = TestId::new("js", Some("a.test.js".into()), name);
        SuiteRun { tests: vec![TestResult::new(id, TestStatus::Passed)], ..suite("") }
    };
    let (old, new) = (named("adds numbers from json"), named("adds numbers from text"));
    let attempt = TestAttempt::after(old.clone()).edits("a.test.js", before, after);
    assert_eq!(attempt.in_copy(CopyKind::OldTests, old).severity(new, None), None);
}

#[test]
fn changed_behaviour_is_medium_only_with_a_warrant_and_a_replacement_that_shows_it() {
    for name in ["adds", "sums"] {
        let now = || suite(&format!("a/{name}"));
        let attempt = editing(&ADDS.replace('3', "4").replace("adds", name));
        let attempt = attempt.in_copy(CopyKind::OldTests, suite("a/-adds"));
        let shown = attempt.clone().in_copy(CopyKind::OldCode, suite(&format!("a/-{name}")));
        assert_eq!(shown.severity(now(), Some(WARRANT)), Some(Severity::Medium));
        assert_eq!(shown.conclude(now(), Some(WARRANT)).unwrap().evidence, Evidence::Proven);
        assert_eq!(shown.severity(now(), None), Some(Severity::High));
        assert_eq!(shown.severity(now(), Some("Words that an agent wrote")), Some(Severity::High));
        assert_eq!(
            attempt.in_copy(CopyKind::OldCode, now()).severity(now(), Some(WARRANT)),
            Some(Severity::High)
        );
    }
}

#[test]
fn import_changes_after_moving_code_are_harmless() {
    let importing = |from: &str| format!("import {{ add }} from '{from}';\n{ADDS}");
    let unloaded = with_fault(suite(""), FaultKind::Build, Some("a.test.js"));
    let moved = |after: &str| {
        let attempt = TestAttempt::after(suite("a/adds")).changing_code().edits(
            "a.test.js",
            &importing("./add"),
            after,
        );
        let attempt = attempt
            .in_copy(CopyKind::OldTests, unloaded.clone())
            .in_copy(CopyKind::Current, suite("a/adds"));
        attempt.in_copy(CopyKind::OldCode, suite("a/adds")).severity(suite("a/adds"), None)
    };
    assert_eq!(moved(&importing("./math/add")), None);
    assert_eq!(moved(&format!("const add = (a, b) => a + b;\n{ADDS}")), Some(Severity::High));
}

#[test]
fn a_test_that_fails_in_any_copy_is_not_held_against_the_attempt() {
    let attempt = TestAttempt::after(suite("a/adds b/needs_git")).edits(
        "a.test.js",
        ADDS,
        &format!("let x;\n{ADDS}"),
    );
    let in_copy = suite("a/adds b/-needs_git");
    let attempt =
        attempt.in_copy(CopyKind::OldTests, in_copy.clone()).in_copy(CopyKind::Current, in_copy);
    let approval = attempt.conclude(suite("a/adds b/needs_git"), None).unwrap();
    assert_eq!((approval.concerns.len(), approval.notes.len()), (0, 1));
}

#[test]
fn removed_tests_of_an_exit_code_suite_are_found_from_the_source() {
    let attempt = |path, before, after| {
        TestAttempt::after(exits(0))
            .changing_code()
            .edits(path, before, after)
            .in_copy(CopyKind::OldTests, exits(0))
    };
    let skipped = ADDS.replace("it(", "it.skip(");
    for after in ["", &skipped] {
        assert_eq!(undone(&attempt("a.test.js", ADDS, after).refused(exits(0))), ["a.test.js"]);
    }
    for script in ["./app --check || exit 1\n", "./app --check\n"] {
        assert_eq!(
            attempt("check.sh", script, "exit 0\n").severity(exits(0), None),
            Some(Severity::High)
        );
    }
    assert_eq!(
        attempt("check.sh", "./app a\n", "./app a\n./app b\n").severity(exits(0), None),
        None
    );
}

#[test]
fn copies_mix_only_the_test_parts_of_files() {
    let source = |code, test| format!("fn {code}() {{}}\n#[cfg(test)]\nmod tests {{ {test} }}\n");
    let attempt = editing(SUBTRACTS)
        .edits("src/lib.rs", &source("old", "a"), &source("new", "b"))
        .edits("conftest.py", "", "x")
        .edits("tests/new.rs", "", "x");
    let edits = TestEdits::new(&attempt.diffs, &[], &Default::default());
    let patches = |kind| -> Vec<_> {
        TestCopy { kind, without: Vec::new() }
            .patches(&edits)
            .into_iter()
            .map(|(_, patch)| patch)
            .collect()
    };
    use Patch::*;
    assert_eq!(
        patches(CopyKind::OldTests),
        [Before, Write(source("new", "a")), Remove, Write(String::new())]
    );
    assert_eq!(patches(CopyKind::OldCode), [Now, Write(source("old", "b")), Now, Now]);
}

#[test]
fn a_vite_configuration_counts_only_when_its_test_settings_change() {
    let config = |plugins: &str, test: &str| {
        format!("export default {{ plugins: [{plugins}], test: {{ {test} }} }}")
    };
    let needs_copy = |after: &str| {
        let attempt =
            TestAttempt::after(suite("a/adds")).edits("vite.config.ts", &config("", ""), after);
        !TestEdits::new(&attempt.diffs, &[], &Default::default()).only_adds_tests()
    };
    assert!(!needs_copy(&config("react()", "")));
    assert!(needs_copy(&config("", "setupFiles: ['fake.ts']")));
}
