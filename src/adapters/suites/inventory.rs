//! Scans a project once for the files that detection and `prepare` need.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::domain::change::{file_name, is_manifest};
use crate::domain::test_source::{Language, is_test_file};

/// Folders of third-party code or samples, whose manifests and tests are not suites.
const SKIPPED_FOLDERS: &[&str] = &[
    "__fixtures__",
    "__pycache__",
    "example",
    "examples",
    "fixtures",
    "fuzz",
    "node_modules",
    "site-packages",
    "templates",
    "testdata",
    "third_party",
    "vendor",
];
const TEST_FOLDERS: &[&str] = &["test", "tests", "__tests__"];

/// A project's manifests, tests and sources. Paths are relative to the root, which is the empty
/// path.
#[derive(Debug, Default)]
pub struct ProjectInventory {
    /// Shallowest first.
    pub manifests: Vec<PathBuf>,
    /// One file for each folder and extension.
    tests: Vec<PathBuf>,
    /// The same for Rust and Go sources, whose runners have work even where no test file is.
    compiled: Vec<PathBuf>,
}

impl ProjectInventory {
    pub fn scan(root: &Path) -> Self {
        let mut manifests = Vec::new();
        let (mut tests, mut compiled) = (BTreeMap::new(), BTreeMap::new());
        let mut walk = WalkBuilder::new(root);
        // A copy has no `.git` and is in another folder, but must give the same result as the
        // project.
        walk.require_git(false).parents(false).ignore(false).git_global(false).git_exclude(false);
        for entry in walk.filter_entry(is_own).build().flatten().filter(|entry| !is_folder(entry)) {
            let Ok(path) = entry.path().strip_prefix(root) else { continue };
            let sample = |samples: &mut BTreeMap<PathBuf, PathBuf>| {
                let kind = path.with_file_name(path.extension().unwrap_or_default());
                let first = samples.entry(kind).or_insert_with(|| path.to_owned());
                if path < first.as_path() {
                    *first = path.to_owned();
                }
            };
            if is_manifest(path) {
                let mut folders = folder_of(path).iter().filter_map(|name| name.to_str());
                if !folders.any(|name| TEST_FOLDERS.contains(&name))
                    || is_direct_child_of_tests(path)
                {
                    manifests.push(path.to_owned());
                }
            } else if is_test_file(path) {
                sample(&mut tests);
            } else if matches!(Language::of(path), Language::Rust | Language::Go) {
                sample(&mut compiled);
            }
        }
        manifests.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        Self {
            manifests,
            tests: tests.into_values().collect(),
            compiled: compiled.into_values().collect(),
        }
    }

    /// The folders that hold a manifest called `name`, shallowest first.
    pub fn folders_with<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Path> {
        self.manifests
            .iter()
            .filter(move |path| file_name(path) == name)
            .map(|path| folder_of(path))
    }

    pub fn test_files(&self) -> impl Iterator<Item = &Path> {
        self.tests.iter().map(PathBuf::as_path)
    }

    pub fn test_files_in(&self, language: Language) -> impl Iterator<Item = &Path> {
        self.test_files().filter(move |path| Language::of(path) == language)
    }

    /// Whether `dir` holds anything for a runner of `language` to build or run.
    pub fn has_work(&self, language: Language, dir: &Path) -> bool {
        let mut files = self.tests.iter().chain(&self.compiled);
        files.any(|path| path.starts_with(dir) && Language::of(path) == language)
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// `tests/go.mod` is a module of integration tests, while `tests/sample/go.mod` is their input.
fn is_direct_child_of_tests(manifest: &Path) -> bool {
    TEST_FOLDERS.contains(&file_name(folder_of(manifest))) && !file_name(manifest).ends_with(".txt")
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Installed and built files are left out even where no `.gitignore` says so.
fn is_own(entry: &DirEntry) -> bool {
    let (path, name) = (entry.path(), file_name(entry.path()));
    let is_skipped = || {
        SKIPPED_FOLDERS.contains(&name)
            || (name == "target" && path.with_file_name("Cargo.toml").exists())
            || (name.contains("env") && path.join("pyvenv.cfg").exists())
    };
    entry.depth() == 0 || !is_folder(entry) || !is_skipped()
}
