//! Tests of the described runners, with scripts in place of their programs.

use std::fs;

use super::fixture::*;
use crate::adapters::suites::Scope;
use crate::domain::suite::{Runner, SuiteOutcome};

const CART_TEST: (&str, &str) = ("src/test/CartTest.java", "package shop;\nclass CartTest {}");
const PASSING: &str = r#"<testsuite><testcase classname="shop.CartTest" name="adds"/></testsuite>"#;

/// Finds the folder or file that a runner is told to report to, in any runner's way.
const FIND_REPORT: &str = r#"
echo "$*" > ../arguments
for word; do
  case $word in
    --reporter-outfile=* | --out=* | --log-junit=*) to=${word#*=} ;;
    */reports) to=$word/a.trx ;;
  esac
done
to=${SPECORCH_MOCHA_REPORT:-${PLAYWRIGHT_JSON_OUTPUT_FILE:-${to:-target/TEST-a.xml}}}
mkdir -p target"#;

/// A project whose runner is `script`, in which `$to` is the place for its report.
fn scripted(runner: Runner, command: &str, script: &str, files: Files) -> TestProject {
    let command: Vec<_> = command.split(' ').collect();
    let mut project = TestProject::new(files);
    project.fake_program(command[0], &format!("{FIND_REPORT}\n{script}"));
    project.write(&[("pom.xml", ""), ("build.gradle", "")]);
    project.configure(runner, &command);
    project
}

