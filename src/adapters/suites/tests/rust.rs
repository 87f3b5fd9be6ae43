//! Tests of `cargo test` and nextest, which must give the same test names.

use std::time::Duration;

use super::fixture::*;
use crate::domain::suite::PropertyRuns::Counted;
use crate::domain::suite::{Runner, SuiteOutcome};

const MANIFEST: (&str, &str) =
    ("Cargo.toml", "[package]\nname = \"sum\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
const NO_DOC_TESTS: (&str, &str) = (
    "Cargo.toml",
    "[package]\nname = \"sum\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
);

const WORKSPACE: Files = &[
    ("Cargo.toml", "[workspace]\nmembers = [\"sum\"]\nresolver = \"2\"\n"),
    ("sum/Cargo.toml", MANIFEST.1),
    (
        "sum/src/lib.rs",
        "/// ```\n/// assert_eq!(sum::one(), 2);\n/// ```\n/// ```ignore\n/// ```\npub fn one() -> u8 { 1 }
         mod deep;
         #[cfg(test)] #[path = \"elsewhere.rs\"] mod moved;
         #[cfg(test)] mod tests {
             #[test] #[should_panic] fn panics() { panic!() }
             #[test] #[ignore] fn later() {}
         }",
    ),
    ("sum/src/elsewhere.rs", "#[test] fn found() {}"),
    ("sum/src/deep.rs", "#[cfg(test)] mod tests;"),
    ("sum/src/deep/tests.rs", "// Property 4\n// Validates: Requirements 1.2\n#[test]\nfn wrong() { assert_eq!(1, 2, \"off\"); }"),
    ("sum/tests/exits.rs", "#[test] fn exits() { std::process::exit(0) }"),
];
const WORKSPACE_RESULTS: [&str; 6] = [
    "fail sum/src/lib.rs::one (doc)",
    "skip sum/src/lib.rs::one (doc) #2",
    "pass sum/src/lib.rs::tests::panics",
    "skip sum/src/lib.rs::tests::later",
    "pass sum/src/elsewhere.rs::moved::found",
    "fail sum/src/deep/tests.rs::deep::tests::wrong",
];

const ONE_BROKEN: Files = &[
    NO_DOC_TESTS,
    ("src/lib.rs", "#[test] fn inner() {}"),
    ("tests/good.rs", "#[test] fn good() {}"),
    ("tests/broken.rs", "#[test] fn broken() { sum::missing() }"),
];
const ONE_BROKEN_RESULTS: &[&str] =
    &["pass src/lib.rs::inner", "pass tests/good.rs::good", "Build tests/broken.rs"];

#[tokio::test]
async fn cargo_finds_each_test_s_file_and_sees_an_early_exit() {
    let mut project = TestProject::new(WORKSPACE);
    project.environment.insert("RUST_TEST_THREADS".into(), "2".into());
    let run = project.run().await;
    assert_results(&run, &[&WORKSPACE_RESULTS[..], &["Incomplete sum/tests/exits.rs"]].concat());
    let wrong = "deep::tests::wrong";
    assert!(failure(&run, wrong).message.contains("failed: off"), "{run:#?}");
    assert!(failure(&run, wrong).stack.contains("deep/tests.rs:4"));
    assert_eq!(test(&run, wrong).tag.property.as_deref(), Some("Property 4"));
}

#[tokio::test]
async fn cargo_runs_what_still_compiles() {
    let project = TestProject::new(ONE_BROKEN);
    let run = project.run().await;
    assert_results(&run, ONE_BROKEN_RESULTS);
    assert!(faults(&run).contains("missing"));
    assert_results(&project.run_files(&["tests/good.rs"]).await, &["pass tests/good.rs::good"]);
    assert_results(&project.run_files(&["src/lib.rs"]).await, &["pass src/lib.rs::inner"]);
    project.write(&[("Cargo.toml", "[package")]);
    assert_results(&project.run().await, &["Build Cargo.toml"]);
}

#[tokio::test]
async fn each_copy_is_rebuilt_in_a_separate_target_folder() {
    let crate_of = |name: &str| {
        TestProject::new(&[NO_DOC_TESTS, ("src/lib.rs", &format!("#[test] fn {name}() {{}}"))])
    };
    // All are older than any build, and share one target folder.
    let (mut project, first, second) =
        (crate_of("original"), crate_of("first"), crate_of("second"));
    project.environment.insert("CARGO_TARGET_DIR".into(), project.root.join("target").into());
    assert_results(&project.run().await, &["pass src/lib.rs::original"]);
    assert_results(&project.run_copy(&first).await, &["pass src/lib.rs::first"]);
    assert_results(&project.run_copy(&second).await, &["pass src/lib.rs::second"]);
    assert_results(&project.run().await, &["pass src/lib.rs::original"]);
}

