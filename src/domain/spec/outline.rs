//! Classifies the lines of a markdown file as code, comments, headings or prose.
//!
//! The `markdown` crate does the CommonMark parsing. Its running time is superlinear, so it gets
//! the file in pieces, and each line is reduced to a skeleton: the marks that define blocks.

use std::ops::Range;

use super::panics::without_panic;

use markdown::mdast::Node;
use markdown::{Constructs, ParseOptions};

use super::limits::{MAX_DEPTH, Nesting};
use super::line::{LineRole, SpecLine, before, lines, split_containers, split_heading, width};

/// A piece ends at the first top-level block after this many lines.
const PIECE_LINES: usize = 48;
/// A piece with no such block is cut at this length.
const MAX_PIECE_LINES: usize = 256;

/// A file's lines, each with its role.
pub struct Outline<'a> {
    pub lines: Vec<SpecLine<'a>>,
    pub literals: Vec<Literal>,
}

/// A code fence or an HTML comment.
pub struct Literal {
    pub role: LineRole,
    /// Indexes into the lines, with the opening and the closing line.
    pub lines: Range<usize>,
    pub is_closed: bool,
    /// Whether it is inside a list or a quote, and so ends with it.
    is_nested: bool,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut outline = Self { lines: lines(text).collect(), literals: Vec::new() };
        let mut start = 0;
        while start < outline.lines.len() {
            let piece = start..outline.piece_end(start);
            let known = outline.literals.len();
            outline.read(piece.clone());
            start = outline
                .follow_comment(known, piece.end)
                .unwrap_or_else(|| outline.carry_over(piece.end));
        }
        for literal in &outline.literals {
            outline.lines[literal.lines.clone()].iter_mut().for_each(|it| it.role = literal.role);
        }
        outline
    }

    /// As [`Self::of`], for a plan that quotes whole files. Authors put markdown that has fences
    /// inside a fence of the same length, which CommonMark ends at the first inner one.
    pub fn with_nested_fences(text: &'a str) -> Self {
        let plain = Self::of(text);
        let mut nested = Self { lines: lines(text).collect(), literals: Vec::new() };
        let (mut at, mut has_inner) = (0, false);
        while at < nested.lines.len() {
            let Some(opener) = Opener::of(&nested.lines[at]) else {
                nested.read_plainly(at..at + 1);
                at += 1;
                continue;
            };
            let Some((closer, inner)) = opener.outermost_closer(&nested.lines, at) else {
                return plain;
            };
            let (role, lines) = (opener.role(), at..closer + 1);
            nested.lines[lines.clone()].iter_mut().for_each(|line| line.role = role);
            nested.literals.push(Literal { role, lines, is_closed: true, is_nested: false });
            (at, has_inner) = (closer + 1, has_inner || inner > 0);
        }
        if has_inner { nested } else { plain }
    }

    fn piece_end(&self, start: usize) -> usize {
        let most = self.lines.len().min(start + MAX_PIECE_LINES);
        (start + PIECE_LINES..most).find(|at| begins_top_block(&self.lines[*at])).unwrap_or(most)
    }

    fn read(&mut self, piece: Range<usize>) {
        let lines = &self.lines[piece.clone()];
        let is_marked = |line: &SpecLine<'_>| {
            Opener::of(line).is_some() || split_heading(line.text.trim_start()).is_some()
        };
        if !lines.iter().any(is_marked) {
            return;
        }
        match parse(lines) {
            Some(root) => self.take_blocks(&root, &piece, 0),
            None => self.read_plainly(piece),
        }
    }

    fn take_blocks(&mut self, parent: &Node, piece: &Range<usize>, depth: usize) {
        for node in parent.children().into_iter().flatten() {
            let Some(lines) = lines_of(node, piece) else { continue };
            match node {
                Node::Heading(heading) if depth == 0 => {
                    self.lines[lines.start].role = LineRole::Heading(heading.depth);
                }
                Node::Code(_) | Node::Html(_) => match Opener::of(&self.lines[lines.start]) {
                    Some(opener) if !is_indented_code(node, opener) => {
                        let is_closed = opener.closer(&self.lines, lines.clone()).is_some();
                        let (role, is_nested) = (opener.role(), depth > 0);
                        self.literals.push(Literal { role, lines, is_closed, is_nested });
                    }
                    // Authors indent lists too far much more often than they indent code.
                    _ => self.read_plainly(lines),
                },
                _ => self.take_blocks(node, piece, depth + 1),
            }
        }
    }

    /// Reads lines with no regard to lists and quotes.
    fn read_plainly(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while at < range.end {
            let line = &mut self.lines[at];
            if let Some((level, _)) = split_heading(line.text) {
                line.role = LineRole::Heading(level);
            }
            at = match Opener::of(line) {
                Some(opener) => self.take_literal(opener, at..range.end),
                None => at + 1,
            };
        }
    }

    /// Reads the literal that opens on the first line of `within`, and returns the line after it.
    fn take_literal(&mut self, opener: Opener, within: Range<usize>) -> usize {
        let closer = opener.closer(&self.lines, within.clone());
        // With no end of its own, an indented literal ends where its indentation does.
        let is_outside =
            |line: &SpecLine<'_>| !line.is_blank() && line.indent() + 1 < opener.column;
        let outside = || within.clone().skip(1).find(|at| is_outside(&self.lines[*at]));
        let lines =
            within.start..closer.map(|last| last + 1).or_else(outside).unwrap_or(within.end);
        let end = lines.end;
        let (is_closed, is_nested) = (closer.is_some(), opener.column >= 4);
        self.literals.push(Literal { role: opener.role(), lines, is_closed, is_nested });
        end
    }

    /// Extends a comment, among the literals from `first` on, that continues past its list item,
    /// and returns the line after it. CommonMark ends it with the item, but browsers and authors do
    /// not.
    fn follow_comment(&mut self, first: usize, end: usize) -> Option<usize> {
        let is_cut_off =
            |it: &Literal| it.role == LineRole::Comment && it.is_nested && !it.is_closed;
        let (at, closer) = (first..self.literals.len())
            .filter(|at| is_cut_off(&self.literals[*at]))
            .find_map(|at| {
                let is_marked =
                    |line: &SpecLine<'_>| line.text.contains("-->") || line.text.contains("<!--");
                let next = self.lines[self.literals[at].lines.end..]
                    .iter()
                    .find(|line| is_marked(line))?;
                (next.text.trim_end().ends_with("-->") && !next.text.contains("<!--"))
                    .then_some((at, next.number))
            })?;
        self.literals.truncate(at + 1);
        let comment = &mut self.literals[at];
        (comment.lines.end, comment.is_closed) = (closer, true);
        self.lines[closer..end.max(closer)].iter_mut().for_each(|line| line.role = LineRole::Prose);
        Some(closer)
    }

    /// Extends a literal that is open at the `end` of a piece, and returns the next piece's start.
    fn carry_over(&mut self, end: usize) -> usize {
        let (Some(last), Some(next)) = (self.literals.last(), self.lines.get(end)) else {
            return end;
        };
        let first = last.lines.start;
        let Some(opener) = Opener::of(&self.lines[first]) else { return end };
        let reaches_the_end = self.lines[last.lines.end..end].iter().all(SpecLine::is_blank);
        let ends_with_its_item = last.is_nested && begins_top_block(next);
        if last.is_closed || !reaches_the_end || ends_with_its_item {
            return end;
        }
        self.literals.pop();
        self.take_literal(opener, first..self.lines.len()).max(end)
    }
}

