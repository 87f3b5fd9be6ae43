//! When `prepare` runs, and what is fetched without it.

use super::fixture::*;
use crate::adapters::suites::arguments::words;
use crate::adapters::suites::{ProjectSuites, Scope, TestRunner};
use crate::domain::suite::{Runner, SuiteOutcome, SuiteRun};

async fn run(suites: &ProjectSuites, project: &TestProject) -> SuiteRun {
    only(suites.run(project.request(Scope::All)).await)
}

/// A project with fake package managers that log their arguments.
fn with_fake_managers(files: Files) -> TestProject {
    let mut project = TestProject::new(files);
    project.configure(Runner::Command, &["true"]);
    for program in ["npm", "pnpm", "uv", "cargo", "go"] {
        project
            .fake_program(program, &format!(r#"echo "{program} $*" >> calls; test "$1" != tree"#));
    }
    project
}

#[tokio::test]
async fn prepare_runs_once_a_run_and_when_a_manifest_changes() {
    let mut project = TestProject::new(&[("requirements.txt", "a")]);
    project.configure(Runner::Command, &["test", "-e", "calls"]).prepare =
        words(&["sh", "-c", "printf x >> calls"]);
    let suites = project.suites();
    assert_eq!(run(&suites, &project).await.outcome(), SuiteOutcome::Passed);
    project.write(&[("main.py", "")]);
    run(&suites, &project).await;
    assert_eq!(project.read("calls"), "x");
    project.write(&[("requirements.txt", "b")]);
    run(&suites, &project).await;
    assert_eq!(project.read("calls"), "xx");
    suites.end_services();
    run(&suites, &project).await;
    assert_eq!(project.read("calls"), "xxx");
}

#[tokio::test]
async fn a_failed_prepare_runs_no_test_and_is_tried_again() {
    let mut project = TestProject::new(&[]);
    project.configure(Runner::Command, &["touch", "ran"]).prepare = words(&["cat", "ready"]);
    let suites = project.suites();
    let failed = run(&suites, &project).await;
    assert_results(&failed, &["Prepare"]);
    assert!(
        faults(&failed).starts_with("`cat ready` exited with code 1")
            && project.entries().is_empty()
    );
    project.write(&[("ready", "")]);
    assert_eq!(run(&suites, &project).await.outcome(), SuiteOutcome::Passed);
}

#[tokio::test]
async fn services_live_until_the_run_ends() {
    let mut project = TestProject::new(&[]);
    let start = "mkfifo held; sleep 600 3<>held & echo $! > pid";
    project.configure(Runner::Command, &["sh", "-c", "kill -0 $(cat pid)"]).prepare =
        words(&["sh", "-c", start]);
    let suites = project.suites();
    for _ in 0..2 {
        assert_eq!(run(&suites, &project).await.outcome(), SuiteOutcome::Passed);
    }
    // The pipe reaches its end when the service, which holds it open, is dead.
    let mut held = tokio::fs::File::open(project.root.join("held")).await.unwrap();
    suites.end_services();
    assert_eq!(tokio::io::copy(&mut held, &mut tokio::io::sink()).await.unwrap(), 0);
}

#[tokio::test]
async fn absent_dependencies_are_fetched_without_their_scripts() {
    let package = ("package.json", r#"{"dependencies": {"a": "1"}}"#);
    let extras =
        "[tool.uv]\n[project.optional-dependencies]\ndocs = [\"sphinx\"]\ndev = [\"pytest\"]";
    let cases: [(Files, &str); 12] = [
        (&[package], "npm install --ignore-scripts --no-save --no-audit --no-fund\n"),
        (
            &[package, ("pnpm-lock.yaml", "")],
            "pnpm install --ignore-scripts --ignore-pnpmfile --frozen-lockfile\n",
        ),
        (
            &[("pyproject.toml", extras)],
            "uv sync --inexact --no-build --all-packages --extra=dev\n",
        ),
        (
            &[("pyproject.toml", "[tool.uv]\n[project]\nname = 'own'")],
            "uv sync --inexact --no-build --all-packages --no-binary-package=own\n",
        ),
        (&[("go.mod", "require a v1")], "go mod download\n"),
        (&[("go.work", ""), ("go.mod", ""), ("a/go.mod", "require b v1")], "go list -e all\n"),
        (
            &[("Cargo.toml", "[dependencies]\na = \"1\"")],
            "cargo tree --frozen --workspace --depth=0\ncargo fetch\n",
        ),
        (&[package, ("node_modules/a/index.js", "")], ""),
        (&[package, ("yarn.lock", "")], ""),
        (&[("package.json", "{}"), ("go.mod", "module a")], ""),
        (&[("Cargo.toml", "[dependencies]\na = { path = \"a\" }")], ""),
        (&[("pyproject.toml", "[project]")], ""),
    ];
    for (files, calls) in cases {
        let project = with_fake_managers(files);
        assert_eq!(project.run().await.outcome(), SuiteOutcome::Passed);
        assert_eq!(project.read("calls"), calls, "{files:?}");
    }
}

#[tokio::test]
async fn only_a_change_of_dependencies_fetches_again() {
    let project = with_fake_managers(&[("node_modules/a/index.js", "")]);
    let suites = project.suites();
    for (manifest, calls) in [
        (r#"{"dependencies": {"a": "1"}}"#, 0),
        (r#"{"dependencies": {"a": "1"}, "name": "renamed"}"#, 0),
        (r#"{"dependencies": {"a": "2"}}"#, 1),
        (r#"{"dependencies": {"a": "2"}}"#, 1),
    ] {
        project.write(&[("package.json", manifest)]);
        run(&suites, &project).await;
        assert_eq!(project.read("calls").lines().count(), calls, "{manifest}");
    }
}

#[tokio::test]
async fn a_suite_has_no_tests_until_its_manifest_is_written() {
    use SuiteOutcome::{Failed, NoTests};
    let with_script = ("package.json", r#"{"scripts": {"test": "x"}}"#);
    let cases: [(&[&str], &[&str], Files, SuiteOutcome); 7] = [
        (&["npm", "test"], &[], &[], NoTests),
        (&["npm", "test"], &[], &[("package.json", "{}")], NoTests),
        (&["true"], &["npm", "ci"], &[], NoTests),
        (&["true"], &["cat", "requirements.txt"], &[], NoTests),
        (&["npm", "test"], &[], &[with_script], Failed),
        (&["npm", "--prefix", "web", "test"], &[], &[("web/package.json", "{}")], Failed),
        (&["npm", "test"], &[], &[("a.test.js", "")], Failed),
    ];
    for (command, prepare, files, outcome) in cases {
        let mut project = TestProject::new(files);
        project.fake_program("npm", "exit 1");
        project.configure(Runner::Command, command).prepare = words(prepare);
        assert_eq!(project.run().await.outcome(), outcome, "{command:?} {prepare:?} {files:?}");
    }
}
