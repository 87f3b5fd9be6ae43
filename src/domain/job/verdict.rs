//! Decides whether an attempt yields a candidate, and what happens to one that does not land.

use std::path::PathBuf;

use super::machine::JobTransition;
use super::*;
use crate::domain::change::{Change, ChangeKind};
use crate::domain::decision::{Concern, Door, Severity, Trigger};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::EventDetails;
use crate::domain::evidence::Evidence;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{
    Approval, Assessment, MAX_FAILED_TESTS, Refusal, Review, TddHalf, Verdict,
};
use crate::domain::healing::HealingOutcome;
use crate::domain::log::LogType;
use crate::domain::risk;
use crate::domain::spec::TaskKind;
use crate::domain::text::{counted, listed, one_line};

/// How often one attempt's gate runs again for one cause, before the run stops.
pub const MAX_RERUNS: u32 = 2;

impl Job {
    /// Whether a commit runs the pre-commit hook. A hook that has rewritten the files twice, as
    /// one that stamps them does, would do so every time. Its last output has been tested, and is committed.
    pub fn runs_pre_commit_hook(&self) -> bool {
        self.reruns.hooks < MAX_RERUNS
    }

    /// The candidate's changeset, to compare with the checkout. After a halt a person may have
    /// edited even the files that the tests generate.
    pub fn to_compare(&self, candidate: &Candidate) -> Changeset {
        let mut changeset = candidate.changeset().clone();
        changeset.generated.retain(|_| !self.was_halted);
        changeset
    }
}

