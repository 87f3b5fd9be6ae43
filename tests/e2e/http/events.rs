//! `GET /v1/events`.

use std::io::BufRead;

use serde_json::{Value, json};

use super::client::{Reply, Service, project};
use crate::support::*;

const ANALYSIS: &str = r#"echo '{"rootCause": "It says wrong", "cause": "code", "correction": "Say right", "edit": null, "alternatives": []}'"#;

/// The events of each frame up to the end of the run, with the frame's id checked.
fn frames(stream: Reply) -> Vec<Vec<Value>> {
    assert_eq!((stream.status, stream.header("content-type")), (200, "text/event-stream"));
    let (mut frames, mut id) = (Vec::new(), String::new());
    for line in stream.body.lines().map(Result::unwrap) {
        if let Some(given) = line.strip_prefix("id: ") {
            id = given.to_owned();
        } else if let Some(data) = line.strip_prefix("data: ") {
            let events: Vec<Value> = serde_json::from_str(data).unwrap();
            assert_eq!(events.last().unwrap()["seq"].to_string(), id);
            let is_end = events.iter().any(|event| event["type"] == "execution_completed");
            frames.push(events);
            if is_end {
                return frames;
            }
        }
    }
    panic!("the stream ended before the run: {frames:?}");
}

/// Four tasks, of which the second needs a correction.
fn project_that_heals() -> Project {
    let project =
        project("- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n- [ ] 4. Build d\n");
    let implement = r#"if [ "$TASK $ATTEMPT" = '2 1' ]; then botch_task; else do_task; fi"#;
    project.agent_in_roles(&[("implement", implement), ("analyze", ANALYSIS)]);
    project
}

fn run_unattended(service: &Service) {
    service.post("/v1/runs", json!({"unattended": true})).is(202);
}

fn events_after(service: &Service, id: &str) -> Reply {
    let headers = format!("{}last-event-id: {id}\r\n", service.authorization);
    service.request("GET", "/v1/events", &headers, "")
}

#[test]
fn p33_status_changes_test_runs_and_ralph_activations_reach_every_subscriber() {
    let project = project_that_heals();
    let service = Service::start(&project);
    let subscribers = [(); 5].map(|()| service.get("/v1/events"));
    run_unattended(&service);
    for subscriber in subscribers {
        let events = frames(subscriber).concat();
        let has = |kind: &str, task: &str| {
            events.iter().any(|event| event["type"] == kind && event["taskId"] == task)
        };
        for task in ["1", "2", "3", "4"] {
            for kind in
                ["task_queued", "task_started", "test_started", "test_completed", "task_completed"]
            {
                assert!(has(kind, task), "no {kind} of task {task}");
            }
            for kind in ["task_failed", "ralph_loop_started", "ralph_loop_completed"] {
                assert_eq!(has(kind, task), task == "2", "{kind} of task {task}");
            }
        }
        assert!(events.is_sorted_by(|one, next| one["seq"].as_u64() < next["seq"].as_u64()));
    }
}

#[test]
fn p34_every_event_has_completed_over_total_times_100() {
    let project = project_that_heals();
    let service = Service::start(&project);
    let subscriber = service.get("/v1/events");
    run_unattended(&service);
    let mut completed = 0;
    for event in frames(subscriber).concat() {
        completed += u32::from(event["type"] == "task_completed");
        assert_eq!(event["progress"], completed * 100 / 4, "{event}");
    }
    assert_eq!(completed, 4);
}

#[test]
fn a_client_resumes_after_its_last_frame_or_is_told_of_its_gap() {
    let project = project_that_heals();
    let service = Service::start(&project);
    let subscriber = service.get("/v1/events");
    run_unattended(&service);
    let events = frames(subscriber).concat();
    let completions = |events: &[Value]| -> Vec<Value> {
        events.iter().filter(|event| event["type"] == "task_completed").cloned().collect()
    };
    let seen = completions(&events);

    let last_seen = &seen[1]["seq"];
    let resumed = frames(events_after(&service, &last_seen.to_string())).concat();
    assert!(resumed[0]["seq"].as_u64() > last_seen.as_u64() && resumed[0]["type"] != "gap");
    assert_eq!(completions(&resumed), seen[2..]);

    let from_long_ago = frames(events_after(&service, "7")).concat();
    assert_eq!(from_long_ago[0]["type"], "gap");
    assert_eq!(completions(&from_long_ago), seen);
    events_after(&service, "seven").fails(422, "invalid_request");
}
