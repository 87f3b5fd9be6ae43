//! Restart strategies, restart types, shutdown policies and exit reasons.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;

/// Which children are restarted when one of them must be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Strategy {
    /// Only that child.
    #[default]
    OneForOne,
    /// All of them.
    OneForAll,
    /// That child and those declared after it.
    RestForOne,
    /// Only that child. All children are started on demand through a [`Pool`](super::Pool).
    SimpleOneForOne,
}

/// After which exits a child is restarted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Restart {
    /// Always.
    #[default]
    Permanent,
    /// After an [abnormal](ExitReason::is_abnormal) exit.
    Transient,
    /// Never; the supervisor removes the child.
    Temporary,
}

impl Restart {
    pub(super) fn is_due_after(self, reason: &ExitReason) -> bool {
        match self {
            Self::Permanent => true,
            Self::Transient => reason.is_abnormal(),
            Self::Temporary => false,
        }
    }
}

/// How a supervisor stops a child.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shutdown {
    /// Ask it to stop, and kill it if it has not after this long.
    Timeout(Duration),
    /// Kill it without asking.
    BrutalKill,
    /// Ask it to stop, and wait. The default for a supervisor, whose children have timeouts.
    Infinity,
}

impl Default for Shutdown {
    fn default() -> Self {
        Self::Timeout(Duration::from_secs(5))
    }
}

/// The stop reason with which a supervisor asks a child to stop.
pub(super) const SHUTDOWN: &str = "shutdown";

/// Why an actor ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExitReason {
    /// It was drained, or stopped with no reason or with `"normal"`.
    Normal,
    /// It stopped with `"shutdown"`, or with `"shutdown: DETAIL"` as a supervisor that gives up does.
    Shutdown(Option<String>),
    /// It was killed, or its task was cancelled.
    Killed,
    /// It panicked, returned an error, failed to start, or stopped with any other reason.
    Failed(String),
}

impl ExitReason {
    /// Whether a [transient](Restart::Transient) child is restarted after this.
    pub fn is_abnormal(&self) -> bool {
        matches!(self, Self::Killed | Self::Failed(_))
    }

    /// Ractor reports a kill as an ordinary termination, which only its reason tells apart.
    pub(super) fn of_termination(reason: Option<&str>) -> Self {
        match reason {
            None | Some("normal" | "Drained") => Self::Normal,
            Some("killed" | "actor_task_cancelled") => Self::Killed,
            Some(SHUTDOWN) => Self::Shutdown(None),
            Some(other) => match other.strip_prefix("shutdown:") {
                Some(detail) => Self::Shutdown(Some(detail.trim_start().to_owned())),
                None => Self::Failed(other.to_owned()),
            },
        }
    }
}

impl fmt::Display for ExitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Normal => f.write_str("normal"),
            Self::Shutdown(None) => f.write_str(SHUTDOWN),
            Self::Shutdown(Some(detail)) => write!(f, "{SHUTDOWN}: {detail}"),
            Self::Killed => f.write_str("killed"),
            Self::Failed(error) => f.write_str(error),
        }
    }
}
