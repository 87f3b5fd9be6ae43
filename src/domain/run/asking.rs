//! When a person is asked, and what each answer does.

use serde_json::json;

use super::attempt::try_again;
use super::machine::Step;
use super::*;
use crate::domain::decision::{Answer, Concern, Decision, Door, Rationale, Severity, Trigger};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::log::LogType;
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::text::one_line;

impl Step<'_> {
    pub fn must_ask(&self, concerns: &[Concern]) -> bool {
        concerns.iter().any(|concern| concern.severity >= self.ask_at())
    }

    /// Waits for a person if a concern is grave enough; otherwise proceeds, and records that.
    pub fn weigh(
        &mut self,
        job: &mut Job,
        concerns: &[Concern],
        diff: &str,
        pending: Pending,
    ) -> Stage {
        if concerns.is_empty() {
            return self.proceed(job, pending, None);
        }
        match Decision::weigh(self.run.next_key(), &job.task, concerns, diff) {
            Some(decision) if decision.severity >= self.ask_at() => {
                self.wait_for(decision, pending)
            }
            Some(decision) => self.proceed_unasked(job, &decision, pending),
            None => self.proceed(job, pending, None),
        }
    }

    fn wait_for(&mut self, decision: Decision, pending: Pending) -> Stage {
        let note = Note::new(LogType::DecisionNeeded, Some(&decision.task_id), &decision.summary);
        self.notes.push(note.with(json!(decision)));
        Stage::Waiting { decision: decision.into(), pending }
    }

    fn proceed_unasked(&mut self, job: &mut Job, decision: &Decision, pending: Pending) -> Stage {
        let Decision { severity, summary, trigger, risk, .. } = decision;
        let message = format!("Proceeding, as the severity is {severity}. {summary}");
        let data = json!({"answer": Answer::Proceed, "trigger": trigger, "severity": severity, "risk": risk});
        self.notes.push(Note::new(LogType::DecisionMade, Some(&job.task), &message).with(data));
        self.proceed(job, pending, None)
    }

    pub fn ask_for_hands(&mut self, job: &mut Job, reason: &str) -> Stage {
        let summary = format!("It needs a person: {}", one_line(reason, 1_500));
        self.weigh(
            job,
            &[Concern::new(Trigger::ManualTask, Severity::Critical, summary)],
            "",
            Pending::Manual,
        )
    }

    pub fn ask_about_lost_reference(&mut self, job: &mut Job) -> Stage {
        let summary = "The record of the files and tests from before this task cannot be read, so \
                       a deleted test would go unnoticed. To proceed takes the project as it is now.";
        let concern = Concern::new(Trigger::ReferenceLost, Severity::Critical, summary);
        self.weigh(job, &[concern], "", Pending::LostReference)
    }

    /// The stage of a job that a new start finds, whose options may no longer call for a person.
    pub fn reconsider(&mut self, job: &mut Job) -> Stage {
        let Stage::Waiting { decision, pending } = job.stage.clone() else {
            return job.stage.clone();
        };
        if decision.severity < self.ask_at() {
            return self.proceed_unasked(job, &decision, pending);
        }
        if pending == Pending::Manual && self.run.options.unattended && self.has_other_work(job) {
            return Stage::Leave(Leaving::Deferred);
        }
        self.wait_for(*decision, pending)
    }

    fn has_other_work(&self, job: &Job) -> bool {
        let deferred = [&self.run.deferred_tasks[..], std::slice::from_ref(&job.task)].concat();
        Schedule::new(self.context.spec, Selection { deferred: &deferred, ..self.run.selection() })
            .next()
            .is_some()
    }

    fn proceed(&mut self, job: &mut Job, pending: Pending, door: Option<Door>) -> Stage {
        match pending {
            Pending::Work(work) if job.stage.needs_person() => Stage::Recheck(work),
            Pending::Work(work) => self.finish(job, work),
            Pending::Correction(edit) => Stage::Correct(Some(edit)),
            Pending::SpecChange(end) => self.after_call(job, end),
            Pending::Manual => {
                self.finish(job, Work::accepted(door.unwrap_or(Door::Library)).into())
            }
            Pending::LostReference => {
                self.run.is_baseline_current = false;
                self.run.has_accepted_work = true;
                job.has_reference = false;
                Stage::Begin
            }
        }
    }

    /// What `answer` does to a job that waits for `decision`.
    pub fn answer(
        &mut self,
        job: &mut Job,
        decision: &Decision,
        pending: Pending,
        reply: Reply,
    ) -> Stage {
        let Reply { answer, note, door } = reply;
        let message = format!("A person answered {}. {}", word(answer), decision.summary);
        let data = json!({"id": decision.id, "answer": answer, "note": note, "door": door});
        self.notes.push(Note::new(LogType::DecisionMade, Some(&job.task), &message).with(data));
        if answer == Answer::Defer {
            return job.stage.clone();
        }
        let others = [Answer::Proceed, Answer::Modify, Answer::Reject]
            .into_iter()
            .filter(|other| *other != answer);
        let alternatives: Vec<&str> = others.map(word).collect();
        self.record_choice(
            job,
            &decision.summary,
            word(answer),
            &alternatives,
            note.as_deref(),
            door,
        );
        if answer == Answer::Proceed {
            return self.proceed(job, pending, Some(door));
        }
        let verdict = match answer {
            Answer::Reject => "A person rejected this, so find another way",
            _ => "A person asks you to modify this",
        };
        job.feedback.note =
            Some(format!("{verdict}: {}\n{}", decision.summary, note.unwrap_or_default()));
        if answer == Answer::Reject { self.reject(job, pending) } else { modify(job, &pending) }
    }

    fn reject(&mut self, job: &mut Job, pending: Pending) -> Stage {
        let concerns = match &pending {
            Pending::Work(work) => &work.approval.concerns[..],
            _ => &[],
        };
        let paths: Vec<_> = concerns.iter().flat_map(|concern| concern.paths.clone()).collect();
        match pending {
            Pending::Correction(_) | Pending::SpecChange(_) => modify(job, &pending),
            _ if !paths.is_empty() => {
                Stage::Undo { target: UndoTarget::Files(paths), then: AfterUndo::TryAgain }
            }
            // With nothing to undo, another try would only ask the same again.
            _ => self.block(job, Failure::new(FailureSource::Gate, "a person rejected it", "")),
        }
    }

    pub fn record_choice(
        &mut self,
        job: &mut Job,
        subject: &str,
        choice: &str,
        alternatives: &[&str],
        reason: Option<&str>,
        door: Door,
    ) {
        job.rationales.push(Rationale {
            key: self.run.next_key(),
            time: self.context.now,
            spec: self.run.current_spec.clone(),
            task_id: job.task.clone(),
            subject: subject.to_owned(),
            choice: choice.to_owned(),
            reason: reason.unwrap_or("None was given.").to_owned(),
            alternatives: alternatives.iter().map(|other| (*other).to_owned()).collect(),
            door: Some(door),
        });
    }
}

/// A person's answer to a decision.
pub(super) struct Reply {
    pub answer: Answer,
    pub note: Option<String>,
    pub door: Door,
}

/// Sends the job back to the agent. Spec text that nobody approved does not stay.
fn modify(job: &mut Job, pending: &Pending) -> Stage {
    match pending {
        Pending::Work(_) | Pending::Manual | Pending::LostReference => try_again(job),
        Pending::Correction(_) => {
            job.feedback.correction = None;
            if let Some(healing) = job.healings.last_mut() {
                healing.correction = format!("Not approved: {}", healing.correction);
            }
            Stage::Correct(None)
        }
        Pending::SpecChange(_) => {
            Stage::Undo { target: UndoTarget::Spec, then: AfterUndo::TryAgain }
        }
    }
}

fn word(answer: Answer) -> &'static str {
    match answer {
        Answer::Proceed => "proceed",
        Answer::Modify => "modify",
        Answer::Reject => "reject",
        Answer::Defer => "defer",
    }
}
