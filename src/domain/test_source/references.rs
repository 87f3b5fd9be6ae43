//! The other files that one file refers to, by the names in its imports and its strings.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::dead_code::index_of;
use super::inline_test_spans;
use crate::domain::change::{file_name, is_manifest};
use crate::domain::syntax::{Language, Node, Source, is_word_char};

const TEST_LIBRARIES: [&str; 9] = [
    "@jest/globals",
    "@testing-library/",
    "chai",
    "github.com/stretchr/testify",
    "node:test",
    "pytest",
    "testing",
    "unittest",
    "vitest",
];
/// Parts of the names of settings and calls whose files only a test run can use.
const TEST_ONLY_USES: [&str; 6] = [
    "setupFiles",
    "globalSetup",
    "globalTeardown",
    "testEnvironment",
    "pytest_plugins",
    "toMatchFileSnapshot",
];
/// The keys of a manifest that say what is shipped.
const ENTRY_POINTS: [&str; 4] = ["main", "module", "exports", "bin"];

/// Whose use of a file a reference is, as far as its own file shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FileUse {
    Product,
    Tests,
    /// A use that a product's file would not be put to, as a test run's set-up or a snapshot.
    TestsOnly,
}

#[derive(Default)]
pub struct FileReferences {
    /// Names that load code.
    modules: HashMap<String, HashSet<FileUse>>,
    /// Names in any string.
    paths: HashMap<String, HashSet<FileUse>>,
    pub imports_test_library: bool,
}

impl FileReferences {
    pub fn is_json_setting(path: &Path) -> bool {
        matches!(file_name(path), "package.json" | "jest.config.json")
    }

    pub fn of(path: &Path, text: &str) -> Self {
        let mut found = Self::default();
        if Self::is_json_setting(path) {
            found.read(&Source::new(Path::new("a.js"), &format!("({text})")), path);
        } else if file_name(path) == "pyproject.toml" {
            let entry_points = text.lines().filter(|line| line.contains(['.', ':']));
            let names = entry_points.flat_map(|line| line.split(|c| !is_word_char(c)));
            names.for_each(|name| add(&mut found.modules, name, FileUse::Product));
        } else {
            found.read(&Source::new(path, text), path);
        }
        found
    }

    /// The references to `name`, as that of a module or else of any file.
    pub fn to(&self, name: &str, is_module: bool) -> impl Iterator<Item = FileUse> {
        let names = if is_module { &self.modules } else { &self.paths };
        names.get(name).into_iter().flatten().copied()
    }

    fn read(&mut self, source: &Source, path: &Path) {
        let inline = inline_test_spans(source);
        let usual = |node: Node| match index_of(&inline, node.start()) {
            Some(_) if node.parent_kind() == "mod_item" => FileUse::TestsOnly,
            Some(_) => FileUse::Tests,
            None => FileUse::Product,
        };
        for node in source.nodes() {
            if let Some(text) = node.string() {
                let is_test_only = |name: &str| TEST_ONLY_USES.iter().any(|it| name.contains(it));
                let reference = match labels(node).any(is_test_only) {
                    true => FileUse::TestsOnly,
                    false
                        if is_manifest(path)
                            && !labels(node).any(|it| ENTRY_POINTS.contains(&it)) =>
                    {
                        continue;
                    }
                    false => usual(node),
                };
                let is_import = |it: Node| it.is_import() || it.role() == "source";
                let loads = reference == FileUse::TestsOnly
                    || is_manifest(path)
                    || std::iter::once(node).chain(node.ancestors()).any(is_import)
                    || labels(node).next().is_some_and(|it| matches!(it, "require" | "import"));
                for part in text.split(['/', '\\']) {
                    add(&mut self.paths, part, reference);
                    let names = part.split('.').chain(part.rsplit_once('.').map(|it| it.0));
                    names
                        .chain([part])
                        .filter(|_| loads)
                        .for_each(|it| add(&mut self.modules, it, reference));
                }
            } else if node.is_name() {
                let loads = match source.language {
                    Language::Rust => node
                        .parent()
                        .is_some_and(|it| it.kind() == "mod_item" && it.field("body").is_none()),
                    Language::Python => node.ancestors().any(Node::is_import),
                    _ => false,
                };
                if loads {
                    add(&mut self.modules, node.text(), usual(node));
                }
            }
        }
        // In-source tests import their library too.
        let is_library = |target: &str| {
            let is_it = |name: &&str| {
                target.strip_prefix(name).is_some_and(|rest| {
                    name.ends_with('/') || !rest.starts_with(|c| is_word_char(c) || c == '-')
                })
            };
            TEST_LIBRARIES.iter().any(is_it)
        };
        self.imports_test_library =
            source.imports().iter().any(|it| it.is_unconditional && is_library(&it.target));
    }
}

fn add(names: &mut HashMap<String, HashSet<FileUse>>, name: &str, reference: FileUse) {
    names.entry(name.to_owned()).or_default().insert(reference);
}

/// The keys, variables and calls that a string is given to, the innermost first.
fn labels<'s>(string: Node<'s>) -> impl Iterator<Item = &'s str> {
    string.ancestors().take_while(|it| !it.is_block()).filter_map(move |node| {
        let label = match node.kind() {
            "pair" => node.field("key")?,
            "assignment" => node.field("left")?,
            _ => node.callee().filter(|callee| callee.end() <= string.start())?,
        };
        let label = label.member().map_or(label, |(_, name)| name);
        Some(label.string().unwrap_or(label.text()))
    })
}
