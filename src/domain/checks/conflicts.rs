//! Finds the conflict markers that a merge or a `git stash pop` has left.

use super::edit::{AddedLine, EditedFile};
use super::{CheckedAttempt, DefaultSeverity, RawFinding};
use crate::domain::change::is_lockfile;

/// What git writes after the markers of a stash's conflict.
const STASH_LABELS: [&str; 2] = ["Updated upstream", "Stashed changes"];

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let lockfiles = attempt.input.diffs.iter().filter(|diff| is_lockfile(&diff.path));
    let lockfiles: Vec<_> = lockfiles.filter_map(EditedFile::new).collect();
    let finding = |edit: &EditedFile| {
        let markers = edit.added.iter().filter_map(|line| Some((line, label_of(line.text)?)));
        let weighed = markers.map(|(line, label)| {
            let is_certain = STASH_LABELS.contains(&label) || !is_quoted(edit, line);
            (DefaultSeverity::error_if(is_certain), line.number)
        });
        let (severity, line) = weighed.min()?;
        Some(edit.finding(severity, line, "a conflict marker is left: resolve the conflict"))
    };
    attempt.edits.iter().chain(&lockfiles).filter_map(finding).collect()
}

/// A line of `=` alone is no sign, since it also underlines headings.
fn label_of(line: &str) -> Option<&str> {
    ["<<<<<<< ", ">>>>>>> "].iter().find_map(|marker| line.strip_prefix(marker)).map(str::trim_end)
}

/// Whether the marker may be meant: as test data, in a string, or in a block of a document.
fn is_quoted(edit: &EditedFile, line: &AddedLine) -> bool {
    let before = edit.source.text.get(..line.offset).unwrap_or_default();
    match edit.is_prose() {
        true => before.lines().filter(|line| line.starts_with("```")).count() % 2 == 1,
        false if edit.is_code() => !edit.code(line).starts_with(['<', '>']),
        false => edit.is_sample(),
    }
}
