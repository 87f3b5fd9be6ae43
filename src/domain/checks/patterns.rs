//! Warns of new files whose name or location breaks the convention of similar files.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use super::edit::EditedFile;
use super::paths::{folder_of, folders, stem};
use super::{CheckedAttempt, DefaultSeverity, RawFinding};
use crate::domain::change::file_name;
use crate::domain::test_source::{Language, is_test_file};

/// The fewest files that establish a convention.
const MIN_NEIGHBOURS: usize = 3;
/// The most files that are sampled, however large the project.
const MAX_NEIGHBOURS: usize = 200;

/// Describes one aspect of a path, such as its case. `None` if the path does not show it.
type Convention = fn(&Path) -> Option<&'static str>;

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let new_files = || attempt.edits.iter().filter(|edit| edit.is_new);
    let new_paths: HashSet<&Path> = new_files().map(|edit| edit.path).collect();
    let is_old = |path: &&Path| !new_paths.contains(path);
    let old_tests = LazyCell::new(|| {
        let files = attempt.input.files.iter().map(|path| path.as_path());
        files.filter(|path| is_test_file(path)).filter(is_old).collect::<Vec<_>>()
    });
    let mut raw_findings = Vec::new();
    for edit in new_files().filter(|edit| edit.is_code() && !edit.is_sample()) {
        let beside = attempt.paths.files_in(folder_of(edit.path)).filter(is_old);
        let beside = beside.filter(|path| path.extension() == edit.path.extension());
        raw_findings.extend(deviation(edit, case, beside));
        // In Rust and Go, the toolchain decides where tests go.
        let language = edit.source.language;
        if is_test_file(edit.path) && matches!(language, Language::JavaScript | Language::Python) {
            let tests = old_tests.iter().copied().filter(|path| Language::of(path) == language);
            raw_findings.extend(deviation(edit, test_naming, tests.clone()));
            raw_findings.extend(deviation(edit, test_location, tests));
        }
    }
    raw_findings
}

fn deviation<'a>(
    edit: &EditedFile,
    convention: Convention,
    others: impl Iterator<Item = &'a Path>,
) -> Option<RawFinding> {
    let own = convention(edit.path)?;
    let theirs: Vec<&str> = others.take(MAX_NEIGHBOURS).filter_map(convention).collect();
    let usual = *theirs.first()?;
    let is_convention = theirs.len() >= MIN_NEIGHBOURS && theirs.iter().all(|it| *it == usual);
    (is_convention && own != usual).then(|| {
        edit.finding(
            DefaultSeverity::Warning,
            1,
            format!("is {own}, but similar files are {usual}"),
        )
    })
}

fn case(path: &Path) -> Option<&'static str> {
    let name = stem(path).trim_matches('_').trim_start_matches("test_").trim_end_matches("_test");
    match () {
        () if name.contains('-') => Some("named in kebab-case"),
        () if name.contains('_') => Some("named in snake_case"),
        () if name.starts_with(char::is_uppercase) => Some("named in PascalCase"),
        () if name.contains(char::is_uppercase) => Some("named in camelCase"),
        () => None,
    }
}

fn test_naming(path: &Path) -> Option<&'static str> {
    match file_name(path) {
        name if name.contains(".test.") => Some("named *.test.*"),
        name if name.contains(".spec.") => Some("named *.spec.*"),
        name if name.starts_with("test_") => Some("named test_*"),
        name if name.contains("_test.") => Some("named *_test.*"),
        _ => None,
    }
}

fn test_location(path: &Path) -> Option<&'static str> {
    let is_apart =
        folders(path).any(|name| matches!(name, "test" | "tests" | "__tests__" | "spec"));
    Some(if is_apart { "in a test folder" } else { "beside the source" })
}
