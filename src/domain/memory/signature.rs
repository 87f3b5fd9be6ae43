//! Reduces a failure to a signature that stays the same when it recurs elsewhere.

use std::collections::BTreeSet;

use super::classify::{classify, is_known_error, without_test_name};
use super::entry::name_of;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::text::one_line;

const MAX_CHARS: usize = 200;
const MAX_LINES: usize = 3;

/// The failure's error type and first words, without paths, numbers, addresses or the test's name.
pub fn signature(failure: &Failure) -> String {
    let lines = match failure.source {
        // Their message is mostly the suite's command, which all its failures share.
        FailureSource::Build | FailureSource::Suite if !failure.stack.trim().is_empty() => {
            let is_fault = |line: &&str| line.starts_with("error") || is_known_error(line);
            let fault = informative_lines(&failure.stack).find(is_fault);
            fault.map_or_else(|| first_lines(&failure.stack), str::to_owned)
        }
        _ => first_lines(&failure.message),
    };
    let words: Vec<_> =
        without_test_name(&lines, failure).split_whitespace().map(normalised).collect();
    one_line(&format!("{}: {}", name_of(&classify(failure)), words.join(" ")), MAX_CHARS)
}

/// The similarity of two signatures, from 0 to 1: the share of words that they have in common.
pub(super) fn similarity(a: &str, b: &str) -> f64 {
    let words = |text: &str| -> BTreeSet<String> {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    let (a, b) = (words(a), words(b));
    a.intersection(&b).count() as f64 / a.union(&b).count().max(1) as f64
}

fn first_lines(text: &str) -> String {
    informative_lines(text).take(MAX_LINES).collect::<Vec<_>>().join(" ")
}

/// The lines of `text`, except bare locations and generic summaries.
fn informative_lines(text: &str) -> impl Iterator<Item = &str> {
    const NOISE: [&str; 6] =
        ["at ", "thread '", "# ", "FAIL\t", "Compiling ", "error: could not compile"];
    let is_informative = |line: &&str| {
        line.contains(char::is_alphanumeric) && !NOISE.iter().any(|start| line.starts_with(start))
    };
    text.lines().map(str::trim).filter(is_informative)
}

fn normalised(word: &str) -> String {
    if is_path(word) {
        return "PATH".into();
    }
    let mut result = String::new();
    for piece in word.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let token = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        result.push_str(if varies(token) { "N" } else { token });
        result.push_str(&piece[token.len()..]);
    }
    result.replace("N.N", "N").replace("-N", "N")
}

/// Whether `token` is a number, duration, address or hash, and not a code such as `E0308`.
fn varies(token: &str) -> bool {
    let is_hash = token.len() >= 7 && token.chars().all(|c| c.is_ascii_hexdigit());
    is_hash || token.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether `word` is a path or a source location, and not a package such as `@scope/name` or
/// `example.com/module`.
fn is_path(word: &str) -> bool {
    const EXTENSIONS: [&str; 10] =
        ["rs", "py", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts"];
    let word = word.trim_matches(|c| "'\"`()[]<>,;:".contains(c));
    let file = word.split([':', '(']).next().unwrap_or(word);
    let is_source = file.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&end));
    let is_rooted = ["/", "./", "../", "file://"].iter().any(|start| word.starts_with(start));
    is_source || (is_rooted && word.len() > 1)
}
