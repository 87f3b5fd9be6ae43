//! What an attempt did to the tests, as read from its diff.

mod side;
mod succession;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use self::side::Side;
pub(super) use self::side::Written;
use crate::domain::change::{ChangeKind, FileDiff};
use crate::domain::suite::TestId;
use crate::domain::test_source::{
    self, Language, SourceTest, inline_test_spans, with_test_settings_of,
};

/// How a test is switched off, or made to switch the others off.
const SKIP_MARKS: &[&str] = &[
    "it.skip",
    "test.skip",
    "mark.skip",
    "pytest.skip",
    "unittest.skip",
    ".only(",
    ".todo(",
    ".xfail",
    "#[ignore",
    "t.Skip",
];

/// A changed file's part in testing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Tests,
    /// A snapshot, fixture or helper.
    Support,
    /// It steers tests that do not name it.
    Configuration,
    /// Other work, beside inline tests or test settings that changed.
    Mixed,
}

/// The test code on both sides of a diff, with each old test matched to what became of it.
#[derive(Default)]
pub struct TestEdits<'a> {
    pub(super) touched: Vec<(&'a FileDiff, Role)>,
    old: Side<'a>,
    new: Side<'a>,
    /// For each old test, the index of the new one.
    successors: Vec<Option<usize>>,
    changes_code: bool,
}

impl<'a> TestEdits<'a> {
    /// `scripts` count as test files, whatever they are called.
    pub fn new(diffs: &'a [FileDiff], scripts: &[PathBuf]) -> Self {
        let mut edits = Self::default();
        for diff in diffs.iter().filter(|diff| diff.kind != ChangeKind::FolderAdded) {
            let role = role_of(diff, scripts);
            edits.changes_code |= match (role, &diff.before, &diff.after) {
                (Some(Role::Mixed), Some(before), Some(after)) => {
                    let code = |text| test_source::with_inline_tests_of(text, "");
                    code(before).trim() != code(after).trim()
                }
                (role, ..) => matches!(role, None | Some(Role::Mixed)),
            };
            if let Some(role) = role {
                edits.touched.push((diff, role));
                edits.old.read(&diff.path, diff.before.as_deref(), role);
                edits.new.read(&diff.path, diff.after.as_deref(), role);
            }
        }
        edits.successors = succession::successors(&edits.old.tests, &edits.new.tests);
        edits
    }

    /// Whether anything but tests changed.
    pub(super) fn changes_code(&self) -> bool {
        self.changes_code
    }

    pub(super) fn touches(&self, path: &Path) -> bool {
        self.touched.iter().any(|(diff, _)| diff.path == path)
    }

    /// Each old test in the changed files, with what became of it.
    pub(super) fn fates(&self) -> impl Iterator<Item = (&Written<'a>, Option<&Written<'a>>)> {
        let successors = self.successors.iter().map(|index| self.new.tests.get((*index)?));
        self.old.tests.iter().zip(successors)
    }

    /// The old source of a reported test, if its file changed, with what became of it.
    pub(super) fn fate_of(&self, id: &TestId) -> Option<(&Written<'a>, Option<&Written<'a>>)> {
        self.fates().nth(self.old.locate(id)?)
    }