fn reporting(runner: Runner, report: &str, files: Files) -> TestProject {
    let project = scripted(runner, runner.name(), r#"cp ../report "$to""#, files);
    project.write(&[("../report", report)]);
    project
}

#[tokio::test]
async fn junit_tests_get_the_files_of_their_classes() {
    let report = r#"<testsuite>
        <testcase classname="shop.CartTest" name="adds"/>
        <testcase classname="shop.CartTest$Empty" name="is free"><failure message="1"/></testcase>
        <testcase classname="shop.CartTest" name="[1] shop.Item@2e32ccc5"><skipped/></testcase>
        <testcase classname="shop.CartTest" name="[1] shop.Item@7b3300e5"/>
        <testcase classname="shop.CartTest" name="initializationError"><failure/></testcase>
        <testcase classname="gen.RulesTest" name="holds"/>
        <testcase classname="gen.OffTest" name=""><skipped/></testcase>
        <testcase classname="gen.HookTest" name="gen.HookTest"><error message="boom"/></testcase>
    </testsuite>"#;
    let expected = [
        "pass src/test/CartTest.java::CartTest > adds",
        "fail src/test/CartTest.java::CartTest > Empty > is free",
        "pass src/test/CartTest.java::CartTest > [1] shop.Item@…",
        "skip src/test/CartTest.java::CartTest > [1] shop.Item@… #2",
        "Runtime src/test/CartTest.java",
        "pass gen.RulesTest > holds",
        "skip gen.OffTest",
        "Runtime",
    ];
    assert_results(&reporting(Runner::Gradle, report, &[CART_TEST]).run().await, &expected);
}

#[tokio::test]
async fn trx_results_are_named_alike_for_every_framework() {
    let result = |id: &str, name: &str, outcome: &str, inner: &str| {
        format!(
            r#"<UnitTestResult testId="{id}" testName="{name}" outcome="{outcome}">{inner}</UnitTestResult>"#
        )
    };
    let error = "<Output><ErrorInfo><Message>1 &lt; 0</Message><StackTrace>at A</StackTrace></ErrorInfo></Output>";
    let rows = format!("<InnerResults>{}</InnerResults>", result("1", "Rows (1)", "Failed", error));
    let results = [
        result("1", "Shop.CartTests.Adds(n: 1.5)", "Passed", ""),
        result("1", "Rows", "Failed", &rows),
        result("1", "Later", "NotExecuted", ""),
        result("2", "Hangs", "Timeout", ""),
    ];
    let report = format!(
        r#"<TestRun><Results>{}</Results><TestDefinitions>
          <UnitTest id="1"><TestMethod className="Shop.CartTests"/></UnitTest>
          <UnitTest id="2"><TestMethod className="Shop.CartTests(&quot;a.b&quot;)"/></UnitTest>
        </TestDefinitions><ResultSummary/></TestRun>"#,
        results.concat()
    );
    let source = ("A.cs", "namespace Shop;\nclass CartTests {}");
    let run = reporting(Runner::Dotnet, &report, &[source]).run().await;
    let expected = [
        "pass A.cs::CartTests > Adds(n: 1.5)",
        "fail A.cs::CartTests > Rows",
        "fail A.cs::CartTests > Rows (1)",
        "skip A.cs::CartTests > Later",
        r#"fail A.cs::CartTests("a.b") > Hangs"#,
    ];
    assert_results(&run, &expected);
    assert_eq!(failure(&run, "CartTests > Rows (1)").message, "1 < 0");
}

#[tokio::test]
async fn an_old_bun_s_output_fills_the_gaps_in_its_report() {
    let report =
        r#"<testsuite name="a.test.js"><testcase name="adds"><failure/></testcase></testsuite>"#;
    let script = format!(
        "echo '{report}' > \"$to\"; printf 'Expected: 2\n# Unhandled error between tests\n' >&2; exit 1"
    );
    let run = scripted(Runner::Bun, "bun test", &script, &[("a.test.js", "")]).run().await;
    assert_results(&run, &["fail a.test.js::adds", "Build"]);
    assert!(failure(&run, "adds").stack.contains("Expected: 2"));
}

#[tokio::test]
async fn no_runner_passes_on_a_report_that_is_missing_or_cut_off() {
    for (runner, test, start) in [
        (Runner::Maven, "ATest.java", "<testsuite>"),
        (Runner::Gradle, "ATest.kt", "<testsuite>"),
        (Runner::Dotnet, "ATests.cs", "<TestRun/>"),
        (Runner::Mocha, "a.test.js", "["),
        (Runner::Bun, "a.test.js", "<testsuites>"),
        (Runner::Playwright, "a.spec.js", "{"),
        (Runner::Rspec, "a_spec.rb", "{"),
        (Runner::Phpunit, "ATest.php", ""),
    ] {
        let test = [(test, "")];
        let run = async |script, files| scripted(runner, runner.name(), script, files).run().await;
        assert_results(&reporting(runner, start, &test).run().await, &["Incomplete"]);
        assert_results(&run("exit 0", &test).await, &["Incomplete"]);
        assert_results(&run("exit 1", &test).await, &["Build"]);
        assert_results(&run("exit 127", &test).await, &["MissingRunner"]);
        assert_eq!(run("exit 0", &[]).await.outcome(), SuiteOutcome::NoTests);
    }
}

#[tokio::test]
async fn only_the_reports_that_this_run_wrote_are_read() {
    let stale = PASSING.replace("adds", "deleted");
    let script = format!(
        "mkdir target/test-classes; cp old/TEST-b.xml target/test-classes; echo '{PASSING}' > \"$to\""
    );
    let project = scripted(Runner::Maven, "mvn", &script, &[CART_TEST, ("old/TEST-b.xml", &stale)]);
    assert_results(&project.run().await, &["pass src/test/CartTest.java::CartTest > adds"]);
    project.write(&[("../programs/mvn", "#!/bin/sh\n")]);
    assert_results(&project.run().await, &["Incomplete"]);
}

#[tokio::test]
async fn a_fault_that_only_the_output_shows_is_found_in_a_long_one() {
    let failing = PASSING.replace("/>", "><failure/></testcase>");
    let crash = "The forked VM terminated without properly saying goodbye";
    for (line, code, fault) in [
        ("[ERROR] Failed to execute goal compile", 1, Some("Build")),
        ("[ERROR] Failed to execute goal compile", 0, None),
        (crash, 0, Some("Runtime")),
        ("[ERROR] There are test failures.", 0, None),
    ] {
        let script =
            format!("echo '{failing}' > \"$to\"; seq 50000; echo '{line}'; seq 50000; exit {code}");
        let run = scripted(Runner::Maven, "mvn", &script, &[CART_TEST]).run().await;
        let test = "fail src/test/CartTest.java::CartTest > adds";
        assert_results(&run, &[test].into_iter().chain(fault).collect::<Vec<_>>());
        assert_eq!(faults(&run).contains(line), fault.is_some());
    }
}

#[tokio::test]
async fn a_failure_that_our_flag_hides_and_no_report_has_is_a_fault() {
    let script = format!("echo '{PASSING}' > \"$to\"; echo '[ERROR] There are test failures.'");
    let run = scripted(Runner::Maven, "mvn", &script, &[CART_TEST]).run().await;
    assert_results(&run, &["pass src/test/CartTest.java::CartTest > adds", "Incomplete"]);
}

#[tokio::test]
async fn a_command_loses_its_watch_flags_and_keeps_its_own_selection() {
    let files = [CART_TEST, ("A.cs", "class ATests {}"), ("a.test.js", "")];
    for (runner, command, file, wanted, unwanted) in [
        (Runner::Maven, "mvn test -ff", CART_TEST.0, "-Dtest=CartTest,CartTest$*", "-ff"),
        (Runner::Maven, "mvn test -Dtest=Fast*", CART_TEST.0, "-Dtest=Fast*", "CartTest"),
        (Runner::Gradle, "gradle test --continuous", CART_TEST.0, "=CartTest", "--continuous"),
        (Runner::Dotnet, "dotnet watch test -- A=1", "A.cs", "~ATests -- A=1", "watch"),
        (Runner::Mocha, "mocha --watch -R dot", "a.test.js", "/a.test.js", "dot"),
        (Runner::Bun, "bun test --watch", "a.test.js", "/a.test.js", "--watch"),
        (Runner::Bun, "bun test unit", "a.test.js", "test unit", "a.test.js"),
        (Runner::Playwright, "playwright test --ui", "a.test.js", r"/a\.test\.js", "--ui"),
    ] {
        let project = scripted(runner, command, "", &files);
        project.run_files(&[file]).await;
        let arguments = project.read("../arguments").replace(&*project.root.to_string_lossy(), "");
        let is_kept = arguments.split([' ', '=', '/', ',', '\n']).any(|word| word == unwanted);
        assert!(arguments.contains(wanted) && !is_kept, "{arguments}");
    }
}

#[tokio::test]
async fn a_file_goes_only_to_the_runner_of_its_language() {
    let mut project = reporting(Runner::Maven, PASSING, &[CART_TEST]);
    project.configure(Runner::Rspec, &["no-such-runner"]);
    let runs = project.try_run(Scope::Files(paths(&[CART_TEST.0]))).await;
    assert_eq!(only(runs).suite, "maven");
}

#[tokio::test]
async fn a_coverage_threshold_fails_only_a_whole_run() {
    let project = scripted(
        Runner::Maven,
        "mvn",
        &format!("echo '{PASSING}' > \"$to\"; exit 1"),
        &[CART_TEST],
    );
    assert_eq!(project.run().await.outcome(), SuiteOutcome::Failed);
    fs::remove_dir_all(project.root.join("target")).unwrap();
    assert_eq!(project.run_files(&[CART_TEST.0]).await.outcome(), SuiteOutcome::Passed);
}

#[tokio::test]
async fn a_flag_that_an_old_version_refuses_is_left_out() {
    let script = r#"case $* in *=none*) echo "error: unknown option '--update-snapshots=none'"; exit 1; esac
        echo '{"config": {"rootDir": "."}, "suites": [], "errors": []}' > "$to""#;
    let project = scripted(Runner::Playwright, "playwright test", script, &[("a.spec.js", "")]);
    assert_results(&project.run().await, &[]);
}

#[tokio::test]
async fn a_copy_gets_a_composer_folder_of_its_own() {
    let files = [("composer.json", "{}"), ("vendor/autoload.php", ""), ("vendor/a/b.php", "b")];
    let mut project = TestProject::new(&files);
    project.link("vendor/a/own", "../../packages/own");
    project.configure(Runner::Command, &["true"]);
    let copy = TestProject::new(&[files[0], ("packages/own/c.php", "the copy's")]);
    project.run_copy(&copy).await;
    assert!(copy.root.join(files[1].0).canonicalize().unwrap().starts_with(&copy.root));
    assert_eq!([copy.read("vendor/a/b.php"), copy.read("vendor/a/own/c.php")], ["b", "the copy's"]);
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_build_reads_its_downloads_and_adds_to_them_only_with_network() {
    let script = r#"cd ~/.nuget/packages; cat old; touch new; echo "$*"; exit 1"#;
    for network in [false, true] {
        let mut project =
            TestProject::real(&[("A.cs", ""), ("../home/.nuget/packages/old", "kept")]);
        let home = project.root.with_file_name("home");
        project.environment.insert("HOME".into(), home.clone().into());
        project.fake_program("dotnet", script);
        project.configure(Runner::Dotnet, &[]).network = network;
        let output = faults(&project.run().await);
        assert!(output.contains("kept"), "{output}");
        assert_eq!(output.contains("NuGetAudit=false"), !network);
        assert_eq!(home.join(".nuget/packages/new").exists(), network);
    }
}
