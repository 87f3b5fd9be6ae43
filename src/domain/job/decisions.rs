//! When a person is asked, and what a person's answer or command does to a job.

use super::machine::JobTransition;
use super::*;
use crate::domain::decision::{Answer, Concern, Decision, Door, Rationale, Severity, Trigger};
use crate::domain::error::{Error, Result};
use crate::domain::event::Announcement;
use crate::domain::event::EventDetails;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::healing::HealingOutcome;
use crate::domain::log::LogType;
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::text::one_line;

const MAX_FINDINGS: usize = 10;
const MAX_FINDING_CHARS: usize = 500;

/// A person's answer to a decision.
#[derive(Debug, Clone)]
pub struct DecisionReply {
    pub answer: Answer,
    pub note: Option<String>,
    pub door: Door,
}

impl DecisionReply {
    pub fn announcement(&self, decision: &Decision) -> Announcement {
        let (Self { answer, note, door }, id) = (self.clone(), decision.id.clone());
        let message = format!("A person answered {}. {}", word(answer), decision.summary);
        Announcement::new(&message, EventDetails::DecisionAnswered { id, answer, note, door })
    }

    /// What the agent is told, if the task goes back to it.
    pub fn advice(&self, decision: &Decision) -> Option<String> {
        let advice = match self.answer {
            Answer::Proceed | Answer::Defer => return None,
            Answer::Reject => "A person rejected this, so find another way",
            Answer::Modify => "A person asks you to modify this",
        };
        Some(format!(
            "{advice}: {}\n{}",
            decision.summary,
            self.note.as_deref().unwrap_or_default()
        ))
    }
}

impl Pending {
    fn findings(&self) -> Vec<String> {
        let Self::Candidate(candidate) = self else { return Vec::new() };
        let findings = candidate.review().into_iter().flat_map(|review| &review.findings);
        findings.take(MAX_FINDINGS).map(|it| one_line(&it.to_string(), MAX_FINDING_CHARS)).collect()
    }
}

