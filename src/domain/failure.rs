//! Why an attempt was not good enough.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::suite::TestTag;
use super::text::{head_and_tail, plain};

const MAX_MESSAGE_BYTES: usize = 2_000;
const MAX_STACK_BYTES: usize = 8_000;

/// The step that found a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureSource {
    /// The agent crashed, timed out or fell silent.
    Agent,
    /// A test failed or went missing.
    Test,
    /// The code or the tests do not compile or load.
    Build,
    /// The suite failed outside any one test.
    Suite,
    /// A static check, a configured check or a commit hook refused.
    Check,
    /// The work is not what the kind of task asks for, such as no change at all.
    Gate,
    /// The review failed it.
    Review,
    /// The review found that the spec cannot be met as it is written.
    Spec,
}

/// A failed attempt, with what the next try needs to know.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Failure {
    /// The step that found it.
    pub source: FailureSource,
    /// What went wrong.
    pub message: String,
    /// The stack or the output, and any further failures.
    pub stack: String,
    /// The first test that failed.
    pub failed_test: Option<String>,
    /// The input that a property test failed on.
    pub counterexample: Option<String>,
    /// The seed that repeats a property test's failure.
    pub seed: Option<String>,
    /// The property and requirements that the failed test is tagged with.
    #[serde(flatten)]
    pub tag: TestTag,
}

impl Failure {
    /// Bounds and cleans both texts, since they are saved, shown and sent.
    pub(crate) fn new(source: FailureSource, message: &str, stack: &str) -> Self {
        Self {
            source,
            message: plain(&head_and_tail(message, MAX_MESSAGE_BYTES)),
            stack: plain(&head_and_tail(stack, MAX_STACK_BYTES)),
            failed_test: None,
            counterexample: None,
            seed: None,
            tag: TestTag::default(),
        }
    }
}
