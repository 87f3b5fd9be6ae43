//! What waits behind the current run. It is on disk, so it survives a restart.

use serde::{Deserialize, Serialize};

use crate::adapters::state_dir::{StateDir, Stored};
use crate::domain::error::{Error, Result};
use crate::domain::run::{FORMAT_VERSION, RunOptions};
use crate::domain::spec::SpecLocation;

const QUEUE_FILE: &str = "queue.json";
const MAX_QUEUED: usize = 100;

/// A spec for the agent to write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    pub name: String,
    pub description: String,
    /// How to run it once it is written, if it is to be run.
    pub then_run: Option<RunOptions>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueuedRun {
    pub location: SpecLocation,
    pub options: RunOptions,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Queue {
    version: u32,
    pub runs: Vec<QueuedRun>,
    pub drafts: Vec<Draft>,
}

impl Queue {
    /// The stored queue, and a warning if it was corrupt.
    pub fn load(state: &StateDir) -> Result<(Self, Option<String>)> {
        let empty = Self { version: FORMAT_VERSION, runs: Vec::new(), drafts: Vec::new() };
        Ok(match state.read_json(QUEUE_FILE)? {
            Stored::Found(queue) => (queue, None),
            Stored::Missing => (empty, None),
            Stored::Corrupt { kept_as } => {
                (empty, Some(format!("The queue is corrupt, and is kept as {}", kept_as.display())))
            }
        })
    }

    /// Saves what `change` makes of the queue, and leaves it as it was if that fails.
    pub fn update(&mut self, state: &StateDir, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut next = self.clone();
        change(&mut next);
        match next.runs.len() + next.drafts.len() {
            0 => state.remove(QUEUE_FILE)?,
            1..=MAX_QUEUED => state.write_json(QUEUE_FILE, &next)?,
            _ => {
                let message = format!("the queue is full, at its limit of {MAX_QUEUED} specs");
                return Err(Error::conflict(message, "Ask again when some have run."));
            }
        }
        *self = next;
        Ok(())
    }

    /// A spec that is queued already keeps its place, and takes the new options.
    pub fn add_run(&mut self, run: QueuedRun) {
        match self.runs.iter_mut().find(|queued| queued.location == run.location) {
            Some(queued) => *queued = run,
            None => self.runs.push(run),
        }
    }

    pub fn names(&self) -> Vec<String> {
        let runs = self.runs.iter().map(|run| run.location.name.clone());
        runs.chain(self.drafts.iter().map(|draft| draft.name.clone())).collect()
    }
}
