//! What people are told when a run ends or needs one of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::ErrorCode;
use super::report::{Entry, Part, PartKind, Summary};
use super::spec::TaskId;
use super::status::Status;
use super::text::{one_line, plain};

// More would push the other tasks off a phone's screen.
const MAX_ENTRIES: usize = 5;
const MAX_DETAILS: usize = 8;
const MAX_DETAIL_CHARS: usize = 300;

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

impl Occasion {
    pub fn of(status: &Status) -> Self {
        match status.error.as_ref().map(|error| error.code) {
            None => Self::Completed,
            Some(ErrorCode::TaskBlocked) => Self::Blocked,
            Some(ErrorCode::DecisionNeeded) => Self::Waiting,
            Some(_) => Self::Halted,
        }
    }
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
    /// A headline, and then the summary in brief.
    pub message: String,
}

impl Notification {
    /// `status` is that of the run that has ended.
    pub fn new(status: &Status, summary: &Summary) -> Self {
        let event = Occasion::of(status);
        let state = match event {
            Occasion::Completed if status.whole_spec.is_complete() => "is done",
            Occasion::Completed => "has ended",
            Occasion::Blocked => "is blocked",
            Occasion::Waiting => "waits for you",
            Occasion::Halted => "has halted",
        };
        let spec = status.spec.clone().unwrap_or_default();
        let mut lines =
            vec![format!("{} {state}, with {} ticked", one_line(&spec, 100), status.whole_spec)];
        for Part { kind, title, entries } in summary.parts(MAX_ENTRIES) {
            lines.push(format!("{title}:"));
            for Entry { head, lines: mut details, commands } in entries {
                // What was tried is indented, and so is a command's own output.
                details.retain(|line| !line.starts_with(' '));
                details.truncate(if kind == PartKind::WorthALook { 1 } else { MAX_DETAILS });
                let details = details.iter().map(|line| one_line(line, MAX_DETAIL_CHARS));
                lines.push(format!("- {head}"));
                lines.extend(
                    details.chain(commands.into_iter().take(1)).map(|it| format!("  {it}")),
                );
            }
        }
        lines.extend(summary.spending());
        lines.push("`specorch report` has more, and `specorch ui` shows it.".to_owned());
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
