//! What can go wrong in building, starting and using a tree.

use std::time::Duration;

use thiserror::Error;

/// An error in the description of a tree.
#[derive(Debug, Clone, PartialEq, Eq, Error)]
#[error("{}: supervisor `{supervisor}`: {message}", kind.code())]
#[non_exhaustive]
pub struct SpecError {
    /// Which rule is broken.
    pub kind: SpecErrorKind,
    /// The name of the supervisor at fault.
    pub supervisor: String,
    /// What was found, and what is allowed.
    pub message: String,
}

/// The rules that the description of a tree can break.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpecErrorKind {
    /// E0018: a configured child has no start function.
    NoStartFunction,
    /// E0019: the strategy is unknown. Only a configuration file can say this.
    Strategy,
    /// E0020: the restart type is unknown, or is one that the child cannot have.
    Restart,
    /// E0021: the shutdown timeout is not positive.
    Shutdown,
    /// E0022: two children have one name.
    DuplicateChild,
    /// E0023: the restart limits are out of range.
    Limits,
    /// E0024: `simple_one_for_one` without exactly one template, or a template without it.
    Template,
}

impl SpecErrorKind {
    /// The stable code, as in `E0022`.
    pub const fn code(self) -> &'static str {
        match self {
            Self::NoStartFunction => "E0018",
            Self::Strategy => "E0019",
            Self::Restart => "E0020",
            Self::Shutdown => "E0021",
            Self::DuplicateChild => "E0022",
            Self::Limits => "E0023",
            Self::Template => "E0024",
        }
    }
}

/// A child could not be started.
#[derive(Debug, Clone, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum StartError {
    /// Its start function or its `pre_start` failed.
    #[error("`{child}` failed to start: {error}")]
    Failed {
        /// The child's name, after those of any nested supervisors, as in `outer/inner`.
        child: String,
        /// The text of the error or panic.
        error: String,
    },
    /// The supervisor of a [`Pool`](super::Pool) did not answer.
    #[error("cannot reach the supervisor: {0}")]
    Unreachable(#[from] CallError),
}

/// A call got no reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum CallError {
    /// The deadline passed. The request may still be carried out.
    #[error("the actor did not answer within {0:?}")]
    Timeout(Duration),
    /// The actor has ended, and will not be restarted.
    #[error("the actor has ended and will not be restarted")]
    Gone,
    /// The actor is still running, but dropped the reply port.
    #[error("the actor dropped the request without an answer")]
    Unanswered,
}

/// A message was not delivered, because the actor is not currently running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
#[error("the actor is not running")]
#[non_exhaustive]
pub struct SendError;

/// No running or restarting child has the name that was asked for.
#[derive(Debug, Clone, PartialEq, Eq, Error)]
#[error("no running actor is named `{name}`")]
#[non_exhaustive]
pub struct NoSuchChild {
    /// The name that was asked for.
    pub name: String,
}
