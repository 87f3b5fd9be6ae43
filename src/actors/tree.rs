//! The root tree, which every way of running a spec starts.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::events::{
    EventArguments, EventBroadcastActor, EventMessage, EventStore, Pace, Subscription,
};
use super::log::{LogActor, LogArguments, LogMessage};
use super::parser::ParserActor;
use super::project::Project;
use super::ralph_loop::RalphLoopActor;
use super::reliable::ReliableSender;
use super::reporter::Reporter;
use super::task_manager::{Purpose, TaskArguments, TaskManagerActor};
use super::team::Team;
use super::test_runner::{TestRunnerActor, TestRunnerArguments};
use super::workers::{Owner, Workers};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::text::listed;
use crate::supervision::{ChildSpec, Exit, Handle, Supervisor, SupervisorConfig, Tree};

/// The running actors, and what outlives each of them.
pub struct Root {
    pub tree: Tree,
    pub team: Team,
    events: EventStore,
    _senders: [AbortOnDropHandle<()>; 2],
}

impl Root {
    pub async fn start(
        project: Project,
        config: &SupervisorConfig,
        purpose: Purpose,
    ) -> Result<(Self, Subscription)> {
        let (log, events) = (Handle::new(), Handle::new());
        let (entries, carry_entries) = ReliableSender::new(log.clone(), LogMessage::Append);
        let (progress, carry_progress) = ReliableSender::new(events.clone(), EventMessage::Publish);
        let senders =
            [tokio::spawn(carry_entries), tokio::spawn(carry_progress)].map(AbortOnDropHandle::new);
        let team = Team {
            project: Arc::new(project),
            reporter: Reporter::new(entries, progress),
            workers: Workers::new(),
            log,
            events,
            parser: Handle::new(),
            test_runner: Handle::new(),
            ralph_loop: Handle::new(),
            task_manager: Handle::new(),
        };
        let events = EventStore::new(team.project.redactor.clone());
        let from_the_start = events.subscribe(None, Pace::Immediate);
        let manager = TaskArguments::new(team.clone(), purpose);
        let tree = supervisor(&team, &events, config, manager.clone())?.start().await;
        let tree = tree.map_err(|cause| {
            manager.refusal().unwrap_or_else(|| Error::internal(cause.to_string()))
        })?;
        Ok((Self { tree, team, events, _senders: senders }, from_the_start))
    }

    /// Returns once the tree has ended and no job is left; an error if the root gave up.
    pub async fn ended(&self) -> Result<()> {
        let exit = self.tree.wait().await;
        for owner in [Owner::TaskManager, Owner::RalphLoop, Owner::TestRunner, Owner::Events] {
            self.team.workers.drain(owner).await;
        }
        self.events.close();
        let Exit::GaveUp { child, last_error } = exit else { return Ok(()) };
        let message = format!(
            "the actor {child} failed more often than [supervisor] allows; its last error: {last_error}"
        );
        Err(Error::new(
            ErrorCode::RestartLimit,
            message,
            "The run is saved: `specorch run` resumes it.",
        ))
    }
}

fn supervisor(
    team: &Team,
    events: &EventStore,
    config: &SupervisorConfig,
    manager: TaskArguments,
) -> Result<Supervisor> {
    let project = &team.project;
    let log = LogArguments::new(
        project.layout.clone(),
        &project.settings.memory,
        project.redactor.clone(),
    );
    let events = EventArguments {
        store: events.clone(),
        state: project.state.clone(),
        webhooks: project.webhooks.clone(),
        workers: team.workers.clone(),
    };
    let reporter = team.reporter.clone();
    let gate_runner =
        project.gate_runner(Arc::new(move |progress| reporter.tell_of_tests(progress)));
    let test_runner = TestRunnerArguments { gate_runner, workers: team.workers.clone() };
    let built = Supervisor::builder("root")
        .child(ChildSpec::new("log", &team.log, with(|| LogActor, log)))
        .child(ChildSpec::new("events", &team.events, with(|| EventBroadcastActor, events)))
        .child(ChildSpec::new("parser", &team.parser, with(|| ParserActor, team.clone())))
        .child(team.workers.child_spec())
        .child(ChildSpec::new(
            "test_runner",
            &team.test_runner,
            with(|| TestRunnerActor, test_runner),
        ))
        .child(ChildSpec::new(
            "ralph_loop",
            &team.ralph_loop,
            with(|| RalphLoopActor, team.clone()),
        ))
        .child(ChildSpec::new(
            "task_manager",
            &team.task_manager,
            with(|| TaskManagerActor, manager),
        ))
        .configure(config)
        .build();
    built.map_err(|errors| {
        Error::new(
            ErrorCode::InvalidConfig,
            listed(errors, 20),
            "Mend [supervisor] in specorch.toml.",
        )
    })
}

/// A start function that gives each incarnation a clone of the same arguments.
fn with<A, Arguments: Clone>(
    actor: fn() -> A,
    arguments: Arguments,
) -> impl Fn() -> (A, Arguments) {
    move || (actor(), arguments.clone())
}
