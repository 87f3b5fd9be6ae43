//! What a project has once, whichever checkout is worked in.
//!
//! It is used to wire the actors up. Each is given the parts that it needs, and never the whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkout_opener::{CheckoutOpener, WrapTestRunner};
use super::checkouts::Checkouts;
use super::test_runner::GateServices;
use crate::adapters::agents::{Agent, AgentSource, Pauses, WrapAgent};
use crate::adapters::config;
use crate::adapters::git::configured_credentials;
use crate::adapters::layout::Layout;
use crate::adapters::notify::Notifier;
use crate::adapters::process::Launcher;
use crate::adapters::records::Transcripts;
use crate::adapters::state_dir::StateDir;
use crate::adapters::suites::TestRunner;
use crate::domain::error::Result;
use crate::domain::risk::SensitivePaths;
use crate::domain::secrets::Redactor;
use crate::domain::settings::Settings;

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
    agent_pauses: Pauses,
}

impl Project {
    pub async fn new(
        layout: Layout,
        settings: Settings,
        config_file: &Path,
        host: HostParts,
    ) -> Result<Self> {
        let redactor =
            config::redactor(&settings).with(configured_credentials(layout.project_dir()).await);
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
            agent_pauses: Pauses::default(),
        })
    }

    /// Writes nothing.
    pub async fn checkouts(&self) -> Result<Checkouts> {
        let opener = CheckoutOpener {
            layout: self.layout.clone(),
            settings: Arc::clone(&self.settings),
            launcher: self.launcher.clone(),
            config_file: self.config_file.clone(),
            test_runner: self.host.test_runner.clone(),
            test_runner_wrappers: self.host.test_runner_wrappers.clone(),
        };
        Checkouts::open(opener, self.state.clone()).await
    }

    pub fn agents(&self) -> AgentSource {
        AgentSource {
            settings: self.settings.agent.clone().into(),
            launcher: self.launcher.clone(),
            host_agent: self.host.agent.clone(),
            wrappers: self.host.agent_wrappers.clone(),
            pauses: self.agent_pauses.clone(),
        }
    }

    pub fn notifier(&self) -> Notifier {
        Notifier::new(
            &self.settings.notify,
            self.launcher.clone(),
            self.layout.project_dir().into(),
        )
    }

    pub fn gate_services(&self) -> GateServices {
        GateServices {
            layout: self.layout.clone(),
            settings: self.settings.gate.clone().into(),
            devlog: self.settings.memory.devlog.clone(),
            launcher: self.launcher.clone(),
            transcripts: self.transcripts.clone(),
        }
    }
}
