//! A job's way from its lane to the run's checkout, and back if its work does not fit there.
//!
//! ```text
//! lane:      Enter → Begin → (Merge) → Agent → … → Leave
//! checkout:  Begin → Merge → Gate → Ready, or Withdraw
//! ```
//!
//! From `Leave` until it has landed, the work is on a ref. What is in the checkout is only a copy.

use std::path::PathBuf;

use super::candidate::{Candidate, Changeset};
use super::effect::{Left, MergeResult};
use super::machine::JobTransition;
use super::placement::{LanePass, Placement, Site, Turn, Withdrawal};
use super::state::{CallEnd, Feedback, Stage};
use crate::domain::change::{Change, is_lockfile};
use crate::domain::decision::Door;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{Assessment, Doubt, LaneAssessment, Review, TddHalf};
use crate::domain::log::LogType;
use crate::domain::spec::TextDigest;
use crate::domain::text::{listed, one_line};

/// The setback after which a task runs alone.
const MAX_SETBACKS: u32 = 2;

impl JobTransition<'_> {
    /// Only a job that has one comes to the stages of this file.
    fn placement(&mut self) -> &mut Placement {
        self.job.placement.get_or_insert_default()
    }

    pub fn on_entered(&mut self, folder: PathBuf) -> Stage {
        self.placement().folder = Some(folder);
        Stage::Begin
    }

    pub fn on_lane_lost(&mut self) -> Stage {
        self.notice(LogType::Notice, "Warning: its worktree was deleted, so it starts again");
        self.placement().folder = None;
        let (job, spec) = (&mut self.job, self.context.spec);
        if let Some(task) = job.task_in(spec).filter(|_| job.half != TddHalf::Whole) {
            job.half = self.context.run.options.first_half(task);
        }
        (job.has_reference, job.work) = (false, job.work.take().or(job.lane_refs.last().cloned()));
        job.touched.clear();
        match job.stage {
            Stage::Abandon(reason) => Stage::Abandon(reason),
            _ => Stage::Enter,
        }
    }

    /// Notes why the work has passed in its lane.
    pub fn note_pass(&mut self, assessment: &Assessment, review: Option<&Review>) {
        if self.job.site() == Site::Lane {
            let (assessment, demand) =
                (LaneAssessment::of(assessment, self.job.half), self.demand());
            self.placement().passed =
                Some(LanePass { assessment, review: review.cloned(), demand }.into());
        }
    }

    /// Stands for the words of the task, and of what it cites.
    fn demand(&self) -> Option<TextDigest> {
        let spec = self.context.spec;
        let task = self.job.task_in(spec)?;
        let cited = spec.cited(task);
        let mut text = spec.digests_of(task).text.to_string();
        text.extend(cited.criteria.iter().map(|(_, words)| format!(" {words}")));
        text.extend(cited.properties.iter().map(|it| format!(" {}", it.statement)));
        Some(TextDigest::of(&text))
    }

    pub fn on_left(&mut self, candidate: &Candidate, left: Left) -> Stage {
        let Left { work, paths, empty_folders, spec_edits, aside, is_whole } = left;
        let (managed, job) = (self.context.managed(), &mut self.job);
        (job.has_reference, job.held_for, job.half) = (false, None, TddHalf::Whole);
        job.touched.retain(|path| managed.is_spec(path));
        job.touched.extend(paths);
        job.lane_refs.extend(work.clone());
        job.work = work;
        aside.iter().for_each(|sentence| self.notice(LogType::Notice, sentence));

        let (placement, Changeset { head, generated, .. }) =
            (self.placement(), candidate.changeset());
        (placement.folder, placement.base) = (None, head.clone());
        (placement.empty_folders, placement.rewritten) = (empty_folders, generated.clone());
        placement.spec_edits.extend(spec_edits);
        if is_whole {
            (placement.site, placement.accepted) =
                (Site::Queue(Turn::Landing), candidate.accepted_through());
            return Stage::Begin;
        }
        self.job.feedback = Feedback { undone: Vec::from_iter(aside), ..Feedback::default() };
        self.job.attempt += 1;
        self.go_alone("Some of its work cannot be moved out of its lane")
    }

    pub fn begin_landing(&mut self) -> Stage {
        let demand = self.demand();
        let Placement { passed, accepted, .. } = self.placement();
        if accepted.is_none() && passed.as_ref().is_some_and(|it| it.demand != demand) {
            let message =
                "the task, or what it cites, was edited meanwhile; the work must meet the new text";
            return self.turn_back(Some(Failure::new(FailureSource::Gate, message, "")));
        }
        self.notice(
            LogType::Notice,
            "Landing: the tests run again on the tip, with its work merged in",
        );
        Stage::Merge
    }

    pub fn on_merged(&mut self, result: MergeResult) -> Stage {
        let MergeResult { paths, conflicts, uncommitted, tree, sides } = result;
        self.job.touched.extend(paths);
        if self.job.is_landing() {
            self.placement().merged = tree;
            let conflict = |with: &str, paths: &[PathBuf]| {
                let message = format!("its work conflicts with {with}, in {}", shown(paths));
                Failure::new(FailureSource::Gate, &message, "")
            };
            return if !uncommitted.is_empty() {
                let failure = conflict("uncommitted files in the checkout", &uncommitted);
                Stage::Withdraw(Withdrawal::ToRunAlone(failure.into()))
            } else if !conflicts.is_empty() {
                self.turn_back(Some(conflict("what has landed", &conflicts)))
            } else {
                self.placement().accepted.map_or(Stage::Gate, Stage::Accept)
            };
        }
        self.job.work = None;
        let feedback = &self.job.feedback;
        let needs_agent =
            feedback.failure.is_some() || !feedback.undone.is_empty() || !conflicts.is_empty();
        let placement = self.placement();
        placement.base = None;
        placement.conflicts.retain(|path| !conflicts.contains(path));
        placement.conflicts.extend(conflicts);
        if !needs_agent {
            return Stage::Inspect(CallEnd::Finished);
        }
        self.job.feedback.merge = Some(sides).filter(|it| !it.is_empty());
        Stage::Agent
    }

    /// Points out the files in which the task's own change may have been lost in a conflict.
    pub fn doubt_about_conflicts(&self, changes: &[Change]) -> Option<Doubt> {
        let conflicts = self.job.placement.iter().flat_map(|it| &it.conflicts);
        let is_lost = |path: &&PathBuf| changes.iter().all(|change| change.path != **path);
        let lost: Vec<_> = conflicts.filter(is_lost).cloned().collect();
        (!lost.is_empty()).then(|| Doubt {
            fact: format!(
                "Its changes to {} conflicted with another task's, and were not made again.",
                shown(&lost)
            ),
            question: "Fail the work if the task still needs them.".to_owned(),
        })
    }

    /// Sends the job back if anyone but its tests and the hooks has changed its files since the
    /// merge: the checkout would no longer have the work that was reviewed.
    pub fn turn_back_if_disturbed(&mut self, since_merge: &[Change]) -> Option<Stage> {
        let (placement, managed) = (self.job.placement.as_ref()?, self.context.managed());
        let is_disturbed = |path: &PathBuf| {
            self.job.touched.contains(path)
                && !(placement.rewritten.contains(path)
                    || is_lockfile(path)
                    || managed.contains(path))
        };
        let paths: Vec<_> =
            since_merge.iter().map(|it| it.path.clone()).filter(is_disturbed).collect();
        (!paths.is_empty()).then(|| {
            self.notice(
                LogType::Notice,
                &format!("{} changed while it was landing", shown(&paths)),
            );
            self.turn_back(None)
        })
    }

    /// Concludes on the merged tree with the lane's review, if that still says enough.
    pub fn on_merged_tree_gated(
        &mut self,
        mut assessment: Assessment,
        changeset: Changeset,
        user_spec_text: &str,
    ) -> Stage {
        let Placement { passed, base, .. } = self.placement().clone();
        let review = passed.filter(|it| it.assessment.covers(&assessment)).and_then(|it| it.review);
        if review.is_none() && assessment.needs_review(self.context.settings.gate.review) {
            return self.turn_back(None);
        }
        let is_taken_over = review.is_some() || assessment.strength.is_some();
        if let Some(base) = base.filter(|it| is_taken_over && changeset.head.as_ref() != Some(it)) {
            assessment.notes.push(format!(
                "The tests and checks ran on the merged tree; any review and mutants saw the work \
                 on {base:.8}."
            ));
        }
        self.conclude(&assessment, changeset, review, user_spec_text)
    }

    pub fn turn_back(&self, failure: Option<Failure>) -> Stage {
        Stage::Withdraw(Withdrawal::Setback(failure.map(Box::new)))
    }

    /// The stage in which a person's acceptance of work that is on a ref is carried out, unless
    /// that is as in a run without lanes.
    pub fn accepting_unmerged(&mut self, door: Door) -> Option<Stage> {
        let is_alone = self.job.is_alone();
        let placement =
            self.job.placement.as_mut().filter(|it| it.folder.is_none() && !is_alone)?;
        placement.accepted = Some(door);
        if placement.site == Site::Checkout(Turn::Landing) {
            return Some(Stage::Withdraw(Withdrawal::Interrupted));
        }
        placement.site = Site::Queue(Turn::Landing);
        Some(Stage::Begin)
    }

    /// A job that cannot leave the run's checkout stays there, as in a run without lanes.
    pub fn stay_in_checkout(&mut self) {
        if !self.job.is_landing() {
            return;
        }
        let placement = self.placement();
        (placement.site, placement.accepted) = (Site::Checkout(Turn::Alone), None);
        if placement.merged.take().is_some() {
            placement.base = None;
            self.job.work = None;
        }
    }

    pub fn on_withdrawn(&mut self, why: Withdrawal, undone: Option<String>) -> Stage {
        undone.iter().for_each(|sentence| self.notice(LogType::ChangesUndone, sentence));
        (self.job.has_reference, self.job.held_for) = (false, None);
        let placement = self.placement();
        placement.merged = None;
        if why != Withdrawal::Interrupted {
            (placement.site, placement.accepted) = (Site::Lane, None);
        }
        match why {
            Withdrawal::Interrupted => {
                placement.site = Site::Queue(Turn::Landing);
                Stage::Begin
            }
            Withdrawal::Setback(failure) => self.on_setback(failure.map(|it| *it)),
            Withdrawal::ToRunAlone(failure) => {
                let cause = self.start_over(Some(*failure));
                self.go_alone(&cause)
            }
            Withdrawal::Blocked(failure) => self.block(*failure),
        }
    }

    fn on_setback(&mut self, failure: Option<Failure>) -> Stage {
        let is_failure = failure.is_some();
        let cause = self.start_over(failure);
        self.placement().setbacks += 1;
        if self.placement().setbacks < MAX_SETBACKS {
            let message =
                format!("{cause}. It goes on from the new tip, which costs no correction");
            self.notice(LogType::Notice, &message);
            return Stage::Enter;
        }
        let most = self.context.settings.ralph.max_attempts;
        self.job.corrections += u32::from(is_failure && self.job.corrections < most);
        self.go_alone(&cause)
    }

    /// Has the next attempt begin with `failure`, and says why there is one.
    fn start_over(&mut self, failure: Option<Failure>) -> String {
        let cause = match &failure {
            Some(failure) => format!("It did not land: {}", one_line(&failure.message, 300)),
            None => "The merged work needs another look".to_owned(),
        };
        self.job.attempt += u32::from(failure.is_some());
        let note = self.job.feedback.note.take();
        self.job.feedback = Feedback { failure, note, ..Feedback::default() };
        cause.trim_end_matches('.').to_owned()
    }

    fn go_alone(&mut self, cause: &str) -> Stage {
        self.notice(LogType::Notice, &format!("{cause}. It will run alone, in the run's checkout"));
        // An agent keeps its conversations by folder.
        self.job.calls.conversation = None;
        self.placement().site = Site::Queue(Turn::Alone);
        Stage::Begin
    }
}

fn shown(paths: &[PathBuf]) -> String {
    listed(paths.iter().map(|path| path.display()), 10)
}
