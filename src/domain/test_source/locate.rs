//! Finds the tests in a syntax tree, by each language's conventions.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::domain::syntax::{Function, Language, Node, Source};

const TEST_WORDS: &[&str] = &["it", "test", "specify"];
const GROUP_WORDS: &[&str] = &["describe", "suite", "context"];
const MODIFIERS: &[&str] = &[
    "concurrent",
    "describe",
    "fail",
    "failing",
    "fails",
    "fixme",
    "only",
    "parallel",
    "sequential",
    "serial",
    "skip",
    "todo",
];
/// These take arguments of their own, before the title.
const CALLED_MODIFIERS: &[&str] = &["each", "for", "if", "prop", "runIf", "skipIf"];

static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\\([\\'"`])"#).expect("a valid pattern"));

/// A test, or a module, class or `describe` block.
pub struct Definition<'s> {
    pub is_group: bool,
    pub name: String,
    pub name_span: Range<usize>,
    node: Node<'s>,
    body: Option<Node<'s>>,
}

/// The tests of a file, in order. One within another is a part of that one.
pub fn tests<'s>(source: &'s Source) -> Vec<Definition<'s>> {
    let mut tests = Vec::<Definition>::new();
    for found in source.nodes().filter_map(|node| Definition::of(node, source)) {
        let is_nested = tests.last().is_some_and(|last| found.span().start < last.span().end);
        if !found.is_group && !is_nested {
            tests.push(found);
        }
    }
    tests
}

impl<'s> Definition<'s> {
    pub fn of(node: Node<'s>, source: &'s Source) -> Option<Self> {
        let is_group = match (source.language, node.kind()) {
            (Language::JavaScript, "call_expression") => return Self::of_call(node),
            (Language::Rust, "mod_item") | (Language::Python, "class_definition") => true,
            (_, "function_item" | "function_definition" | "function_declaration") => false,
            _ => return None,
        };
        let (name, body) = (node.field("name")?, node.field("body"));
        let (mut name, mut name_span) = (name.text(), name.span());
        let is_test = match source.language {
            Language::Rust => node.attributes().any(marks_test),
            Language::Python => name.starts_with("test"),
            Language::Go => {
                let prefixes = ["Test", "Fuzz", "Example"];
                name != "TestMain" && prefixes.iter().any(|prefix| name.starts_with(prefix))
            }
            Language::Shell if name.starts_with("@test") => {
                name_span.end = body?.start();
                let title = source.text.get(name_span.clone())?.strip_prefix("@test")?;
                name = title.trim().trim_matches(['"', '\'']);
                true
            }
            Language::Shell => name.starts_with("test") && name != "test",
            Language::JavaScript | Language::Other => false,
        };
        (is_group || is_test).then(|| Self { is_group, name: name.into(), name_span, node, body })
    }

    fn of_call(node: Node<'s>) -> Option<Self> {
        let path = node.path();
        let (first, modifiers) = path.split_first().filter(|it| node.text().starts_with(it.0))?;
        let first = first.strip_prefix(['x', 'f']).unwrap_or(first);
        let is_known = |word| MODIFIERS.contains(word) || CALLED_MODIFIERS.contains(word);
        let is_group = GROUP_WORDS.contains(&first);
        if !(is_group || TEST_WORDS.contains(&first))
            || !modifiers.iter().all(is_known)
            || node.called_name().is_some_and(|name| CALLED_MODIFIERS.contains(&name))
        {
            return None;
        }
        let title = node.arguments().next()?;
        let body = node.arguments().find_map(Function::of).map(|function| function.body);
        // `test(app)` calls a helper of that name.
        if !title.is_string() && node.arguments().count() == 1 {
            return None;
        }
        let is_group = is_group || modifiers.contains(&"describe");
        Some(Self { is_group, name: title_of(title), name_span: title.span(), node, body })
    }

    /// Its bytes, with its attributes or decorators.
    pub fn span(&self) -> Range<usize> {
        self.node.span_with_attributes()
    }

    /// The groups that it is in, the innermost first.
    pub fn groups(&self, source: &'s Source) -> Vec<Self> {
        let around = self.node.ancestors().filter_map(|node| Self::of(node, source));
        around.filter(|it| it.is_group).collect()
    }

    /// Whether it is marked so that its failure counts as a success.
    pub fn is_expected_to_fail(&self) -> bool {
        let is_mark =
            |word: &str| matches!(word, "xfail" | "expectedFailure" | "fail" | "fails" | "failing");
        let marks = self.node.attributes().filter_map(|it| it.parts().next());
        marks.chain([self.node]).flat_map(Node::path).any(is_mark)
    }

    /// The comments above it and among its first lines, and its docstring.
    pub fn comments(&self, source: &Source) -> String {
        let start = self.span().start;
        let above = source.code.get(..start).unwrap_or_default().trim_end().len();
        // A comment at the end of a line belongs to that line.
        let line_end = source.text.get(above..start).and_then(|it| it.find('\n'));
        let start = above + line_end.filter(|_| above > 0).unwrap_or_default();
        let end = match self.body {
            // At the top of a block of tests, a comment belongs to the first of them.
            Some(body) if self.is_group => {
                let docstring = body.parts().next().filter(|it| it.is_docstring());
                docstring.map_or(self.name_span.end, Node::end)
            }
            Some(body) => {
                let list = body.parts().next().filter(|it| it.is_block()).unwrap_or(body);
                list.parts().find(|it| !it.is_docstring()).map_or(body.end(), Node::start)
            }
            None => self.name_span.end,
        };
        source.text.get(start..end).unwrap_or_default().trim().to_owned()
    }
}

fn marks_test(attribute: Node) -> bool {
    let path = attribute.text().split(['(', ']']).next().unwrap_or_default().trim_end();
    ["test", "test_case", "quickcheck"].iter().any(|name| path.ends_with(name))
}

/// The contents of a string literal. Any other expression becomes a placeholder.
fn title_of(argument: Node) -> String {
    match argument.string() {
        Some(title) => ESCAPE.replace_all(title, "$1").into_owned(),
        None => format!("${{{}}}", argument.text().replace(char::is_whitespace, "")),
    }
}
