//! Tells the log and the subscribers what happens.

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::reliable::ReliableSender;
use super::test_runner::TestProgress;
use crate::domain::error::Result;
use crate::domain::event::{Event, EventType, Progress};
use crate::domain::log::{LogEntry, LogType};
use crate::domain::run::Note;
use crate::domain::spec::TaskId;

/// Where the run stands, which goes on whatever a worker reports.
#[derive(Debug, Clone, Default)]
struct Position {
    task: Option<TaskId>,
    progress: Progress,
}

/// Posts to the two couriers, and so never waits and never loses an entry to a restart.
#[derive(Clone)]
pub struct Reporter {
    log: ReliableSender<LogEntry>,
    events: ReliableSender<Event>,
    position: watch::Sender<Position>,
}

impl Reporter {
    pub fn new(log: ReliableSender<LogEntry>, events: ReliableSender<Event>) -> Self {
        Self { log, events, position: watch::Sender::default() }
    }

    /// For the task manager alone.
    pub fn move_to(&self, task: Option<TaskId>, progress: Progress) {
        self.position.send_replace(Position { task, progress });
    }

    pub fn announce(&self, note: Note) {
        let (entry, event) =
            note.into_entry_and_event(self.position.borrow().progress, Timestamp::now());
        self.log.post(entry);
        self.events.post(event);
    }

    /// Announces something about the task under way.
    pub fn note(&self, kind: LogType, message: &str, data: Value) {
        let task = self.position.borrow().task.clone();
        self.announce(Note::new(kind, task.as_ref(), message).with(data));
    }

    pub fn notice(&self, message: &str) {
        self.announce(Note::new(LogType::Notice, None, message));
    }

    /// Tells subscribers of something too fleeting for the log.
    pub fn show(&self, kind: EventType, message: &str, data: Value) {
        let Position { task: task_id, progress } = self.position.borrow().clone();
        let (message, timestamp) = (message.to_owned(), Timestamp::now());
        self.events.post(Event { seq: 0, kind, task_id, message, progress, timestamp, data });
    }

    pub fn tell_of_tests(&self, progress: TestProgress) {
        match progress {
            TestProgress::Started { what } => {
                self.show(EventType::TestStarted, &format!("Running {what}"), json!({}))
            }
            TestProgress::Completed { what, counts } => {
                self.note(LogType::TestRun, &format!("{counts} in {what}"), json!(counts))
            }
        }
    }

    /// Waits until all that was posted is in the log and with the subscribers.
    pub async fn flush(&self) -> Result<()> {
        let (log, events) = tokio::join!(self.log.flush(), self.events.flush());
        log.and(events)
    }
}
