//! The one error type: a cause, and what to do next.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::diagnostic::Diagnostic;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done, and the next step.
///
/// [`source`](std::error::Error::source) gives the underlying error, if there is one. It is not
/// serialized, and takes no part in comparisons.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    #[serde(skip)]
    pub(crate) source: ErrorSource,
}

/// The underlying error. It is never changed, so sharing it across a panic is safe.
#[derive(Debug, Clone, Default)]
pub(crate) struct ErrorSource(Option<Arc<AssertUnwindSafe<Box<DynError>>>>);

type DynError = dyn std::error::Error + Send + Sync;

impl PartialEq for ErrorSource {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for ErrorSource {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.0.as_ref().map(|source| &*source.0 as _)
    }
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
        let (message, hint) = (message.into(), hint.into());
        Self { code, message, hint, diagnostics: Vec::new(), source: ErrorSource::default() }
    }

    /// Sets the underlying error, which [`source`](std::error::Error::source) then gives.
    pub fn with_source(self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { source: ErrorSource(Some(Arc::new(AssertUnwindSafe(source.into())))), ..self }
    }

    pub(crate) fn with_diagnostics(self, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, ..self }
    }

    /// A failed file operation; `action` is a verb such as "write".
    pub(crate) fn io(action: &str, path: &Path, cause: io::Error) -> Self {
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
            .with_source(cause)
    }

    /// Work that was cancelled. The run repeats it, or halts if that was asked for.
    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorCode::Stopped, "the work was stopped", "Run the command again.")
    }

    /// A request that does not fit the current state.
    pub(crate) fn conflict(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorCode::Conflict, message, hint)
    }

    /// A failure that should never happen; `action` is a phrase such as "encode the state".
    pub(crate) fn unexpected(action: &str, cause: impl Into<Box<DynError>>) -> Self {
        let cause = cause.into();
        Self::internal(format!("cannot {action}: {cause}")).with_source(cause)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        let hint = "This is a bug in specorch. Run the command again; the run resumes.";
        Self::new(ErrorCode::Internal, message, hint)
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn the_cause_is_the_source_and_stays_out_of_the_json() {
        let error = Error::io("read", Path::new("a"), io::ErrorKind::NotFound.into());
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::NotFound));
        let json = serde_json::to_value(&error).unwrap();
        assert_eq!(
            json.as_object().unwrap().keys().collect::<Vec<_>>(),
            ["code", "message", "hint"]
        );
        assert_eq!(serde_json::from_value::<Error>(json).unwrap(), error);
    }
}
