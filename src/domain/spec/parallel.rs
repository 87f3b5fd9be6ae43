//! What a task list says about working on tasks side by side: `[P]` marks, waves and phases.

use super::line::SpecLine;
use super::words::{PHASE, Phrases, from_first_word};

const WAVE: Phrases = Phrases(&["wave"]);

/// What is said of one task, besides its dependencies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ParallelMarks {
    /// It has a `[P]` or a `(P)`, or is listed under a heading such as "Wave 2".
    pub is_marked: bool,
    /// Its heading has such a mark.
    pub is_section_marked: bool,
    /// A `waves` block lists it, so its dependencies are all that it waits for.
    pub is_in_wave: bool,
    /// The line of the heading of its phase.
    pub phase: Option<usize>,
}

impl ParallelMarks {
    /// `headings` are those above the task, outermost first.
    pub(super) fn read(title: &str, headings: &[SpecLine<'_>], is_subtask: bool) -> Self {
        let begins =
            |words: Phrases| move |it: &&SpecLine<'_>| words.begin(from_first_word(it.text));
        let wave = headings.iter().rfind(begins(WAVE));
        Self {
            is_marked: has_mark(title) || (wave.is_some() && !is_subtask),
            is_section_marked: headings.last().is_some_and(|heading| has_mark(heading.text)),
            is_in_wave: false,
            phase: wave.or(headings.iter().rfind(begins(PHASE))).map(|heading| heading.number),
        }
    }

    pub fn says_anything(self) -> bool {
        self.is_marked || self.is_section_marked || self.is_in_wave
    }
}

/// Whether `text` has a `P` in brackets as a word of its own, and not as in `f(P)`.
fn has_mark(text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(['P', 'p']).any(|(at, letter)| {
        let before = text[..at].strip_suffix(['[', '(', '（']);
        // Formatters escape the brackets.
        let after =
            text[at + letter.len()..].trim_start_matches('\\').strip_prefix([']', ')', '）']);
        before.zip(after).is_some_and(|(before, after)| {
            !before.ends_with(is_word) && !after.starts_with(is_word)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::has_mark;

    #[test]
    fn a_mark_is_a_word_of_its_own() {
        let marked =
            ["[P] Add", "[US1] [P] Add", "Add (P)", "\\[P\\] Add", "（P）追加", "**[p]** Add"];
        assert!(marked.into_iter().all(has_mark));
        let unmarked = ["Call f(P)", "Offer (p)roceed", "[P?] Add", "Story (Priority: P1)", "P"];
        assert!(!unmarked.into_iter().any(has_mark));
    }
}