impl Literal {
    /// The lines that it hides by being unclosed. A later fence's closing line also ends an open
    /// fence; that case is detected by finding the later fence's opening line inside.
    pub fn swallowed<'a, 'b>(&self, lines: &'b [SpecLine<'a>]) -> &'b [SpecLine<'a>] {
        let [first, inside @ ..] = &lines[self.lines.clone()] else { return &[] };
        let Some(own) = Opener::of(first).filter(|_| self.is_closed) else { return inside };
        let opens_another = |line: &SpecLine<'_>| {
            Opener::of(line).is_some_and(|it| it.fence == own.fence && it.column <= own.column + 3)
        };
        let before_closer = inside.len().saturating_sub(usize::from(own.fence.is_some()));
        &inside[..inside[..before_closer].iter().position(opens_another).unwrap_or(0)]
    }
}

/// The first line of a literal.
#[derive(Clone, Copy)]
struct Opener {
    column: usize,
    /// The mark and length of a fence; none for a comment.
    fence: Option<(char, usize)>,
}

impl Opener {
    fn of(line: &SpecLine<'_>) -> Option<Self> {
        let content = content_of(line);
        let fence = match content.chars().next()? {
            '<' if content.starts_with("<!--") => None,
            mark @ ('`' | '~') => {
                let info = content.trim_start_matches(mark);
                let length = content.len() - info.len();
                let is_code_span = mark == '`' && info.contains('`');
                Some((length >= 3 && !is_code_span).then_some((mark, length))?)
            }
            _ => return None,
        };
        Some(Self { column: width(before(line.text, content)), fence })
    }

