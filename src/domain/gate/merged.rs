//! What the gate on a merged tree takes over from the gate in the task's lane.
//!
//! Every test and check runs again. The mutants and the review do not, since landings wait for
//! each other; so the merged tree may raise no question that the reviewer has not seen.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::own_tests::OwnTests;
use super::{Assessment, TddHalf};
use crate::domain::evidence::{Evidence, EvidenceTest, name_of};
use crate::domain::strength::{TestStrength, Unmeasured};
use crate::domain::suite::{SuiteOutcome, SuiteRun, TestStatus};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaneAssessment {
    questions: Vec<String>,
    strength: Option<Result<TestStrength, Unmeasured>>,
    /// The tests that failed in the task's red half and passed in its green one.
    proof: Vec<EvidenceTest>,
    /// The test files that its green half has promoted, in the lane's copy of the registry.
    promoted: Vec<PathBuf>,
}

impl LaneAssessment {
    pub fn of(assessment: &Assessment, half: TddHalf) -> Self {
        let is_proven = half == TddHalf::Green && assessment.evidence == Some(Evidence::Proven);
        Self {
            questions: questions_of(assessment),
            strength: assessment.strength.clone().map(Ok).or(assessment.unmeasured.map(Err)),
            proof: if is_proven { assessment.evidence_tests.clone() } else { Vec::new() },
            promoted: assessment
                .registry
                .promote
                .iter()
                .filter(|_| half == TddHalf::Green)
                .cloned()
                .collect(),
        }
    }

    /// Whether a review of the lane's tree has answered all that `merged` asks.
    pub fn covers(&self, merged: &Assessment) -> bool {
        questions_of(merged).iter().all(|question| self.questions.contains(question))
    }

    /// `runs` are the results on the merged tree, and `tests` the task's own.
    pub fn add_to(&self, merged: &mut Assessment, tests: &OwnTests, runs: &[SuiteRun]) {
        if let Some(strength) = self.strength.clone().filter(|_| !tests.is_empty()) {
            merged.add_strength(strength, tests);
        }
        let is_new = |file: &&PathBuf| {
            !merged.registry.promote.contains(file) && !merged.registry.enter.contains(file)
        };
        let promoted: Vec<_> = self.promoted.iter().filter(is_new).cloned().collect();
        merged.registry.promote.extend(promoted);
        let results = runs.iter().flat_map(|run| &run.tests);
        let passed = results.filter(|it| it.status == TestStatus::Passed).map(|it| name_of(&it.id));
        let suites = runs.iter().filter(|run| run.outcome() == SuiteOutcome::Passed);
        let passed: HashSet<_> = passed.chain(suites.map(|run| run.command.clone())).collect();
        if !self.proof.is_empty() && self.proof.iter().all(|it| passed.contains(&it.test)) {
            (merged.evidence, merged.evidence_tests) = (Some(Evidence::Proven), self.proof.clone());
        }
    }
}

fn questions_of(assessment: &Assessment) -> Vec<String> {
    let exceptions = assessment.exceptions.iter().map(|exception| exception.describe());
    let doubts = assessment.doubts.iter().map(|doubt| doubt.fact.clone());
    exceptions.chain(doubts).chain([format!("{:?}", assessment.review_scope)]).collect()
}
