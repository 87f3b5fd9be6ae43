//! What a job has done for it, and what comes of that. Both are plain data.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{
    AbandonReason, BaselineRequest, Candidate, Changeset, Feedback, Freshness, Job, JobContext,
    Marker, ReferenceKey, Site, Stage, TreeReport, UndoTarget,
};
use crate::domain::analysis::Analysis;
use crate::domain::change::Change;
use crate::domain::decision::{Concern, Rationale};
use crate::domain::error::{Error, Result};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{FailedTest, LaneAssessment};
use crate::domain::gate::{RedPolicy, RegistryChange, Review, TddHalf, Verdict};
use crate::domain::healing::Healing;
use crate::domain::id::TaskId;
use crate::domain::id::{CommitId, Revision};
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{FileEdit, SpecEdit, SpecLocation};

/// One step of work in a job's checkout. Each is safe to repeat.
#[derive(Debug, Clone, PartialEq)]
pub enum JobEffect {
    /// Make the lane's worktree ready, with the tip of the run's branch and the run's spec.
    EnterLane,
    /// Make the `spec_edits`, store the reference unless it is there already, and open the first
    /// attempt.
    TakeReference {
        spec_edits: Vec<FileEdit>,
        baseline: BaselineRequest,
        touched: BTreeSet<PathBuf>,
    },
    /// Mark the task in progress, and store how the attempt starts.
    OpenAttempt {
        touched: BTreeSet<PathBuf>,
    },
    /// Attribute what changed during a halt to the user, and mark the task in progress again.
    Resume {
        touched: BTreeSet<PathBuf>,
    },
    CallAgent(Box<Feedback>),
    /// Undo forbidden changes, and report the others.
    Inspect {
        touched: BTreeSet<PathBuf>,
    },
    RunGate {
        touched: BTreeSet<PathBuf>,
        last_failure: Option<FailureSource>,
        failed_tests: Vec<FailedTest>,
        merged: Option<Box<MergedTree>>,
    },
    /// Ask for a review. `results` is what the tests showed, and `report` what the agent claims.
    Review {
        results: String,
        report: String,
        changes: Vec<Change>,
    },
    Undo(UndoTarget),
    Analyze(Box<Failure>),
    Research(Box<Failure>),
    /// Write these markers, and then make the edit.
    Correct {
        markers: Vec<(TaskId, Marker)>,
        edit: Option<SpecEdit>,
    },
    /// Show these changes as a diff, in this order.
    Diff(Vec<Change>),
    /// Report the tree as it is, without running anything.
    ReportTree {
        touched: BTreeSet<PathBuf>,
    },
    /// Update the registry, unless the files are no longer those of the changeset.
    FreezeTests {
        changeset: Box<Changeset>,
        registry: RegistryChange,
    },
    /// Write the records, set the task's changes to `restore` aside, take the `hints` out of the
    /// task list, and drop the reference. With `keep_as`, that ref gets the changes too.
    Abandon {
        records: Records,
        restore: Option<BTreeSet<PathBuf>>,
        hints: Vec<String>,
        keep_as: Option<Revision>,
        spec_edits: Vec<FileEdit>,
    },
    /// Make the changes of this commit in the files.
    Restore(Revision, OnConflict),
    Merge(WorkToMerge),
    Leave(Box<LeaveRequest>),
    /// Put these paths back as they were before the merge that left this tree, and drop the
    /// reference.
    Withdraw {
        paths: BTreeSet<PathBuf>,
        merged: Option<Snapshot>,
    },
}

/// Work to bring into a working tree that may have moved on since the work was made.
#[derive(Debug, Clone, PartialEq)]
pub struct WorkToMerge {
    pub work: Option<Revision>,
    /// The commit that it was made on.
    pub base: Option<CommitId>,
    pub empty_folders: Vec<PathBuf>,
    pub on_conflict: OnConflict,
}

#[derive(Debug, Clone, Default)]
pub struct MergeResult {
    pub paths: Vec<PathBuf>,
    pub conflicts: Vec<PathBuf>,
    /// At a landing: those conflicts that are with no commit, and the files afterwards.
    pub uncommitted: Vec<PathBuf>,
    pub tree: Option<Snapshot>,
    /// Elsewhere: both sides, in words for the agent.
    pub sides: String,
}

/// What a gate at a landing starts from.
#[derive(Debug, Clone, PartialEq)]
pub struct MergedTree {
    pub tree: Snapshot,
    pub in_lane: Option<LaneAssessment>,
}

