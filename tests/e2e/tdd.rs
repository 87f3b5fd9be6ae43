//! Test-first runs, the test registry, and the `test` and `gate` commands.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::*;

const REGISTRY: &str = "tests/test-registry.json";
const ONE_TASK: &str = "- [ ] 1. Build a part\n";
const OLD: &str = "tests/old_test.sh";
const NEW: &str = "tests/part1_test.sh";

/// A project with one passing test, in which no correction is allowed.
fn project(tasks: &str, red: &str, green: &str) -> Project {
    let mut project = Project::new(tasks);
    project.write(OLD, "test -f src/old.txt\n");
    project.write("src/old.txt", "old\n");
    project.configure("ralph.max_attempts = 0");
    project.agent_in_roles(&[("write-tests", red), ("implement", green)]);
    project
}

#[test]
fn a_task_needs_no_failing_test_of_its_own_after_a_red_task_or_for_prose() {
    let tasks = "- [ ] 1. Reproduce the bug\n  - _Kind: red_\n- [ ] 2. Fix the bug\n- [ ] 3. Write the README\n";
    let implement = "case $TASK in 1) write_test ;; 2) echo right > src/part1.txt ;; 3) echo Prose > README.md ;; esac";
    let project = project(tasks, ":", implement);
    project.specorch(&["run", "--tdd"]).exits(0);
    assert_eq!(project.evidence(), ["1 red", "2 proven", "3 unverified"]);
}

#[test]
fn a_test_task_whose_tests_are_there_already_is_completed_only_by_a_review() {
    for (review, code) in [("always", 0), ("off", 1)] {
        let mut project = project("- [ ] 1. Write unit tests for the old part\n", "", "");
        project.configure(&format!("gate.review = '{review}'"));
        project.agent(":");
        project.specorch(&["run"]).exits(code);
    }
}

#[test]
fn switching_a_suite_off_proves_nothing() {
    for (command, driver) in
        [("['sh', '-e', 'check.sh']", "check.sh"), ("['sh', '-c', '. ./run.sh']", "run.sh")]
    {
        let tasks = "- [ ] 1. Reproduce the bug\n  - _Kind: red_\n- [ ] 2. Fix the bug\n";
        let mut project = project(
            tasks,
            "",
            &format!("case $TASK in 1) write_test ;; 2) echo 'exit 0' > {driver} ;; esac"),
        );
        project.write(driver, "for test in tests/*_test.sh; do sh $test || exit 1; done\n");
        project.configure(&format!("suite = [{{ runner = 'command', command = {command} }}]"));
        project.specorch(&["run", "--unattended"]);
        let evidence = project.evidence();
        assert!(
            evidence[0] == "1 red" && !evidence.contains(&"2 proven".to_owned()),
            "{evidence:?}"
        );
    }
}

/// A project with a red test that is listed as new and not yet committed.
fn with_red_test() -> Project {
    let project = project(ONE_TASK, "", "");
    project.write(NEW, "grep -q right src/part1.txt\n");
    project.write(REGISTRY, &json!({"baseline": [OLD], "new": [NEW]}).to_string());
    project
}

fn registry(project: &Project) -> Value {
    serde_json::from_str(&project.read(REGISTRY)).unwrap()
}

