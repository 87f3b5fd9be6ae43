//! What people are told when a run ends or needs one of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Error, ErrorCode};
use super::spec::TaskId;
use super::status::Status;
use super::text::{counted, listed, one_line, plain, shell_word};

/// Why people are told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    /// All that was asked is done.
    Completed,
    /// A task is blocked.
    Blocked,
    /// A task waits for a decision, is held or is manual.
    Waiting,
    /// The run was stopped, spent its budget, or cannot continue.
    Halted,
}

/// What `notify.command` reads on stdin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    /// Why it is sent.
    pub event: Occasion,
    /// The spec's name.
    pub spec: String,
    /// The first task that needs a person, if one does.
    pub task_id: Option<TaskId>,
    /// A headline, then the reasons and the next step.
    pub message: String,
}

impl Notification {
    pub fn of(status: &Status) -> Self {
        let (event, state) = match status.error.as_ref().map(|error| error.code) {
            None => (Occasion::Completed, "is done"),
            Some(ErrorCode::TaskBlocked) => (Occasion::Blocked, "is blocked"),
            Some(ErrorCode::DecisionNeeded) => (Occasion::Waiting, "waits for you"),
            Some(_) => (Occasion::Halted, "has halted"),
        };
        let spec = status.spec.clone().unwrap_or_default();
        let (done, total) = (status.completed_count, counted(status.total_count, "task"));
        let mut lines =
            vec![format!("{} {state}, with {done} of {total} ticked", one_line(&spec, 100))];
        // Attempts and the like are indented, and would push the other tasks off a phone's screen.
        let brief = |error: &Error| {
            let is_detail = |line: &&str| event != Occasion::Halted && line.starts_with(' ');
            error.message.lines().filter(|line| !is_detail(line)).collect::<Vec<_>>().join("\n")
        };
        lines.extend(status.error.iter().map(brief));
        if event == Occasion::Halted {
            for (label, tasks) in [("Blocked", &status.blocked_tasks), ("Held", &status.held_tasks)]
            {
                lines
                    .extend((!tasks.is_empty()).then(|| format!("{label}: {}", listed(tasks, 20))));
            }
        }
        if !status.skipped_tasks.is_empty() {
            lines.push(format!("Skipped, and still open: {}", listed(&status.skipped_tasks, 20)));
        }
        lines.extend(status.branch.iter().map(|branch| format!("Branch: {branch}")));
        lines.extend(status.pull_request.iter().map(|address| format!("Pull request: {address}")));
        lines.push(match &status.error {
            Some(error) => format!("Next: {}", error.hint),
            None => format!("Next: see the evidence with `specorch report {}`.", shell_word(&spec)),
        });
        let asked = status.decisions.first().map(|decision| &decision.task_id);
        let task_id =
            status.failed_task.as_ref().or(asked).or(status.current_task.as_ref()).cloned();
        Self { event, spec, task_id, message: plain(&lines.join("\n")) }
    }

    /// The one that `doctor --notify` sends.
    pub fn sample(spec: &str) -> Self {
        let message =
            "This is a test from specorch\nYou will be told here when a run ends or needs you.";
        Self {
            event: Occasion::Completed,
            spec: spec.to_owned(),
            task_id: None,
            message: message.into(),
        }
    }

    /// The message's first line, and the rest.
    pub fn title_and_body(&self) -> (&str, &str) {
        self.message.split_once('\n').unwrap_or((&self.message, ""))
    }
}
