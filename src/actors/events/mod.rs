//! Reports on a run: events to subscribers, and deliveries to webhooks and to people.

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
use super::serial::Serial;
use super::workers::{Owner, Workers};
use crate::adapters::notify::Notifier;
use crate::adapters::state_dir::StateDir;
use crate::adapters::webhooks::{Delivery, Webhooks};
use crate::domain::error::Result;
use crate::domain::event::Event;
use tokio_util::task::TaskTracker;

pub struct EventBroadcastActor;

pub enum EventMessage {
    /// From the actor's reliable sender. Each event gets its `seq` here.
    Publish(Batch<Event>, RpcReplyPort<Result<()>>),
    /// Gives the events after the one numbered `after`, or else those from now on.
    Subscribe { after: Option<u64>, pace: Pace, reply: RpcReplyPort<Subscription> },
    /// Replies once the delivery is in the outbox, or at once if its webhook is not set.
    Deliver(Delivery, RpcReplyPort<Result<()>>),
    /// Replies once no delivery is in progress. The call's deadline is how long to give them;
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
    pub notifier: Notifier,
    pub workers: Workers,
    pub writes: TaskTracker,
}

pub struct EventState {
    store: EventStore,
    deliveries: Serial<Deliveries>,
}

impl Actor for EventBroadcastActor {
    type Msg = EventMessage;
    type State = EventState;
    type Arguments = EventArguments;

    async fn pre_start(
        &self,
        myself: ActorRef<EventMessage>,
        EventArguments { store, state, webhooks, notifier, workers, writes }: EventArguments,
    ) -> Result<EventState, ActorProcessingErr> {
        let open = || Deliveries::new(myself, state, webhooks, notifier, workers.clone());
        let deliveries = Serial::start(&writes, open).await;
        workers.drain(Owner::Events).await;
        deliveries.run(Deliveries::resume);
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
                deliveries.answer(reply, |deliveries| deliveries.add(delivery));
            }
            EventMessage::AwaitDeliveries(reply) => deliveries.run(|it| it.reply_when_idle(reply)),
            EventMessage::RoundEnded(end) => {
                let store = store.clone();
                deliveries
                    .run(move |it| it.end_round(end).unwrap_or_else(|error| store.notice(&error)));
            }
        }
        Ok(())
    }
}
