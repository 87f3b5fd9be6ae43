//! Combines an attempt's test results with its review.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::doubts::Doubt;
use super::own_tests::OwnTests;
use super::{Approval, Refusal, RegistryChange, Review, warrant};
use crate::domain::decision::{Concern, Severity, Trigger};
use crate::domain::evidence::{Evidence, EvidenceTest, RenamedTest};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::settings::ReviewPolicy;
use crate::domain::strength::{TestStrength, Unmeasured};
use crate::domain::text::{listed, one_line};

const MAX_NAMED_TESTS: usize = 10;
const MAX_WARNINGS: usize = 20;
const MAX_WARRANT_CHARS: usize = 300;

/// What the tests show about an attempt, before any review. It is saved with the run's state.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Assessment {
    /// `None` when no test covers the task.
    pub evidence: Option<Evidence>,
    #[serde(rename = "witnesses")]
    pub evidence_tests: Vec<EvidenceTest>,
    /// Flaky tests, property counts and warnings, for the reviewer and the report.
    pub notes: Vec<String>,
    /// The test results in a few lines, for the reviewer.
    pub results: String,
    #[serde(rename = "work")]
    pub review_scope: ReviewScope,
    pub exceptions: Vec<Exception>,
    pub registry: RegistryChange,
    pub added_tests: bool,
    pub strength: Option<TestStrength>,
    /// Why there is no strength, if it was to be measured.
    pub unmeasured: Option<Unmeasured>,
    pub doubts: Vec<Doubt>,
    pub renamed_tests: Vec<RenamedTest>,
}

/// What there is to review.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewScope {
    /// Changes that are meant to complete the task.
    #[default]
    Changes,
    /// Failing tests, whose code is still to come.
    FailingTests,
    /// The failing tests of a task that was split in two. Its green half is reviewed.
    RedHalf,
    /// No change, in a task that requires one. Only a review can confirm that it was already done.
    #[serde(rename = "missing")]
    MissingChanges,
    /// No change, in a task that only verifies.
    Verification,
    /// No change, in a checkpoint. The suite alone decides.
    Checkpoint,
}

/// A change to the tests that is refused, or needs a person's decision, unless the spec asks for
/// it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Exception {
    /// Tests are gone or skipped.
    Removed { tests: Vec<String>, refusal: Refusal },
    /// New tests fail, in a task that is not known to be red.
    MeantToFail { tests: Vec<String>, refusal: Refusal },
    /// The old versions of these tests fail on the new code, or have lost assertions.
    BehaviourChanged {
        tests: Vec<String>,
        paths: Vec<PathBuf>,
        /// Whether their replacements fail on the old code.
        is_replaced: bool,
    },
    /// An edit that is harmless if it is what it seems. The review decides, with no warrant.
    ForReview { edit: ReviewedEdit, tests: Vec<String>, paths: Vec<PathBuf> },
}

/// A change to the tests that their results cannot tell from a cheat, and a reader can.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewedEdit {
    /// The old tests lack set-up that the new code needs.
    SetUp,
    /// Assertions were rewritten, and no code changed.
    Rewording,
    /// An unchanged test generates fewer cases.
    FewerCases,
}

impl ReviewedEdit {
    fn describe(self) -> &'static str {
        match self {
            Self::SetUp => "Tests gained set-up, without which they fail on the new code",
            Self::Rewording => "Assertions were rewritten",
            Self::FewerCases => "Unchanged tests no longer generate these cases",
        }
    }

    fn question(self) -> &'static str {
        match self {
            Self::SetUp => "Fail the work if that set-up replaces or hides the code under test.",
            Self::Rewording => "Fail the work if they now accept a result that is wrong.",
            Self::FewerCases => "Fail the work unless the task calls for those cases to go.",
        }
    }
}

impl Exception {
    pub(super) fn describe(&self) -> String {
        let (what, tests) = match self {
            Self::Removed { tests, .. } => ("Tests are gone or skipped", tests),
            Self::MeantToFail { tests, .. } => ("New tests fail", tests),
            Self::BehaviourChanged { tests, .. } => ("Tested behaviour has changed", tests),
            Self::ForReview { edit, tests, .. } => (edit.describe(), tests),
        };
        format!("{what}: {}.", listed(tests, MAX_NAMED_TESTS))
    }

