//! The latest events, held once for all subscribers.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::domain::event::{Event, EventType, Progress};

pub(super) const MAX_EVENTS: usize = 1_024;
const MAX_BYTES: usize = 2 * 1024 * 1024;
/// Kept whatever they weigh, so that one large event does not push out those just before it.
const MIN_EVENTS: usize = 16;

#[derive(Debug)]
pub struct Ring {
    events: VecDeque<Arc<Event>>,
    bytes: usize,
    /// The `seq` of the latest event, or the one before the first.
    latest: u64,
    latest_urgent: u64,
    pub is_closed: bool,
}

impl Ring {
    pub fn starting_after(seq: u64) -> Self {
        Self { events: VecDeque::new(), bytes: 0, latest: seq, latest_urgent: 0, is_closed: false }
    }

    pub fn latest(&self) -> u64 {
        self.latest
    }

    pub fn progress(&self) -> Progress {
        self.events.back().map(|event| event.progress).unwrap_or_default()
    }

    pub fn has_urgent_after(&self, seq: u64) -> bool {
        self.latest_urgent > seq
    }

    /// Gives `event` the next `seq`.
    pub fn push(&mut self, mut event: Event) {
        self.latest += 1;
        event.seq = self.latest;
        if is_urgent(event.kind) {
            self.latest_urgent = event.seq;
        }
        self.bytes += weight(&event);
        self.events.push_back(Arc::new(event));
        while (self.events.len() > MAX_EVENTS
            || (self.bytes > MAX_BYTES && self.events.len() > MIN_EVENTS))
            && let Some(oldest) = self.events.pop_front()
        {
            self.bytes -= weight(&oldest);
        }
    }

    /// The events after `seq`. A gap comes first if some are gone, or `seq` is not of this ring.
    pub fn after(&self, seq: u64) -> impl Iterator<Item = Arc<Event>> {
        let before_oldest = self.latest - self.events.len() as u64;
        let is_held = (before_oldest..=self.latest).contains(&seq);
        let seen = if is_held { (seq - before_oldest) as usize } else { 0 };
        let gap = (!is_held).then(|| {
            let oldest = self.events.front();
            let progress = oldest.map(|event| event.progress).unwrap_or_default();
            let timestamp = oldest.map_or_else(Timestamp::now, |event| event.timestamp);
            Arc::new(Event { seq: before_oldest, ..gap(progress, timestamp) })
        });
        gap.into_iter().chain(self.events.range(seen..).cloned())
    }
}

/// Failures, decisions and the end of a run: never held back, and never merged.
pub fn is_urgent(kind: EventType) -> bool {
    matches!(
        kind,
        EventType::TaskFailed | EventType::DecisionNeeded | EventType::ExecutionCompleted
    )
}

pub fn gap(progress: Progress, timestamp: Timestamp) -> Event {
    Event {
        seq: 0,
        kind: EventType::Gap,
        task_id: None,
        message: "Some events were missed; ask for the status.".into(),
        progress,
        timestamp,
        data: Value::Null,
    }
}

/// About the memory that `event` takes.
fn weight(event: &Event) -> usize {
    fn of_value(value: &Value) -> usize {
        size_of::<Value>()
            + match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(of_value).sum(),
                Value::Object(map) => {
                    map.iter().map(|(key, item)| key.len() + of_value(item)).sum()
                }
                Value::Null | Value::Bool(_) | Value::Number(_) => 0,
            }
    }
    size_of::<Event>() + event.message.len() + of_value(&event.data)
}
