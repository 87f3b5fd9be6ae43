//! Runs a spec from a program, with an agent and a test runner of the program's own, while the
//! `specorch` command steers it from outside.
//!
//! With `specorch` on the `PATH`: `cargo run --example embedding`

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use spec_orchestrator::{
    Agent, AgentCall, AgentFault, AgentOutcome, AgentReply, EventDetails, Orchestrator, RunOptions,
    RunState, Runner, SuiteRun, TestFailure, TestId, TestRequest, TestResult, TestRunner,
    TestStatus, async_trait,
};
use tokio::sync::Semaphore;

const PLAN: &str = "- [ ] 1. Write greeting.txt, which says hello\n- [ ] 2. Checkpoint\n";

/// Gets the greeting wrong at first. A real one would hand `call.prompt` to a model.
struct Greeter {
    /// Lets the example pause the run while the first task is still in progress.
    may_start: Arc<Semaphore>,
}

#[async_trait]
impl Agent for Greeter {
    fn name(&self) -> &str {
        "greeter"
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
        if call.cancel.run_until_cancelled(self.may_start.acquire()).await.is_none() {
            return AgentOutcome::Cancelled.into();
        }
        if call.role.is_read_only() {
            let analysis =
                r#"{"rootCause": "A typo.", "cause": "code", "correction": "Spell it hello."}"#;
            return AgentOutcome::Finished(analysis.to_owned()).into();
        }
        let greeting = if call.attempt == 1 { "helo" } else { "hello" };
        match fs::write(call.root.join("greeting.txt"), greeting) {
            Ok(()) => AgentOutcome::Finished("Done.".to_owned()).into(),
            Err(cause) => AgentOutcome::Failed(AgentFault::Crashed, cause.to_string()).into(),
        }
    }
}

/// Has one test, as soon as there is a greeting.
struct Proofreader;

#[async_trait]
impl TestRunner for Proofreader {
    async fn run(&self, request: TestRequest) -> spec_orchestrator::Result<Vec<SuiteRun>> {
        let mut run = SuiteRun::new("proofreader", Runner::Command);
        if let Ok(greeting) = fs::read_to_string(request.dir.join("greeting.txt")) {
            let status = match greeting.as_str() {
                "hello" => TestStatus::Passed,
                other => TestStatus::Failed(TestFailure::new(format!("it says {other}"), "")),
            };
            run.tests.push(TestResult::new(TestId::new("proofreader", None, "says hello"), status));
        }
        Ok(vec![run])
    }
}

/// Runs a command as a person would, in another terminal.
async fn specorch(project: &Path, command: &str) -> Result<(), Box<dyn Error>> {
    println!("$ specorch {command}");
    let ended = tokio::process::Command::new("specorch").arg(command).current_dir(project).status();
    let status = ended.await.map_err(|cause| format!("cannot run specorch: {cause}"))?;
    if status.success() { Ok(()) } else { Err(format!("specorch {command}: {status}").into()) }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (project, may_start) = (tempfile::tempdir()?, Arc::new(Semaphore::new(0)));
    fs::write(project.path().join("plan.md"), PLAN)?;
    let orchestrator = Orchestrator::builder(project.path())
        .settings(json!({"gate": {"review": "off"}, "sandbox": {"mode": "off"}}))
        .agent(Greeter { may_start: Arc::clone(&may_start) })
        .test_runner(Proofreader)
        .control_socket()
        .start()
        .await?;
    let mut events = orchestrator.subscribe().await?;
    let mut options = RunOptions::for_spec("plan.md");
    options.unattended = true;
    orchestrator.run(options).await?;

    while let Some(event) = events.next_event().await {
        match event.details() {
            EventDetails::TaskStarted { attempt: 1, .. } if event.task_id == Some("1".into()) => {
                specorch(project.path(), "pause").await?;
                may_start.add_permits(1);
            }
            EventDetails::TaskFailed { failure, .. } => println!("failed: {}", failure.message),
            EventDetails::TaskCompleted { evidence, attempts, .. } => {
                println!("ticked as {evidence}, in attempt {attempts}");
            }
            EventDetails::Notice { .. }
                if orchestrator.status().await?.state == RunState::Paused =>
            {
                specorch(project.path(), "status").await?;
                specorch(project.path(), "resume").await?;
            }
            EventDetails::ExecutionCompleted(status) => {
                assert_eq!(status.state, RunState::Completed, "{:?}", status.error);
                break;
            }
            _ => {}
        }
    }
    Ok(orchestrator.shutdown().await?)
}
