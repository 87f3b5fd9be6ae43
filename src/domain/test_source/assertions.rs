//! Finds the assertions in test code, and anything else that can fail a test.

use std::collections::HashMap;
use std::ops::Range;

use super::aliases::Aliases;
use super::assertion_forms::{
    Strictness, always_passes, lines_that_assert, span_at, strictness_of,
};
use super::dead_code::{DeadCode, index_of};
use super::shell;
use crate::domain::syntax::{Function, Language, Node, Source};

/// Names that can fail a test without being assertions.
const FAILING_NAMES: &[&str] = &[
    "expect_err",
    "fail",
    "panic",
    "rejects",
    "should",
    "should_panic",
    "unreachable",
    "unwrap",
    "unwrap_err",
];
/// Name prefixes of helpers that are assumed to assert when they are defined in another file.
const HELPER_PREFIXES: &[&str] = &["check", "verify", "ensure", "must", "getBy", "findBy"];
/// How many further helpers may lie between a test and the one that asserts.
const MAX_HELPER_DEPTH: usize = 2;

/// One assertion that can be reached and can fail.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assertion {
    /// Its code, with formatting normalised.
    pub text: String,
    pub line: usize,
    pub strictness: Strictness,
    /// The index of its test in the file; `None` in a helper.
    pub test: Option<usize>,
}

impl Assertion {
    pub fn is_among<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> bool {
        others.into_iter().any(|other| other.text == self.text)
    }
}

/// What can fail in the test code of one file.
pub(super) struct AssertionFinder<'s> {
    source: &'s Source<'s>,
    aliases: Aliases<'s>,
    dead: DeadCode,
    /// The byte range of each assertion, in order.
    found: Vec<(Range<usize>, Strictness)>,
    /// The helper functions that assert, each with its strictest assertion.
    helpers: HashMap<&'s str, Strictness>,
}

impl<'s> AssertionFinder<'s> {
    /// `regions` are the file's test code, and `tests` the tests in them, in order.
    pub fn new(source: &'s Source, regions: &[Range<usize>], tests: &[Range<usize>]) -> Self {
        let aliases = Aliases::of(source);
        let span_at = |node: Node| span_at(node, source, &aliases);
        let dead = DeadCode::of(source, |node| span_at(node).is_some() || throws(node));
        let is_in_test = |node: Node| index_of(tests, node.start()).is_some();
        let (mut asserting, mut calls) = (Vec::new(), Vec::new());
        let nodes = regions.iter().flat_map(|region| source.nodes_in(region.clone()));
        for node in nodes.filter(|node| !dead.contains(node.start())) {
            match span_at(node) {
                Some(_) if always_passes(node, &aliases) => {}
                Some(span) => asserting.push((
                    node,
                    span.clone(),
                    strictness_of(node, span, source, &aliases),
                )),
                None => calls.extend(node.called_name().map(|name| (node, name))),
            }
        }

        let mut helpers = HashMap::new();
        for (node, _, strictness) in asserting.iter().filter(|it| !is_in_test(it.0)) {
            note_helper(&mut helpers, *node, *strictness);
        }
        let (in_tests, in_helpers): (Vec<_>, Vec<_>) =
            calls.iter().partition(|it| is_in_test(it.0));
        for &(node, name) in std::iter::repeat_n(&in_helpers, MAX_HELPER_DEPTH).flatten() {
            if let Some(&strictness) = helpers.get(name) {
                note_helper(&mut helpers, node, strictness);
            }
        }

        let of_helper = |node: Node| helpers.get(node.called_name()?).copied();
        let mut found: Vec<_> = (asserting.into_iter())
            .map(|(node, span, strictness)| (span, of_helper(node).unwrap_or(strictness)))
            .collect();
        found.sort_by_key(|(span, _)| span.start);
        found.dedup_by_key(|(span, _)| span.clone());
        // A test's call of such a helper is an assertion, whatever the helper is named.
        let spans: Vec<_> = found.iter().map(|(span, _)| span.clone()).collect();
        let calls = in_tests.into_iter().filter(|(it, _)| index_of(&spans, it.start()).is_none());
        found.extend(calls.filter_map(|(it, _)| Some((it.span(), of_helper(it)?))));
        if source.language == Language::Other {
            found.extend(lines_that_assert(source.text));
        }
        found.sort_by_key(|(span, _)| span.start);
        Self { source, aliases, dead, found, helpers }
    }

    fn assertions_in(&self, span: &Range<usize>) -> &[(Range<usize>, Strictness)] {
        let first_at = |offset| self.found.partition_point(|(it, _)| it.start < offset);
        &self.found[first_at(span.start)..first_at(span.end)]
    }

    /// Whether anything in `span` can fail a test.
    pub fn can_fail(&self, span: &Range<usize>) -> bool {
        let fails = |node: Node| match (self.source.language, node.text()) {
            (Language::Shell, _) => shell::can_fail(node),
            _ if !node.is_name() => throws(node) || node.kind() == "try_expression",
            _ if node.role() == "name" && node.parent().and_then(Function::of).is_some() => false,
            (Language::Go, "t") => {
                let call =
                    node.ancestors().nth(1).filter(|_| node.parent_kind() == "argument_list");
                call.is_some_and(|call| span_at(call, self.source, &self.aliases).is_none())
            }
            (Language::Rust, "expect") => true,
            (_, name) => {
                FAILING_NAMES.contains(&name)
                    || self.helpers.contains_key(name)
                    || HELPER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            }
        };
        let mut nodes = self.source.nodes_in(span.clone());
        !self.assertions_in(span).is_empty()
            || nodes.any(|node| fails(node) && !self.dead.contains(node.start()))
    }

    /// Whether every assertion in `span` compares an expression with itself.
    pub fn is_circular(&self, span: &Range<usize>) -> bool {
        self.assertions_in(span).iter().map(|(_, it)| *it).max() == Some(Strictness::Circular)
    }

    pub fn into_assertions(self, tests: &[Range<usize>]) -> Vec<Assertion> {
        let describe = |(span, strictness): (Range<usize>, _)| Assertion {
            line: self.source.line_of(span.start),
            test: index_of(tests, span.start),
            text: self.source.normalised(span),
            strictness,
        };
        self.found.into_iter().map(describe).collect()
    }
}

fn throws(node: Node) -> bool {
    matches!(node.kind(), "raise_statement" | "throw_statement")
        || matches!(node.called_name(), Some("fail" | "reject" | "panic"))
}

/// Records that the function or macro around `node` asserts at least this strictly.
fn note_helper<'s>(helpers: &mut HashMap<&'s str, Strictness>, node: Node<'s>, least: Strictness) {
    let name = node.ancestors().find_map(|it| match it.kind() {
        "macro_definition" => it.field("name"),
        _ => Function::of(it)?.name,
    });
    if let Some(name) = name {
        let known = helpers.entry(name.text()).or_insert(least);
        *known = least.max(*known);
    }
}
