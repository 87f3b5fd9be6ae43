//! An event before it has its time, its progress and its place in the stream.

use jiff::Timestamp;
use serde_json::json;

use super::{Event, EventDetails, Progress};
use crate::domain::id::TaskId;
use crate::domain::log::{LogEntry, LogType};
use crate::domain::text::one_line;

const MAX_MESSAGE_CHARS: usize = 1_000;

/// Something that happened, for the log and the subscribers.
#[derive(Debug, Clone, PartialEq)]
pub struct Announcement {
    pub task: Option<TaskId>,
    pub message: String,
    pub details: EventDetails,
    /// `None` if it is not logged.
    pub log_type: Option<LogType>,
}

impl Announcement {
    pub fn new(message: &str, details: EventDetails) -> Self {
        let message = one_line(message, MAX_MESSAGE_CHARS);
        Self { task: None, message, log_type: details.log_type(), details }
    }

    pub fn notice(message: &str) -> Self {
        Self::new(message, EventDetails::Notice {})
    }

    /// The log has more types than the events do, and tells some notices apart.
    pub fn logged_as(self, log_type: LogType) -> Self {
        Self { log_type: Some(log_type), ..self }
    }

    pub fn about(self, task: &TaskId) -> Self {
        Self { task: Some(task.clone()), ..self }
    }

    pub fn log_entry(&self, timestamp: Timestamp) -> Option<LogEntry> {
        Some(LogEntry {
            timestamp,
            event_type: self.log_type?,
            task_id: self.task.clone(),
            message: self.message.clone(),
            context: json!(self.details),
            run_id: None,
        })
    }

    /// The event has no `seq` yet: the broadcaster numbers it.
    pub fn into_event(self, progress: Progress, timestamp: Timestamp) -> Event {
        let Self { task: task_id, message, details, .. } = self;
        let (kind, data) = (details.event_type(), json!(details));
        Event { seq: 0, kind, task_id, message, progress, timestamp, data }
    }
}
