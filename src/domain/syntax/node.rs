//! One node of a syntax tree. The grammars' names for kinds of node do not clash, so one question
//! serves every language.

use std::iter::successors;
use std::ops::Range;

use super::Source;
use super::tree::NodeEntry;

#[derive(Clone, Copy)]
pub struct Node<'s> {
    pub(super) source: &'s Source<'s>,
    pub(super) index: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'s> Node<'s> {
    fn entry(self) -> &'s NodeEntry {
        &self.source.entries[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn kind(self) -> &'static str {
        self.entry().kind
    }

    /// Its role in its parent, such as `body`, or nothing.
    pub fn role(self) -> &'static str {
        self.entry().field.unwrap_or_default()
    }

    pub fn span(self) -> Range<usize> {
        self.entry().span.clone()
    }

    pub fn start(self) -> usize {
        self.entry().span.start
    }

    pub fn end(self) -> usize {
        self.entry().span.end
    }

    pub fn text(self) -> &'s str {
        self.source.text.get(self.span()).unwrap_or_default()
    }

    pub fn line(self) -> usize {
        self.source.line_of(self.start())
    }

    pub fn parent(self) -> Option<Self> {
        self.entry().parent.map(|index| self.at(index))
    }

    pub fn parent_kind(self) -> &'static str {
        self.parent().map_or("", Self::kind)
    }

    pub fn is_top_level(self) -> bool {
        self.parent().is_some_and(|parent| parent.index == 0)
    }

    /// From its parent to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |node| node.parent())
    }

    /// The siblings before it, the nearest first.
    pub fn preceding(self) -> impl Iterator<Item = Self> {
        let previous = |node: &Self| node.entry().previous.map(|index| node.at(index));
        successors(previous(&self), previous)
    }

    /// The siblings after it.
    pub fn following(self) -> impl Iterator<Item = Self> {
        self.until(self.entry().end, self.parent().map_or(0, |parent| parent.entry().end))
    }

    /// Its children, with keywords, punctuation and comments.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.until(self.index + 1, self.entry().end)
    }

    fn until(self, first: usize, end: usize) -> impl Iterator<Item = Self> {
        let within = move |index| (index < end).then(|| self.at(index));
        successors(within(first), move |node| within(node.entry().end))
    }

    /// Its children, without keywords, punctuation and comments.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.entry().is_named && !child.is_comment())
    }

    pub fn field(self, role: &str) -> Option<Self> {
        self.children().find(|child| child.role() == role)
    }

    /// Itself and all below it, in document order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.entry().end).map(move |index| self.at(index))
    }

    /// The names in it, in document order.
    pub fn names(self) -> impl Iterator<Item = Self> {
        self.descendants().filter(|node| node.is_name())
    }

    pub fn is_comment(self) -> bool {
        matches!(self.kind(), "comment" | "line_comment" | "block_comment")
    }

    pub fn is_string(self) -> bool {
        let kind = self.kind();
        self.entry().is_named
            && kind != "concatenated_string"
            && (kind.ends_with("string")
                || kind.ends_with("string_literal")
                || matches!(kind, "char_literal" | "rune_literal" | "regex"))
    }

    /// Whether it is one name of a variable, function, member or type.
    pub fn is_name(self) -> bool {
        self.entry().end == self.index + 1 && self.kind().contains("identifier")
    }

    /// The bytes between a string's quotes.
    pub(super) fn contents(self) -> Range<usize> {
        let text = self.text();
        let Some(open) = text.find(['"', '\'', '`', '/']) else { return self.span() };
        let close = text.rfind(&text[open..=open]).filter(|close| *close > open);
        self.start() + open + 1..self.start() + close.unwrap_or(text.len())
    }

    /// What a string holds, with its escapes as written.
    pub fn string(self) -> Option<&'s str> {
        self.is_string().then(|| self.source.text.get(self.contents()))?
    }

    /// Itself, or what is inside its parentheses.
    pub fn unwrapped(self) -> Self {
        let inside =
            |node: &Self| node.parts().next().filter(|_| node.kind() == "parenthesized_expression");
        successors(Some(self), inside).last().unwrap_or(self)
    }

    /// What a call or a macro invokes.
    pub fn callee(self) -> Option<Self> {
        match self.kind() {
            "call" | "call_expression" => self.field("function"),
            "macro_invocation" => self.field("macro"),
            _ => None,
        }
    }

    /// The last name of what a call or a macro invokes.
    pub fn called_name(self) -> Option<&'s str> {
        let callee = self.callee()?;
        let name = callee.member().map_or(callee, |(_, name)| name);
        name.is_name().then(|| name.text())
    }

    pub fn arguments(self) -> impl Iterator<Item = Self> {
        self.callee().and_then(|_| self.field("arguments")).into_iter().flat_map(Self::parts)
    }

    /// The two sides of `a.b` or `a::b`.
    pub fn member(self) -> Option<(Self, Self)> {
        let (owner, name) = match self.kind() {
            "attribute" => ("object", "attribute"),
            "member_expression" => ("object", "property"),
            "selector_expression" => ("operand", "field"),
            "field_expression" => ("value", "field"),
            "scoped_identifier" => ("path", "name"),
            _ => return None,
        };
        self.field(owner).zip(self.field(name))
    }

    fn chained_to(self) -> Option<Self> {
        self.callee().or_else(|| self.member().map(|(owner, _)| owner))
    }

    /// The names along a chain of members and calls: `a`, `b` and `c` for `a.b(x).c`.
    pub fn path(self) -> Vec<&'s str> {
        let name = |node: Self| match node.member() {
            Some((_, name)) => Some(name.text()),
            None => node.is_name().then(|| node.text()),
        };
        let links = successors(Some(self), |node| node.chained_to());
        let mut names: Vec<_> = links.filter_map(name).collect();
        names.reverse();
        names
    }

    /// Itself, and each longer chain that begins with it: `a(x).b` and `a(x).b(y)` for `a(x)`.
    pub fn links(self) -> impl Iterator<Item = Self> {
        successors(Some(self), |node| node.parent().filter(|it| it.chained_to() == Some(*node)))
    }

    /// The whole chain of members and calls that begins with it.
    pub fn chain(self) -> Self {
        self.links().last().unwrap_or(self)
    }

    /// The left side, the operator and the right side of a binary operation.
    pub fn operation(self) -> Option<(Self, Self, Self)> {
        let kinds =
            ["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];
        if !kinds.contains(&self.kind()) {
            return None;
        }
        let mut children = self.children().filter(|child| !child.is_comment());
        Some((children.next()?, children.next()?, children.next()?))
    }

    /// What `not` or `!` is applied to.
    pub fn negated(self) -> Option<Self> {
        let is_negation = self.kind() == "not_operator"
            || (self.kind() == "unary_expression" && self.text().starts_with('!'));
        self.parts().next().filter(|_| is_negation)
    }

    /// Whether its parts are statements, which run in order.
    pub fn is_block(self) -> bool {
        let kinds = ["block", "statement_block", "statement_list", "compound_statement"];
        kinds.contains(&self.kind()) || self.index == 0
    }

    /// The statements of a block, or else itself.
    pub fn statements(self) -> Vec<Self> {
        let list = self.parts().find(|part| part.kind() == "statement_list").unwrap_or(self);
        if list.is_block() { list.parts().collect() } else { vec![self] }
    }

    /// The expression that a statement consists of, or else itself.
    pub fn expression(self) -> Self {
        self.parts().next().filter(|_| self.kind() == "expression_statement").unwrap_or(self)
    }

    /// Its Rust attributes or Python decorators, the nearest first.
    pub fn attributes(self) -> impl Iterator<Item = Self> {
        let before = self.preceding().filter(|node| !node.is_comment());
        before.take_while(|node| matches!(node.kind(), "attribute_item" | "decorator"))
    }

    pub fn span_with_attributes(self) -> Range<usize> {
        self.attributes().last().unwrap_or(self).start()..self.end()
    }
}