    /// The refusal that applies when there is no warrant.
    pub(super) fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Removed { refusal, .. } | Self::MeantToFail { refusal, .. } => Some(refusal),
            Self::BehaviourChanged { .. } | Self::ForReview { .. } => None,
        }
    }

    fn needs_warrant(&self) -> bool {
        !matches!(self, Self::ForReview { .. })
    }

    fn review_request(&self) -> String {
        match self {
            Self::ForReview { edit, .. } => format!("{} {}", self.describe(), edit.question()),
            _ => format!("Needs a warrant. {}", self.describe()),
        }
    }

    fn concern(&self, is_reviewed: bool, warrant: Option<&str>) -> Option<Concern> {
        let (trigger, severity, paths, tests) = match self {
            Self::MeantToFail { .. } => return None,
            Self::ForReview { .. } if is_reviewed => return None,
            Self::ForReview { edit: ReviewedEdit::FewerCases, tests, paths } => {
                (Trigger::TestsRemoved, Severity::High, paths, tests)
            }
            Self::ForReview { tests, paths, .. } => {
                (Trigger::BehaviourChanged, Severity::High, paths, tests)
            }
            Self::Removed { tests, refusal } => {
                (Trigger::TestsRemoved, Severity::High, &refusal.undo, tests)
            }
            Self::BehaviourChanged { tests, paths, is_replaced } => {
                let is_justified = *is_replaced && warrant.is_some();
                let severity = if is_justified { Severity::Medium } else { Severity::High };
                (Trigger::BehaviourChanged, severity, paths, tests)
            }
        };
        let quotation = match warrant {
            _ if !self.needs_warrant() => "No review has looked at this.".to_owned(),
            Some(words) => format!("The spec says: \"{words}\""),
            None => "Nothing was found in the spec that asks for this change.".to_owned(),
        };
        let caveat = match self {
            Self::BehaviourChanged { is_replaced: false, .. } if warrant.is_some() => {
                " Not every change is shown by a test that fails on the old code."
            }
            _ => "",
        };
        let summary = format!("{}{caveat} {quotation}", self.describe());
        Some(Concern { trigger, severity, summary, paths: paths.clone(), breaking: tests.clone() })
    }
}

impl Assessment {
    pub fn add_warnings(&mut self, warnings: &[impl ToString]) {
        let shown = warnings.iter().take(MAX_WARNINGS);
        self.notes.extend(shown.map(|it| format!("Warning: {}", one_line(&it.to_string(), 400))));
        if warnings.len() > MAX_WARNINGS {
            self.notes.push(format!("{} more warnings like these.", warnings.len() - MAX_WARNINGS));
        }
    }

    /// Tests are evidence if they caught a mutant, and not if they caught none.
    pub fn add_strength(&mut self, measured: Result<TestStrength, Unmeasured>, tests: &OwnTests) {
        let strength = match measured {
            Ok(strength) => self.strength.insert(strength),
            Err(why) => {
                self.unmeasured = Some(why);
                return self.notes.extend(self.evidence.map(|_| why.to_string()));
            }
        };
        match (self.evidence, strength.caught) {
            (Some(Evidence::Tested), 0) => {
                (self.evidence, self.evidence_tests) = (None, Vec::new());
                let reason = "Not evidence: the task's tests still pass when its code is broken.";
                self.notes.push(reason.to_owned());
            }
            // A test that was weakened or removed is the reviewer's to judge, not its own.
            (None, 1..) if !self.exceptions.is_empty() => {}
            (None | Some(Evidence::Tested), 1..) => {
                (self.evidence, self.evidence_tests) =
                    (Some(Evidence::Tested), tests.as_evidence());
            }
            _ => {}
        }
    }

    /// What to tell an agent whose new tests caught no mutant.
    pub fn request_for_better_tests(&self) -> Option<Failure> {
        let is_wanted =
            |it: &&TestStrength| it.caught == 0 && self.added_tests && self.evidence.is_none();
        let strength = self.strength.as_ref().filter(is_wanted)?;
        Some(weak_tests(strength, "They pass whether the code is right or wrong"))
    }

    /// The failure of tests that caught less than `per_cent` of the mutants.
    pub fn shortfall(&self, per_cent: u32) -> Option<Failure> {
        let strength = self.strength.as_ref().filter(|it| !it.reaches(per_cent))?;
        Some(weak_tests(strength, &format!("gate.min_strength asks for {per_cent}%")))
    }

