//! The one error type: a cause, and what to do next.

use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::diagnostic::Diagnostic;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done, and the next step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// The kind of error, for programs.
    pub code: ErrorCode,
    /// The cause, for people.
    pub message: String,
    /// What to do next.
    pub hint: String,
    /// The lines of a spec or configuration file that are at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// An argument or a request's body cannot be used.
    InvalidRequest,
    /// `specorch.toml` or a prompt template cannot be used.
    InvalidConfig,
    /// The spec cannot be run.
    InvalidSpec,
    /// The test registry is malformed.
    InvalidRegistry,
    /// No such spec, task, decision, actor, method or route.
    NotFound,
    /// The request does not fit the run's state, or the name is taken.
    Conflict,
    /// The token is missing or wrong.
    Unauthorized,
    /// The caller may not make this request.
    Forbidden,
    /// The route does not take this HTTP method.
    MethodNotAllowed,
    /// The request is past a size limit.
    TooLarge,
    /// The client has made too many requests.
    RateLimited,
    /// No answer came in time.
    Timeout,
    /// A task has used up its corrections.
    TaskBlocked,
    /// The run waits for a person's decision.
    DecisionNeeded,
    /// A cost, token or time budget is spent.
    BudgetSpent,
    /// A person stopped the run.
    Stopped,
    /// The agent is missing, not logged in or out of credit.
    AgentUnavailable,
    /// The agent's own permissions keep it from editing.
    AgentDenied,
    /// Tests fail before the first task.
    RedBaseline,
    /// The project has tests, but no suite that can be run.
    NoSuite,
    /// A suite's `prepare` command failed.
    PrepareFailed,
    /// The sandbox is required and missing, or keeps the tests from working.
    Sandbox,
    /// Tracked files have uncommitted changes.
    DirtyTree,
    /// Another process holds the project.
    ProjectLocked,
    /// The request needs a service, and none is running.
    NoService,
    /// Stored data comes from a newer release.
    NewerFormat,
    /// A file could not be read or written.
    Io,
    /// Git failed.
    Git,
    /// An actor failed more often than its supervisor allows.
    RestartLimit,
    /// A fault in specorch itself.
    Internal,
}

impl ErrorCode {
    /// The exit code of a command that ends with this error.
    pub fn exit_code(self) -> u8 {
        use ErrorCode::*;
        match self {
            TaskBlocked => 1,
            InvalidRequest | InvalidConfig | InvalidSpec | InvalidRegistry | NotFound
            | Conflict | MethodNotAllowed | TooLarge => 2,
            DecisionNeeded | BudgetSpent | Stopped => 3,
            Unauthorized | Forbidden | RateLimited | Timeout | AgentUnavailable | AgentDenied
            | RedBaseline | NoSuite | PrepareFailed | Sandbox | DirtyTree | ProjectLocked
            | NoService | NewerFormat | Io | Git | RestartLimit | Internal => 4,
        }
    }
}

impl Error {
    /// An error with its cause and the next step.
    pub fn new(code: ErrorCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into(), diagnostics: Vec::new() }
    }

    pub(crate) fn with_diagnostics(self, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, ..self }
    }

    /// A failed file operation; `action` is a verb such as "write".
    pub(crate) fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        let hint = match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "Free some disk space, then run the command again."
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "Check the permissions of the file and its folder, then run the command again."
            }
            _ => "Check the path, then run the command again.",
        };
        Self::new(ErrorCode::Io, format!("cannot {action} {}: {cause}", path.display()), hint)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        let hint = "This is a fault in specorch. Run the command again; the run resumes.";
        Self::new(ErrorCode::Internal, message, hint)
    }
}
