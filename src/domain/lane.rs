//! A lane: one of the worktrees in which a run with `--jobs` has its tasks done.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MAX_JOBS: u32 = 64;
/// Tells agents and suites their lane.
pub const LANE_VARIABLE: &str = "SPECORCH_LANE";

/// A lane's number, from 0. A run without lanes works as lane 0.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(transparent)]
pub struct Lane(u32);

impl Lane {
    /// The first `count` lanes.
    pub(crate) fn first(count: u32) -> impl Iterator<Item = Self> {
        (0..count).map(Self)
    }

    /// The value of `SPECORCH_LANE`.
    pub fn number(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
