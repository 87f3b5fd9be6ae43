//! The `Self-Healing Events` section of `DEVLOG.md`. The rest of the file is the user's.

use std::time::Duration;

use super::entry::{MarkdownEntry, code, field_start, name_of, prose, task_of};
use super::outline::{Heading, MarkdownLines};
use crate::domain::healing::{Healing, HealingOutcome};

const SECTION: &str = "Self-Healing Events";
const NEW_FILE: &str = "# Development log\n";
const OUTCOME: &str = "Outcome";

/// Adds or updates the entry for `healing` in `text`, or in a new file.
pub fn upsert(text: Option<&str>, healing: &Healing) -> String {
    let text = text.unwrap_or(NEW_FILE);
    let outline = MarkdownLines::of(text);
    let entry = entry(healing);

    if let Some(mut lines) = entry.find(&outline) {
        let pending = field_start(OUTCOME) + &name_of(&HealingOutcome::Pending);
        let is_stale = healing.outcome == HealingOutcome::Pending
            && !lines.any(|line| outline.line(line) == pending);
        return if is_stale { text.to_owned() } else { entry.refresh(text) };
    }
    match outline.headings.iter().find(|heading| is_section(heading)) {
        Some(heading) => {
            let end = outline.end_of_text(outline.section(heading));
            outline.insert_block(end, entry.lines(heading.level + 1))
        }
        None => {
            let heading = vec![format!("## {SECTION}"), String::new()];
            outline.insert_block(outline.len(), [heading, entry.lines(3)].concat())
        }
    }
}

/// Allows for an emoji, a number or emphasis around the title.
fn is_section(heading: &Heading) -> bool {
    heading.title.trim_matches(|c: char| !c.is_alphabetic()).eq_ignore_ascii_case(SECTION)
}

fn entry(healing: &Healing) -> MarkdownEntry {
    let failure = &healing.failure;
    let mut error = format!("{}: {}", name_of(&healing.error_type), code(&failure.message));
    if let Some(test) = &failure.failed_test {
        error += &format!(" in {}", code(test));
    }
    let fields = vec![
        ("Task", prose(&format!("{} {}", healing.task_id, healing.task_title))),
        ("Error", error),
        ("Root cause", prose(&healing.root_cause)),
        ("Correction", prose(&healing.correction)),
        ("Spec change", healing.spec_change.as_deref().map_or_else(|| "none".into(), code)),
        (OUTCOME, name_of(&healing.outcome)),
        ("Time taken", time_taken(healing).map_or_else(|| "not known yet".into(), readable)),
    ];
    let task = task_of(&healing.task_id, &healing.spec);
    MarkdownEntry::new(
        healing.key.as_str(),
        healing.started,
        &format!("{task}, attempt {}", healing.attempt),
        fields,
    )
}

pub(super) fn time_taken(healing: &Healing) -> Option<Duration> {
    Some(healing.ended?.duration_since(healing.started).try_into().unwrap_or_default())
}

fn readable(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}
