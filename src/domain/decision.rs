//! What a person is asked, and what they can answer.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::id::{Key, TaskId};
use super::text::listed;

/// How much is at stake in a decision.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Easy to undo, and within what the task says.
    Low,
    /// Worth a look, though it lowers no bar.
    Medium,
    /// It may lower the bar.
    High,
    /// Only a person can continue.
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        })
    }
}

/// What calls for a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trigger {
    /// A correction adds a line under a task.
    TaskClarification,
    /// A checkpoint's suite has passed.
    Checkpoint,
    /// A task needs a person.
    ManualTask,
    /// Text is added to the requirements or the design.
    SpecAddition,
    /// A requirement, property or task is rewritten or removed.
    SpecRewrite,
    /// Files are deleted.
    FilesDeleted,
    /// Security-sensitive files change.
    SecurityPath,
    /// Architectural files change.
    ArchitecturePath,
    /// Deployment files change.
    DeploymentPath,
    /// Existing tests now expect something else.
    BehaviourChanged,
    /// Tests that passed are gone, as the spec asks.
    TestsRemoved,
    /// The record of the project from before the task cannot be read.
    ReferenceLost,
}

/// One reason to ask a person. The gravest of a step's concerns sets the decision's severity.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Concern {
    pub trigger: Trigger,
    pub severity: Severity,
    /// One sentence that says what happens.
    pub summary: String,
    /// The files at issue: their diff is shown, and a rejection undoes them.
    pub paths: Vec<PathBuf>,
    /// The tests, requirements, properties or tasks that no longer hold as they did.
    pub breaking: Vec<String>,
}

/// A question that waits for a person, with its impact analysis.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decision {
    /// The id to answer it by. It is never used again in the project.
    pub id: String,
    /// The task that it holds up.
    pub task_id: TaskId,
    /// What calls for it.
    pub trigger: Trigger,
    /// How much is at stake.
    pub severity: Severity,
    /// The risk, from 0 to 100.
    pub risk: u8,
    /// What happens, in a sentence or a few.
    pub summary: String,
    /// The parts that it touches.
    pub affected: Vec<String>,
    /// What no longer holds as it did.
    pub breaking: Vec<String>,
    /// How to take it back.
    pub rollback: String,
    /// The change as a unified diff; empty when nothing changes.
    pub diff: String,
    /// What the review of the work found, each in a sentence.
    #[serde(default)]
    pub findings: Vec<String>,
}

impl Decision {
    /// What it says beyond its summary, with labels. A manual task puts nothing at stake.
    pub(crate) fn facts(&self) -> Vec<(&'static str, String)> {
        if self.trigger == Trigger::ManualTask {
            return Vec::new();
        }
        let unsaid = |items: &[String]| {
            let own_task = format!("task {}", self.task_id);
            listed(items.iter().filter(|it| **it != own_task && !self.summary.contains(*it)), 10)
        };
        let mut facts: Vec<_> = self.findings.iter().map(|it| ("review", it.clone())).collect();
        facts.extend([
            ("severity", format!("{}, risk {} of 100", self.severity, self.risk)),
            ("affected", unsaid(&self.affected)),
            ("breaking", unsaid(&self.breaking)),
            ("rollback", self.rollback.clone()),
        ]);
        facts.retain(|(_, text)| !text.is_empty());
        facts
    }
}

/// What a person can answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Apply it.
    Proceed,
    /// Send the note to the agent.
    Modify,
    /// Undo it and try again.
    Reject,
    /// Leave it pending.
    Defer,
}

/// The way by which a request came in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Door {
    /// A command or a prompt of the process that holds the project.
    CommandLine,
    /// The control socket.
    Socket,
    /// The HTTP API.
    Http,
    /// An embedding program.
    Library,
}

/// Why a correction was made or a decision went as it did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rationale {
    /// The same whenever this rationale is written, so that the record holds it once.
    pub key: Key,
    pub time: Timestamp,
    pub spec: String,
    pub task_id: TaskId,
    /// What was at issue.
    pub subject: String,
    /// What was chosen.
    pub choice: String,
    pub reason: String,
    pub alternatives: Vec<String>,
    /// How the person who chose was connected; none when the orchestrator did.
    pub door: Option<Door>,
}
