mod actor;
mod stream;

use jiff::Timestamp;
use serde_json::json;

use crate::domain::event::{Event, EventType, Progress};

/// An event that is told from others by its data, `n`.
fn event(kind: EventType, task: usize, n: usize) -> Event {
    Event {
        seq: 0,
        kind,
        task_id: Some(task.to_string().as_str().into()),
        message: "something happened".into(),
        progress: Progress::of(1, 4),
        timestamp: Timestamp::UNIX_EPOCH,
        data: json!(n),
    }
}
