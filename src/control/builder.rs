//! Sets an orchestrator up, and starts its tree.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::Orchestrator;
use crate::actors::events::Subscription;
use crate::actors::project::{HostParts, Project};
use crate::actors::task_manager::Purpose;
use crate::actors::tree::Root;
use crate::adapters::agents::Agent;
use crate::adapters::config;
use crate::adapters::layout::Layout;
use crate::adapters::lock::ProjectLock;
use crate::adapters::sandbox::Sandbox;
use crate::adapters::suites::TestRunner;
use crate::domain::error::Result;

/// The choices that are made before an [`Orchestrator`] starts.
#[must_use]
pub struct Builder {
    root: PathBuf,
    config_file: Option<PathBuf>,
    host: HostParts,
    purpose: Purpose,
}

impl Builder {
    pub(super) fn new(root: PathBuf) -> Self {
        Self { root, config_file: None, host: HostParts::default(), purpose: Purpose::Host }
    }

    /// Reads this file in place of the project's `specorch.toml`.
    pub fn config_file(self, path: impl Into<PathBuf>) -> Self {
        Self { config_file: Some(path.into()), ..self }
    }

    /// Uses this agent in place of the configured one.
    pub fn agent(mut self, agent: impl Agent + 'static) -> Self {
        self.host.agent = Some(Arc::new(agent));
        self
    }

    /// Uses this runner in place of the project's suites.
    pub fn test_runner(mut self, runner: impl TestRunner + 'static) -> Self {
        self.host.test_runner = Some(Arc::new(runner));
        self
    }

    /// Runs agents and suites under the guardian in this `specorch` program, which ends all their
    /// processes even when the host is killed. Without one, they get process groups, and what a
    /// killed host leaves behind is ended at the next start.
    pub fn guardian(mut self, specorch: impl Into<PathBuf>) -> Self {
        self.host.guardian = Some(specorch.into());
        self
    }

    pub(crate) fn purpose(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }

    /// Takes the project's lock, and starts the actors on the current tokio runtime.
    ///
    /// No task is worked on until [`Orchestrator::run`] or [`Orchestrator::resume`] asks for it.
    pub async fn start(self) -> Result<Orchestrator> {
        Ok(self.start_subscribed().await?.0)
    }

    /// As [`Self::start`], with every event from the first on: recovery has its say at once.
    pub(crate) async fn start_subscribed(self) -> Result<(Orchestrator, Subscription)> {
        let layout = Layout::open(&self.root)?;
        let lock = ProjectLock::acquire(&layout)?;
        Sandbox::sweep(&layout.main_checkout());
        let config = config::load(&layout, self.config_file.as_deref())?;
        let project = Project::open(layout, config.settings, &config.path, self.host).await?;
        project.launcher.sweep().await;
        let (root, events) = Root::start(project, &config.supervisor, self.purpose).await?;
        Ok((Orchestrator::new(root, lock), events))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("root", &self.root).finish_non_exhaustive()
    }
}
