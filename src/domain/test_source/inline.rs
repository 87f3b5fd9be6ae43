//! Tests that lie inside a source file: Rust's `#[cfg(test)]` items, Vitest's in-source tests, and
//! the examples in documentation.

use std::ops::Range;
use std::path::Path;

use super::locate::Definition;
use crate::domain::syntax::{Language, Node, Source};

/// One stretch of such test code.
struct InlineTests {
    /// What finds it again in another version of the file.
    key: String,
    span: Range<usize>,
    kind: InlineKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum InlineKind {
    TopLevel,
    Nested,
    Documentation,
}

/// The bytes of a source file that are test code, without its documentation.
pub fn inline_test_spans(source: &Source) -> Vec<Range<usize>> {
    let code = find(source).into_iter().filter(|it| it.kind != InlineKind::Documentation);
    code.map(|it| it.span).collect()
}

/// Whether the inline tests differ, or an example that was there before does.
pub fn alters_inline_tests(before: &Source, after: &Source) -> bool {
    let code = |source: &Source| -> Vec<_> {
        inline_test_spans(source).into_iter().map(|span| source.text[span].to_owned()).collect()
    };
    code(before) != code(after) || alters_examples(before, after)
}

/// Whether an example in the documentation of `before` reads differently in `after`.
pub fn alters_examples(before: &Source, after: &Source) -> bool {
    let lines = |source: &Source, it: &InlineTests| example_lines(&source.text[it.span.clone()]);
    let new = find(after);
    find(before).iter().filter(|old| old.kind == InlineKind::Documentation).any(|old| {
        let twin = new.iter().find(|new| new.key == old.key);
        twin.is_some_and(|new| !lines(after, new).starts_with(&lines(before, old)))
    })
}

/// The source file `code`, with the inline tests of `other_version` in place of its own. An example
/// that only one of them has stays as it is.
pub fn with_inline_tests_of(path: &Path, code: &str, other_version: &str) -> String {
    let mut donated = find(&Source::new(path, other_version));
    let (mut grafted, mut copied) = (String::new(), 0);
    for own in find(&Source::new(path, code)) {
        let twin = donated.iter().position(|other| other.key == own.key);
        if twin.is_none() && own.kind == InlineKind::Documentation {
            continue;
        }
        grafted.push_str(&code[copied..own.span.start]);
        copied = own.span.end;
        if let Some(index) = twin {
            grafted.push_str(&other_version[donated.remove(index).span]);
        }
    }
    grafted.push_str(&code[copied..]);
    for other in donated.into_iter().filter(|other| other.kind == InlineKind::TopLevel) {
        grafted.extend(["\n", &other_version[other.span], "\n"]);
    }
    grafted
}

fn find(source: &Source) -> Vec<InlineTests> {
    let mut found = Vec::<InlineTests>::new();
    for node in source.nodes() {
        let Some(tests) = code_at(node, source).or_else(|| examples_at(node, source)) else {
            continue;
        };
        // A test item's own documentation has been seen before it.
        found.pop_if(|last| last.span.start >= tests.span.start && last.span.end <= tests.span.end);
        let is_outermost = found.last().is_none_or(|last| last.span.end <= tests.span.start);
        if is_outermost && source.text.get(tests.span.clone()).is_some() {
            found.push(tests);
        }
    }
    found
}

fn code_at(node: Node, source: &Source) -> Option<InlineTests> {
    let is_for_tests = |attribute: Node| {
        let attribute = source.normalised(attribute.span());
        attribute == "#[cfg(test)]" || attribute.starts_with("#[cfg(all(test,")
    };
    let is_test_code = match (source.language, node.kind()) {
        (Language::Rust, "attribute_item" | "inner_attribute_item") => false,
        (Language::Rust, kind) if kind.ends_with("_item") || node.is_import() => {
            node.attributes().any(is_for_tests)
                || Definition::of(node, source).is_some_and(|it| !it.is_group)
        }
        (Language::JavaScript, "if_statement") => {
            node.field("condition")?.unwrapped().text() == "import.meta.vitest"
        }
        _ => false,
    };
    is_test_code.then(|| {
        // A doc comment with no item below it does not compile.
        let is_head = |it: &Node| it.kind() == "attribute_item" || it.text().starts_with("///");
        let first = node.preceding().take_while(is_head).last().unwrap_or(node);
        let start = first.start().min(node.span_with_attributes().start);
        let kind = if node.is_top_level() { InlineKind::TopLevel } else { InlineKind::Nested };
        InlineTests { key: qualified_name(node), span: start..node.end(), kind }
    })
}

fn examples_at(node: Node, source: &Source) -> Option<InlineTests> {
    let is_doc_line = |it: &Node| it.is_comment() && it.field("doc").is_some();
    let (owner, span) = match source.language {
        Language::Python if node.is_docstring() => (node.parent()?, node.span()),
        Language::Rust if is_doc_line(&node) => {
            let is_alike =
                |it: &Node| is_doc_line(it) && it.text().get(..3) == node.text().get(..3);
            if node.preceding().next().as_ref().is_some_and(is_alike) {
                return None;
            }
            let last = node.following().take_while(is_alike).last().unwrap_or(node);
            let is_item = |it: &Node| !it.is_comment() && it.kind() != "attribute_item";
            let is_inner = node.field("inner").is_some();
            let owner = if is_inner { node.parent() } else { last.following().find(is_item) };
            (owner?, node.start()..last.end())
        }
        _ => return None,
    };
    let has_examples = !example_lines(source.text.get(span.clone())?).is_empty();
    let key = || format!("doc {}", qualified_name(owner));
    has_examples.then(|| InlineTests { key: key(), span, kind: InlineKind::Documentation })
}

/// The lines in fences, and those from a `>>>` to the next blank line.
fn example_lines(documentation: &str) -> Vec<String> {
    let (mut is_fenced, mut is_session) = (false, false);
    let lines = documentation.lines().map(|it| it.trim().trim_start_matches(['/', '!']).trim());
    let is_example = |line: &&str| {
        let is_fence = line.starts_with("```");
        is_fenced ^= is_fence;
        let is_end = line.is_empty() || matches!(*line, "\"\"\"" | "'''");
        is_session = line.contains(">>>") || (is_session && !is_end);
        is_fence || is_fenced || is_session
    };
    lines.filter(is_example).map(str::to_owned).collect()
}

fn qualified_name(node: Node) -> String {
    let names = std::iter::once(node).chain(node.ancestors()).flat_map(|node| {
        let is_naming = move |part: &Node| match part.role() {
            "type" => node.kind() == "impl_item",
            role => matches!(role, "name" | "trait" | "argument"),
        };
        // No name comes later than this, and a block may have thousands of parts.
        node.children().take(8).filter(is_naming)
    });
    names.map(Node::text).collect::<Vec<_>>().join(" ")
}
