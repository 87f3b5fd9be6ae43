//! What can fail in a shell test, where any command's exit code is a check.

use crate::domain::syntax::Node;

/// The whole statement, if `node` is a command in it that compares something.
pub fn assertion_at(node: Node) -> Option<Node> {
    let compares = match program(node) {
        Some("test" | "grep" | "diff" | "cmp") => true,
        Some("exit" | "fail" | "return") => node.preceding().next()?.kind() == "||",
        Some(name) => ["assert", "check", "expect"].iter().any(|prefix| name.starts_with(prefix)),
        None => node.kind() == "test_command",
    };
    compares.then(|| statement_of(node)).filter(|statement| !is_excused(*statement))
}

/// Whether `node` is a command that does more than print and succeed.
pub fn can_fail(node: Node) -> bool {
    let does_something = match program(node) {
        Some(":" | "true" | "set" | "." | "source" | "echo") => false,
        Some("exit" | "return") => node.field("argument").is_some_and(|it| it.text() != "0"),
        Some(_) => true,
        None => node.kind() == "test_command",
    };
    let is_ignored = |it: Node| it.role() == "condition" || is_excused(it);
    does_something && !std::iter::once(node).chain(node.ancestors()).any(is_ignored)
}

fn program<'s>(node: Node<'s>) -> Option<&'s str> {
    (node.kind() == "command").then(|| node.field("name").map(Node::text))?
}

fn statement_of(command: Node) -> Node {
    let kinds = ["list", "pipeline", "negated_command", "redirected_statement"];
    command.ancestors().take_while(|it| kinds.contains(&it.kind())).last().unwrap_or(command)
}

fn is_excused(statement: Node) -> bool {
    statement.kind() == "list"
        && ["|| true", "|| :"].iter().any(|it| statement.text().ends_with(it))
}
