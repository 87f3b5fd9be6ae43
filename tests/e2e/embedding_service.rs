//! The library as a service: settings in code, its servers, typed events and wrapped built-ins.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use serde_json::json;
use spec_orchestrator::*;

use crate::support::{Project, TASKS, wait_until};

type Seen = Arc<Mutex<Vec<String>>>;

struct Watched<T: ?Sized>(Arc<T>, Seen);

#[async_trait]
impl Agent for Watched<dyn Agent> {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
        self.1.lock().unwrap().push(format!("{:?} by {}", call.role, self.name()));
        self.0.call(call).await
    }
}

#[async_trait]
impl TestRunner for Watched<dyn TestRunner> {
    async fn run(&self, request: TestRequest) -> Result<Vec<SuiteRun>> {
        let runs = self.0.run(request).await?;
        self.1.lock().unwrap().push(format!("`{}`", runs[0].command));
        Ok(runs)
    }
}

/// A project with no `specorch.toml`, and a builder with the built-in command agent and runner.
fn configured_in_code() -> (Project, Builder) {
    let project = Project::empty();
    project.write(TASKS, "- [ ] 1. Build a\n");
    let builder = Orchestrator::builder(project.root()).settings(json!({
        "agent": {"kind": "command", "command": ["sh", "-c", "echo a > a.txt"]},
        "suite": [{"runner": "command", "command": ["true"]}],
        "gate": {"review": "off"},
        "sandbox": {"mode": "off"},
    }));
    (project, builder)
}

#[tokio::test]
async fn the_built_in_agent_and_runner_can_be_wrapped() {
    let ((_project, builder), seen) = (configured_in_code(), Seen::default());
    let (by_agent, by_runner) = (seen.clone(), seen.clone());
    let builder = builder.wrap_agent(move |inner| Watched(inner, by_agent.clone()));
    let builder = builder.wrap_test_runner(move |inner| Watched(inner, by_runner.clone()));
    let orchestrator = builder.start().await.unwrap();
    orchestrator.run(RunOptions::default()).await.unwrap();
    assert_eq!(orchestrator.wait().await.unwrap().state, RunState::Completed);
    assert_eq!(*seen.lock().unwrap(), ["`true`", "Implement by command (sh)", "`true`"]);
}

#[tokio::test]
async fn settings_in_code_are_checked_as_a_file_is() {
    let project = Project::empty();
    let cases = [(json!({"agent": {"knd": "claude"}}), "knd"), (json!("agent"), "given in code")];
    for (settings, named) in cases {
        let error =
            Orchestrator::builder(project.root()).settings(settings).start().await.unwrap_err();
        assert_eq!(error.code, ErrorCode::InvalidConfig);
        assert!(format!("{error} {:?}", error.diagnostics).contains(named), "{error:?}");
    }
}

#[tokio::test]
async fn events_are_typed_and_can_be_read_again_from_a_sequence_number() {
    let (_project, builder) = configured_in_code();
    let orchestrator = builder.start().await.unwrap();
    let mut live = orchestrator.subscribe().await.unwrap();
    orchestrator.run(RunOptions::default()).await.unwrap();
    orchestrator.wait().await.unwrap();
    let first = live.next_event().await.unwrap();
    let mut again = orchestrator.subscribe_after(first.seq).await.unwrap();
    orchestrator.shutdown().await.unwrap();

    let mut ticked = Vec::new();
    while let Some(event) = live.next_event().await {
        assert_eq!(again.next_event().await.as_ref(), Some(&event));
        assert_eq!(
            (event.details().event_type(), &json!(event.details())),
            (event.kind, &event.data)
        );
        if let EventDetails::TaskCompleted { evidence, attempts, .. } = event.details() {
            ticked.push((evidence, attempts));
        }
    }
    assert_eq!(ticked, [(Evidence::Unverified, 1)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_line_and_http_reach_an_embedded_orchestrator_until_it_is_dropped() {
    let (project, builder) = configured_in_code();
    let orchestrator =
        builder.control_socket().http(([127, 0, 0, 1], 0).into()).start().await.unwrap();
    project.specorch(&["run"]).exits(0);
    assert_eq!(orchestrator.status().await.unwrap().completed_count, 1);

    let (address, token) =
        (orchestrator.http_address().unwrap(), orchestrator.http_token().unwrap());
    let mut stream = TcpStream::connect(address).unwrap();
    let headers = format!("Host: {address}\r\nAuthorization: Bearer {token}\r\nConnection: close");
    write!(stream, "GET /v1/status HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    assert!(
        response.starts_with("HTTP/1.1 200") && response.contains("\"completed\""),
        "{response}"
    );

    drop(orchestrator);
    wait_until("the servers to close", || {
        !project.has(".kiro/state/control.sock") && TcpStream::connect(address).is_err()
    });
}
