//! TaskManagerActor: the run, the queue of runs, and the state file.
//!
//! It holds no rule of its own. It tells the [`RunQueue`](crate::domain::queue::RunQueue) what
//! happens, saves the new state, and only then announces it and starts the effects that it names.

mod chores;
mod clean;
mod drafting;
mod effects;
mod executor;
mod job_link;
mod landing;
mod lease;
mod manager;
mod place;
mod planning;
mod preflight;
mod publish;
mod requests;
mod sync;
mod undo;
mod worktree;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use ractor::{Actor, ActorProcessingErr, ActorRef};

pub use self::drafting::Drafter;
use self::effects::EffectEnd;
pub use self::executor::RunExecutor;
pub use self::job_link::JobSpawner;
use self::manager::{Manager, Saved};
pub use self::requests::{Action, ActionRequest, TaskScope};
use super::call::{Reply, answer};
use super::parser::Parser;
use super::reporter::Reporter;
use super::workers::Workers;
use crate::adapters::state_dir::StateDir;
use crate::domain::error::Error;
use crate::domain::lane::Lane;
use crate::domain::queue::ChoreOutcome;
use crate::domain::risk::SensitivePaths;
use crate::domain::run::Mode;
use crate::domain::settings::Settings;
use crate::domain::spec::Spec;
use crate::domain::status::Status;

pub struct TaskManagerActor;

/// What a caller waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// Nothing is being done.
    Idle,
    /// As `Idle`, but not for a pause, which a person is expected to end.
    Ended,
}

pub enum TaskMessage {
    /// The status of a spec; by default, of the current run.
    Status(Option<String>, Reply<Status>),
    Request(ActionRequest, Reply<Status>),
    Wait(Until, Reply<Status>),
    /// Replies once this spec, which is in the queue, is drafted.
    WaitForDraft(String, Reply<Spec>),
    /// Replies once the chore that was asked for has ended.
    WaitForChore(Reply<ChoreOutcome>),
    /// With the lane that the effect was in, if any.
    EffectEnded(Option<Lane>, Box<EffectEnd>),
    Saved(Box<Saved>),
    /// The time budget may have run out.
    TimeUp,
    LeaseLost(Error),
}

/// Give each incarnation a clone of the same arguments.
#[derive(Clone)]
pub struct TaskArguments {
    pub mode: Mode,
    pub settings: Arc<Settings>,
    pub sensitive: Arc<SensitivePaths>,
    pub state: StateDir,
    pub parser: Parser,
    pub reporter: Reporter,
    pub workers: Workers,
    pub executor: RunExecutor,
    pub jobs: JobSpawner,
    pub drafter: Drafter,
    pub process: Arc<ProcessFlags>,
}

/// What holds for the whole process, and so must outlive an incarnation without being saved.
#[derive(Debug, Default)]
pub struct ProcessFlags {
    has_started: AtomicBool,
    is_active: AtomicBool,
    is_closing: AtomicBool,
    /// Why the actor could not start, with the code and the hint that a supervisor's report lacks.
    pub start_error: OnceLock<Error>,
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
        let process = Arc::clone(&arguments.process);
        let recovered = Manager::recover(myself, arguments).await;
        let mut manager =
            recovered.inspect_err(|error| drop(process.start_error.set(error.clone())))?;
        manager.proceed().await?;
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
                answer(reply, manager.status_of(spec.as_deref()).await);
                return Ok(());
            }
            TaskMessage::Request(request, reply) => manager.requests.push_back((request, reply)),
            TaskMessage::Wait(until, reply) => manager.waiting.push((until, reply)),
            TaskMessage::WaitForDraft(name, reply) => manager.wait_for_draft(name, reply).await,
            TaskMessage::WaitForChore(reply) => manager.wait_for_chore(reply),
            TaskMessage::EffectEnded(lane, end) => manager.ended.push_back((lane, *end)),
            TaskMessage::Saved(saved) => manager.on_saved(*saved)?,
            TaskMessage::TimeUp => manager.is_time_up = true,
            TaskMessage::LeaseLost(error) => manager.lost_lease = Some(error),
        }
        Ok(manager.proceed().await?)
    }
}
