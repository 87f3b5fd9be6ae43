//! Elements that look like XML, and hold markdown and code that no XML parser would take.

use std::ops::Range;

use super::{Passage, prose};
use crate::domain::spec::line::{SpecLine, before};

/// A tag with what it encloses. Its text may have a bare `&` or `<`, and its end tag may be missing.
#[derive(Clone, Copy)]
pub struct Element<'a, 'b> {
    file: &'a str,
    lines: &'b [SpecLine<'a>],
    pub name: &'a str,
    attributes: &'a str,
    /// Where its start tag is, and the bytes between its tags.
    start: usize,
    inside: (usize, usize),
}

impl<'a, 'b> Element<'a, 'b> {
    pub fn whole(file: &'a str, lines: &'b [SpecLine<'a>]) -> Self {
        Self { file, lines, name: "", attributes: "", start: 0, inside: (0, file.len()) }
    }

    pub fn span(self) -> Range<usize> {
        self.inside.0..self.inside.1
    }

    pub fn raw(self) -> &'a str {
        &self.file[self.span()]
    }

    pub fn text(self) -> String {
        let text = self.raw().trim().replace("\r\n", "\n");
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")]
            .iter()
            .fold(text, |text, (entity, sign)| text.replace(entity, sign))
    }

    pub fn has_type(&self, prefix: &str) -> bool {
        self.attributes
            .to_ascii_lowercase()
            .replace(['"', '\'', ' '], "")
            .contains(&format!("type={prefix}"))
    }

    pub fn line(self) -> SpecLine<'a> {
        self.lines[self.lines.partition_point(|line| line.start <= self.start).saturating_sub(1)]
    }

    /// Those that lie wholly inside it.
    pub fn lines(self) -> &'b [SpecLine<'a>] {
        let first = self.lines.partition_point(|line| line.start < self.inside.0);
        &self.lines
            [first..self.lines.partition_point(|line| line.range().end <= self.inside.1).max(first)]
    }

    /// The items of its list, or else all of it.
    pub fn passages(self) -> Vec<Passage> {
        let (items, text) = (prose::list_items(self.lines()), self.text());
        if items.is_empty() && !text.is_empty() {
            vec![Passage { text, span: self.span() }]
        } else {
            items
        }
    }

    /// The element whose start tag is the first thing in `within`.
    fn starting(self, within: Range<usize>) -> Option<Self> {
        let tag = self.file[within.clone()].strip_prefix('<')?;
        let name = before(
            tag,
            tag.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_')),
        );
        let (attributes, rest) = tag[name.len()..].split_once(['>', '<']).filter(|(it, _)| {
            !name.is_empty() && (it.is_empty() || it.starts_with(char::is_whitespace))
        })?;
        let is_end = |(at, _): &(usize, &str)| {
            let after = rest.as_bytes().get(at + 2..at + 3 + name.len()).unwrap_or_default();
            after.split_last().is_some_and(|(last, own)| {
                *last == b'>' && own.eq_ignore_ascii_case(name.as_bytes())
            })
        };
        let (from, length) =
            (within.end - rest.len(), rest.match_indices("</").find(is_end).map(|(at, _)| at));
        let inside = (from, length.map_or(within.end, |length| from + length));
        Some(Self { name, attributes, start: within.start, inside, ..self })
    }

    /// The elements directly inside it.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut at = self.inside.0;
        std::iter::from_fn(move || {
            let mut tags = self.file[at..self.inside.1].match_indices('<');
            let child = tags.find_map(|(offset, _)| self.starting(at + offset..self.inside.1))?;
            at = child.inside.1;
            Some(child)
        })
    }

    /// The elements called `name` that begin a line. Each ends at the latest where the next begins.
    pub fn blocks(self, name: &str) -> impl Iterator<Item = Self> {
        let start_of = |line: &SpecLine<'a>| {
            let text = line.text.trim_start();
            let rest = text
                .strip_prefix('<')?
                .split_at_checked(name.len())
                .filter(|(own, _)| own.eq_ignore_ascii_case(name))?
                .1;
            (rest.starts_with(['>', ' ']) || rest.is_empty())
                .then(|| line.start + before(line.text, text).len())
        };
        let starts: Vec<_> =
            self.lines().iter().filter_map(start_of).chain([self.inside.1]).collect();
        (1..starts.len()).filter_map(move |at| self.starting(starts[at - 1]..starts[at]))
    }
}
