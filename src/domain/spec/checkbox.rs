//! The checkbox at the start of a task's line.

use std::ops::Range;

use super::label::Label;
use super::line::{SpecLine, before, ordinal, split_bullet, split_heading};
use super::model::TaskStatus;

/// A line such as `- [ ]* 2.1 Title` or `### [x] Title`.
#[derive(Debug, Clone)]
pub struct Checkbox<'a> {
    /// The text between the brackets.
    pub marker: &'a str,
    /// The marker's byte range in the file.
    pub place: Range<usize>,
    /// The number of a bullet such as `3.`.
    pub ordinal: Option<&'a str>,
    pub is_starred: bool,
    /// Whether a strikethrough begins before the checkbox.
    pub is_struck: bool,
    /// The text after the checkbox.
    pub text: &'a str,
}

impl<'a> Checkbox<'a> {
    pub fn read(line: &SpecLine<'a>) -> Option<Self> {
        let text = line.text.trim_start();
        let heading = split_heading(text).map(|(_, title)| title);
        let (bullet, item) = match split_bullet(heading.unwrap_or(text)) {
            Some(bulleted) => bulleted,
            None => ("", heading?),
        };
        let unstruck = item.strip_prefix("~~");
        let inside = unstruck.unwrap_or(item).strip_prefix('[')?;
        let (marker, after) = inside.split_once(']')?;
        let starred = after.strip_prefix('*').or(after.strip_prefix("\\*"));
        let starred = starred.filter(|rest| !rest.starts_with('*'));
        let text = starred.unwrap_or(after).trim();
        if !is_marker(marker, after, text) {
            return None;
        }
        let start = line.start + before(line.text, inside).len();
        Some(Self {
            marker,
            place: start..start + marker.len(),
            ordinal: ordinal(bullet),
            is_starred: starred.is_some(),
            is_struck: unstruck.is_some(),
            text,
        })
    }

    /// The status that the marker means; `None` if the marker is unknown.
    pub fn status(&self) -> Option<TaskStatus> {
        status_of(self.marker)
    }
}

fn status_of(marker: &str) -> Option<TaskStatus> {
    match marker.trim() {
        "" => Some(TaskStatus::NotStarted),
        "~" => Some(TaskStatus::Queued),
        ">" | "-" => Some(TaskStatus::InProgress),
        "x" | "X" => Some(TaskStatus::Completed),
        _ => None,
    }
}

/// Whether `[marker]` is a box, and not a link, a footnote or a tag such as Spec Kit's `[P]`.
fn is_marker(marker: &str, after: &str, text: &str) -> bool {
    let mut signs = marker.trim().chars().filter(|c| *c != '\u{fe0f}');
    let (sign, None) = (signs.next(), signs.next()) else { return false };
    match sign {
        _ if marker.len() > 8 || is_link_target(after) => false,
        None => true,
        Some('P' | '0'..='9') => Label::read(text).id.is_some_and(|id| id.is_certain),
        Some(_) if status_of(marker).is_some() => true,
        Some(_) => after.starts_with(|c: char| c.is_whitespace() || matches!(c, '*' | '\\')),
    }
}

fn is_link_target(text: &str) -> bool {
    let inside = text.strip_prefix('(').and_then(|inside| inside.split_once(')'));
    inside.is_some_and(|(target, _)| target.contains(['/', '.', '#']))
}
