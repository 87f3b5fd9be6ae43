//! The sections of a markdown file.

use std::ops::Range;

use super::line::{LineRole, split_heading};
use super::outline::Outline;

/// A heading with all that is under it, its subsections too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section<'a> {
    pub title: &'a str,
    pub level: u8,
    /// The heading's line, counted from 1.
    pub line: usize,
    pub span: Range<usize>,
}

/// In the order of their headings. One in a code fence or a comment opens none.
pub fn sections(text: &str) -> Vec<Section<'_>> {
    let (mut sections, mut open): (Vec<Section<'_>>, Vec<usize>) = Default::default();
    for line in Outline::of(text).lines {
        let LineRole::Heading(level) = line.role else { continue };
        while let Some(closed) = open.pop_if(|at| sections[*at].level >= level) {
            sections[closed].span.end = line.start;
        }
        let title = split_heading(line.text.trim()).map_or("", |(_, title)| title);
        open.push(sections.len());
        sections.push(Section { title, level, line: line.number, span: line.start..text.len() });
    }
    sections
}
