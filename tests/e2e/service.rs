//! The service, steered through its socket.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

const THREE: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n";
const SOCKET: &str = ".kiro/state/control.sock";

pub fn serve(project: &Project) -> Running {
    let service = project.start(&["serve"]);
    service.wait_until_it_says("Listening");
    service
}

#[track_caller]
pub fn wait_for_state(project: &Project, state: &str) -> Value {
    wait_for(state, || Some(project.status()).filter(|status| status["state"] == state))
}

pub struct Socket(BufReader<UnixStream>);

impl Socket {
    pub fn of(project: &Project) -> Self {
        let stream = UnixStream::connect(project.status()["socket"].as_str().unwrap()).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
        Self(BufReader::new(stream))
    }

    fn exchange(&mut self, line: &[u8]) -> Value {
        // An oversized line is refused before all of it is written.
        let _ = self.0.get_mut().write_all(&[line, b"\n"].concat());
        self.next()
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.exchange(
            json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
                .to_string()
                .as_bytes(),
        )
    }

    fn next(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The events of a subscription, up to the end of a run.
    pub fn events_to_the_end(&mut self) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|event| event["type"] != "execution_completed") {
            events.push(self.next()["params"].take());
        }
        events
    }
}

#[test]
fn a_run_is_paused_resumed_stopped_and_watched() {
    let project = Project::new(THREE);
    project.agent("hold; do_task");
    let service = serve(&project);
    project.specorch(&["run", "--detach"]).exits(0);
    project.wait_until_holding();
    let stopped = project.specorch(&["stop", "--json"]).exits(0).json();
    assert_eq!((&stopped["state"], project.boxes().as_str()), (&json!("paused"), "   "));

    project.specorch(&["resume"]).exits(0);
    project.wait_until_holding();
    project.specorch(&["pause"]).exits(0);
    project.release();
    assert_eq!(wait_for_state(&project, "paused")["completedTasks"], json!(["1"]));

    let watcher = project.start(&["watch"]);
    watcher.wait_until_it_says("paused");
    project.specorch(&["resume"]).exits(0);
    watcher.wait().exits(0).says("3 Build c");
    assert_eq!(project.calls_to("implement"), ["1 1", "1 1", "2 1", "3 1"]);
    project.specorch(&["shutdown"]).exits(0);
    service.wait().exits(0);
    assert!(!project.has(SOCKET));
    project.specorch(&["pause"]).exits(4).says("nothing is running");
}

#[test]
fn a_foreground_run_listens_too_and_exits_3_when_stopped() {
    let project = Project::new(THREE);
    project.agent("hold; do_task");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    assert_eq!(project.status()["currentTask"], "1");
    project.specorch(&["stop"]).exits(0);
    run.wait().exits(3);
    assert_eq!(project.boxes(), "   ");
}

#[test]
fn detach_starts_a_service_and_tells_what_keeps_the_run_from_starting() {
    let project = Project::new(THREE);
    project.write("specorch.toml", &(project.read("specorch.toml") + "\n"));
    let refused = project.specorch(&["run", "--detach"]);
    let left_behind = project.status()["socket"].clone();
    let started = project.specorch(&["run", "--detach", "--allow-dirty", "--task", "1"]);
    project.specorch(&["watch"]);
    let attached = project.specorch(&["run", "--allow-dirty"]);
    let ended = project.specorch(&["shutdown"]);
    refused.exits(4).says("uncommitted");
    assert_eq!(left_behind, Value::Null);
    started.exits(0).says("specorch watch");
    attached.exits(0).says("3 tested");
    ended.exits(0);
}

#[test]
fn the_queue_and_the_run_survive_kill_9() {
    let project = Project::new(THREE);
    project.write(".kiro/specs/later/tasks.md", "- [ ] 7. Build z\n");
    project.agent("hold; do_task");
    let service = serve(&project);
    project.specorch(&["run", "demo", "--detach"]).exits(0);
    project.wait_until_holding();
    assert_eq!(
        project.specorch(&["run", "later", "--detach", "--json"]).exits(0).json()["queue"],
        json!(["later"])
    );
    service.kill();
    assert_eq!(project.status()["state"], "paused");

    let service = serve(&project);
    project.wait_until_holding();
    project.release();
    wait_until("the queue to run", || project.task_commits().len() == 4);
    assert_eq!(project.calls_to("implement"), ["1 1", "1 1", "2 1", "3 1", "7 1"]);
    drop(service);
}

#[test]
fn a_run_that_is_shown_from_a_service_does_not_pass_for_done_when_that_dies() {
    let project = Project::new(THREE);
    project.agent("hold");
    let service = serve(&project);
    let run = project.start(&["run"]);
    project.wait_until_holding();
    run.wait_until_it_says("Build a");
    service.kill();
    run.wait().exits(3);
}

#[test]
fn a_service_waits_for_a_decision_and_records_its_door() {
    let project = Project::new("- [ ] 1. Deploy it\n  - _Kind: manual_\n- [ ] 2. Build b\n");
    let _service = serve(&project);
    project.specorch(&["run"]).exits(3).says("specorch accept 1");
    project.specorch(&["accept", "1"]).exits(0);
    wait_for_state(&project, "completed");
    assert_eq!(project.specorch(&["report", "--json"]).json()["tasks"][0]["door"], "socket");
}

