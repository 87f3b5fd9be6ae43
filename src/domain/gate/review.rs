//! The answer of the `review` role.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::domain::evidence::CriterionTests;
use crate::domain::failure::{Failure, FailureSource};

/// Whether a review lets the work through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewVerdict {
    /// The task is done.
    Pass,
    /// The task is not done.
    Fail,
}

/// One thing that a review found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewFinding {
    /// What it is about.
    pub area: String,
    /// How serious it is.
    pub severity: String,
    /// What was found.
    pub message: String,
}

/// The answer of a read-only review of an attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Review {
    /// Whether the task is done.
    pub verdict: ReviewVerdict,
    /// What the reviewer found.
    #[serde(default)]
    pub findings: Vec<ReviewFinding>,
    /// A quotation from the spec that asks for an exception.
    #[serde(default)]
    pub warrant: Option<String>,
    /// The criteria that the task's tests check.
    #[serde(default, deserialize_with = "well_formed")]
    pub covers: Vec<CriterionTests>,
}

/// A slip in this list is no reason to lose the verdict.
fn well_formed<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<CriterionTests>, D::Error> {
    let list = Value::deserialize(json)?;
    let entries = list.as_array().into_iter().flatten();
    Ok(entries.filter_map(|entry| CriterionTests::deserialize(entry).ok()).collect())
}

impl ReviewFinding {
    fn is_about_style(&self) -> bool {
        [&self.area, &self.severity].iter().any(|label| {
            let label = label.trim().to_lowercase();
            matches!(label.as_str(), "style" | "code style" | "formatting" | "naming" | "nit")
        })
    }
}

impl fmt::Display for ReviewFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}): {}", self.area, self.severity, self.message)
    }
}

impl Review {
    /// Whether the review passes. Findings that are only about style do not fail it.
    pub(crate) fn passes(&self) -> bool {
        self.verdict == ReviewVerdict::Pass
            || (!self.findings.is_empty()
                && self.findings.iter().all(ReviewFinding::is_about_style))
    }

    pub(super) fn failure(&self) -> Failure {
        let first_blocking = self.findings.iter().find(|finding| !finding.is_about_style());
        let reason = first_blocking.map_or("it gave no reason", |finding| &finding.message);
        let findings: Vec<_> = self.findings.iter().map(ToString::to_string).collect();
        let message = format!("The review failed the work: {reason}");
        let blames_the_spec =
            first_blocking.is_some_and(|finding| finding.area.trim().eq_ignore_ascii_case("spec"));
        let source = if blames_the_spec { FailureSource::Spec } else { FailureSource::Review };
        Failure::new(source, &message, &findings.join("\n"))
    }
}
