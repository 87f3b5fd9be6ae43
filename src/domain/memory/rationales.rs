//! The text of `rationales.md`: each correction and decision, with its reason and alternatives.

use super::entry::{MarkdownEntry, is_marker, name_of, prose, task_of};
use super::outline::MarkdownLines;
use crate::domain::decision::Rationale;

pub(super) const MAX_ENTRIES: usize = 300;
const NEW_FILE: &str =
    "# Rationales\n\nWhy each correction and decision went as it did, oldest first.\n";

/// Adds or updates the entry for `rationale` in `text`, or in a new file, and drops the oldest
/// entries beyond the limit.
pub fn upsert(text: Option<&str>, rationale: &Rationale) -> String {
    let text = text.unwrap_or(NEW_FILE);
    let outline = MarkdownLines::of(text);
    let entry = entry(rationale);
    if entry.find(&outline).is_some() {
        return entry.refresh(text);
    }
    let mut text = outline.insert_block(outline.len(), entry.lines(2));
    while let Some(shorter) = without_surplus_entry(&text) {
        text = shorter;
    }
    text
}

fn without_surplus_entry(text: &str) -> Option<String> {
    let outline = MarkdownLines::of(text);
    // A formatter may have put a blank line between the heading and the marker.
    let mut entries = outline.headings.iter().filter(|heading| {
        let below = heading.line + if outline.is_blank(heading.line + 1) { 2 } else { 1 };
        is_marker(outline.line(below))
    });
    let oldest = entries.next()?;
    (entries.count() >= MAX_ENTRIES).then(|| outline.splice(outline.section(oldest), &[]))
}

fn entry(rationale: &Rationale) -> MarkdownEntry {
    let decided_by = match rationale.door {
        Some(door) => format!("a person ({})", name_of(&door)),
        None => "specorch".into(),
    };
    let fields = vec![
        ("Subject", prose(&rationale.subject)),
        ("Choice", prose(&rationale.choice)),
        ("Reason", prose(&rationale.reason)),
        ("Alternatives", prose(&rationale.alternatives.join("; "))),
        ("Decided by", decided_by),
    ];
    let task = task_of(&rationale.task_id, &rationale.spec);
    MarkdownEntry::new(rationale.key.as_str(), rationale.time, &task, fields)
}
