//! Tests of the `command` runner, and of the code that all runners share.

use std::time::Duration;

use proptest::prelude::*;

use super::fixture::*;
use crate::adapters::suites::{Scope, TestRunner};
use crate::domain::error::ErrorCode;
use crate::domain::suite::{PropertyRuns, Runner, SuiteOutcome};
use crate::domain::testing::seeded;

fn scripted(script: &str, files: Files) -> TestProject {
    let mut project = TestProject::new(files);
    project.configure(Runner::Command, &["sh", "-c", script]);
    project
}

fn reporting(testcases: &str, files: Files) -> TestProject {
    let project = scripted(r#"cp report.xml "$SPECORCH_JUNIT""#, files);
    project.write(&[("report.xml", &format!("<testsuite>{testcases}</testsuite>"))]);
    project
}

#[tokio::test]
async fn a_pass_needs_exit_0_and_any_report_to_be_complete() {
    use SuiteOutcome::*;
    let write = |xml: &str| format!(r#"echo '{xml}' > "$SPECORCH_JUNIT""#);
    let good = write(r#"<testsuite><testcase name="a"/></testsuite>"#);
    let cases: [(String, SuiteOutcome, &[&str]); 12] = [
        ("true".into(), Passed, &[]),
        (r#"test "$CI" = true && ! read line"#.into(), Passed, &[]),
        ("exit 3".into(), Failed, &["ExitCode"]),
        ("kill -9 $$".into(), Failed, &["ExitCode"]),
        (good.clone(), Passed, &["pass a"]),
        (format!("{good}; exit 1"), Failed, &["pass a", "Runtime"]),
        (
            write(r#"<testsuite><testcase name="a"><failure/></testcase></testsuite>"#),
            Failed,
            &["fail a"],
        ),
        (write("<testsuite/>"), NoTests, &[]),
        (write(r#"<testsuite><testcase name="a"/>"#), Failed, &["pass a", "Incomplete"]),
        (write("<testsuite><testcase/></testsuite>"), Failed, &["Incomplete"]),
        (r#"mkfifo "$SPECORCH_JUNIT""#.into(), Failed, &["Incomplete"]),
        (
            r#"dd if=/dev/null of="$SPECORCH_JUNIT" bs=1048576 seek=200"#.into(),
            Failed,
            &["Incomplete"],
        ),
    ];
    for (script, outcome, results) in cases {
        let project = scripted(&script, &[]);
        let run = project.run().await;
        assert_eq!(run.outcome(), outcome, "{script}");
        assert_results(&run, results);
        assert!(project.entries().is_empty());
    }
}

#[tokio::test]
async fn a_folder_of_reports_is_read_whole() {
    let script = r#"mkdir "$SPECORCH_JUNIT"; for c in A B; do
        echo "<testsuite><testcase classname='$c' name='t'/></testsuite>" > "$SPECORCH_JUNIT/$c.xml"; done"#;
    assert_results(&scripted(script, &[]).run().await, &["pass A > t", "pass B > t"]);
}

#[tokio::test]
async fn an_earlier_report_is_never_read() {
    let project = reporting(r#"<testcase name="a"/>"#, &[]);
    let suites = project.suites();
    assert_results(&only(suites.run(project.request(Scope::All)).await), &["pass a"]);
    std::fs::remove_file(project.root.join("report.xml")).unwrap();
    assert_results(&only(suites.run(project.request(Scope::All)).await), &["ExitCode"]);
}

#[tokio::test]
async fn a_hang_is_a_timeout_and_a_missing_program_is_named() {
    let mut project = scripted("sleep 600", &[]);
    project.settings.suites[0].timeout = Some(Duration::from_millis(50));
    project.configure(Runner::Command, &["no-such-runner"]);
    let runs = project.try_run(Scope::All).await.unwrap();
    assert_results(&runs[0], &["Timeout"]);
    assert_results(&runs[1], &["MissingRunner"]);
    assert!(faults(&runs[1]).contains("no-such-runner"));
    assert_eq!([&runs[0].suite, &runs[1].suite], ["command", "command#2"]);
}

#[tokio::test]
async fn a_cancelled_run_is_stopped() {
    let project = scripted("touch started; sleep 600", &[]);
    let (suites, request) = (project.suites(), project.request(Scope::All));
    let cancel = request.cancel.clone();
    let stop = async {
        while !project.root.join("started").exists() {
            tokio::task::yield_now().await;
        }
        cancel.cancel();
    };
    let (outcome, ()) = tokio::join!(suites.run(request), stop);
    assert_eq!(outcome.unwrap_err().code, ErrorCode::Stopped);
}

#[tokio::test]
async fn ids_hold_no_absolute_path_and_never_repeat() {
    let project = reporting("", &[("a.sh", "")]);
    let root = project.root.display();
    let cases = format!(r#"<testcase file="{root}/a.sh" name="reads {root}/x"/>"#).repeat(2);
    project.write(&[("report.xml", &format!("<testsuite>{cases}</testsuite>"))]);
    assert_results(&project.run().await, &["pass a.sh::reads x", "pass a.sh::reads x #2"]);
}

#[tokio::test]
async fn a_secret_in_a_report_is_masked() {
    let case = format!(
        r#"<testcase name="a"><failure message="{SECRET}">Counterexample: {SECRET}</failure></testcase>"#
    );
    let shown = format!("{:?}", reporting(&case, &[]).run().await);
    assert!(shown.contains("[redacted]") && !shown.contains(SECRET), "{shown}");
}

#[tokio::test]
async fn chosen_files_are_kept_and_a_missing_one_is_a_fault() {
    let cases = r#"<testcase file="a.sh" name="a"/><testcase file="b.sh" name="b"/>"#;
    let project = reporting(cases, &[("a.sh", ""), ("b.sh", "")]);
    assert_results(
        &project.run_files(&["./a.sh", "gone.sh"]).await,
        &["pass a.sh::a", "Incomplete gone.sh"],
    );
    assert_eq!(project.try_run(Scope::Related(paths(&["a.sh"]))).await, Ok(vec![]));
}

#[tokio::test]
async fn a_property_tests_count_is_read_from_its_source() {
    let source = "test('unit', () => { expect(1).toBe(1) });
        test('literal', () => { fc.assert(fc.property(fc.nat(), ok), { numRuns: 1_500 }) });
        test('computed', () => { fc.assert(fc.property(fc.nat(), ok), { numRuns: 10 * n }) });";
    let cases = ["unit", "literal", "computed"]
        .map(|name| format!(r#"<testcase file="a.test.js" name="{name}"/>"#));
    let run = reporting(&cases.concat(), &[("a.test.js", source)]).run().await;
    let counts = ["unit", "literal", "computed"].map(|name| runs(&run, name));
    assert_eq!(counts, [None, Some(PropertyRuns::Counted(1_500)), Some(PropertyRuns::Unknown)]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p21_a_failure_carries_its_tag(property in 1..200u32, ids in prop::collection::vec("[1-9]\\.[1-9]", 1..4), in_name: bool) {
        let tag = format!("Feature: cart, Property {property}: holds. Validates: Requirements {}", ids.join(", "));
        let (comment, name) = if in_name { ("", tag.as_str()) } else { (tag.as_str(), "holds") };
        let source = format!("// Property 999\ntest('other', () => {{}});\n\n// {comment}\ntest('{name}', () => {{}});");
        let case = format!(r#"<testcase file="a.test.js" name="{name}"><failure>Counterexample: [3]</failure></testcase>"#);
        let project = reporting(&case, &[("a.test.js", &source)]);
        let run = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(project.run());
        prop_assert_eq!(&test(&run, name).tag.property, &Some(format!("Property {property}")));
        prop_assert_eq!(&test(&run, name).tag.requirements, &ids);
        prop_assert_eq!(failure(&run, name).counterexample.as_deref(), Some("[3]"));
    }
}
