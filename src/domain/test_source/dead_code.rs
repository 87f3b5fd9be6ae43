//! Finds the code in which nothing can fail a test: it never runs, or its failure is swallowed.

use std::collections::HashMap;
use std::ops::Range;

use crate::domain::syntax::{Function, Node, Source};

/// Exceptions that a failed assertion is one of.
const BROAD_EXCEPTIONS: [&str; 3] = ["AssertionError", "Exception", "BaseException"];
/// Calls that run their callback after the caller has returned.
const DEFERRING_CALLS: [&str; 6] =
    ["then", "setTimeout", "setInterval", "setImmediate", "nextTick", "queueMicrotask"];

/// Stretches of a file, in order, and none within another.
pub struct DeadCode(Vec<Range<usize>>);

/// Where each name occurs in a file, in order.
type Mentions<'s> = HashMap<&'s str, Vec<usize>>;

impl DeadCode {
    /// `can_fail` says whether one node, taken by itself, can fail a test.
    pub fn of(source: &Source, can_fail: impl Fn(Node) -> bool) -> Self {
        let mut mentions = Mentions::new();
        for name in source.nodes().filter(|it| it.is_name() && !is_discarded(*it)) {
            mentions.entry(name.text()).or_default().push(name.start());
        }
        let mut found = Vec::new();
        for node in source.nodes() {
            found.extend(after_exit(node));
            found.extend(branch_not_taken(node));
            found.extend(loop_over_nothing(node));
            found.extend(swallowed(node, &can_fail));
            let function = Function::of(node).filter(|it| is_never_called(*it, &mentions));
            found.extend(function.map(|it| it.body.span()));
        }
        found.sort_by_key(|span| span.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        Self(found)
    }

    pub fn contains(&self, offset: usize) -> bool {
        index_of(&self.0, offset).is_some()
    }
}

/// Which of the ordered `spans` holds `offset`.
pub fn index_of(spans: &[Range<usize>], offset: usize) -> Option<usize> {
    let index = spans.partition_point(|span| span.start <= offset).checked_sub(1)?;
    spans[index].contains(&offset).then_some(index)
}

/// Whether a condition is always true, or always false.
pub fn constant(node: Node) -> Option<bool> {
    let node = node.unwrapped();
    if let Some(operand) = node.negated() {
        return constant(operand).map(|value| !value);
    }
    let number = |node: Node| node.text().parse::<f64>().ok().filter(|_| !node.is_name());
    let Some((left, operator, right)) = node.operation() else {
        return match node.text() {
            "true" | "True" => Some(true),
            "false" | "False" | "None" | "null" | "undefined" => Some(false),
            _ => number(node).map(|it| it != 0.0),
        };
    };
    let either_is = |value| match (constant(left), constant(right)) {
        (left, right) if left == Some(value) || right == Some(value) => Some(value),
        (left, right) => left.and(right),
    };
    let order = || number(left)?.partial_cmp(&number(right)?);
    match operator.text() {
        "and" | "&&" => either_is(false),
        "or" | "||" => either_is(true),
        "==" | "===" => order().map(|it| it.is_eq()),
        "!=" | "!==" => order().map(|it| it.is_ne()),
        "<" => order().map(|it| it.is_lt()),
        ">" => order().map(|it| it.is_gt()),
        _ => None,
    }
}

/// The rest of a block, after a statement that always leaves it.
fn after_exit(statement: Node) -> Option<Range<usize>> {
    let block = statement.parent().filter(|it| it.is_block() && always_exits(statement))?;
    Some(statement.end()..block.end())
}

fn always_exits(statement: Node) -> bool {
    let node = statement.expression();
    match node.kind().split_once('_') {
        Some(("return" | "break" | "continue", _)) => true,
        Some(("if", _)) if node.field("condition").and_then(constant) == Some(true) => {
            let taken = node.field("consequence").into_iter().flat_map(Node::statements);
            taken.into_iter().any(always_exits)
        }
        _ if node.kind() == "command" => {
            matches!(node.text(), "exit" | "exit 0" | "return" | "return 0")
        }
        _ => matches!(
            node.callee().map(Node::path).unwrap_or_default()[..],
            ["pytest", "skip" | "xfail"]
                | ["self", "skipTest"]
                | ["t", "Skip" | "Skipf" | "SkipNow"]
        ),
    }
}

fn branch_not_taken(node: Node) -> Option<Range<usize>> {
    if node.role() == "condition"
        && let Some(value) = constant(node)
    {
        let end = node.parent()?.end();
        let is_other = |it: &Node| it.role() == "alternative" || it.kind().starts_with("el");
        let other = node.following().find(is_other).map_or(end, Node::start);
        return Some(if value { other..end } else { node.end()..other });
    }
    if node.kind() == "attribute_item" {
        let is_off = matches!(node.text(), "#[cfg(any())]" | "#[cfg(false)]" | "#[cfg(not(test))]");
        return node.following().next().filter(|_| is_off).map(Node::span);
    }
    let (left, operator, right) = node.operation()?;
    let stops_at = match operator.text() {
        "or" | "||" => true,
        "and" | "&&" => false,
        _ => return None,
    };
    (constant(left)? == stops_at).then(|| right.span())
}

fn loop_over_nothing(node: Node) -> Option<Range<usize>> {
    let subject = match node.kind() {
        "for_statement" | "for_in_statement" | "for_expression" => {
            let head = node.parts().find(|it| it.kind() == "range_clause").unwrap_or(node);
            head.field("right").or(head.field("value"))?
        }
        _ if node.called_name()? == "forEach" => node.callee()?.member()?.0,
        _ => return None,
    };
    let is_empty = matches!(subject.text(), "[]" | "()" | "0" | "0..0" | "range(0)")
        || (subject.kind() == "composite_literal" && subject.field("body")?.text() == "{}");
    is_empty.then(|| subject.end()..node.end())
}

/// The code whose failures `node` catches and drops.
fn swallowed(node: Node, can_fail: &impl Fn(Node) -> bool) -> Option<Range<usize>> {
    let is_broad = |types: Node| types.names().any(|it| BROAD_EXCEPTIONS.contains(&it.text()));
    // A handler may also pass the error on, to a callback or to a later assertion.
    let drops = |handler: Node, error: Option<Node>| {
        let is_log = |it: Node| matches!(it.path()[..], ["console" | "print" | "logging", ..]);
        let is_error = |it: Node| error.is_some_and(|own| it != own && it.text() == own.text());
        !handler.descendants().any(can_fail)
            && !handler.names().any(|it| is_error(it) && !it.ancestors().any(is_log))
    };
    let guarded = || node.parent()?.field("body").map(Node::span);
    match node.kind() {
        "catch_clause" => guarded().filter(|_| drops(node, node.field("parameter"))),
        "except_clause" => {
            let caught = node.field("value");
            let error = caught.and_then(|it| it.field("alias")?.names().next());
            guarded().filter(|_| caught.is_none_or(is_broad) && drops(node, error))
        }
        "finally_clause" => {
            guarded().filter(|_| node.parts().flat_map(Node::statements).any(always_exits))
        }
        "with_item" => {
            let call = node.descendants().find(|it| it.callee().is_some())?;
            let name = call.called_name()?.to_lowercase();
            let body = node.parent()?.parent()?.field("body")?;
            if (name.contains("raises") || name == "suppress") && call.arguments().any(is_broad) {
                return Some(body.span());
            }
            // The block must raise, and its last assertions come after whatever does.
            let statements = body.statements().into_iter().rev();
            let is_assertion =
                |it: &Node| it.kind() != "raise_statement" && can_fail(it.expression());
            let first = statements.take_while(is_assertion).last()?;
            name.contains("raises").then(|| first.start()..body.end())
        }
        "call_expression" => {
            let first = node.arguments().next()?;
            match node.path()[..] {
                [.., "catch"] => drops(first, Function::of(first)?.first_parameter())
                    .then(|| node.start()..first.start()),
                [.., "catch_unwind"] if is_discarded(node) => Some(first.span()),
                ["assert", "throws" | "rejects"] => Some(first.span()),
                ["expect"] if node.chain().path() == ["expect", "toThrow"] => Some(first.span()),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Whether a function lies within another, and nothing calls it before that one returns.
fn is_never_called(function: Function, mentions: &Mentions) -> bool {
    let Function { node, name, .. } = function;
    let Some(outer) = Function::around(node).next() else { return false };
    let call = node.ancestors().nth(1).filter(|call| call.arguments().any(|it| it == node));
    if let Some(chain) = call.map(Node::chain) {
        let name = chain.called_name().unwrap_or_default();
        let is_lazy = node.kind() == "closure_expression" && matches!(name, "map" | "inspect");
        // A test waits with `await`, with fake timers, or with a parameter such as `done`.
        let is_late = DEFERRING_CALLS.contains(&name)
            && Function::around(node).all(|it| it.first_parameter().is_none())
            && !["Timer", "await "].iter().any(|word| outer.node.text().contains(word));
        return (is_lazy || is_late) && is_discarded(chain);
    }
    // A member, or a function with a decorator, may be called by no name.
    let is_local = |name: &Node| {
        let Some(declaration) = name.ancestors().find(|it| it.kind() != "expression_list") else {
            return false;
        };
        match declaration.kind() {
            "variable_declarator" | "let_declaration" | "short_var_declaration" => true,
            _ => {
                declaration == node
                    && node.parent().is_some_and(|block| {
                        block.is_block() && block.parent_kind() != "class_definition"
                    })
            }
        }
    };
    let is_unused = |name: Node| {
        let starts = mentions.get(name.text()).map_or(&[][..], Vec::as_slice);
        let before = |offset| starts.partition_point(|start| *start < offset);
        before(outer.node.end()) - before(outer.node.start()) <= 1
    };
    is_discarded(node) || name.filter(is_local).is_some_and(is_unused)
}

/// Whether the value of `node` is thrown away.
fn is_discarded(node: Node) -> bool {
    let node = node.parent().filter(|it| it.kind() == "expression_list").unwrap_or(node);
    node.parent().is_some_and(|parent| match parent.kind() {
        "expression_statement" => true,
        "let_declaration" | "assignment_statement" | "assignment" => {
            let target = parent.field("pattern").or(parent.field("left"));
            target.is_some_and(|it| it != node && it.text() == "_")
        }
        _ => false,
    })
}
