//! Placeholders where the work should be.

use std::cell::LazyCell;

use super::edit::{Edit, Line};
use super::{Attempt, Remark, TddPhase, Weight, mentions};
use crate::domain::test_source::{Language, is_word_char};

/// Messages that say nothing but that the work is missing.
const EXCUSES: [&str; 6] = [
    "not implemented",
    "not yet implemented",
    "not implemented yet",
    "unimplemented",
    "todo",
    "implement me",
];
/// Signs that a method is left for a subclass.
const ABSTRACT_WORDS: [&str; 5] = ["abstract", "subclass", "class base", "(abc)", "(protocol)"];

enum Placeholder {
    /// It fails when reached, and can mean nothing else.
    Stub,
    /// It may be meant to stay.
    Doubtful,
}

pub fn check(attempt: &Attempt) -> Vec<Remark> {
    let task = attempt.input.task_text;
    let must_be_whole = attempt.input.phase == TddPhase::Green
        && !["stub", "placeholder", "not implemented"].iter().any(|word| mentions(task, word));
    let mut remarks = Vec::new();
    for edit in &attempt.edits {
        let lowercase = LazyCell::new(|| edit.source.text.to_lowercase());
        for line in edit.product_lines() {
            let Some(placeholder) = placeholder(edit, line) else { continue };
            let is_abstract = edit.source.language != Language::Rust
                && ABSTRACT_WORDS.iter().any(|word| lowercase.contains(word));
            if is_abstract && is_throw(edit.code(line)) {
                continue;
            }
            let weight =
                Weight::error_if(must_be_whole && matches!(placeholder, Placeholder::Stub));
            let message = "a placeholder stands here in place of the work";
            remarks.push(edit.remark(weight, line.number, message));
        }
    }
    remarks
}

fn placeholder(edit: &Edit, line: &Line) -> Option<Placeholder> {
    let code = edit.code(line);
    let has =
        |start: &str| code.match_indices(start).any(|(at, _)| !code[..at].ends_with(is_word_char));
    let is_rust = edit.source.language == Language::Rust;
    let said = masked_as(line.text, code, '~').to_lowercase();
    let said = said.trim_matches(|c: char| !c.is_alphanumeric());
    let is_bare = has("raise NotImplementedError") && said.is_empty();
    if is_rust && (has("todo!") || has("unimplemented!()"))
        || is_bare
        || is_throw(code) && EXCUSES.contains(&said) && !code.contains("501")
    {
        return Some(Placeholder::Stub);
    }
    let comment = masked_as(line.text, code, ' ');
    let is_doubtful = is_rust && has("unimplemented!")
        || has("raise NotImplementedError")
        || is_throw(code) && (said.contains("implemented") || said.starts_with("todo:"))
        || comment.split(|c| !is_word_char(c)).any(|word| matches!(word, "TODO" | "FIXME"));
    is_doubtful.then_some(Placeholder::Doubtful)
}

fn is_throw(code: &str) -> bool {
    ["throw ", "raise ", "panic(", "panic!(", "errors.New("]
        .iter()
        .any(|start| code.contains(start))
}

/// The parts of `text` that `code` shows as `mask`: its strings, or its comments.
fn masked_as(text: &str, code: &str, mask: char) -> String {
    let is_masked = |at: &usize| code.get(*at..).is_some_and(|rest| rest.starts_with(mask));
    text.char_indices().filter(|(at, _)| is_masked(at)).map(|(_, c)| c).collect()
}
