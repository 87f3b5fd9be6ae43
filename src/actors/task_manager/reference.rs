//! How things stood before a task's first attempt, which every attempt is judged against.
//!
//! It has its own file, so that neither a retry nor a lost state can launder a deleted test.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::actors::guard::Before;
use crate::actors::project::Project;
use crate::adapters::state_dir::Stored;
use crate::adapters::workspace::Snapshot;
use crate::domain::error::Result;
use crate::domain::gate::{Baseline, TddHalf};
use crate::domain::run::{Job, Run};
use crate::domain::spec::TaskId;

const REFERENCE_FILE: &str = "reference.json";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub version: u32,
    pub task: TaskId,
    pub half: TddHalf,
    pub files: Snapshot,
    pub tests: Baseline,
    /// How things stood before the latest attempt.
    pub attempt: Before,
    /// What the attempts before that one changed.
    pub touched: BTreeSet<PathBuf>,
    /// The files before the task's red half, if this is its green one.
    pub before_red: Option<Snapshot>,
    /// The files as the gate judged them, while a person is asked about that.
    pub judged: Option<Snapshot>,
    /// The files when the run came to rest, until it goes on.
    pub at_rest: Option<Snapshot>,
    /// What a person changed while the run rested, which is not the task's doing.
    pub persons: BTreeSet<PathBuf>,
}

impl Reference {
    /// The stored reference, whichever task it is for.
    pub fn read(project: &Project) -> Result<Stored<Self>> {
        project.state.read_json(REFERENCE_FILE)
    }

    /// As [`Self::read`], but a corrupt file stays for the task that it concerns to find.
    pub fn peek(project: &Project) -> Result<Stored<Self>> {
        project.state.peek_json(REFERENCE_FILE)
    }

    /// The job's reference; `None` if it is lost.
    pub fn of(project: &Project, run: &Run, job: &Job) -> Result<Option<Self>> {
        Ok(match Self::read(project)? {
            Stored::Found(reference) if reference.is_for(run, job) => Some(reference),
            _ => None,
        })
    }

    pub fn is_for(&self, run: &Run, job: &Job) -> bool {
        self.attempt.spec.location == run.location && self.task == job.task && self.half == job.half
    }

    pub fn write(&self, project: &Project) -> Result<()> {
        project.state.write_json(REFERENCE_FILE, self)
    }

    pub async fn remove(project: &Project) -> Result<()> {
        project.state.remove(REFERENCE_FILE)?;
        project.workspace.forget_all_but(&[]).await
    }
}
