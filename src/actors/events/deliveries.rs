//! Works through the outbox, one delivery at a time for each recipient.

use std::collections::HashSet;
use std::time::Duration;

use ractor::{ActorRef, RpcReplyPort};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::EventMessage;
use crate::actors::workers::{Owner, Workers};
use crate::adapters::notify::Notifier;
use crate::adapters::state_dir::StateDir;
use crate::adapters::webhooks::{Delivery, Outbox, Recipient, Webhooks};
use crate::domain::error::Result;
use crate::domain::error::{Error, ErrorCode};
use crate::domain::notification::Notification;

/// While there are no workers all work is cancelled at once, and repeating it would spin.
const PAUSE_AFTER_CANCEL: Duration = Duration::from_millis(250);

/// How a delivery's try and retries ended.
pub struct RoundEnd {
    target: Recipient,
    public_id: String,
    /// None if its worker died first.
    outcome: Option<Result<()>>,
}

pub struct Deliveries {
    actor: ActorRef<EventMessage>,
    webhooks: Webhooks,
    notifier: Notifier,
    workers: Workers,
    /// An outbox that cannot be read fails each delivery, and not the tree.
    outbox: Result<Outbox>,
    in_progress: HashSet<Recipient>,
    waiters: Vec<RpcReplyPort<()>>,
}

impl Deliveries {
    pub fn new(
        actor: ActorRef<EventMessage>,
        state: StateDir,
        webhooks: Webhooks,
        notifier: Notifier,
        workers: Workers,
    ) -> Self {
        let outbox = Outbox::open(state);
        Self {
            actor,
            webhooks,
            notifier,
            workers,
            outbox,
            in_progress: HashSet::new(),
            waiters: Vec::new(),
        }
    }

    pub fn add(&mut self, delivery: Delivery) -> Result<()> {
        if self.is_set(delivery.target) {
            self.outbox()?.add(delivery)?;
            self.resume();
        }
        Ok(())
    }

    /// Gives the round's error, or else that of noting its end.
    pub fn end_round(&mut self, RoundEnd { target, public_id, outcome }: RoundEnd) -> Result<()> {
        self.in_progress.remove(&target);
        let result = outcome.map_or(Ok(()), |outcome| {
            let noted = self.outbox()?.end_round(&public_id, &outcome);
            outcome.and(noted)
        });
        self.resume();
        result
    }

    pub fn reply_when_idle(&mut self, reply: RpcReplyPort<()>) {
        self.waiters.retain(|waiter| !waiter.is_closed());
        self.waiters.push(reply);
        self.resume();
    }

    /// Starts what is due.
    pub fn resume(&mut self) {
        for target in Recipient::WEBHOOKS.into_iter().chain(Recipient::CHANNELS) {
            if let Some(delivery) = self.outbox.as_ref().ok().and_then(|outbox| outbox.due(target))
                && self.is_set(target)
                && self.in_progress.insert(target)
            {
                self.start_round(delivery.clone());
            }
        }
        if self.in_progress.is_empty() {
            for waiter in self.waiters.drain(..) {
                let _ = waiter.send(());
            }
        }
    }

    fn start_round(&self, delivery: Delivery) {
        let (actor, webhooks, notifier) =
            (self.actor.clone(), self.webhooks.clone(), self.notifier.clone());
        let round = |cancel: CancellationToken| async move {
            let outcome = match notifier.is_set(delivery.target) {
                true => notify(&notifier, &delivery, &cancel).await,
                false => cancel.run_until_cancelled(webhooks.deliver(&delivery)).await,
            };
            let pause = if outcome.is_some() { Duration::ZERO } else { PAUSE_AFTER_CANCEL };
            let end =
                RoundEnd { target: delivery.target, public_id: delivery.public_id(), outcome };
            // If the actor is dead, its successor finds the delivery in the outbox.
            actor.send_after(pause, || EventMessage::RoundEnded(end));
        };
        self.workers.run(&self.actor.get_cell(), Owner::Events, CancellationToken::new(), round);
    }

    fn is_set(&self, recipient: Recipient) -> bool {
        self.webhooks.is_set(recipient) || self.notifier.is_set(recipient)
    }

    fn outbox(&mut self) -> Result<&mut Outbox> {
        self.outbox.as_mut().map_err(|error| error.clone())
    }
}

/// `None` if it was cancelled.
async fn notify(
    notifier: &Notifier,
    delivery: &Delivery,
    cancel: &CancellationToken,
) -> Option<Result<()>> {
    let sent = match Notification::deserialize(&delivery.body) {
        Ok(it) => notifier.send(delivery.target, &delivery.public_id(), &it, cancel).await,
        Err(cause) => Err(Error::unexpected("read a notification in the outbox", cause)),
    };
    Some(sent).filter(|sent| !sent.as_ref().is_err_and(|error| error.code == ErrorCode::Stopped))
}
