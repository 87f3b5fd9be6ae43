//! The test registry: which test files are baseline, and which are new and may still fail.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{self, Backups};
use super::layout::{CheckoutDir, Layout};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::gate::RegistryChange;
use crate::domain::test_source::is_test_file;

/// One registry file. A test file that it does not list is baseline.
#[derive(Debug, Clone)]
pub struct Registry {
    checkout: CheckoutDir,
    path: PathBuf,
    backups: Backups,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with the lists `baseline` and `new`")]
struct RegistryFile {
    baseline: Vec<RegistryPath>,
    new: Vec<RegistryPath>,
}

/// A path inside the project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct RegistryPath(PathBuf);

impl TryFrom<String> for RegistryPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = Path::new(&text).components().filter(|part| *part != Component::CurDir);
        let path: PathBuf = parts.collect();
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        match is_inside && path.file_name().is_some() {
            true => Ok(Self(path)),
            false => Err(format!("{text:?} is not a path inside the project")),
        }
    }
}

impl Registry {
    /// Creates a registry. A relative `path` is resolved against the checkout.
    pub fn new(layout: &Layout, checkout: &CheckoutDir, path: &Path) -> Self {
        let backups = Backups::new(layout, checkout);
        Self { checkout: checkout.clone(), path: checkout.join(path), backups }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// The files listed as `new`; none if there is no registry.
    pub fn new_files(&self) -> Result<Vec<PathBuf>> {
        let lists = files::read(&self.path)?.map(|bytes| self.parse(&bytes)).transpose()?;
        Ok(lists.unwrap_or_default().new.into_iter().map(|entry| entry.0).collect())
    }

    /// Applies `change` in one write. A missing registry starts with the tests among
    /// `project_files` as its baseline.
    pub fn apply(&self, change: &RegistryChange, project_files: &[PathBuf]) -> Result<()> {
        let edit = |text: Option<&str>| {
            let found = text.map(|text| self.parse(text.as_bytes())).transpose()?;
            let mut lists = match &found {
                Some(RegistryFile { baseline, new }) => {
                    RegistryFile { baseline: baseline.clone(), new: new.clone() }
                }
                None => {
                    let tests = project_files.iter().filter(|path| is_test_file(path));
                    RegistryFile {
                        baseline: tests.cloned().map(RegistryPath).collect(),
                        new: Vec::new(),
                    }
                }
            };
            transfer(&change.enter, &mut lists.baseline, &mut lists.new);
            transfer(&change.promote, &mut lists.new, &mut lists.baseline);
            if found.as_ref() == Some(&lists) {
                return Ok(None);
            }
            let text =
                serde_json::to_string_pretty(&lists).map_err(|cause| self.malformed(&cause))?;
            Ok(Some(text + "\n"))
        };
        files::update(&self.path, Some(&self.backups), edit).map(drop)
    }

    fn parse(&self, bytes: &[u8]) -> Result<RegistryFile> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        // Serde would also read the struct from an array, which is not a valid registry.
        serde_json::from_slice::<serde_json::Map<_, _>>(bytes).map_err(|it| self.malformed(&it))?;
        let lists: RegistryFile =
            serde_json::from_slice(bytes).map_err(|it| self.malformed(&it))?;
        match lists.new.iter().find(|entry| lists.baseline.contains(entry)) {
            None => Ok(lists),
            Some(RegistryPath(path)) => {
                let (name, text) = (path.to_string_lossy(), String::from_utf8_lossy(bytes));
                let lines = text.lines().enumerate().filter(|(_, line)| line.contains(&*name));
                let line = lines.last().map_or(1, |(index, _)| index + 1);
                Err(self.malformed(&format!("{name} is in both lists at line {line}")))
            }
        }
    }

    fn malformed(&self, cause: &dyn std::fmt::Display) -> Error {
        let path = self.checkout.relative(&self.path).display();
        Error::new(
            ErrorCode::InvalidRegistry,
            format!("the test registry {path} is malformed: {cause}"),
            r#"Write it as {"baseline": [files], "new": [files]}, or delete it to make every test baseline."#,
        )
    }
}

