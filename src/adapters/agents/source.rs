//! Provides the agent for a call: the host's, the configured one, or the kind that a run asks for.

use std::sync::Arc;

use super::Agent;
use super::selection::select;
use crate::adapters::layout::CheckoutDir;
use crate::adapters::process::Launcher;
use crate::domain::error::Result;
use crate::domain::settings::{AgentKind, AgentSettings};

/// Puts a host's own code around an agent.
pub type WrapAgent = Arc<dyn Fn(Arc<dyn Agent>) -> Arc<dyn Agent> + Send + Sync>;

#[derive(Clone)]
pub struct AgentSource {
    pub settings: Arc<AgentSettings>,
    pub launcher: Launcher,
    /// Replaces every built-in agent.
    pub host_agent: Option<Arc<dyn Agent>>,
    /// Innermost first.
    pub wrappers: Vec<WrapAgent>,
}

/// The agents that a run would use.
pub struct AgentSummary {
    /// For the line that opens a run.
    pub name: String,
    pub reports_cost: bool,
    pub warnings: Vec<String>,
}

impl AgentSource {
    /// Starts no process.
    pub fn check_installed(&self, kind: Option<AgentKind>, checkout: &CheckoutDir) -> Result<()> {
        self.select(kind, checkout).map(drop)
    }

    /// Fails if a run could not use its agents. Calls no model.
    pub async fn examine(
        &self,
        kind: Option<AgentKind>,
        checkout: &CheckoutDir,
    ) -> Result<AgentSummary> {
        let agent = self.select(kind, checkout)?;
        Ok(AgentSummary {
            name: agent.name().to_owned(),
            reports_cost: agent.reports_cost(),
            warnings: Vec::new(),
        })
    }

    pub fn select(
        &self,
        kind: Option<AgentKind>,
        checkout: &CheckoutDir,
    ) -> Result<Arc<dyn Agent>> {
        let agent = match &self.host_agent {
            Some(agent) => Arc::clone(agent),
            None => select(&self.settings_for(kind), &self.launcher, checkout.path())?,
        };
        Ok(self.wrappers.iter().fold(agent, |inner, wrap| wrap(inner)))
    }

    fn settings_for(&self, kind: Option<AgentKind>) -> AgentSettings {
        let configured = AgentSettings::clone(&self.settings);
        match kind.filter(|kind| *kind != configured.kind) {
            None => configured,
            Some(kind) if configured.kind == AgentKind::Auto => {
                AgentSettings { kind, ..configured }
            }
            // Another agent's program, arguments and model would mean nothing to this one.
            Some(kind) => AgentSettings {
                kind,
                command: Vec::new(),
                args: Vec::new(),
                model: None,
                ..configured
            },
        }
    }
}
