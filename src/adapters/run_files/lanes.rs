//! Remembers the worktrees of a project's lanes, so that none is forgotten after a crash.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::adapters::state_dir::StateDir;
use crate::adapters::worktree::Worktree;
use crate::domain::error::Result;
use crate::domain::lane::Lane;

const LANES_FILE: &str = "lanes.json";

#[derive(Serialize, Deserialize)]
struct LanesFile {
    version: u32,
    lanes: BTreeMap<Lane, Worktree>,
}

#[derive(Debug, Clone)]
pub struct LanePool(StateDir);

impl LanePool {
    pub fn new(state: StateDir) -> Self {
        Self(state)
    }

    pub fn all(&self) -> Result<BTreeMap<Lane, Worktree>> {
        let stored = self.0.peek_json::<LanesFile>(LANES_FILE)?.found();
        let mut lanes = stored.map(|file| file.lanes).unwrap_or_default();
        lanes.retain(|_, it| !it.is_of_another(self.0.layout().project_dir()));
        Ok(lanes)
    }

    /// Call it before a worktree is made, and after one is removed. Calls must take turns.
    pub fn set(&self, lane: Lane, worktree: Option<Worktree>) -> Result<()> {
        let mut lanes = self.all()?;
        lanes.remove(&lane);
        lanes.extend(worktree.map(|worktree| (lane, worktree)));
        match lanes.is_empty() {
            true => self.0.remove(LANES_FILE),
            false => self.0.write_json(LANES_FILE, &LanesFile { version: 1, lanes }),
        }
    }
}
