//! What a run has left for a person, each with its reason and its commands.

use super::blocked::{MAX_BLOCKED_IN_A_ROW, SetAsideTask};
use super::halt::Halt;
use super::held::HeldTask;
use super::state::Run;
use crate::domain::decision::Decision;
use crate::domain::error::{Error, ErrorCode};
use crate::domain::job::{Job, Obstacle, Stage};
use crate::domain::need::{Need, NeedKind};
use crate::domain::spec::{Spec, Task, TaskId, TaskKind, TaskStatus, TextDigest};
use crate::domain::text::{counted, head_and_tail, listed, one_line, shell_word};

const MAX_LISTED: usize = 30;
const MAX_REASON_CHARS: usize = 1_500;
const MAX_TEXT_BYTES: usize = 8_000;

impl Run {
    /// Whether it has gone on without tasks that must not be forgotten.
    pub fn has_held_or_blocked_tasks(&self) -> bool {
        !self.held.is_empty() || self.blocked().next().is_some()
    }

    /// Whether a new run of its spec would lack something: work, a question or a person's words.
    pub fn has_something_to_keep(&self) -> bool {
        !self.held.is_empty() || !self.set_aside.is_empty() || !self.advice.is_empty()
    }

    pub(super) fn awaits_answer_besides(&self, task: &TaskId) -> bool {
        self.held_tasks().iter().chain(&self.blocked_tasks()).any(|other| other != task)
    }

    /// The command that continues it.
    pub fn command_line(&self) -> String {
        self.options.command_line(&self.current_spec)
    }

    /// The tasks that are left for a person to do.
    pub fn manual_tasks(&self) -> impl Iterator<Item = &TaskId> {
        let asked = self.jobs.iter().filter(|job| job.is_waiting_as_manual()).map(|job| &job.task);
        self.deferred_tasks.iter().chain(asked.filter(|id| !self.deferred_tasks.contains(id)))
    }

    /// All that waits for a person.
    pub fn needs(&self, spec: &Spec) -> Vec<Need> {
        let mut needs: Vec<_> = self.jobs.iter().filter_map(|job| self.need_of(job)).collect();
        needs.extend(self.left_behind(spec));
        let skipped = self.skipped_tasks.iter().filter_map(|id| spec.task(id));
        needs.extend(skipped.map(|task| {
            let mut need = Need::skipped(&self.current_spec, &task.id, &task.description);
            need.reason.extend(self.set_aside_task(&task.id).map(SetAsideTask::where_its_work_is));
            need
        }));
        needs.retain(|need| is_open(need, spec));
        needs.iter_mut().for_each(|need| self.address_to_remote(need));
        let error = match self.halt() {
            Some(Halt::Failed(error)) => Some(error.clone()),
            Some(Halt::Stopped | Halt::Interrupted) => Some(self.stopped()),
            _ => None,
        };
        let halted =
            |error| Need::of_run(NeedKind::Halted, &self.current_spec, error, &self.options);
        needs.extend(error.as_ref().map(halted));
        needs
    }

    /// Why each task is open that the run has gone on without.
    pub fn reasons(&self, spec: &Spec) -> Vec<(TaskId, String)> {
        let needs = self.needs(spec).into_iter().filter_map(|it| Some((it.task_id?, it.reason)));
        let stuck = self.stuck_tasks(spec).into_iter();
        needs
            .chain(stuck.map(|id| (id.clone(), format!("task {id} needs a blocked task"))))
            .collect()
    }

    /// What its held and blocked tasks have kept it from doing, in sentences.
    pub fn consequences(&self, spec: &Spec) -> Vec<String> {
        if !self.has_held_or_blocked_tasks() || self.halt() != Some(&Halt::NeedsPerson) {
            return Vec::new();
        }
        let (schedule, mut lines) = (self.schedule(spec), Vec::new());
        let stuck = listed(self.stuck_tasks(spec), MAX_LISTED);
        if !stuck.is_empty() {
            lines.push(format!("Not started, as they need a blocked task: {stuck}."));
        }
        if self.blocked_in_a_row >= MAX_BLOCKED_IN_A_ROW && schedule.next().is_some() {
            lines.push(format!(
                "The run ended early, with {MAX_BLOCKED_IN_A_ROW} blocked in a row."
            ));
        }
        let listed_already: Vec<_> =
            self.needs(spec).into_iter().flat_map(|it| it.task_id).collect();
        let ready = schedule.order().into_iter().map(|task| &task.id);
        let ready = listed(ready.filter(|id| !listed_already.contains(id)), MAX_LISTED);
        if !ready.is_empty() {
            lines.push(format!("Left for the next run: {ready}."));
        }
        lines
    }

    /// The list of what it has gone on without; `None` unless a task is held or blocked.
    pub(super) fn summary(&self, spec: &Spec) -> Option<Error> {
        if !self.has_held_or_blocked_tasks() {
            return None;
        }
        let mut needs = self.left_behind(spec);
        needs.retain(|need| is_open(need, spec));
        if needs.is_empty() {
            return None;
        }
        needs.iter_mut().for_each(|need| self.address_to_remote(need));
        let verb = if needs.len() == 1 { "needs" } else { "need" };
        let mut lines = vec![format!("{} {verb} a person:", counted(needs.len(), "task"))];
        lines.extend(needs.iter().take(MAX_LISTED).map(|it| it.reason.clone()));
        lines.extend(self.consequences(spec));
        let step = |need: &Need| format!("\n  {}", need.commands.join(", or "));
        let steps: String = needs.iter().take(MAX_LISTED).map(step).collect();
        let hint = format!("Answer these, then `{}`:{steps}", self.command_line());
        let is_blocked = needs.iter().any(|it| it.kind == NeedKind::Blocked);
        let code = if is_blocked { ErrorCode::TaskBlocked } else { ErrorCode::DecisionNeeded };
        Some(Error::new(code, lines.join("\n"), hint))
    }