#[test]
fn bad_input_gets_an_error_and_touches_nobody_else() {
    let project = Project::new(THREE);
    let _service = serve(&project);
    let mut subscriber = Socket::of(&project);
    assert_eq!(subscriber.call("subscribe", json!({}))["id"], 7);
    let mut half_open = Socket::of(&project);
    half_open.0.get_mut().write_all(b"{\"jsonrpc\":").unwrap();
    let mut vanishing = Socket::of(&project);
    vanishing.call("subscribe", json!({}));
    drop(vanishing);

    let mut client = Socket::of(&project);
    assert_eq!(client.exchange(b"{oops")["error"]["code"], -32700);
    assert_eq!(client.exchange(b"\xff\xfe")["error"]["code"], -32700);
    assert_eq!(client.exchange("[".repeat(100_000).as_bytes())["error"]["code"], -32700);
    assert_eq!(client.exchange(b"[]")["error"]["code"], -32600);
    assert_eq!(client.call("frobnicate", json!({}))["error"]["code"], -32601);
    assert_eq!(client.call("skip", json!({"task": 1}))["error"]["code"], -32602);
    assert_eq!(
        client.call("run", json!({"spec": "nonesuch"}))["error"]["data"]["code"],
        "not_found"
    );
    assert_eq!(
        client.exchange(br#"[{"jsonrpc":"2.0","id":"a","method":"status"}]"#)[0]["result"]["state"],
        "idle"
    );
    assert_eq!(
        Socket::of(&project).exchange(&vec![b' '; 5 << 20])["error"]["data"]["code"],
        "too_large"
    );

    assert_eq!(client.call("run", json!({"spec": "demo"}))["result"]["state"], "running");
    let events = subscriber.events_to_the_end();
    assert_eq!(events.iter().filter(|event| event["type"] == "task_completed").count(), 3);
}

#[test]
fn the_socket_is_private_and_replaces_only_a_stale_one() {
    let project = Project::new(THREE);
    let path = project.root().join(SOCKET);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let live = UnixListener::bind(&path).unwrap();
    project.specorch(&["serve"]).exits(4).says("another process listens");
    drop(live);
    let _service = serve(&project);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    project.specorch(&["serve"]).exits(4);
    assert_eq!(project.status()["socket"], path.to_str().unwrap());
}

#[test]
fn a_deep_project_gets_its_socket_elsewhere() {
    let project = Project::new(THREE);
    let deep = "deep-folder/".repeat(12);
    project.write(&format!("{deep}{TASKS}"), THREE);
    let service = project.start(&["-C", &deep, "serve"]);
    service.wait_until_it_says("Listening");
    let status = project.specorch(&["-C", &deep, "status", "--json"]).exits(0).json();
    assert!(status["socket"].as_str().unwrap().starts_with("/tmp/specorch-"), "{status}");
    project.specorch(&["-C", &deep, "shutdown"]).exits(0);
    service.wait().exits(0);
}

#[test]
fn an_agent_may_look_but_may_not_steer() {
    let project = Project::new(THREE);
    let specorch = env!("CARGO_BIN_EXE_specorch");
    project.agent(&format!(
        "'{specorch}' status > \"$OUT/status\"\n'{specorch}' accept 2 2> \"$OUT/by-command\"\n\
         env -u SPECORCH_RUN '{specorch}' skip 2 2> \"$OUT/unmarked\"\ndo_task"
    ));
    project.specorch(&["run"]).exits(0);
    let said = |name| fs::read_to_string(project.outside(name)).unwrap();
    assert!(said("status").contains("running"));
    assert!(
        said("by-command").contains("may not steer") && said("unmarked").contains("may not steer")
    );
    assert_eq!(project.evidence(), ["1 tested", "2 tested", "3 tested"]);
}

/// Stands in for an agent that speaks the protocol itself, when the test below runs it so.
#[test]
fn the_socket_refuses_a_process_of_the_run() {
    const AS_AGENT: &str = "SPECORCH_TEST_AS_AGENT";
    if let Some(answer_file) = std::env::var_os(AS_AGENT) {
        let mut socket = Socket(BufReader::new(UnixStream::connect(SOCKET).unwrap()));
        return fs::write(answer_file, socket.call("accept", json!({"task": "2"})).to_string())
            .unwrap();
    }
    let project = Project::new(THREE);
    let this_test = std::env::current_exe().unwrap();
    project.agent(&format!(
        "{AS_AGENT}=\"$OUT/answer\" {this_test:?} the_socket_refuses_a_process; do_task"
    ));
    project.specorch(&["run", "--task", "1"]).exits(0);
    let answer: Value =
        serde_json::from_slice(&fs::read(project.outside("answer")).unwrap()).unwrap();
    assert_eq!(
        (&answer["error"]["data"]["code"], project.boxes().as_str()),
        (&json!("forbidden"), "x  ")
    );
}
