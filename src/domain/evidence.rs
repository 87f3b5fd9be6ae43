//! The evidence on which a task is marked as done.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::suite::{TestId, TestTag};
use super::test_source::family_of;

/// Past these, `verify` finds a test by its code.
const MAX_RENAMED_TESTS: usize = 500;

/// Why a task counts as done. Except when accepted, nothing that passed before is now failing,
/// skipped or gone.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// A test was seen to fail before the task, and passes after it.
    Proven,
    /// The task added or changed tests, they pass, and one failed when the code was broken, where
    /// that can be measured; for a checkpoint, the whole suite passes.
    Tested,
    /// The task added tests that are meant to fail, and they do.
    Red,
    /// No test covers the task, and a separate read-only review confirmed it.
    Reviewed,
    /// No test covers the task, and review is turned off.
    Unverified,
    /// A person accepted the task.
    Accepted,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proven => "proven",
            Self::Tested => "tested",
            Self::Red => "red",
            Self::Reviewed => "reviewed",
            Self::Unverified => "unverified",
            Self::Accepted => "accepted",
        })
    }
}

impl Evidence {
    /// The kind that is displayed as `name`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<Error>::new(name)).ok()
    }
}

/// A test that is evidence for a task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EvidenceTest {
    pub test: String,
    /// The requirements that the test is tagged with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<String>,
}

impl EvidenceTest {
    /// A test whose tag is not known.
    pub fn named(name: impl Into<String>) -> Self {
        Self { test: name.into(), requirements: Vec::new() }
    }

    pub fn tag(&self) -> TestTag {
        TestTag { requirements: self.requirements.clone(), ..TestTag::default() }
    }
}

/// The tests that a reviewer has found to check one acceptance criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CriterionTests {
    /// The criterion's id, as in `2.7`.
    pub criterion: String,
    /// The tests' names.
    pub tests: Vec<String>,
}

/// A test that has another name or file than it had.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RenamedTest {
    pub from: String,
    pub to: String,
}

impl RenamedTest {
    /// One for each pair of an old and a new id, unless only a generated case has another name.
    pub fn list<'a>(ids: impl IntoIterator<Item = (&'a TestId, &'a TestId)>) -> Vec<Self> {
        let all = ids.into_iter().map(|(old, new)| Self { from: name_of(old), to: name_of(new) });
        let renamed: BTreeSet<_> = all.filter(|it| it.from != it.to).collect();
        renamed.into_iter().take(MAX_RENAMED_TESTS).collect()
    }
}

/// The name by which evidence knows a test. All its generated cases share it.
pub fn name_of(id: &TestId) -> String {
    TestId { name: family_of(&id.name).to_owned(), ..id.clone() }.to_string()
}
