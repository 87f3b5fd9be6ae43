//! What a run announces.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::domain::event::{Event, EventType, Progress};
use crate::domain::log::{LogEntry, LogType};
use crate::domain::spec::TaskId;
use crate::domain::text::one_line;

const MAX_MESSAGE_CHARS: usize = 1_000;

/// Something that happened, which is both logged and sent to subscribers.
#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    pub kind: LogType,
    pub task: Option<TaskId>,
    pub message: String,
    pub data: Value,
}

impl Note {
    pub fn new(kind: LogType, task: Option<&TaskId>, message: &str) -> Self {
        Self {
            kind,
            task: task.cloned(),
            message: one_line(message, MAX_MESSAGE_CHARS),
            data: json!({}),
        }
    }

    pub fn with(self, data: Value) -> Self {
        Self { data, ..self }
    }

    /// The event has no `seq` yet: the broadcaster numbers it.
    pub fn into_entry_and_event(
        self,
        progress: Progress,
        timestamp: Timestamp,
    ) -> (LogEntry, Event) {
        let Self { kind, task: task_id, message, data } = self;
        let entry = LogEntry {
            timestamp,
            event_type: kind,
            task_id: task_id.clone(),
            message: message.clone(),
            context: data.clone(),
        };
        (
            entry,
            Event { seq: 0, kind: event_type(kind), task_id, message, progress, timestamp, data },
        )
    }
}

fn event_type(kind: LogType) -> EventType {
    use LogType::*;
    match kind {
        ExecutionStarted => EventType::ExecutionStarted,
        TaskQueued => EventType::TaskQueued,
        TaskStarted => EventType::TaskStarted,
        AgentCalled => EventType::TaskProgress,
        TestRun => EventType::TestCompleted,
        TaskCompleted => EventType::TaskCompleted,
        TaskFailed => EventType::TaskFailed,
        RalphLoopActivated => EventType::RalphLoopStarted,
        RalphLoopCompleted => EventType::RalphLoopCompleted,
        DecisionNeeded => EventType::DecisionNeeded,
        ExecutionCompleted => EventType::ExecutionCompleted,
        Notice | Reviewed | ChangesUndone | TaskBlocked | TaskSkipped | TaskRetried
        | Researched | SpecUpdated | DecisionMade => EventType::Notice,
    }
}
