//! Takes back the progress that someone else has marked in a spec.

use super::drift::{match_tasks, title_of};
use super::marks::{MarkEdits, MarkTexts};
use super::model::{Spec, Task, TaskId, TaskStatus};
use super::source::SpecSource;

/// A spec with its marks as they were.
pub struct RestoredMarks {
    pub source: SpecSource,
    /// The tasks whose progress had changed. Other boxes are restored too, but have no ids.
    pub tasks: Vec<TaskId>,
}

impl Spec {
    /// Restores each mark and tracker to its state in `before`, and opens new tasks. `None` if
    /// nothing needs restoring.
    pub(crate) fn restore_marks(&self, before: &Spec) -> Option<RestoredMarks> {
        let (mut edits, mut tasks) = (MarkEdits::new(&self.source), Vec::new());
        for (task, old) in self.tasks.iter().zip(match_tasks(before, self)) {
            // A ticked task with a new title is other work. It is never ticked again from here,
            // and if it is still ticked, its new title is a concern for a person.
            let is_same_work = |old: &&Task| !old.is_completed() || title_of(old) == title_of(task);
            let has_changed = match old.filter(is_same_work) {
                Some(old) => {
                    let texts = MarkTexts::of(&old.marks, &before.source);
                    edits.copy(&task.marks, texts, |mark| mark.written(old.is_completed()))
                        || old.status != task.status
                }
                None if task.status == TaskStatus::NotStarted => false,
                None if old.is_some() && task.is_completed() => false,
                None => edits.copy(&task.marks, MarkTexts::default(), |mark| mark.written(false)),
            };
            tasks.extend(has_changed.then(|| task.id.clone()));
        }
        let old_marks = before.other_marks();
        edits.copy(&self.other_marks(), MarkTexts::of(&old_marks, &before.source), |_| None);
        let source = SpecSource { trackers: before.source.trackers.clone(), ..edits.apply() };
        (source != self.source).then_some(RestoredMarks { source, tasks })
    }
}
