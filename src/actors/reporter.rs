//! Tells the log and the subscribers what happens.

use jiff::Timestamp;
use tokio::sync::watch;

use super::reliable::ReliableSender;
use crate::domain::error::Result;
use crate::domain::event::{Announcement, Event, Progress};
use crate::domain::id::{RunId, TaskId};
use crate::domain::log::{LogEntry, LogType};

/// It never waits, and loses nothing when the log or the event actor restarts.
#[derive(Clone)]
pub struct Reporter {
    log: ReliableSender<LogEntry>,
    events: ReliableSender<Event>,
    progress: watch::Sender<Progress>,
    run: watch::Sender<Option<RunId>>,
    task: Option<TaskId>,
}

impl Reporter {
    pub fn new(log: ReliableSender<LogEntry>, events: ReliableSender<Event>) -> Self {
        Self {
            log,
            events,
            progress: watch::Sender::default(),
            run: watch::Sender::default(),
            task: None,
        }
    }

    /// A reporter whose announcements are about `task`.
    pub fn about(&self, task: Option<&TaskId>) -> Self {
        Self { task: task.cloned(), ..self.clone() }
    }

    /// Sets the run that every log entry names from now on, and the progress that every event has.
    pub fn set_run(&self, run: &RunId, progress: Progress) {
        self.run.send_replace(Some(run.clone()));
        self.progress.send_replace(progress);
    }

    pub fn announce(&self, mut announcement: Announcement) {
        announcement.task = announcement.task.or_else(|| self.task.clone());
        let now = Timestamp::now();
        if let Some(entry) = announcement.log_entry(now) {
            let run_id = self.run.borrow().as_ref().map(ToString::to_string);
            self.log.post(LogEntry { run_id, ..entry });
        }
        self.events.post(announcement.into_event(*self.progress.borrow(), now));
    }

    pub fn notice(&self, message: &str) {
        self.announce(Announcement::notice(message));
    }

    /// Announces changes that were undone, each in a sentence.
    pub fn undone(&self, sentences: impl IntoIterator<Item = String>) {
        for sentence in sentences {
            self.announce(Announcement::notice(&sentence).logged_as(LogType::ChangesUndone));
        }
    }

    /// Waits until all that was announced is in the log and with the subscribers.
    pub async fn flush(&self) -> Result<()> {
        let (log, events) = tokio::join!(self.log.flush(), self.events.flush());
        log.and(events)
    }
}
