//! New files that are named or placed unlike their neighbours.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use super::edit::Edit;
use super::paths::{folder_of, folders, stem};
use super::{Attempt, Remark, Weight};
use crate::domain::change::file_name;
use crate::domain::test_source::{Language, is_test_file};

/// Fewer files than this make no convention.
const MIN_NEIGHBOURS: usize = 3;
/// Enough to know the convention, however large the project.
const MAX_NEIGHBOURS: usize = 200;

/// Describes one trait of a path, or `None` where it does not show.
type Habit = fn(&Path) -> Option<&'static str>;

pub fn check(attempt: &Attempt) -> Vec<Remark> {
    let new_files = || attempt.edits.iter().filter(|edit| edit.is_new);
    let new_paths: HashSet<&Path> = new_files().map(|edit| edit.path).collect();
    let is_old = |path: &&Path| !new_paths.contains(path);
    let old_tests = LazyCell::new(|| {
        let files = attempt.input.files.iter().map(|path| path.as_path());
        files.filter(|path| is_test_file(path)).filter(is_old).collect::<Vec<_>>()
    });
    let mut remarks = Vec::new();
    for edit in new_files().filter(|edit| edit.is_code() && !edit.is_sample()) {
        let beside = attempt.paths.files_in(folder_of(edit.path)).filter(is_old);
        let beside = beside.filter(|path| path.extension() == edit.path.extension());
        remarks.extend(unlike(edit, case, beside));
        // Rust and Go decide for themselves where tests lie.
        let language = edit.source.language;
        if is_test_file(edit.path) && matches!(language, Language::JavaScript | Language::Python) {
            let tests = old_tests.iter().copied().filter(|path| Language::of(path) == language);
            remarks.extend(unlike(edit, test_mark, tests.clone()));
            remarks.extend(unlike(edit, test_place, tests));
        }
    }
    remarks
}

fn unlike<'a>(edit: &Edit, habit: Habit, others: impl Iterator<Item = &'a Path>) -> Option<Remark> {
    let own = habit(edit.path)?;
    let theirs: Vec<&str> = others.take(MAX_NEIGHBOURS).filter_map(habit).collect();
    let usual = *theirs.first()?;
    let is_convention = theirs.len() >= MIN_NEIGHBOURS && theirs.iter().all(|it| *it == usual);
    (is_convention && own != usual).then(|| {
        edit.remark(Weight::Warning, 1, format!("is {own}, and the files like it are {usual}"))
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

fn test_mark(path: &Path) -> Option<&'static str> {
    match file_name(path) {
        name if name.contains(".test.") => Some("named *.test.*"),
        name if name.contains(".spec.") => Some("named *.spec.*"),
        name if name.starts_with("test_") => Some("named test_*"),
        name if name.contains("_test.") => Some("named *_test.*"),
        _ => None,
    }
}

fn test_place(path: &Path) -> Option<&'static str> {
    let is_apart =
        folders(path).any(|name| matches!(name, "test" | "tests" | "__tests__" | "spec"));
    Some(if is_apart { "in a test folder" } else { "beside the source" })
}