fn transfer(paths: &[PathBuf], from: &mut Vec<RegistryPath>, to: &mut Vec<RegistryPath>) {
    for entry in paths.iter().cloned().map(RegistryPath) {
        from.retain(|other| *other != entry);
        if !to.contains(&entry) {
            to.push(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::{Value, json};
    use tempfile::TempDir;

    use super::*;

    fn registry(text: Option<&str>) -> (TempDir, Registry) {
        let root = TempDir::new().unwrap();
        let layout = Layout::new(root.path());
        let registry = Registry::new(&layout, &layout.main_checkout(), Path::new("registry.json"));
        text.inspect(|text| fs::write(&registry.path, text).unwrap());
        (root, registry)
    }

    fn stored(registry: &Registry) -> Value {
        serde_json::from_slice(&fs::read(&registry.path).unwrap()).unwrap()
    }

    #[test]
    fn a_file_enters_new_and_is_promoted_however_often_each_is_asked() {
        let (root, registry) = registry(None);
        assert_eq!(registry.new_files().unwrap(), Vec::<PathBuf>::new());
        let present = ["src/a.rs", "tests/a.rs", "tests/b.rs"].map(PathBuf::from);
        let red = vec![PathBuf::from("tests/b.rs")];
        for _ in 0..2 {
            registry
                .apply(&RegistryChange { enter: red.clone(), promote: vec![] }, &present)
                .unwrap();
            assert_eq!(
                stored(&registry),
                json!({"baseline": ["tests/a.rs"], "new": ["tests/b.rs"]})
            );
        }
        assert_eq!(registry.new_files().unwrap(), red);
        for _ in 0..2 {
            registry.apply(&RegistryChange { enter: vec![], promote: red.clone() }, &[]).unwrap();
            assert_eq!(
                stored(&registry),
                json!({"baseline": ["tests/a.rs", "tests/b.rs"], "new": []})
            );
        }
        let backups = root.path().join(".kiro/state/backups/registry.json");
        assert_eq!(fs::read_dir(backups).unwrap().count(), 1);
    }

    #[test]
    fn a_registry_that_needs_no_change_keeps_its_bytes() {
        let text = "\u{feff}{\"new\":[\"./tests/a.rs\"],\"baseline\":[]}";
        let (_root, registry) = registry(Some(text));
        let change = RegistryChange { enter: vec!["tests/a.rs".into()], promote: vec![] };
        registry.apply(&change, &[]).unwrap();
        assert_eq!(fs::read_to_string(&registry.path).unwrap(), text);
    }

    #[test]
    fn a_malformed_registry_is_named_with_the_position_and_left_alone() {
        for (text, cause) in [
            ("", "line 1 column 0"),
            ("{\"baseline\": [],\n \"new\": [,]}", "line 2 column 10"),
            ("[[], []]", "expected a map at line 1"),
            (r#"{"baseline": []}"#, "missing field `new` at line 1"),
            (r#"{"baseline": [], "new": [], "old": []}"#, "unknown field `old`"),
            (r#"{"baseline": [], "new": [], "new": []}"#, "duplicate field `new`"),
            (r#"{"baseline": [1], "new": []}"#, "expected a string at line 1"),
            (r#"{"baseline": [], "new": ["../a.rs"]}"#, "not a path inside the project at line 1"),
            (r#"{"baseline": [], "new": [""]}"#, "not a path inside the project at line 1"),
            ("{\"baseline\": [\"a\"],\n\"new\": [\"./a\"]}", "a is in both lists at line 2"),
        ] {
            let (_root, registry) = registry(Some(text));
            let error = registry.new_files().unwrap_err();
            assert_eq!(error.code, ErrorCode::InvalidRegistry);
            assert!(
                error.message.contains("registry.json") && error.message.contains(cause),
                "{error}"
            );
            assert_eq!(registry.apply(&RegistryChange::default(), &[]), Err(error));
            assert_eq!(fs::read_to_string(&registry.path).unwrap(), text);
        }
    }
}
