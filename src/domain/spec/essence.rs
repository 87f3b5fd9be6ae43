//! What a line says, apart from how it is laid out and what its box shows.

use super::checkbox::Checkbox;
use super::line::{Line, lines};

/// The same for two lines that differ only as a formatter or a tick would make them.
pub fn of_line(line: &Line<'_>) -> String {
    let is_ruling = line.text.chars().all(|c| matches!(c, '|' | '-' | ':' | ' '));
    if is_ruling || line.is_rule() {
        return String::new();
    }
    let after_box = |it: Checkbox<'_>| &line.text[it.place.end + 1 - line.start..];
    of_words(Checkbox::read(line).map_or(line.content(), after_box))
}

pub fn of_words(text: &str) -> String {
    let signs = text.chars().filter(|c| !c.is_whitespace() && *c != '\\');
    signs.map(|c| if c == '_' { '*' } else { c }).collect()
}

/// The essence of each line of `text` that has one.
pub fn of_lines(text: &str) -> impl Iterator<Item = String> {
    lines(text).map(|line| of_line(&line)).filter(|essence| !essence.is_empty())
}

/// How one text differs from an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    /// In layout at most.
    None,
    /// It has every old line, in order, and more.
    Added,
    Rewritten,
}

impl Difference {
    pub fn between(old: &str, new: &str) -> Self {
        if old == new || of_lines(old).collect::<String>() == of_lines(new).collect::<String>() {
            return Self::None;
        }
        let mut new_lines = of_lines(new);
        let stands = |line: String| new_lines.any(|new_line| new_line == line);
        if of_lines(old).all(stands) { Self::Added } else { Self::Rewritten }
    }
}
