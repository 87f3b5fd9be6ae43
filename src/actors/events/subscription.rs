//! A subscriber's end of the event stream.

use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::ring::{Ring, is_urgent};
use crate::domain::event::{Event, EventType};

const BATCH_TIME: Duration = Duration::from_millis(100);
const MAX_IMMEDIATE_FRAME: usize = 256;

/// How a [`Subscription`] groups events into frames.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pace {
    /// Every event, as soon as it is there.
    #[default]
    Immediate,
    /// Events are gathered for 100 ms, so there are at most 10 frames a second, and of those of
    /// one type and task only the last is kept. A failure, a decision or the end of a run sends
    /// its frame at once.
    Batched,
}

/// A stream of [`Event`]s in the order of their `seq`.
///
/// It is only a place in a bounded list that all subscribers share. So it never slows the run,
/// it lasts through restarts of the actors, and dropping it frees all that it held. A subscriber
/// that falls too far behind gets an [`EventType::Gap`], and then the oldest events that are left.
///
/// Both methods are cancel safe: a call that loses a `select!` loses no event.
pub struct Subscription {
    ring: watch::Receiver<Ring>,
    pace: Pace,
    /// The `seq` of the last event taken from the ring.
    cursor: u64,
    /// When the batch that is being gathered is due.
    due: Option<Instant>,
    /// What [`Self::next_event`] has not given out of its frame.
    held: VecDeque<Arc<Event>>,
}

impl Subscription {
    pub(super) fn new(ring: watch::Receiver<Ring>, after: Option<u64>, pace: Pace) -> Self {
        let cursor = after.unwrap_or_else(|| ring.borrow().latest());
        Self { ring, pace, cursor, due: None, held: VecDeque::new() }
    }

    /// Waits for the next frame, which has one event or more.
    ///
    /// Gives `None` once the orchestrator has shut down and every event has been taken.
    pub async fn next(&mut self) -> Option<Vec<Arc<Event>>> {
        if !self.held.is_empty() {
            return Some(std::mem::take(&mut self.held).into());
        }
        let cursor = self.cursor;
        // Either wait fails only when the ring is dropped, and what it holds can still be read.
        let _ = self.ring.wait_for(|ring| ring.latest() != cursor || ring.is_closed).await;
        let frame: Vec<_> = match self.pace {
            Pace::Immediate => self.ring.borrow().after(cursor).take(MAX_IMMEDIATE_FRAME).collect(),
            Pace::Batched => {
                let due = *self.due.get_or_insert_with(|| Instant::now() + BATCH_TIME);
                let cannot_wait = |ring: &Ring| ring.has_urgent_after(cursor) || ring.is_closed;
                let _ = timeout_at(due, self.ring.wait_for(cannot_wait)).await;
                self.due = None;
                let events = self.ring.borrow().after(cursor).collect();
                merged(events)
            }
        };
        self.cursor = frame.last()?.seq;
        Some(frame)
    }

    /// As [`Self::next`], one event at a time.
    pub async fn next_event(&mut self) -> Option<Arc<Event>> {
        if self.held.is_empty() {
            self.held = self.next().await?.into();
        }
        self.held.pop_front()
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription")
            .field("pace", &self.pace)
            .field("cursor", &self.cursor)
            .finish_non_exhaustive()
    }
}

/// `events` without those that a later one of the same type and task repeats.
fn merged(events: Vec<Arc<Event>>) -> Vec<Arc<Event>> {
    let mut later = HashSet::new();
    let mut kept = Vec::new();
    for event in events.iter().rev() {
        // What follows a failure is a new attempt, and repeats nothing from before it.
        if is_urgent(event.kind) {
            later.clear();
        }
        let words = (event.kind == EventType::Notice).then_some(&event.message);
        if later.insert((event.kind, &event.task_id, words)) {
            kept.push(Arc::clone(event));
        }
    }
    kept.reverse();
    kept
}