impl JobTransition<'_> {
    pub fn must_ask(&self, concerns: &[Concern]) -> bool {
        concerns.iter().any(|concern| concern.severity >= self.context.ask_at())
    }

    /// Waits for a person if a concern is severe enough; otherwise proceeds, and logs that.
    pub fn decide(&mut self, concerns: &[Concern], diff: &str, pending: Pending) -> Stage {
        let decision = Decision::new(&self.job.next_key(), &self.job.task, concerns, diff);
        match decision.map(|decision| Decision { findings: pending.findings(), ..decision }) {
            Some(decision) if self.must_ask(concerns) => self.wait_for(decision, pending),
            Some(decision) => self.proceed_automatically(&decision, pending),
            None => self.proceed(pending, None),
        }
    }

    fn wait_for(&mut self, decision: Decision, pending: Pending) -> Stage {
        if let Some(stage) = self.go_on_without(&decision, &pending) {
            return stage;
        } else if self.job.is_landing() {
            // No other job could land for as long as this one waited here.
            return self.turn_back(None);
        }
        self.announce(&decision.summary, EventDetails::DecisionNeeded(decision.clone().into()));
        Stage::Waiting { decision: decision.into(), pending }
    }

    fn proceed_automatically(&mut self, decision: &Decision, pending: Pending) -> Stage {
        let &Decision { severity, ref summary, trigger, risk, .. } = decision;
        let message = format!("Proceeding, as the severity is {severity}. {summary}");
        let answer = Answer::Proceed;
        self.announce(
            &message,
            EventDetails::DecisionAutomatic { answer, trigger, severity, risk },
        );
        self.proceed(pending, None)
    }

    pub fn wait_as_manual(&mut self, reason: String) -> Stage {
        let summary = format!("It needs a person: {}", one_line(&reason, 1_500));
        self.job.manual_reason = Some(reason);
        let concern = Concern::new(Trigger::ManualTask, Severity::Critical, summary);
        self.decide(&[concern], "", Pending::Manual)
    }

    pub fn ask_about_lost_reference(&mut self) -> Stage {
        self.stay_in_checkout();
        let summary = "The record of the files and tests from before this task cannot be read, so \
                       a deleted test would go unnoticed. If you proceed, the task is compared \
                       with the files as they are now.";
        let concern = Concern::new(Trigger::ReferenceLost, Severity::Critical, summary);
        self.decide(&[concern], "", Pending::LostReference)
    }

    /// The run's options may have changed, so that a pending decision no longer needs a person.
    pub fn reconsider_decision(&mut self) -> Stage {
        let Stage::Waiting { decision, pending } = self.job.stage.clone() else {
            return self.job.stage.clone();
        };
        if decision.severity < self.context.ask_at() {
            return self.proceed_automatically(&decision, pending);
        }
        let run = self.context.run;
        let may_wait_until_the_end =
            run.options.unattended || run.deferred.contains(&self.job.task);
        if pending == Pending::Manual && may_wait_until_the_end && self.has_other_work() {
            return Stage::Abandon(AbandonReason::Deferred);
        }
        self.wait_for(*decision, pending)
    }

    fn has_other_work(&self) -> bool {
        let JobContext { run, spec, .. } = self.context;
        let deferred = [&run.deferred[..], std::slice::from_ref(&self.job.task)].concat();
        Schedule::new(spec, Selection { deferred: &deferred, ..run.selection() }).next().is_some()
    }

    /// `door` is how a person's answer came in; `None` if nobody was asked.
    fn proceed(&mut self, pending: Pending, door: Option<Door>) -> Stage {
        match pending {
            Pending::Candidate(candidate) => self.on_approved(candidate),
            Pending::Correction(edit) => Stage::Correct(Some(edit)),
            Pending::SpecChange(end) => self.after_call(end),
            // Only a person can say that a manual task is done.
            Pending::Manual => {
                door.map(|door| self.accepting(door)).unwrap_or_else(|| self.job.stage.clone())
            }
            Pending::LostReference => {
                (self.job.has_reference, self.job.has_lost_reference) = (false, true);
                Stage::Begin
            }
        }
    }

    pub fn on_answer(&mut self, reply: DecisionReply) -> Result<Stage> {
        let Stage::Waiting { decision, pending } = self.job.stage.clone() else {
            return Err(Error::internal(format!("an answer cannot end {:?}", self.job.stage)));
        };
        self.push(reply.announcement(&decision));
        let (DecisionReply { answer, note, door }, summary) = (reply.clone(), &decision.summary);
        if answer == Answer::Defer {
            return Ok(self.job.stage.clone());
        }
        let choices = [Answer::Proceed, Answer::Modify, Answer::Reject].map(word);
        self.record_choice(summary, word(answer), choices, note.as_deref(), door);
        let Some(advice) = reply.advice(&decision) else {
            return Ok(self.proceed(pending, Some(door)));
        };
        self.job.feedback.note = Some(advice);
        Ok(if answer == Answer::Reject { self.reject(&pending) } else { self.modify(&pending) })
    }

    fn reject(&mut self, pending: &Pending) -> Stage {
        let concerns = match pending {
            Pending::Correction(_) | Pending::SpecChange(_) => return self.modify(pending),
            Pending::Candidate(candidate) => candidate.concerns(),
            Pending::Manual | Pending::LostReference => &[],
        };
        let paths: Vec<_> = concerns.iter().flat_map(|concern| concern.paths.clone()).collect();
        // With nothing to undo, another attempt would only lead to the same question.
        if paths.is_empty() {
            return self.block(Failure::new(FailureSource::Gate, "a person rejected it", ""));
        }
        Stage::Undo { target: UndoTarget::Files(paths), then: AfterUndo::TryAgain }
    }

    /// Sends the job back to the agent. Spec text that nobody approved does not stay.
    fn modify(&mut self, pending: &Pending) -> Stage {
        match pending {
            Pending::Candidate(_) | Pending::Manual | Pending::LostReference => self.try_again(),
            Pending::Correction(_) => {
                (self.job.feedback.root_cause, self.job.feedback.correction) = (None, None);
                if let Some(healing) = self.job.healings.last_mut() {
                    healing.correction = format!("Not approved: {}", healing.correction);
                }
                Stage::Correct(None)
            }
            Pending::SpecChange(_) => {
                Stage::Undo { target: UndoTarget::Spec, then: AfterUndo::TryAgain }
            }
        }
    }

    pub fn on_retry(&mut self, note: Option<String>, door: Door) -> Stage {
        self.notice(LogType::TaskRetried, "A person asked for another try");
        // The records of the earlier attempts were written when the run halted.
        self.job.healings.clear();
        self.job.rationales.clear();
        self.record_choice("The task was blocked.", "retry", COMMANDS, note.as_deref(), door);
        let job = &mut self.job;
        job.feedback.note = note.or(job.feedback.note.take());
        (job.corrections, job.crashes, job.is_researched) = (0, 0, false);
        job.calls.conversation = None;
        self.try_again()
    }

    pub fn on_skip(&mut self, door: Door) -> Stage {
        self.record_choice("The task was open.", "skip", COMMANDS, None, door);
        self.close_healing(HealingOutcome::Failed);
        match self.job.is_waiting_on_spec_change() {
            true => Stage::Undo { target: UndoTarget::Spec, then: AfterUndo::Skip },
            false => Stage::Abandon(AbandonReason::Skipped),
        }
    }

    pub fn on_accept(&mut self, door: Door) -> Stage {
        self.record_choice("The task was open.", "accept", COMMANDS, None, door);
        self.job.held_for = None;
        self.accepting(door)
    }

    fn record_choice(
        &mut self,
        subject: &str,
        choice: &str,
        choices: [&str; 3],
        reason: Option<&str>,
        door: Door,
    ) {
        let rationale = Rationale {
            key: self.job.next_key(),
            time: self.context.now,
            spec: self.context.run.location.name.clone(),
            task_id: self.job.task.clone(),
            subject: subject.to_owned(),
            choice: choice.to_owned(),
            reason: reason.unwrap_or("None was given.").to_owned(),
            alternatives: choices
                .into_iter()
                .filter(|it| *it != choice)
                .map(str::to_owned)
                .collect(),
            door: Some(door),
        };
        self.job.rationales.push(rationale);
    }
}

/// What a person can do about an open task.
const COMMANDS: [&str; 3] = ["retry", "skip", "accept"];

fn word(answer: Answer) -> &'static str {
    match answer {
        Answer::Proceed => "proceed",
        Answer::Modify => "modify",
        Answer::Reject => "reject",
        Answer::Defer => "defer",
    }
}
