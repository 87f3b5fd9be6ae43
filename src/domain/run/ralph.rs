//! The Ralph loop's rules: a bounded number of corrections, one researched try, then a person.

use serde_json::json;

use super::attempt::try_again;
use super::machine::Step;
use super::*;
use crate::domain::decision::{Concern, Rationale};
use crate::domain::failure::Failure;
use crate::domain::healing::{ErrorType, Healing, HealingOutcome};
use crate::domain::log::LogType;
use crate::domain::spec::SpecEdit;
use crate::domain::text::{head_and_tail, one_line};

const MAX_SENTENCE_CHARS: usize = 2_000;
const MAX_FINDINGS_BYTES: usize = 16_000;
const MAX_ALTERNATIVES: usize = 8;
const RAW_RETRY: &str = "Try again, with the failure in the prompt.";

impl Step<'_> {
    pub fn fail(&mut self, job: &mut Job, failure: Failure) -> Stage {
        self.close_healing(job, HealingOutcome::Failed);
        let data = json!({"attempt": job.attempt, "failure": failure});
        self.notes
            .push(Note::new(LogType::TaskFailed, Some(&job.task), &failure.message).with(data));
        job.feedback = Feedback {
            failure: Some(failure.clone()),
            note: job.feedback.note.take(),
            undone: std::mem::take(&mut job.feedback.undone),
            ..Feedback::default()
        };

        let most = self.context.settings.ralph.max_attempts;
        let used = self.run.ralph_loop_attempts.entry(job.task.clone()).or_default();
        let (message, stage) = if *used < most {
            *used += 1;
            (format!("Correction {used} of {most}"), Stage::Analyze(failure.into()))
        } else if self.context.settings.webhooks.research.is_some() && !job.is_researched {
            ("Asking the research webhook".to_owned(), Stage::Research(failure.into()))
        } else {
            return self.block(job, failure);
        };
        let data = json!({"attempt": job.attempt});
        self.notes
            .push(Note::new(LogType::RalphLoopActivated, Some(&job.task), &message).with(data));
        stage
    }

    pub fn block(&mut self, job: &mut Job, failure: Failure) -> Stage {
        self.close_healing(job, HealingOutcome::Failed);
        self.note(
            LogType::TaskBlocked,
            &job.task,
            "Blocked until a person retries, skips or accepts it",
        );
        Stage::Blocked(failure.into())
    }

    pub fn on_analyzed(&mut self, job: &mut Job, failure: Failure, diagnosis: Diagnosis) -> Stage {
        let mut healing = self.new_healing(job, failure, diagnosis.error_type);
        if let Some(analysis) = &diagnosis.analysis {
            let sentence = |text: &String| one_line(text, MAX_SENTENCE_CHARS);
            healing.root_cause = sentence(&analysis.root_cause);
            healing.correction = sentence(&analysis.correction);
            healing.alternatives =
                analysis.alternatives.iter().take(MAX_ALTERNATIVES).map(sentence).collect();
            job.feedback.correction =
                Some(format!("{} {}", healing.root_cause, healing.correction));
        }
        job.feedback.remembered = diagnosis.remembered;
        self.record_healing(job, healing);
        match diagnosis.edit {
            Some(edit) => self.weigh(
                job,
                &[Concern::of_edit(&edit)],
                &edit.diff.clone(),
                Pending::Correction(edit),
            ),
            None => Stage::Correct(None),
        }
    }

    pub fn on_corrected(&mut self, job: &mut Job, edit: Option<SpecEdit>) -> Stage {
        if let Some(SpecEdit { file, section, diff, .. }) = edit {
            let change = format!("{section} in {}", file.display());
            let note =
                Note::new(LogType::SpecUpdated, Some(&job.task), &format!("Corrected {change}"));
            self.notes.push(note.with(json!({"file": file, "diff": diff})));
            job.touched.insert(file);
            if let Some(healing) = job.healings.last_mut() {
                healing.spec_change = Some(change);
            }
        }
        if let Some(healing) = job.healings.last() {
            let note = Note::new(LogType::RalphLoopCompleted, Some(&job.task), &healing.correction);
            self.notes.push(note.with(json!({
                "attempt": healing.attempt, "errorType": healing.error_type, "rootCause": healing.root_cause,
                "correction": healing.correction, "specChange": healing.spec_change,
            })));
        }
        try_again(job)
    }

    pub fn on_researched(
        &mut self,
        job: &mut Job,
        failure: Failure,
        error_type: ErrorType,
        findings: Result<String, String>,
    ) -> Stage {
        job.is_researched = true;
        let mut healing = self.new_healing(job, failure.clone(), error_type);
        healing.correction = match &findings {
            Ok(findings) => format!("Research: {}", one_line(findings, MAX_SENTENCE_CHARS)),
            Err(why) => format!("Research failed: {}", one_line(why, MAX_SENTENCE_CHARS)),
        };
        self.record_healing(job, healing);
        let Ok(findings) = findings else { return self.block(job, failure) };
        job.feedback.research = Some(head_and_tail(&findings, MAX_FINDINGS_BYTES));
        Stage::Correct(None)
    }

    fn new_healing(&mut self, job: &Job, failure: Failure, error_type: ErrorType) -> Healing {
        Healing {
            key: self.run.next_key(),
            spec: self.run.current_spec.clone(),
            task_id: job.task.clone(),
            task_title: job.title.clone(),
            attempt: job.attempt,
            started: self.context.now,
            root_cause: one_line(&failure.message, MAX_SENTENCE_CHARS),
            failure,
            error_type,
            correction: RAW_RETRY.to_owned(),
            alternatives: Vec::new(),
            spec_change: None,
            outcome: HealingOutcome::Pending,
            ended: None,
        }
    }

    fn record_healing(&mut self, job: &mut Job, healing: Healing) {
        job.rationales.push(Rationale {
            key: healing.key.clone(),
            time: healing.started,
            spec: healing.spec.clone(),
            task_id: job.task.clone(),
            subject: one_line(&healing.failure.message, MAX_SENTENCE_CHARS),
            choice: healing.correction.clone(),
            reason: healing.root_cause.clone(),
            alternatives: healing.alternatives.clone(),
            door: None,
        });
        job.healings.push(healing);
    }

    /// Gives the last correction its outcome, if it has none yet.
    pub fn close_healing(&self, job: &mut Job, outcome: HealingOutcome) {
        if let Some(healing) = job.healings.last_mut().filter(|healing| healing.ended.is_none()) {
            healing.outcome = outcome;
            healing.ended = Some(self.context.now);
        }
    }
}

/// Takes back the last correction's success, when the commit that it led to is refused.
pub(super) fn reopen_healing(job: &mut Job) {
    let is_for_this_try = |healing: &&mut Healing| healing.attempt + 1 == job.attempt;
    if let Some(healing) = job.healings.last_mut().filter(is_for_this_try) {
        healing.ended = None;
    }
}
