//! Which paths are not the project's own work: those that git ignores, and tools' caches.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::adapters::layout::{LOGS_DIR, STATE_DIR};

pub const IGNORE_FILE: &str = ".gitignore";

/// Names that only a tool gives.
const CACHES: [&str; 28] = [
    ".DS_Store",
    ".coverage",
    ".eslintcache",
    ".gradle",
    ".hypothesis",
    ".kotlin",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".parcel-cache",
    ".phpunit.cache",
    ".phpunit.result.cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    ".vite",
    "__pycache__",
    "coverage.out",
    "htmlcov",
    "node_modules",
    "playwright-report",
];
const CACHE_ENDINGS: [&str; 4] = [".pyc", ".egg-info", ".tsbuildinfo", ".profraw"];

/// Names that source folders have too, each with the files that give the tool's folder away.
const MARKED_CACHES: [(&str, &[&str]); 9] = [
    ("target", &["CACHEDIR.TAG", ".rustc_info.json", "../Cargo.toml", "../pom.xml"]),
    ("coverage", &["lcov.info", "coverage-final.json", "clover.xml", "lcov-report", "base.css"]),
    ("build", &["classes/java", "classes/kotlin", "tmp/compileJava", "reports/problems"]),
    ("obj", &["project.assets.json"]),
    ("bin", &["../obj/project.assets.json"]),
    ("TestResults", &["../obj/project.assets.json"]),
    ("test-results", &[".last-run.json"]),
    ("venv", &["pyvenv.cfg"]),
    ("env", &["pyvenv.cfg"]),
];

/// Whether `path`, relative to the root, is git's folder or one of ours.
pub fn is_bookkeeping(path: &Path, name: &OsStr) -> bool {
    name == ".git" || path.as_os_str() == STATE_DIR || path.as_os_str() == LOGS_DIR
}

pub fn is_cache_name(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| {
        CACHES.contains(&name) || CACHE_ENDINGS.iter().any(|ending| name.ends_with(ending))
    })
}

pub fn may_be_marked_cache(name: &OsStr) -> bool {
    MARKED_CACHES.iter().any(|(known, _)| name == *known)
}

pub fn is_marked_cache(root: &Path, folder: &Path, name: &OsStr) -> bool {
    let is_there = |mark: &&str| root.join(folder).join(mark).exists();
    MARKED_CACHES.iter().any(|(known, marks)| name == *known && marks.iter().any(is_there))
}

/// The patterns of one ignore file, compiled when first asked: most scans never ask.
#[derive(Debug)]
pub struct IgnoreFile {
    text: String,
    compiled: OnceLock<Gitignore>,
}

impl IgnoreFile {
    pub fn new(content: &[u8]) -> Arc<Self> {
        let text = String::from_utf8_lossy(content).trim_start_matches('\u{feff}').to_owned();
        Arc::new(Self { text, compiled: OnceLock::new() })
    }

    /// `None` if no pattern speaks of `path`, which is relative to the file's folder.
    fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let compiled = self.compiled.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            for line in self.text.lines() {
                // Like git, pass over a pattern that makes no sense.
                let _ = builder.add_line(None, line);
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        });
        match compiled.matched(path, is_folder) {
            Match::None => None,
            found => Some(found.is_ignore()),
        }
    }
}

/// The ignore files that apply from outside the project, strongest first, each with the way from
/// its folder to the project root.
pub type OuterFiles = Vec<(PathBuf, Arc<IgnoreFile>)>;

/// The rules in force in one folder.
#[derive(Clone)]
pub struct IgnoreRules<'a> {
    outer: &'a OuterFiles,
    /// The project's ignore files from the root down, each with its folder.
    inner: Vec<(PathBuf, Arc<IgnoreFile>)>,
    ignores_all: bool,
}

impl<'a> IgnoreRules<'a> {
    pub fn new(outer: &'a OuterFiles) -> Self {
        Self { outer, inner: Vec::new(), ignores_all: false }
    }

    pub fn add(&mut self, folder: &Path, file: Option<Arc<IgnoreFile>>) {
        self.inner.extend(file.map(|file| (folder.to_owned(), file)));
    }

    /// The rules inside a folder that is looked into, perhaps only for a few tracked files.
    pub fn within(&self, folder: &Path, name: &OsStr) -> Self {
        Self { ignores_all: is_cache_name(name) || self.ignores(folder, true), ..self.clone() }
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut inner = self.inner.iter().rev();
        let mut outer = self.outer.iter();
        self.ignores_all
            || inner
                .find_map(|(folder, file)| file.ignores(path.strip_prefix(folder).ok()?, is_folder))
                .or_else(|| outer.find_map(|(way, file)| file.ignores(&way.join(path), is_folder)))
                .unwrap_or(false)
    }
}

/// Paths and the folders above them, kept as hashes to stay small in a large repository.
#[derive(Debug, Default)]
pub struct PathSet(HashSet<u64>);

impl PathSet {
    pub fn insert(&mut self, path: &Path) {
        for path in path.ancestors() {
            if !self.0.insert(Self::hash(path)) {
                break;
            }
        }
    }

    pub fn remove(&mut self, path: &Path) {
        self.0.remove(&Self::hash(path));
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.0.contains(&Self::hash(path))
    }

    fn hash(path: &Path) -> u64 {
        let mut hasher = DefaultHasher::new();
        path.as_os_str().hash(&mut hasher);
        hasher.finish()
    }
}
