//! An answer reaches the question that it was for, and all that it says counts.

use serde_json::json;

use super::*;
use crate::http::client::{Service, project};
use crate::service::{Socket, serve, wait_for_state};

const CHECKPOINT: &str =
    "- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n- [ ] 3. Build c\n";

#[test]
fn an_answer_to_a_question_that_has_passed_changes_nothing() {
    let mut project = project(TWO);
    project.configure("ralph.max_attempts = 0");
    project.agent("botch_task");
    let service = Service::start(&project);
    let question = || {
        service.wait_for_state("blocked");
        json!({"question": service.get("/v1/summary").is(200)["needsYou"][0]["question"]})
    };
    service.post("/v1/runs", json!({})).is(202);
    let first = question();
    service.post("/v1/tasks/1/retry", first.clone()).is(200);
    let second = question();
    service.post("/v1/tasks/1/retry", first).fails(409, "conflict");
    service.post("/v1/tasks/1/skip", second.clone()).is(200);
    question();
    for task in ["1", "2"] {
        service.post(&format!("/v1/tasks/{task}/accept"), second.clone()).fails(409, "conflict");
    }
    assert_eq!(project.boxes(), "  ");
}

#[test]
fn a_task_that_was_skipped_last_is_open_and_can_be_run_from_every_door() {
    let mut project =
        project("- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n- [ ] 4. Build d\n");
    project.configure("ralph.max_attempts = 0");
    project.agent("if [ $TASK = 1 ]; then do_task; else botch_task; fi");
    for task in ["2", "3", "4"] {
        project.specorch(&["run", "--worktree"]).exits(1);
        project.specorch(&["skip", task]).exits(0);
    }
    project.specorch(&["status"]).says("ended, 1 of 4 tasks").says("specorch retry 4 --spec demo");
    assert_eq!(needs(&project), ["demo 2 skipped", "demo 3 skipped", "demo 4 skipped"]);

    project.agent("do_task");
    project.specorch(&["retry", "2", "--note", "Say right"]).exits(0).says("--worktree --task=2");
    project.specorch(&["run", "--task=2"]).exits(0);
    assert!(project.prompt("implement", "2", 1).contains("Say right"));
    let service = Service::start(&project);
    service.post("/v1/tasks/3/retry", json!({"spec": "demo"})).is(200);
    service.process.wait_until_it_says("3 Build c (tested)");
    wait_until("the run's end", || project.status()["isRunning"] == false);
    assert_eq!(
        Socket::of(&project).call("retry", json!({"task": "4"}))["result"]["state"],
        "running"
    );
    service.wait_for_state("completed");
    assert_eq!((project.commits_on(BRANCH).len(), project.boxes()), (4, "    ".into()));
}

#[test]
fn a_pause_outlasts_a_decision_and_a_note_with_proceed_reaches_the_agent() {
    let project = Project::new(TWO);
    project.write("old.txt", "old\n");
    project.commit();
    project.agent("hold; do_task; rm -f old.txt");
    let _service = serve(&project);
    project.specorch(&["run", "--detach"]).exits(0);
    project.wait_until_holding();
    project.specorch(&["pause"]).exits(0);
    project.release();
    assert_eq!(wait_for_state(&project, "waiting")["isPausing"], true);
    project.decide(&["proceed", "--note", "Delete nothing else"]).exits(0);
    wait_for_state(&project, "paused");
    assert_eq!(project.boxes(), "x ");
    project.specorch(&["resume"]).exits(0);
    wait_for_state(&project, "completed");
    assert!(project.prompt("implement", "2", 1).contains("Delete nothing else"));
}

#[test]
fn a_runs_own_budget_takes_the_place_of_the_configured_one() {
    let mut project = Project::new(CHECKPOINT);
    project.configure("budget.max_time = '8h'");
    project.specorch(&["run", "--max-cost=0"]).exits(2).says("more than 0");
    project.specorch(&["run", "--max-cost=NaN"]).exits(2).says("more than 0");
    project.specorch(&["run", "--max-time=1ms"]).exits(3).says("a higher --max-time");
    project.specorch(&["run", "--max-cost=2.5"]).exits(3).says("reports no cost");
    assert_eq!(project.status()["runCommand"], "specorch run demo --max-cost=2.5");
    project.specorch(&["run", "--unattended", "--max-time=1ms"]).exits(3);
    project.specorch(&["status"]).says("$ specorch run demo --unattended --max-time=MORE");
    project.specorch(&["run", "--unattended"]).exits(0);
}