    /// The new source of a reported test, if its file changed.
    pub(super) fn locate_now(&self, id: &TestId) -> Option<&Written<'a>> {
        self.new.tests.get(self.new.locate(id)?)
    }

    pub(super) fn written_now(&self, id: &TestId) -> Option<&SourceTest> {
        self.locate_now(id).map(|written| &written.source)
    }

    /// The tests that no old test became.
    pub(super) fn added(&self) -> impl Iterator<Item = &Written<'a>> {
        let taken: HashSet<_> = self.successors.iter().flatten().collect();
        let tests = self.new.tests.iter().enumerate();
        tests.filter(move |(index, _)| !taken.contains(index)).map(|(_, test)| test)
    }

    /// The files that gained a test that can fail, or an assertion.
    pub(super) fn strengthened_files(&self) -> Vec<PathBuf> {
        let grown = self.fates().filter_map(|(old, new)| {
            new.filter(|new| {
                new.assertions.len() > old.assertions.len()
                    || (old.is_whole_file && old.assertions.is_empty() && old.is_extended_by(new))
            })
        });
        let added = self.added().filter(|test| test.source.has_assertion);
        let mut files: Vec<_> = added.chain(grown).map(|test| test.path.to_owned()).collect();
        files.sort();
        files.dedup();
        files
    }

    /// The old tests that are gone, or are now marked to be skipped.
    pub(super) fn dropped(&self) -> impl Iterator<Item = &Written<'a>> {
        self.fates().filter(|(old, new)| new.is_none_or(|new| is_silenced(old, new))).map(|it| it.0)
    }

    /// The files in which an old test gained a mark that skips it or its neighbours.
    pub(super) fn silenced_files(&self) -> Vec<PathBuf> {
        let silenced =
            self.fates().filter(|(old, new)| new.is_some_and(|new| is_silenced(old, new)));
        let mut files: Vec<_> = silenced.map(|(old, _)| old.path.to_owned()).collect();
        files.dedup();
        files
    }

    /// The assertions that were removed or loosened in tests that remain, and in helpers.
    pub(super) fn weakenings(&self) -> Vec<succession::Weakening<'_>> {
        succession::weakenings(self)
    }

    /// Whether the old tests now run just as they did, so that there is no need to run a copy.
    /// Any line outside a new test could change that, and so could a new test of an old name.
    pub(super) fn only_adds_tests(&self) -> bool {
        let is_intact = |(old, new): (&Written, Option<&Written>)| {
            new.is_some_and(|new| old.is_named_as(new) && old.source.body == new.source.body)
        };
        let is_inert = |(diff, role): &(&FileDiff, Role)| match (role, diff.kind) {
            (Role::Configuration, _) => false,
            (Role::Mixed, _) if Language::of(&diff.path) != Language::Rust => false,
            (_, ChangeKind::Added) => true,
            (Role::Support, _) => false,
            _ => match (self.old.frame_of(&diff.path), self.new.frame_of(&diff.path)) {
                (Some(old), Some(new)) => old == new || (*role == Role::Mixed && old.is_empty()),
                _ => false,
            },
        };
        let shadows = |test: &Written| self.old.tests.iter().any(|old| old.is_named_as(test));
        self.fates().all(is_intact)
            && self.touched.iter().all(is_inert)
            && !self.added().any(shadows)
    }

    /// Whether the old tests only follow code that moved: all but their imports is as it was.
    pub(super) fn only_changes_imports(&self) -> bool {
        let is_structure = |line: &&String| {
            !line.contains(char::is_alphanumeric)
                || ["#[cfg(test)]", "mod", "describe("].iter().any(|start| line.starts_with(start))
        };
        let old_lines: HashSet<_> = self.old.scaffold().collect();
        self.fates().all(|(old, new)| new.is_some_and(|new| new.source.body == old.source.body))
            && self.new.scaffold().all(|line| old_lines.contains(line) || is_structure(&line))
            && self.steering_files().next().is_none()
            && self.touched.iter().all(|(_, role)| *role != Role::Support)
    }

    /// The changed files that can steer tests in other files.
    pub(super) fn steering_files(&self) -> impl Iterator<Item = &'a Path> {
        let steers = |(diff, role): &&(&FileDiff, Role)| match role {
            Role::Configuration => true,
            Role::Support => diff.kind != ChangeKind::Added,
            Role::Mixed => Language::of(&diff.path) != Language::Rust,
            Role::Tests => false,
        };
        self.touched.iter().filter(steers).map(|(diff, _)| diff.path.as_path())
    }

    /// The changed files that held or steered tests before, or steer them now.
    pub(super) fn altered_files(&self) -> Vec<PathBuf> {
        let existed = self.touched.iter().filter(|(diff, _)| diff.kind != ChangeKind::Added);
        let paths = existed.map(|(diff, _)| diff.path.as_path()).chain(self.steering_files());
        let mut paths: Vec<_> = paths.map(Path::to_owned).collect();
        paths.sort();
        paths.dedup();
        paths
    }
}

fn is_silenced(old: &Written, new: &Written) -> bool {
    SKIP_MARKS.iter().any(|mark| new.source.body.contains(mark) && !old.source.body.contains(mark))
}

fn role_of(diff: &FileDiff, scripts: &[PathBuf]) -> Option<Role> {
    let path = diff.path.as_path();
    let before = diff.before.as_deref().unwrap_or_default();
    let after = diff.after.as_deref().unwrap_or_default();
    if test_source::is_test_file(path) || scripts.contains(&diff.path) {
        return Some(Role::Tests);
    }
    if test_source::is_test_config(path) {
        return test_source::alters_testing(path, before, after).then_some(Role::Configuration);
    }
    if test_source::is_test_support(path) {
        let is_loaded_unasked = (path.ends_with("__init__.py") && !after.trim().is_empty())
            || path.iter().any(|part| part == "__mocks__");
        return Some(if is_loaded_unasked { Role::Configuration } else { Role::Support });
    }
    let is_mixed = if Language::of(path) == Language::Rust {
        let tests = |text: &str| -> Vec<String> {
            let spans = if text.contains("test") { inline_test_spans(text) } else { Vec::new() };
            spans.into_iter().map(|span| text[span].to_owned()).collect()
        };
        tests(before) != tests(after)
    } else {
        diff.kind != ChangeKind::Deleted && with_test_settings_of(path, after, before).is_some()
    };
    is_mixed.then_some(Role::Mixed)
}