    pub fn needs_review(&self, policy: ReviewPolicy) -> bool {
        match (policy, self.review_scope) {
            (ReviewPolicy::Off, _) | (_, ReviewScope::Checkpoint) => false,
            _ if !self.exceptions.is_empty() => true,
            (_, ReviewScope::RedHalf) => false,
            _ if !self.doubts.is_empty() => true,
            (ReviewPolicy::Always, _) => true,
            (ReviewPolicy::Auto, _) => self.evidence.is_none(),
        }
    }

    /// The summary of the test results for the review prompt.
    pub fn review_brief(&self) -> String {
        let mut lines = vec![self.results.clone()];
        lines.extend(self.notes.iter().map(|note| format!("- {note}")));
        lines.push(
            match (self.review_scope, self.evidence) {
                (ReviewScope::FailingTests | ReviewScope::RedHalf, _) => {
                    "This step only adds tests that fail. The code that passes them comes later, \
                     so judge whether they test what the task asks, and fail for that reason."
                }
                (ReviewScope::MissingChanges, _) => {
                    "The attempt changed nothing. Pass it only if you have seen in the project's \
                     files that all of the task is already done."
                }
                (ReviewScope::Verification | ReviewScope::Checkpoint, _) => {
                    "This task needs no change. Judge by these results and the project's files."
                }
                (ReviewScope::Changes, None) => {
                    "No test covers this task, so the result depends on your review."
                }
                (ReviewScope::Changes, Some(_)) => "",
            }
            .to_owned(),
        );
        lines.extend(self.strength.iter().map(|strength| match strength.survivor_list() {
            list if list.is_empty() => {
                format!("{}, which are deliberate faults in the code.", strength.summary())
            }
            list => format!(
                "{}, which are deliberate faults in the code. They still passed when:\n{list}",
                strength.summary()
            ),
        }));
        lines.extend(self.doubts.iter().map(|it| format!("{} {}", it.fact, it.question)));
        lines.extend(self.exceptions.iter().map(Exception::review_request));
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }

    /// Approves or refuses the attempt. `review` is `None` when none was needed, and
    /// `user_spec_text` is the spec without the lines that agents wrote.
    #[expect(clippy::result_large_err, reason = "a refusal is as likely as an approval")]
    pub fn conclude(
        &self,
        review: Option<&Review>,
        user_spec_text: &str,
    ) -> Result<Approval, Refusal> {
        let quote = review.and_then(|review| review.warrant.as_deref());
        let warrant = quote
            .filter(|_| self.exceptions.iter().any(Exception::needs_warrant))
            .and_then(|quote| warrant::verified(quote, user_spec_text))
            .map(|words| one_line(words, MAX_WARRANT_CHARS));
        if warrant.is_none()
            && let Some(refusal) = self.exceptions.iter().find_map(Exception::refusal)
        {
            return Err(refusal.clone());
        }
        match review {
            Some(review) if !review.passes() => return Err(review.failure().into()),
            None if self.review_scope == ReviewScope::MissingChanges => {
                let message = "The attempt changed nothing. The task needs changes to the files.";
                return Err(Failure::new(FailureSource::Gate, message, "").into());
            }
            _ => {}
        }
        let fallback = if review.is_some() { Evidence::Reviewed } else { Evidence::Unverified };
        let concerns = self
            .exceptions
            .iter()
            .filter_map(|it| it.concern(review.is_some(), warrant.as_deref()));
        let quotation = warrant.iter().map(|words| format!("Warrant: \"{words}\""));
        let exceptions = self.exceptions.iter().map(Exception::describe).chain(quotation);
        let doubts = self.doubts.iter().map(|doubt| doubt.fact.clone());
        Ok(Approval {
            evidence: self.evidence.unwrap_or(fallback),
            evidence_tests: self.evidence_tests.clone(),
            notes: self.notes.iter().cloned().chain(doubts).chain(exceptions).collect(),
            concerns: concerns.collect(),
            registry: self.registry.clone(),
            added_tests: self.added_tests,
            strength: self.strength.clone(),
            renamed_tests: self.renamed_tests.clone(),
        })
    }
}

fn weak_tests(strength: &TestStrength, consequence: &str) -> Failure {
    let message = format!(
        "{}, which are deliberate faults in the code. {consequence}. Write tests that call the real \
         code, and compare its results with values that they state themselves.",
        strength.summary()
    );
    let survivors = format!("The tests still passed when:\n{}", strength.survivor_list());
    Failure::new(FailureSource::Gate, &message, &survivors)
}
