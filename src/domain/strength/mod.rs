//! Test strength: whether a task's tests fail when its code is broken on purpose.

mod called;
mod mutants;
mod targets;
#[cfg(test)]
mod tests;
mod trial;

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use targets::{Mutants, TestText, can_be_mutated};
pub use trial::{MutantRun, MutationTrial, OwnTest};

use super::text::counted;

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

impl TestStrength {
    pub(crate) fn summary(&self) -> String {
        format!(
            "The task's tests caught {} of {}",
            self.caught,
            counted(self.tried as usize, "mutant")
        )
    }

    /// The survivors, as a list in markdown.
    pub(crate) fn survivor_list(&self) -> String {
        let others = ((self.tried - self.caught) as usize).saturating_sub(self.survivors.len());
        let more = (others > 0).then(|| format!("- and {others} more\n"));
        self.survivors.iter().map(|it| format!("- {it}\n")).chain(more).collect()
    }

    pub(crate) fn reaches(&self, per_cent: u32) -> bool {
        u64::from(self.caught) * 100 >= u64::from(self.tried) * u64::from(per_cent)
    }
}

/// Why a task's tests were tried on no mutant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unmeasured {
    Off,
    Language,
    FailsInCopy,
    NoMutant,
    OutOfTime,
}

impl fmt::Display for Unmeasured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self {
            Self::Off => "gate.strength is off",
            Self::Language => "only Python, JavaScript, TypeScript, Go and Rust can be mutated",
            Self::FailsInCopy => {
                "the task's tests do not pass by themselves in a copy of the project"
            }
            Self::NoMutant => "no mutant of the code under these tests could be built and loaded",
            Self::OutOfTime => "the time in gate.strength ran out first",
        };
        write!(f, "Test strength was not measured: {why}.")
    }
}
