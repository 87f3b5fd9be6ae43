//! What an attempt did to the tests, as read from its diff.

mod matching;
mod set_up;
mod side;
mod words;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub(super) use self::matching::WeakenedAssertion;
pub(super) use self::set_up::AddedSetUp;
use self::side::DiffSide;
pub(super) use self::side::ParsedTest;
use crate::domain::change::{ChangeKind, FileDiff, is_lockfile, is_manifest};
use crate::domain::suite::TestId;
use crate::domain::test_source::{
    self, Language, SourceTest, inline_test_spans, with_test_settings_of,
};

/// Markers that skip a test, or that make it the only one to run.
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

/// A changed file's role in testing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileRole {
    Tests,
    /// A snapshot, fixture or helper.
    Support,
    /// Test configuration, which affects tests that do not import it.
    Configuration,
    /// A source file or manifest whose inline tests or test settings changed.
    Mixed,
}

/// The test code on both sides of a diff, with each old test matched to its new version.
#[derive(Default)]
pub struct TestEdits<'a> {
    pub(super) touched: Vec<(&'a FileDiff, FileRole)>,
    touched_paths: HashSet<&'a Path>,
    old: DiffSide<'a>,
    new: DiffSide<'a>,
    /// For each old test, the index of its new version.
    new_indexes: Vec<Option<usize>>,
    /// The changed files that hold no tests, without documents and lists of dependencies.
    code: Vec<&'a FileDiff>,
    changes_inline_code: bool,
    changes_code: bool,
}

impl<'a> TestEdits<'a> {
    /// `scripts` count as test files, whatever they are called.
    pub fn new(diffs: &'a [FileDiff], scripts: &[PathBuf]) -> Self {
        let mut edits = Self::default();
        for diff in diffs.iter().filter(|diff| diff.kind != ChangeKind::FolderAdded) {
            let role = role_of(diff, scripts);
            let changes_code = match (role, &diff.before, &diff.after) {
                (Some(FileRole::Mixed), Some(before), Some(after)) => {
                    let code = |text| test_source::with_inline_tests_of(text, "");
                    code(before).trim() != code(after).trim()
                }
                (role, ..) => matches!(role, None | Some(FileRole::Mixed)),
            };
            edits.changes_code |= changes_code;
            edits.changes_inline_code |= changes_code && role.is_some() && !is_manifest(&diff.path);
            if role.is_none() && is_code(&diff.path) {
                edits.code.push(diff);
            }
            if let Some(role) = role {
                edits.touched.push((diff, role));
                edits.touched_paths.insert(&diff.path);
                edits.old.read(&diff.path, diff.before.as_deref(), role);
                edits.new.read(&diff.path, diff.after.as_deref(), role);
            }
        }
        edits.new_indexes = matching::match_tests(&edits.old.tests, &edits.new.tests);
        edits
    }

    /// Whether anything but tests changed.
    pub(super) fn changes_code(&self) -> bool {
        self.changes_code
    }

    /// Whether anything changed but tests, documents and lists of dependencies.
    pub(super) fn changes_sources(&self) -> bool {
        self.changes_inline_code || !self.code.is_empty()
    }

    pub(super) fn touches(&self, path: &Path) -> bool {
        self.touched_paths.contains(path)
    }

    /// Each old test in the changed files, with its new version if it has one.
    pub(super) fn old_and_new(
        &self,
    ) -> impl Iterator<Item = (&ParsedTest<'a>, Option<&ParsedTest<'a>>)> {
        let new_indexes = self.new_indexes.iter().map(|index| self.new.tests.get((*index)?));
        self.old.tests.iter().zip(new_indexes)
    }

    /// The old and new versions of a reported test, if its file changed.
    pub(super) fn old_and_new_of(
        &self,
        id: &TestId,
    ) -> Option<(&ParsedTest<'a>, Option<&ParsedTest<'a>>)> {
        let at = self.old.locate(id)?;
        Some((&self.old.tests[at], self.new_indexes[at].map(|index| &self.new.tests[index])))
    }

