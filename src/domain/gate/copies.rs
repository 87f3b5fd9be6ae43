//! Modified copies of the project, in which the tests are run again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Refusal;
use super::edits::{FileRole, TestEdits};
use crate::domain::change::{ChangeKind, FileDiff};
use crate::domain::error::Error;
use crate::domain::failure::Failure;
use crate::domain::suite::{SuiteRun, TestId};
use crate::domain::test_source::{self, Language, with_inline_tests_of, with_test_settings_of};

/// Why the gate did not pass an attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GateStop {
    /// The gate first needs the test results of this copy.
    Needs(TestCopy),
    /// It first needs the text of this file.
    NeedsSource(PathBuf),
    Refused(Box<Refusal>),
    /// The run cannot continue, through no fault of the attempt.
    Error(Error),
}

impl From<Refusal> for GateStop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.into())
    }
}

impl From<Failure> for GateStop {
    fn from(failure: Failure) -> Self {
        Refusal::from(failure).into()
    }
}

impl From<Error> for GateStop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Which side of the attempt a copy takes its code and its tests from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CopyKind {
    /// New code and new tests.
    Current,
    /// New code, with the tests and their configuration as they were.
    OldTests,
    /// The code as it was, with the new tests.
    OldCode,
}

/// One modified copy of the project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestCopy {
    pub kind: CopyKind,
    /// Files whose tests are left out, since they would keep the rest from building.
    pub without: Vec<PathBuf>,
}

/// The test results gathered so far.
#[derive(Debug, Clone, Default)]
pub struct GateRuns {
    /// The results in the project itself.
    pub runs: Vec<SuiteRun>,
    /// The tests in `runs` that passed only when run again.
    pub flaky: Vec<TestId>,
    pub copies: Vec<(TestCopy, Vec<SuiteRun>)>,
    /// The text of the unchanged test files that the gate has asked for.
    pub sources: HashMap<PathBuf, String>,
}

impl GateRuns {
    pub(super) fn source_of(&self, file: &Path) -> Result<&str, GateStop> {
        let source = self.sources.get(file).map(String::as_str);
        source.ok_or_else(|| GateStop::NeedsSource(file.into()))
    }

    pub(super) fn in_copy(&self, test_copy: TestCopy) -> Result<&[SuiteRun], GateStop> {
        let found = self.copies.iter().find(|(other, _)| *other == test_copy);
        found.map(|(_, runs)| runs.as_slice()).ok_or(GateStop::Needs(test_copy))
    }
}

/// What to do to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Patch {
    /// Take it as it was before the task.
    Before,
    /// Take it as it is now.
    Now,
    Write(String),
    Remove,
}

impl Patch {
    /// The patch that removes the tests from the file at `path`, whose content is `text`.
    pub fn without_tests(path: &Path, text: &str) -> Self {
        match Language::of(path) {
            Language::Rust if !test_source::is_test_file(path) => {
                Self::Write(with_inline_tests_of(path, text, ""))
            }
            // A manifest, a `mod` line or a command may name the file.
            Language::Rust | Language::Shell => Self::Write(String::new()),
            _ => Self::Remove,
        }
    }

    /// The new file with its old inline tests or test settings, if it mixes those with other
    /// content.
    pub fn old_tests_in(diff: &FileDiff) -> Option<String> {
        let (before, after) = (diff.before.as_deref().unwrap_or_default(), diff.after.as_deref()?);
        match FileRole::of(diff, &[], &Default::default())? {
            FileRole::Inline => Some(with_inline_tests_of(&diff.path, after, before)),
            FileRole::Manifest => with_test_settings_of(&diff.path, after, before),
            FileRole::Tests | FileRole::Support | FileRole::Configuration => None,
        }
    }
}

impl TestCopy {
    pub(super) fn current(without: &[PathBuf]) -> Self {
        Self { kind: CopyKind::Current, without: without.to_vec() }
    }

    pub(super) fn old_tests(without: &[PathBuf]) -> Self {
        Self { kind: CopyKind::OldTests, without: without.to_vec() }
    }

    pub(super) fn old_code(without: &[PathBuf]) -> Self {
        Self { kind: CopyKind::OldCode, without: without.to_vec() }
    }

    /// The patches that turn a plain copy into this one, apart from leaving out [`Self::without`].
    pub fn patches<'a>(&self, edits: &TestEdits<'a>) -> Vec<(&'a Path, Patch)> {
        let patch = |diff: &FileDiff, role: FileRole| match (self.kind, role, diff.kind) {
            (CopyKind::Current, ..) => None,
            (CopyKind::OldTests, FileRole::Inline | FileRole::Manifest, _) => {
                Patch::old_tests_in(diff).map(Patch::Write)
            }
            (CopyKind::OldTests, FileRole::Tests, ChangeKind::Added) => {
                Some(Patch::without_tests(&diff.path, ""))
            }
            (CopyKind::OldTests, _, ChangeKind::Added) => Some(Patch::Remove),
            (CopyKind::OldTests, ..) => Some(Patch::Before),
            (CopyKind::OldCode, FileRole::Inline | FileRole::Manifest, _) => {
                let (old, new) =
                    (diff.before.as_deref()?, diff.after.as_deref().unwrap_or_default());
                let settings = with_test_settings_of(&diff.path, old, new);
                Some(Patch::Write(
                    settings.unwrap_or_else(|| with_inline_tests_of(&diff.path, old, new)),
                ))
            }
            (CopyKind::OldCode, _, ChangeKind::Deleted) => Some(Patch::Remove),
            (CopyKind::OldCode, ..) => Some(Patch::Now),
        };
        let touched = edits.touched.iter();
        touched
            .filter_map(|&(diff, role)| Some((diff.path.as_path(), patch(diff, role)?)))
            .collect()
    }
}
