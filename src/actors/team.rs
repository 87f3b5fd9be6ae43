//! What every actor and worker is given: the project, and the way to each other's mailboxes.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Message, RpcReplyPort};

use super::events::EventMessage;
use super::log::LogMessage;
use super::parser::ParserMessage;
use super::project::Project;
use super::ralph_loop::RalphMessage;
use super::reporter::Reporter;
use super::task_manager::TaskMessage;
use super::test_runner::TestRunnerMessage;
use super::workers::Workers;
use crate::adapters::webhooks::Delivery;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::supervision::{CallError, Handle};

/// For a request that a handler answers itself.
pub const QUICK: Duration = Duration::from_secs(60);
/// For one that a worker answers. Its own deadlines end it sooner, a usage limit's wait included.
pub const SLOW: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub type Reply<T> = RpcReplyPort<Result<T>>;

#[derive(Clone)]
pub struct Team {
    pub project: Arc<Project>,
    pub reporter: Reporter,
    pub workers: Workers,
    pub log: Handle<LogMessage>,
    pub events: Handle<EventMessage>,
    pub parser: Handle<ParserMessage>,
    pub test_runner: Handle<TestRunnerMessage>,
    pub ralph_loop: Handle<RalphMessage>,
    pub task_manager: Handle<TaskMessage>,
}

impl Team {
    /// Puts a delivery in the outbox. A webhook's trouble never holds up the run.
    pub async fn deliver(&self, delivery: Delivery) {
        let queued =
            ask(&self.events, QUICK, |reply| EventMessage::Deliver(delivery.clone(), reply)).await;
        if let Err(error) = queued {
            self.reporter.notice(&format!("A webhook will not be called: {error}"));
        }
    }
}

/// Sends a request, again if the actor dies over it, and waits for the answer.
pub async fn ask<M: Message, T>(
    actor: &Handle<M>,
    deadline: Duration,
    request: impl Fn(Reply<T>) -> M,
) -> Result<T> {
    actor.call(request, deadline).await?
}

impl From<CallError> for Error {
    fn from(cause: CallError) -> Self {
        match cause {
            CallError::Timeout(_) => Self::new(
                ErrorCode::Timeout,
                cause.to_string(),
                "See `specorch status` before you ask again.",
            ),
            CallError::Gone => {
                Self::new(ErrorCode::NoService, "the orchestrator has shut down", "Start it again.")
            }
            _ => Self::internal(cause.to_string()),
        }
    }
}
