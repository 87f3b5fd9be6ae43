//! Works through the outbox, one delivery at a time for each webhook.

use std::collections::HashSet;

use ractor::{ActorRef, RpcReplyPort};
use tokio::task::JoinSet;

use super::EventMessage;
use crate::adapters::state_dir::StateDir;
use crate::adapters::webhooks::{Delivery, Outbox, Target, Webhooks};
use crate::domain::error::Result;

const TARGETS: [Target; 2] = [Target::Callback, Target::Learning];

/// How a delivery's try and retries ended.
pub struct RoundEnd {
    target: Target,
    public_id: String,
    outcome: Result<()>,
}

pub struct Deliveries {
    actor: ActorRef<EventMessage>,
    webhooks: Webhooks,
    /// An outbox that cannot be read fails each delivery, and not the tree.
    outbox: Result<Outbox>,
    under_way: HashSet<Target>,
    jobs: JoinSet<()>,
    waiters: Vec<RpcReplyPort<()>>,
}

impl Deliveries {
    pub fn new(actor: ActorRef<EventMessage>, state: StateDir, webhooks: Webhooks) -> Self {
        let outbox = Outbox::open(state);
        Self {
            actor,
            webhooks,
            outbox,
            under_way: HashSet::new(),
            jobs: JoinSet::new(),
            waiters: Vec::new(),
        }
    }

    pub fn add(&mut self, delivery: Delivery) -> Result<()> {
        if self.webhooks.is_set(delivery.target) {
            self.outbox()?.add(delivery)?;
            self.resume();
        }
        Ok(())
    }

    /// Gives the round's error, or else that of noting its end.
    pub fn end_round(&mut self, RoundEnd { target, public_id, outcome }: RoundEnd) -> Result<()> {
        self.under_way.remove(&target);
        let noted = self.outbox()?.end_round(&public_id, &outcome);
        self.resume();
        outcome.and(noted)
    }

    pub fn reply_when_idle(&mut self, reply: RpcReplyPort<()>) {
        self.waiters.retain(|waiter| !waiter.is_closed());
        self.waiters.push(reply);
        self.resume();
    }

    /// Starts what is due.
    pub fn resume(&mut self) {
        while self.jobs.try_join_next().is_some() {}
        for target in TARGETS {
            if let Some(delivery) = self.outbox.as_ref().ok().and_then(|outbox| outbox.due(target))
                && self.webhooks.is_set(target)
                && self.under_way.insert(target)
            {
                self.jobs.spawn(round(self.webhooks.clone(), delivery.clone(), self.actor.clone()));
            }
        }
        if self.under_way.is_empty() {
            for waiter in self.waiters.drain(..) {
                let _ = waiter.send(());
            }
        }
    }

    fn outbox(&mut self) -> Result<&mut Outbox> {
        self.outbox.as_mut().map_err(|error| error.clone())
    }
}

async fn round(webhooks: Webhooks, delivery: Delivery, actor: ActorRef<EventMessage>) {
    let outcome = webhooks.deliver(&delivery).await;
    let end = RoundEnd { target: delivery.target, public_id: delivery.public_id(), outcome };
    // If the actor is dead, its successor finds the delivery in the outbox.
    let _ = actor.send_message(EventMessage::RoundEnded(end));
}
