//! Finds the tests of Vitest, Jest, Mocha and `node:test`.

use std::sync::LazyLock;

use regex::Regex;

use super::scan::{Scanned, is_word_char};
use super::{TestGroup, TestLocation};

static OPENER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b[xf]?(?:it|test|describe|suite)\b").expect("a valid pattern")
});

const MODIFIERS: &[&str] =
    &["concurrent", "describe", "failing", "fails", "only", "sequential", "skip", "todo"];
/// These take arguments of their own, before the title.
const CALLED_MODIFIERS: &[&str] = &["each", "for", "prop", "runIf", "skipIf"];

pub(super) fn find(source: &Scanned) -> (Vec<TestLocation>, Vec<TestGroup>) {
    let (mut tests, mut groups) = (Vec::<TestLocation>::new(), Vec::new());
    for opener in OPENER.find_iter(&source.code) {
        let start = opener.start();
        let is_nested = tests.last().is_some_and(|last| last.span.contains(&start));
        if is_nested || source.code[..start].ends_with(['.', '$']) {
            continue;
        }
        let Some(open) = arguments_after(source, opener.end()) else { continue };
        let name_span = open + 1..source.next_of(open + 1, b",");
        let name = title(source.text[name_span.clone()].trim());
        let span = start..source.after_closing(open);
        if ["describe", "suite"].iter().any(|word| source.code[start..open].contains(word)) {
            groups.push(TestGroup { name, span });
        } else {
            tests.push(TestLocation { name, name_span, span });
        }
    }
    (tests, groups)
}

/// The bracket that opens the title and the callback, past a chain such as `.skip.each([..])`.
fn arguments_after(source: &Scanned, mut at: usize) -> Option<usize> {
    while let Some(rest) = source.code[at..].strip_prefix('.') {
        let word = rest.split(|c| !is_word_char(c)).next()?;
        at += 1 + word.len();
        if CALLED_MODIFIERS.contains(&word) {
            at = match source.code[at..].strip_prefix('`') {
                Some(table) => at + table.find('`')? + 2,
                None => source.after_closing(at + source.code[at..].find('(')?),
            };
        } else if !MODIFIERS.contains(&word) {
            return None;
        }
    }
    source.code[at..].starts_with('(').then_some(at)
}

/// The contents of a string literal. Any other expression becomes a placeholder.
fn title(argument: &str) -> String {
    let literal = ['"', '\'', '`'].into_iter().find_map(|quote| {
        let inside = argument.strip_prefix(quote)?.strip_suffix(quote)?;
        Some(inside.replace(&format!("\\{quote}"), &quote.to_string()))
    });
    literal.unwrap_or_else(|| format!("${{{}}}", argument.replace(char::is_whitespace, "")))
}
