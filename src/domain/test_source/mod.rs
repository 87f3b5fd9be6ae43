//! Reads test code without running it: which files are tests, and what each test contains.
//!
//! In case of doubt it reports less, and the test results decide.

mod aliases;
mod assertion_forms;
mod assertions;
mod config;
mod dead_code;
mod inline;
mod locate;
mod names;
mod ownership;
mod paths;
mod references;
mod shell;
mod side_effects;
mod tag;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

pub use assertion_forms::Strictness;
pub use assertions::Assertion;
use assertions::AssertionFinder;
pub use config::{alters_testing, with_test_settings_of};
pub use inline::{alters_examples, alters_inline_tests, inline_test_spans, with_inline_tests_of};
use locate::Definition;
pub use names::{TestIndex, family_of, find};
pub use ownership::{FileOwner, FileOwners, ProjectFile, is_named_for_tests};
pub use paths::{is_among_tests, is_source, is_test_config, is_test_file, is_test_support};
pub use tag::tag_of;

pub use super::syntax::Language;
use super::syntax::Source;

/// A test as found in the source.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceTest {
    /// Its own name or title.
    pub name: String,
    /// The modules, classes or `describe` blocks around it, outermost first.
    pub scope: Vec<String>,
    /// The line of its name, counted from 1.
    pub line: usize,
    /// Its bytes in the file, with its attributes or decorators.
    pub span: Range<usize>,
    /// Its code without its name, comments or formatting, so unchanged by a rename, move or
    /// reformat.
    pub body: String,
    /// The comment above it and its docstring, then those of the blocks around it.
    pub comments: Vec<String>,
    /// Whether anything in it, or in a helper that it calls, can fail it.
    pub has_assertion: bool,
    /// Whether it only compares expressions with themselves.
    pub is_circular: bool,
    /// Whether it is marked so that its failure counts as a success.
    pub is_expected_to_fail: bool,
    /// Whether it calls a property-testing library.
    pub is_property: bool,
}

impl SourceTest {
    /// Its name within its file.
    pub fn full_name(&self) -> String {
        self.scope.iter().chain([&self.name]).map(String::as_str).collect::<Vec<_>>().join("::")
    }
}

/// All the test code of one file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TestCode {
    pub tests: Vec<SourceTest>,
    /// The assertions that can be reached, in tests and in helpers.
    pub assertions: Vec<Assertion>,
    /// The lines outside the tests, without comments or formatting.
    pub scaffold: Vec<String>,
    /// The imports among those lines, which `scaffold` leaves out.
    pub imports: Vec<String>,
    /// Whether anything in it can fail. Used for files whose individual tests cannot be identified.
    pub can_fail: bool,
    /// The code that may change what other tests see.
    pub side_effects: Vec<String>,
}

/// How much of a file is test code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestExtent {
    WholeFile,
    /// The inline tests of a source file.
    Inline,
}

/// The tests in a file, in order.
pub fn tests_in(path: &Path, text: &str) -> Vec<SourceTest> {
    test_code(path, text, TestExtent::WholeFile).tests
}

pub fn test_code(path: &Path, text: &str, extent: TestExtent) -> TestCode {
    let source = Source::new(path, text);
    let regions = match extent {
        TestExtent::WholeFile => std::iter::once(0..text.len()).collect(),
        TestExtent::Inline => inline_test_spans(&source),
    };
    let is_test_code = |at: usize| dead_code::index_of(&regions, at).is_some();
    let mut found = locate::tests(&source);
    found.retain(|test| is_test_code(test.name_span.start));
    let spans: Vec<_> = found.iter().map(Definition::span).collect();
    let finder = AssertionFinder::new(&source, &regions, &spans);
    let (imports, scaffold) = outside_tests(&source, &regions, &spans);
    let effects = side_effects::side_effects(&source).into_iter();
    TestCode {
        tests: found.iter().map(|test| describe(&source, test, &finder)).collect(),
        can_fail: regions.iter().any(|region| finder.can_fail(region)),
        side_effects: (effects.filter(|span| is_test_code(span.start)))
            .map(|span| source.normalised(span))
            .collect(),
        assertions: finder.into_assertions(&spans),
        scaffold,
        imports,
    }
}

fn describe(source: &Source, test: &Definition, finder: &AssertionFinder) -> SourceTest {
    let (span, groups) = (test.span(), test.groups(source));
    let own_and_groups = || std::iter::once(test).chain(&groups);
    let body = source.normalised(span.start..test.name_span.start)
        + &source.normalised(test.name_span.end..span.end);
    let libraries = ["fc.", ".prop(", "@given", "proptest", "prop_assert", "quickcheck", "rapid."];
    SourceTest {
        name: test.name.clone(),
        scope: groups.iter().rev().map(|group| group.name.clone()).collect(),
        line: source.line_of(test.name_span.start),
        comments: own_and_groups().map(|it| it.comments(source)).collect(),
        has_assertion: finder.can_fail(&span),
        is_circular: finder.is_circular(&span),
        is_expected_to_fail: own_and_groups().any(Definition::is_expected_to_fail),
        is_property: libraries.iter().any(|mark| body.contains(mark)),
        span,
        body,
    }
}

/// The normalised imports of `regions`, and their other lines, outside `tests`.
fn outside_tests(
    source: &Source,
    regions: &[Range<usize>],
    tests: &[Range<usize>],
) -> (Vec<String>, Vec<String>) {
    let (mut imports, mut lines) = (Vec::new(), Vec::new());
    let nodes = regions.iter().flat_map(|region| source.nodes_in(region.clone()));
    let import_spans = nodes.filter(|node| node.is_import()).map(|node| (node.span(), true));
    let mut gaps: Vec<_> = tests.iter().map(|it| (it.clone(), false)).chain(import_spans).collect();
    gaps.sort_by_key(|(span, _)| span.start);
    let mut gaps = gaps.into_iter().peekable();
    for region in regions {
        let mut at = region.start;
        while at < region.end {
            let gap = gaps.next_if(|(gap, _)| gap.start < region.end);
            let (gap, is_import) = gap.unwrap_or((region.end..region.end, false));
            imports.extend((is_import && gap.start >= at).then(|| source.normalised(gap.clone())));
            for line in source.code.get(at..gap.start).unwrap_or_default().split_inclusive('\n') {
                let code = source.normalised(at..at + line.len());
                let is_indented = source.language == Language::Python;
                let indent = if is_indented { line.len() - line.trim_start().len() } else { 0 };
                lines.extend((!code.is_empty()).then(|| line[..indent].to_owned() + &code));
                at += line.len();
            }
            at = at.max(gap.end);
        }
    }
    (imports, lines)
}
