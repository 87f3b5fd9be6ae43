//! The root tree, which every way of running a spec starts, and the wiring of its actors.

use std::sync::Arc;

use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::agent_runner::AgentRunner;
use super::checkouts::Checkouts;
use super::events::{
    EventArguments, EventBroadcastActor, EventMessage, EventStore, Pace, Subscription,
};
use super::guard::ChangeGuard;
use super::job::JobServices;
use super::log::{LogActor, LogArguments, LogMessage};
use super::parser::{Parser, ParserActor, ParserArguments};
use super::project::Project;
use super::ralph_loop::{Memory, RalphArguments, RalphLoopActor, RalphMessage};
use super::recorder::Recorder;
use super::reliable::ReliableSender;
use super::reporter::Reporter;
use super::task_manager::{
    Drafter, JobSpawner, RunExecutor, TaskArguments, TaskManagerActor, TaskMessage,
};
use super::test_runner::{TestRunnerActor, TestRunnerArguments, TestRunnerMessage};
use super::workers::{Owner, Workers};
use crate::adapters::run_files::References;
use crate::adapters::webhooks::Webhooks;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::Mode;
use crate::domain::text::listed;
use crate::supervision::{ChildSpec, Exit, Handle, Supervisor, SupervisorConfig, Tree};

/// The running actors, and what outlives each of them.
pub struct Root {
    pub tree: Tree,
    /// Whether anything is set under `[notify]`.
    pub notifies: bool,
    pub handles: Handles,
    workers: Workers,
    events: EventStore,
    _senders: [AbortOnDropHandle<()>; 2],
}

/// The actors that requests from outside go to.
#[derive(Clone)]
pub struct Handles {
    pub task_manager: Handle<TaskMessage>,
    pub parser: Parser,
    pub log: Handle<LogMessage>,
    pub events: Handle<EventMessage>,
    pub reporter: Reporter,
}

/// Makes each actor's arguments.
struct Wiring<'a> {
    project: &'a Project,
    checkouts: &'a Checkouts,
    handles: &'a Handles,
    workers: &'a Workers,
    test_runner: Handle<TestRunnerMessage>,
    ralph_loop: Handle<RalphMessage>,
}

impl Root {
    pub async fn start(
        project: &Project,
        checkouts: &Checkouts,
        config: &SupervisorConfig,
        mode: Mode,
    ) -> Result<(Self, Subscription)> {
        let (log, events) = (Handle::new(), Handle::new());
        let (to_log, send_entries) = ReliableSender::new(log.clone(), LogMessage::Append);
        let (to_events, send_events) = ReliableSender::new(events.clone(), EventMessage::Publish);
        let senders =
            [tokio::spawn(send_entries), tokio::spawn(send_events)].map(AbortOnDropHandle::new);
        let reporter = Reporter::new(to_log, to_events);
        let handles = Handles {
            task_manager: Handle::new(),
            parser: Parser::new(Handle::new()),
            log,
            events,
            reporter,
        };
        let (workers, events) = (Workers::new(), EventStore::new(project.redactor.clone()));
        let from_the_start = events.subscribe(None, Pace::Immediate);

        let (test_runner, ralph_loop) = (Handle::new(), Handle::new());
        let wiring = Wiring {
            project,
            checkouts,
            handles: &handles,
            workers: &workers,
            test_runner,
            ralph_loop,
        };
        let manager = wiring.task_manager(mode);
        let process = Arc::clone(&manager.process);
        let tree = wiring.supervisor(&events, manager, config)?.start().await.map_err(|cause| {
            process
                .start_error
                .get()
                .cloned()
                .unwrap_or_else(|| Error::unexpected("start the actors", cause))
        })?;
        Ok((
            Self {
                notifies: project.notifier().channels().next().is_some(),
                tree,
                handles,
                workers,
                events,
                _senders: senders,
            },
            from_the_start,
        ))
    }

