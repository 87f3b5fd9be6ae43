//! Suites that nobody configured.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::*;

#[test]
fn a_project_that_starts_empty_gets_its_suite_from_its_first_task() {
    let mut project = Project::new("- [ ] 1. Set up the crate\n- [ ] 2. Add doubling\n");
    project.unconfigure("suite");
    project.allow_cargo();
    project.agent(
        r#"
        case $TASK.$ATTEMPT in
          1.*) printf '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2024"\n' > Cargo.toml
               mkdir src; : > src/lib.rs; exit ;;
          2.1) factor=3 ;;
          *) factor=2 ;;
        esac
        echo "pub fn double(n: u8) -> u8 { n * $factor }" > src/lib.rs
        mkdir -p tests
        echo '#[test] fn doubles() { assert_eq!(sum::double(4), 8); }' > tests/double.rs"#,
    );
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "2 2"]);
    assert_eq!(project.evidence(), ["1 unverified", "2 tested"]);
    assert!(!project.prompt("implement", "1", 1).contains("cargo test"));
    assert!(project.prompt("implement", "2", 1).contains("cargo test"));
    let retry = project.prompt("implement", "2", 2);
    assert!(retry.contains("tests/double.rs::doubles") && retry.contains("left: 12"), "{retry}");
    assert!(!project.git(&["ls-files"]).contains("target/"));
}

#[test]
fn tests_that_no_known_runner_runs_stop_the_run_before_the_agent_is_called() {
    let mut project = Project::new("- [ ] 1. Add a cart\n");
    project.write("build.sbt", "");
    project.write("src/test/scala/CartTest.scala", "class CartTest");
    project.unconfigure("suite");
    project.specorch(&["run"]).exits(4).says("[[suite]]").says(r#"["sbt", "test"]"#);
    assert_eq!((project.calls().len(), project.boxes().as_str()), (0, " "));
}

#[test]
fn a_failing_prepare_stops_the_run_before_the_agent_is_called() {
    let mut project = Project::new("- [ ] 1. Add a cart\n");
    let prepare = "['sh', '-c', 'echo no database; exit 9']";
    project.configure(&format!(
        "suite = [{{ runner = 'command', command = ['true'], prepare = {prepare} }}]"
    ));
    project.specorch(&["run"]).exits(4).says("no database");
    assert!(project.calls().is_empty());
}

fn install(path: PathBuf, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_suite_and_a_check_start_the_projects_command_and_not_the_machines() {
    let mut project = Project::new("- [ ] 1. Build a part\n");
    install(project.outside("bin/part"), "echo machine");
    install(project.root().join(".venv/bin/part"), "echo project");
    project.prepend_path([project.outside("bin")]);
    project.write(".venv/pyvenv.cfg", "");
    project.write(".gitignore", ".venv\n");
    project.write("tests/command_test.sh", "[ \"$(part)\" = project ]\n");
    project.configure("gate.checks = [['sh', '-c', 'part > \"$OUT/checked\"']]");
    project.specorch(&["run"]).exits(0);
    assert_eq!(fs::read_to_string(project.outside("checked")).unwrap(), "project\n");
}

#[test]
fn a_command_suite_is_not_lost_when_its_script_gets_a_known_runner() {
    let mut project = Project::new("- [ ] 1. Move the tests to Mocha\n");
    install(project.outside("bin/npm"), r#"echo "$*" >> "$OUT/npm""#);
    project.prepend_path([project.outside("bin")]);
    project.write("package.json", r#"{"scripts": {"test": "node test/a.js"}}"#);
    project.write("test/a.js", "");
    project.unconfigure("suite");
    project.agent(r#"echo '{"scripts": {"test": "mocha"}}' > package.json"#);
    project.specorch(&["run"]).exits(0);
    let calls = fs::read_to_string(project.outside("npm")).unwrap();
    assert!(calls.starts_with("run test\nrun test\n"), "{calls}");
}

#[test]
fn a_baseline_that_times_out_is_tried_again_and_is_no_test_failure() {
    let mut project = Project::new("- [ ] 1. Build a part\n");
    project.configure(
        "suite = [{ runner = 'command', command = ['sleep', '600'], timeout = '50ms' }]",
    );
    let ran = project.specorch(&["run", "--json"]).exits(4).says("timed out after 50ms");
    assert_eq!(ran.json()["error"]["code"], "timeout");
    let runs = project.log().into_iter().filter(|entry| entry["eventType"] == "test_run");
    assert_eq!((runs.count(), project.calls().len()), (2, 0));
}

/// A project whose configured suite starts `check.sh`, which the agent writes.
fn without_its_script(tasks: &str) -> Project {
    let mut project = Project::new(tasks);
    project.configure("suite = [{ runner = 'command', command = ['sh', 'check.sh'] }]");
    project.agent(r#"cp "$OUT/runner.sh" check.sh; do_task"#);
    project
}

#[test]
fn the_first_task_may_write_the_script_of_a_configured_suite() {
    let project = without_its_script("- [ ] 1. Set up the project\n");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["1 tested"]);
}

#[test]
fn where_there_are_tests_a_missing_script_must_be_named_by_a_task() {
    let run = |title: &str| {
        let project = without_its_script(&format!("- [ ] 1. {title}\n"));
        project.write("tests/old_test.sh", "test -d tests\n");
        project.commit();
        project.specorch(&["run"])
    };
    run("Build a part").exits(4).says("`check.sh` does not exist");
    run("Create `check.sh`").exits(0);
}

#[test]
fn a_suite_whose_manifest_is_deleted_is_gone() {
    let mut project = Project::new("- [ ] 1. Tidy the Makefile\n");
    project.write("Makefile", "");
    install(project.outside("bin/make"), "test -e Makefile");
    project.prepend_path([project.outside("bin")]);
    project
        .configure("suite = [{ runner = 'command', command = ['make'] }]\nralph.max_attempts = 0");
    project.agent("rm Makefile");
    project.specorch(&["run"]).exits(1).says("gone or skipped");
}

#[test]
fn a_suite_is_free_to_test_coloured_output() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.write("tests/colour_test.sh", r#"[ -z "${NO_COLOR:-}" ]"#);
    project.specorch(&["test"]).exits(0);
}

#[test]
fn a_container_gets_the_results_folder_where_tmpdir_is_a_link() {
    let mut project = Project::new("- [ ] 1. Build a\n");
    // As a container, it has only the paths that are mounted.
    let engine = r#"[ "$1" = run ] && [ -n "$SPECORCH_JUNIT" ] || exit 0
        case "$*" in *"\"target=${SPECORCH_JUNIT%/*}\""*) ;; *) exit 9 ;; esac
        while [ "$1" != -- ]; do shift; done; shift 2; exec "$@""#;
    write_script(&project.outside("bin/docker"), engine);
    project.prepend_path([project.outside("bin")]);
    project.sh("mkdir $OUT/private; ln -s private $OUT/tmp");
    project.set_variable("TMPDIR", project.outside("tmp"));
    project.configure("sandbox = { mode = 'require', backend = 'docker', image = 'any' }");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["1 tested"]);
}
