//! The lines of a markdown file, with their byte offsets.

use std::ops::Range;

/// The kind of block that a line belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineRole {
    Prose,
    /// A heading of this level, outside any list or quote.
    Heading(u8),
    Code,
    Comment,
}

/// One line, without its ending.
#[derive(Debug, Clone, Copy)]
pub struct SpecLine<'a> {
    /// Counted from 1.
    pub number: usize,
    pub start: usize,
    pub text: &'a str,
    pub role: LineRole,
}

/// The lines of `text`. A line ends with LF, CRLF or CR, and a byte order mark is part of none.
pub fn lines(text: &str) -> impl Iterator<Item = SpecLine<'_>> {
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    (1..).map_while(move |number| {
        let start = text.len() - rest.len();
        let length = rest.bytes().position(|byte| matches!(byte, b'\n' | b'\r'));
        let (line, ending) = rest.split_at(length.unwrap_or(rest.len()));
        rest = ending.strip_prefix("\r\n").or(ending.get(1..)).unwrap_or_default();
        (start < text.len()).then_some(SpecLine {
            number,
            start,
            text: line,
            role: LineRole::Prose,
        })
    })
}

impl<'a> SpecLine<'a> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }

    /// Whether it is code or a comment, whose content is ignored.
    pub fn is_literal(&self) -> bool {
        matches!(self.role, LineRole::Code | LineRole::Comment)
    }

    /// Whether it is a thematic break such as `---`.
    pub fn is_rule(&self) -> bool {
        let text = self.text.trim();
        let is_made_of = |mark: char| text.chars().all(|c| c == mark || c == ' ');
        text.len() >= 3 && ['-', '*', '_'].into_iter().any(is_made_of)
    }

    /// The column at which its text begins.
    pub fn indent(&self) -> usize {
        width(before(self.text, self.text.trim_start()))
    }

    /// Its text, without indentation, heading marks or bullet.
    pub fn content(&self) -> &'a str {
        let text = self.text.trim();
        let text = split_heading(text).map_or(text, |(_, title)| title);
        split_bullet(text).map_or(text, |(_, content)| content)
    }
}

/// The part of `text` that comes before its tail `rest`.
pub fn before<'a>(text: &'a str, rest: &str) -> &'a str {
    &text[..text.len() - rest.len()]
}

/// The columns that `text` takes, with a tab stop at every fourth.
pub fn width(text: &str) -> usize {
    text.chars().fold(0, |column, c| if c == '\t' { column + 4 - column % 4 } else { column + 1 })
}

/// The level and title of `## Title`.
pub fn split_heading(text: &str) -> Option<(u8, &str)> {
    let (level, title) = split_hashes(text)?;
    Some((level, after_space(title)?))
}

/// The number of hashes that `text` begins with, if a heading may have so many, and the rest.
pub fn split_hashes(text: &str) -> Option<(u8, &str)> {
    let rest = text.trim_start_matches('#');
    let level = u8::try_from(text.len() - rest.len()).ok().filter(|n| (1..=6).contains(n))?;
    Some((level, rest))
}

/// The bullet (`-`, `*`, `+`, `1.` or `1)`) that `text` begins with, and what follows it.
pub fn split_bullet(text: &str) -> Option<(&str, &str)> {
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match text.len() - after_digits.len() {
        0 => text.strip_prefix(['-', '*', '+'])?,
        1..=9 => after_digits.strip_prefix(['.', ')'])?,
        _ => return None,
    };
    Some((before(text, rest), after_space(rest)?))
}

/// The number of a bullet such as `12.`.
pub fn ordinal(bullet: &str) -> Option<&str> {
    bullet.strip_suffix(['.', ')'])
}

/// How many quotes and list items `text` opens or continues, and the text inside them.
pub fn split_containers(text: &str) -> (usize, &str) {
    let mut depth = 0;
    let mut rest = text.trim_start();
    while let Some(inner) = rest.strip_prefix('>').or(split_bullet(rest).map(|(_, inner)| inner)) {
        depth += 1;
        rest = inner.trim_start();
    }
    (depth, rest)
}

fn after_space(text: &str) -> Option<&str> {
    (text.is_empty() || text.starts_with(char::is_whitespace)).then(|| text.trim_start())
}
