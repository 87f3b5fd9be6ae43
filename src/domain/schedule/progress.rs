//! How far a run has come.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// Completed tasks over all tasks, times 100.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Deserialize, JsonSchema)]
pub struct Progress(f64);

impl Progress {
    /// With nothing to do, all is done.
    pub(crate) fn of(completed: usize, total: usize) -> Self {
        Self(if completed >= total { 100.0 } else { completed as f64 / total as f64 * 100.0 })
    }

    /// The percentage, from 0 to 100.
    pub fn percent(self) -> f64 {
        self.0
    }
}

impl Serialize for Progress {
    /// Writes `100` and not `100.0`, which some clients would not take for the same.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 {
            serializer.serialize_u8(self.0 as u8)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}
