//! Provides the agents for a role: the host's, the configured ones, or the kind that a run asks for.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Agent;
use super::selection::select;
use crate::adapters::layout::CheckoutDir;
use crate::adapters::process::Launcher;
use crate::domain::agent::Role;
use crate::domain::error::Result;
use crate::domain::fallback::Pause;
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
    pub pauses: Pauses,
}

/// The last pause of each agent that has not answered since. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Pauses(Arc<Mutex<Vec<(AgentSettings, Pause)>>>);

impl Pauses {
    pub fn of(&self, agent: &AgentSettings) -> Option<Pause> {
        self.lock().iter().find(|(it, _)| it.is_same_agent(agent)).map(|(_, pause)| pause.clone())
    }

    pub fn set(&self, agent: &AgentSettings, pause: Option<Pause>) {
        let mut pauses = self.lock();
        pauses.retain(|(it, _)| !it.is_same_agent(agent));
        pauses.extend(pause.map(|pause| (agent.clone(), pause)));
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(AgentSettings, Pause)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The agents that a run would use.
pub struct AgentSummary {
    /// For the line that opens a run.
    pub name: String,
    pub reports_cost: bool,
    pub warnings: Vec<String>,
}

impl AgentSource {
    /// Fails if the agent that drafts a spec is missing. Starts no process.
    pub fn check_installed(&self, kind: Option<AgentKind>, checkout: &CheckoutDir) -> Result<()> {
        self.build(&self.settings.for_role(Role::WriteSpec, kind), checkout).map(drop)
    }

    /// Fails if a run could not use its agents. Calls no model.
    pub async fn examine(
        &self,
        kind: Option<AgentKind>,
        checkout: &CheckoutDir,
    ) -> Result<AgentSummary> {
        let agent = self.build(&self.settings.for_role(Role::Implement, kind), checkout)?;
        Ok(AgentSummary {
            name: agent.name().to_owned(),
            reports_cost: agent.reports_cost(),
            warnings: Vec::new(),
        })
    }

    /// The role's own agent, and then its fallbacks.
    pub fn candidates(&self, role: Role, kind: Option<AgentKind>) -> Vec<AgentSettings> {
        let mut candidates = vec![self.settings.for_role(role, kind)];
        for fallback in self.settings.fallbacks().filter(|_| self.host_agent.is_none()) {
            if !candidates.iter().any(|earlier| earlier.is_same_agent(&fallback)) {
                candidates.push(fallback);
            }
        }
        candidates
    }

    pub fn build(
        &self,
        settings: &AgentSettings,
        checkout: &CheckoutDir,
    ) -> Result<Arc<dyn Agent>> {
        let agent = match &self.host_agent {
            Some(agent) => Arc::clone(agent),
            None => select(settings, &self.launcher, checkout.path())?,
        };
        Ok(self.wrappers.iter().fold(agent, |inner, wrap| wrap(inner)))
    }
}
