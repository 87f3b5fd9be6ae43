//! Calls between actors.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use ractor::{Message, RpcReplyPort};

use crate::domain::error::{Error, ErrorCode, Result};
use crate::supervision::{CallError, Handle};

/// For a request that starts no process.
pub const QUICK: Duration = Duration::from_secs(60);
/// For one that a worker answers. Its own deadlines end it sooner, a usage limit's wait included.
pub const SLOW: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub type Reply<T> = RpcReplyPort<Result<T>>;

/// Sends a request, again if the actor dies over it, and waits for the answer.
pub async fn ask<M: Message, T>(
    actor: &Handle<M>,
    deadline: Duration,
    request: impl Fn(Reply<T>) -> M,
) -> Result<T> {
    actor.call(request, deadline).await?
}

/// A caller that has stopped waiting is no reason to crash.
pub fn answer<T>(reply: Reply<T>, result: Result<T>) {
    let _ = reply.send(result);
}

/// A host's agent or test runner may panic. That fails the effect, and the run halts in order.
pub async fn without_panic<T>(effect: impl Future<Output = Result<T>>) -> Result<T> {
    let ended = AssertUnwindSafe(effect).catch_unwind().await;
    ended.unwrap_or_else(|_| Err(Error::internal("a worker panicked")))
}

impl From<CallError> for Error {
    fn from(cause: CallError) -> Self {
        let error = match cause {
            CallError::Timeout(_) => {
                let hint = "See `specorch status` before you try again.";
                Self::new(ErrorCode::Timeout, cause.to_string(), hint)
            }
            CallError::Gone => {
                Self::new(ErrorCode::NoService, "the orchestrator has shut down", "Start it again.")
            }
            _ => Self::internal(cause.to_string()),
        };
        error.with_source(cause)
    }
}
