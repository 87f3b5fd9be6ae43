//! Runs a spec from a program, with an agent and a test runner of the program's own.
//!
//! `cargo run --example embedding`

use std::error::Error;
use std::fs;

use spec_orchestrator::{
    Agent, AgentCall, AgentFault, AgentOutcome, AgentReply, Orchestrator, RunOptions, RunState,
    Runner, SuiteRun, TestFailure, TestId, TestRequest, TestResult, TestRunner, TestStatus,
    async_trait,
};

/// Gets the greeting wrong at first. A real one would hand `call.prompt` to a model.
struct Greeter;

#[async_trait]
impl Agent for Greeter {
    fn name(&self) -> &str {
        "greeter"
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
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

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let project = tempfile::tempdir()?;
    fs::write(project.path().join("plan.md"), "- [ ] 1. Write greeting.txt, which says hello\n")?;
    fs::write(
        project.path().join("specorch.toml"),
        "gate.review = 'auto'\nsandbox.mode = 'off'\n",
    )?;

    let orchestrator = Orchestrator::builder(project.path())
        .agent(Greeter)
        .test_runner(Proofreader)
        .start()
        .await?;
    orchestrator.run(RunOptions::for_spec("plan.md")).await?;
    let status = orchestrator.wait().await?;
    for task in orchestrator.report(None).await?.tasks {
        println!("task {}: {} after {} attempts", task.id, task.evidence, task.attempts);
    }
    orchestrator.shutdown().await?;
    assert_eq!(status.state, RunState::Completed, "{:?}", status.error);
    Ok(())
}
