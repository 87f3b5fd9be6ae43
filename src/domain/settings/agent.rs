//! The `[agent]` table, and the agents that its subtables derive from it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::minutes;
use crate::domain::agent::Role;

/// The supported coding agents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentKind {
    /// The first one that is installed.
    #[default]
    Auto,
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// opencode.
    Opencode,
    /// Any program that speaks the Agent Client Protocol.
    Acp,
    /// Any program that takes a prompt on stdin.
    Command,
    /// GitHub Copilot CLI.
    Copilot,
    /// Cursor's CLI.
    Cursor,
}

/// Which commands an agent may run while it does a task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Permissions {
    /// Any that is not denied.
    #[default]
    Shell,
    /// Only those of well-known toolchains, and the suites'.
    Listed,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub kind: AgentKind,
    /// Empty means the kind's usual program.
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub model: Option<String>,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    /// The first wait after an outage, or after a limit with no stated end.
    pub retry_delay: Duration,
    pub permissions: Permissions,
    /// Beginnings of commands.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// Whether the agent's own sandbox is turned on.
    pub sandbox: bool,
    pub implement: AgentOverrides,
    pub review: AgentOverrides,
    pub analyze: AgentOverrides,
    pub plan: AgentOverrides,
    pub fallback: Vec<AgentOverrides>,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self {
            kind: AgentKind::Auto,
            command: Vec::new(),
            args: Vec::new(),
            model: None,
            timeout: minutes(30),
            idle_timeout: minutes(10),
            retry_delay: Duration::from_secs(5),
            permissions: Permissions::Shell,
            allow: Vec::new(),
            deny: Vec::new(),
            sandbox: true,
            implement: AgentOverrides::default(),
            review: AgentOverrides::default(),
            analyze: AgentOverrides::default(),
            plan: AgentOverrides::default(),
            fallback: Vec::new(),
        }
    }
}

/// The keys in which a role's agent, or a fallback, differs from `[agent]`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentOverrides {
    pub kind: Option<AgentKind>,
    pub command: Option<Vec<String>>,
    pub args: Option<Vec<String>>,
    pub model: Option<String>,
    pub timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub retry_delay: Option<Duration>,
    pub permissions: Option<Permissions>,
    pub allow: Option<Vec<String>>,
    pub deny: Option<Vec<String>>,
    pub sandbox: Option<bool>,
}

impl AgentSettings {
    /// The agent for `role`. `kind` is the one that the run asks for, if any.
    pub fn for_role(&self, role: Role, kind: Option<AgentKind>) -> Self {
        let configured = self.with(match role {
            Role::Implement | Role::WriteTests => &self.implement,
            Role::Review => &self.review,
            Role::Analyze => &self.analyze,
            Role::WriteSpec | Role::Plan => &self.plan,
        });
        match kind {
            None => configured,
            // Under `auto`, the other keys were written for whichever agent is used.
            Some(kind) if configured.kind == AgentKind::Auto => Self { kind, ..configured },
            Some(kind) if kind == self.kind && kind != configured.kind => {
                self.with(&AgentOverrides::default())
            }
            Some(kind) => {
                configured.with(&AgentOverrides { kind: Some(kind), ..Default::default() })
            }
        }
    }

    pub fn fallbacks(&self) -> impl Iterator<Item = Self> {
        self.fallback.iter().map(|overrides| self.with(overrides))
    }

    /// Whether both call the same model in the same way, and so meet the same limits.
    pub fn is_same_agent(&self, other: &Self) -> bool {
        (self.kind, &self.command, &self.args, &self.model)
            == (other.kind, &other.command, &other.args, &other.model)
    }

    /// One agent, with no subtables.
    fn with(&self, overrides: &AgentOverrides) -> Self {
        let own = overrides.clone();
        let kind = own.kind.unwrap_or(self.kind);
        // One agent's program, arguments and model mean nothing to another.
        let program = if kind == self.kind { self } else { &Self::default() };
        Self {
            kind,
            command: own.command.unwrap_or_else(|| program.command.clone()),
            args: own.args.unwrap_or_else(|| program.args.clone()),
            model: own.model.or_else(|| program.model.clone()),
            timeout: own.timeout.unwrap_or(self.timeout),
            idle_timeout: own.idle_timeout.unwrap_or(self.idle_timeout),
            retry_delay: own.retry_delay.unwrap_or(self.retry_delay),
            permissions: own.permissions.unwrap_or(self.permissions),
            allow: own.allow.unwrap_or_else(|| self.allow.clone()),
            deny: own.deny.unwrap_or_else(|| self.deny.clone()),
            sandbox: own.sandbox.unwrap_or(self.sandbox),
            ..Self::default()
        }
    }
}
