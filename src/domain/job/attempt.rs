//! An attempt, from its start until its gate; and giving a task up.

use serde_json::Value;

use super::machine::JobTransition;
use super::*;
use crate::domain::agent::last_json_object;
use crate::domain::decision::{Concern, Severity, Trigger};
use crate::domain::event::EventDetails;
use crate::domain::gate::TddHalf;
use crate::domain::log::LogType;
use crate::domain::schedule::ParentTurn;
use crate::domain::spec::{TaskId, TaskKind, TaskStatus};
use crate::domain::text::{head_and_tail, one_line};

const MAX_REPORT_BYTES: usize = 4_000;
const MAX_HANDOVER_CHARS: usize = 500;
/// An agent that adds a follow-up to every task would otherwise continue all night.
pub const MAX_ADDED_TASKS: usize = 25;

impl JobTransition<'_> {
    pub fn open_attempt(&mut self) -> Stage {
        let job = &mut self.job;
        (job.has_reference, job.has_lost_reference, job.was_halted) = (true, false, false);
        job.reruns = Reruns::default();
        job.placement.iter_mut().for_each(|it| it.spec_edits.clear());
        if let Some(reason) = self.reason_to_abandon() {
            return Stage::Abandon(reason);
        } else if self.job.is_landing() {
            return self.begin_landing();
        }
        self.job.agreed.clear();
        if let Some(task) = self.job.task_in(self.context.spec) {
            let was_manual = std::mem::replace(&mut self.job.kind, task.kind) == TaskKind::Manual;
            self.job.title.clone_from(&task.description);
            if task.kind == TaskKind::Manual && !was_manual {
                return self.after_call(CallEnd::NeedsPerson(task.manual_reason()));
            }
        }
        let Job { attempt, kind, half, ref title, .. } = self.job;
        let message = match half {
            TddHalf::Whole => title.clone(),
            TddHalf::Red => format!("{title} (failing tests)"),
            TddHalf::Green => format!("{title} (the code)"),
        };
        let lane = self.job.placement.as_ref().map(|it| it.lane);
        self.announce(&message, EventDetails::TaskStarted { attempt, kind, half, lane });
        let turn = self.context.run.schedule(self.context.spec).turn_of(&self.job.task);
        let may_need_no_work = kind == TaskKind::Checkpoint || turn == Some(ParentTurn::Last);
        if self.job.placement.as_ref().is_some_and(|it| it.base.is_some()) {
            Stage::Merge
        } else if self.job.work.is_some() {
            Stage::Restore(None)
        } else if may_need_no_work && self.job.feedback.is_empty() {
            Stage::Gate
        } else {
            Stage::Agent
        }
    }

    /// Opens the next attempt, which by itself uses up no correction.
    pub fn try_again(&mut self) -> Stage {
        self.job.attempt += 1;
        if self.job.has_reference { Stage::Prepare } else { Stage::Begin }
    }

    pub fn start_green_half(&mut self) -> Stage {
        self.job.half = TddHalf::Green;
        self.job.has_reference = false;
        self.job.feedback = Feedback::default();
        self.job.calls.conversation = None;
        self.job.report.clear();
        self.job.failed_tests.clear();
        Stage::Begin
    }

    pub fn on_agent_called(&mut self, result: AgentResult) -> Stage {
        let (end, message) = match result {
            AgentResult::Failed(failure) => {
                // The conversation itself may be the cause, as when it has grown too long.
                self.job.calls.conversation = None;
                (CallEnd::Failed(failure), String::new())
            }
            AgentResult::Finished { message, denial: Some(error) } => {
                (CallEnd::Denied(error), message)
            }
            AgentResult::Finished { message, denial: None } => {
                (manual_reason(&message).map_or(CallEnd::Finished, CallEnd::NeedsPerson), message)
            }
        };
        self.take_report(&message);
        Stage::Inspect(end)
    }

    /// A correction's report says only what it corrected, so the earlier ones stay.
    fn take_report(&mut self, message: &str) {
        let job = &mut self.job;
        job.handover = handover(message).or(job.handover.take());
        let latest = head_and_tail(message.trim(), MAX_REPORT_BYTES);
        if job.report.is_empty() {
            job.report = latest;
        } else if !latest.is_empty() {
            let earlier = head_and_tail(&job.report, 2 * MAX_REPORT_BYTES);
            job.report = format!("{earlier}\n\nAfter attempt {}:\n{latest}", job.attempt);
        }
    }

    pub fn on_inspected(&mut self, end: CallEnd, mut found: Inspection) -> Stage {
        self.job.added_tasks += found.added_tasks;
        if self.job.added_tasks > MAX_ADDED_TASKS {
            let added = std::mem::take(&mut self.job.added_tasks);
            let summary =
                format!("{added} tasks have been added during attempts, so the run may never end.");
            found.spec_concerns.push(Concern::new(Trigger::SpecAddition, Severity::High, summary));
        }
        self.job.feedback.undone.clear();
        self.report_undone(found.undone);
        let end = match end {
            CallEnd::Denied(error) if found.changes.is_empty() => {
                if let Some(stage) = self.set_aside_for(&error) {
                    return stage;
                }
                self.output.error = Some(error);
                CallEnd::Interrupted
            }
            end => end,
        };
        self.job.touched.extend(found.changes.into_iter().map(|change| change.path));
        self.decide(&found.spec_concerns, &found.spec_diff, Pending::SpecChange(end))
    }

    pub fn after_call(&mut self, end: CallEnd) -> Stage {
        if self.job.task_in(self.context.spec).is_none() {
            return Stage::Abandon(AbandonReason::TaskGone);
        }
        match end {
            CallEnd::Finished | CallEnd::Denied(_) => Stage::Gate,
            CallEnd::Interrupted => Stage::Prepare,
            // The work had passed the gate, and a request for more must not cost it that.
            _ if self.job.attempt_for_tests == Some(self.job.attempt) => Stage::Gate,
            CallEnd::Failed(failure) => self.fail(*failure),
            CallEnd::NeedsPerson(reason) if self.context.run.options.unattended => {
                self.notice(LogType::Notice, &format!("The agent needs a person: {reason}"));
                self.job.manual_reason = Some(reason);
                Stage::Abandon(AbandonReason::Deferred)
            }
            CallEnd::NeedsPerson(reason) => self.wait_as_manual(reason),
        }
    }

    pub fn on_undone(&mut self, sentence: Option<String>, then: AfterUndo) -> Stage {
        self.report_undone(sentence);
        match then {
            AfterUndo::Fail(failure) => self.fail(*failure),
            AfterUndo::TryAgain => self.try_again(),
            AfterUndo::Skip => Stage::Abandon(AbandonReason::Skipped),
            AfterUndo::SetAside => Stage::Abandon(AbandonReason::Blocked),
        }
    }

    fn report_undone(&mut self, sentences: impl IntoIterator<Item = String>) {
        for sentence in sentences {
            self.notice(LogType::ChangesUndone, &sentence);
            self.job.feedback.undone.push(sentence);
        }
    }

    /// Why the job no longer has a task, if a person has edited it away.
    pub fn reason_to_abandon(&self) -> Option<AbandonReason> {
        if self.job.is_waiting_on_spec_change() || self.job.stage.is_bookkeeping() {
            return None;
        }
        let JobContext { run, spec, .. } = self.context;
        let schedule = run.schedule(spec);
        let is_due = |task: &TaskId| {
            !schedule.has_open_children(task) || schedule.turn_of(task) == Some(ParentTurn::First)
        };
        match self.job.task_in(spec) {
            Some(task) if is_due(&task.id) => {
                (task.status == TaskStatus::Completed).then_some(AbandonReason::TickedByHand)
            }
            _ => Some(AbandonReason::TaskGone),
        }
    }

    pub fn on_abandoned(&mut self, reason: AbandonReason, undone: Option<String>) -> Stage {
        if let (Some(why), Some(undone)) = (&mut self.job.manual_reason, &undone) {
            let sentence = why.trim_end_matches('.');
            *why = format!("{sentence}. {undone} Restore the ones you want before you accept it.");
        }
        self.report_undone(undone);
        let is_in_a_ref = self.job.placement.is_some() && reason != AbandonReason::Blocked;
        if let Some(work) = self.job.work.clone().filter(|_| is_in_a_ref) {
            self.notice(LogType::Notice, &format!("Its work is kept: git show {work}"));
        }
        Stage::Abandoned(reason)
    }
}

/// The reason that the agent gives, if it answers that it needs a person.
fn manual_reason(message: &str) -> Option<String> {
    let answer = last_json_object(message).filter(|answer| answer["outcome"] == "needs_person")?;
    Some(one_line(answer["reason"].as_str().unwrap_or("it gave no reason"), 1_000))
}

/// What the agent's answer says that later tasks should know.
fn handover(message: &str) -> Option<String> {
    let notes = match &last_json_object(message)?["notes"] {
        Value::Array(notes) => notes.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
        notes => notes.as_str()?.to_owned(),
    };
    Some(one_line(&notes, MAX_HANDOVER_CHARS)).filter(|notes| !notes.is_empty())
}
