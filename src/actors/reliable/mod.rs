//! Sends log entries and events to their actor, so that a sender never waits and an actor's
//! death loses nothing.
//!
//! The sender numbers the items and resends a batch until it is acknowledged. The actor
//! keeps [`Acknowledgements`] in its start arguments, and skips what an earlier incarnation took.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use ractor::{Message, RpcReplyPort};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::domain::error::{Error, ErrorCode, Result};
use crate::supervision::{CallError, Handle};

pub(super) const MAX_QUEUED: usize = 4_096;
const MAX_BATCH: usize = 256;
const DEADLINE: Duration = Duration::from_secs(10);

/// What a [`ReliableSender`] can send.
pub trait Deliverable: Send + Sync + 'static {
    /// Whether it may be dropped silently to keep room for the others.
    fn is_droppable(&self) -> bool {
        false
    }

    /// What follows `self` to say that `count` items found the queue full.
    fn loss_notice(&self, count: u64) -> Self;
}

/// Items in order, numbered from `first`.
#[derive(Debug, Clone)]
pub struct Batch<T> {
    first: u64,
    items: Arc<[T]>,
}

/// How many items the incarnations of one actor have taken from its one sender.
#[derive(Debug, Clone, Default)]
pub struct Acknowledgements(Arc<AtomicU64>);

impl Acknowledgements {
    /// The items of `batch` that are new, each counted as taken when it is yielded.
    ///
    /// A kill takes effect only at an `await`, so deal with each item before the next one.
    pub fn take<'a, T>(&'a self, batch: &'a Batch<T>) -> impl Iterator<Item = &'a T> {
        let numbered = (batch.first..).zip(batch.items.iter());
        numbered
            .filter(|&(number, _)| self.0.fetch_max(number + 1, SeqCst) <= number)
            .map(|(_, item)| item)
    }
}

/// Wraps a batch in the actor's message.
type Wrap<T, M> = fn(Batch<T>, RpcReplyPort<Result<()>>) -> M;

enum SenderCommand<T> {
    Send(T),
    Flush(oneshot::Sender<Result<()>>),
}

/// The sending end. Make one for each actor, and clone it.
#[derive(Debug, Clone)]
pub struct ReliableSender<T> {
    commands: mpsc::Sender<SenderCommand<T>>,
    lost: Arc<AtomicU64>,
}

impl<T: Deliverable + Clone> ReliableSender<T> {
    /// The sender, and its task for the tree to run. The task ends with the last clone.
    pub fn new<M: Message>(
        actor: Handle<M>,
        wrap: Wrap<T, M>,
    ) -> (Self, impl Future<Output = ()> + Send + use<T, M>) {
        let (commands, inbox) = mpsc::channel(MAX_QUEUED);
        let lost = Arc::<AtomicU64>::default();
        let send_loop = SendLoop { actor, wrap, inbox, lost: Arc::clone(&lost), sent: 0 };
        (Self { commands, lost }, send_loop.run())
    }

    /// Never waits. What finds the queue full is counted, and a notice takes its place.
    pub fn post(&self, item: T) {
        if item.is_droppable() && self.commands.capacity() < MAX_QUEUED / 2 {
            return;
        }
        if self.commands.try_send(SenderCommand::Send(item)).is_err() {
            self.lost.fetch_add(1, SeqCst);
        }
    }

    /// Waits until the actor has taken all that was posted before. Gives the first error that
    /// the actor has met since the last flush.
    pub async fn flush(&self) -> Result<()> {
        let (reply, flushed) = oneshot::channel();
        let flush = async {
            self.commands.send(SenderCommand::Flush(reply)).await.ok()?;
            flushed.await.ok()
        };
        timeout(DEADLINE, flush).await.ok().flatten().unwrap_or_else(|| Err(undelivered()))
    }
}

fn undelivered() -> Error {
    let message = "log entries or events could not be handed to their actor";
    Error::new(ErrorCode::Timeout, message, "Run the command again; the run resumes.")
}

struct SendLoop<T, M> {
    actor: Handle<M>,
    wrap: Wrap<T, M>,
    inbox: mpsc::Receiver<SenderCommand<T>>,
    lost: Arc<AtomicU64>,
    sent: u64,
}

impl<T: Deliverable + Clone, M: Message> SendLoop<T, M> {
    async fn run(mut self) {
        let mut commands = Vec::new();
        let mut outcome = Ok(());
        while self.inbox.recv_many(&mut commands, MAX_BATCH).await > 0 {
            let (mut items, mut flushes) = (Vec::new(), Vec::new());
            for command in commands.drain(..) {
                match command {
                    SenderCommand::Send(item) => items.push(item),
                    SenderCommand::Flush(reply) => flushes.push(reply),
                }
            }
            if let Some(last) = items.last() {
                // Only now has everything from before the loss gone ahead.
                let lost = if self.inbox.is_empty() { self.lost.swap(0, SeqCst) } else { 0 };
                items.extend((lost > 0).then(|| last.loss_notice(lost)));
                outcome = outcome.and(self.send_batch(items).await);
            }
            for reply in flushes {
                let _ = reply.send(std::mem::replace(&mut outcome, Ok(())));
            }
        }
    }

    async fn send_batch(&mut self, items: Vec<T>) -> Result<()> {
        let batch = Batch { first: self.sent, items: items.into() };
        self.sent += batch.items.len() as u64;
        loop {
            match self.actor.call(|reply| (self.wrap)(batch.clone(), reply), DEADLINE).await {
                Ok(outcome) => return outcome,
                Err(CallError::Timeout(_)) => {}
                Err(_) => return Err(undelivered()),
            }
        }
    }
}

#[cfg(test)]
mod tests;
