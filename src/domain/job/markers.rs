//! The checkbox states that need no evidence.

use crate::domain::id::TaskId;
use crate::domain::spec::{Spec, TaskStatus};

/// A task's status, other than completed: only landing can tick.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    NotStarted,
    Queued,
    InProgress,
}

impl From<Marker> for TaskStatus {
    fn from(marker: Marker) -> Self {
        match marker {
            Marker::NotStarted => Self::NotStarted,
            Marker::Queued => Self::Queued,
            Marker::InProgress => Self::InProgress,
        }
    }
}

impl Marker {
    /// `None` for a completed task.
    pub fn of(status: TaskStatus) -> Option<Self> {
        [Self::NotStarted, Self::Queued, Self::InProgress]
            .into_iter()
            .find(|marker| TaskStatus::from(*marker) == status)
    }

    /// The changes that leave no task queued or in progress.
    pub fn cleared(spec: &Spec) -> Vec<(TaskId, Self)> {
        let is_marked = |status| matches!(status, TaskStatus::Queued | TaskStatus::InProgress);
        let marked = spec.tasks.iter().filter(|task| is_marked(task.status));
        marked.map(|task| (task.id.clone(), Self::NotStarted)).collect()
    }

    /// The writes, in order, that leave only `task` in progress. A person's tick stays.
    pub fn writes_to_start(spec: &Spec, task: &TaskId) -> Vec<Vec<(TaskId, Self)>> {
        let mut others = Self::cleared(spec);
        others.retain(|(other, _)| other != task);
        let ahead: &[Self] = match spec.task(task).map(|task| task.status) {
            Some(TaskStatus::NotStarted) => &[Self::Queued, Self::InProgress],
            Some(TaskStatus::Queued) => &[Self::InProgress],
            _ => &[],
        };
        let own = ahead.iter().map(|marker| vec![(task.clone(), *marker)]);
        [others].into_iter().chain(own).filter(|write| !write.is_empty()).collect()
    }
}
