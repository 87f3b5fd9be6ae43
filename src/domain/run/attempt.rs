//! A task's way from its first attempt to its tick.

use serde_json::json;

use super::machine::Step;
use super::ralph::reopen_healing;
use super::*;
use crate::domain::change::Change;
use crate::domain::decision::{Concern, Severity, Trigger};
use crate::domain::error::{Error, Result};
use crate::domain::evidence::Evidence;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{Assessment, Refusal, Review, ReviewVerdict, TddHalf, Verdict};
use crate::domain::healing::HealingOutcome;
use crate::domain::log::LogType;
use crate::domain::risk;
use crate::domain::spec::{Task, TaskKind, TaskStatus};
use crate::domain::text::{counted, head_and_tail};

const MAX_REPORT_BYTES: usize = 4_000;
/// An agent that adds a follow-up to every task would otherwise go on all night.
pub(super) const MAX_ADDED_TASKS: usize = 25;

impl<'a> Step<'a> {
    pub fn on_work_done(&mut self, outcome: Outcome) -> Result<()> {
        let Some(mut job) = self.run.job.take() else { return Ok(()) };
        // Recovery itself inspects and reopens an attempt, which shows no progress.
        if !matches!(job.stage, Stage::Inspect(CallEnd::Interrupted) | Stage::Prepare) {
            job.crashes = 0;
        }
        job.just_seen = None;
        if let Some(stage) = self.advance(&mut job, outcome)? {
            self.run.job = Some(Job { stage, ..job });
        } else if self.run.motion == Motion::Running {
            self.select();
        }
        Ok(())
    }

    /// The job's next stage; `None` when it has ended.
    fn advance(&mut self, job: &mut Job, outcome: Outcome) -> Result<Option<Stage>> {
        Ok(Some(match (job.stage.clone(), outcome) {
            (_, Outcome::ReferenceLost) => self.ask_about_lost_reference(job),
            (Stage::Begin | Stage::Prepare, Outcome::Done) => self.open_attempt(job),
            (Stage::Agent, Outcome::Called { end, report }) => {
                job.report = head_and_tail(&report, MAX_REPORT_BYTES);
                Stage::Inspect(end)
            }
            (Stage::Inspect(end), Outcome::Inspected(found)) => self.on_inspected(job, end, found),
            (Stage::Gate, Outcome::Judged { verdict, changes }) => {
                self.on_judged(job, *verdict, changes)
            }
            (
                Stage::Review { assessment, changes },
                Outcome::Reviewed { review, user_spec_text },
            ) => match review {
                Ok(review) => {
                    self.conclude(job, &assessment, Some((review, &user_spec_text)), changes)
                }
                Err(why) => {
                    let message = format!("the review gave no valid verdict: {why}");
                    self.fail(job, Failure::new(FailureSource::Review, &message, ""))
                }
            },
            (Stage::Undo { then, .. }, Outcome::Undone(sentence)) => {
                self.tell_undone(job, sentence);
                match then {
                    AfterUndo::Fail(failure) => self.fail(job, *failure),
                    AfterUndo::TryAgain => try_again(job),
                    AfterUndo::Skip => Stage::Leave(Leaving::Skipped),
                }
            }
            (Stage::Analyze(failure), Outcome::Analyzed(diagnosis)) => {
                self.on_analyzed(job, *failure, *diagnosis)
            }
            (Stage::Correct(edit), Outcome::Corrected { is_edit_applied }) => {
                self.on_corrected(job, edit.filter(|_| is_edit_applied))
            }
            (Stage::Research(failure), Outcome::Researched { error_type, findings }) => {
                self.on_researched(job, *failure, error_type, findings)
            }
            (Stage::Show(work), Outcome::Shown { diff }) => {
                let concerns = job.yet_to_agree(&work.approval.concerns);
                self.weigh(job, &concerns, &diff, Pending::Work(work))
            }
            (Stage::Recheck(work), Outcome::Rechecked { is_unchanged: true }) => {
                self.finish(job, work)
            }
            (Stage::Recheck(work), Outcome::Rechecked { is_unchanged: false }) => {
                self.note(
                    LogType::Notice,
                    &job.task,
                    "Files have changed since the tests ran, so they run again",
                );
                job.agreed = work.approval.concerns;
                Stage::Gate
            }
            (Stage::SettleRed(_), Outcome::Done) => {
                self.run.is_baseline_current = true;
                job.half = TddHalf::Green;
                job.has_reference = false;
                job.feedback = Feedback::default();
                Stage::Begin
            }
            (Stage::Finish(_), Outcome::CommitRefused(output)) => {
                let failure =
                    Failure::new(FailureSource::Check, "a git hook refused the commit", &output);
                self.on_commit_refused(job, failure)
            }
            (Stage::Finish(work), Outcome::Ticked { tick, parents }) => {
                self.run.is_baseline_current = work.accepted_through.is_none();
                self.run.has_accepted_work |=
                    work.accepted_through.is_some() && !job.touched.is_empty();
                if tick.is_none() {
                    self.note(
                        LogType::Notice,
                        &job.task,
                        "It has gained children, and closes with the last of them",
                    );
                }
                self.on_ticked(tick.as_deref(), parents);
                return Ok(None);
            }
            (Stage::Leave(leaving), Outcome::Undone(sentence)) => {
                if let Some((reason, sentence)) =
                    self.run.reasons_for_deferral.get_mut(&job.task).zip(sentence.as_ref())
                {
                    *reason = format!(
                        "{}. {sentence} Bring back what you want of them before you accept it.",
                        reason.trim_end_matches('.')
                    );
                }
                self.tell_undone(job, sentence);
                self.on_left(job, leaving);
                return Ok(None);
            }
            (stage, outcome) => {
                return Err(Error::internal(format!("{outcome:?} cannot end {stage:?}")));
            }
        }))
    }

