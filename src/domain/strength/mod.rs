//! Test strength: whether a task's tests fail when its code is broken on purpose.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many mutants, which are deliberate faults in a task's code, its tests caught.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestStrength {
    /// The mutants on which a test failed or hung.
    pub caught: u32,
    /// The mutants that the tests ran on. One that did not build or load is not among them.
    pub tried: u32,
    /// The first few mutants on which every test passed.
    #[serde(default)]
    pub survivors: Vec<Survivor>,
}

/// A mutant that no test noticed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Survivor {
    /// The file that was changed, relative to the project root.
    pub file: PathBuf,
    /// The line, counted from 1.
    pub line: usize,
    /// What was done there, as in "`<` became `>=`".
    pub change: String,
}

impl fmt::Display for Survivor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file.display(), self.line, self.change)
    }
}