/// Work to take out of a lane, unless its files are no longer those of the changeset.
#[derive(Debug, Clone, PartialEq)]
pub struct LeaveRequest {
    pub changeset: Changeset,
    pub keep_as: Revision,
    /// The lines to take out of the task list.
    pub hints: Vec<String>,
}

/// The work that was taken out of a lane.
#[derive(Debug, Clone, Default)]
pub struct Left {
    /// `None` if no file has changed.
    pub work: Option<Revision>,
    pub paths: Vec<PathBuf>,
    pub empty_folders: Vec<PathBuf>,
    pub spec_edits: Vec<FileEdit>,
    /// Where the files are that no commit can hold, in a sentence.
    pub aside: Option<String>,
    /// Whether the ref has all that is to be committed.
    pub is_whole: bool,
}

/// What happens to the other files if some of the work conflicts with later work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnConflict {
    RestoreTheRest,
    ChangeNothing,
}

/// The work that was brought back, and the files in which it could not be.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Restored {
    pub paths: Vec<PathBuf>,
    pub conflicts: Vec<PathBuf>,
}

/// What is written about a job's corrections and decisions.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Records {
    pub healings: Vec<Healing>,
    pub rationales: Vec<Rationale>,
}

/// What came of a [`JobEffect`].
#[derive(Debug, Clone)]
pub enum JobOutcome {
    /// The effect has nothing to report.
    Done,
    AgentCalled(AgentResult),
    Inspected(Inspection),
    Gated {
        verdict: Box<Verdict>,
        tree: Box<TreeReport>,
        user_spec_text: String,
    },
    /// The review or why there is none, and the text that a warrant must come from.
    Reviewed {
        review: Result<Review, String>,
        user_spec_text: String,
    },
    /// What was undone, in a sentence.
    Undone(Option<String>),
    /// What was undone, the ref that has it, and the files of it that the ref lacks.
    Abandoned {
        undone: Option<String>,
        work: Option<Revision>,
        left_out: Vec<PathBuf>,
    },
    Restored(Restored),
    /// With the project's folder in the lane.
    Entered(PathBuf),
    Merged(Box<MergeResult>),
    Left(Box<Left>),
    /// Someone has deleted the job's worktree.
    LaneLost,
    /// The analysis or why there is none, and similar failures of the past.
    Analyzed {
        analysis: Result<Analysis, String>,
        remembered: Vec<String>,
    },
    Researched(Result<ResearchFindings>),
    /// The markers are written, but the edit was not made.
    EditFailed(Error),
    Diff(String),
    Tree(Box<TreeReport>),
    /// These files have changed since the tests ran, so nothing was done.
    Stale(Vec<PathBuf>),
    ReferenceLost,
}

/// How a call to the agent ended, after any waits for its usage limit.
#[derive(Debug, Clone)]
pub enum AgentResult {
    /// Its final message, and the error if its own permissions refused an edit.
    Finished {
        message: String,
        denial: Option<Error>,
    },
    Failed(Box<Failure>),
}

/// What an attempt did, apart from what its tests say.
#[derive(Debug, Clone, Default)]
pub struct Inspection {
    pub changes: Vec<Change>,
    /// What was undone, each in a sentence.
    pub undone: Vec<String>,
    pub spec_concerns: Vec<Concern>,
    pub spec_diff: String,
    pub added_tasks: usize,
}

/// The research webhook's answer.
#[derive(Debug, Clone, Default)]
pub struct ResearchFindings {
    pub text: String,
    pub sources: Vec<String>,
    pub confidence: f64,
}

