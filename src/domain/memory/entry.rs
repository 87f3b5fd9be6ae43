//! The entry format of `DEVLOG.md` and `rationales.md`: a heading, a marker and labelled lines.

use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;

use super::fingerprint;
use super::outline::MarkdownLines;
use crate::domain::spec::TaskId;
use crate::domain::text::{markdown_inline, one_line};

pub const MARKER_START: &str = "<!-- specorch ";
const MAX_NAME_CHARS: usize = 100;
const MAX_TEXT_CHARS: usize = 1_000;

pub struct MarkdownEntry {
    title: String,
    marker: String,
    fields: Vec<(&'static str, String)>,
}

impl MarkdownEntry {
    /// Creates an entry. Each field's value must already be escaped for markdown.
    pub fn new(
        key: &str,
        time: Timestamp,
        subject: &str,
        fields: Vec<(&'static str, String)>,
    ) -> Self {
        let title = format!("{}: {subject}", time.strftime("%Y-%m-%d %H:%M:%S UTC"));
        Self { title, marker: format!("{MARKER_START}{} -->", fingerprint(key)), fields }
    }

    pub fn lines(&self, level: usize) -> Vec<String> {
        let heading = format!("{} {}", "#".repeat(level.min(6)), self.title);
        let fields = self.fields.iter().map(|(label, value)| field_start(label) + value);
        [heading, self.marker.clone(), String::new()].into_iter().chain(fields).collect()
    }

    /// The lines from this entry's marker to the next heading or entry, if the file has it.
    pub fn find(&self, outline: &MarkdownLines) -> Option<Range<usize>> {
        let start = (0..outline.len()).find(|&line| outline.line(line).trim() == self.marker)?;
        let next_heading = outline.headings.iter().map(|h| h.line).find(|&line| line > start);
        let end = next_heading.unwrap_or(outline.len());
        Some(start..(start + 1..end).find(|&line| is_marker(outline.line(line))).unwrap_or(end))
    }

    /// Updates this entry's labelled lines in `text`, keeping any lines that the user added.
    pub fn refresh(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (label, value) in &self.fields {
            let outline = MarkdownLines::of(&text);
            let start = field_start(label);
            let mut lines = self.find(&outline).unwrap_or_default();
            if let Some(line) = lines.find(|&line| outline.line(line).starts_with(&start))
                && outline.line(line).strip_prefix(&start) != Some(value)
            {
                text = outline.splice(line..line + 1, &[start + value]);
            }
        }
        text
    }
}

pub fn field_start(label: &str) -> String {
    format!("- **{label}:** ")
}

pub fn is_marker(line: &str) -> bool {
    line.trim_start().starts_with(MARKER_START)
}

/// As in "task 2.1 of login".
pub fn task_of(task: &TaskId, spec: &str) -> String {
    let [task, spec] = [task.as_str(), spec].map(|name| markdown_inline(name, MAX_NAME_CHARS));
    format!("task {task} of {spec}")
}

/// Escapes untrusted text for use after a label.
pub fn prose(text: &str) -> String {
    Some(markdown_inline(text, MAX_TEXT_CHARS))
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "none".into())
}

/// A program's output as inline code, which needs no backslashes and so stays searchable.
pub fn code(text: &str) -> String {
    let text = one_line(text, MAX_TEXT_CHARS);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// The name that a unit variant has in JSON.
pub fn name_of(variant: &impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}
