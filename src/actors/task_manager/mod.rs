//! TaskManagerActor: the run, the queue of runs, and the state file.
//!
//! It holds no rule of its own. It feeds the [`Run`](crate::domain::run::Run) what happens, saves
//! it, and has a worker perform the one act that it names.

mod acts;
mod drafting;
mod manager;
mod queue;
mod reference;
mod requests;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use ractor::{Actor, ActorProcessingErr, ActorRef};

use self::manager::{Finished, Manager};
pub use self::queue::Draft;
use super::team::{Reply, Team};
use crate::domain::decision::Door;
use crate::domain::error::Error;
use crate::domain::run::{Command, RunOptions};
use crate::domain::spec::{Spec, TaskId, TaskStatus};
use crate::domain::status::Status;

pub struct TaskManagerActor;

/// What the process is here for, which decides what the manager does unasked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    /// One command: it does its bookkeeping, and calls no agent.
    OneRequest,
    /// One run in the foreground.
    OneRun,
    /// Whatever a host program asks; further specs queue.
    #[default]
    Host,
    /// As for a host, and it takes up an interrupted run and the queue by itself.
    Service,
}

/// The rest that a caller waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Any,
    /// Any but a pause, which a person is expected to end.
    End,
}

pub enum TaskMessage {
    /// The status of a spec; by default, of the current run.
    Status(Option<String>, Reply<Status>),
    Request(Request, Reply<Status>),
    /// Replies once nothing is being done.
    AwaitRest(Rest, Reply<Status>),
    /// Replies once this spec, which is in the queue, is drafted.
    AwaitDraft(String, Reply<Spec>),
    Finished(Box<Finished>),
    /// The time budget may have run out.
    TimeUp,
}

/// A request that changes something. Each is answered with the status after it.
#[derive(Debug, Clone)]
pub enum Request {
    Run(RunOptions, Door),
    Command(Command, Door),
    Draft(Draft),
    SetTaskStatus {
        spec: String,
        task: TaskId,
        status: TaskStatus,
        door: Door,
    },
    /// Changes nothing: it stands for a request that is answered once the run has come to rest.
    Settle,
    /// Interrupts the run, and starts nothing more.
    Close,
}

/// Give each incarnation a clone of the same arguments.
#[derive(Clone)]
pub struct TaskArguments {
    team: Team,
    purpose: Purpose,
    has_started_before: Arc<AtomicBool>,
    is_closing: Arc<AtomicBool>,
    refusal: Arc<OnceLock<Error>>,
}

impl TaskArguments {
    pub fn new(team: Team, purpose: Purpose) -> Self {
        Self {
            team,
            purpose,
            has_started_before: Arc::default(),
            is_closing: Arc::default(),
            refusal: Arc::default(),
        }
    }

    /// Why the actor could not start, with the code and the hint that a supervisor's report lacks.
    pub fn refusal(&self) -> Option<Error> {
        self.refusal.get().cloned()
    }
}

impl Actor for TaskManagerActor {
    type Msg = TaskMessage;
    type State = Manager;
    type Arguments = TaskArguments;

    async fn pre_start(
        &self,
        myself: ActorRef<TaskMessage>,
        arguments: TaskArguments,
    ) -> Result<Manager, ActorProcessingErr> {
        let refusal = Arc::clone(&arguments.refusal);
        let recovered = Manager::recover(myself, arguments).await;
        let mut manager = recovered.inspect_err(|error| drop(refusal.set(error.clone())))?;
        manager.carry_on().await;
        Ok(manager)
    }

    async fn handle(
        &self,
        _: ActorRef<TaskMessage>,
        message: TaskMessage,
        manager: &mut Manager,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            TaskMessage::Status(spec, reply) => {
                let _ = reply.send(manager.status_of(spec.as_deref()).await);
                return Ok(());
            }
            TaskMessage::Request(request, reply) => manager.on_request(request, reply).await,
            TaskMessage::AwaitRest(rest, reply) => manager.await_rest(rest, reply),
            TaskMessage::AwaitDraft(name, reply) => manager.await_draft(name, reply).await,
            TaskMessage::Finished(finished) => manager.on_finished(*finished)?,
            TaskMessage::TimeUp => manager.on_time_up()?,
        }
        manager.carry_on().await;
        Ok(())
    }
}
