//! Recognises one assertion in the forms that test libraries give it, and tells how strict it is.

use std::ops::Range;

use super::aliases::Aliases;
use super::dead_code::constant;
use super::shell;
use crate::domain::syntax::{Language, Node, Source, is_expected_output, is_word_char};

/// Patterns that show that an assertion expects an exact value.
const EXACT_MARKS: &[&str] = &[
    "==",
    "_eq",
    "Eq",
    "EQ",
    ".eq",
    "toBe(",
    "toBeCloseTo",
    "napshot",
    "toThrow",
    "throws",
    "raises",
    "Raises",
    "matches!",
];

const NEGATIONS: [&str; 5] = [".not.", "NotEq", "notEq", "notStrict", "notDeep"];

/// How strict an assertion is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strictness {
    /// It compares an expression with itself, so no result is wrong.
    Circular,
    /// Many values pass it, as with `toBeDefined()` or `> 0`.
    Loose,
    /// Only one value or error passes it.
    Exact,
}

pub fn is_assertion_name(name: &str) -> bool {
    name.contains("assert")
        || name.contains("Assert")
        || ["expect", "EXPECT_", "ASSERT_"].iter().any(|prefix| name.starts_with(prefix))
}

/// The bytes of the assertion that `node` makes, if it makes one.
pub fn span_at(node: Node, source: &Source, aliases: &Aliases) -> Option<Range<usize>> {
    if source.language == Language::Shell {
        return shell::assertion_at(node).map(Node::span);
    }
    if node.kind() == "assert_statement" || is_expected_output(node) {
        return Some(node.span());
    }
    // Inside a Rust macro there are only tokens.
    if node.is_name() && node.parent_kind().starts_with("token_") {
        let mut next = node.following();
        let is_macro = is_assertion_name(node.text()) && next.next()?.kind() == "!";
        return is_macro.then(|| Some(node.start()..next.next()?.end()))?;
    }
    let callee = node.called_name().and(node.callee())?;
    let mut path = aliases.path(callee);
    let name = path.pop()?;
    // In a chain, only the call that names the assertion counts.
    let follows_call = callee.member().is_some_and(|(owner, _)| owner.callee().is_some());
    let owner = path.into_iter().rfind(|it| *it != "strict").filter(|_| !follows_call);
    let is_assertion = match (source.language, owner, name) {
        (Language::Go, Some("t" | "tb"), _) => {
            let fails = ["Error", "Fatal", "Fail"].iter().any(|prefix| name.starts_with(prefix));
            return fails.then(|| guard_of(node).unwrap_or(node).start()..node.end());
        }
        (Language::Rust, _, "expect" | "expect_err") => false,
        (Language::Go, Some("require"), _)
        | (Language::Python, None | Some("pytest"), "raises" | "warns")
        | (_, Some("pytest"), "fail")
        | (_, Some("assert" | "Assert" | "expect"), _) => true,
        _ => is_assertion_name(name),
    };
    is_assertion.then(|| node.chain().span())
}

/// In Go, the comparison is in the `if` around the call that fails the test.
fn guard_of(call: Node) -> Option<Node> {
    call.ancestors().nth(3).filter(|it| it.kind() == "if_statement")
}

/// The expressions that an assertion is given, along its whole chain. In a Rust macro, each is a
/// run of tokens.
fn operands(node: Node) -> Vec<Vec<Node>> {
    match node.kind() {
        "assert_statement" => node.parts().take(1).map(|it| vec![it]).collect(),
        "macro_invocation" => {
            let tokens: Vec<_> = node.parts().last().into_iter().flat_map(Node::children).collect();
            let inside = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
            let operands = inside.split(|it| it.kind() == ",").filter(|it| !it.is_empty());
            operands.map(<[_]>::to_vec).collect()
        }
        _ => {
            // In Go, the first argument is the test itself.
            let is_go = node.callee().is_some_and(|it| it.kind() == "selector_expression");
            let arguments = node.links().flat_map(Node::arguments);
            arguments.skip_while(|it| is_go && it.text() == "t").map(|it| vec![it]).collect()
        }
    }
}

