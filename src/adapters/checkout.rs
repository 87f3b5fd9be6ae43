//! A working tree, with everything that reads it, changes it or runs in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::blocking;
use super::layout::CheckoutDir;
use super::process::Variables;
use super::sandbox::Sandbox;
use super::suites::TestRunner;
use super::workspace::Workspace;
use super::worktree::Worktree;
use crate::domain::error::Result;
use crate::domain::lane::{LANE_VARIABLE, Lane};
use crate::domain::managed::ProtectedPaths;

/// Where a job works. Clones share their caches and services.
#[derive(Clone)]
pub struct Checkout {
    pub dir: CheckoutDir,
    /// Its snapshots, diffs and commits.
    pub files: Workspace,
    pub sandbox: Sandbox,
    pub suites: Arc<dyn TestRunner>,
    pub protected: Arc<ProtectedPaths>,
    /// `None` for the user's own checkout.
    pub worktree: Option<Worktree>,
    /// What every process in it has in its environment, beyond ours.
    pub variables: Variables,
    /// The number that its agents and suites are given.
    pub lane: Lane,
    /// Whether it is that lane's worktree, and not the one with the run's branch.
    pub is_lane: bool,
}

impl Checkout {
    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// The lane whose worktree it is.
    pub fn as_lane(&self) -> Option<Lane> {
        self.is_lane.then_some(self.lane)
    }

    pub fn lane_worktree(&self) -> Option<&Worktree> {
        self.worktree.as_ref().filter(|_| self.is_lane)
    }

    /// What the processes of a task must have in their environment.
    pub fn task_variables(&self) -> Variables {
        let mut variables = self.variables.clone();
        variables.insert(LANE_VARIABLE.into(), self.lane.to_string().into());
        variables
    }

    /// As [`Self::task_variables`], for an agent.
    pub async fn agent_variables(&self) -> Result<Variables> {
        let mut variables = self.task_variables();
        variables.extend(self.files.call_variables().await?);
        if let Some((worktree, git)) = self.worktree.clone().zip(self.files.git().cloned()) {
            variables.extend(blocking(move || worktree.agent_variables(&git)).await?);
        }
        Ok(variables)
    }

    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.join(path)
    }
}
