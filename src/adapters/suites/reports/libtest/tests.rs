use super::super::{failure_of, summarize};
use super::*;
use crate::domain::suite::PropertyRuns;

const BUILT: &str = r#"{"reason":"compiler-artifact","package_id":"path+file:///p#m@0.1.0","target":{"name":"m","kind":["lib"],"src_path":"/p/src/lib.rs"},"profile":{"test":true},"executable":"/p/target/debug/deps/m-12ab"}
{"reason":"build-finished","success":true}
     Running unittests src/lib.rs (target/debug/deps/m-12ab)
"#;

fn read(text: &str) -> RunnerReport {
    let mut reader = CargoReader::default();
    text.lines().for_each(|line| reader.line(line));
    reader.finish().report
}

fn run(text: &str) -> RunnerReport {
    read(&format!("{BUILT}{text}"))
}

#[test]
fn results_output_and_proptest_counts_are_read() {
    let report = run("running 4 tests
test a ... ok
test b - should panic ... ok
test c ... ignored, slow
test d ... FAILED

successes:

---- a stdout ----
proptest: Next test input: 1
proptest: Test case passed
proptest: Test case passed

successes:
    a
    b

failures:

---- d stdout ----

thread 'd' panicked at src/lib.rs:9:5:
assertion `left == right` failed
  left: 1
note: run with `RUST_BACKTRACE=1`

failures:
    d

test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured
error: test failed, to rerun pass `--lib`");
    let expected = [
        "pass /p/src/lib.rs a",
        "pass /p/src/lib.rs b",
        "skip /p/src/lib.rs c",
        "fail /p/src/lib.rs d",
    ];
    assert_eq!(summarize(&report), expected);
    assert_eq!(report.cases[0].runs, Some(PropertyRuns::Counted(2)));
    assert_eq!(failure_of(&report, "d").message, "assertion `left == right` failed\n  left: 1");
}

#[test]
fn a_binary_that_exits_early_does_not_get_the_next_binarys_result() {
    let report = run("running 2 tests
test a ... ok
test b ...    Doc-tests m
running 2 tests
test src/lib.rs - add (line 12) ... ignored
test src/lib.rs - add (line 3) - compile ... ok
test result: ok. 1 passed; 0 failed; 1 ignored; 0 measured");
    let expected = [
        "pass /p/src/lib.rs a",
        "pass src/lib.rs add (doc)",
        "skip src/lib.rs add (doc)",
        "Incomplete /p/src/lib.rs",
    ];
    assert_eq!(summarize(&report), expected);
}

#[test]
fn what_tests_print_is_not_taken_for_results() {
    let report = run("running 2 tests
test a ... from a child
ok
test b ... from a child
FAILED

failures:

---- b stdout ----
     Running unittests src/lib.rs (target/debug/deps/other-99)
test z ... ok
test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured

failures:
    b

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured");
    assert_eq!(summarize(&report), ["pass /p/src/lib.rs a", "fail /p/src/lib.rs b"]);
}

#[test]
fn a_custom_harness_fails_by_its_exit_code() {
    let report = run("scenario broke\nerror: test failed, to rerun pass `--lib`");
    assert_eq!(summarize(&report), ["Runtime /p/src/lib.rs"]);
}

#[test]
fn compile_errors_are_grouped_by_file() {
    let report = read(
        r#"warning: unused
 --> src/lib.rs:1:1
error[E0425]: cannot find `x`
 --> tests/a.rs:2:5
error[E0425]: cannot find `y`
 --> tests/a.rs:3:5
error: could not compile `m` (test "a")
{"reason":"build-finished","success":false}"#,
    );
    assert_eq!(summarize(&report), ["Build tests/a.rs"]);
    assert!(
        report.faults[0].message.contains("`y`") && !report.faults[0].message.contains("unused")
    );
}
