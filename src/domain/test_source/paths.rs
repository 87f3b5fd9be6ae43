//! Classifies a file as test, test support or test configuration by its path.

use std::path::Path;

use crate::domain::change::file_name;
use crate::domain::syntax::{Language, extension, stem};

const TEST_FOLDERS: &[&str] = &["test", "tests", "__tests__"];
/// Folders of test support files, at any depth.
const SUPPORT_FOLDERS: &[&str] =
    &["__snapshots__", "__fixtures__", "__mocks__", "testdata", "proptest-regressions"];
/// Inside a test folder, the files and folders that hold no tests.
const HELPER_NAMES: &[&str] = &[
    "common",
    "data",
    "fixture",
    "fixtures",
    "harness",
    "helper",
    "helpers",
    "lib",
    "mocks",
    "resources",
    "setup",
    "snapshots",
    "support",
    "util",
    "utils",
];
/// Languages whose tests are known by a suffix, as in `CartTest.java` and `cart_spec.rb`.
const OTHER_EXTENSIONS: &[&str] = &[
    "c", "cc", "clj", "cpp", "cs", "dart", "exs", "fs", "groovy", "hs", "java", "kt", "lua", "php",
    "rb", "scala", "swift", "zig",
];
const CONFIG_NAMES: &[&str] = &[
    "conftest.py",
    "sitecustomize.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "nextest.toml",
    "bunfig.toml",
    "phpunit.xml",
    "phpunit.xml.dist",
    "phpunit.dist.xml",
    ".rspec",
];
const CONFIG_PREFIXES: &[&str] = &[
    "vitest.config.",
    "vitest.workspace.",
    "vitest.setup.",
    "vite.config.",
    "jest.config.",
    "jest.setup.",
    "setupTests.",
    "playwright.config.",
    ".mocharc.",
    "run-tests.",
    "run_tests.",
    "runtests.",
];

/// Whether a file is the source of a program, in any language that is known here.
pub fn is_source(path: &Path) -> bool {
    Language::of(path) != Language::Other || OTHER_EXTENSIONS.contains(&extension(path))
}

/// Whether its path alone shows that a file belongs to the tests.
pub fn is_among_tests(path: &Path) -> bool {
    is_test_file(path) || is_test_support(path) || is_test_config(path)
}

/// Whether a file is a test file. A Rust source file with inline tests is not.
pub fn is_test_file(path: &Path) -> bool {
    if is_test_config(path) || folders(path).any(|name| SUPPORT_FOLDERS.contains(&name)) {
        return false;
    }
    let stem = stem(path);
    let ends_with = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
    let is_in_test_folder = |test_folders: &[&str]| {
        let mut inside = folders(path).skip_while(|name| !test_folders.contains(name)).peekable();
        inside.peek().is_some() && !inside.chain([stem]).any(|name| HELPER_NAMES.contains(&name))
    };
    match Language::of(path) {
        Language::Rust => {
            stem == "tests" || ends_with(&["_test", "_tests"]) || is_in_test_folder(&["tests"])
        }
        Language::JavaScript => {
            ends_with(&[".test", ".spec", "_test", "-test"])
                || is_in_test_folder(&["test", "__tests__"])
        }
        Language::Python => stem == "tests" || stem.starts_with("test_") || ends_with(&["_test"]),
        Language::Go => ends_with(&["_test"]),
        Language::Shell => {
            extension(path) == "bats"
                || ["test_", "test-"].iter().any(|prefix| stem.starts_with(prefix))
                || ends_with(&[".test", "_test", "-test"])
                || (stem != "run" && is_in_test_folder(TEST_FOLDERS))
        }
        Language::Other => {
            OTHER_EXTENSIONS.contains(&extension(path))
                && (ends_with(&["Test", "Tests", "_test", "_spec"])
                    || (stem.starts_with("test_") || ends_with(&["Spec"]))
                        && is_in_test_folder(TEST_FOLDERS))
        }
    }
}

/// Whether a file is one that tests use: a snapshot, a fixture or a helper.
pub fn is_test_support(path: &Path) -> bool {
    let is_in_test_folder = folders(path).any(|name| TEST_FOLDERS.contains(&name));
    let name = file_name(path);
    let is_metadata = name.starts_with("README") || name.starts_with(".git");
    (matches!(extension(path), "snap" | "snapshot" | "ambr" | "golden")
        || folders(path).any(|name| SUPPORT_FOLDERS.contains(&name))
        || (is_in_test_folder && !is_metadata))
        && !is_test_file(path)
        && !is_test_config(path)
}

/// Whether a whole file tells a runner what to run, or how. For manifests that only have such a
/// section, see [`with_test_settings_of`](super::with_test_settings_of).
pub fn is_test_config(path: &Path) -> bool {
    let name = file_name(path);
    CONFIG_NAMES.contains(&name)
        || CONFIG_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || path.ends_with(".cargo/config.toml")
        || path.ends_with(".cargo/config")
}

fn folders(path: &Path) -> impl Iterator<Item = &str> {
    path.parent().into_iter().flatten().filter_map(|name| name.to_str())
}