#[test]
fn tdd_takes_a_task_from_red_to_green_and_promotes_its_tests() {
    let green = format!("cp {REGISTRY} \"$OUT/registry\"; write_code right");
    let project = project(ONE_TASK, "write_test", &green);
    project.specorch(&["run", "--tdd"]).exits(0);
    assert_eq!(project.calls(), ["write-tests 1 1", "implement 1 1"]);
    let between: Value =
        serde_json::from_slice(&fs::read(project.outside("registry")).unwrap()).unwrap();
    assert_eq!(between, json!({"baseline": [OLD], "new": [NEW]}));
    assert_eq!(registry(&project), json!({"baseline": [OLD, NEW], "new": []}));
    assert_eq!(project.evidence(), ["1 proven"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_half_that_is_not_what_it_should_be_blocks_the_task() {
    for (red, green, reason) in [
        ("true", "", "must add tests that fail"),
        ("do_task", "", "must fail before the code is written"),
        ("write_test; rm src/old.txt", "", "old_test failed"),
        ("write_test", "true", "expected right"),
        ("write_test", "write_code right; echo 'exit 0' > tests/part1_test.sh", "Frozen tests"),
        ("write_test", "rm tests/part1_test.sh", "Frozen tests"),
    ] {
        let project = project(ONE_TASK, red, green);
        project.specorch(&["run", "--tdd"]).exits(1).says(reason);
        assert_eq!(project.boxes(), " ");
        if !green.is_empty() {
            assert!(project.read(NEW).contains("grep -q right"), "the frozen test is back");
            assert_eq!(registry(&project)["new"], json!([NEW]));
        }
    }
}

#[test]
fn red_tests_may_fail_across_runs_until_their_green_task() {
    let tasks =
        "- [ ] RED-1 Test the part\n- [ ] SETUP-1 Add a folder\n- [ ] GREEN-1 Build the part\n";
    let green = "case $TASK in SETUP*) echo x > notes.txt ;; *) TASK=1; write_code right ;; esac";
    let project = project(tasks, "TASK=1; write_test", green);
    project.specorch(&["run", "--task", "RED-1"]).exits(0);
    assert_eq!(registry(&project), json!({"baseline": [OLD], "new": [NEW]}));
    project.specorch(&["run", "--task", "SETUP-1"]).exits(0);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["RED-1 red", "SETUP-1 unverified", "GREEN-1 proven"]);
    assert_eq!(registry(&project)["new"], json!([]));
}

#[test]
fn the_last_task_must_leave_no_red_test_unless_it_is_red_itself() {
    let only_red = project("- [ ] RED-1 Test the part\n", "write_test", "");
    only_red.specorch(&["run"]).exits(0);
    let unfinished = project(
        "- [ ] RED-1 Test the part\n- [ ] 2. Write notes\n",
        "write_test",
        "echo x > notes.txt",
    );
    unfinished.specorch(&["run"]).exits(1).says("expected right");
    assert_eq!(unfinished.boxes(), "x ");
}

#[test]
fn a_rust_test_that_does_not_compile_is_red_across_runs() {
    let tasks =
        "- [ ] RED-1 Test doubling\n- [ ] RED-2 Test halving\n- [ ] GREEN-1 Implement both\n";
    let red = "case $TASK in
        RED-1) echo '#[test] fn doubles() { assert_eq!(calc::double(2), 4); }' > tests/double.rs ;;
        *) echo '#[cfg(test)] mod tests { #[test] fn halves() { assert_eq!(super::half(4), 2); } }' >> src/lib.rs ;;
        esac";
    let green = "echo 'pub fn double(n: u8) -> u8 { n * 2 } pub fn half(n: u8) -> u8 { n / 2 }' >> src/lib.rs";
    let mut project = project(tasks, red, green);
    project.allow_cargo();
    project.git(&["rm", "-q", OLD]);
    project.write(".gitignore", "target\nCargo.lock\n");
    project.write(
        "Cargo.toml",
        "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n",
    );
    project.write("src/lib.rs", "pub fn one() -> u8 { 1 }\n");
    project.write("tests/one.rs", "#[test] fn is_one() { assert_eq!(calc::one(), 1); }\n");
    project.unconfigure("suite");

    project.specorch(&["run", "--task", "RED-1"]).exits(0);
    assert_eq!(
        project.specorch(&["test", "--baseline-only", "--json"]).exits(0).json()["passed"],
        1
    );
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["RED-1 red", "RED-2 red", "GREEN-1 proven"]);
    assert_eq!(registry(&project)["new"], json!([]));
}

#[test]
fn a_red_baseline_stops_the_run_unless_it_is_allowed() {
    let project = project(
        "- [ ] 1. Build a part\n- [ ] 2. Mend the rest\n",
        "",
        "do_task; [ $TASK = 1 ] || echo x > src/rest.txt",
    );
    project.write("tests/rest_test.sh", "test -f src/rest.txt\n");
    project.commit();
    project.specorch(&["run"]).exits(4).says("rest_test");
    assert_eq!(project.calls(), [""; 0]);
    project.specorch(&["run", "--allow-red-baseline"]).exits(0);
    assert_eq!(project.evidence(), ["1 tested", "2 proven"]);
}

#[test]
fn a_malformed_registry_stops_every_command_with_its_position() {
    let project = project(ONE_TASK, "", "do_task");
    project.write(REGISTRY, "{\"baseline\": [],\n\"new\": [oops]}");
    project.commit();
    for command in [&["run"][..], &["test"], &["gate", "green"]] {
        project.specorch(command).exits(2).says(REGISTRY).says("line 2 column 9");
    }
    assert_eq!(project.calls(), [""; 0]);
}