    fn role(self) -> LineRole {
        if self.fence.is_some() { LineRole::Code } else { LineRole::Comment }
    }

    /// As [`Self::closer`] for the literal that opens `at` a line, where a like fence that names a
    /// language opens another inside it. Also gives how many do.
    fn outermost_closer(self, lines: &[SpecLine<'_>], at: usize) -> Option<(usize, usize)> {
        let opens_inner = |line: &&SpecLine<'_>| {
            let has_language =
                || content_of(line).trim_end().ends_with(|c: char| c.is_alphanumeric());
            Opener::of(line).is_some_and(|it| it.fence.is_some() && it.fence == self.fence)
                && has_language()
        };
        let (mut from, mut open, mut inner) = (at, 1, 0);
        while open > 0 {
            let closer = self.closer(lines, from..lines.len())?;
            let more = lines[from..closer].iter().skip(1).filter(opens_inner).count();
            (from, open, inner) = (closer, open + more - 1, inner + more);
        }
        Some((from, inner))
    }

    /// The index of the line that closes the literal which opens on the first of `within`.
    fn closer(self, lines: &[SpecLine<'_>], mut within: Range<usize>) -> Option<usize> {
        let Some((mark, length)) = self.fence else {
            return within.find(|at| lines[*at].text.contains("-->"));
        };
        within.skip(1).find(|at| {
            let line = lines[*at].text;
            let text = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace());
            let run = text.trim_end();
            run.len() >= length
                && run.chars().all(|c| c == mark)
                && width(before(line, text)) <= self.column + 3
        })
    }
}

fn content_of<'a>(line: &SpecLine<'a>) -> &'a str {
    split_containers(line.text).1
}

/// Whether `node` only looks as if `opener` opened it: indented code begins at its indentation.
fn is_indented_code(node: &Node, opener: Opener) -> bool {
    node.position().is_some_and(|position| position.start.column + 3 <= opener.column)
}

fn begins_top_block(line: &SpecLine<'_>) -> bool {
    let opens = split_containers(line.text).0 > 0 || split_heading(line.text).is_some();
    opens && line.indent() == 0
}

/// The indexes of the lines that `node`, parsed from `piece`, spans.
fn lines_of(node: &Node, piece: &Range<usize>) -> Option<Range<usize>> {
    let position = node.position()?;
    let last = position.end.line - usize::from(position.end.column == 1);
    let lines = piece.start + position.start.line - 1..piece.end.min(piece.start + last);
    (!lines.is_empty()).then_some(lines)
}

/// The block structure of `lines`; none if they nest too deep or the parser fails on them.
fn parse(lines: &[SpecLine<'_>]) -> Option<Node> {
    let mut nesting = Nesting::default();
    let mut skeleton = String::new();
    for line in lines {
        if nesting.depth_of(line) > MAX_DEPTH {
            return None;
        }
        push_skeleton(&mut skeleton, line);
    }
    without_panic(|| {
        let constructs = Constructs { heading_setext: false, ..Constructs::default() };
        markdown::to_mdast(&skeleton, &ParseOptions { constructs, ..ParseOptions::default() }).ok()
    })?
}

/// Adds `line` with its words replaced by one letter.
fn push_skeleton(skeleton: &mut String, line: &SpecLine<'_>) {
    let (depth, content) = split_containers(line.text);
    if line.is_rule() || depth > MAX_DEPTH {
        skeleton.extend(std::iter::repeat_n(' ', line.indent()).chain("***\n".chars()));
        return;
    }
    let mut column = 0;
    for c in before(line.text, content).chars() {
        let columns = if c == '\t' { 4 - column % 4 } else { 1 };
        skeleton.extend(std::iter::repeat_n(if c.is_whitespace() { ' ' } else { c }, columns));
        column += columns;
    }
    match (Opener::of(line).map(|opener| opener.fence), split_heading(content)) {
        (Some(Some((mark, length))), _) => {
            skeleton.extend(std::iter::repeat_n(mark, length));
            skeleton.extend((content.trim_end().len() > length).then_some('x'));
        }
        (Some(None), _) => skeleton.push_str("<!-- "),
        (None, Some((level, _))) => {
            skeleton.extend(std::iter::repeat_n('#', level.into()).chain([' ']));
        }
        (None, None) => skeleton.extend((!content.is_empty()).then_some('x')),
    }
    skeleton.push_str(if content.contains("-->") { "-->\n" } else { "\n" });
}
