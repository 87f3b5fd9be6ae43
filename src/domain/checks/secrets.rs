//! Keys and tokens. A finding never repeats the secret.

use super::edit::{Edit, Line};
use super::{Attempt, Remark, Weight};
use crate::domain::secrets::find_credential;

const PLACEHOLDER_WORDS: [&str; 9] =
    ["example", "xxxxx", "your", "placeholder", "dummy", "fake", "sample", "redacted", "changeme"];
/// The shortest run of Base64 that counts as a private key's body.
const MIN_KEY_BODY: usize = 40;

pub fn check(attempt: &Attempt) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for edit in &attempt.edits {
        for line in &edit.added {
            let weight =
                credentials(line.text).filter_map(|it| weigh(attempt, edit, line, it)).min();
            let message =
                "this looks like a key or token: remove it, and read it from the environment";
            remarks.extend(weight.map(|weight| edit.remark(weight, line.number, message)));
        }
    }
    remarks
}

fn credentials(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let found = find_credential(text)?;
        text = text.split_once(found)?.1;
        Some(found)
    })
}

fn weigh(attempt: &Attempt, edit: &Edit, line: &Line, found: &str) -> Option<Weight> {
    let is_header = found.starts_with("-----");
    if is_header && !has_key_body(edit, line) {
        return None;
    }
    let lowercase = found.to_lowercase();
    let is_placeholder = PLACEHOLDER_WORDS.iter().any(|word| lowercase.contains(word));
    let is_illustration = edit.is_prose() || edit.is_sample() || edit.is_test_line(line);
    if is_placeholder && is_illustration {
        return None;
    }
    // Google's browser keys are meant to be published.
    let may_be_meant = found.starts_with("AIza")
        || !is_header && (attempt.input.spec_text.contains(found) || was_there(attempt, found));
    Some(Weight::error_if(!is_placeholder && !is_illustration && !may_be_meant))
}

/// A key that only moved, or whose line was reformatted, is not this attempt's doing.
fn was_there(attempt: &Attempt, found: &str) -> bool {
    attempt.input.diffs.iter().filter_map(|diff| diff.before.as_ref()).any(|it| it.contains(found))
}

/// Code that parses keys has the header alone.
fn has_key_body(edit: &Edit, line: &Line) -> bool {
    let from_here = edit.source.text.get(line.offset..).unwrap_or_default();
    let after = from_here.split_once("PRIVATE KEY-----").unwrap_or_default().1;
    let near = &after[..after.floor_char_boundary(4 * MIN_KEY_BODY)];
    let mut runs = near.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    runs.any(|run| run.len() >= MIN_KEY_BODY)
}
