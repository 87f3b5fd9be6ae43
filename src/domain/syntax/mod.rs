//! Source code as a syntax tree. Any text gives one: what the grammar cannot read becomes an error
//! node, and the rest is kept.

mod dialects;
mod functions;
mod imports;
mod language;
mod node;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;
use std::path::Path;

pub use functions::Function;
pub use imports::Import;
pub use language::{Language, extension, stem};
pub use node::Node;

/// The byte that masks the contents of a string.
const FILLER: u8 = b'~';

/// A parsed file.
pub struct Source<'a> {
    pub text: &'a str,
    /// The text at the same offsets, with spaces for comments and [`FILLER`] inside strings.
    pub code: String,
    pub language: Language,
    entries: Vec<tree::NodeEntry>,
    line_starts: Vec<usize>,
    /// The nodes whose extent only white space or a last comma shows, in the order of their ends.
    shaped_by_layout: Vec<Range<usize>>,
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Source<'a> {
    pub fn new(path: &Path, text: &'a str) -> Self {
        let parse = |text: &[u8]| language::grammar(path).map(|it| tree::parse(text, it));
        let after_line_ends = text.match_indices('\n').map(|(at, _)| at + 1);
        let mut source = Self {
            text,
            code: String::new(),
            language: Language::of(path),
            entries: parse(text.as_bytes()).unwrap_or_default(),
            line_starts: std::iter::once(0).chain(after_line_ends).collect(),
            shaped_by_layout: Vec::new(),
        };
        if let Some(plain) = dialects::plain_text(&source) {
            source.entries = parse(&plain).unwrap_or_default();
        }
        source.code = source.masked();
        let is_shaped = |node: &Node| match node.kind() {
            "block" => source.language == Language::Python,
            "return_statement" => node.parts().next().is_none(),
            "tuple" | "tuple_expression" => node.parts().count() == 1,
            _ => false,
        };
        source.shaped_by_layout = source.nodes().filter(is_shaped).map(Node::span).collect();
        source.shaped_by_layout.sort_by_key(|span| span.end);
        source
    }

    /// Every node, in document order.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.entries.len()).map(|index| Node { source: self, index })
    }

    /// The nodes that lie within `span`.
    pub fn nodes_in(&self, span: Range<usize>) -> impl Iterator<Item = Node<'_>> {
        let first_at = |offset| self.entries.partition_point(|it| it.span.start < offset);
        let indexes = first_at(span.start)..first_at(span.end);
        indexes.map(|index| Node { source: self, index }).filter(move |it| it.end() <= span.end)
    }

    /// The line of a byte, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    fn masked(&self) -> String {
        let mut code = self.text.as_bytes().to_vec();
        let mut masked_until = 0;
        for node in self.nodes() {
            let (span, mask) = match node.kind() {
                _ if node.start() < masked_until => continue,
                _ if is_expected_output(node) => (node.span(), FILLER),
                _ if node.is_comment() => (node.span(), b' '),
                _ if node.is_string() => (node.contents(), FILLER),
                "heredoc_body" => (node.span(), FILLER),
                _ => continue,
            };
            masked_until = span.end;
            if self.text.get(span.clone()).is_some() {
                let bytes = code[span].iter_mut().filter(|byte| mask == FILLER || **byte != b'\n');
                bytes.for_each(|byte| *byte = mask);
            }
        }
        // Only whole characters were replaced, so nothing is lost here.
        String::from_utf8_lossy(&code).into_owned()
    }

    /// The code in `span` without comments or formatting. It changes when its meaning may have.
    pub fn normalised(&self, span: Range<usize>) -> String {
        let first = self.shaped_by_layout.partition_point(|it| it.end <= span.start);
        let ends = self.shaped_by_layout[first..].iter().take_while(|it| it.end <= span.end);
        let mut ends = ends.filter(|it| it.start >= span.start).map(|it| it.end).peekable();
        let is_shell = self.language == Language::Shell;
        let mut kept = Vec::with_capacity(span.len());
        for at in span.start..span.end.min(self.text.len()) {
            match self.code.as_bytes()[at] {
                FILLER => kept.push(self.text.as_bytes()[at]),
                byte if byte.is_ascii_whitespace() || byte == b';' => {
                    if is_shell && kept.last().is_some_and(|last| *last != b' ') {
                        kept.push(b' ');
                    }
                }
                b'\'' if !is_shell => kept.push(b'"'),
                byte @ (b')' | b']' | b'}') => {
                    kept.pop_if(|last| *last == b',');
                    kept.push(byte);
                }
                byte => kept.push(byte),
            }
            while ends.next_if(|end| *end <= at + 1).is_some() {
                kept.push(b';');
            }
        }
        String::from_utf8_lossy(kept.trim_ascii_end()).into_owned()
    }

    /// The text, with its comments replaced by spaces.
    pub fn without_comments(&self) -> String {
        let pairs = self.code.bytes().zip(self.text.bytes());
        let bytes: Vec<_> =
            pairs.map(|(code, text)| if code == FILLER { text } else { code }).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Whether `node` is one of the comments with which a Go example states what it must print.
pub fn is_expected_output(node: Node) -> bool {
    let opens = |comment: Node| {
        let words = comment.text().trim_start_matches(['/', '*', ' ', '\t']).to_lowercase();
        words.starts_with("output:") || words.starts_with("unordered output:")
    };
    node.source.language == Language::Go
        && node.is_comment()
        && Function::around(node).any(|function| function.name().starts_with("Example"))
        && std::iter::once(node).chain(node.preceding()).take_while(|it| it.is_comment()).any(opens)
}
