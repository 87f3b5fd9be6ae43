//! A correction to a spec.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The extent of a change to a spec, which decides whether a person is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpecEditKind {
    /// A line under a task.
    Clarification,
    /// New text in the requirements or the design; the old text is unchanged.
    Addition,
    /// Existing text is changed or removed.
    Rewrite,
}

/// A change inside one section of one spec file that keeps the spec valid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpecEdit {
    pub file: PathBuf,
    pub nature: SpecEditKind,
    /// The task, requirement or property that it changes, as in "Property 3".
    pub section: String,
    pub find: String,
    pub replace: String,
    /// The change as a unified diff.
    pub diff: String,
}

impl SpecEdit {
    /// The line that a clarification adds, without its indentation.
    pub fn clarification(&self) -> Option<String> {
        let line = self.replace.lines().next_back()?;
        (self.nature == SpecEditKind::Clarification).then(|| line.trim().to_owned())
    }
}
