//! Finds placeholders left instead of an implementation.

use std::cell::LazyCell;

use super::edit::{AddedLine, EditedFile};
use super::{CheckedAttempt, DefaultSeverity, RawFinding, TddPhase, mentions};
use crate::domain::syntax::{Language, is_word_char};

/// Error messages that only say that the code is not written yet.
const STUB_MESSAGES: [&str; 6] = [
    "not implemented",
    "not yet implemented",
    "not implemented yet",
    "unimplemented",
    "todo",
    "implement me",
];
/// Words that suggest an abstract method.
const ABSTRACT_WORDS: [&str; 5] = ["abstract", "subclass", "class base", "(abc)", "(protocol)"];

enum Placeholder {
    /// Certainly a stub: it fails when reached.
    Stub,
    /// Possibly intentional.
    Possible,
}

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let task = attempt.input.task_text;
    let must_be_complete = attempt.input.phase == TddPhase::Green
        && !["stub", "placeholder", "not implemented"].iter().any(|word| mentions(task, word));
    let mut raw_findings = Vec::new();
    for edit in &attempt.edits {
        let lowercase = LazyCell::new(|| edit.source.text.to_lowercase());
        for line in edit.production_lines() {
            let Some(placeholder) = placeholder(edit, line) else { continue };
            let is_abstract = edit.source.language != Language::Rust
                && ABSTRACT_WORDS.iter().any(|word| lowercase.contains(word));
            if is_abstract && is_throw(edit.code(line)) {
                continue;
            }
            let severity = DefaultSeverity::error_if(
                must_be_complete && matches!(placeholder, Placeholder::Stub),
            );
            let message = "this is a placeholder, not an implementation";
            raw_findings.push(edit.finding(severity, line.number, message));
        }
    }
    raw_findings
}

fn placeholder(edit: &EditedFile, line: &AddedLine) -> Option<Placeholder> {
    let code = edit.code(line);
    let has =
        |start: &str| code.match_indices(start).any(|(at, _)| !code[..at].ends_with(is_word_char));
    let is_rust = edit.source.language == Language::Rust;
    let string_text = masked_as(line.text, code, '~').to_lowercase();
    let string_text = string_text.trim_matches(|c: char| !c.is_alphanumeric());
    let is_bare = has("raise NotImplementedError") && string_text.is_empty();
    if is_rust && (has("todo!") || has("unimplemented!()"))
        || is_bare
        || is_throw(code) && STUB_MESSAGES.contains(&string_text) && !code.contains("501")
    {
        return Some(Placeholder::Stub);
    }
    let comment = masked_as(line.text, code, ' ');
    let is_possible = is_rust && has("unimplemented!")
        || has("raise NotImplementedError")
        || is_throw(code)
            && (string_text.contains("implemented") || string_text.starts_with("todo:"))
        || comment.split(|c| !is_word_char(c)).any(|word| matches!(word, "TODO" | "FIXME"));
    is_possible.then_some(Placeholder::Possible)
}

fn is_throw(code: &str) -> bool {
    ["throw ", "raise ", "panic(", "panic!(", "errors.New("]
        .iter()
        .any(|start| code.contains(start))
}

/// The parts of `text` that are `mask` in `code`: its strings or its comments.
fn masked_as(text: &str, code: &str, mask: char) -> String {
    let is_masked = |at: &usize| code.get(*at..).is_some_and(|rest| rest.starts_with(mask));
    text.char_indices().filter(|(at, _)| is_masked(at)).map(|(_, c)| c).collect()
}
