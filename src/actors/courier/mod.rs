//! Carries log entries and events to their actor, so that a sender never waits and an actor's
//! death loses nothing.
//!
//! The courier numbers what it carries and resends a batch until it is acknowledged. The actor
//! keeps [`Receipts`] in its start arguments, and passes over what an earlier incarnation took.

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

/// What a courier can carry.
pub trait Parcel: Send + Sync + 'static {
    /// Whether it may be dropped without a word to keep room for the others.
    fn is_expendable(&self) -> bool {
        false
    }

    /// What follows `self` to say that `count` parcels found the queue full.
    fn loss_notice(&self, count: u64) -> Self;
}

/// Parcels in order, numbered from `first`.
#[derive(Debug, Clone)]
pub struct Batch<T> {
    first: u64,
    parcels: Arc<[T]>,
}

/// How many parcels the incarnations of one actor have taken from its one courier.
#[derive(Debug, Clone, Default)]
pub struct Receipts(Arc<AtomicU64>);

impl Receipts {
    /// The parcels of `batch` that are new, each counted as taken when it is yielded.
    ///
    /// A kill takes effect only at an `await`, so deal with each parcel before the next one.
    pub fn take<'a, T>(&'a self, batch: &'a Batch<T>) -> impl Iterator<Item = &'a T> {
        let numbered = (batch.first..).zip(batch.parcels.iter());
        numbered
            .filter(|&(number, _)| self.0.fetch_max(number + 1, SeqCst) <= number)
            .map(|(_, parcel)| parcel)
    }
}

/// Wraps a batch in the actor's message.
type Wrap<T, M> = fn(Batch<T>, RpcReplyPort<Result<()>>) -> M;

enum Order<T> {
    Carry(T),
    Flush(oneshot::Sender<Result<()>>),
}

/// The sending end. Make one for each actor, and clone it.
#[derive(Debug, Clone)]
pub struct Courier<T> {
    orders: mpsc::Sender<Order<T>>,
    lost: Arc<AtomicU64>,
}

impl<T: Parcel + Clone> Courier<T> {
    /// The courier, and its task for the tree to run. The task ends with the last clone.
    pub fn new<M: Message>(
        actor: Handle<M>,
        wrap: Wrap<T, M>,
    ) -> (Self, impl Future<Output = ()> + Send + use<T, M>) {
        let (orders, inbox) = mpsc::channel(MAX_QUEUED);
        let lost = Arc::<AtomicU64>::default();
        let route = Route { actor, wrap, inbox, lost: Arc::clone(&lost), sent: 0 };
        (Self { orders, lost }, route.run())
    }

    /// Never waits. What finds the queue full is counted, and a notice takes its place.
    pub fn post(&self, parcel: T) {
        if parcel.is_expendable() && self.orders.capacity() < MAX_QUEUED / 2 {
            return;
        }
        if self.orders.try_send(Order::Carry(parcel)).is_err() {
            self.lost.fetch_add(1, SeqCst);
        }
    }

    /// Waits until the actor has taken all that was posted before. Gives the first error that
    /// the actor has met since the last flush.
    pub async fn flush(&self) -> Result<()> {
        let (reply, flushed) = oneshot::channel();
        let flush = async {
            self.orders.send(Order::Flush(reply)).await.ok()?;
            flushed.await.ok()
        };
        timeout(DEADLINE, flush).await.ok().flatten().unwrap_or_else(|| Err(undelivered()))
    }
}

fn undelivered() -> Error {
    let message = "log entries or events could not be handed to their actor";
    Error::new(ErrorCode::Timeout, message, "Run the command again; the run resumes.")
}

struct Route<T, M> {
    actor: Handle<M>,
    wrap: Wrap<T, M>,
    inbox: mpsc::Receiver<Order<T>>,
    lost: Arc<AtomicU64>,
    sent: u64,
}

impl<T: Parcel + Clone, M: Message> Route<T, M> {
    async fn run(mut self) {
        let mut orders = Vec::new();
        let mut outcome = Ok(());
        while self.inbox.recv_many(&mut orders, MAX_BATCH).await > 0 {
            let (mut parcels, mut flushes) = (Vec::new(), Vec::new());
            for order in orders.drain(..) {
                match order {
                    Order::Carry(parcel) => parcels.push(parcel),
                    Order::Flush(reply) => flushes.push(reply),
                }
            }
            if let Some(last) = parcels.last() {
                // Only now has everything from before the loss gone ahead.
                let lost = if self.inbox.is_empty() { self.lost.swap(0, SeqCst) } else { 0 };
                parcels.extend((lost > 0).then(|| last.loss_notice(lost)));
                outcome = outcome.and(self.carry(parcels).await);
            }
            for reply in flushes {
                let _ = reply.send(std::mem::replace(&mut outcome, Ok(())));
            }
        }
    }

    async fn carry(&mut self, parcels: Vec<T>) -> Result<()> {
        let batch = Batch { first: self.sent, parcels: parcels.into() };
        self.sent += batch.parcels.len() as u64;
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
