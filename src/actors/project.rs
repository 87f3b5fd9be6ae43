//! What a project has once, whichever checkout is worked in.
//!
//! It is used to wire the actors up. Each is given the parts that it needs, and never the whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::test_runner::GateServices;
use crate::adapters::agents::{Agent, AgentSource, WrapAgent};
use crate::adapters::checkout::Checkout;
use crate::adapters::layout::{CONFIG_FILE, CheckoutDir, Layout};
use crate::adapters::process::Launcher;
use crate::adapters::records::Transcripts;
use crate::adapters::sandbox::Sandbox;
use crate::adapters::state_dir::StateDir;
use crate::adapters::suites::{ProjectSuites, TestRunner};
use crate::adapters::workspace::Workspace;
use crate::adapters::{config, prompts};
use crate::domain::agent::Role;
use crate::domain::error::Result;
use crate::domain::managed::ProtectedPaths;
use crate::domain::risk::SensitivePaths;
use crate::domain::secrets::Redactor;
use crate::domain::settings::Settings;

/// Puts a host's own code around a test runner.
pub type WrapTestRunner = Arc<dyn Fn(Arc<dyn TestRunner>) -> Arc<dyn TestRunner> + Send + Sync>;

/// What a host may bring in place of the built-in parts, or around them.
#[derive(Clone, Default)]
pub struct HostParts {
    pub agent: Option<Arc<dyn Agent>>,
    pub agent_wrappers: Vec<WrapAgent>,
    pub test_runner: Option<Arc<dyn TestRunner>>,
    pub test_runner_wrappers: Vec<WrapTestRunner>,
    pub guardian: Option<PathBuf>,
}

pub struct Project {
    pub layout: Layout,
    pub settings: Arc<Settings>,
    pub sensitive: Arc<SensitivePaths>,
    pub redactor: Redactor,
    pub launcher: Launcher,
    pub state: StateDir,
    pub transcripts: Transcripts,
    config_file: PathBuf,
    host: HostParts,
}

impl Project {
    pub fn new(
        layout: Layout,
        settings: Settings,
        config_file: &Path,
        host: HostParts,
    ) -> Result<Self> {
        let redactor = config::redactor(&settings);
        let ledger = layout.state_dir().join("processes");
        let launcher = Launcher::new(host.guardian.clone(), Some(ledger), redactor.clone())
            .for_project(layout.project_dir());
        Ok(Self {
            sensitive: SensitivePaths::new(&settings.decisions)?.into(),
            state: StateDir::new(layout.clone()),
            transcripts: Transcripts::new(layout.clone()),
            config_file: config_file.to_owned(),
            settings: settings.into(),
            layout,
            redactor,
            launcher,
            host,
        })
    }

    /// Opens the working tree in `dir`. It writes nothing.
    pub async fn checkout(&self, dir: CheckoutDir) -> Result<Checkout> {
        let Self { layout, settings, launcher, host, .. } = self;
        let mut protected = vec![layout.relative(&self.config_file).to_owned(), CONFIG_FILE.into()];
        protected.push(settings.gate.registry.clone());
        protected.extend(Role::ALL.map(prompts::template_file));
        protected.retain(|path| path.is_relative());

        let sandbox = Sandbox::new(&settings.sandbox, &dir, &self.config_file);
        let suites = host.test_runner.clone().unwrap_or_else(|| {
            Arc::new(ProjectSuites::new(settings, dir.clone(), launcher.clone(), sandbox.clone()))
        });
        Ok(Checkout {
            files: Workspace::open(
                layout.clone(),
                dir.clone(),
                launcher.clone(),
                protected.clone(),
            )
            .await?,
            suites: host.test_runner_wrappers.iter().fold(suites, |inner, wrap| wrap(inner)),
            protected: ProtectedPaths::new(protected, &settings.gate.protected)?.into(),
            dir,
            sandbox,
        })
    }

    pub fn agents(&self) -> AgentSource {
        AgentSource {
            settings: self.settings.agent.clone().into(),
            launcher: self.launcher.clone(),
            host_agent: self.host.agent.clone(),
            wrappers: self.host.agent_wrappers.clone(),
        }
    }

    pub fn gate_services(&self) -> GateServices {
        GateServices {
            layout: self.layout.clone(),
            settings: self.settings.gate.clone().into(),
            launcher: self.launcher.clone(),
            transcripts: self.transcripts.clone(),
        }
    }
}
