//! Judges an attempt: by its tests first, and then by its review.
//!
//! [`judge`] is a pure function of a [`Case`] and the test runs so far. When it needs the tests run
//! in an altered copy of the project it says so with [`Halt::Needs`], and is called again.

mod alone;
mod assessment;
mod baseline;
mod behaviour;
mod case;
mod comparison;
mod copies;
mod edits;
mod environment;
mod failures;
mod flaky;
mod frozen;
mod judge;
mod property_runs;
mod red;
mod regressions;
mod report;
mod review;
#[cfg(test)]
mod tests;
mod verdict;
mod warrant;
mod witnesses;

pub use assessment::Assessment;
pub use baseline::{Baseline, RedPolicy};
pub use case::{Case, Demands};
pub use copies::{Facts, Halt, Mix, Patch, Variant};
pub use edits::TestEdits;
pub use environment::check_usable;
pub use failures::failure_of_findings;
pub use flaky::{absolve, rerun_candidates};
pub use frozen::without_files;
pub use judge::{Judged, early_refusal, judge};
pub use report::*;
pub use review::*;
pub use verdict::*;