/// Whether an assertion lacks its matcher, or is given nothing that could vary.
pub fn always_passes(node: Node, aliases: &Aliases) -> bool {
    let (chain, operands) = (node.chain(), operands(node));
    let is_matcher = |name: &str| name.starts_with("to") && name.contains(char::is_uppercase);
    match aliases.path(chain)[..] {
        ["expect"] if operands.len() == 1 => return true,
        ["expect", .., last] if chain.member().is_some() && is_matcher(last) => return true,
        // These fail wherever they are reached, or count other assertions.
        [.., "fail" | "Fail" | "unreachable" | "assertions"] => return false,
        ["assert" | "assert_eq" | "prop_assert" | "require" | "expect", ..]
        | ["self", "assertTrue" | "assertEqual"] => {}
        _ if node.kind() == "assert_statement" => {}
        // A helper of the project's own may well be given literals.
        _ => return false,
    }
    let condition = match operands.first().map(Vec::as_slice) {
        None => return false,
        Some([only]) if chain == node => constant(*only),
        Some(_) => None,
    };
    let is_literal = |it: &Node| it.names().next().is_none() && it.kind() != "self";
    match condition {
        Some(value) if operands.len() == 1 || node.called_name() == Some("assert") => value,
        _ => operands.iter().flatten().all(is_literal),
    }
}

pub fn strictness_of(
    node: Node,
    span: Range<usize>,
    source: &Source,
    aliases: &Aliases,
) -> Strictness {
    let text = aliases.path(node).join(".") + " " + &source.normalised(span);
    let marks: &[&str] = match source.language {
        Language::Shell => &["=", "-eq", "diff", "cmp", "_eq"],
        Language::Go if node.is_comment() => return Strictness::Exact,
        Language::Go => &["!=", "Equal"],
        _ => EXACT_MARKS,
    };
    let is_negated = NEGATIONS.iter().any(|mark| text.contains(mark))
        || (source.language == Language::Shell && text.contains("!="));
    match !is_negated && marks.iter().any(|mark| text.contains(mark)) {
        true if compares_with_itself(node, source) => Strictness::Circular,
        true => Strictness::Exact,
        false => Strictness::Loose,
    }
}

fn compares_with_itself(node: Node, source: &Source) -> bool {
    let guard = guard_of(node).filter(|_| source.language == Language::Go);
    let operands = match guard.and_then(|it| it.field("condition")) {
        Some(condition) => vec![vec![condition]],
        None => operands(node),
    };
    let code = |side: &[Node]| Some(source.normalised(side.first()?.start()..side.last()?.end()));
    let is_comparison = |it: Node| ["==", "===", "!="].contains(&it.kind());
    let Some(first) = operands.first() else { return false };
    if let Some(at) = first.iter().position(|it| is_comparison(*it)) {
        return code(&first[..at]) == code(&first[at + 1..]);
    }
    match (first.first().and_then(|it| it.unwrapped().operation()), operands.get(1)) {
        (Some((left, operator, right)), _) if is_comparison(operator) => {
            code(&[left]) == code(&[right])
        }
        (_, second) => second.is_some_and(|second| code(first) == code(second)),
    }
}

/// In a language with no grammar here, an assertion is a line that begins with one.
pub fn lines_that_assert(text: &str) -> impl Iterator<Item = (Range<usize>, Strictness)> {
    let mut start = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        let span = start..start + line.len();
        start = span.end;
        let is_other = ["/", "#", "*", "import ", "using ", "use "];
        let line = line.trim_start();
        let head = line
            .split(['(', '"'])
            .next()
            .filter(|_| !is_other.iter().any(|it| line.starts_with(it)))?;
        let is_exact = EXACT_MARKS.iter().any(|mark| line.contains(mark));
        (head.split(|c| !is_word_char(c)).any(is_assertion_name) || line.contains("hould"))
            .then_some((span, if is_exact { Strictness::Exact } else { Strictness::Loose }))
    })
}
