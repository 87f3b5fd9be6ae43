//! Decides whether a changed file outside the usual places of tests belongs to them.
//!
//! It does if the tests or their configuration use it, and the product neither uses nor ships it.
//! A library's own modules are used only by its tests too, so something more must show that the
//! file serves the tests: a name, a test library that it imports, or a setting.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::references::{FileReferences, FileUse};
use super::{is_among_tests, is_source, is_test_file};
use crate::domain::change::{ChangeKind, FileDiff, file_name, is_lockfile, is_manifest};
use crate::domain::syntax::{Language, extension, stem};

/// Past this many changed files, the rest count as the product's.
const MAX_JUDGED_FILES: usize = 200;
/// How long a chain of helpers may be.
const MAX_CHAIN: usize = 3;

/// Words in a path that show that any file serves tests.
static TESTING_WORD: LazyLock<Regex> = LazyLock::new(|| {
    any_word(r"test(?:ing|util|helper|data|lib|kit|case)?s?|fixtures|mocks|fakes|stubs")
});
/// These show it only for data, since a product may well have a module for snapshots.
static TEST_DATA_WORD: LazyLock<Regex> =
    LazyLock::new(|| any_word(r"(?:fixture|mock|fake|stub|golden|expected|snapshot)s?"));

fn any_word(words: &str) -> Regex {
    Regex::new(&format!(r"(?:^|[^a-zA-Z])(?i-u:{words})(?:$|[^a-z])")).expect("a valid pattern")
}

/// A text file of the project.
#[derive(Debug, Clone)]
pub struct ProjectFile {
    pub path: PathBuf,
    pub text: Arc<str>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FileOwner {
    #[default]
    Product,
    Tests,
    Unclear,
}

/// The owner of each changed file.
#[derive(Debug, Clone, Default)]
pub struct FileOwners(HashMap<PathBuf, FileOwner>);

impl FileOwners {
    /// Whether a file may use others, and so must be among the `files` of [`Self::new`].
    pub fn may_use_others(path: &Path) -> bool {
        is_source(path)
            || FileReferences::is_json_setting(path)
            || file_name(path) == "pyproject.toml"
    }

    pub fn new(diffs: &[FileDiff], files: &[ProjectFile]) -> Self {
        // Only the old version of a file can show who used one that is now deleted.
        let old = diffs.iter().filter(|diff| Self::may_use_others(&diff.path)).filter_map(|diff| {
            Some(ProjectFile { path: diff.path.clone(), text: diff.before.clone()? })
        });
        let old: Vec<_> = old.collect();
        let users = files.iter().chain(&old).map(|file| (file, OnceCell::new()));
        let project = Users(users.collect());
        let open = diffs.iter().filter(|diff| {
            let path = &diff.path;
            diff.kind != ChangeKind::FolderAdded
                && !(is_among_tests(path) || is_manifest(path) || is_lockfile(path))
        });
        let judged = open.take(MAX_JUDGED_FILES);
        Self(judged.map(|diff| (diff.path.clone(), project.owner_of(&diff.path, 0))).collect())
    }

    pub fn of(&self, path: &Path) -> FileOwner {
        self.0.get(path).copied().unwrap_or_default()
    }
}

/// Whether a word in the path, such as `fixtures` or `testutil`, suggests that it serves tests.
pub fn is_named_for_tests(path: &Path) -> bool {
    let text = path.to_string_lossy();
    TESTING_WORD.is_match(&text) || (!is_source(path) && TEST_DATA_WORD.is_match(&text))
}

/// The project's files, each parsed when it is first seen to hold a name that is looked for.
struct Users<'f>(Vec<(&'f ProjectFile, OnceCell<FileReferences>)>);

