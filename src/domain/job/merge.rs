//! A job's way from its lane to the run's checkout, and back if its work does not fit there.
//!
//! ```text
//! lane:      Enter → Begin → Agent → … → Leave ─┐      ┌→ Enter → Begin → Merge → Agent → …
//! checkout:            Begin → Merge → Gate ────┴→ Ready, or Leave
//! ```

use std::path::PathBuf;

use super::candidate::Changeset;
use super::effect::{Left, Restored};
use super::machine::JobTransition;
use super::placement::{Departure, Placement, Site, Turn};
use super::state::{CallEnd, Feedback, Stage};
use crate::domain::change::Change;
use crate::domain::decision::Door;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{Assessment, Doubt, LaneAssessment, Review, TddHalf};
use crate::domain::log::LogType;
use crate::domain::text::{listed, one_line};

/// The setback after which a task runs alone.
pub const MAX_SETBACKS: u32 = 2;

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
        let work = self.placement().refs.last().cloned();
        self.placement().folder = None;
        let (job, spec) = (&mut self.job, self.context.spec);
        if let Some(task) = job.task_in(spec).filter(|_| job.half != TddHalf::Whole) {
            job.half = self.context.run.options.first_half(task);
        }
        (job.has_reference, job.work) = (false, job.work.take().or(work));
        job.touched.clear();
        match job.stage {
            Stage::Abandon(reason) => Stage::Abandon(reason),
            _ => Stage::Enter,
        }
    }

    /// Notes why the work has passed in its lane.
    pub fn note_pass(&mut self, assessment: &Assessment, review: Option<&Review>) {
        if self.job.site() == Site::Lane {
            let assessment = LaneAssessment::of(assessment, self.job.half);
            self.placement().passed = Some((assessment, review.cloned()).into());
        }
    }

    pub fn begin_landing(&mut self) -> Stage {
        self.notice(
            LogType::Notice,
            "Landing: the tests run again on the tip, with its work merged in",
        );
        Stage::Merge
    }

    pub fn on_merged(&mut self, Restored { paths, conflicts }: Restored, sides: String) -> Stage {
        self.job.touched.extend(paths);
        if self.job.is_landing() && !conflicts.is_empty() {
            let message =
                format!("its work conflicts with what has landed, in {}", shown(&conflicts));
            return self.turn_back(Some(Failure::new(FailureSource::Gate, &message, "")));
        }
        self.job.work = None;
        if self.job.is_landing() {
            return self.placement().accepted.map_or(Stage::Gate, Stage::Accept);
        }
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
        let lost: Vec<_> = conflicts
            .filter(|it| changes.iter().all(|change| change.path != **it))
            .cloned()
            .collect();
        (!lost.is_empty()).then(|| Doubt {
            fact: format!(
                "Its changes to {} conflicted with another task's, and were not made again.",
                shown(&lost)
            ),
            question: "Fail the work if the task still needs them.".to_owned(),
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
        let review = passed.and_then(|it| it.1.filter(|_| it.0.covers(&assessment)));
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

    pub fn turn_back(&mut self, failure: Option<Failure>) -> Stage {
        Stage::Leave(Departure::Back(failure.map(Box::new)))
    }

    /// The stage in which a person's acceptance of work that is on a ref is carried out, unless
    /// that is as in a run without lanes.
    pub fn accepting_unmerged(&mut self, door: Door) -> Option<Stage> {
        let is_alone = self.job.is_alone();
        let placement =
            self.job.placement.as_mut().filter(|it| it.folder.is_none() && !is_alone)?;
        if placement.site == Site::Lane {
            placement.site = Site::Queue(Turn::Landing);
        }
        placement.accepted = Some(door);
        Some(if self.job.has_reference { Stage::Merge } else { Stage::Begin })
    }

    /// A job that cannot leave the run's checkout stays there, as in a run without lanes.
    pub fn stay_in_checkout(&mut self) {
        if self.job.is_landing() {
            let is_merged = self.job.work.is_none();
            let placement = self.placement();
            placement.base.take_if(|_| is_merged);
            (placement.site, placement.accepted) = (Site::Checkout(Turn::Alone), None);
        }
    }

    pub fn on_left(&mut self, departure: Departure, left: Left) -> Stage {
        let Left { work, paths, empty_folders, spec_edits, aside, is_whole } = left;
        let (managed, job) = (self.context.managed(), &mut self.job);
        (job.has_reference, job.held_for, job.half) = (false, None, TddHalf::Whole);
        // Work that could not be merged is still where it was.
        job.work = job.work.take().or(work.clone());
        let placement = self.placement();
        (placement.site, placement.folder, placement.accepted) = (Site::Lane, None, None);
        placement.refs.extend(work);
        placement.spec_edits.extend(spec_edits);
        aside.iter().for_each(|sentence| self.notice(LogType::Notice, sentence));
        match departure {
            Departure::ToLand(candidate) => {
                self.job.touched.retain(|path| managed.is_spec(path));
                self.job.touched.extend(paths);
                let placement = self.placement();
                (placement.base, placement.empty_folders) =
                    (candidate.changeset().head.clone(), empty_folders);
                if !is_whole {
                    self.job.feedback =
                        Feedback { undone: Vec::from_iter(aside), ..Feedback::default() };
                    self.job.attempt += 1;
                    return self.go_alone("Some of its work cannot be moved out of its lane");
                }
                let placement = self.placement();
                (placement.site, placement.accepted) =
                    (Site::Queue(Turn::Landing), candidate.accepted_through());
                Stage::Begin
            }
            Departure::Back(failure) => self.on_setback(failure.map(|it| *it)),
            Departure::Blocked(failure) => self.block(*failure),
        }
    }

    fn on_setback(&mut self, failure: Option<Failure>) -> Stage {
        let cause = match &failure {
            Some(failure) => format!("It did not land: {}", one_line(&failure.message, 300)),
            None => "The merged work needs another look".to_owned(),
        };
        let (cause, is_failure) = (cause.trim_end_matches('.'), failure.is_some());
        let note = self.job.feedback.note.take();
        self.job.feedback = Feedback { failure, note, ..Feedback::default() };
        self.job.attempt += u32::from(is_failure);
        self.placement().setbacks += 1;
        if self.placement().setbacks < MAX_SETBACKS {
            let message =
                format!("{cause}. It goes on from the new tip, which costs no correction");
            self.notice(LogType::Notice, &message);
            return Stage::Enter;
        }
        let most = self.context.settings.ralph.max_attempts;
        self.job.corrections += u32::from(is_failure && self.job.corrections < most);
        self.go_alone(cause)
    }

    fn go_alone(&mut self, cause: &str) -> Stage {
        self.notice(LogType::Notice, &format!("{cause}. It will run alone"));
        // An agent keeps its conversations by folder.
        self.job.calls.conversation = None;
        self.placement().site = Site::Queue(Turn::Alone);
        Stage::Begin
    }
}

fn shown(paths: &[PathBuf]) -> String {
    listed(paths.iter().map(|path| path.display()), 10)
}