#[tokio::test]
#[ignore = "second tier: needs nextest and bubblewrap"]
async fn nextest_hides_no_ignored_test_doc_test_or_early_exit() {
    let mut project = TestProject::real(WORKSPACE);
    project.configure(Runner::Nextest, &[]);
    let run = project.run().await;
    assert_results(&run, &[&WORKSPACE_RESULTS[..], &["fail sum/tests/exits.rs::exits"]].concat());
    assert!(failure(&run, "deep::tests::wrong").message.contains("failed: off"));
}

#[tokio::test]
#[ignore = "second tier: needs nextest and bubblewrap"]
async fn nextest_neither_retries_nor_keeps_an_old_report() {
    let flaky = "#[test] fn flaky() { assert!(std::fs::create_dir(\"seen\").is_err()) }";
    let config = (
        ".config/nextest.toml",
        "[profile.ci]\nretries = 2\n[profile.ci.junit]\npath = \"own.xml\"",
    );
    let mut project = TestProject::real(&[NO_DOC_TESTS, config, ("src/lib.rs", flaky)]);
    project.configure(Runner::Nextest, &["cargo", "nextest", "run", "--profile", "ci"]);
    assert_results(&project.run().await, &["fail src/lib.rs::flaky"]);
    assert_eq!(project.run().await.outcome(), SuiteOutcome::Passed);
    project.write(ONE_BROKEN);
    assert_results(&project.run().await, ONE_BROKEN_RESULTS);
}

#[tokio::test]
#[ignore = "second tier: needs nextest and bubblewrap"]
async fn both_runners_tell_a_pass_no_tests_and_a_hang_apart() {
    for runner in [Runner::Cargo, Runner::Nextest] {
        let mut project =
            TestProject::real(&[NO_DOC_TESTS]).with_deadline(runner, Duration::from_secs(120));
        for (source, outcome) in [
            ("#[test] fn a() {}", SuiteOutcome::Passed),
            ("", SuiteOutcome::NoTests),
            ("#[test] #[ignore] fn a() {}", SuiteOutcome::NoTests),
        ] {
            project.write(&[("src/lib.rs", source)]);
            let run = project.run().await;
            assert_eq!(run.outcome(), outcome, "{run:#?}");
        }
        project.write(&[("src/lib.rs", "#[test] fn a() { loop { std::thread::park() } }")]);
        project.settings.suites[0].timeout = Some(Duration::from_secs(2));
        assert!(faults(&project.run().await).contains("timed out after 2s"));
    }
}

#[tokio::test]
#[ignore = "second tier: needs nextest, bubblewrap and the crate registry"]
async fn proptest_cases_are_counted_and_never_lowered() {
    let dependency = "[dev-dependencies]\nproptest = { version = \"=1.12.0\", default-features = false, features = [\"std\"] }";
    let manifest = format!("{}{dependency}\n[profile.dev]\ndebug = false", NO_DOC_TESTS.1);
    let property = |name: &str, config: &str, check: &str| {
        format!(
            "#[cfg(test)] proptest::proptest! {{ {config} #[test] fn {name}(n in 0..1000u32) {{ assert!({check}); }} }}\n"
        )
    };
    let cases = |count: u32| {
        format!("#![proptest_config(proptest::test_runner::Config::with_cases({count}))]")
    };
    let usual = property("usual", "", "n < 1000");
    let all = [
        &*usual,
        &property("few", &cases(7), "n < 1000"),
        &property("none", &cases(0), "n > 1000"),
    ]
    .concat();
    let failing = property("fails", "", "n < 10");
    let mut project = TestProject::real(&[
        ("Cargo.toml", &manifest),
        ("src/lib.rs", &all),
        ("tests/fails.rs", &failing),
    ]);
    project.environment.insert("PROPTEST_CASES".into(), "1".into());
    project.settings.gate.min_property_runs = 300;
    for runner in [Runner::Cargo, Runner::Nextest] {
        project.settings.suites.clear();
        project.configure(runner, &[]);
        let run = project.run().await;
        assert_eq!(
            ["usual", "few", "none"].map(|name| runs(&run, name)),
            [256, 7, 0].map(|n| Some(Counted(n)))
        );
        let failed = failure(&run, "fails");
        assert_eq!(failed.counterexample.as_deref(), Some("n = 10"), "{failed:#?}");
        assert!(failed.seed.as_ref().is_some_and(|seed| seed.starts_with("cc ")), "{failed:#?}");
        assert!(!failed.stack.contains("Next test input"));
    }
    project.write(&[("src/lib.rs", &usual)]);
    assert_eq!(runs(&project.run().await, "usual"), Some(Counted(300)));
}
