//! Has a run's events delivered to an actor of the host's, which answers its decisions.
//!
//! `cargo run --example mailbox`

use std::error::Error;
use std::fs;

use spec_orchestrator::supervision::ractor::{Actor, ActorProcessingErr, ActorRef};
use spec_orchestrator::{Answer, Event, EventType, Orchestrator, RunOptions, RunState, Status};

const CONFIGURATION: &str = r#"
agent = { kind = "command", command = ["touch", "built.txt"] }
suite = [{ runner = "command", command = ["true"] }]
gate.review = "off"
sandbox.mode = "off"
"#;

/// Approves whatever it is asked, and stops when the run has ended.
struct Approver;

impl Actor for Approver {
    type Msg = Event;
    type State = Orchestrator;
    type Arguments = Orchestrator;

    async fn pre_start(
        &self,
        _: ActorRef<Event>,
        orchestrator: Orchestrator,
    ) -> Result<Orchestrator, ActorProcessingErr> {
        Ok(orchestrator)
    }

    async fn handle(
        &self,
        myself: ActorRef<Event>,
        event: Event,
        orchestrator: &mut Orchestrator,
    ) -> Result<(), ActorProcessingErr> {
        println!("{:>3.0}% {}", event.progress.percent(), event.message);
        if event.kind == EventType::ExecutionCompleted {
            match serde_json::from_value::<Status>(event.data)?.decisions.first() {
                Some(decision) => {
                    drop(orchestrator.decide(&decision.id, Answer::Proceed, None).await?)
                }
                None => myself.stop(None),
            }
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let project = tempfile::tempdir()?;
    fs::write(
        project.path().join("plan.md"),
        "- [ ] 1. Build it\n- [ ] 2. Checkpoint - Ensure all tests pass\n",
    )?;
    fs::write(project.path().join("specorch.toml"), CONFIGURATION)?;

    let orchestrator = Orchestrator::builder(project.path()).start().await?;
    let (approver, has_stopped) = Actor::spawn(None, Approver, orchestrator.clone()).await?;
    orchestrator.forward_events(approver).await?;
    orchestrator.run(RunOptions::for_spec("plan.md")).await?;
    has_stopped.await?;

    let status = orchestrator.status().await?;
    orchestrator.shutdown().await?;
    assert_eq!(status.state, RunState::Completed, "{:?}", status.error);
    Ok(())
}
