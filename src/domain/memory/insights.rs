//! The text of `insight-graph.md`: a heading for each failure signature, and under it a list of
//! the fixes that were tried.
//!
//! The file is the only store. Each generated line ends in a marker with a checksum. A line with no
//! checksum or a wrong one belongs to the user, and is never removed or changed.

use std::collections::HashSet;

use super::entry::{MARKER_START, code, field_start, prose, task_of};
use super::outline::{Heading, MarkdownLines};
use super::signature::similarity;
use super::{fingerprint, signature};
use crate::domain::failure::Failure;
use crate::domain::healing::{Healing, HealingOutcome};
use crate::domain::text::one_line;

pub(super) const MAX_FIXES: usize = 300;
pub(super) const MAX_FIXES_PER_PATTERN: usize = 8;
const MIN_SIMILARITY: f64 = 0.6;
const MAX_HINT_CHARS: usize = 1_500;
const NEW_FILE: &str = "# Insight graph

Each heading is a failure pattern, and each item under it a fix that was tried. Later runs of any
spec read this file. Reword, add or delete what you like: what you write here is kept.
";

fn label(outcome: HealingOutcome) -> &'static str {
    match outcome {
        HealingOutcome::Fixed => "Worked",
        HealingOutcome::Failed => "Did not work",
        HealingOutcome::Pending => "Being tried",
    }
}

/// A list item under a pattern.
struct InsightItem<'a> {
    line: usize,
    pattern: Heading<'a>,
    /// The line up to its marker.
    text: &'a str,
    marker: Option<InsightMarker<'a>>,
}

struct InsightMarker<'a> {
    key: &'a str,
    second: i64,
    checksum: &'a str,
}

impl<'a> InsightMarker<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut words = text.split(' ');
        Some(Self {
            key: words.next()?,
            second: words.next()?.parse().ok()?,
            checksum: words.next()?,
        })
    }
}

impl InsightItem<'_> {
    /// `None` for a user's note.
    fn outcome(&self) -> Option<HealingOutcome> {
        let (start, _) = self.text.split_once(':')?;
        let start = start.trim_matches(|c: char| !c.is_alphabetic());
        [HealingOutcome::Fixed, HealingOutcome::Failed, HealingOutcome::Pending]
            .into_iter()
            .find(|&outcome| start.eq_ignore_ascii_case(label(outcome)))
    }

    /// The marker, if the user has not edited the line.
    fn unedited(&self) -> Option<&InsightMarker<'_>> {
        self.marker.as_ref().filter(|marker| marker.checksum == checksum(self.text))
    }
}

fn checksum(text: &str) -> String {
    fingerprint(text).chars().take(6).collect()
}

fn items<'a>(outline: &MarkdownLines<'a>) -> Vec<InsightItem<'a>> {
    let mut items = Vec::new();
    for &pattern in outline.headings.iter().filter(|heading| heading.level == 2) {
        for line in outline.section(&pattern) {
            let whole = outline.line(line);
            let (text, marker) = whole.rsplit_once(MARKER_START).unwrap_or((whole, ""));
            if ["- ", "* ", "+ "].iter().any(|bullet| text.trim_start().starts_with(bullet)) {
                items.push(InsightItem {
                    line,
                    pattern,
                    text: text.trim_end(),
                    marker: InsightMarker::parse(marker),
                });
            }
        }
    }
    items
}

/// Adds or updates the item for `healing` in `text`, or in a new file, and drops the oldest items
/// beyond the limits.
pub fn upsert(text: Option<&str>, healing: &Healing) -> String {
    let text = text.unwrap_or(NEW_FILE);
    let outline = MarkdownLines::of(text);
    let key = fingerprint(healing.key.as_str());
    let items = items(&outline);

    if let Some(item) = items.iter().find(|item| item.marker.as_ref().is_some_and(|m| m.key == key))
    {
        let pending = HealingOutcome::Pending;
        let is_stale = healing.outcome == pending && item.outcome() != Some(pending);
        let line = if item.unedited().is_some() && !is_stale {
            item_line(healing, &key)
        } else if item.outcome() == Some(pending) {
            outline.line(item.line).replacen(label(pending), label(healing.outcome), 1)
        } else {
            return text.to_owned();
        };
        return outline.splice(item.line..item.line + 1, &[line]);
    }

    let mut text =
        with_new_item(&outline, &code(&signature(&healing.failure)), item_line(healing, &key));
    while let Some(shorter) = without_surplus_item(&text, &key) {
        text = shorter;
    }
    text
}

