//! The commands around a run: `demo`, `init`, `doctor`, `new`, `logs`, `report` and `schema`.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::http::each;
use crate::support::*;

const TWO: &str = "- [ ] 1. Build a | b\n  - _Requirements: 1.1_\n- [ ] 2. Build c\n";

#[test]
fn the_demo_catches_and_corrects_its_wrong_edit() {
    let mut project = Project::empty();
    project.allow_cargo();
    project.set_variable("TMPDIR", project.root().to_owned());
    project
        .specorch(&["demo"])
        .exits(0)
        .says("scripted")
        .says("the_most_frequent_word_comes_first")
        .says("completed");
    let folder = std::fs::read_dir(project.root()).unwrap().next().unwrap().unwrap().path();
    let report =
        project.specorch(&["-C", folder.to_str().unwrap(), "report", "--json"]).exits(0).json();
    let tasks: Vec<_> = report["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {}", it["id"], it["evidence"], it["attempts"]).replace('"', ""))
        .collect();
    assert_eq!(
        tasks,
        [
            "1.1 tested 1",
            "1.2 tested 1",
            "2.1 tested 1",
            "2.2 tested 2",
            "3 tested 1",
            "4.1 tested 1",
            "5.1 unverified 1"
        ]
    );
    assert!(std::fs::read_to_string(folder.join("DEVLOG.md")).unwrap().contains("sorted upward"));
}

/// A project whose `PATH` has git and a stand-in named `codex`, and so no agent of the machine's.
fn with_own_path() -> Project {
    let mut project = Project::empty();
    symlink(which::which("git").unwrap(), project.outside("git")).unwrap();
    symlink(which::which("echo").unwrap(), project.outside("codex")).unwrap();
    project.set_variable("PATH", project.outside(""));
    project
}

#[test]
fn init_writes_what_it_detects_and_never_overwrites() {
    let project = with_own_path();
    project.write("Cargo.toml", "[package]\nname = \"a\"\nversion = \"0.1.0\"\n");
    project.write("src/lib.rs", "");
    project.write("tests/it.rs", "#[test]\nfn a() {}\n");
    project.write(TASKS, TWO);
    project.specorch(&["init"]).exits(0);
    let written: toml::Table = project.read("specorch.toml").parse().unwrap();
    assert_eq!(
        (written["agent"]["kind"].as_str(), written["suite"][0]["runner"].as_str()),
        (Some("codex"), Some("cargo"))
    );
    assert!(project.read("tests/test-registry.json").contains("tests/it.rs"));
    project.specorch(&["check"]).exits(0);
    project.specorch(&["init"]).exits(2).says("there already");
    project.specorch(&["doctor"]).exits(4).says("`cargo test").says("is not installed");
}

#[test]
fn doctor_finds_a_runner_among_the_projects_own_programs() {
    let mut project = Project::new(TWO);
    project.configure("suite = [{ runner = 'vitest', command = ['own-vitest', 'run'] }]");
    project.specorch(&["doctor"]).exits(4);
    project.write("node_modules/.bin/own-vitest", "");
    project.sh("chmod +x node_modules/.bin/own-vitest");
    project.specorch(&["doctor"]).exits(0);
}

#[test]
fn doctor_passes_a_project_that_can_run() {
    let found = Project::new(TWO).specorch(&["doctor", "--json"]).exits(0).json();
    let names: Vec<_> =
        found["checks"].as_array().unwrap().iter().map(|check| &check["name"]).collect();
    assert_eq!(names, ["agent", "suite", "git", "sandbox", "specs"]);
}

const DRAFT: &str = r#"
cd .kiro/specs/$SPECORCH_SPEC
cp ../demo/requirements.md ../demo/design.md .
echo stray > ../../../stray.txt
printf -- '- [ ] 1. Build it\n  - _Requirements: %s_\n' "$CITED" > tasks.md"#;

#[test]
fn new_sends_an_unsound_draft_back_and_undoes_stray_changes() {
    let project = Project::new(TWO);
    project.agent_in_roles(&[(
        "write-spec",
        &format!("CITED=1.1; [ $ATTEMPT = 1 ] && CITED=9.9{DRAFT}"),
    )]);
    project
        .specorch(&["new", "login", "--from", "Let users log in"])
        .exits(0)
        .says("specorch run login");
    assert!(project.prompt("write-spec", "", 2).contains("9.9"));
    assert!(
        project.read(".kiro/specs/login/tasks.md").contains("1.1") && !project.has("stray.txt")
    );
    project.specorch(&["new", "login", "--from", "Again"]).exits(2);
    project.specorch(&["new", "../out", "--from", "Elsewhere"]).exits(2);
}