    pub(super) fn stopped(&self) -> Error {
        let hint = format!("Continue with `{}`.", self.command_line());
        Error::new(ErrorCode::Stopped, "the run was stopped", hint)
    }

    /// The machine that shows a question may be gone by the time that it is read.
    fn address_to_remote(&self, need: &mut Need) {
        let is_here = |job: &Job| {
            need.task_id.as_ref() == Some(&job.task) && job.as_bare_question().is_none()
        };
        if let Some(remote) = self.options.sync.as_ref().filter(|_| !self.jobs.iter().any(is_here))
        {
            need.commands
                .iter_mut()
                .for_each(|it| *it += &format!(" --sync {}", shell_word(remote)));
        }
    }

    fn stuck_tasks<'a>(&self, spec: &'a Spec) -> Vec<&'a TaskId> {
        let (schedule, blocked) = (self.schedule(spec), self.blocked_tasks());
        schedule.stuck().map(|task| &task.id).filter(|id| !blocked.contains(id)).collect()
    }

    /// Blocked tasks first, then held and manual ones.
    fn left_behind(&self, spec: &Spec) -> Vec<Need> {
        let blocked = self.blocked().map(|it| {
            let reason = format!("{}{}", it.report, it.where_its_work_is());
            let asker = it.job.as_ref().map_or(self.run_id.to_string(), ToString::to_string);
            self.blocked_need(&it.task, &it.title, reason, it.obstacle.as_ref(), &asker)
        });
        let held = self.held.iter().filter_map(|held: &HeldTask| {
            Some(self.decision_need(NeedKind::Held, &held.record.title, held.decision()?))
        });
        let manual = self.manual_tasks().filter_map(|id| spec.task(id));
        blocked.chain(held).chain(manual.map(|task| self.manual_need(task))).collect()
    }

    fn need_of(&self, job: &Job) -> Option<Need> {
        match &job.stage {
            Stage::Waiting { decision, .. } if !job.is_waiting_as_manual() => {
                Some(self.decision_need(NeedKind::Decision, &job.title, decision))
            }
            Stage::Blocked(failure) => {
                let obstacle = Obstacle::Failure(failure.clone());
                let reason =
                    format!("{}\n  its work is {}", job.blocked_report(&obstacle), job.place());
                let asker = job.id.key(job.serial);
                Some(self.blocked_need(
                    &job.task,
                    &job.title,
                    reason,
                    Some(&obstacle),
                    asker.as_str(),
                ))
            }
            _ => None,
        }
    }

    fn blocked_need(
        &self,
        task: &TaskId,
        title: &str,
        reason: String,
        obstacle: Option<&Obstacle>,
        asker: &str,
    ) -> Need {
        let need = Need::of_task(NeedKind::Blocked, &self.current_spec, task, title);
        let output = match obstacle {
            Some(Obstacle::Failure(failure)) => excerpt(&failure.stack),
            _ => None,
        };
        let mut commands = vec![need.command("retry", " --note TEXT"), need.command("skip", "")];
        if !self.set_aside_task(task).is_some_and(|it| it.is_withheld || !it.left_out.is_empty()) {
            commands.push(need.command("accept", ""));
        }
        Need { reason, output, question: Some(format!("{asker}-blocked")), commands, ..need }
    }

    fn decision_need(&self, kind: NeedKind, title: &str, decision: &Decision) -> Need {
        let Decision { id, task_id, summary, .. } = decision;
        let state = if kind == NeedKind::Held { "is held" } else { "waits for a decision" };
        let answers = ["proceed", "modify --note TEXT", "reject"];
        Need {
            reason: format!("task {task_id} {state}: {}", one_line(summary, MAX_REASON_CHARS)),
            decision: Some(decision.clone()),
            question: Some(id.clone()),
            commands: answers.map(|answer| format!("specorch decide {id} {answer}")).into(),
            ..Need::of_task(kind, &self.current_spec, task_id, title)
        }
    }

    fn manual_need(&self, task: &Task) -> Need {
        let id = &task.id;
        let need = Need::of_task(NeedKind::Manual, &self.current_spec, id, &task.description);
        let job = self.jobs.iter().find(|job| job.task == *id && job.is_waiting_as_manual());
        let why = job.and_then(|job| job.manual_reason.clone());
        let why = why.or_else(|| self.reasons_for_deferral.get(id).cloned());
        let why = one_line(&why.unwrap_or_else(|| task.manual_reason()), MAX_REASON_CHARS);
        let decision = job.and_then(Job::pending).map(|(decision, _)| decision.clone());
        let mut commands = vec![need.command("accept", ""), need.command("skip", "")];
        commands
            .extend((task.kind != TaskKind::Manual).then(|| need.command("retry", " --note TEXT")));
        Need {
            reason: format!("task {id} is manual: {why}"),
            instructions: excerpt(&task.instructions()),
            question: Some(decision.as_ref().map_or_else(
                || format!("{}-manual-{}", self.run_id, TextDigest::of(&task.description)),
                |decision| decision.id.clone(),
            )),
            decision,
            commands,
            ..need
        }
    }
}

fn is_open(need: &Need, spec: &Spec) -> bool {
    let task = need.task_id.as_ref().and_then(|id| spec.task(id));
    task.is_none_or(|task| task.status != TaskStatus::Completed)
}

fn excerpt(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| head_and_tail(text.trim_end(), MAX_TEXT_BYTES))
}
