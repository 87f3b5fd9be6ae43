//! What a run's pull request says.

use super::branch::BranchName;
use super::report::Report;
use super::text::{inert, one_line};

#[derive(Debug, Clone, PartialEq)]
pub struct PullRequest {
    pub branch: BranchName,
    /// `None` leaves the choice to the forge.
    pub base: Option<BranchName>,
    pub report: Report,
}

impl PullRequest {
    pub fn title(&self) -> String {
        format!("Implement {}", inert(&one_line(&self.report.spec, 200)))
    }

    pub fn is_draft(&self) -> bool {
        !self.report.open.is_empty()
    }
}