impl Users<'_> {
    fn owner_of(&self, path: &Path, depth: usize) -> FileOwner {
        let is_named = is_named_for_tests(path);
        let names = names_of(path);
        let mut uses = HashSet::new();
        for (file, references) in self.0.iter().filter(|(file, _)| may_use(&file.path, path)) {
            for name in names.iter().filter(|name| file.text.contains(**name)) {
                let references =
                    references.get_or_init(|| FileReferences::of(&file.path, &file.text));
                for reference in references.to(name, is_source(path)) {
                    uses.insert(match reference {
                        FileUse::Product if self.serves_tests(&file.path, depth) => FileUse::Tests,
                        FileUse::Product if !is_named => return FileOwner::Product,
                        other => other,
                    });
                }
            }
        }
        if uses.is_empty() && !is_source(path) {
            return self.owner_of_unnamed_data(path);
        }
        let is_for_tests = is_named || self.imports_test_library(path);
        match (uses.remove(&FileUse::Product), is_source(path) && self.has_own_tests(path)) {
            _ if uses.is_empty() => FileOwner::Product,
            (true, _) => FileOwner::Unclear,
            _ if uses.contains(&FileUse::TestsOnly) => FileOwner::Tests,
            (_, true) if is_named => FileOwner::Unclear,
            (_, true) => FileOwner::Product,
            _ if is_for_tests => FileOwner::Tests,
            _ => FileOwner::Unclear,
        }
    }

    /// Tests also find data by their own file's name, or by walking a folder further up.
    fn owner_of_unnamed_data(&self, path: &Path) -> FileOwner {
        let mut tests = self.0.iter().filter(|(file, _)| is_test_file(&file.path));
        if tests.clone().any(|(test, _)| test.path.with_extension("") == path.with_extension("")) {
            return FileOwner::Tests;
        }
        let is_walked = tests.any(|(test, references)| {
            let mut folders = path
                .ancestors()
                .map(file_name)
                .filter(|it| !it.is_empty() && test.text.contains(it));
            folders.any(|name| {
                let references =
                    references.get_or_init(|| FileReferences::of(&test.path, &test.text));
                references.to(name, false).count() > references.to(name, true).count()
            })
        });
        if is_walked { FileOwner::Unclear } else { FileOwner::Product }
    }

    /// Whether a user of some file is itself on the side of the tests.
    fn serves_tests(&self, user: &Path, depth: usize) -> bool {
        is_among_tests(user)
            || (is_named_for_tests(user)
                && depth < MAX_CHAIN
                && self.owner_of(user, depth + 1) == FileOwner::Tests)
    }

    fn imports_test_library(&self, path: &Path) -> bool {
        self.0.iter().filter(|(file, _)| file.path == path).any(|(file, references)| {
            references.get_or_init(|| FileReferences::of(path, &file.text)).imports_test_library
        })
    }

    /// Whether some tests are named after the module, and so have it as their subject.
    fn has_own_tests(&self, path: &Path) -> bool {
        let module = module_name(path);
        let mut tests = self.0.iter().map(|(file, _)| &file.path).filter(|it| is_test_file(it));
        tests.any(|test| match Language::of(path) {
            Language::Go => test.parent() == path.parent(),
            _ => stem(test).contains(module),
        })
    }
}

/// Whether a reference to `used` in the file `user` can be a use.
fn may_use(user: &Path, used: &Path) -> bool {
    // A linter's or a bundler's settings name the fixtures only to leave them out.
    let is_tool_setting = file_name(user).starts_with('.') || file_name(user).contains(".config.");
    let is_in_reach = match Language::of(used) {
        Language::Rust => user.parent().is_some_and(|folder| used.starts_with(folder)),
        language => !is_source(user) || !is_source(used) || Language::of(user) == language,
    };
    user != used && is_in_reach && (is_among_tests(user) || !is_tool_setting)
}

/// The names by which another file can refer to this one.
fn names_of(path: &Path) -> Vec<&str> {
    let folders = path.ancestors().skip(1).enumerate();
    let folders = folders.filter(|(up, it)| *up == 0 || is_named_for_tests(file_name(it).as_ref()));
    let mut names = match is_source(path) {
        true => vec![module_name(path)],
        false => {
            folders.map(|(_, it)| file_name(it)).chain([file_name(path), stem(path)]).collect()
        }
    };
    names.retain(|name| !name.is_empty());
    names
}

fn module_name(path: &Path) -> &str {
    match (extension(path), stem(path)) {
        ("go", _) | (_, "index" | "__init__" | "mod") => path.parent().map_or("", file_name),
        (_, stem) => stem,
    }
}
