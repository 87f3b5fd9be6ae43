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
}

impl Checkout {
    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// What an agent's processes must have in their environment.
    pub async fn agent_variables(&self) -> Result<Variables> {
        let mut variables = self.variables.clone();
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
