//! Where a job of a run with lanes is, and what it takes along when it moves.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::state::{Job, Stage};
use crate::domain::decision::Door;
use crate::domain::failure::Failure;
use crate::domain::gate::{LaneAssessment, Review};
use crate::domain::id::CommitId;
use crate::domain::lane::Lane;
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{FileEdit, TextDigest};
use crate::domain::status::{LaneActivity, LaneStatus};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Placement {
    /// It keeps its number while it lands, so that no two suites ever have the same.
    pub lane: Lane,
    pub site: Site,
    /// The project's folder in the lane, for as long as that holds the job's files.
    pub folder: Option<PathBuf>,
    /// How often it has come back from a landing.
    pub setbacks: u32,
    /// The commit that its work was made on, until that work is in a lane again.
    pub base: Option<CommitId>,
    /// What git cannot keep of that work.
    pub empty_folders: Vec<PathBuf>,
    /// What it has changed in its lane's copy of the spec, until the run's has that too.
    pub spec_edits: Vec<FileEdit>,
    /// The checkout just after its work was merged there.
    pub merged: Option<Snapshot>,
    /// Its files that the tests or a hook are known to rewrite.
    pub rewritten: BTreeSet<PathBuf>,
    /// Why its work may land, unless a person has accepted it.
    pub passed: Option<Box<LanePass>>,
    pub accepted: Option<Door>,
    /// The files in which its work has met another task's.
    pub conflicts: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Site {
    #[default]
    Lane,
    /// It waits for the run's checkout, which takes one job at a time.
    Queue(Turn),
    Checkout(Turn),
}

/// What a job does in the run's checkout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// It merges its work, has it tested and lands. It calls no agent there.
    Landing,
    /// All that a job does in a run without lanes.
    Alone,
}

/// What the gate and the review have found in the lane.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LanePass {
    pub assessment: LaneAssessment,
    pub review: Option<Review>,
    /// Of the words that the work was done for.
    pub demand: Option<TextDigest>,
}

/// Why a job takes its merged work out of the run's checkout again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withdrawal {
    /// A halt leaves no half-landed work among the user's files. It waits for its turn again.
    Interrupted,
    /// With no failure, it only needs another gate, review or yes.
    Setback(Option<Box<Failure>>),
    /// What is in its way is in no lane.
    ToRunAlone(Box<Failure>),
    Blocked(Box<Failure>),
}

impl Job {
    pub fn lane_status(&self) -> Option<LaneStatus> {
        let site = self.placement.as_ref()?.site;
        let activity = match (site, &self.stage) {
            (_, Stage::Waiting { .. }) => LaneActivity::Waiting,
            (_, Stage::Blocked(_)) => LaneActivity::Blocked,
            (Site::Queue(_), _) => LaneActivity::Queued,
            (Site::Checkout(Turn::Landing), _) | (_, Stage::Leave(_) | Stage::Ready(_)) => {
                LaneActivity::Landing
            }
            (_, Stage::Enter | Stage::Begin | Stage::Prepare | Stage::Merge) => {
                LaneActivity::Preparing
            }
            (_, Stage::Gate) => LaneActivity::Testing,
            (_, Stage::Review { .. }) => LaneActivity::Reviewing,
            (_, Stage::Analyze(_) | Stage::Correct(_) | Stage::Research(_)) => {
                LaneActivity::Correcting
            }
            _ => LaneActivity::Working,
        };
        Some(LaneStatus {
            lane: (site != Site::Queue(Turn::Alone)).then(|| self.lane()),
            task_id: self.task.clone(),
            title: self.title.clone(),
            attempt: self.attempt,
            activity,
            folder: self.lane_folder().cloned(),
        })
    }

    /// A job without lanes is alone in the run's checkout.
    pub fn site(&self) -> Site {
        self.placement.as_ref().map_or(Site::Checkout(Turn::Alone), |it| it.site)
    }

    pub fn lane(&self) -> Lane {
        self.placement.as_ref().map(|it| it.lane).unwrap_or_default()
    }

    /// The lane, if that is where its next effect is.
    pub fn worktree(&self) -> Option<Lane> {
        (self.site() == Site::Lane).then(|| self.lane())
    }

    /// The project's folder in its lane, if its work is there.
    pub fn lane_folder(&self) -> Option<&PathBuf> {
        self.placement.as_ref()?.folder.as_ref()
    }

    pub fn is_in_checkout(&self) -> bool {
        matches!(self.site(), Site::Checkout(_))
    }

    pub fn is_landing(&self) -> bool {
        self.site() == Site::Checkout(Turn::Landing)
    }

    pub fn is_alone(&self) -> bool {
        matches!(self.site(), Site::Queue(Turn::Alone) | Site::Checkout(Turn::Alone))
    }

    /// As [`Stage::is_bookkeeping`]. Work that a person has accepted lands with no test.
    pub fn is_bookkeeping(&self) -> bool {
        let is_accepted = self.placement.as_ref().is_some_and(|it| it.accepted.is_some());
        self.stage.is_bookkeeping()
            || (is_accepted && matches!(self.stage, Stage::Begin | Stage::Merge))
    }

    /// As [`Stage::spends_budget`], which no landing does.
    pub fn spends_budget(&self) -> bool {
        self.stage.spends_budget() && (self.is_alone() || self.site() == Site::Lane)
    }

    /// A job with nothing in its lane enters it before it begins, and needs it for nothing else.
    pub(super) fn settle_site(&mut self) {
        let is_outside = |it: &&mut Placement| it.site == Site::Lane && it.folder.is_none();
        match (self.placement.as_mut().filter(is_outside), &self.stage) {
            (Some(_), Stage::Begin) => self.stage = Stage::Enter,
            (Some(placement), Stage::Accept(_) | Stage::Abandon(_)) => {
                placement.site = Site::Queue(Turn::Alone);
            }
            _ => {}
        }
    }
}