impl JobTransition<'_> {
    pub fn on_gated(&mut self, verdict: Verdict, tree: TreeReport, user_spec_text: &str) -> Stage {
        if let Some(stage) = self.turn_back_if_disturbed(&tree.since_merge) {
            return stage;
        }
        let mut assessment = match verdict {
            Verdict::Refused(refusal) => return self.refuse(refusal),
            Verdict::Assessed(assessment) => assessment,
        };
        let managed = self.context.managed();
        let mut others = tree.changed_by_tests.clone();
        let changeset = Changeset::new(tree, &self.job.touched, &managed);
        others.retain(|Change { path, kind }| {
            let is_new = matches!(kind, ChangeKind::Added | ChangeKind::FolderAdded);
            !is_new && !changeset.files.contains(path) && !managed.contains(path)
        });
        if !others.is_empty() {
            let others = shown(others.iter().map(|change| &change.path));
            assessment
                .notes
                .push(format!("Changed while the tests ran, and not committed: {others}."));
        }
        let generated = shown(&changeset.generated);
        // The tests started on other content than would be committed. A file that changes in the
        // next run too is their own output.
        if !changeset.generated.is_subset(&self.job.reruns.changed_by_tests) {
            self.job.reruns.changed_by_tests.extend(changeset.generated);
            let message = format!("{generated} changed while the tests ran, so they run again");
            self.notice(LogType::Notice, &message);
            return Stage::Gate;
        }
        if !changeset.generated.is_empty() {
            assessment.notes.push(format!("Every run of the tests rewrites {generated}."));
        }
        assessment.doubts.extend(self.doubt_about_conflicts(&changeset.changes));
        if self.job.is_landing() {
            return self.on_merged_tree_gated(assessment, changeset, user_spec_text);
        }
        if let Some(stage) = self.on_strength(&assessment) {
            return stage;
        }
        if assessment.needs_review(self.context.settings.gate.review) {
            return Stage::Review { assessment: assessment.into(), changeset: changeset.into() };
        }
        self.conclude(&assessment, changeset, None, "")
    }

    /// Where the job goes if its tests are too weak.
    fn on_strength(&mut self, assessment: &Assessment) -> Option<Stage> {
        self.notice(LogType::Notice, &assessment.strength.as_ref()?.summary());
        if let Some(request) = assessment.request_for_better_tests()
            && self.job.attempt_for_tests.is_none()
        {
            self.job.attempt_for_tests = Some(self.job.attempt + 1);
            self.notice(LogType::Notice, "Asking for better tests, which uses up no correction");
            let note = self.job.feedback.note.take();
            self.job.feedback = Feedback { failure: Some(request), note, ..Feedback::default() };
            return Some(self.try_again());
        }
        let failure = assessment.shortfall(self.context.settings.gate.min_strength)?;
        Some(self.fail(failure))
    }

    pub fn on_reviewed(
        &mut self,
        assessment: &Assessment,
        changeset: Changeset,
        review: Result<Review, String>,
        user_spec_text: &str,
    ) -> Stage {
        let review = match review {
            Ok(review) => review,
            Err(why) => {
                let message = format!("the review gave no valid verdict: {why}");
                return self.fail(Failure::new(FailureSource::Review, &message, ""));
            }
        };
        let verdict = if review.passes() { "passed" } else { "failed" };
        let message =
            format!("Review {verdict}, with {}", counted(review.findings.len(), "finding"));
        self.announce(&message, EventDetails::Reviewed(review.clone()));
        self.conclude(assessment, changeset, Some(review), user_spec_text)
    }

    fn refuse(&mut self, refusal: Refusal) -> Stage {
        let Refusal { mut failure, undo, mut failed_tests } = refusal;
        let known = &mut self.job.failed_tests;
        failed_tests.retain(|test| known.iter().all(|it| it.name != test.name));
        known.extend(failed_tests);
        known.truncate(MAX_FAILED_TESTS);
        let by_hook = &self.job.reruns.changed_by_hook;
        if !by_hook.is_empty() {
            failure.message =
                format!("After a git hook changed {}: {}", shown(by_hook), failure.message);
        }
        if undo.is_empty() || self.job.is_landing() {
            return self.fail(failure);
        }
        Stage::Undo { target: UndoTarget::Tests(undo), then: AfterUndo::Fail(failure.into()) }
    }

    /// Makes the candidate, if the gate and the review allow it.
    pub fn conclude(
        &mut self,
        assessment: &Assessment,
        changeset: Changeset,
        review: Option<Review>,
        user_spec_text: &str,
    ) -> Stage {
        let mut approval = match assessment.conclude(review.as_ref(), user_spec_text) {
            Ok(approval) => approval,
            Err(refusal) => return self.refuse(refusal),
        };
        self.note_pass(assessment, review.as_ref());
        approval.concerns.extend(self.concerns_about(&changeset, &approval));
        approval.concerns.extend(self.job.red_concerns.iter().cloned());
        let candidate = Box::new(Candidate::passed(changeset, approval, review));
        match self.must_ask(&self.job.not_yet_agreed(candidate.concerns())) {
            true => Stage::Diff(candidate),
            false => self.decide_on(candidate, ""),
        }
    }

    fn concerns_about(&self, changeset: &Changeset, approval: &Approval) -> Vec<Concern> {
        let JobContext { run, spec, sensitive, .. } = self.context;
        let task_text =
            spec.task(&self.job.task).map(|task| spec.text_of(task)).unwrap_or_default();
        let mut committed = changeset.changes.clone();
        committed.retain(|change| !changeset.left_out.contains(&change.path));
        let mut concerns = sensitive.concerns(&committed, &task_text);
        if self.job.kind == TaskKind::Checkpoint {
            let summary = match approval.evidence {
                Evidence::Tested => {
                    let title = &self.job.title;
                    format!(
                        "The tests pass at this checkpoint, with no new complaint from a check: {title}"
                    )
                }
                _ => format!(
                    "Nothing new fails at this checkpoint, but there is no passing suite. {}",
                    approval.notes.join(" ")
                ),
            };
            concerns.push(Concern::new(Trigger::Checkpoint, Severity::Medium, summary));
        }
        concerns.extend(risk::other_specs(&changeset.changes, &run.location, &task_text));
        concerns
    }

    pub fn decide_on(&mut self, candidate: Box<Candidate>, diff: &str) -> Stage {
        let concerns = self.job.not_yet_agreed(candidate.concerns());
        self.decide(&concerns, diff, Pending::Candidate(candidate))
    }

    /// Sends a candidate on to landing, now that nothing about it waits for a person.
    pub fn on_approved(&mut self, candidate: Box<Candidate>) -> Stage {
        self.job.agreed = candidate.concerns().to_vec();
        self.send_on(candidate)
    }

    pub fn send_on(&mut self, candidate: Box<Candidate>) -> Stage {
        self.close_healing(HealingOutcome::Fixed);
        match self.job.half {
            TddHalf::Red => Stage::FreezeTests(candidate),
            TddHalf::Whole | TddHalf::Green => self.to_landing(candidate),
        }
    }

    fn to_landing(&self, candidate: Box<Candidate>) -> Stage {
        match self.job.site() {
            Site::Lane => Stage::Leave(candidate),
            Site::Queue(_) | Site::Checkout(_) => Stage::Ready(candidate),
        }
    }

    pub fn on_tree_accepted(&mut self, tree: TreeReport, door: Door) -> Stage {
        if let Some(task) = self.job.task_in(self.context.spec).filter(|_| self.job.is_accept_only)
        {
            (self.job.title, self.job.kind) = (task.description.clone(), task.kind);
        }
        self.close_healing(HealingOutcome::Failed);
        let mut changeset = Changeset::new(tree, &self.job.touched, &self.context.managed());
        // With no reference, the files that it has brought back look as if they had been there.
        changeset.untracked.retain(|_| !self.job.is_accept_only);
        self.to_landing(Candidate::accepted(changeset, door).into())
    }

    pub fn on_not_landed(&mut self, failure: LandingFailure) -> Result<Stage> {
        self.job.held_for = None;
        let Some(candidate) = self.job.candidate().cloned() else {
            return Err(Error::internal(format!("{failure:?} cannot end {:?}", self.job.stage)));
        };
        Ok(match failure {
            LandingFailure::Stale(paths) => self.on_stale(&candidate, &paths),
            failure if self.job.is_accept_only => self.on_error(failure.into_error()),
            LandingFailure::HookChanged(paths) => {
                self.job.touched.extend(paths.iter().cloned());
                self.on_hook_changed(&candidate, paths)
            }
            // A hook that fixes files refuses the commit once, so that the fixes get a look.
            LandingFailure::HookRefused { changed, .. }
                if self.job.reruns.hooks == 0
                    && changed.iter().any(|path| candidate.changeset().files.contains(path)) =>
            {
                self.on_hook_changed(&candidate, changed)
            }
            LandingFailure::HookRefused { output, .. } => self.on_hook_refused(&candidate, &output),
        })
    }

    pub fn on_stale(&mut self, candidate: &Candidate, paths: &[PathBuf]) -> Stage {
        let what = if paths.is_empty() { "The checkout".to_owned() } else { shown(paths) };
        let reruns = &mut self.job.reruns;
        (reruns.stale, reruns.hooks) = (reruns.stale + 1, 0);
        if reruns.stale > MAX_RERUNS {
            let message =
                format!("task {} cannot land, as files keep changing: {what}", self.job.task);
            let hint =
                "Stop the program that writes them, or have git ignore them; then run again.";
            self.output.error = Some(Error::new(ErrorCode::DirtyTree, message, hint));
        }
        self.check_again(candidate, &format!("{what} changed since the tests ran"))
    }

    fn on_hook_changed(&mut self, candidate: &Candidate, paths: Vec<PathBuf>) -> Stage {
        let what = shown(&paths);
        self.job.reruns.hooks += 1;
        self.job.placement.iter_mut().for_each(|it| it.rewritten.extend(paths.iter().cloned()));
        self.job.reruns.changed_by_hook = paths;
        if self.job.reruns.hooks > MAX_RERUNS {
            let message = format!("a git hook changes {what} in every commit, after the tests ran");
            let hint = "Turn that hook off for the run, or pass --no-commit.";
            self.output.error = Some(Error::new(ErrorCode::Git, message, hint));
        }
        self.check_again(candidate, &format!("A git hook changed {what}"))
    }

    /// Drops `candidate`, and has a new one made of the files as they are now.
    fn check_again(&mut self, candidate: &Candidate, cause: &str) -> Stage {
        if self.job.task_in(self.context.spec).is_none() && !self.job.is_accept_only {
            return Stage::Abandon(AbandonReason::TaskGone);
        }
        if let Some(door) = candidate.accepted_through() {
            return Stage::Accept(door);
        }
        self.reopen_healing();
        self.notice(LogType::Notice, &format!("{cause}, so the tests run again"));
        Stage::Gate
    }

    fn on_hook_refused(&mut self, candidate: &Candidate, output: &str) -> Stage {
        const REFUSED: &str = "a git hook refused the commit";
        self.reopen_healing();
        match candidate.accepted_through() {
            // A person's acceptance is not the agent's to correct.
            Some(_) => {
                self.block(Failure::new(FailureSource::Check, &format!("{REFUSED}: {output}"), ""))
            }
            None => {
                let message = format!("{REFUSED}: {}", one_line(&complaints(output), 300));
                self.fail(Failure::new(FailureSource::Check, &message, output))
            }
        }
    }
}

impl LandingFailure {
    /// The error, for a commit that holds nothing but ticks and so has no attempt to correct.
    pub fn into_error(self) -> Error {
        let message = match self {
            Self::HookRefused { output, .. } => {
                format!("a git hook refused the commit of a tick: {output}")
            }
            Self::HookChanged(paths) | Self::Stale(paths) => {
                format!("{} changed during the commit of a tick", shown(&paths))
            }
        };
        Error::new(ErrorCode::Git, message, "Fix the hook or what it reports, then try again.")
    }
}

/// A hook's output without the lines about checks that passed.
fn complaints(output: &str) -> String {
    let is_fine = |line: &&str| {
        line.ends_with("Passed")
            || line.ends_with("Skipped")
            || line.starts_with(['✔', '⋯'])
            || line.starts_with("[STARTED]")
            || line.starts_with("[COMPLETED]")
    };
    output.lines().filter(|line| !is_fine(line)).collect::<Vec<_>>().join("\n")
}

fn shown<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    listed(paths.into_iter().map(|path| path.display()), 5)
}
