//! A spec: its model, and how it is read and edited.
//!
//! `formats` has one file for each tool, which reads its task file as a `list` of checkboxes or as
//! a `plan`. Both rest on `outline`, which finds code, comments and headings.

mod authorship;
mod checkbox;
mod correction;
mod criteria;
mod dependencies;
mod digest;
mod drift;
mod edit;
mod fields;
mod formats;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod kinds;
mod label;
mod limits;
mod line;
mod list;
mod lookalikes;
mod marker;
mod marks;
mod merge;
mod model;
mod normalise;
mod outline;
mod panics;
mod parallel;
mod parse;
mod plan;
mod problem;
mod progress;
mod properties;
mod references;
mod requirements;
mod restore;
mod sections;
mod source;
mod tasks;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod ticking;
mod tree;
mod words;

pub use authorship::{Author, Authorship};
pub use correction::{CorrectionError, plan_correction};
pub use criteria::{Criteria, IndexedCriterion};
pub use digest::{TaskDigests, TextDigest};
pub use drift::unusable;
pub use edit::{SpecEdit, SpecEditKind};
pub use formats::{
    KIRO_SPECS, Precedence, ProjectFiles, TASKS_FILE, in_usual_place, numbers_in, spec_roots,
    specs_at, specs_in,
};
pub use limits::{MAX_FILE_BYTES, check_plan_size, decode};
pub(crate) use line::split_hashes;
pub use marker::Splice;
pub use merge::{FileEdit, Merged, Versions};
pub use model::*;
pub use panics::silence_expected_panics;
pub use progress::PROGRESS_DIR;
pub use sections::{Section, sections};
pub use source::{ChangedFile, SpecFile, SpecSource};
