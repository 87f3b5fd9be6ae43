//! Tells the world of a run: events to subscribers, and deliveries to webhooks.

mod deliveries;
mod ring;
mod store;
mod subscription;
#[cfg(test)]
mod tests;

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};

use self::deliveries::{Deliveries, RoundEnd};
pub use self::store::EventStore;
pub use self::subscription::{Pace, Subscription};
use super::reliable::Batch;
use super::workers::{Owner, Workers};
use crate::adapters::state_dir::StateDir;
use crate::adapters::webhooks::{Delivery, Webhooks};
use crate::domain::error::Result;
use crate::domain::event::Event;

pub struct EventBroadcastActor;

pub enum EventMessage {
    /// From the actor's courier. Each event gets its `seq` here.
    Publish(Batch<Event>, RpcReplyPort<Result<()>>),
    /// Gives the events after the one numbered `after`, or else those from now on.
    Subscribe { after: Option<u64>, pace: Pace, reply: RpcReplyPort<Subscription> },
    /// Replies once the delivery is in the outbox, or at once if its webhook is not set.
    Deliver(Delivery, RpcReplyPort<Result<()>>),
    /// Replies once no delivery is under way. The call's deadline is how long to give them;
    /// what is left stays in the outbox for the next start.
    AwaitDeliveries(RpcReplyPort<()>),
    /// From a worker.
    RoundEnded(RoundEnd),
}

#[derive(Clone)]
pub struct EventArguments {
    pub store: EventStore,
    pub state: StateDir,
    pub webhooks: Webhooks,
    pub workers: Workers,
}

pub struct EventState {
    store: EventStore,
    deliveries: Deliveries,
}

impl Actor for EventBroadcastActor {
    type Msg = EventMessage;
    type State = EventState;
    type Arguments = EventArguments;

    async fn pre_start(
        &self,
        myself: ActorRef<EventMessage>,
        EventArguments { store, state, webhooks, workers }: EventArguments,
    ) -> Result<EventState, ActorProcessingErr> {
        workers.drain(Owner::Events).await;
        let mut deliveries = Deliveries::new(myself, state, webhooks, workers);
        deliveries.resume();
        Ok(EventState { store, deliveries })
    }

    async fn handle(
        &self,
        _: ActorRef<EventMessage>,
        message: EventMessage,
        EventState { store, deliveries }: &mut EventState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            EventMessage::Publish(batch, reply) => {
                store.publish(&batch);
                let _ = reply.send(Ok(()));
            }
            EventMessage::Subscribe { after, pace, reply } => {
                let _ = reply.send(store.subscribe(after, pace));
            }
            EventMessage::Deliver(mut delivery, reply) => {
                store.redactor().redact_json(&mut delivery.body);
                let _ = reply.send(deliveries.add(delivery));
            }
            EventMessage::AwaitDeliveries(reply) => deliveries.reply_when_idle(reply),
            EventMessage::RoundEnded(end) => {
                if let Err(error) = deliveries.end_round(end) {
                    store.notice(&error);
                }
            }
        }
        Ok(())
    }
}
