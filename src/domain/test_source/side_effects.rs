//! Finds test code that may change, for other tests too, the code that they test.

use std::collections::HashSet;
use std::ops::Range;

use crate::domain::syntax::{Function, Language, Node, Source};

/// Where `source` assigns to something that it does not own, or has code run as it is loaded.
pub fn side_effects(source: &Source) -> Vec<Range<usize>> {
    // A Go test shares its package's variables, and another test has only what it imports.
    let is_declaration = |node: &Node| match source.language {
        Language::Go => matches!(
            node.kind(),
            "short_var_declaration" | "var_spec" | "parameter_declaration" | "range_clause"
        ),
        _ => node.is_import(),
    };
    let parts = source.nodes().filter(is_declaration).flat_map(Node::parts);
    let names = parts.filter(|it| !matches!(it.role(), "right" | "value")).flat_map(Node::names);
    let declared: HashSet<_> = names.map(Node::text).collect();
    let is_foreign = |target: Node| {
        target.names().next().map(Node::text).is_some_and(|root| match source.language {
            Language::Go => root != "_" && !declared.contains(root),
            _ if target.is_name() => false,
            _ => declared.contains(root) || matches!(root, "global" | "globalThis" | "require"),
        })
    };
    let has_effect = |node: &Node| match (source.language, node.kind()) {
        (Language::Rust | Language::Shell | Language::Other, _) => false,
        (_, "assignment" | "assignment_expression" | "assignment_statement") => {
            node.field("left").is_some_and(is_foreign)
        }
        (Language::Go, _) => {
            Function::of(*node).is_some_and(|it| matches!(it.name(), "init" | "TestMain"))
        }
        (Language::Python, "call") => {
            matches!(node.path()[..], ["setattr" | "exec"] | [.., "patch" | "object", "start"])
                || node.parent().is_some_and(|it| it.is_top_level() && it.expression() == *node)
        }
        _ => node.callee().is_some_and(|it| it.path() == ["mock", "module"]),
    };
    source.nodes().filter(has_effect).map(Node::span).collect()
}
