//! Parses with tree-sitter, and lays the tree out flat, so that a walk in any direction is cheap.

use std::ops::{ControlFlow, Range};

use tree_sitter::{ParseOptions, ParseState, Parser};

/// Anything deeper is kept as one token, which bounds every recursion over a tree.
const MAX_DEPTH: usize = 200;

/// One node. Its descendants follow it in the list.
pub(super) struct NodeEntry {
    pub kind: &'static str,
    /// Its role in its parent, such as `body`.
    pub field: Option<&'static str>,
    /// False for keywords and punctuation.
    pub is_named: bool,
    pub span: Range<usize>,
    pub parent: Option<usize>,
    pub previous: Option<usize>,
    /// The index after its last descendant.
    pub end: usize,
}

/// The nodes of `text`, in document order. There are none if the parser gives up.
pub(super) fn parse(text: &[u8], grammar: &'static tree_sitter::Language) -> Vec<NodeEntry> {
    let mut parser = Parser::new();
    // Recovery from errors can take far more steps than the text is long.
    let mut allowed = 1_000 + text.len();
    let mut on_progress = |_: &ParseState| {
        allowed = allowed.saturating_sub(1);
        if allowed == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let tree = parser.set_language(grammar).ok().and_then(|()| {
        let options = ParseOptions::new().progress_callback(&mut on_progress);
        let mut read = |at, _| text.get(at..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(options))
    });
    let Some(tree) = tree else { return Vec::new() };

    let (mut entries, mut open, mut previous) = (Vec::new(), Vec::<usize>::new(), None);
    let mut cursor = tree.walk();
    loop {
        let (node, index) = (cursor.node(), entries.len());
        entries.push(NodeEntry {
            kind: grammar.node_kind_for_id(node.kind_id()).unwrap_or("ERROR"),
            field: cursor.field_id().and_then(|id| grammar.field_name_for_id(id.get())),
            is_named: node.is_named(),
            span: node.byte_range(),
            parent: open.last().copied(),
            previous: previous.replace(index),
            end: index + 1,
        });
        if open.len() < MAX_DEPTH && cursor.goto_first_child() {
            open.push(index);
            previous = None;
            continue;
        }
        while !cursor.goto_next_sibling() {
            let Some(parent) = open.pop() else { return entries };
            cursor.goto_parent();
            (entries[parent].end, previous) = (entries.len(), Some(parent));
        }
    }
}