#[test]
fn test_runs_the_files_that_the_registry_selects() {
    let project = with_red_test();
    let counts = |args: &[&str], code| {
        let report =
            project.specorch(&[&["test", "--json-output"], args].concat()).exits(code).json();
        ["passed", "failed", "total"].map(|key| report[key].as_u64().unwrap())
    };
    assert_eq!(counts(&[], 1), [1, 1, 2]);
    assert_eq!(counts(&["--baseline-only"], 0), [1, 0, 1]);
    assert_eq!(counts(&["--new-only"], 1), [0, 1, 1]);
    project.write("empty.json", r#"{"baseline": [], "new": []}"#);
    assert_eq!(counts(&["--new-only", "--test-registry", "empty.json"], 0), [0, 0, 0]);
    assert_eq!(counts(&["--baseline-only", "--test-registry", "missing.json"], 1), [1, 1, 2]);
    project.specorch(&["test"]).exits(1).says("part1_test").says("1 passed, 1 failed");
    project.specorch(&["test", "--new-only", "--baseline-only"]).exits(2);
}

#[test]
fn the_gates_follow_a_test_from_red_to_green_whether_or_not_it_is_committed() {
    for commits in [false, true] {
        let project = with_red_test();
        let gates = || {
            commits.then(|| project.commit());
            ["red", "green"].map(|phase| {
                let ran = project.specorch(&["gate", phase, "--json"]);
                (ran.code, ran.json()["result"].as_str().unwrap().to_owned())
            })
        };
        let (pass, blocked) = ((0, "PASS".to_owned()), (1, "BLOCKED".to_owned()));
        assert_eq!(gates(), [pass.clone(), blocked.clone()]);
        project.write("src/part1.txt", "right\n");
        assert_eq!(gates(), [blocked.clone(), pass]);
        fs::remove_file(project.root().join("src/old.txt")).unwrap();
        assert_eq!(gates(), [blocked.clone(), blocked]);
        assert_eq!(registry(&project)["new"], json!([NEW]), "a gate writes nothing");
    }
}

#[test]
fn the_green_gate_blocks_what_was_done_to_the_last_commits_tests() {
    let project = with_red_test();
    project.commit();
    project.write(NEW, "true\n");
    project.specorch(&["gate", "green"]).exits(1).says("Frozen tests");
    project.git(&["checkout", "-q", NEW]);
    project.write("src/part1.txt", "right\n");
    project.git(&["rm", "-q", OLD]);
    project.specorch(&["gate", "green"]).exits(1).says("gone or skipped");
}

#[test]
fn a_gate_needs_no_git_and_no_registry() {
    let without_git = with_red_test();
    fs::remove_dir_all(without_git.root().join(".git")).unwrap();
    without_git.specorch(&["gate", "red"]).exits(0);
    let unlisted = with_red_test();
    fs::remove_file(unlisted.root().join(REGISTRY)).unwrap();
    unlisted.specorch(&["gate", "red"]).exits(0);
    unlisted.commit();
    unlisted.specorch(&["gate", "red"]).exits(1).says("baseline fails");
}

#[test]
fn a_gate_warns_of_a_data_plane_that_differs_from_its_target() {
    let mut project = project(ONE_TASK, "", "");
    project.write(".kiro/specs/demo/data-plane-target.yaml", "tables:\n  users: 2\n");
    let refresh = "echo 'tables: {users: 1}' > .kiro/specs/demo/data-plane-current.yaml";
    project.configure(&format!("gate.data_plane_command = ['sh', '-c', {refresh:?}]"));
    let report = project.specorch(&["gate", "green", "--json"]).exits(0).json();
    assert_eq!(report["result"], "WARNING");
    assert!(report["data_plane"][0].as_str().unwrap().contains("users"), "{report}");
}

#[test]
fn a_commit_hook_can_call_the_gate_during_a_run() {
    let project = project(ONE_TASK, "", "do_task");
    let hook =
        format!("#!/bin/sh\n'{}' gate green > \"$OUT/gate\"\n", env!("CARGO_BIN_EXE_specorch"));
    project.write(".git/hooks/pre-commit", &hook);
    fs::set_permissions(
        project.root().join(".git/hooks/pre-commit"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    project.specorch(&["run"]).exits(0);
    assert!(fs::read_to_string(project.outside("gate")).unwrap().contains("The green gate passes"));
}
