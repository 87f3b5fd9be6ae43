//! A spec: its model, and how it is read and edited.
//!
//! Parsing has four layers: `outline` finds code, comments and headings, `checkbox` and `label`
//! parse one line, `tree` and `tasks` build the task tree, and `references`, `dependencies` and
//! `kinds` interpret each task's text.

mod authorship;
mod checkbox;
mod correction;
mod criteria;
mod dependencies;
mod digest;
mod drift;
mod edit;
mod fields;
mod kinds;
mod label;
mod limits;
mod line;
mod lookalikes;
mod marker;
mod merge;
mod model;
mod normalise;
mod outline;
mod panics;
mod parallel;
mod parse;
mod problem;
mod properties;
mod references;
mod requirements;
mod sections;
mod tasks;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod tree;
mod words;

pub use authorship::{Author, Authorship};
pub use correction::plan_correction;
pub use criteria::{Criteria, IndexedCriterion};
pub use digest::{TaskDigests, TextDigest};
pub use drift::unusable;
pub use edit::{SpecEdit, SpecEditKind};
pub use limits::{MAX_FILE_BYTES, decode};
pub use marker::Splice;
pub use merge::{FileEdit, Merged, Versions};
pub use model::*;
pub use panics::silence_expected_panics;
pub use sections::{Section, sections};
