//! One project's settings and adapters, which the actors share and never change.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;

use super::test_runner::{GateRunner, TestProgress};
use crate::adapters::agents::{self, Agent};
use crate::adapters::config;
use crate::adapters::layout::{CONFIG_FILE, CheckoutDir, DEVLOG_FILE, Layout};
use crate::adapters::process::Launcher;
use crate::adapters::prompts;
use crate::adapters::records::Transcripts;
use crate::adapters::sandbox::Sandbox;
use crate::adapters::state_dir::StateDir;
use crate::adapters::suites::{ProjectSuites, TestRunner};
use crate::adapters::webhooks::Webhooks;
use crate::adapters::workspace::Workspace;
use crate::domain::agent::Role;
use crate::domain::error::Result;
use crate::domain::risk::{SensitivePaths, glob_set};
use crate::domain::secrets::Redactor;
use crate::domain::settings::{AgentKind, AgentSettings, Settings};

/// What a host may bring in place of the built-in parts.
#[derive(Clone, Default)]
pub struct HostParts {
    pub agent: Option<Arc<dyn Agent>>,
    pub test_runner: Option<Arc<dyn TestRunner>>,
    pub guardian: Option<PathBuf>,
}

pub struct Project {
    pub layout: Layout,
    pub checkout: CheckoutDir,
    pub settings: Settings,
    pub sensitive: SensitivePaths,
    pub redactor: Redactor,
    pub launcher: Launcher,
    pub sandbox: Sandbox,
    pub state: StateDir,
    pub workspace: Workspace,
    pub test_runner: Arc<dyn TestRunner>,
    pub transcripts: Transcripts,
    pub webhooks: Webhooks,
    host_agent: Option<Arc<dyn Agent>>,
    protected_files: Vec<PathBuf>,
    protected_globs: GlobSet,
}

impl Project {
    pub async fn open(
        layout: Layout,
        settings: Settings,
        config_file: &Path,
        host: HostParts,
    ) -> Result<Self> {
        let redactor = config::redactor(&settings);
        let ledger = layout.state_dir().join("processes");
        let launcher = Launcher::new(host.guardian, Some(ledger), redactor.clone())
            .for_project(layout.project_dir());
        let checkout = layout.main_checkout();
        let sandbox = Sandbox::new(&settings.sandbox, &checkout, config_file);

        let mut protected_files =
            vec![layout.relative(config_file).to_owned(), settings.gate.registry.clone()];
        protected_files.push(CONFIG_FILE.into());
        protected_files.extend(Role::ALL.map(prompts::template_file));
        protected_files.retain(|path| path.is_relative());
        let built_in = || {
            Arc::new(ProjectSuites::new(
                &settings,
                checkout.clone(),
                launcher.clone(),
                sandbox.clone(),
            )) as _
        };
        Ok(Self {
            sensitive: SensitivePaths::new(&settings.decisions)?,
            state: StateDir::new(layout.clone()),
            workspace: Workspace::open(
                layout.clone(),
                checkout.clone(),
                launcher.clone(),
                protected_files.clone(),
            )
            .await?,
            test_runner: host.test_runner.unwrap_or_else(built_in),
            transcripts: Transcripts::new(layout.clone()),
            webhooks: Webhooks::new(&settings.webhooks, redactor.clone()),
            host_agent: host.agent,
            protected_files,
            protected_globs: glob_set(&settings.gate.protected)?,
            layout,
            checkout,
            settings,
            redactor,
            launcher,
            sandbox,
        })
    }

    /// The host's agent, or else the configured one, or else one of the `kind` that a run asks for.
    pub fn agent(&self, kind: Option<AgentKind>) -> Result<Arc<dyn Agent>> {
        if let Some(agent) = &self.host_agent {
            return Ok(Arc::clone(agent));
        }
        let configured = &self.settings.agent;
        let settings = match kind.filter(|kind| *kind != configured.kind) {
            None => configured.clone(),
            Some(kind) if configured.kind == AgentKind::Auto => {
                AgentSettings { kind, ..configured.clone() }
            }
            // Another agent's program, arguments and model would mean nothing to this one.
            Some(kind) => AgentSettings {
                kind,
                command: Vec::new(),
                args: Vec::new(),
                model: None,
                ..configured.clone()
            },
        };
        agents::select(&settings, &self.launcher, self.checkout.path())
    }

    /// What the gates work with.
    pub fn gate_runner(&self, on_progress: Arc<dyn Fn(TestProgress) + Send + Sync>) -> GateRunner {
        GateRunner {
            layout: self.layout.clone(),
            checkout: self.checkout.clone(),
            settings: Arc::new(self.settings.gate.clone()),
            workspace: self.workspace.clone(),
            runner: Arc::clone(&self.test_runner),
            launcher: self.launcher.clone(),
            sandbox: self.sandbox.clone(),
            transcripts: self.transcripts.clone(),
            on_progress,
        }
    }

    /// Whether an attempt may not change this file.
    pub fn is_protected(&self, path: &Path) -> bool {
        self.protected_files.iter().any(|file| file == path)
            || path.ancestors().any(|it| self.protected_globs.is_match(it))
    }

    /// The files that we write about tasks, and commit with them.
    pub fn record_files(&self) -> [&Path; 4] {
        let memory = &self.settings.memory;
        [Path::new(DEVLOG_FILE), &memory.insight_graph, &memory.rationales, &memory.telemetry]
    }
}
