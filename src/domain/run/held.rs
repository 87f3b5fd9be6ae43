//! Held tasks: committed on the run's own branch, and not ticked until a person agrees.

use serde::{Deserialize, Serialize};

use super::blocked::{Retry, SetAsideTask};
use super::halt::Halt;
use super::machine::{Mode, RunTransition};
use super::state::{Phase, Run};
use crate::domain::decision::{Answer, Decision};
use crate::domain::error::Result;
use crate::domain::job::DecisionReply;
use crate::domain::log::LogType;
use crate::domain::report::{EvidenceRecord, follow_tasks};
use crate::domain::spec::{Spec, TaskId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeldTask {
    /// The evidence that its tick will have, with the decision.
    pub record: EvidenceRecord,
    /// What a person has said against it, while its commit is being undone.
    objection: Option<Objection>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Objection {
    answer: Answer,
    advice: Option<String>,
}

impl HeldTask {
    pub fn new(record: EvidenceRecord) -> Self {
        Self { record, objection: None }
    }

    pub fn decision(&self) -> Option<&Decision> {
        self.record.held_for.as_deref()
    }

    /// Its task, if a person has objected to it.
    pub(super) fn objected(&self) -> Option<&TaskId> {
        self.objection.as_ref().map(|_| &self.record.id)
    }

    pub(super) fn drop_objection_to(&mut self, task: &TaskId) {
        self.objection.take_if(|_| self.record.id == *task);
    }

    /// The task once its commit is undone. Work that is only to be modified is started from.
    pub(super) fn into_retry(self) -> SetAsideTask {
        let is_kept = self.objection.as_ref().is_some_and(|it| it.answer == Answer::Modify);
        let commit = self.record.commit.filter(|_| is_kept);
        SetAsideTask {
            task: self.record.id,
            title: self.record.title,
            job: self.record.job,
            obstacle: None,
            report: String::new(),
            work: commit.map(|commit| commit.to_string().as_str().into()),
            left_out: Vec::new(),
            undone: None,
            lane_refs: Vec::new(),
            is_withheld: false,
            retry: Some(Retry { note: self.objection.and_then(|it| it.advice) }),
        }
    }
}

impl Run {
    pub fn held_tasks(&self) -> Vec<TaskId> {
        self.held.iter().map(|held| held.record.id.clone()).collect()
    }

    pub fn held_task(&self, task: &TaskId) -> Option<&HeldTask> {
        self.held.iter().find(|held| held.record.id == *task)
    }

    pub(super) fn follow_held_tasks(&mut self, spec: &Spec) {
        let is_in_place = |it: &HeldTask| {
            spec.task(&it.record.id).is_some_and(|task| task.description == it.record.title)
        };
        if self.held.iter().all(is_in_place) {
            return;
        }
        let records: Vec<_> = self.held.iter().map(|held| held.record.clone()).collect();
        for record in follow_tasks(spec, &records) {
            if let Some(held) = self.held.iter_mut().find(|it| it.record.job == record.job) {
                held.record = record;
            }
        }
    }

    /// The decision with this id, if a task is held for it.
    pub fn held_decision(&self, id: &str) -> Option<&Decision> {
        self.held.iter().filter_map(HeldTask::decision).find(|decision| decision.id == id)
    }
}

impl RunTransition<'_> {
    pub fn on_held(&mut self, record: EvidenceRecord) {
        let held = HeldTask::new(record);
        let summary = held.decision().map_or("", |decision| &decision.summary);
        let message = format!("Held: committed, and not ticked until a person agrees. {summary}");
        self.log(LogType::TaskHeld, &held.record.id, &message);
        self.run.held.push(held);
    }

    /// After an objection it is for the queue to undo the commit.
    pub fn answer_held(&mut self, decision: &Decision, reply: DecisionReply) -> Result<()> {
        let task = &decision.task_id;
        self.announcements.push(reply.announcement(decision).about(task));
        let objection = Objection { answer: reply.answer, advice: reply.advice(decision) };
        match (reply.answer, self.run.held.iter_mut().find(|it| it.record.id == *task)) {
            (Answer::Proceed, _) => return self.accept(task, reply.door),
            (Answer::Reject | Answer::Modify, Some(held)) => held.objection = Some(objection),
            _ => {}
        }
        Ok(())
    }

    /// The run goes on once the last held or blocked task has its answer.
    pub fn on_undone(&mut self, tasks: &[TaskId]) {
        let was_waiting = self.run.halt() == Some(&Halt::NeedsPerson) && !self.run.held.is_empty();
        self.run.reopen(tasks);
        if was_waiting && !self.run.has_held_or_blocked_tasks() {
            match self.context.mode {
                Mode::OneRequest => self.run.phase = Phase::Halted(Halt::Paused),
                _ => self.restart(),
            }
        }
    }
}