#[test]
fn new_undoes_a_change_behind_a_hard_link_in_a_project_large_enough_to_be_watched() {
    let project = Project::new(TWO);
    (0..300).for_each(|number| project.write(&format!("data/{number}"), "mine"));
    project.commit();
    let draft = format!("CITED=1.1; ln data/7 $OUT/link; echo more >> $OUT/link{DRAFT}");
    project.agent_in_roles(&[("implement", "do_task"), ("write-spec", &draft)]);
    // The watching begins with a task, and lasts as long as the process.
    let _service = crate::service::serve(&project);
    project.specorch(&["run"]).exits(0);
    project.specorch(&["new", "login", "--from", "Let users log in"]).exits(0);
    assert_eq!(project.read("data/7"), "mine");
}

#[test]
fn a_draft_that_stays_unsound_leaves_nothing_behind() {
    let project = Project::new(TWO);
    project.agent_in_roles(&[("write-spec", &format!("CITED=9.9{DRAFT}"))]);
    project.specorch(&["new", "login", "--from", "Let users log in"]).exits(2).says("9.9");
    assert_eq!((project.calls().len(), project.git(&["status", "--porcelain"]).as_str()), (3, ""));
    assert!(!project.has(".kiro/specs/login"));
}

#[test]
fn logs_are_queried_by_task_type_and_time() {
    let project = Project::new(TWO);
    assert_eq!(project.specorch(&["logs", "--json"]).exits(0).json(), json!([]));
    project.specorch(&["run"]).exits(0);
    let count = |filter: &[&str]| {
        project
            .specorch(&[&["logs", "--json"], filter].concat())
            .exits(0)
            .json()
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(count(&[]), project.log().len());
    assert_eq!(count(&["--type", "task_completed", "--since", "1h"]), 2);
    assert_eq!(count(&["--type", "task_completed", "--task", "2"]), 1);
    assert_eq!(count(&["--until", "2001-01-01"]), 0);
    project.specorch(&["logs", "--since", "soon"]).exits(2).says("such as");

    let follower = project.start(&["logs", "--follow"]);
    follower.wait_until_it_says("execution_completed");
    project.write(TASKS, "- [ ] 3. Build more\n");
    project.specorch(&["run"]).exits(0);
    follower.wait_until_it_says("[3] Build more (tested)");
}

#[test]
fn the_report_shows_evidence_by_task_and_by_requirement() {
    let project = Project::new(TWO);
    project.write(
        REQUIREMENTS,
        &(project.read(REQUIREMENTS)
            + "\n### Requirement 2\n\n1. WHEN asked THEN it SHALL answer\n"),
    );
    project.specorch(&["run"]).exits(0);
    let report = project.specorch(&["report", "--json"]).exits(0).json();
    assert_eq!(report["tasks"][1]["commit"], project.git(&["rev-parse", "HEAD"]).trim());
    let requirements = &report["requirements"];
    assert_eq!(each(requirements, "tasks"), [json!(["1"]), json!([])]);
    assert_eq!(
        each(requirements, "tests"),
        [json!(["tests/part1_test.sh::part1_test"]), json!([])]
    );
    assert_eq!(report["tasks"][0]["files"], json!(["src/part1.txt", "tests/part1_test.sh"]));
    project.write(TASKS, &(project.read(TASKS) + "- [ ] 3. Build more\n"));
    project
        .specorch(&["report"])
        .exits(0)
        .says("Requirement 2: no test covers it")
        .says("Not done\n3 Build more");
    project.specorch(&["report", "--markdown"]).exits(0).says(r"| 1 Build a \| b | tested | 1 |");
}

#[test]
fn bad_arguments_are_one_json_value_too() {
    let project = Project::empty();
    for args in [&["frobnicate"][..], &["decide", "d", "maybe"], &["-C", "nowhere", "status"]] {
        let error = project.specorch(&[args, &["--json"]].concat()).exits(2).json();
        assert_eq!(error["error"]["code"], "invalid_request");
    }
    assert_eq!(project.status()["state"], "idle");
}

#[test]
fn schemas_and_completions_are_printed() {
    let project = Project::empty();
    assert!(
        project.specorch(&["schema", "status"]).exits(0).json()["properties"]["completedCount"]
            .is_object()
    );
    project.specorch(&["completions", "bash"]).exits(0).says("--allow-red-baseline");
}
