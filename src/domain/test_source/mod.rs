//! Reads test code without running it: which files are tests, and what each test contains.
//!
//! The analysis is lexical. In case of doubt it reports less, and the test results decide.

mod assertions;
mod config;
mod functions;
mod javascript;
mod paths;
mod rust;
mod scan;
mod tag;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

pub use assertions::{Assertion, Strength};
pub use config::{alters_testing, with_test_settings_of};
pub use paths::{Language, is_test_config, is_test_file, is_test_support};
pub use rust::{inline_test_spans, with_inline_tests_of};
pub use scan::{Scanned, is_word_char};
pub use tag::tag_of;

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
}

/// The location of a test in its file.
struct TestLocation {
    name: String,
    name_span: Range<usize>,
    span: Range<usize>,
}

/// A module, class or `describe` block.
struct TestGroup {
    name: String,
    span: Range<usize>,
}

/// The tests in a file, in order.
pub fn tests_in(path: &Path, text: &str) -> Vec<SourceTest> {
    test_code(path, text).tests
}

/// The test code of a file. For a Rust source file, that is its inline tests.
pub fn test_code(path: &Path, text: &str) -> TestCode {
    let language = Language::of(path);
    let source = Scanned::new(text, language);
    let (found, groups) = match language {
        Language::Rust => rust::find(&source),
        Language::JavaScript => javascript::find(&source),
        Language::Python => functions::find_python(&source),
        Language::Go => (functions::find_go(&source), Vec::new()),
        Language::Shell => (functions::find_shell(&source), Vec::new()),
        Language::Other => (Vec::new(), Vec::new()),
    };
    let is_inline = language == Language::Rust && !is_test_file(path) && !is_test_support(path);
    let regions: Vec<_> = match is_inline {
        true => rust::regions(&source).into_iter().map(|region| region.span).collect(),
        false => std::iter::once(0..text.len()).collect(),
    };
    let reader = assertions::AssertionFinder::new(&source, &regions, &found);
    let tests: Vec<_> =
        found.iter().map(|test| describe(&source, test, &groups, &reader)).collect();
    let (imports, scaffold) = source.lines_outside(&regions, found.iter().map(|test| &test.span));
    let can_fail = regions.iter().any(|region| reader.can_fail(region));
    TestCode { assertions: reader.into_assertions(&tests), tests, scaffold, imports, can_fail }
}

fn describe(
    source: &Scanned,
    test: &TestLocation,
    groups: &[TestGroup],
    reader: &assertions::AssertionFinder,
) -> SourceTest {
    let around: Vec<_> =
        groups.iter().filter(|group| group.span.contains(&test.name_span.start)).collect();
    let spans = std::iter::once(&test.span).chain(around.iter().rev().map(|group| &group.span));
    let body = source.normalised(test.span.start..test.name_span.start)
        + &source.normalised(test.name_span.end..test.span.end);
    let libraries = ["fc.", ".prop(", "@given", "proptest", "prop_assert", "quickcheck", "rapid."];
    SourceTest {
        name: test.name.clone(),
        scope: around.iter().map(|group| group.name.clone()).collect(),
        line: source.line_of(test.name_span.start),
        span: test.span.clone(),
        comments: spans.map(|span| source.comment_on(span)).collect(),
        has_assertion: reader.can_fail(&test.span),
        is_property: libraries.iter().any(|mark| body.contains(mark)),
        body,
    }
}

/// The test that a runner reports as `reported`, which may name its scope and one of its cases.
pub fn find<'a>(
    tests: impl IntoIterator<Item = &'a SourceTest>,
    reported: &str,
) -> Option<&'a SourceTest> {
    let family = family_of(reported);
    let fit = |test: &SourceTest| {
        let is_named = [reported, family].iter().any(|name| ends_with_name(name, &test.name));
        let is_parent = ["/", "::case_", " > "].iter().any(|mark| {
            reported.match_indices(mark).any(|(at, _)| ends_with_name(&reported[..at], &test.name))
        });
        let scopes = test.scope.iter().filter(|scope| reported.contains(scope.as_str())).count();
        let in_scope = scopes == test.scope.len();
        (is_named || is_parent || fills_template(reported, &test.name)).then_some((
            in_scope,
            is_named,
            test.name.len(),
            scopes,
        ))
    };
    tests
        .into_iter()
        .filter_map(|test| Some((fit(test)?, test)))
        .max_by_key(|(fit, _)| *fit)
        .map(|t| t.1)
}

/// A reported name without its parameters: `adds` for `adds[1-2]`.
pub fn family_of(reported: &str) -> &str {
    let cut = if reported.ends_with(']') {
        reported.find('[')
    } else if reported.starts_with("Test") || reported.starts_with("Fuzz") {
        reported.find('/')
    } else {
        ["::case_", " (line ", " (with seed="].iter().find_map(|mark| reported.find(mark))
    };
    cut.filter(|at| *at > 0).map_or(reported, |at| &reported[..at])
}

fn ends_with_name(reported: &str, name: &str) -> bool {
    !name.is_empty()
        && reported.strip_suffix(name).is_some_and(|rest| !rest.ends_with(scan::is_word_char))
}

/// Whether `reported` can come from a title with placeholders, as in `adds %i and ${b}`.
fn fills_template(reported: &str, title: &str) -> bool {
    let is_placeholder = |word: &&str| word.contains(['%', '$', '}']);
    let mut rest = reported;
    title.split(' ').any(|word| is_placeholder(&word))
        && title
            .split(' ')
            .filter(|word| !is_placeholder(word))
            .all(|word| rest.split_once(word).map(|(_, after)| rest = after).is_some())
}