fn item_line(healing: &Healing, key: &str) -> String {
    let text = format!(
        "{}{} (cause: {}; {})",
        field_start(label(healing.outcome)),
        prose(&healing.correction),
        prose(&healing.root_cause),
        task_of(&healing.task_id, &healing.spec),
    );
    format!("{text} {MARKER_START}{key} {} {} -->", healing.started.as_second(), checksum(&text))
}

fn with_new_item(outline: &MarkdownLines, title: &str, line: String) -> String {
    let is_pattern = |heading: &&Heading| heading.level == 2 && heading.title == title;
    let Some(pattern) = outline.headings.iter().find(is_pattern) else {
        return outline
            .insert_block(outline.len(), vec![format!("## {title}"), String::new(), line]);
    };
    let end = outline.end_of_text(outline.section(pattern));
    if outline.line(end - 1).starts_with("- ") {
        outline.splice(end..end, &[line])
    } else {
        outline.insert_block(end, vec![line])
    }
}

/// Drops one unedited item if a limit is exceeded: the oldest, or within a pattern one that did not
/// work.
fn without_surplus_item(text: &str, new_key: &str) -> Option<String> {
    let outline = MarkdownLines::of(text);
    let items = items(&outline);
    let ours: Vec<_> = items.iter().filter_map(|item| Some((item, item.unedited()?))).collect();
    let (new, _) = ours.iter().find(|(_, marker)| marker.key == new_key)?;
    let older = ours.iter().filter(|(_, marker)| marker.key != new_key);
    let siblings = older.clone().filter(|(item, _)| item.pattern.line == new.pattern.line);

    let (surplus, _) = if siblings.clone().count() >= MAX_FIXES_PER_PATTERN {
        let worked = |item: &InsightItem| item.outcome() == Some(HealingOutcome::Fixed);
        siblings.min_by_key(|(item, marker)| (worked(item), marker.second))?
    } else if ours.len() > MAX_FIXES {
        older.min_by_key(|(_, marker)| marker.second)?
    } else {
        return None;
    };
    let section = outline.section(&surplus.pattern);
    let is_alone =
        section.clone().skip(1).all(|line| line == surplus.line || outline.is_blank(line));
    Some(outline.splice(if is_alone { section } else { surplus.line..surplus.line + 1 }, &[]))
}

/// Up to `most` lines on what was tried for similar failures: fixes that worked, then the user's
/// notes, then fixes that did not work. One line is always reserved for the last kind.
pub fn similar(text: &str, failure: &Failure, most: usize) -> Vec<String> {
    let wanted = signature(failure);
    let outline = MarkdownLines::of(text);
    let items = items(&outline);
    let rank = |item: &InsightItem| match item.outcome() {
        Some(HealingOutcome::Fixed) => 0,
        None => 1,
        Some(_) => 2,
    };
    // Reversed, so that the stable sort leaves the later of two equals first.
    let mut found: Vec<(&InsightItem, f64)> = items
        .iter()
        .rev()
        .filter(|item| item.outcome() != Some(HealingOutcome::Pending))
        .map(|item| (item, similarity(item.pattern.title, &wanted)))
        .filter(|&(_, similarity)| similarity >= MIN_SIMILARITY)
        .collect();
    found.sort_by(|a, b| rank(a.0).cmp(&rank(b.0)).then(b.1.total_cmp(&a.1)));
    let mut seen = HashSet::new();
    found.retain(|(item, _)| seen.insert(item.text));

    let first_failed =
        found.iter().position(|(item, _)| item.outcome() == Some(HealingOutcome::Failed));
    if let Some(place) = first_failed.filter(|&place| most > 1 && place >= most) {
        found.swap(most - 1, place);
    }
    found.into_iter().take(most).map(|(item, _)| hint(item)).collect()
}

fn hint(item: &InsightItem) -> String {
    let text =
        item.text.trim_start().trim_start_matches(['-', '*', '+', ' ']).replacen(":**", ":", 1);
    one_line(&format!("For {}: {}", item.pattern.title, unescaped(&text)), MAX_HINT_CHARS)
}

fn unescaped(markdown: &str) -> String {
    let mut chars = markdown.chars().peekable();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        text.push(chars.next_if(|next| c == '\\' && next.is_ascii_punctuation()).unwrap_or(c));
    }
    text
}
