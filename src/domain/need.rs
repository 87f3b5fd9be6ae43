//! What only a person can take further.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::decision::Decision;
use super::error::{Error, ErrorCode};
use super::id::TaskId;
use super::options::RunOptions;
use super::text::shell_word;

/// Why a person is needed. The most pressing comes first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NeedKind {
    /// A task waits for a decision.
    Decision,
    /// A task has used up its corrections, or was set aside until a person agrees.
    Blocked,
    /// A task is committed, and waits for a yes to be ticked.
    Held,
    /// A task is for a person to do.
    Manual,
    /// A run was stopped, or cannot continue.
    Halted,
    /// A run had its turn in the queue, and could not start.
    Unstarted,
    /// A person skipped a task, and it is still open.
    Skipped,
}

impl fmt::Display for NeedKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A task or a run that waits for a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Need {
    /// Why a person is needed.
    pub kind: NeedKind,
    /// The spec's name.
    pub spec: String,
    /// The task, unless it is about the whole run.
    pub task_id: Option<TaskId>,
    /// The task's title.
    pub title: String,
    /// What has happened, in one line or a few.
    pub reason: String,
    /// What to do: a manual task's own text, or the cure for an error.
    pub instructions: Option<String>,
    /// The output of the failure that has blocked the task.
    pub output: Option<String>,
    /// The decision, if the task waits for one.
    pub decision: Option<Decision>,
    /// Names this question. An answer that gives it is refused once the question has passed.
    pub question: Option<String>,
    /// The commands that answer it, of which one is to be chosen.
    pub commands: Vec<String>,
    /// The options with which a halted or unstarted run continues.
    pub options: Option<RunOptions>,
}

impl Need {
    pub(crate) fn of_task(kind: NeedKind, spec: &str, task: &TaskId, title: &str) -> Self {
        Self { task_id: Some(task.clone()), title: title.to_owned(), ..Self::new(kind, spec) }
    }

    pub(crate) fn of_run(kind: NeedKind, spec: &str, error: &Error, options: &RunOptions) -> Self {
        // With the limit that is spent, it would halt again at once.
        let raised = |word: &str| match word.split_once('=') {
            Some((flag, _))
                if error.code == ErrorCode::BudgetSpent && error.hint.contains(flag) =>
            {
                format!("{flag}=MORE")
            }
            _ => word.to_owned(),
        };
        let command =
            options.command_line(spec).split(' ').map(raised).collect::<Vec<_>>().join(" ");
        Self {
            reason: error.message.clone(),
            instructions: Some(error.hint.clone()).filter(|hint| !hint.contains(&command)),
            commands: vec![command],
            options: Some(options.clone()),
            ..Self::new(kind, spec)
        }
    }

    pub(crate) fn skipped(spec: &str, task: &TaskId, title: &str) -> Self {
        let need = Self::of_task(NeedKind::Skipped, spec, task, title);
        Self {
            reason: format!("task {task} was skipped, and is still open"),
            commands: vec![need.command("retry", "")],
            ..need
        }
    }

    /// The command `verb` on its task. It names the spec, as another may be running by then.
    pub(crate) fn command(&self, verb: &str, flags: &str) -> String {
        let task = shell_word(self.task_id.as_ref().map_or("", TaskId::as_str));
        format!("specorch {verb} {task}{flags} --spec {}", shell_word(&self.spec))
    }

    fn new(kind: NeedKind, spec: &str) -> Self {
        Self {
            kind,
            spec: spec.to_owned(),
            task_id: None,
            title: String::new(),
            reason: String::new(),
            instructions: None,
            output: None,
            decision: None,
            question: None,
            commands: Vec::new(),
            options: None,
        }
    }
}
