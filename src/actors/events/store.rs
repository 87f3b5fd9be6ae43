//! What outlives the event actor's incarnations: the ring, and with it all subscribers.

use jiff::Timestamp;
use tokio::sync::watch;

use super::ring::{Ring, gap};
use super::subscription::{Pace, Subscription};
use crate::actors::reliable::{Acknowledgements, Batch, Deliverable};
use crate::domain::error::Error;
use crate::domain::event::{Announcement, Event, EventDetails, EventType};
use crate::domain::secrets::Redactor;
use crate::domain::text::plain;

/// Give each incarnation a clone of the same store.
#[derive(Debug, Clone)]
pub struct EventStore {
    ring: watch::Sender<Ring>,
    acknowledged: Acknowledgements,
    redactor: Redactor,
}

impl EventStore {
    /// Numbers start at the clock's microseconds, above those of any earlier process, so that
    /// no file need be kept. They stay below 2^53, and so are exact in JavaScript.
    pub fn new(redactor: Redactor) -> Self {
        let start = Timestamp::now().as_microsecond().try_into().unwrap_or(0);
        Self {
            ring: watch::Sender::new(Ring::starting_after(start)),
            acknowledged: Acknowledgements::default(),
            redactor,
        }
    }

    /// Ends each subscription once it has given what is left. For when the tree has ended.
    pub fn close(&self) {
        self.ring.send_modify(|ring| ring.is_closed = true);
    }

    pub fn subscribe(&self, after: Option<u64>, pace: Pace) -> Subscription {
        Subscription::new(self.ring.subscribe(), after, pace)
    }

    pub(super) fn publish(&self, batch: &Batch<Event>) {
        self.push(self.acknowledged.take(batch).cloned().collect());
    }

    /// Tells subscribers of a webhook error that no caller waits for.
    pub(super) fn notice(&self, error: &Error) {
        let progress = self.ring.borrow().progress();
        let details = EventDetails::WebhookFailed { error: error.clone().into() };
        let notice = Announcement::new(&format!("{error}. {}", error.hint), details);
        self.push(vec![notice.into_event(progress, Timestamp::now())]);
    }

    pub(super) fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub(super) fn push(&self, mut events: Vec<Event>) {
        for event in &mut events {
            event.message = self.redactor.redact(&plain(&event.message)).into_owned();
            self.redactor.redact_json(&mut event.data);
        }
        self.ring.send_modify(|ring| events.into_iter().for_each(|event| ring.push(event)));
    }

    #[cfg(test)]
    pub fn subscribers(&self) -> usize {
        self.ring.receiver_count()
    }
}

impl Deliverable for Event {
    /// An agent can report what it does faster than anyone could read it.
    fn is_droppable(&self) -> bool {
        self.kind == EventType::TaskProgress
    }

    fn loss_notice(&self, _: u64) -> Self {
        gap(self.progress, self.timestamp)
    }
}
