//! The test code on one side of a diff.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Range;
use std::path::Path;

use super::FileRole;
use super::words::WordCounts;
use crate::domain::memory::fingerprint;
use crate::domain::suite::TestId;
use crate::domain::test_source::{self, Assertion, SourceTest, TestExtent, TestIndex};

/// One test in a changed file.
#[derive(Debug)]
pub struct ParsedTest<'a> {
    pub path: &'a Path,
    pub source: SourceTest,
    pub assertions: Vec<Assertion>,
    /// Set for a test file whose tests cannot be told apart. It counts as one test, whose body
    /// keeps the file's line breaks.
    pub is_whole_file: bool,
    file_text: &'a str,
}

impl ParsedTest<'_> {
    pub fn is_named_as(&self, other: &ParsedTest) -> bool {
        self.path == other.path
            && self.source.name == other.source.name
            && self.source.scope == other.source.scope
    }

    pub fn text(&self) -> &str {
        self.file_text.get(self.source.span.clone()).unwrap_or_default()
    }

    /// Stands for its code, whatever its name and formatting.
    pub fn digest(&self) -> String {
        fingerprint(&self.source.body)
    }

    pub(super) fn words(&self) -> WordCounts {
        WordCounts::of(self.path, self.text())
    }

    /// Whether `other` has all the lines of this one, in order, and more.
    pub fn is_extended_by(&self, other: &ParsedTest) -> bool {
        let mut lines = other.source.body.lines();
        self.source.body != other.source.body
            && self.source.body.lines().all(|line| lines.any(|other| other == line))
    }
}

impl fmt::Display for ParsedTest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_whole_file {
            true => self.path.display().fmt(f),
            false => write!(f, "{}::{}", self.path.display(), self.source.full_name()),
        }
    }
}

/// The imports and other lines outside the tests of one file.
#[derive(Debug, PartialEq, Eq)]
pub struct NonTestCode {
    imports: Vec<String>,
    scaffold: Vec<String>,
}

impl NonTestCode {
    pub fn is_empty(&self) -> bool {
        self.imports.is_empty() && self.scaffold.is_empty()
    }
}

#[derive(Default)]
pub struct DiffSide<'a> {
    pub tests: Vec<ParsedTest<'a>>,
    /// The assertions outside any test.
    pub helpers: Vec<(&'a Path, Assertion)>,
    /// The code that may change what other tests see.
    pub side_effects: HashSet<String>,
    /// The positions of the tests by name: in each file, and in all for a runner that names none.
    indexes: HashMap<&'a Path, TestIndex>,
    index: TestIndex,
    /// The positions of those that stand for a whole file.
    whole_files: Vec<usize>,
    /// Which of the tests each file has, and what else.
    files: HashMap<&'a Path, (Range<usize>, NonTestCode)>,
}

impl<'a> DiffSide<'a> {
    pub fn read(&mut self, path: &'a Path, text: Option<&'a str>, role: FileRole) {
        let Some(text) = text else { return };
        let is_data = role != FileRole::Tests
            && test_source::Language::of(path) == test_source::Language::Other;
        if is_data {
            return;
        }
        let extent =
            if role == FileRole::Inline { TestExtent::Inline } else { TestExtent::WholeFile };
        let mut code = test_source::test_code(path, text, extent);
        self.side_effects.extend(code.side_effects);
        let is_whole_file = role == FileRole::Tests && code.tests.is_empty();
        if is_whole_file {
            code.assertions.iter_mut().for_each(|assertion| assertion.test = Some(0));
            code.tests.push(SourceTest {
                name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                scope: Vec::new(),
                line: 1,
                span: 0..text.len(),
                body: std::mem::take(&mut code.scaffold).join("\n"),
                comments: Vec::new(),
                has_assertion: code.can_fail,
                is_circular: false,
                is_expected_to_fail: false,
                is_property: false,
            });
        }
        let first = self.tests.len();
        let index = self.indexes.entry(path).or_default();
        for (position, test) in (first..).zip(&code.tests).filter(|_| !is_whole_file) {
            index.add(position, test);
            self.index.add(position, test);
        }
        self.whole_files.extend(is_whole_file.then_some(first));
        let parsed = |source| ParsedTest {
            path,
            source,
            assertions: Vec::new(),
            is_whole_file,
            file_text: text,
        };
        self.tests.extend(code.tests.into_iter().map(parsed));
        for assertion in code.assertions {
            match assertion.test.and_then(|index| self.tests.get_mut(first + index)) {
                Some(test) => test.assertions.push(assertion),
                None => self.helpers.push((path, assertion)),
            }
        }
        let rest = NonTestCode { imports: code.imports, scaffold: code.scaffold };
        self.files.insert(path, (first..self.tests.len(), rest));
    }

    pub fn non_test_code_of(&self, path: &Path) -> Option<&NonTestCode> {
        self.files.get(path).map(|(_, rest)| rest)
    }

    fn range_of(&self, path: &Path) -> Range<usize> {
        self.files.get(path).map_or(0..0, |(tests, _)| tests.clone())
    }

    pub fn tests_in(&self, path: &Path) -> &[ParsedTest<'a>] {
        &self.tests[self.range_of(path)]
    }

    /// How many assertions each file has outside its tests.
    pub fn helper_counts(&self) -> HashMap<&'a Path, usize> {
        let mut counts = HashMap::new();
        self.helpers.iter().for_each(|(path, _)| *counts.entry(*path).or_default() += 1);
        counts
    }

    pub fn scaffold(&self) -> impl Iterator<Item = &String> {
        self.files.values().flat_map(|(_, rest)| &rest.scaffold)
    }

    /// The index of the test that a runner reports as `id`.
    pub fn locate(&self, id: &TestId) -> Option<usize> {
        let range = id.file.as_deref().map_or(0..self.tests.len(), |file| self.range_of(file));
        let own_name = id.name.rsplit("::").next().unwrap_or_default();
        let positions = match &id.file {
            Some(file) => self.indexes.get(file.as_path())?.candidates(&id.name),
            None => self.index.candidates(&id.name),
        };
        let source_at = |at: &usize| &self.tests[*at].source;
        if let Some(found) = test_source::find(positions.iter().map(source_at), &id.name) {
            return positions.into_iter().find(|at| std::ptr::eq(source_at(at), found));
        }
        let whole_files = || self.whole_files.iter().filter(|at| range.contains(at));
        let named =
            whole_files().filter(|at| id.file.is_some() || id.name.contains(&source_at(at).name));
        let named = named.max_by_key(|at| source_at(at).name.len());
        named
            .or_else(|| whole_files().find(|at| self.tests[**at].file_text.contains(own_name)))
            .copied()
    }
}
