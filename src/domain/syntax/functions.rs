//! The functions of a source file, in any of its language's forms.

use super::{Node, Source};

const KINDS: [&str; 12] = [
    "arrow_function",
    "closure_expression",
    "func_literal",
    "function_declaration",
    "function_definition",
    "function_expression",
    "function_item",
    "generator_function",
    "generator_function_declaration",
    "lambda",
    "method_declaration",
    "method_definition",
];

/// A function, a method or a closure that has a body.
#[derive(Clone, Copy)]
pub struct Function<'s> {
    pub node: Node<'s>,
    /// Its own name, or else the one that it is assigned to.
    pub name: Option<Node<'s>>,
    pub body: Node<'s>,
}

impl<'s> Function<'s> {
    pub fn of(node: Node<'s>) -> Option<Self> {
        let body = KINDS.contains(&node.kind()).then(|| node.field("body"))??;
        Some(Self { node, name: node.field("name").or_else(|| assigned_name(node)), body })
    }

    /// The functions around `node`, the innermost first.
    pub fn around(node: Node<'s>) -> impl Iterator<Item = Self> {
        node.ancestors().filter_map(Self::of)
    }

    pub fn name(&self) -> &'s str {
        self.name.map_or("", Node::text)
    }

    pub fn first_parameter(&self) -> Option<Node<'s>> {
        self.node.field("parameters").or(self.node.field("parameter"))?.names().next()
    }

    /// Its first statement after any docstring.
    pub fn first_statement(&self) -> Option<Node<'s>> {
        self.body.statements().into_iter().find(|it| !it.is_docstring())
    }
}

impl Node<'_> {
    pub fn is_docstring(self) -> bool {
        self.kind() == "expression_statement" && self.expression().is_string()
    }
}

impl Source<'_> {
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.nodes().filter_map(Function::of)
    }
}

fn assigned_name(value: Node) -> Option<Node> {
    // Go puts each side of an assignment in a list.
    let value = value.parent().filter(|it| it.kind() == "expression_list").unwrap_or(value);
    let parent = value.parent().filter(|_| matches!(value.role(), "value" | "right"))?;
    let target = ["name", "key", "pattern", "left"].iter().find_map(|role| parent.field(role))?;
    match target.member() {
        Some((_, name)) => Some(name),
        None if target.kind() == "expression_list" => target.parts().next(),
        None => Some(target),
    }
}
