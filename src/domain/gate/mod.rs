//! Judges an attempt: by its tests first, and then by its review.
//!
//! [`judge`] is a pure function of a [`GateInput`] and the test runs so far. When it needs the
//! tests run in a modified copy of the project, it returns [`GateStop::Needs`] and is called again
//! with those results.

mod assessment;
mod baseline;
mod behaviour;
mod check_commands;
mod comparison;
mod complaints;
mod copies;
mod doubts;
mod edits;
mod environment;
mod evidence;
mod failures;
mod flaky;
mod frozen;
mod generated;
mod input;
mod judge;
mod merged;
mod own_tests;
mod plan_checks;
mod property_runs;
mod red;
mod regressions;
mod report;
mod review;
mod standalone;
#[cfg(test)]
mod tests;
mod verdict;
mod warrant;

pub use assessment::Assessment;
pub use baseline::{Baseline, RedPolicy};
pub use check_commands::CheckRun;
pub use complaints::ComplaintReader;
pub use copies::{CopyKind, GateRuns, GateStop, Patch, TestCopy};
pub use doubts::{Doubt, FailedTest, MAX_FAILED_TESTS};
pub use edits::TestEdits;
pub use environment::{check_usable, is_planned};
pub use failures::failure_of_findings;
pub use flaky::{all_pass, mark_flaky, note_passes_alone, rerun_candidates};
pub use frozen::without_files;
pub use input::{Expectations, GateInput};
pub use judge::{GatePass, early_refusal, judge};
pub use merged::LaneAssessment;
pub use own_tests::OwnTests;
pub use plan_checks::{PlanChecks, for_checkout};
pub use report::*;
pub use review::*;
pub use verdict::*;
