//! A markdown file as lines and headings, for edits that preserve every other byte.

use std::ops::Range;

use crate::domain::spec::split_hashes;

/// A heading outside any code fence or comment.
#[derive(Debug, Clone, Copy)]
pub struct Heading<'a> {
    pub line: usize,
    pub level: usize,
    pub title: &'a str,
}

/// The lines of a file, each with its own ending.
pub struct MarkdownLines<'a> {
    lines: Vec<&'a str>,
    pub headings: Vec<Heading<'a>>,
}

impl<'a> MarkdownLines<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut outline = Self { lines: split_lines(text), headings: Vec::new() };
        let mut line = 0;
        while line < outline.len() {
            outline.headings.extend(outline.heading_at(line));
            line = outline.end_of_verbatim(line).unwrap_or(line) + 1;
        }
        outline
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// A line without its ending; empty past the end of the file.
    pub fn line(&self, index: usize) -> &'a str {
        let line = self.lines.get(index).copied().unwrap_or_default();
        line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n'])
    }

    /// The lines from `heading` to the next heading of its level or above.
    pub fn section(&self, heading: &Heading) -> Range<usize> {
        let next = self.headings.iter().find(|h| h.line > heading.line && h.level <= heading.level);
        heading.line..next.map_or(self.len(), |next| next.line)
    }

    /// The place after the last line in `range` that is not blank.
    pub fn end_of_text(&self, range: Range<usize>) -> usize {
        range.clone().rfind(|&line| !self.is_blank(line)).map_or(range.start, |line| line + 1)
    }

    pub fn is_blank(&self, line: usize) -> bool {
        self.line(line).trim().is_empty()
    }

    /// Replaces the lines in `range` with `new`, using the file's line ending.
    pub fn splice(&self, range: Range<usize>, new: &[String]) -> String {
        let first = self.lines.first().copied().unwrap_or_default();
        let ending = ["\r\n", "\r"].into_iter().find(|end| first.ends_with(end)).unwrap_or("\n");
        let mut text: String = self.lines.iter().take(range.start).copied().collect();
        if !text.is_empty() && !text.ends_with(['\r', '\n']) {
            text.push_str(ending);
        }
        text.extend(new.iter().flat_map(|line| [line.as_str(), ending]));
        text.extend(self.lines.iter().skip(range.end).copied());
        text
    }

    /// Inserts `block` before line `at`, with blank lines around it.
    pub fn insert_block(&self, at: usize, mut block: Vec<String>) -> String {
        if at > 0 && !self.is_blank(at - 1) {
            block.insert(0, String::new());
        }
        if !self.is_blank(at) {
            block.push(String::new());
        }
        self.splice(at..at, &block)
    }

    fn heading_at(&self, line: usize) -> Option<Heading<'a>> {
        let text = unindented(self.line(line))?;
        if let Some((level, title)) = split_hashes(text)
            && (title.is_empty() || title.starts_with([' ', '\t']))
        {
            return Some(Heading { line, level: level.into(), title: title.trim() });
        }
        let starts_paragraph =
            text.starts_with(char::is_alphabetic) && (line == 0 || self.is_blank(line - 1));
        let underline = self.line(line + 1).trim_end();
        let is_rule_of = |c| !underline.is_empty() && underline.trim_matches(c).is_empty();
        let level = ['=', '-'].into_iter().position(is_rule_of)? + 1;
        starts_paragraph.then(|| Heading { line, level, title: text.trim() })
    }

    /// The last line of the code fence or comment that opens at `line`. An unclosed one is ignored,
    /// since it would hide everything appended after it.
    fn end_of_verbatim(&self, line: usize) -> Option<usize> {
        let text = unindented(self.line(line))?;
        if text.starts_with("<!--") {
            // Our own markers must not close a comment that the user left open.
            return (line..self.len())
                .take_while(|&next| next == line || !self.line(next).contains("<!--"))
                .find(|&next| self.line(next).contains("-->"));
        }
        let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let width = text.len() - text.trim_start_matches(mark).len();
        if width < 3 || text[width..].contains('`') {
            return None;
        }
        (line + 1..self.len()).find(|&next| {
            let text = self.line(next).trim();
            text.len() >= width && text.trim_matches(mark).is_empty()
        })
    }
}

/// `line` without its indent, unless that makes it code.
fn unindented(line: &str) -> Option<&str> {
    let text = line.trim_start_matches(' ');
    (line.len() - text.len() < 4).then_some(text)
}

/// Splits after each `\n`, `\r\n` and lone `\r`.
fn split_lines(mut text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        let end = text
            .find(['\r', '\n'])
            .map_or(text.len(), |at| at + if text[at..].starts_with("\r\n") { 2 } else { 1 });
        let (line, rest) = text.split_at(end);
        lines.push(line);
        text = rest;
    }
    lines
}
