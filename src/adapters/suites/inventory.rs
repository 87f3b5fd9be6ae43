//! Scans a project once for the files that detection and `prepare` need.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::domain::change::{file_name, is_build_file, is_dotnet_project, is_manifest};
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
const COMPILED_EXTENSIONS: &[&str] =
    &["cs", "fs", "go", "groovy", "java", "kt", "rs", "scala", "vb"];
/// The last part of a JVM source root such as `src/test/java`.
const JVM_LANGUAGES: &[&str] = &["groovy", "java", "kotlin", "scala"];

/// A project's manifests, tests and sources. Paths are relative to the root, which is the empty
/// path.
#[derive(Debug, Default)]
pub struct ProjectInventory {
    /// Shallowest first.
    pub manifests: Vec<PathBuf>,
    /// The same for the files of Maven, Gradle, .NET, Bundler and Composer.
    pub build_files: Vec<PathBuf>,
    /// One file for each folder and extension.
    tests: Vec<PathBuf>,
    /// The same for compiled sources, whose runners have work even where no test file is.
    compiled: Vec<PathBuf>,
}

impl ProjectInventory {
    pub fn scan(root: &Path) -> Self {
        let (mut manifests, mut build_files) = (Vec::new(), Vec::new());
        let (mut tests, mut compiled) = (BTreeMap::new(), BTreeMap::new());
        for file in own_files(root) {
            let Ok(path) = file.strip_prefix(root) else { continue };
            let sample = |samples: &mut BTreeMap<PathBuf, PathBuf>| {
                let kind = path.with_file_name(path.extension().unwrap_or_default());
                let first = samples.entry(kind).or_insert_with(|| path.to_owned());
                if path < first.as_path() {
                    *first = path.to_owned();
                }
            };
            if is_manifest(path) {
                manifests.extend((!is_test_input(path)).then(|| path.to_owned()));
            } else if is_build_file(path) {
                // .NET keeps its test projects in `tests/NAME`.
                let is_own = is_dotnet_project(path) || !is_test_input(path);
                build_files.extend(is_own.then(|| path.to_owned()));
            } else if is_test_file(path) {
                sample(&mut tests);
            } else if COMPILED_EXTENSIONS.iter().any(|it| path.extension() == Some(it.as_ref())) {
                sample(&mut compiled);
            }
        }
        for files in [&mut manifests, &mut build_files] {
            files.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        }
        Self {
            manifests,
            build_files,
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

    /// The manifests and the build files.
    pub fn dependency_files(&self) -> impl Iterator<Item = &Path> {
        self.manifests.iter().chain(&self.build_files).map(PathBuf::as_path)
    }

    /// The files that a runner may have to build or run: one for each folder and extension.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.tests.iter().chain(&self.compiled).map(PathBuf::as_path)
    }

    /// Whether `dir` holds anything for a runner of `language` to build or run.
    pub fn has_work(&self, language: Language, dir: &Path) -> bool {
        self.sources().any(|path| path.starts_with(dir) && Language::of(path) == language)
    }
}

/// The files under `root` that are the project's own: not ignored, installed, built or samples.
pub fn own_files(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(root);
    // A copy has no `.git` and is in another folder, but must give the same result as the project.
    walk.require_git(false).parents(false).ignore(false).git_global(false).git_exclude(false);
    let entries = walk.filter_entry(is_own).build().flatten();
    entries.filter(|entry| !is_folder(entry)).map(DirEntry::into_path)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// `tests/go.mod` is a module of integration tests, while `tests/sample/go.mod` is their input.
fn is_test_input(manifest: &Path) -> bool {
    let folder = folder_of(manifest);
    let is_module =
        TEST_FOLDERS.contains(&file_name(folder)) && !file_name(manifest).ends_with(".txt");
    !is_module && folder.iter().any(|name| TEST_FOLDERS.iter().any(|it| name == *it))
}

/// Whether the folder is a package such as `com/example`, whose name says nothing of its use.
fn is_jvm_package(entry: &DirEntry) -> bool {
    entry.path().ancestors().take(entry.depth()).any(|dir| {
        JVM_LANGUAGES.contains(&file_name(dir)) && folder_of(folder_of(dir)).ends_with("src")
    })
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Installed and built files are left out even where no `.gitignore` says so.
fn is_own(entry: &DirEntry) -> bool {
    let (path, name) = (entry.path(), file_name(entry.path()));
    let is_skipped = || {
        let is_beside = |files: &[&str]| files.iter().any(|it| path.with_file_name(it).exists());
        (SKIPPED_FOLDERS.contains(&name) && !is_jvm_package(entry))
            || (name == "target" && is_beside(&["Cargo.toml", "pom.xml"]))
            || (name == "build" && is_beside(&["build.gradle", "build.gradle.kts"]))
            || (matches!(name, "bin" | "obj") && is_beside(&["obj/project.assets.json"]))
            || (name.contains("env") && path.join("pyvenv.cfg").exists())
    };
    entry.depth() == 0 || !is_folder(entry) || !is_skipped()
}
