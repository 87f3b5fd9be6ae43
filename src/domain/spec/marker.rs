//! Updates a task's checkbox without parsing the file again.

use std::ops::Range;

use super::model::{Spec, TaskId, TaskStatus};
use crate::domain::settings::MarkerStyle;

/// One marker in the task file, and the byte that replaces it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Splice {
    task: usize,
    status: TaskStatus,
    pub place: Range<usize>,
    pub byte: u8,
}

impl TaskStatus {
    /// Whether a task may go from this status to `next`: one step forward, or back to the start.
    pub fn can_move_to(self, next: Self) -> bool {
        use TaskStatus::*;
        matches!(
            (self, next),
            (_, NotStarted) | (NotStarted, Queued) | (Queued, InProgress) | (InProgress, Completed)
        )
    }

    /// The marker to write for this status, and the status that it reads back as.
    fn written(self, style: MarkerStyle) -> (u8, Self) {
        match (self, style) {
            (Self::NotStarted, _) => (b' ', self),
            (Self::Queued, MarkerStyle::Standard) => (b'~', self),
            (Self::InProgress, MarkerStyle::Standard) => (b'>', self),
            (Self::Queued | Self::InProgress, MarkerStyle::Kiro) => (b'-', Self::InProgress),
            (Self::Completed, _) => (b'x', self),
        }
    }
}

impl Spec {
    /// The splices that give each task its new status, in file order. A task that is missing or
    /// already has the status needs none.
    pub(crate) fn splices(
        &self,
        changes: &[(TaskId, TaskStatus)],
        style: MarkerStyle,
    ) -> Vec<Splice> {
        let splice = |(id, status): &(TaskId, TaskStatus)| {
            let (task, (byte, status)) = (self.position(id)?, status.written(style));
            Some(Splice { task, status, place: self.tasks[task].checkbox()?.clone(), byte })
        };
        // If a task has two changes, the later one wins.
        let mut splices: Vec<Splice> = changes.iter().rev().filter_map(splice).collect();
        splices.sort_by_key(|splice| splice.task);
        splices.dedup_by_key(|splice| splice.task);
        splices.retain(|splice| self.tasks[splice.task].status != splice.status);
        splices
    }

    /// The text of the task file with `splices` applied.
    pub(crate) fn spliced(&self, splices: &[Splice]) -> String {
        let mut text = self.source.tasks.text.clone();
        splices.iter().rev().for_each(|splice| splice.make(&mut text));
        text
    }

    /// Applies `splices`. If each replaces exactly one byte, no offset moves and nothing is parsed.
    pub(crate) fn splice(&mut self, splices: &[Splice]) {
        if !splices.iter().all(Splice::is_in_place) {
            let text = self.spliced(splices);
            self.source.tasks.text = text;
            *self = Self::parse(std::mem::take(&mut self.source));
            return;
        }
        for splice in splices {
            splice.make(&mut self.source.tasks.text);
            self.tasks[splice.task].status = splice.status;
        }
    }
}

impl Splice {
    /// Whether it leaves every other byte of the file where it is.
    pub fn is_in_place(&self) -> bool {
        self.place.len() == 1
    }

    fn make(&self, text: &mut String) {
        text.replace_range(self.place.clone(), char::from(self.byte).encode_utf8(&mut [0; 4]));
    }
}
