//! The ids of tasks, runs, jobs, records and git objects, each a type of its own.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A task's id, unique in its spec and with no final dot.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct TaskId(Arc<str>);

impl TaskId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for TaskId {
    fn from(id: &str) -> Self {
        Self(id.trim().trim_end_matches('.').into())
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
/// Defines an id that is stored and shown as text.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.to_owned())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

text_id! {
    /// A run. Every id that the run makes starts with it, so no later run repeats one.
    RunId
}
text_id! {
    /// A job. Its commit carries this id, so that a repeat after a crash makes no second one.
    JobId
}
text_id! {
    /// A decision, record, commit or webhook delivery that must exist once, however often the
    /// step that makes it is repeated.
    Key
}
text_id! {
    /// A git commit's hash.
    CommitId
}
text_id! {
    /// A ref or a hash that names the commit with a task's work in it.
    Revision
}

text_id! {
    /// A git tree's hash.
    TreeId
}

impl RunId {
    /// The id of a run that starts at `time`, after the run `previous`.
    pub fn new(time: Timestamp, previous: Option<&Self>) -> Self {
        let number = time.as_millisecond() & 0xff_ffff_ffff;
        // Two runs can start within one millisecond.
        let previous = previous.and_then(|id| i64::from_str_radix(&id.0, 16).ok());
        Self(format!("{:x}", previous.map_or(number, |id| number.max(id.saturating_add(1)))))
    }

    pub fn job(&self, serial: u32) -> JobId {
        JobId(format!("{self}-{serial}"))
    }

    pub fn key(&self, serial: u32) -> Key {
        Key(format!("{self}-{serial}"))
    }

    /// The serial number in an id that this run or one of its jobs made.
    pub fn serial_in(&self, id: &str) -> Option<u32> {
        id.strip_prefix(&self.0)?.strip_prefix('-')?.split('-').next()?.parse().ok()
    }
}

impl JobId {
    pub fn key(&self, serial: u32) -> Key {
        Key(format!("{self}-{serial}"))
    }

    /// When its run started, and its place in that run.
    pub fn order(&self) -> Option<(u64, u32)> {
        let (run, serial) = self.0.split_once('-')?;
        Some((u64::from_str_radix(run, 16).ok()?, serial.parse().ok()?))
    }

    pub fn commit_key(&self) -> Key {
        Key(self.0.clone())
    }
}

impl Key {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
