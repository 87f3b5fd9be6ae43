//! The Ralph loop's rules: a bounded number of corrections, one researched attempt, then a person.

use super::machine::JobTransition;
use super::set_aside::Obstacle;
use super::*;
use crate::domain::analysis::{Analysis, Cause};
use crate::domain::decision::{Concern, Rationale};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::failure::Failure;
use crate::domain::healing::{Healing, HealingOutcome};
use crate::domain::log::LogType;
use crate::domain::memory::classify;
use crate::domain::spec::{CorrectionError, SpecEdit, plan_correction};
use crate::domain::text::{head_and_tail, listed, one_line};

const MAX_SENTENCE_CHARS: usize = 2_000;
const MAX_FINDINGS_BYTES: usize = 16_000;
const MAX_ALTERNATIVES: usize = 8;
const RAW_RETRY: &str = "Try again, with the failure in the prompt.";

impl JobTransition<'_> {
    pub fn fail(&mut self, failure: Failure) -> Stage {
        if self.job.is_landing() {
            return self.turn_back(Some(failure));
        }
        self.close_healing(HealingOutcome::Failed);
        let attempt = self.job.attempt;
        let details = EventDetails::TaskFailed { attempt, failure: failure.clone().into() };
        self.announce(&failure.message, details);
        let (job, settings) = (&mut self.job, self.context.settings);
        let earlier = job
            .healings
            .iter()
            .filter(|it| self.context.spec.is_plan() && it.correction != RAW_RETRY);
        job.feedback = Feedback {
            failure: Some(failure.clone()),
            earlier_corrections: earlier.map(|it| it.correction.clone()).collect(),
            note: job.feedback.note.take(),
            undone: std::mem::take(&mut job.feedback.undone),
            ..Feedback::default()
        };

        let most = settings.ralph.max_attempts;
        let (message, stage) = if job.corrections < most {
            job.corrections += 1;
            (format!("Correction {} of {most}", job.corrections), Stage::Analyze(failure.into()))
        } else if settings.webhooks.research.is_some() && !job.is_researched {
            ("Asking the research webhook".to_owned(), Stage::Research(failure.into()))
        } else {
            return self.block(failure);
        };
        self.announce(&message, EventDetails::RalphLoopStarted { attempt });
        stage
    }

    pub fn block(&mut self, failure: Failure) -> Stage {
        if self.job.is_landing() {
            return Stage::Withdraw(Withdrawal::Blocked(failure.into()));
        }
        self.close_healing(HealingOutcome::Failed);
        if self.keeps_going() {
            return self.set_aside(Obstacle::Failure(failure.into()));
        }
        self.notice(LogType::TaskBlocked, "Blocked until a person retries, skips or accepts it");
        Stage::Blocked(failure.into())
    }

    pub fn on_analyzed(
        &mut self,
        failure: Failure,
        analysis: Result<Analysis, String>,
        remembered: Vec<String>,
    ) -> Stage {
        let mut healing = self.new_healing(failure);
        self.job.feedback.remembered = remembered;
        let analysis = match analysis.and_then(usable) {
            Ok(analysis) => analysis,
            Err(why) => {
                let message =
                    format!("No usable analysis, so the next try gets the raw failure: {why}");
                self.notice(LogType::Notice, &message);
                self.record_healing(healing);
                return Stage::Correct(None);
            }
        };
        if analysis.cause == Cause::Environment {
            return self.block_for_environment(healing.failure, &analysis);
        }
        let sentence = |text: &String| one_line(text, MAX_SENTENCE_CHARS);
        healing.root_cause = sentence(&analysis.root_cause);
        healing.correction = sentence(&analysis.correction);
        healing.alternatives =
            analysis.alternatives.iter().take(MAX_ALTERNATIVES).map(sentence).collect();
        self.job.feedback.root_cause = Some(healing.root_cause.clone());
        self.job.feedback.correction = Some(healing.correction.clone());
        self.record_healing(healing);
        match plan_correction(self.context.spec, &self.job.task, &analysis) {
            Ok(edit) => {
                self.job
                    .hints
                    .extend(edit.clarification().filter(|_| analysis.cause == Cause::Code));
                let (concern, diff) = (Concern::of_edit(&edit), edit.diff.clone());
                self.decide(&[concern], &diff, Pending::Correction(edit))
            }
            Err(CorrectionError::OnlyRewrites) => Stage::Correct(None),
            Err(why) => {
                self.notice(LogType::Notice, &format!("The spec stays as it is: {why}"));
                Stage::Correct(None)
            }
        }
    }

    /// No attempt can mend the gate or the machine, so the correction is not spent.
    fn block_for_environment(&mut self, failure: Failure, analysis: &Analysis) -> Stage {
        self.job.corrections = self.job.corrections.saturating_sub(1);
        let [cause, remedy] =
            [&analysis.root_cause, &analysis.correction].map(|it| one_line(it, 160));
        let message = format!(
            "the analysis blames the gate or the environment: {cause} {remedy} ({})",
            one_line(&failure.message, MAX_SENTENCE_CHARS)
        );
        self.block(Failure { message, ..failure })
    }

    pub fn on_edit_failed(&mut self, error: Error) -> Stage {
        if error.code == ErrorCode::Io {
            return self.on_error(error);
        }
        // A person may have edited that very passage while the correction waited.
        self.notice(LogType::Notice, &format!("The correction no longer fits the spec: {error}"));
        self.on_corrected(None)
    }

    pub fn on_corrected(&mut self, edit: Option<SpecEdit>) -> Stage {
        if let Some(SpecEdit { file, section, diff, .. }) = edit {
            let change = format!("{section} in {}", file.display());
            self.job.touched.insert(file.clone());
            self.announce(
                &format!("Corrected {change}"),
                EventDetails::SpecCorrected { file, diff },
            );
            if let Some(healing) = self.job.healings.last_mut() {
                healing.spec_change = Some(change);
            }
        }
        if let Some(healing) = self.job.healings.last().cloned() {
            let Healing { attempt, error_type, root_cause, correction, spec_change, .. } = healing;
            let message = correction.clone();
            let details = EventDetails::RalphLoopCompleted {
                attempt,
                error_type,
                root_cause,
                correction,
                spec_change,
            };
            self.announce(&message, details);
        }
        self.try_again()
    }

    pub fn on_researched(&mut self, failure: Failure, findings: Result<ResearchFindings>) -> Stage {
        self.job.is_researched = true;
        let mut healing = self.new_healing(failure.clone());
        match findings {
            Ok(ResearchFindings { text, sources, confidence }) => {
                let from = listed(&sources, 5);
                let message =
                    format!("Research came back with confidence {confidence}, from: {from}");
                self.announce(&message, EventDetails::Researched { sources, confidence });
                healing.correction = format!("Research: {}", one_line(&text, MAX_SENTENCE_CHARS));
                self.record_healing(healing);
                self.job.feedback.research = Some(head_and_tail(&text, MAX_FINDINGS_BYTES));
                Stage::Correct(None)
            }
            Err(error) => {
                let message =
                    format!("Research failed: {}", one_line(&error.message, MAX_SENTENCE_CHARS));
                let details = EventDetails::WebhookFailed { error: error.into() };
                self.push(Announcement::new(&message, details).logged_as(LogType::Researched));
                healing.correction = message;
                self.record_healing(healing);
                self.block(failure)
            }
        }
    }

    fn new_healing(&mut self, failure: Failure) -> Healing {
        Healing {
            key: self.job.next_key(),
            spec: self.context.run.location.name.clone(),
            task_id: self.job.task.clone(),
            task_title: self.job.title.clone(),
            attempt: self.job.attempt,
            started: self.context.now,
            root_cause: one_line(&failure.message, MAX_SENTENCE_CHARS),
            error_type: classify(&failure),
            failure,
            correction: RAW_RETRY.to_owned(),
            alternatives: Vec::new(),
            spec_change: None,
            outcome: HealingOutcome::Pending,
            ended: None,
        }
    }

    fn record_healing(&mut self, healing: Healing) {
        self.job.rationales.push(Rationale {
            key: healing.key.clone(),
            time: healing.started,
            spec: healing.spec.clone(),
            task_id: healing.task_id.clone(),
            subject: one_line(&healing.failure.message, MAX_SENTENCE_CHARS),
            choice: healing.correction.clone(),
            reason: healing.root_cause.clone(),
            alternatives: healing.alternatives.clone(),
            door: None,
        });
        self.job.healings.push(healing);
    }

    /// Gives the last correction its outcome, if it has none yet.
    pub fn close_healing(&mut self, outcome: HealingOutcome) {
        if let Some(healing) = self.job.healings.last_mut().filter(|it| it.ended.is_none()) {
            healing.outcome = outcome;
            healing.ended = Some(self.context.now);
        }
    }

    /// Takes back the last correction's outcome, when the candidate that it led to does not land.
    pub fn reopen_healing(&mut self) {
        let attempt = self.job.attempt;
        if let Some(healing) = self.job.healings.last_mut().filter(|it| it.attempt + 1 == attempt) {
            (healing.outcome, healing.ended) = (HealingOutcome::Pending, None);
        }
    }
}

fn usable(analysis: Analysis) -> Result<Analysis, String> {
    match analysis.root_cause.trim().is_empty() || analysis.correction.trim().is_empty() {
        true => Err("its root cause or its correction is empty".to_owned()),
        false => Ok(analysis),
    }
}
