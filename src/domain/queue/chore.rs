//! Work that a person asks for between runs, and that needs the project to itself.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::id::TaskId;
use crate::domain::spec::SpecLocation;
use crate::domain::verification::Verification;

/// It is saved before it starts, and so is finished after a crash.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chore {
    Undo { location: SpecLocation, task: TaskId },
    Clean,
    Verify { location: SpecLocation },
}

#[derive(Debug, Clone, PartialEq)]
pub enum ChoreOutcome {
    /// The tasks that are open again: the one that was undone, and its parents.
    Undone(Vec<TaskId>),
    Cleaned(Cleaned),
    Verified(Verification),
}

/// What `clean` did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cleaned {
    /// The worktrees that were removed. Their branches stay.
    pub removed: Vec<PathBuf>,
    /// The worktrees that hold work that is on no branch.
    pub kept: Vec<KeptWorktree>,
    /// How many old logs, transcripts and backups were removed.
    pub old_files: usize,
}

/// A worktree that `clean` left.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct KeptWorktree {
    /// Its folder.
    pub path: PathBuf,
    /// What it holds.
    pub reason: String,
}