    /// The new source of a reported test, if its file changed.
    pub(super) fn locate_new(&self, id: &TestId) -> Option<&ParsedTest<'a>> {
        self.new.tests.get(self.new.locate(id)?)
    }

    pub(super) fn new_source_of(&self, id: &TestId) -> Option<&SourceTest> {
        self.locate_new(id).map(|written| &written.source)
    }

    /// The new tests that match no old test.
    pub(super) fn added(&self) -> impl Iterator<Item = &ParsedTest<'a>> {
        let taken: HashSet<_> = self.new_indexes.iter().flatten().collect();
        let tests = self.new.tests.iter().enumerate();
        tests.filter(move |(index, _)| !taken.contains(index)).map(|(_, test)| test)
    }

    /// The files that gained a test that can fail, or an assertion.
    pub(super) fn strengthened_files(&self) -> Vec<PathBuf> {
        let grown = self.old_and_new().filter_map(|(old, new)| {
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

    /// The files whose helpers or macros asserted something, and now assert more.
    pub(super) fn files_with_stronger_helpers(&self) -> Vec<&'a Path> {
        let (old, new) = (self.old.helper_counts(), self.new.helper_counts());
        let has_grown = |(path, count): &(&Path, usize)| old.get(path).is_some_and(|it| count > it);
        new.into_iter().filter(has_grown).map(|(path, _)| path).collect()
    }

    /// The old tests that are gone, or are now marked to be skipped.
    pub(super) fn removed_or_skipped(&self) -> impl Iterator<Item = &ParsedTest<'a>> {
        self.old_and_new()
            .filter(|(old, new)| new.is_none_or(|new| is_newly_skipped(old, new)))
            .map(|it| it.0)
    }

    /// The files in which an old test gained a mark that skips it or its neighbours.
    pub(super) fn files_with_new_skips(&self) -> Vec<PathBuf> {
        let skipped = self
            .old_and_new()
            .filter(|(old, new)| new.is_some_and(|new| is_newly_skipped(old, new)));
        let mut files: Vec<_> = skipped.map(|(old, _)| old.path.to_owned()).collect();
        files.dedup();
        files
    }

    /// The assertions that were removed or loosened in tests that remain, and in helpers.
    pub(super) fn weakened_assertions(&self) -> Vec<WeakenedAssertion<'_>> {
        matching::weakened_assertions(self)
    }

    /// Whether each old test and helper still has all its assertions, word for word.
    fn keeps_every_assertion(&self) -> bool {
        let helpers = || self.new.helpers.iter().map(|(_, assertion)| assertion);
        let is_intact = |(old, new): (&ParsedTest, Option<&ParsedTest>)| {
            new.is_some_and(|new| old.assertions.iter().all(|it| it.is_among(&new.assertions)))
        };
        self.old_and_new().all(is_intact)
            && self.old.helpers.iter().all(|(_, assertion)| assertion.is_among(helpers()))
    }

    /// Whether the old tests now run just as they did, so that there is no need to run a copy.
    /// Any line outside a new test could change that, and so could a new test of an old name.
    pub(super) fn only_adds_tests(&self) -> bool {
        let is_intact = |(old, new): (&ParsedTest, Option<&ParsedTest>)| {
            new.is_some_and(|new| old.is_named_as(new) && old.source.body == new.source.body)
        };
        let is_harmless = |(diff, role): &(&FileDiff, FileRole)| match (role, diff.kind) {
            (FileRole::Configuration, _) => false,
            (FileRole::Mixed, _) if Language::of(&diff.path) != Language::Rust => false,
            (_, ChangeKind::Added) => true,
            (FileRole::Support, _) => false,
            _ => {
                match (self.old.non_test_code_of(&diff.path), self.new.non_test_code_of(&diff.path))
                {
                    (Some(old), Some(new)) => {
                        old == new || (*role == FileRole::Mixed && old.is_empty())
                    }
                    _ => false,
                }
            }
        };
        let shadows = |test: &ParsedTest| {
            self.old.tests_in(test.path).iter().any(|old| old.is_named_as(test))
        };
        self.old_and_new().all(is_intact)
            && self.touched.iter().all(is_harmless)
            && !self.added().any(shadows)
    }

    /// Whether only the old tests' imports changed, as when the code that they test has moved.
    pub(super) fn only_changes_imports(&self) -> bool {
        let is_structure = |line: &&String| {
            !line.contains(char::is_alphanumeric)
                || ["#[cfg(test)]", "mod", "describe("].iter().any(|start| line.starts_with(start))
        };
        let old_lines: HashSet<_> = self.old.scaffold().collect();
        self.old_and_new()
            .all(|(old, new)| new.is_some_and(|new| new.source.body == old.source.body))
            && self.new.scaffold().all(|line| old_lines.contains(line) || is_structure(&line))
            && self.files_affecting_other_tests().next().is_none()
            && self.touched.iter().all(|(_, role)| *role != FileRole::Support)
    }

    /// The changed files that can affect tests in other files.
    pub(super) fn files_affecting_other_tests(&self) -> impl Iterator<Item = &'a Path> {
        let affects_others = |(diff, role): &&(&FileDiff, FileRole)| match role {
            FileRole::Configuration => true,
            FileRole::Support => diff.kind != ChangeKind::Added,
            FileRole::Mixed => Language::of(&diff.path) != Language::Rust,
            FileRole::Tests => false,
        };
        self.touched.iter().filter(affects_others).map(|(diff, _)| diff.path.as_path())
    }

    /// The changed files that contained or affected tests before, or affect them now.
    pub(super) fn altered_files(&self) -> Vec<PathBuf> {
        let existed = self.touched.iter().filter(|(diff, _)| diff.kind != ChangeKind::Added);
        let paths =
            existed.map(|(diff, _)| diff.path.as_path()).chain(self.files_affecting_other_tests());
        let mut paths: Vec<_> = paths.map(Path::to_owned).collect();
        paths.sort();
        paths.dedup();
        paths
    }
}

fn is_newly_skipped(old: &ParsedTest, new: &ParsedTest) -> bool {
    SKIP_MARKS.iter().any(|mark| new.source.body.contains(mark) && !old.source.body.contains(mark))
}

fn is_code(path: &Path) -> bool {
    let is_document = path.extension().is_some_and(|it| it == "md" || it == "rst" || it == "adoc");
    !(is_document || is_manifest(path) || is_lockfile(path) || path.starts_with(".github"))
}

fn role_of(diff: &FileDiff, scripts: &[PathBuf]) -> Option<FileRole> {
    let path = diff.path.as_path();
    let before = diff.before.as_deref().unwrap_or_default();
    let after = diff.after.as_deref().unwrap_or_default();
    if test_source::is_test_file(path) || scripts.contains(&diff.path) {
        return Some(FileRole::Tests);
    }
    if test_source::is_test_config(path) {
        return test_source::alters_testing(path, before, after).then_some(FileRole::Configuration);
    }
    if test_source::is_test_support(path) {
        let is_loaded_implicitly = (path.ends_with("__init__.py") && !after.trim().is_empty())
            || path.iter().any(|part| part == "__mocks__");
        return Some(if is_loaded_implicitly {
            FileRole::Configuration
        } else {
            FileRole::Support
        });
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
    is_mixed.then_some(FileRole::Mixed)
}
