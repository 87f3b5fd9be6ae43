//! Everything that can happen to a run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{CallEnd, RunOptions};
use crate::domain::agent::Usage;
use crate::domain::analysis::Analysis;
use crate::domain::change::Change;
use crate::domain::decision::{Answer, Concern, Door};
use crate::domain::error::{Error, Result};
use crate::domain::gate::{Review, TddHalf, Verdict};
use crate::domain::healing::ErrorType;
use crate::domain::report::Tick;
use crate::domain::spec::{SpecEdit, TaskId};

#[derive(Debug, Clone)]
pub enum Input {
    /// The act that the state names has ended. An error with the code `Stopped` means that it
    /// was cancelled.
    Done(Result<Outcome>, Usage),
    /// Time has passed, or a superseded act has used this much.
    Spent(Usage),
    /// The act was lost with the actor that waited for it.
    Lost,
    /// The act was lost with the whole process.
    Crashed,
    /// The state cannot be saved, so nothing more may be done.
    Unsaved(Error),
    Command(Command, Door),
}

/// What a person can ask of a run.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// Start, or go on with these options.
    Start(RunOptions),
    Resume,
    Pause,
    Stop,
    /// As `Stop`, because the process is about to end.
    Interrupt,
    Decide {
        id: String,
        answer: Answer,
        note: Option<String>,
    },
    Retry {
        task: TaskId,
        note: Option<String>,
    },
    Skip(TaskId),
    Accept(TaskId),
}

/// What came of an act.
#[derive(Debug, Clone)]
pub enum Outcome {
    /// The act has nothing to tell but that it is done.
    Done,
    /// The run can start, and an earlier one that lost its state left this task under way.
    Orphaned(Orphan),
    Called {
        end: CallEnd,
        report: String,
    },
    Inspected(Inspection),
    Judged {
        verdict: Box<Verdict>,
        changes: Vec<Change>,
    },
    /// The review or why there is none, and the text in which a warrant must stand.
    Reviewed {
        review: Result<Review, String>,
        user_spec_text: String,
    },
    /// What was undone, in a sentence.
    Undone(Option<String>),
    Analyzed(Box<Diagnosis>),
    Corrected {
        is_edit_applied: bool,
    },
    /// The findings, or why there are none.
    Researched {
        error_type: ErrorType,
        findings: Result<String, String>,
    },
    Shown {
        diff: String,
    },
    Rechecked {
        is_unchanged: bool,
    },
    /// The task that was ticked, if any, and the parents that closed.
    Ticked {
        tick: Option<Box<Tick>>,
        parents: Vec<TaskId>,
    },
    /// A hook refused the commit, and the tick was taken back.
    CommitRefused(String),
    ReferenceLost,
}

#[derive(Debug, Clone)]
pub struct Orphan {
    pub task: TaskId,
    pub half: TddHalf,
    pub touched: BTreeSet<PathBuf>,
}

/// What an attempt did, apart from what its tests say.
#[derive(Debug, Clone, Default)]
pub struct Inspection {
    pub changes: Vec<Change>,
    /// What was put back, each in a sentence.
    pub undone: Vec<String>,
    pub spec_concerns: Vec<Concern>,
    pub spec_diff: String,
    pub added_tasks: usize,
}

/// What the Ralph loop makes of a failure.
#[derive(Debug, Clone)]
pub struct Diagnosis {
    pub error_type: ErrorType,
    /// `None` when the agent gave no usable one.
    pub analysis: Option<Analysis>,
    pub edit: Option<SpecEdit>,
    pub remembered: Vec<String>,
}