    /// Returns once the tree has ended and no work is left; an error if the root gave up.
    pub async fn ended(&self) -> Result<()> {
        let exit = self.tree.wait().await;
        for owner in Owner::ALL {
            self.workers.drain(owner).await;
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

impl Wiring<'_> {
    fn supervisor(
        &self,
        store: &EventStore,
        manager: TaskArguments,
        config: &SupervisorConfig,
    ) -> Result<Supervisor> {
        let Self { handles, workers, checkouts, .. } = self;
        let Project { layout, settings, redactor, state, .. } = self.project;
        let webhooks = Webhooks::new(&settings.webhooks, redactor.clone());
        let log = LogArguments::new(layout.clone(), redactor.clone());
        let events = EventArguments {
            store: store.clone(),
            state: state.clone(),
            webhooks: webhooks.clone(),
            notifier: self.project.notifier(),
            workers: Workers::clone(workers),
            writes: TaskTracker::new(),
        };
        let parser = ParserArguments {
            branches: checkouts.branches.clone(),
            state: state.clone(),
            markers: settings.spec.markers,
            writes: TaskTracker::new(),
        };
        let tests = TestRunnerArguments {
            services: self.project.gate_services(),
            turns: checkouts.turns.clone(),
            workers: Workers::clone(workers),
        };
        let ralph = RalphArguments {
            agent: self.agent(),
            webhooks,
            workers: Workers::clone(workers),
            memory: Memory {
                dir: layout.main_checkout(),
                settings: settings.memory.clone(),
                redactor: redactor.clone(),
            },
            writes: TaskTracker::new(),
        };
        let built = Supervisor::builder("root")
            .child(ChildSpec::new("log", &handles.log, with(|| LogActor, log)))
            .child(ChildSpec::new("events", &handles.events, with(|| EventBroadcastActor, events)))
            .child(ChildSpec::new("parser", &handles.parser.handle, with(|| ParserActor, parser)))
            .child(workers.child_spec())
            .child(ChildSpec::new(
                "test_runner",
                &self.test_runner,
                with(|| TestRunnerActor, tests),
            ))
            .child(ChildSpec::new("ralph_loop", &self.ralph_loop, with(|| RalphLoopActor, ralph)))
            .child(ChildSpec::new(
                "task_manager",
                &handles.task_manager,
                with(|| TaskManagerActor, manager),
            ))
            .configure(config)
            .build();
        let hint = "Fix [supervisor] in specorch.toml.";
        built.map_err(|errors| Error::new(ErrorCode::InvalidConfig, listed(errors, 20), hint))
    }

    fn task_manager(&self, mode: Mode) -> TaskArguments {
        let Project { settings, sensitive, state, .. } = self.project;
        let (Handles { parser, reporter, .. }, checkouts) = (self.handles, self.checkouts);
        let executor = RunExecutor {
            checkouts: checkouts.clone(),
            settings: Arc::clone(settings),
            state: state.clone(),
            references: References::new(state.clone()),
            agent: self.agent(),
            notifier: self.project.notifier(),
            parser: parser.clone(),
            test_runner: self.test_runner.clone(),
            guard: self.guard(),
            recorder: self.recorder(),
            reporter: reporter.clone(),
            state_ref: Default::default(),
        };
        let (agent, guard, recorder) = (self.agent(), self.guard(), self.recorder());
        TaskArguments {
            mode,
            settings: Arc::clone(settings),
            sensitive: Arc::clone(sensitive),
            state: state.clone(),
            parser: parser.clone(),
            reporter: reporter.clone(),
            workers: self.workers.clone(),
            executor,
            jobs: JobSpawner::new(self.job_services(), self.workers.clone()),
            drafter: Drafter { checkout: checkouts.main.clone(), agent, guard, recorder },
            process: Arc::default(),
        }
    }

    fn job_services(&self) -> JobServices {
        JobServices {
            checkouts: self.checkouts.clone(),
            settings: Arc::clone(&self.project.settings),
            sensitive: Arc::clone(&self.project.sensitive),
            references: References::new(self.project.state.clone()),
            parser: self.handles.parser.clone(),
            test_runner: self.test_runner.clone(),
            ralph_loop: self.ralph_loop.clone(),
            agent: self.agent(),
            guard: self.guard(),
            recorder: self.recorder(),
            reporter: self.handles.reporter.clone(),
        }
    }

    fn agent(&self) -> AgentRunner {
        let (agents, transcripts) = (self.project.agents(), self.project.transcripts.clone());
        AgentRunner {
            agents,
            transcripts,
            guard: self.guard(),
            reporter: self.handles.reporter.clone(),
        }
    }

    fn guard(&self) -> ChangeGuard {
        let Project { state, redactor, .. } = self.project;
        ChangeGuard {
            parser: self.handles.parser.clone(),
            state: state.clone(),
            redactor: redactor.clone(),
            lane: None,
        }
    }

    fn recorder(&self) -> Recorder {
        let Handles { log, events, reporter, .. } = self.handles.clone();
        let settings = self.project.settings.memory.clone();
        Recorder { log, ralph_loop: self.ralph_loop.clone(), events, reporter, settings }
    }
}

/// A start function that gives each incarnation a clone of the same arguments.
fn with<A, Arguments: Clone>(
    actor: fn() -> A,
    arguments: Arguments,
) -> impl Fn() -> (A, Arguments) {
    move || (actor(), arguments.clone())
}
