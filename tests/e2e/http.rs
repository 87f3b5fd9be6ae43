//! The HTTP door of a real `specorch serve`.

pub mod client;
mod events;
mod webhooks;

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::{Value, json};

use self::client::{ADDRESS_FILE, Reply, Service, TOKEN_FILE, project};
use crate::support::*;

const TWO_TASKS: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n";

/// The method and an example path of each operation in the service's own description.
fn described_operations(service: &Service) -> Vec<(String, String, Value)> {
    let description = service.get("/v1/openapi.json").is(200);
    let paths = description["paths"].as_object().unwrap();
    let operations = paths.iter().flat_map(|(path, methods)| {
        let path = path.replace("{name}", "demo").replace("{id}", "99");
        let methods = methods.as_object().unwrap().iter();
        methods.map(move |(method, about)| (method.to_uppercase(), path.clone(), about.clone()))
    });
    operations.collect()
}

#[test]
fn a_run_is_started_paused_stopped_resumed_and_reported_on() {
    let project = project("- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n");
    project.agent("hold; do_task");
    let service = Service::start(&project);
    assert_eq!(service.get("/v1/status").is(200)["state"], "idle");
    assert_eq!(service.post("/v1/runs", json!({"spec": "demo"})).is(202)["state"], "running");
    project.wait_until_holding();
    assert_eq!(service.send("POST", "/v1/stop", "").is(200)["state"], "paused");

    service.send("POST", "/v1/resume", "").is(200);
    project.wait_until_holding();
    service.send("POST", "/v1/pause", "").is(200);
    project.release();
    assert_eq!(service.wait_for_state("paused")["completedTasks"], json!(["1"]));
    service.send("POST", "/v1/resume", "{}").is(200);
    service.wait_for_state("completed");

    assert_eq!(project.boxes(), "xxx");
    let command = |name| project.specorch(&[name, "demo", "--json"]).exits(0).json();
    assert_eq!(service.get("/v1/report?spec=demo").is(200), command("report"));
    assert_eq!(service.get("/v1/specs/demo").is(200), command("check"));
    let logs = service.get("/v1/logs?type=task_completed&since=2020-01-01T00:00:00Z&limit=2");
    assert_eq!(each(&logs.is(200), "taskId"), ["2", "3"]);
    let tree = service.get("/v1/tree").is(200);
    assert!(each(&tree["children"], "name").contains(&json!("task_manager")));
}

#[test]
fn a_service_keeps_a_run_on_a_named_remote_through_the_death_of_its_manager() {
    let project = project(TWO_TASKS);
    project.agent("[ $TASK = 1 ] || hold; do_task");
    project.sh("git init -q --bare $OUT/remote; git remote add origin $OUT/remote");
    let service = Service::start(&project);
    service.post("/v1/runs", json!({"sync": project.outside("remote")})).is(422);
    service.post("/v1/runs", json!({"sync": "origin"})).is(202);
    project.wait_until_holding();
    project.specorch(&["kill", "task_manager"]).exits(0);
    project.release();
    service.wait_for_state("completed");
    assert_eq!(project.commits_on(&format!("origin/{BRANCH}")).len(), 2);
    let remote = project.specorch(&["status", "--sync", "origin", "--json"]).exits(0).json();
    assert_eq!((&remote["state"], &remote["holder"]), (&json!("completed"), &json!(null)));
}

#[test]
fn a_run_in_a_worktree_is_started_shown_undone_and_cleaned_up() {
    let project = project("- [ ] 1. Build a\n- [ ] 2. Build b\n");
    let service = Service::start(&project);
    service.post("/v1/runs", json!({"branch": 7})).fails(422, "invalid_request");
    service.post("/v1/runs", json!({"worktree": true, "branch": "night"})).is(202);
    assert_eq!(service.wait_for_state("completed")["branch"], "night");
    assert_eq!(service.get("/v1/specs").is(200)["specs"][0]["completedCount"], 2);

    service.post("/v1/tasks/2/undo", json!({"spec": "demo"})).is(200);
    service.send("POST", "/v1/tasks/2/undo", "").fails(409, "conflict");
    let tasks = &service.get("/v1/specs/demo").is(200)["tasks"];
    assert_eq!(each(tasks, "status"), ["completed", "not_started"]);
    assert_eq!(
        service.send("POST", "/v1/clean", "").is(200)["removed"].as_array().unwrap().len(),
        1
    );
    assert_eq!((project.commits_on("night").len(), project.boxes().as_str()), (3, "  "));
}