impl Job {
    /// The next effect; `None` when the job has ended, or waits for a person or for landing.
    pub fn effect(&self, context: &JobContext<'_>) -> Option<JobEffect> {
        let touched = self.touched.clone();
        let placement = self.placement.clone().unwrap_or_default();
        if self.must_resume() {
            return Some(JobEffect::Resume { touched });
        }
        Some(match &self.stage {
            Stage::Enter => JobEffect::EnterLane,
            Stage::Begin => JobEffect::TakeReference {
                spec_edits: placement.spec_edits,
                baseline: self.baseline(context),
                touched,
            },
            Stage::Merge => JobEffect::Merge(WorkToMerge {
                work: self.work.clone(),
                base: placement.base,
                empty_folders: placement.empty_folders,
                on_conflict: match self.is_landing() {
                    true => OnConflict::ChangeNothing,
                    false => OnConflict::RestoreTheRest,
                },
            }),
            Stage::Leave(candidate) => JobEffect::Leave(self.leave_request(candidate).into()),
            Stage::Withdraw(_) => JobEffect::Withdraw {
                paths: if self.has_reference { touched } else { BTreeSet::new() },
                merged: placement.merged,
            },
            Stage::Prepare => JobEffect::OpenAttempt { touched },
            Stage::Agent => JobEffect::CallAgent(self.feedback.clone().into()),
            Stage::Inspect(_) => JobEffect::Inspect { touched },
            Stage::Gate => JobEffect::RunGate {
                touched,
                last_failure: self.feedback.failure.as_ref().map(|it| it.source),
                failed_tests: self.failed_tests.clone(),
                merged: placement.merged.map(|tree| {
                    MergedTree { tree, in_lane: placement.passed.map(|it| it.assessment) }.into()
                }),
            },
            Stage::Review { assessment, changeset } => JobEffect::Review {
                results: assessment.review_brief(),
                report: self.report.clone(),
                changes: changeset.changes.clone(),
            },
            Stage::Undo { target, .. } => JobEffect::Undo(target.clone()),
            Stage::Analyze(failure) => JobEffect::Analyze(failure.clone()),
            Stage::Research(failure) => JobEffect::Research(failure.clone()),
            Stage::Correct(edit) => {
                JobEffect::Correct { markers: Marker::cleared(context.spec), edit: edit.clone() }
            }
            Stage::Diff(candidate) => {
                // The files at issue come first, in case the diff is cut.
                let mut changes = candidate.changeset().changes.clone();
                let concerns = candidate.concerns();
                changes.sort_by_key(|it| !concerns.iter().any(|c| c.paths.contains(&it.path)));
                JobEffect::Diff(changes)
            }
            Stage::Restore(None) => {
                JobEffect::Restore(self.work.clone()?, OnConflict::RestoreTheRest)
            }
            Stage::Restore(Some(_)) => {
                JobEffect::Restore(self.work.clone()?, OnConflict::ChangeNothing)
            }
            Stage::Accept(_) => JobEffect::ReportTree { touched },
            Stage::FreezeTests(candidate) => JobEffect::FreezeTests {
                changeset: self.to_compare(candidate).into(),
                registry: candidate.approval().map(|it| it.registry.clone()).unwrap_or_default(),
            },
            Stage::Abandon(reason) => JobEffect::Abandon {
                records: self.records(),
                restore: (!self.leaves_work_in_tree(*reason)).then_some(touched),
                spec_edits: placement.spec_edits,
                hints: self.hints.clone(),
                keep_as: (*reason == AbandonReason::Blocked)
                    .then(|| self.ref_for_work(&context.run.location.name)),
            },
            Stage::Ready(_) | Stage::Abandoned(_) | Stage::Waiting { .. } | Stage::Blocked(_) => {
                return None;
            }
        })
    }

    pub fn reference_key(&self, location: &SpecLocation) -> ReferenceKey {
        ReferenceKey { location: location.clone(), task: self.task.clone(), half: self.half }
    }

    pub fn records(&self) -> Records {
        Records { healings: self.healings.clone(), rationales: self.rationales.clone() }
    }

    /// A task that a person has ticked keeps its work, but only where they can see it.
    pub fn leaves_work_in_tree(&self, reason: AbandonReason) -> bool {
        reason == AbandonReason::TickedByHand && self.is_alone()
    }

    fn leave_request(&self, candidate: &Candidate) -> LeaveRequest {
        let name = format!("refs/specorch/lanes/{}-{}", self.id, self.lane_refs.len() + 1);
        let (changeset, hints) = (self.to_compare(candidate), self.hints.clone());
        LeaveRequest { changeset, keep_as: name.as_str().into(), hints }
    }

    /// Whether [`JobEffect::Resume`] comes before the stage's own effect.
    pub(super) fn must_resume(&self) -> bool {
        let is_work = !self.is_bookkeeping()
            && !self.stage.needs_person()
            && !matches!(self.stage, Stage::Abandoned(_));
        self.was_halted && self.has_reference && is_work
    }

    fn baseline(&self, context: &JobContext<'_>) -> BaselineRequest {
        let mut request = context.run.baseline;
        if self.site() == Site::Lane {
            request.freshness =
                if self.half == TddHalf::Green { Freshness::Rerun } else { Freshness::OfTip };
        } else if self.is_bookkeeping() {
            request.freshness = Freshness::Untested;
        }
        if self.half == TddHalf::Green && !self.was_halted {
            // The red half's gate has just run.
            request.freshness = Freshness::Reuse;
        }
        if self.has_lost_reference {
            // The failed attempts' work is in the tree.
            (request.freshness, request.red) = (Freshness::Rerun, RedPolicy::Tolerate);
        }
        request
    }
}
