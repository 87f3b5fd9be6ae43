//! Blocked tasks whose work is set aside, so that the run can keep going.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::halt::Halt;
use super::machine::RunTransition;
use super::state::{Phase, Run};
use crate::domain::id::{JobId, Revision};
use crate::domain::job::{Feedback, Job, Obstacle};
use crate::domain::log::LogType;
use crate::domain::spec::{Spec, Task, TaskId, TaskStatus};

/// So many point to a fault that every further task would meet too.
pub const MAX_BLOCKED_IN_A_ROW: usize = 3;

/// A task whose work is out of the checkout.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetAsideTask {
    pub task: TaskId,
    pub title: String,
    /// The job that was given up.
    #[serde(default)]
    pub job: Option<JobId>,
    /// `None` if a person had its commit undone.
    pub obstacle: Option<Obstacle>,
    /// Why it is blocked, and what was tried.
    pub report: String,
    pub work: Option<Revision>,
    /// The first few of its files that `work` lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<PathBuf>,
    /// Where its files were moved, in a sentence.
    pub undone: Option<String>,
    /// With this it is no longer blocked, and its next job starts from its work.
    pub retry: Option<Retry>,
    /// The refs with its earlier work in lanes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lane_refs: Vec<Revision>,
    /// Its work may hold a secret, and so never leaves the machine that did it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_withheld: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    pub note: Option<String>,
}

impl SetAsideTask {
    /// `job`, going on from this work.
    pub(super) fn resumed_in(&self, job: Job) -> Job {
        let failure = match &self.obstacle {
            Some(Obstacle::Failure(failure)) => Some((**failure).clone()),
            Some(Obstacle::Decision(_)) | None => None,
        };
        let feedback = Feedback {
            failure,
            note: self.retry.as_ref().and_then(|retry| retry.note.clone()),
            // The agent has to fetch the files that git does not have.
            undone: self
                .undone
                .iter()
                .filter(|_| self.work.is_none() || !self.left_out.is_empty())
                .cloned()
                .collect(),
            ..Feedback::default()
        };
        let is_awaited = matches!(self.obstacle, Some(Obstacle::Decision(_)));
        Job {
            feedback,
            work: self.work.clone(),
            left_out: self.left_out.clone(),
            is_awaited,
            lane_refs: self.lane_refs.clone(),
            ..job
        }
    }

    /// The lines that follow its report.
    pub(super) fn where_its_work_is(&self) -> String {
        let place = self.work.iter().map(|work| format!("\n  its work: git show {work}"));
        let withheld = "\n  its work was not pushed, as it may hold a secret";
        place.chain(self.is_withheld.then(|| withheld.to_owned())).collect()
    }

    /// Whether `spec` still has the task, open and under the same id.
    pub(super) fn is_open_in(&self, spec: &Spec) -> bool {
        spec.same_task(&self.task, &self.title).is_some_and(|it| it.status != TaskStatus::Completed)
    }
}

impl Run {
    pub(super) fn blocked(&self) -> impl Iterator<Item = &SetAsideTask> {
        let is_blocked =
            |it: &&SetAsideTask| it.retry.is_none() && !self.skipped_tasks.contains(&it.task);
        self.set_aside.iter().filter(is_blocked)
    }

    pub fn blocked_tasks(&self) -> Vec<TaskId> {
        self.blocked().map(|it| it.task.clone()).collect()
    }

    pub fn set_aside_task(&self, task: &TaskId) -> Option<&SetAsideTask> {
        self.set_aside.iter().find(|it| it.task == *task)
    }
}

impl RunTransition<'_> {
    pub fn on_set_aside(&mut self, job: &Job) {
        let report = job.obstacle.iter().map(|obstacle| job.blocked_report(obstacle)).collect();
        let kept =
            job.work.iter().map(|work| format!("Its work is on {work}. ")).collect::<String>();
        self.log(
            LogType::TaskBlocked,
            &job.task,
            &format!("Set aside. {kept}The reason: {report}"),
        );
        self.run.set_aside.retain(|it| it.task != job.task);
        self.run.set_aside.push(SetAsideTask {
            task: job.task.clone(),
            title: job.title.clone(),
            job: Some(job.id.clone()),
            obstacle: job.obstacle.clone(),
            report,
            work: job.work.clone(),
            left_out: job.left_out.clone(),
            undone: job.feedback.undone.last().cloned(),
            retry: None,
            lane_refs: job.lane_refs.clone(),
            is_withheld: false,
        });
        self.run.blocked_in_a_row += 1;
        // The jobs in other lanes are finished first.
        let is_running_alone = self.run.phase == Phase::Running && !self.run.has_lanes();
        if self.run.blocked_in_a_row >= MAX_BLOCKED_IN_A_ROW && is_running_alone {
            self.run.phase = Phase::Halting(Halt::NeedsPerson);
        }
    }

    /// Gives a task for which the agent needed a person back to the agent.
    pub fn give_back(&mut self, task: &Task, note: Option<String>) {
        self.run.jobs.retain(|job| job.task != task.id);
        let reason = self.run.reasons_for_deferral.remove(&task.id);
        self.run.set_aside.retain(|it| it.task != task.id);
        self.run.set_aside.push(SetAsideTask {
            task: task.id.clone(),
            title: task.description.clone(),
            job: None,
            obstacle: None,
            report: String::new(),
            work: None,
            left_out: Vec::new(),
            undone: reason.map(|reason| format!("You had asked for a person: {reason}")),
            retry: Some(Retry { note }),
            lane_refs: Vec::new(),
            is_withheld: false,
        });
    }

    /// Says whether the task had been set aside.
    pub fn bring_back(&mut self, task: &TaskId, note: Option<String>) -> bool {
        let found = self.run.set_aside.iter_mut().find(|it| it.task == *task);
        found.map(|it| it.retry = Some(Retry { note })).is_some()
    }
}
