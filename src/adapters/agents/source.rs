//! Provides the agents for a role: the host's, the configured ones, or the kind that a run asks for.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use futures_util::future::join_all;

use super::Agent;
use super::selection::select;
use crate::adapters::layout::CheckoutDir;
use crate::adapters::process::Launcher;
use crate::domain::agent::Role;
use crate::domain::error::{Error, Result};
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
pub struct Pauses {
    pauses: Arc<Mutex<Vec<(AgentSettings, Pause)>>>,
    /// Each request that waits holds a receiver.
    waiting: watch::Sender<()>,
}

impl Pauses {
    pub fn of(&self, agent: &AgentSettings) -> Option<Pause> {
        self.lock().iter().find(|(it, _)| it.is_same_agent(agent)).map(|(_, pause)| pause.clone())
    }

    /// The agent's pause, if a request is waiting. Any other may be over, as when a plan is upgraded.
    pub fn awaited(&self, agent: &AgentSettings) -> Option<Pause> {
        self.of(agent).filter(|_| self.waiting.receiver_count() > 0)
    }

    /// Counts a request as waiting until the result is dropped.
    pub fn wait(&self) -> watch::Receiver<()> {
        self.waiting.subscribe()
    }

    pub fn set(&self, agent: &AgentSettings, pause: Option<Pause>) {
        let mut pauses = self.lock();
        pauses.retain(|(it, _)| !it.is_same_agent(agent));
        pauses.extend(pause.map(|pause| (agent.clone(), pause)));
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(AgentSettings, Pause)>> {
        self.pauses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The agents that a run would use.
pub struct AgentSummary {
    /// For the line that opens a run.
    pub name: String,
    pub reports_cost: bool,
    pub warnings: Vec<String>,
}

#[derive(PartialEq, Eq)]
enum AgentUse {
    Role(Role),
    Fallback,
}

impl AgentSource {
    /// Fails if the agent that drafts a spec is missing. Starts no process.
    pub fn check_installed(&self, kind: Option<AgentKind>, checkout: &CheckoutDir) -> Result<()> {
        self.build(&self.settings.for_role(Role::WriteSpec, kind), checkout).map(drop)
    }

    /// Fails if a run could not use its agents. A fallback that would fail is only a warning.
    /// Calls no model.
    pub async fn examine(
        &self,
        kind: Option<AgentKind>,
        checkout: &CheckoutDir,
    ) -> Result<AgentSummary> {
        let uses = self.uses(kind);
        // A login does not depend on the model, so each program is asked once.
        let program = |it: &AgentSettings| (it.kind, it.command.clone(), it.args.clone());
        let is_first = |index: usize, settings| {
            !uses[..index].iter().any(|(_, earlier)| program(earlier) == program(settings))
        };
        let examinations = uses.iter().enumerate().map(|(index, (_, settings))| {
            let is_asked = is_first(index, settings);
            async move {
                let agent = self.unwrapped(settings, checkout)?;
                let warnings =
                    if is_asked { agent.examine(checkout.path()).await? } else { Vec::new() };
                Result::Ok((self.wrap(agent), warnings))
            }
        });
        let examined = join_all(examinations.collect::<Vec<_>>()).await;

        let mut summary =
            AgentSummary { name: String::new(), reports_cost: true, warnings: Vec::new() };
        for ((purpose, settings), examined) in uses.iter().zip(examined) {
            let (agent, warnings) = match examined {
                Err(Error { message, hint, .. }) if *purpose == AgentUse::Fallback => {
                    summary.warnings.push(format!("A fallback cannot be used: {message}. {hint}"));
                    continue;
                }
                examined => examined?,
            };
            summary.warnings.extend(warnings);
            summary.reports_cost &= agent.reports_cost();
            let name = agent.name();
            let model = settings.model.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            summary.name += &match purpose {
                AgentUse::Role(Role::Implement) => name.to_owned(),
                AgentUse::Role(role) => format!(", {name}{model} to {}", role.as_str()),
                AgentUse::Fallback => format!(", {name}{model} as a fallback"),
            };
        }
        Ok(summary)
    }

    /// Each distinct agent of a run, with the first thing that it is for.
    fn uses(&self, kind: Option<AgentKind>) -> Vec<(AgentUse, AgentSettings)> {
        let of_role = |role| (AgentUse::Role(role), self.settings.for_role(role, kind));
        let others = [Role::Review, Role::Analyze].map(of_role).into_iter();
        let others = others.chain(self.settings.fallbacks().map(|it| (AgentUse::Fallback, it)));
        let mut uses = vec![of_role(Role::Implement)];
        for (purpose, settings) in others.filter(|_| self.host_agent.is_none()) {
            if !uses.iter().any(|(_, earlier)| earlier.is_same_agent(&settings)) {
                uses.push((purpose, settings));
            }
        }
        uses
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
        Ok(self.wrap(self.unwrapped(settings, checkout)?))
    }

    fn unwrapped(
        &self,
        settings: &AgentSettings,
        checkout: &CheckoutDir,
    ) -> Result<Arc<dyn Agent>> {
        match &self.host_agent {
            Some(agent) => Ok(Arc::clone(agent)),
            None => select(settings, &self.launcher, checkout.path()),
        }
    }

    fn wrap(&self, agent: Arc<dyn Agent>) -> Arc<dyn Agent> {
        self.wrappers.iter().fold(agent, |inner, wrap| wrap(inner))
    }
}
