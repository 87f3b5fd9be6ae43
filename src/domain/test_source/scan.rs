//! Separates code from comments and strings, so that brackets and words can be matched.

use std::ops::Range;

use super::Language;

/// The byte that masks the contents of a string.
const FILLER: u8 = b'~';

/// A file's text, and a copy at the same byte offsets with comments and strings masked.
pub struct Scanned<'a> {
    pub text: &'a str,
    /// Comments are replaced by spaces, and the contents of strings by [`FILLER`].
    pub code: String,
    pub language: Language,
    line_starts: Vec<usize>,
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Scanned<'a> {
    pub fn new(text: &'a str, language: Language) -> Self {
        let bytes = text.as_bytes();
        let mut code = bytes.to_vec();
        let mut at = 0;
        while at < bytes.len() {
            if let Some(end) = comment_end(bytes, at, language) {
                code[at..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|b| *b = b' ');
                at = end;
            } else if let Some((inside, end)) = string_at(bytes, &code[..at], language) {
                code[inside].fill(FILLER);
                at = end;
            } else {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
        }
        let line_starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        // Every replaced range starts and ends at an ASCII byte, so nothing is lost here.
        Self { text, code: String::from_utf8_lossy(&code).into_owned(), language, line_starts }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.code[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    /// The offset after the bracket that closes the one at `open`, or else the end of the file.
    pub fn after_closing(&self, open: usize) -> usize {
        let mut depth = 0_usize;
        for (at, byte) in self.code.bytes().enumerate().skip(open) {
            match byte {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth <= 1 => return at + 1,
                b')' | b']' | b'}' => depth -= 1,
                _ => {}
            }
        }
        self.code.len()
    }

    /// The offset of the first of `marks` at or after `from` that is not inside nested brackets, or
    /// else of the enclosing closing bracket.
    pub fn next_of(&self, from: usize, marks: &[u8]) -> usize {
        let mut at = from;
        while let Some(byte) = self.code.as_bytes().get(at) {
            match byte {
                _ if marks.contains(byte) => break,
                b')' | b']' | b'}' => break,
                b'(' | b'[' | b'{' => at = self.after_closing(at),
                _ => at += 1,
            }
        }
        at
    }

    /// The end of an item that has a body in braces, or else ends with a semicolon.
    pub fn item_end(&self, from: usize) -> usize {
        let at = self.next_of(from, b"{;");
        match self.code.as_bytes().get(at) {
            Some(b'{') => self.after_closing(at),
            Some(b';') => at + 1,
            _ => at,
        }
    }

    /// The code in `span`, with formatting normalised.
    pub fn normalised(&self, span: Range<usize>) -> String {
        let mut kept = Vec::with_capacity(span.len());
        let pairs = self.code.as_bytes()[span.clone()].iter().zip(&self.text.as_bytes()[span]);
        for (&code, &text) in pairs {
            match code {
                FILLER => kept.push(text),
                b';' => {}
                b'\'' if self.language != Language::Shell => kept.push(b'"'),
                b')' | b']' | b'}' => {
                    kept.pop_if(|last| *last == b',');
                    kept.push(code);
                }
                _ if code.is_ascii_whitespace() => {}
                _ => kept.push(code),
            }
        }
        String::from_utf8_lossy(&kept).into_owned()
    }

    /// The text, with its comments replaced by spaces.
    pub fn without_comments(&self) -> String {
        let pairs = self.code.bytes().zip(self.text.bytes());
        let bytes: Vec<_> =
            pairs.map(|(code, text)| if code == FILLER { text } else { code }).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The comments directly above `span` and among its first lines, and its docstring.
    pub fn comment_on(&self, span: &Range<usize>) -> String {
        let above = self.code[..span.start].trim_end().len();
        let start = match self.text[above..span.start].find('\n') {
            Some(line_end) if above > 0 => above + line_end,
            _ => above,
        };
        let opener = if self.language == Language::Python { ":\n" } else { "{\n" };
        let body =
            self.code[span.clone()].find(opener).map_or(span.start, |at| span.start + at + 2);
        let is_preamble = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '~');
        let end = span.end - self.code[body..span.end].trim_start_matches(is_preamble).len();
        // At the top of a block of tests, a comment belongs to the first of them.
        let head = &self.code[span.start..body];
        let holds_tests = head.starts_with("describe") || head.contains("mod ");
        self.text[start..if holds_tests { body } else { end }].trim().to_owned()
    }

    /// The normalised lines of `regions` that are outside `tests`: imports, then the rest.
    pub fn lines_outside<'s>(
        &self,
        regions: &[Range<usize>],
        tests: impl Iterator<Item = &'s Range<usize>>,
    ) -> (Vec<String>, Vec<String>) {
        let (mut imports, mut others) = (Vec::new(), Vec::new());
        let mut tests = tests.peekable();
        for region in regions {
            let mut at = region.start;
            while at < region.end {
                if let Some(test) = tests.next_if(|test| test.start <= at) {
                    at = at.max(test.end);
                    continue;
                }
                let limit = tests.peek().map_or(region.end, |test| test.start.min(region.end));
                let line = self.code[at..limit].split_inclusive('\n').next().unwrap_or_default();
                let is_import = is_import(line.trim());
                let mut end = at + line.len();
                if is_import {
                    end = self.next_of(at, b"\n;").clamp(at + 1, limit);
                    end = self.code.ceil_char_boundary(end);
                }
                let kept = self.normalised(at..end);
                if !kept.is_empty() {
                    if is_import { &mut imports } else { &mut others }.push(kept);
                }
                at = end;
            }
        }
        (imports, others)
    }
}

fn is_import(line: &str) -> bool {
    ["use ", "import ", "import{", "from "].iter().any(|word| line.starts_with(word))
        || (line.starts_with("const ") && line.contains("= require("))
}

fn find(bytes: &[u8], from: usize, needle: &[u8]) -> Option<usize> {
    let found = bytes.get(from..)?.windows(needle.len()).position(|window| window == needle);
    found.map(|at| from + at)
}

fn comment_end(bytes: &[u8], at: usize, language: Language) -> Option<usize> {
    let line_end = || find(bytes, at, b"\n").unwrap_or(bytes.len());
    let starts_word = at == 0 || bytes[at - 1].is_ascii_whitespace();
    match (language, &bytes[at..]) {
        (Language::Python, [b'#', ..]) => Some(line_end()),
        (Language::Shell, [b'#', ..]) if starts_word => Some(line_end()),
        (Language::Other, [b'#', b' ', ..]) if starts_word => Some(line_end()),
        (Language::Python | Language::Shell, _) => None,
        (_, [b'/', b'/', ..]) => Some(line_end()),
        (_, [b'/', b'*', ..]) => find(bytes, at + 2, b"*/").map(|end| end + 2),
        _ => None,
    }
}

/// The contents and the end of a string, character or regex literal that starts after `before`.
fn string_at(bytes: &[u8], before: &[u8], language: Language) -> Option<(Range<usize>, usize)> {
    use Language::*;
    let at = before.len();
    let escaped = |quote: &[u8], spans_lines: bool| {
        let start = at + quote.len();
        let mut end = start;
        while !bytes.get(end..)?.starts_with(quote) {
            match bytes.get(end)? {
                b'\n' if !spans_lines => return None,
                b'\\' => end += 2,
                _ => end += 1,
            }
        }
        Some((start..end, end + quote.len()))
    };
    let raw = |start: usize, close: &[u8]| {
        find(bytes, start, close).map(|end| (start..end, end + close.len()))
    };
    match (language, &bytes[at..]) {
        (Rust, [b'r', rest @ ..]) if matches!(rest.first(), Some(b'"' | b'#')) => {
            let hashes = rest.iter().take_while(|byte| **byte == b'#').count();
            let close = [b"\"", &rest[..hashes]].concat();
            (rest.get(hashes) == Some(&b'"')).then(|| raw(at + hashes + 2, &close))?
        }
        // Anything else after an apostrophe is a lifetime.
        (Rust, [b'\'', b'\\' | 0x80.., ..] | [b'\'', _, b'\'', ..]) => escaped(b"'", false),
        (Rust, [b'\'', ..]) => None,
        (Python | Other, [b'"', b'"', b'"', ..]) => escaped(b"\"\"\"", true),
        (Python, [b'\'', b'\'', b'\'', ..]) => escaped(b"'''", true),
        (Shell, [b'\'', ..]) => raw(at + 1, b"'"),
        (Go, [b'`', ..]) => raw(at + 1, b"`"),
        (JavaScript, [b'`', ..]) => escaped(b"`", true),
        (JavaScript, [b'/', ..]) => {
            let last = before.trim_ascii_end().last();
            last.is_none_or(|last| b"(,=:[!&|?{;".contains(last)).then(|| escaped(b"/", false))?
        }
        (_, [b'"', ..]) => escaped(b"\"", matches!(language, Rust | Shell)),
        (_, [b'\'', ..]) => escaped(b"'", false),
        _ => None,
    }
}
