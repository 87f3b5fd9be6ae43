//! Attempts and transcripts, as the service gives them.

use std::fs;

use serde_json::json;

use super::*;
use crate::http::client::{Service, project};
use crate::http::each;

#[test]
fn the_time_goes_on_during_a_call() {
    let project = project(ONE);
    project.agent("hold; do_task");
    let service = Service::start(&project);
    service.post("/v1/runs", json!({})).is(202);
    project.wait_until_holding();
    for path in ["/v1/status", "/v1/summary"] {
        let time = || service.get(path).is(200)["activeMs"].as_u64().unwrap();
        let earlier = time();
        wait_until("the time to go on", || time() > earlier + 100);
    }
}

#[test]
fn an_earlier_run_can_be_opened_and_a_task_has_the_attempts_of_every_run() {
    let project = project(TWO);
    project.agent(
        "echo Trying $ATTEMPT; if [ $TASK$ATTEMPT = 11 ]; then botch_task; else do_task; fi",
    );
    project.specorch(&["run", "--task=1"]).exits(0);
    project.sh("sed -i.old 's/\"timestamp\":\"20/\"timestamp\":\"19/' .kiro/logs/execution-*");
    project.specorch(&["run"]).exits(0);

    let service = Service::start(&project);
    let latest = service.get("/v1/timeline").is(200);
    assert_eq!(each(&latest["attempts"], "taskId"), ["2"]);
    let id = latest["otherRuns"][0]["id"].as_str().unwrap();
    let earlier = service.get(&format!("/v1/timeline?run={id}")).is(200);
    assert_eq!(each(&earlier["attempts"], "outcome"), ["failed", "done"]);
    service.get("/v1/timeline?run=none").fails(404, "not_found");

    let task = service.get("/v1/tasks/1").is(200);
    let files = [0, 1].map(|at| task["attempts"][at]["calls"][0]["transcript"].as_str().unwrap());
    assert_eq!(task["transcripts"][files[1]], json!([{"kind": "output", "text": "Trying 2"}]));
    // The agent can write where the transcripts are.
    let link = project.root().join(files[0]);
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(project.outside("calls"), link).unwrap();
    assert_eq!(service.get("/v1/tasks/1").is(200)["transcripts"][files[0]], Value::Null);
}
