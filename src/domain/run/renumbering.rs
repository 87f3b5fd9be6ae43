//! Keeps what a run has left for a person with the right task, when the list is renumbered.

use std::collections::BTreeMap;

use super::state::Run;
use crate::domain::job::Stage;
use crate::domain::spec::{Spec, TaskId};

impl Run {
    /// Gives the tasks that it has gone on without the ids that they have in `spec`.
    pub fn follow_renumbering(&mut self, spec: &Spec) {
        if spec.source.location != self.location {
            return;
        }
        self.follow_held_tasks(spec);
        for it in &mut self.set_aside {
            it.task = new_id(spec, &it.task, &it.title).unwrap_or(it.task.clone());
        }
        for job in self.jobs.iter_mut().filter(|job| job.only_waits_as_manual()) {
            if let (Some(id), Stage::Waiting { decision, .. }) =
                (new_id(spec, &job.task, &job.title), &mut job.stage)
            {
                (decision.task_id, job.task) = (id.clone(), id);
            }
        }
        let moved: BTreeMap<_, _> = self
            .titles
            .iter()
            .filter_map(|(id, title)| Some((id.clone(), new_id(spec, id, title)?)))
            .collect();
        let follow = |id: TaskId| moved.get(&id).cloned().unwrap_or(id);
        for ids in [&mut self.deferred_tasks, &mut self.skipped_tasks] {
            *ids = std::mem::take(ids).into_iter().map(follow).collect();
        }
        for texts in [&mut self.titles, &mut self.reasons_for_deferral] {
            *texts =
                std::mem::take(texts).into_iter().map(|(id, text)| (follow(id), text)).collect();
        }
    }
}

/// `None` unless the task has moved, and no other has its title.
fn new_id(spec: &Spec, id: &TaskId, title: &str) -> Option<TaskId> {
    if spec.same_task(id, title).is_some() {
        return None;
    }
    let mut named = spec.tasks.iter().filter(|task| task.description == title);
    named.next().filter(|_| named.next().is_none()).map(|task| task.id.clone())
}
