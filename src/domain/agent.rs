//! What an agent is asked for, and how a call to it can end.

use std::fmt;
use std::ops::AddAssign;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::Error;

/// What an agent is called for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Do a task.
    Implement,
    /// Write the failing tests of a task.
    WriteTests,
    /// Draft a spec.
    WriteSpec,
    /// Find the root cause of a failure, changing nothing.
    Analyze,
    /// Judge a task's work, changing nothing.
    Review,
}

impl Role {
    /// The value of `SPECORCH_ROLE`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Implement => "implement",
            Self::WriteTests => "write-tests",
            Self::WriteSpec => "write-spec",
            Self::Analyze => "analyze",
            Self::Review => "review",
        }
    }

    /// Whether the agent may change nothing in this role.
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Analyze | Self::Review)
    }
}

/// What agent calls have used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: u64,
    /// Tokens written.
    pub output_tokens: u64,
    /// The cost in US dollars, where the agent reports one.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// Tokens read and written.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        if let Some(cost) = other.cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0) {
            self.cost_usd = Some(self.cost_usd.unwrap_or(0.0) + cost);
        }
    }
}

/// Why a call counts as a failed attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentFault {
    /// It exited with an error, or died.
    Crashed,
    /// It ran past its deadline.
    TimedOut,
    /// It printed nothing for too long.
    Silent,
    /// The conversation outgrew the model's context.
    ContextTooLong,
}

impl fmt::Display for AgentFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Crashed => "the agent failed",
            Self::TimedOut => "the agent timed out",
            Self::Silent => "the agent timed out in silence",
            Self::ContextTooLong => "the agent's context grew too long",
        })
    }
}

/// How a call to an agent ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum AgentOutcome {
    /// It came to its end, with this final message. That alone ticks nothing.
    Finished(String),
    /// It came to its end with this message, but its own permissions refused an edit. The error
    /// names the setting to change, and stops the run if the attempt changed nothing.
    Denied(String, Error),
    /// The attempt failed, for this reason and with these details.
    Failed(AgentFault, String),
    /// It met a rate or usage limit, which lifts at this time if that is known.
    Limited(Option<Timestamp>, String),
    /// It is missing, not logged in or out of credit, so the run stops.
    Unavailable(Error),
    /// The call was cancelled.
    Cancelled,
}

/// How a call to an agent ended, and what it used.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AgentReply {
    /// How it ended.
    pub outcome: AgentOutcome,
    /// What it used.
    pub usage: Usage,
}

impl From<AgentOutcome> for AgentReply {
    fn from(outcome: AgentOutcome) -> Self {
        Self { outcome, usage: Usage::default() }
    }
}
