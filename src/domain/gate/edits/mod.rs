//! What an attempt did to the tests, as read from its diff.

mod matching;
mod roles;
mod set_up;
mod side;
mod words;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub(super) use self::matching::WeakenedAssertion;
pub(super) use self::roles::FileRole;
pub(super) use self::set_up::AddedSetUp;
use self::side::DiffSide;
pub(super) use self::side::ParsedTest;
use crate::domain::change::{ChangeKind, FileDiff, declares_dependencies, is_lockfile};
use crate::domain::suite::TestId;
use crate::domain::syntax::Source;
use crate::domain::test_source::{
    FileOwner, FileOwners, SourceTest, alters_examples, is_source, with_inline_tests_of,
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
    /// The changed source files whose inline tests and other code both changed.
    inline_code: Vec<&'a FileDiff>,
    /// Those of `code` that the tests use, and that may or may not be the product's.
    unclear: Vec<&'a Path>,
    changes_code: bool,
    alters_examples: bool,
}

impl<'a> TestEdits<'a> {
    /// `scripts` count as test files, whatever they are called.
    pub fn new(diffs: &'a [FileDiff], scripts: &[PathBuf], owners: &FileOwners) -> Self {
        let mut edits = Self::default();
        for diff in diffs.iter().filter(|diff| diff.kind != ChangeKind::FolderAdded) {
            let (path, role) = (diff.path.as_path(), FileRole::of(diff, scripts, owners));
            let [before, after] =
                [&diff.before, &diff.after].map(|it| it.as_deref().unwrap_or_default());
            let code = |text| with_inline_tests_of(path, text, "");
            match role {
                None if is_code(path) => edits.code.push(diff),
                Some(FileRole::Inline) => {
                    edits.alters_examples |=
                        alters_examples(&Source::new(path, before), &Source::new(path, after));
                    edits
                        .inline_code
                        .extend((code(before).trim() != code(after).trim()).then_some(diff));
                }
                _ => {}
            }
            edits.changes_code |= matches!(role, None | Some(FileRole::Manifest));
            if diff.kind == ChangeKind::Modified
                && role.is_none()
                && owners.of(path) == FileOwner::Unclear
            {
                edits.unclear.push(path);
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
        self.changes_code || !self.inline_code.is_empty()
    }

    /// Whether anything changed but tests, documents and lists of dependencies.
    pub(super) fn changes_sources(&self) -> bool {
        !(self.inline_code.is_empty() && self.code.is_empty())
    }

    /// The changed files of the product, without documents and lists of dependencies.
    pub(super) fn product_changes(&self) -> Vec<&'a FileDiff> {
        [&self.code[..], &self.inline_code].concat()
    }

    /// The files that may belong to the tests, where their change could hide a fault in other code.
    pub(super) fn files_of_unclear_owner(&self) -> Vec<&'a Path> {
        let changed = self.product_changes();
        let has_other_code =
            |path: &&Path| changed.iter().any(|it| it.path != **path && is_source(&it.path));
        self.unclear.iter().copied().filter(has_other_code).collect()
    }

    pub(super) fn is_support(&self, path: &Path) -> bool {
        self.touched.iter().any(|(diff, role)| *role == FileRole::Support && diff.path == path)
    }

    pub(super) fn new_tests(&self) -> impl Iterator<Item = &ParsedTest<'a>> {
        self.new.tests.iter()
    }

    /// Whether a test's success shows anything, as far as its source tells.
    pub(super) fn can_be_evidence(&self, id: &TestId) -> bool {
        self.new_source_of(id).is_none_or(|it| it.has_assertion && !it.is_expected_to_fail)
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
    /// Any line outside a new test could change that, and so could a new test of an old name,
    /// or one that patches the code.
    pub(super) fn only_adds_tests(&self) -> bool {
        let is_intact = |(old, new): (&ParsedTest, Option<&ParsedTest>)| {
            new.is_some_and(|new| old.is_named_as(new) && old.source.body == new.source.body)
        };
        let is_harmless = |(diff, role): &(&FileDiff, FileRole)| match (role, diff.kind) {
            (FileRole::Configuration | FileRole::Manifest, _) => false,
            (_, ChangeKind::Added) => true,
            (FileRole::Support, _) => false,
            _ => {
                match (self.old.non_test_code_of(&diff.path), self.new.non_test_code_of(&diff.path))
                {
                    (Some(old), Some(new)) => {
                        old == new || (*role == FileRole::Inline && old.is_empty())
                    }
                    _ => false,
                }
            }
        };
        let is_new_effect = |effect| !self.old.side_effects.contains(effect);
        let shadows = |test: &ParsedTest| {
            self.old.tests_in(test.path).iter().any(|old| old.is_named_as(test))
        };
        self.old_and_new().all(is_intact)
            && self.touched.iter().all(is_harmless)
            && !self.added().any(shadows)
            && !self.alters_examples
            && !(self.changes_sources() && self.new.side_effects.iter().any(is_new_effect))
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
            && self.touched.iter().all(|(diff, role)| match role {
                FileRole::Tests | FileRole::Inline => true,
                FileRole::Support => diff.kind == ChangeKind::Modified && is_source(&diff.path),
                FileRole::Configuration | FileRole::Manifest => false,
            })
    }

    /// The changed files that can affect tests in other files.
    pub(super) fn files_affecting_other_tests(&self) -> impl Iterator<Item = &'a Path> {
        let affects_others = |(diff, role): &&(&FileDiff, FileRole)| match role {
            FileRole::Configuration | FileRole::Manifest => true,
            FileRole::Support => diff.kind != ChangeKind::Added,
            FileRole::Tests | FileRole::Inline => false,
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
    !(is_document
        || declares_dependencies(path)
        || is_lockfile(path)
        || path.starts_with(".github"))
}