    /// Why the job has no task any more, if a person has edited it away.
    pub fn departure(&self, job: &Job) -> Option<Leaving> {
        let is_in_question =
            matches!(job.stage, Stage::Waiting { pending: Pending::SpecChange(_), .. });
        if is_in_question || job.stage.is_bookkeeping() {
            return None;
        }
        let Some(task) = self.task_of(job) else { return Some(Leaving::Vanished) };
        if self.run.schedule(self.context.spec).has_open_children(&task.id) {
            return Some(Leaving::Vanished);
        }
        (task.status == TaskStatus::Completed).then_some(Leaving::TickedByHand)
    }

    /// The job's task as the spec has it now. Its title may be reworded; but if that title now
    /// has another id, the list was renumbered, and this id is some other task's.
    pub fn task_of(&self, job: &Job) -> Option<&'a Task> {
        let spec = self.context.spec;
        let task = spec.task(&job.task).filter(|task| !task.is_struck)?;
        let has_moved = task.description != job.title
            && spec.tasks.iter().any(|it| it.description == job.title);
        (!has_moved).then_some(task)
    }

    fn open_attempt(&mut self, job: &mut Job) -> Stage {
        self.run.has_begun = true;
        job.has_reference = true;
        if let Some(leaving) = self.departure(job) {
            return Stage::Leave(leaving);
        }
        job.agreed.clear();
        if let Some(task) = self.task_of(job) {
            let was_manual = std::mem::replace(&mut job.kind, task.kind) == TaskKind::Manual;
            job.title.clone_from(&task.description);
            if task.kind == TaskKind::Manual && !was_manual {
                return self.after_call(job, CallEnd::NeedsPerson(task.description.clone()));
            }
        }
        let message = match job.half {
            TddHalf::Whole => job.title.clone(),
            TddHalf::Red => format!("{} (failing tests)", job.title),
            TddHalf::Green => format!("{} (the code)", job.title),
        };
        let data = json!({"attempt": job.attempt, "kind": job.kind, "half": job.half});
        self.notes.push(Note::new(LogType::TaskStarted, Some(&job.task), &message).with(data));
        let needs_no_agent =
            job.kind == TaskKind::Checkpoint && job.feedback == Feedback::default();
        if needs_no_agent { Stage::Gate } else { Stage::Agent }
    }

    fn tell_undone(&mut self, job: &mut Job, sentences: impl IntoIterator<Item = String>) {
        for sentence in sentences {
            self.note(LogType::ChangesUndone, &job.task, &sentence);
            job.feedback.undone.push(sentence);
        }
    }

    fn on_inspected(&mut self, job: &mut Job, end: CallEnd, mut found: Inspection) -> Stage {
        self.run.added_tasks += found.added_tasks;
        if self.run.added_tasks > MAX_ADDED_TASKS {
            let added = std::mem::take(&mut self.run.added_tasks);
            let summary =
                format!("{added} tasks have been added during attempts, so the run may never end.");
            found.spec_concerns.push(Concern::new(Trigger::SpecAddition, Severity::High, summary));
        }
        job.feedback.undone.clear();
        self.tell_undone(job, found.undone);
        let end = match end {
            CallEnd::Denied(error) if found.changes.is_empty() => {
                self.run.motion = Motion::Halting(Halt::Failed(error));
                CallEnd::Interrupted
            }
            end => end,
        };
        job.touched.extend(found.changes.iter().map(|change| change.path.clone()));
        job.just_seen = Some(found.changes);
        self.weigh(job, &found.spec_concerns, &found.spec_diff, Pending::SpecChange(end))
    }

    pub fn after_call(&mut self, job: &mut Job, end: CallEnd) -> Stage {
        if self.task_of(job).is_none() {
            return Stage::Leave(Leaving::Vanished);
        }
        match end {
            CallEnd::Finished | CallEnd::Denied(_) => Stage::Gate,
            CallEnd::Interrupted => Stage::Prepare,
            CallEnd::Failed(failure) => self.fail(job, *failure),
            CallEnd::NeedsPerson(reason) if self.run.options.unattended => {
                self.note(
                    LogType::Notice,
                    &job.task,
                    &format!("The agent needs a person: {reason}"),
                );
                self.run.reasons_for_deferral.insert(job.task.clone(), reason);
                Stage::Leave(Leaving::Deferred)
            }
            CallEnd::NeedsPerson(reason) => self.ask_for_hands(job, &reason),
        }
    }

    fn on_judged(&mut self, job: &mut Job, verdict: Verdict, changes: Vec<Change>) -> Stage {
        match verdict {
            Verdict::Refused(refusal) => self.refuse(job, refusal),
            Verdict::Assessed(assessment)
                if assessment.needs_review(self.context.settings.gate.review) =>
            {
                Stage::Review { assessment: assessment.into(), changes }
            }
            Verdict::Assessed(assessment) => self.conclude(job, &assessment, None, changes),
        }
    }

    fn refuse(&mut self, job: &mut Job, refusal: Refusal) -> Stage {
        if refusal.undo.is_empty() {
            return self.fail(job, refusal.failure);
        }
        Stage::Undo {
            target: UndoTarget::Tests(refusal.undo),
            then: AfterUndo::Fail(refusal.failure.into()),
        }
    }

    fn conclude(
        &mut self,
        job: &mut Job,
        assessment: &Assessment,
        reviewed: Option<(Review, &str)>,
        changes: Vec<Change>,
    ) -> Stage {
        let (review, user_spec_text) = reviewed.unzip();
        if let Some(review) = &review {
            let verdict = if review.passes() { "passed" } else { "failed" };
            let message =
                format!("Review {verdict}, with {}", counted(review.findings.len(), "finding"));
            self.notes
                .push(Note::new(LogType::Reviewed, Some(&job.task), &message).with(json!(review)));
        }
        let mut approval = match assessment.conclude(review.as_ref(), user_spec_text.unwrap_or(""))
        {
            Ok(approval) => approval,
            Err(refusal) => return self.refuse(job, refusal),
        };
        let task_text =
            self.context.spec.task(&job.task).map(|task| self.context.spec.text_of(task));
        approval
            .concerns
            .extend(self.context.sensitive.concerns(&changes, &task_text.unwrap_or_default()));
        if job.kind == TaskKind::Checkpoint {
            let summary = match approval.evidence {
                Evidence::Tested => {
                    format!("The tests and checks pass at this checkpoint: {}", job.title)
                }
                _ => format!(
                    "Nothing new fails at this checkpoint, but no green suite speaks for it. {}",
                    approval.notes.join(" ")
                ),
            };
            approval.concerns.push(Concern::new(Trigger::Checkpoint, Severity::Medium, summary));
        }
        approval.concerns.extend(risk::other_specs(&changes, &self.run.location));
        let concerns = job.yet_to_agree(&approval.concerns);
        let review = review.filter(|review| review.verdict == ReviewVerdict::Pass);
        let work =
            Box::new(Work { approval, changes: Some(changes), review, accepted_through: None });
        if self.must_ask(&concerns) {
            Stage::Show(work)
        } else {
            self.weigh(job, &concerns, "", Pending::Work(work))
        }
    }

    pub fn finish(&mut self, job: &mut Job, work: Box<Work>) -> Stage {
        let outcome =
            work.accepted_through.map_or(HealingOutcome::Fixed, |_| HealingOutcome::Failed);
        self.close_healing(job, outcome);
        if job.half == TddHalf::Red && work.accepted_through.is_none() {
            return Stage::SettleRed(work.approval.into());
        }
        Stage::Finish(work)
    }

    fn on_commit_refused(&mut self, job: &mut Job, failure: Failure) -> Stage {
        reopen_healing(job);
        // A person's acceptance is not the agent's to correct.
        let was_accepted =
            matches!(&job.stage, Stage::Finish(work) if work.accepted_through.is_some());
        if was_accepted {
            let message = format!("{}: {}", failure.message, failure.stack);
            return self.block(job, Failure::new(failure.source, &message, ""));
        }
        self.fail(job, failure)
    }

    fn on_left(&mut self, job: &Job, leaving: Leaving) {
        self.run.is_baseline_current = false;
        match leaving {
            Leaving::Skipped => self.skip(&job.task),
            Leaving::Deferred => self.defer(&job.task),
            Leaving::Vanished => self.note(
                LogType::Notice,
                &job.task,
                "The spec no longer has it as it was, so it is dropped",
            ),
            Leaving::TickedByHand => {
                self.note(LogType::Notice, &job.task, "Ticked by hand, so it is left as it is")
            }
        }
    }
}

/// Opens the next try, which uses up no correction by itself.
pub(super) fn try_again(job: &mut Job) -> Stage {
    job.attempt += 1;
    if job.has_reference { Stage::Prepare } else { Stage::Begin }
}
