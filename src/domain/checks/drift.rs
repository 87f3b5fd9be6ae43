//! Warns of changes far from the paths that the task mentions.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::paths::{folder_of, stem};
use super::{CheckedAttempt, DefaultSeverity, RawFinding, mentions};
use crate::domain::change::is_manifest;
use crate::domain::text::listed;

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let task = attempt.input.task_text;
    // Any task may change tests, docs, manifests and files in the project root.
    let code = attempt.edits.iter().filter(|edit| {
        !(edit.is_for_tests() || edit.is_prose() || is_manifest(edit.path))
            && folder_of(edit.path) != Path::new("")
            && !mentions(task, stem(edit.path))
    });
    let named = LazyCell::new(|| named_folders(task, attempt.input.files));
    let far = code.filter(|edit| {
        !named.is_empty() && !named.iter().any(|folder| is_near(folder_of(edit.path), folder))
    });
    far.map(|edit| {
        let named = listed(named.iter().map(|folder| folder.display()), 3);
        let message = format!("is far from the paths that the task mentions, which are in {named}");
        edit.finding(DefaultSeverity::Warning, edit.first_line(), message)
    })
    .collect()
}

/// The folders of the paths that `task` mentions. Only existing paths count, which rules out
/// "and/or".
fn named_folders(task: &str, files: &[PathBuf]) -> Vec<PathBuf> {
    let words = task.split(|c: char| !c.is_alphanumeric() && !"/._-@".contains(c));
    let words = words.map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    let mut folders = Vec::new();
    for word in words.filter(|word| word.contains(['/', '.']) && word.contains(char::is_alphabetic))
    {
        for file in files.iter().filter(|file| file.to_str().is_some_and(|it| it.contains(word))) {
            if file.ends_with(word) {
                folders.push(folder_of(file).to_owned());
            } else if file.starts_with(word) {
                folders.push(word.trim_end_matches('/').into());
            }
        }
    }
    let is_for_code = |folder: &PathBuf| {
        folder
            .iter()
            .next()
            .is_some_and(|top| !["test", "tests", "docs", ".kiro"].iter().any(|it| top == *it))
    };
    folders.retain(is_for_code);
    folders.sort();
    folders.dedup();
    folders
}

/// Whether `folder` is an ancestor or descendant of `named`, or its sibling below the top level.
fn is_near(folder: &Path, named: &Path) -> bool {
    let shared = folder.iter().zip(named).take_while(|(a, b)| a == b).count();
    named.starts_with(folder) || shared >= named.iter().count().saturating_sub(1).max(1)
}
