//! Finds keys, tokens and passwords in URLs. A finding never quotes the secret.

use super::edit::{AddedLine, EditedFile};
use super::{CheckedAttempt, DefaultSeverity, RawFinding};
use crate::domain::secrets::{find_credential, is_real_password, url_passwords};

const PLACEHOLDER_WORDS: [&str; 9] =
    ["example", "xxxxx", "your", "placeholder", "dummy", "fake", "sample", "redacted", "changeme"];
/// The shortest run of Base64 that counts as a private key's body.
const MIN_KEY_BODY: usize = 40;

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let mut raw_findings = Vec::new();
    // A new `.env` is where secrets belong, and it is never committed.
    for edit in
        attempt.edits.iter().filter(|edit| !attempt.input.left_out.iter().any(|it| it == edit.path))
    {
        for line in &edit.added {
            let passwords =
                url_passwords(line.text).filter(|(it, host)| is_real_password(it, host));
            let found = credentials(line.text).chain(passwords.map(|(password, _)| password));
            // One of this machine's own secrets is no example, wherever it stands.
            let own = attempt.input.redactor.find_value(line.text);
            let own = own.map(|it| DefaultSeverity::error_if(!is_known(attempt, it)));
            let weight =
                found.filter_map(|it| severity_of(attempt, edit, line, it)).chain(own).min();
            let message = "this looks like a key, token or password: remove it, and read it from the environment";
            raw_findings.extend(weight.map(|weight| edit.finding(weight, line.number, message)));
        }
    }
    raw_findings
}

fn credentials(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let found = find_credential(text)?;
        text = text.split_once(found)?.1;
        Some(found)
    })
}

fn severity_of(
    attempt: &CheckedAttempt,
    edit: &EditedFile,
    line: &AddedLine,
    found: &str,
) -> Option<DefaultSeverity> {
    let is_header = found.starts_with("-----");
    if is_header && !has_key_body(edit, line) {
        return None;
    }
    let lowercase = found.to_lowercase();
    let is_placeholder = PLACEHOLDER_WORDS.iter().any(|word| lowercase.contains(word));
    let is_example = edit.is_prose() || edit.is_sample() || edit.is_test_line(line);
    if is_placeholder && is_example {
        return None;
    }
    // Google's browser keys are meant to be published.
    let may_be_intended = found.starts_with("AIza") || !is_header && is_known(attempt, found);
    Some(DefaultSeverity::error_if(!is_placeholder && !is_example && !may_be_intended))
}

/// Whether the spec gives the key, or it predates the attempt and was only moved or reformatted.
fn is_known(attempt: &CheckedAttempt, found: &str) -> bool {
    let mut before = attempt.input.diffs.iter().filter_map(|diff| diff.before.as_ref());
    attempt.input.spec_text.contains(found) || before.any(|it| it.contains(found))
}

/// Whether a key body follows the header. Code that parses keys contains only the header.
fn has_key_body(edit: &EditedFile, line: &AddedLine) -> bool {
    let from_here = edit.source.text.get(line.offset..).unwrap_or_default();
    let after = from_here.split_once("PRIVATE KEY-----").unwrap_or_default().1;
    let near = &after[..after.floor_char_boundary(4 * MIN_KEY_BODY)];
    let mut runs = near.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    runs.any(|run| run.len() >= MIN_KEY_BODY)
}
