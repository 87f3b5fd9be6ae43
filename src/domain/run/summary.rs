//! The list of what a run that kept going has left for a person, each with its next step.

use super::blocked::{MAX_BLOCKED_IN_A_ROW, SetAsideTask};
use super::held::HeldTask;
use super::state::Run;
use crate::domain::error::{Error, ErrorCode};
use crate::domain::job::{Obstacle, Stage};
use crate::domain::spec::{Spec, Task, TaskId, TaskKind, TaskStatus};
use crate::domain::text::{counted, listed, one_line, shell_word};

const MAX_LISTED: usize = 30;

/// One task that only a person can take further.
struct OpenItem {
    task: TaskId,
    reason: String,
    next_step: String,
}

impl Run {
    /// Whether it has gone on without tasks that must not be forgotten.
    pub fn has_held_or_blocked_tasks(&self) -> bool {
        !self.held.is_empty() || self.blocked().next().is_some()
    }

    pub(super) fn awaits_answer_besides(&self, task: &TaskId) -> bool {
        self.held_tasks().iter().chain(&self.blocked_tasks()).any(|other| other != task)
    }

    /// The command that continues it.
    pub fn command_line(&self) -> String {
        self.options.command_line(&self.current_spec)
    }

    /// Why each task is open that the run has gone on without.
    pub fn reasons(&self, spec: &Spec) -> Vec<(TaskId, String)> {
        let in_the_checkout = self.jobs.iter().filter_map(|job| match &job.stage {
            Stage::Blocked(failure) => {
                Some((job.task.clone(), job.blocked_report(&Obstacle::Failure(failure.clone()))))
            }
            _ => None,
        });
        let left = self.open_items(spec).into_iter().map(|it| (it.task, it.reason));
        let skipped = self.skipped_tasks.iter().map(|id| {
            let work = self.set_aside_task(id).map(SetAsideTask::where_its_work_is);
            (id.clone(), format!("task {id} was skipped{}", work.unwrap_or_default()))
        });
        let (schedule, blocked) = (self.schedule(spec), self.blocked_tasks());
        let stuck = schedule.stuck().map(|task| &task.id).filter(|id| !blocked.contains(id));
        let stuck = stuck.map(|id| (id.clone(), format!("task {id} needs a blocked task")));
        left.chain(in_the_checkout).chain(skipped).chain(stuck).collect()
    }

    /// `None` unless a task is held or blocked.
    pub(super) fn summary(&self, spec: &Spec) -> Option<Error> {
        let items = self.open_items(spec);
        if !self.has_held_or_blocked_tasks() || items.is_empty() {
            return None;
        }
        let (schedule, blocked) = (self.schedule(spec), self.blocked_tasks());
        let verb = if items.len() == 1 { "needs" } else { "need" };
        let mut lines = vec![format!("{} {verb} a person:", counted(items.len(), "task"))];
        lines.extend(items.iter().take(MAX_LISTED).map(|it| it.reason.clone()));
        let waiting = schedule.stuck().map(|task| &task.id).filter(|id| !blocked.contains(id));
        let waiting = listed(waiting, MAX_LISTED);
        if !waiting.is_empty() {
            lines.push(format!("Not started, as they need a blocked task: {waiting}."));
        }
        if self.blocked_in_a_row >= MAX_BLOCKED_IN_A_ROW && schedule.next().is_some() {
            lines.push(format!(
                "The run ended early, with {MAX_BLOCKED_IN_A_ROW} blocked in a row."
            ));
        }
        let is_listed = |id: &&TaskId| items.iter().any(|it| it.task == **id);
        let ready = schedule.order().into_iter().map(|task| &task.id).filter(|id| !is_listed(id));
        let ready = listed(ready, MAX_LISTED);
        if !ready.is_empty() {
            lines.push(format!("Left for the next run: {ready}."));
        }
        let steps = items.iter().take(MAX_LISTED).map(|it| format!("\n  {}", it.next_step));
        let (command, steps) = (self.command_line(), steps.collect::<String>());
        let hint = format!("Answer these, then `{command}`:{steps}");
        let is_blocked = items.iter().any(|it| blocked.contains(&it.task));
        let code = if is_blocked { ErrorCode::TaskBlocked } else { ErrorCode::DecisionNeeded };
        Some(Error::new(code, lines.join("\n"), hint))
    }

    /// Blocked tasks first, then held and manual ones.
    fn open_items(&self, spec: &Spec) -> Vec<OpenItem> {
        let blocked = self.blocked().map(|it| {
            let task = shell_word(it.task.as_str());
            OpenItem {
                task: it.task.clone(),
                reason: format!("{}{}", it.report, it.where_its_work_is()),
                next_step: format!(
                    "specorch retry {task} --note TEXT, or skip {task}, or accept {task}"
                ),
            }
        });
        let held = self.held.iter().filter_map(HeldTask::decision).map(|it| OpenItem {
            task: it.task_id.clone(),
            reason: format!("task {} is held: {}", it.task_id, one_line(&it.summary, 400)),
            next_step: format!(
                "specorch decide {} proceed, or reject (task {})",
                it.id, it.task_id
            ),
        });
        let asked = self.jobs.iter().filter(|job| job.is_waiting_as_manual());
        let asked = asked.map(|job| &job.task).filter(|id| !self.deferred_tasks.contains(id));
        let manual = self.deferred_tasks.iter().chain(asked).map(|id| {
            let reason = self.reasons_for_deferral.get(id).cloned();
            let reason = reason.or_else(|| spec.task(id).map(Task::manual_reason));
            let task = shell_word(id.as_str());
            let mut next_step = format!("specorch accept {task}, once it is done");
            if spec.task(id).is_some_and(|it| it.kind != TaskKind::Manual) {
                next_step += &format!(", or retry {task} --note TEXT");
            }
            OpenItem {
                task: id.clone(),
                reason: format!(
                    "task {id} is manual: {}",
                    one_line(&reason.unwrap_or_default(), 400)
                ),
                next_step,
            }
        });
        let is_ticked =
            |id: &TaskId| spec.task(id).is_some_and(|it| it.status == TaskStatus::Completed);
        let mut items: Vec<_> = blocked.chain(held).chain(manual).collect();
        items.retain(|it| !is_ticked(&it.task));
        items
    }
}
