//! Work that is green but needs a yes is committed on the run's own branch, and not ticked.

use serde_json::json;

use crate::support::BRANCH;
use crate::support::Running;
use crate::support::{Project, STATE, TASKS};

const TASK_LIST: &str =
    "- [ ] 1. Parts\n  - [ ] 1.1 Build a\n  - [ ] 1.2 Build b\n    - _Depends: 1.1_\n";
const RUN: [&str; 3] = ["run", "--keep-going", "--branch"];

/// Task 1.1 deletes a file that it does not name.
fn project() -> Project {
    let project = Project::new(TASK_LIST);
    project.write("old.txt", "old\n");
    project.commit();
    project.agent("do_task; [ $TASK != 1.1 ] || rm old.txt");
    project
}

fn after_the_run() -> Project {
    let project = project();
    project.specorch(&RUN).exits(3).says("task 1.1 is held").says("specorch decide");
    project
}

#[test]
fn the_run_goes_on_from_it_and_proceed_ticks_it_on_its_own_evidence() {
    let project = after_the_run();
    assert_eq!(
        (project.boxes().as_str(), &project.status()["heldTasks"]),
        ("  x", &json!(["1.1"]))
    );
    assert_eq!((project.evidence(), project.has("old.txt")), (vec!["1.2 tested".into()], false));
    assert!(project.git(&["log", "-1", "HEAD~"]).contains("Held, and not ticked"));
    project.specorch(&["report", "--markdown"]).exits(0).says("task 1.1 is held");
    project.specorch(&["skip", "1.1"]).exits(2).says("is held");
    project.specorch(&RUN).exits(3);

    let work = project.sh("git rev-parse HEAD~");
    project.decide(&["proceed"]).exits(0).says("completed");
    assert_eq!((project.boxes().as_str(), project.calls().len()), ("xxx", 2));
    let report = project.specorch(&["report", "--json"]).json();
    assert_eq!(
        (&report["tasks"][0]["evidence"], &report["tasks"][0]["commit"]),
        (&json!("tested"), &json!(work))
    );
    assert_eq!(project.files_in("HEAD"), [TASKS]);
    project.specorch(&["undo", "1.1"]).exits(0);
    assert_eq!((project.boxes().as_str(), project.has("old.txt")), ("  x", true));
    project.assert_clean();
}

#[test]
fn reject_undoes_it_and_the_next_run_is_told_why() {
    let project = after_the_run();
    project.decide(&["reject", "--note", "Others read that file"]).exits(0);
    assert_eq!((project.has("old.txt"), project.has("src/part1.1.txt")), (true, false));
    project.agent("do_task");
    project.specorch(&["run"]).exits(0);
    assert!(project.prompt("implement", "1.1", 1).contains("Others read that file"));
    assert_eq!(project.boxes(), "xxx");
}

#[test]
fn modify_starts_from_the_work_and_judges_it_anew() {
    let project = after_the_run();
    project.decide(&["modify", "--note", "Add a line"]).exits(0);
    project.agent("echo more >> src/part1.1.txt");
    project.specorch(&["run"]).exits(3).says("deletes files: old.txt");
    assert_eq!(project.read("src/part1.1.txt"), "right\nmore\n");
}

#[test]
fn a_rejection_that_later_work_conflicts_with_changes_nothing() {
    let project = project();
    project.agent("do_task; rm -f old.txt; echo $TASK > shared.txt");
    project.specorch(&RUN).exits(3);
    project.decide(&["reject"]).exits(2).says("conflicts: task 1.2");
    assert_eq!(project.status()["heldTasks"], json!(["1.1"]));
    project.decide(&["proceed"]).exits(0).says("completed");
}

#[test]
fn it_is_still_held_when_the_state_is_lost() {
    let project = after_the_run();
    std::fs::remove_file(project.root().join(STATE)).unwrap();
    project.specorch(&["run"]).exits(3).says("task 1.1 is held");
    assert_eq!(project.calls().len(), 2);
}

#[test]
fn it_can_be_answered_after_another_spec_has_run() {
    let project = after_the_run();
    project.write(".kiro/specs/other/tasks.md", "- [ ] 7. Build c\n");
    project.specorch(&["run", "other"]).exits(0).says("demo still needs a person");
    assert_eq!(project.status()["waitingSpecs"], json!(["demo"]));
    let status = project.specorch(&["status", "demo", "--json"]).json();
    project
        .specorch(&["decide", status["decisions"][0]["id"].as_str().unwrap(), "proceed"])
        .exits(0);
    assert_eq!((project.boxes().as_str(), &project.status()["waitingSpecs"]), ("xxx", &json!([])));
}

#[test]
fn a_crash_during_its_commit_or_its_tick_makes_each_once() {
    for boundary in ["commit:before", "commit:staged", "commit:made"] {
        let project = project();
        let crash = |args: &[&str]| {
            let mut command = project.command(args);
            command.env("FAILPOINTS", format!("{boundary}=return"));
            assert!(Running::start(command).wait().code < 0, "{boundary}");
        };
        crash(&RUN);
        project.specorch(&RUN).exits(3);
        crash(&["accept", "1.1"]);
        project.specorch(&["run"]).exits(0);
        assert_eq!(project.commits_on(BRANCH).len(), 3, "{boundary}");
        assert_eq!(project.evidence(), ["1.1 tested", "1.2 tested"]);
        project.assert_clean();
    }
}
