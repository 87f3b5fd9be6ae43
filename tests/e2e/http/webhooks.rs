//! The inbound webhook, and the callback.

use std::fs;
use std::io::{BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::client::{PATIENCE, Service, project, read_head};
use crate::support::*;

const WEBHOOK: &str = "/v1/webhooks/n8n";
const ONE_TASK: &str = "- [ ] 1. Build a\n";
const WITH_CHECKPOINT: &str = "- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n";

/// What n8n 2.40 replies.
const STARTED: (u16, &str) = (200, r#"{"message":"Workflow was started"}"#);
const STARTING_UP: (u16, &str) = (200, "n8n is starting up. Please wait");
const NOT_PUBLISHED: (u16, &str) =
    (404, r#"{"code":404,"message":"The requested webhook \"POST callback\" is not registered."}"#);

/// Stands in for n8n. A callback waits for its reply until the test takes it.
struct Receiver(TcpListener);

impl Receiver {
    fn of(project: &mut Project) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        project.configure(&format!("webhooks.callback = 'http://{address}/webhook/callback'"));
        Self(listener)
    }

    #[track_caller]
    fn take(&self, (status, reply): (u16, &str)) -> Value {
        let (stream, _) = wait_for("a callback", || self.0.accept().ok());
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut request = BufReader::new(&stream);
        let (_, headers) = read_head(&mut request);
        let body = request.take(headers["content-length"].parse().unwrap());
        let body: Value = serde_json::from_reader(body).unwrap();
        assert_eq!(body["deliveryId"], headers["x-specorch-delivery"]);
        let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length");
        (&stream).write_all(format!("{head}: {}\r\n\r\n{reply}", reply.len()).as_bytes()).unwrap();
        body
    }
}

/// A sound payload, with these fields in place of its own.
fn files(changes: Value) -> Value {
    let mut payload = json!({"name": "cart", "requirements": "", "design": "", "tasks": ONE_TASK});
    payload.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    payload
}

fn spec_folders(project: &Project) -> usize {
    fs::read_dir(project.root().join(".kiro/specs")).unwrap().count()
}

#[test]
fn p46_a_payload_is_validated_before_anything_is_written() {
    let project = project(ONE_TASK);
    let service = Service::start(&project);
    let cycle = "- [ ] 1. Build a\n  - _Depends: 2_\n- [ ] 2. Build b\n  - _Depends: 1_\n";
    let bad_names = ["", "../out", "a/b", "/tmp/x", ".hidden", "a b", "a\0", &"a".repeat(65)]
        .map(|name| [files(json!({"name": name})), json!({"name": name, "description": "A cart"})]);
    let bad_shapes = [
        json!({}),
        json!({"name": "cart"}),
        json!({"description": "A cart"}),
        json!({"name": "cart", "tasks": ONE_TASK}),
        json!({"name": "cart", "description": " "}),
        json!({"name": "cart", "description": "a".repeat(100_001)}),
        json!({"name": "cart", "description": "A cart", "run": {"task": "1"}}),
        files(json!({"description": "A cart"})),
        files(json!({"tasks": ["Build a"]})),
        files(json!({"command": "true"})),
        files(json!({"run": "yes"})),
        files(json!({"run": {"spec": "demo"}})),
        files(json!({"run": {"tdd": 1}})),
    ];
    for payload in bad_names.into_iter().flatten().chain(bad_shapes) {
        service.post(WEBHOOK, payload).fails(422, "invalid_request");
    }
    for tasks in ["", "No boxes here.\n", cycle, &"a".repeat((2 << 20) + 1)] {
        service
            .post(WEBHOOK, files(json!({"tasks": tasks, "run": true})))
            .fails(422, "invalid_spec");
    }
    service.post(WEBHOOK, files(json!({"run": {"task": "9"}}))).fails(404, "not_found");
    service.post(WEBHOOK, files(json!({"name": "demo"}))).fails(409, "conflict");
    service.post(WEBHOOK, json!({"name": "demo", "description": "A cart"})).fails(409, "conflict");

    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(spec_folders(&project), 1);
    assert_eq!(service.get("/v1/status").is(200)["queue"], json!([]));
    assert!(project.calls().is_empty());
}

#[test]
fn a_spec_is_created_from_its_files_and_run_only_if_asked() {
    let project = project(ONE_TASK);
    let service = Service::start(&project);
    let requirements = project.read(REQUIREMENTS);
    let payload = files(json!({"requirements": requirements, "description": null, "run": false}));
    let receipt = service.post(WEBHOOK, payload.clone()).is(202);
    assert_eq!((&receipt["spec"], &receipt["isDrafting"]), (&json!("cart"), &json!(false)));
    assert_eq!(receipt["status"]["isRunning"], false);
    assert_eq!(project.read(".kiro/specs/cart/requirements.md"), requirements);
    assert_eq!(project.read(".kiro/specs/cart/tasks.md"), ONE_TASK);
    assert!(!project.has(".kiro/specs/cart/design.md"));
    service.post(WEBHOOK, payload).fails(409, "conflict");

    let unattended = files(json!({"name": "alone", "tasks": WITH_CHECKPOINT, "run": true}));
    service.post(WEBHOOK, unattended).is(202);
    service.wait_for_spec("alone", "completed");

    let tasks = WITH_CHECKPOINT.replace("1.", "7.").replace("2.", "8.");
    let attended = files(json!({"name": "watched", "tasks": tasks, "run": {"unattended": false}}));
    service.post(WEBHOOK, attended).is(202);
    let status = service.wait_for_spec("watched", "waiting");
    assert_eq!(status["decisions"][0]["trigger"], "checkpoint");
}

#[test]
fn a_spec_that_arrives_during_a_task_waits_its_turn_and_is_not_that_tasks_change() {
    let project = project("- [ ] 5. Build e\n");
    project.agent("hold; do_task");
    let service = Service::start(&project);
    service.post("/v1/runs", json!({})).is(202);
    project.wait_until_holding();
    let receipt = service.post(WEBHOOK, files(json!({"run": true}))).is(202);
    assert_eq!(receipt["status"]["queue"], json!(["cart"]));
    service.post(WEBHOOK, json!({"name": "later", "description": "A list"})).is(202);
    service.post(WEBHOOK, files(json!({"name": "later"}))).fails(409, "conflict");
    project.release();
    service.wait_for_spec("cart", "completed");
    assert!(!project.git(&["show", "--name-only", "HEAD~"]).contains("cart"));
    assert_eq!(project.calls_to("implement"), ["5 1", "1 1"]);
}

#[test]
fn a_description_is_drafted_and_run_and_a_bad_draft_is_reported_and_leaves_nothing() {
    let mut project = project(ONE_TASK);
    let receiver = Receiver::of(&mut project);
    let write_spec = r#"
        cd ".kiro/specs/$SPECORCH_SPEC" && cp ../demo/requirements.md ../demo/design.md .
        [ "$SPECORCH_SPEC" = cart ] && printf -- '- [ ] 1. Build a\n  - _Requirements: 1.1, 1.2_\n' > tasks.md
        true"#;
    project.agent_in_roles(&[("write-spec", write_spec), ("implement", HONEST)]);
    let service = Service::start(&project);
    let describe = |name| json!({"name": name, "description": "A cart with totals", "run": true});

    assert_eq!(service.post(WEBHOOK, describe("vague")).is(202)["isDrafting"], true);
    let failed = receiver.take(STARTED);
    assert_eq!(
        (&failed["spec"], &failed["error"]["code"]),
        (&json!("vague"), &json!("invalid_spec"))
    );
    assert_eq!(spec_folders(&project), 1);

    service.post(WEBHOOK, describe("cart")).is(202);
    let done = receiver.take(STARTED);
    assert_eq!((&done["spec"], &done["state"]), (&json!("cart"), &json!("completed")));
    assert!(project.prompt("write-spec", "", 1).contains("A cart with totals"));
}

#[test]
fn p47_every_finished_run_is_reported_to_the_callback() {
    let mut project = project(WITH_CHECKPOINT);
    project.configure("ralph.max_attempts = 0");
    project.agent("botch_task");
    let receiver = Receiver::of(&mut project);
    let service = Service::start(&project);
    let mut ids = Vec::new();
    let mut expect = |state: &str, code: Option<&str>| {
        let body = receiver.take(STARTED);
        let told = (body["state"].as_str().unwrap(), body["error"]["code"].as_str());
        assert_eq!((told, &body["spec"]), ((state, code), &json!("demo")), "{body}");
        assert!(!ids.contains(&body["deliveryId"]));
        ids.push(body["deliveryId"].clone());
        body
    };

    project.write("specorch.toml", &(project.read("specorch.toml") + "# not committed\n"));
    service.post("/v1/runs", json!({})).is(202);
    expect("idle", Some("dirty_tree"));

    project.commit();
    service.post("/v1/runs", json!({})).is(202);
    assert_eq!(expect("blocked", Some("task_blocked"))["failedTask"], "1");

    project.agent(HONEST);
    service.post("/v1/tasks/1/retry", json!({})).is(200);
    let waiting = expect("waiting", Some("decision_needed"));

    let decision = format!("/v1/decisions/{}", waiting["decisions"][0]["id"].as_str().unwrap());
    service.post(&decision, json!({"answer": "proceed"})).is(200);
    assert_eq!(expect("completed", None)["progress"], 100);
}

#[test]
fn p47_a_callback_holds_up_nothing_and_outlasts_n8ns_start_and_a_kill_9() {
    let mut project = project(ONE_TASK);
    let receiver = Receiver::of(&mut project);
    let service = Service::start(&project);
    service.post("/v1/runs", json!({})).is(202);
    service.wait_for_state("completed");

    let first = receiver.take(STARTING_UP);
    assert_eq!(receiver.take(NOT_PUBLISHED), first);
    service.process.kill();
    while receiver.0.accept().is_ok() {}
    let _service = Service::start(&project);
    assert_eq!(receiver.take(STARTED), first);
}

#[test]
fn the_payloads_schema_is_published_by_the_command_and_by_the_service() {
    let project = project(ONE_TASK);
    let printed = project.specorch(&["schema", "webhook"]).exits(0).json();
    let description = Service::start(&project).get("/v1/openapi.json").is(200);
    let served = &description["components"]["schemas"]["WebhookPayload"];
    assert_eq!(printed["required"], json!(["name"]));
    assert_eq!(printed["additionalProperties"], false);
    assert_eq!(printed["oneOf"].as_array().unwrap().len(), 2);
    assert_eq!(printed["oneOf"], served["oneOf"]);
}
