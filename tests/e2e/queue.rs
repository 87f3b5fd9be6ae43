//! A spec that the service has acknowledged runs, whatever happens before its turn ends.

use rustix::process::Signal;
use serde_json::json;

use crate::service::{serve, wait_for_state};
use crate::support::*;

const HOLD: &str =
    r#"[ -e "$OUT/go" ] || { : > "$OUT/holding"; until [ -e "$OUT/go" ]; do sleep 0.02; done; }"#;
const ALL: [&str; 3] = ["feat: task 1 Build a", "feat: task 2 Build b", "feat: task 3 Build c"];

/// A service with three specs, which holds in the first one's baseline.
fn in_first_baseline() -> (Project, Running) {
    let project = Project::new("- [ ] 1. Build a\n");
    project.write(".kiro/specs/second/tasks.md", "- [ ] 2. Build b\n");
    project.write(".kiro/specs/third/tasks.md", "- [ ] 3. Build c\n");
    project.write("tests/slow_test.sh", HOLD);
    project.commit();
    let service = serve(&project);
    // This command stays through the baseline.
    let first = project.start(&["run", "demo", "--detach"]);
    project.wait_until_holding();
    first.kill();
    for spec in ["second", "third"] {
        project.specorch(&["run", spec, "--detach"]).exits(0);
    }
    (project, service)
}

#[track_caller]
fn wait_for_all(project: &Project, service: &Running) {
    service.wait_until_it_says("3 Build c (tested)");
    assert_eq!(project.task_commits(), ALL);
}

#[test]
fn a_run_outlasts_the_end_of_the_service_during_its_baseline() {
    for signal in [Signal::KILL, Signal::TERM] {
        let (project, service) = in_first_baseline();
        service.signal(signal);
        service.wait();
        let status = project.status();
        assert_eq!(
            (&status["spec"], &status["queue"]),
            (&json!("demo"), &json!(["second", "third"]))
        );
        project.release();
        wait_for_all(&project, &serve(&project));
    }
}

#[test]
fn a_run_that_is_stopped_during_its_baseline_resumes() {
    let (project, service) = in_first_baseline();
    assert_eq!(project.specorch(&["stop", "--json"]).exits(0).json()["state"], "paused");
    project.release();
    project.specorch(&["resume"]).exits(0);
    wait_for_all(&project, &service);
}

#[test]
fn a_pause_in_a_specs_last_task_holds_the_queue_across_a_restart() {
    let (project, service) = in_first_baseline();
    project.specorch(&["pause"]).exits(0);
    project.release();
    assert_eq!(wait_for_state(&project, "paused")["queue"], json!(["second", "third"]));
    service.kill();
    let service = serve(&project);
    assert_eq!((&project.status()["state"], project.task_commits().len()), (&json!("paused"), 1));
    project.specorch(&["resume"]).exits(0);
    wait_for_all(&project, &service);
}

#[test]
fn status_answers_while_the_state_is_being_written() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.write(".kiro/state/.gitignore", "*\n");
    let mut command = project.command(&["serve"]);
    command.env("FAILPOINTS", "replace:staged=pause");
    let service = Running::start(command);
    service.wait_until_it_says("Listening");
    let mut unacknowledged = project.start(&["run", "--detach"]);
    wait_until("the write to hang", || {
        project.has(".kiro/state/.orchestrator-state.json.specorch-tmp")
    });
    assert_eq!(project.status()["state"], "idle");
    assert!(!unacknowledged.has_ended());
}

#[test]
fn a_job_is_an_actor_under_workers_and_is_replaced_when_it_is_killed() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.agent("hold; do_task");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    let tree = project.specorch(&["tree", "--json"]).json();
    let workers = tree["children"].as_array().unwrap().iter().find(|it| it["name"] == "workers");
    let mut names = workers.unwrap()["children"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|it| it["name"].as_str());
    let job = names.find(|name| name.starts_with("job-")).unwrap();
    project.specorch(&["kill", &format!("workers/{job}")]).exits(0);
    project.wait_until_holding();
    project.release();
    run.wait().exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "1 1"]);
}