pub fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_person_retries_skips_accepts_and_decides() {
    let tasks = "- [ ] 1. Build a\n- [ ] 1. Build b\n- [ ] 2. Build c\n- [ ] 3. Checkpoint - Ensure all tests pass\n";
    let mut project = project(tasks);
    project.configure("ralph.max_attempts = 0");
    project.agent(r#"if grep -q 'Mind the gap' "$OUT"/prompt-*-"$TASK"-*; then do_task; fi"#);
    let service = Service::start(&project);
    service.post("/v1/runs", json!({})).is(202);
    assert_eq!(service.wait_for_state("blocked")["failedTask"], "1");
    service.post("/v1/tasks/1/retry", json!({"note": "Mind the gap"})).is(200);
    assert_eq!(service.wait_for_state("blocked")["failedTask"], "1#2");
    service.send("POST", "/v1/tasks/1%232/skip", "").is(200);
    assert_eq!(service.wait_for_state("blocked")["failedTask"], "2");
    service.send("POST", "/v1/tasks/2/accept", "").is(200);

    let waiting = service.wait_for_state("waiting");
    let decision = format!("/v1/decisions/{}", waiting["decisions"][0]["id"].as_str().unwrap());
    service.post("/v1/decisions/other", json!({"answer": "proceed"})).fails(404, "not_found");
    service.post(&decision, json!({"answer": "proceed"})).is(200);
    service.wait_for_state("completed");
    assert_eq!(project.boxes(), "x xx");
    let logs = service.get("/v1/logs?task=2").is(200).to_string();
    assert!(logs.contains(r#""door":"http""#), "{logs}");
}

#[test]
fn a_spec_is_only_ever_named_and_never_a_path() {
    let project = project(TWO_TASKS);
    project.write(".kiro/specs/auth/login/tasks.md", "- [x] 1. Build a\n- [ ] 2. Build b\n");
    project.write(".kiro/specs/hollow/tasks.md", "No tasks yet.\n");
    let outside = project.outside("tasks.md");
    fs::write(&outside, TWO_TASKS).unwrap();
    let service = Service::start(&project);

    let specs = &service.get("/v1/specs").is(200)["specs"];
    assert_eq!(each(specs, "name"), ["auth/login", "demo", "hollow"]);
    assert_eq!(each(specs, "progress"), [50, 0, 0]);
    assert_eq!(specs[2]["error"]["code"], "invalid_spec");
    for path in ["/v1/specs/auth/login", "/v1/specs/auth%2Flogin"] {
        assert_eq!(service.get(path).is(200)["featureName"], "auth/login");
    }
    assert_eq!(service.get("/v1/status?spec=auth/login").is(200)["completedCount"], 1);
    service.post("/v1/runs", json!({"spec": "hollow"})).fails(422, "invalid_spec");

    for name in [outside.to_str().unwrap(), "../out/tasks.md", "../out", TASKS, "login"] {
        service.post("/v1/runs", json!({"spec": name})).fails(404, "not_found");
        for route in ["/v1/specs/", "/v1/status?spec=", "/v1/report?spec="] {
            service.get(&format!("{route}{name}")).fails(404, "not_found");
        }
    }
    assert!(project.calls().is_empty());
}

#[test]
fn the_description_and_the_router_agree() {
    let project = project("- [x] 1. Build a\n");
    let service = Service::start(&project);
    let schemas = &service.get("/v1/openapi.json").is(200)["components"]["schemas"];
    let operations = described_operations(&service);
    assert_eq!(operations.len(), 27);
    for (method, path, about) in operations {
        let other = if method == "GET" { "POST" } else { "GET" };
        let refusal = service.send(other, &path, "");
        assert!(refusal.header("allow").contains(&method), "{path}");
        refusal.fails(405, "method_not_allowed");

        let reply = service.send(&method, &path, "");
        let Some(described) = about["responses"].get(reply.status.to_string()) else {
            let needs_body = about["requestBody"]["required"] == true;
            assert_eq!(reply.status == 422, needs_body, "{path}");
            assert!(!reply.text().contains("no route"), "{path}");
            continue;
        };
        let schema = &described["content"][reply.header("content-type")]["schema"];
        assert!(!schema.is_null(), "{path}");
        if let Some(name) = schema["$ref"].as_str().and_then(|it| it.rsplit('/').next()) {
            let keys = |it: &Value| it.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
            assert_eq!(keys(&reply.json()), keys(&schemas[name]["properties"]), "{path}");
        }
    }
}

#[test]
fn p48_a_missing_or_wrong_token_gets_401_on_every_route() {
    let mut project = project(TWO_TASKS);
    project.set_variable("SPECORCH_TOKEN", "correct-horse-battery");
    for header in [
        "",
        "authorization: Bearer\r\n",
        "authorization: Bearer correct-horse-batter\r\n",
        "authorization: Bearer correct-horse-battery2\r\n",
        "authorization: Bearer CORRECT-HORSE-BATTERY\r\n",
        "authorization: Basic correct-horse-battery\r\n",
    ] {
        // A service for each, so as to stay under the limit of failed logins.
        let service = Service::start_with_token(&project, Some("correct-horse-battery"));
        for (method, path, about) in described_operations(&service) {
            let reply = service.request(&method, &path, header, "");
            if about.get("security").is_some() {
                assert_eq!((path.as_str(), reply.status), ("/healthz", 200));
            } else {
                assert_eq!(reply.header("www-authenticate"), "Bearer");
                reply.fails(401, "unauthorized");
            }
        }
        service.request("GET", "/v1/unknown", header, "").fails(401, "unauthorized");
    }
    assert!(project.calls().is_empty() && !project.has(TOKEN_FILE));
}

#[test]
fn p49_the_101st_request_gets_429_and_failed_logins_are_counted_apart() {
    let mut project = Project::new(TWO_TASKS);
    project.configure("http.listen = '127.0.0.1:0'");
    let service = Service::start(&project);
    let as_stranger = || service.request("GET", "/v1/tree", "authorization: Bearer no\r\n", "");
    (0..100).for_each(|_| drop(as_stranger().fails(401, "unauthorized")));
    as_stranger().fails(429, "rate_limited");

    (0..100).for_each(|_| drop(service.get("/v1/tree").is(200)));
    let refusal = service.get("/v1/tree");
    assert!((1..=60).contains(&refusal.header("retry-after").parse::<u32>().unwrap()));
    assert!(refusal.fails(429, "rate_limited").contains("100 requests"));
    service.get("/healthz").is(200);
}

#[test]
fn p50_every_error_is_json_under_the_right_status_and_leaves_the_run_alone() {
    let project = project(TWO_TASKS);
    project.agent("hold; do_task");
    let service = Service::start(&project);
    service.send("POST", "/v1/pause", "").fails(409, "conflict");
    service.post("/v1/runs", json!({})).is(202);
    project.wait_until_holding();

    for path in ["/nowhere", "/v1", "/v1/", "/v1/status/", "/v1/specs/", "/v1/specs/none"] {
        service.get(path).fails(404, "not_found");
    }
    service.send("POST", "/v1/tasks/9/skip", "").fails(404, "not_found");
    service.send("BREW", "/v1/status", "").fails(405, "method_not_allowed");
    let deep = format!(r#"{{"spec": {}"#, "[".repeat(100_000));
    for (method, path, body, named) in [
        ("POST", "/v1/runs", r#"{"spec": "#, "EOF"),
        ("POST", "/v1/runs", "{} {}", "trailing"),
        ("POST", "/v1/runs", r#"["demo"]"#, "object"),
        ("POST", "/v1/runs", &deep, "spec"),
        ("POST", "/v1/runs", r#"{"tdd": "yes"}"#, "tdd"),
        ("POST", "/v1/runs", r#"{"command": ["true"]}"#, "command"),
        ("POST", "/v1/runs", r#"{"agent": "/bin/true"}"#, "agent"),
        ("POST", "/v1/runs?spec=demo", "", "spec"),
        ("POST", "/v1/stop", r#"{"spec": "other"}"#, "spec"),
        ("POST", "/v1/decisions/1", "", "answer"),
        ("POST", "/v1/tasks/%FF/skip", "", "UTF-8"),
        ("GET", "/v1/logs?since=yesterday", "", "since"),
        ("GET", "/v1/logs?tsak=1", "", "tsak"),
    ] {
        let message = service.send(method, path, body).fails(422, "invalid_request");
        assert!(message.contains(named), "{path}: {message}");
    }
    let at_the_limit = " ".repeat(4 << 20);
    service.send("GET", "/v1/tree", &at_the_limit).is(200);
    let message = service.send("POST", "/v1/stop", &(at_the_limit + " ")).fails(413, "too_large");
    assert!(message.contains("4 MiB"));

    project.release();
    service.wait_for_state("completed");
    assert_eq!(project.calls(), ["implement 1 1", "implement 2 1"]);
}

#[test]
fn broken_half_open_and_vanishing_clients_touch_neither_the_run_nor_others() {
    let project = project(TWO_TASKS);
    project.agent("hold; do_task");
    let service = Service::start(&project);
    service.post("/v1/runs", json!({})).is(202);
    project.wait_until_holding();

    let send = |text: &str| {
        let mut stream = service.connect();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    };
    let half_a_body =
        format!("POST /v1/stop HTTP/1.1\r\n{}content-length: 2\r\n\r\n{{", service.authorization);
    let _half_open = [send(""), send("GET /v1/sta"), send(&half_a_body)];
    drop((send(&half_a_body), service.get("/v1/events")));
    assert_eq!(Reply::read(send("\u{1}not HTTP\r\n\r\n")).status, 400);
    let long_head = format!("GET / HTTP/1.1\r\nx: {}\r\n\r\n", "a".repeat(200_000));
    assert_eq!(Reply::read(send(&long_head)).status, 431);

    project.release();
    service.wait_for_state("completed");
    assert_eq!(project.calls(), ["implement 1 1", "implement 2 1"]);
}

#[test]
fn after_kill_9_in_mid_run_the_service_resumes_the_run_and_its_queue_unattended() {
    let project = project(
        "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Checkpoint - Ensure all tests pass\n",
    );
    project.write(".kiro/specs/next/tasks.md", "- [ ] 4. Build c\n");
    project.agent("[ $TASK = 2 ] && hold; do_task");
    let service = Service::start(&project);
    service.post("/v1/runs", json!({"spec": "demo", "unattended": true})).is(202);
    project.wait_until_holding();
    assert_eq!(service.post("/v1/runs", json!({"spec": "next"})).is(202)["queue"], json!(["next"]));
    let authorization = service.authorization.clone();
    service.process.kill();

    let service = Service::start(&project);
    assert_eq!(service.authorization, authorization);
    project.wait_until_holding();
    project.release();
    service.wait_for_spec("next", "completed");
    assert_eq!(project.boxes(), "xxx");
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "2 1", "4 1"]);
}

#[test]
fn the_token_reaches_no_agent_and_no_log() {
    for given in [None, Some("correct-horse-battery")] {
        let mut project = project("- [ ] 1. Build a\n");
        given.inspect(|token| project.set_variable("SPECORCH_TOKEN", token));
        project.agent(&format!(r#"env > "$OUT/env"; cat {TOKEN_FILE}; do_task"#));
        let service = Service::start_with_token(&project, given);
        service.post("/v1/runs", json!({})).is(202);
        service.wait_for_state("completed");

        let logs = fs::read_dir(project.root().join(".kiro/logs")).unwrap();
        let files = logs.map(|entry| entry.unwrap().path()).chain([project.outside("env")]);
        let seen: String = files.map(|file| fs::read_to_string(file).unwrap()).collect();
        assert_eq!(seen.contains("[redacted]"), given.is_none(), "the agent printed the file");
        let token = service.authorization.split_whitespace().last().unwrap();
        assert!(!seen.contains(token) && !service.process.output().contains(token));
    }
}

#[test]
fn the_address_file_is_there_only_while_the_door_listens() {
    let mut project = project(TWO_TASKS);
    let service = Service::start(&project);
    let mut events = service.get("/v1/events");
    service.process.signal(Signal::TERM);
    events.body.read_to_end(&mut Vec::new()).expect("the stream ends, and is not cut");
    service.process.wait();
    assert!(!project.has(ADDRESS_FILE));

    Service::start(&project).process.kill();
    assert!(project.has(ADDRESS_FILE));
    project.unconfigure("http");
    let _without_http = project.start(&["serve"]);
    wait_until("the stale file to go", || !project.has(ADDRESS_FILE));
}

#[test]
fn a_port_that_is_taken_is_an_error_that_names_the_setting() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut project = Project::new(TWO_TASKS);
    project.configure(&format!("http.listen = '{}'", taken.local_addr().unwrap()));
    project.specorch(&["serve"]).exits(4).says("cannot listen on").says("http.listen");
}
