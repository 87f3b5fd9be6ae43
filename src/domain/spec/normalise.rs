//! Normalises lines, so that comparisons ignore formatting and checkbox state.

use super::checkbox::Checkbox;
use super::line::{SpecLine, lines};

/// The normalised form of `line`, which reformatting or ticking it does not change.
pub fn of_line(line: &SpecLine<'_>) -> String {
    let is_table_rule = line.text.chars().all(|c| matches!(c, '|' | '-' | ':' | ' '));
    if is_table_rule || line.is_rule() {
        return String::new();
    }
    let after_box = |it: Checkbox<'_>| &line.text[it.place.end + 1 - line.start..];
    of_words(Checkbox::read(line).map_or(line.content(), after_box))
}

pub fn of_words(text: &str) -> String {
    let chars = text.chars().filter(|c| !c.is_whitespace() && *c != '\\');
    chars.map(|c| if c == '_' { '*' } else { c }).collect()
}

/// The normalised lines of `text`, except empty ones.
pub fn of_lines(text: &str) -> impl Iterator<Item = String> {
    lines(text).map(|line| of_line(&line)).filter(|line| !line.is_empty())
}

/// How one text differs from an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    /// At most in formatting.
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
        let is_kept = |line: String| new_lines.any(|new_line| new_line == line);
        if of_lines(old).all(is_kept) { Self::Added } else { Self::Rewritten }
    }
}
