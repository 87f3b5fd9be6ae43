//! Reads the packages that a manifest declares.

use std::collections::BTreeSet;
use std::path::Path;

use crate::domain::change::{file_name, is_manifest};
use crate::domain::test_source::Language;

#[derive(Debug)]
pub struct Manifest<'a> {
    pub path: &'a Path,
    pub language: Language,
    /// The names under which the project itself is imported.
    pub own_names: Vec<String>,
    pub direct: BTreeSet<String>,
    pub indirect: BTreeSet<String>,
}

impl<'a> Manifest<'a> {
    /// Parses a manifest. One that is malformed declares nothing.
    pub fn parse(path: &'a Path, text: &str) -> Option<Self> {
        let language = match file_name(path) {
            _ if !is_manifest(path) => return None,
            "Cargo.toml" => Language::Rust,
            "package.json" => Language::JavaScript,
            "go.mod" => Language::Go,
            _ => Language::Python,
        };
        let (direct, indirect) = Default::default();
        let mut manifest = Self { path, language, own_names: Vec::new(), direct, indirect };
        match file_name(path) {
            "package.json" => manifest.read_package_json(text),
            "go.mod" => manifest.read_go_mod(text),
            "Cargo.toml" | "pyproject.toml" | "Pipfile" => {
                manifest.read_toml("", &text.parse().unwrap_or_default());
            }
            // These can hold a requirement anywhere, so every word may be one.
            "setup.py" | "setup.cfg" => {
                manifest.indirect.extend(text.split(['"', '\'', '\n']).filter_map(requirement));
            }
            _ => manifest.direct.extend(text.lines().filter_map(requirement)),
        }
        Some(manifest)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.own_names.iter().chain(&self.direct).chain(&self.indirect).map(String::as_str)
    }

    fn read_package_json(&mut self, text: &str) {
        let package: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        self.own_names.extend(package["name"].as_str().map(str::to_owned));
        for kind in ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"]
        {
            self.direct
                .extend(package[kind].as_object().into_iter().flat_map(|it| it.keys()).cloned());
        }
    }

    fn read_go_mod(&mut self, text: &str) {
        let mut block = "";
        for line in text.lines() {
            let words: Vec<&str> = line.split_whitespace().take_while(|it| *it != "//").collect();
            let list =
                if line.contains("// indirect") { &mut self.indirect } else { &mut self.direct };
            match (block, &words[..]) {
                (_, [kind, "("]) => block = kind,
                (_, [")"]) => block = "",
                ("", ["module", name]) => self.own_names.push(name.trim_matches('"').to_owned()),
                ("", ["require", name, _]) | ("require", [name, _]) => {
                    list.insert((*name).to_owned());
                }
                _ => {}
            }
        }
    }

    fn read_toml(&mut self, name: &str, table: &toml::Table) {
        let holds_packages = |key: &str| key.ends_with("dependencies") || key.ends_with("packages");
        for (key, value) in table {
            let is_group = matches!(name, "optional-dependencies" | "dependency-groups");
            match value {
                toml::Value::Array(items) if is_group || key.ends_with("dependencies") => {
                    self.direct.extend(items.iter().filter_map(|it| requirement(it.as_str()?)));
                }
                _ if holds_packages(name) && key != "python" && key != "find" => {
                    self.direct.insert(key.clone());
                }
                toml::Value::String(own) if key == "name" => self.own_names.push(own.clone()),
                toml::Value::Table(inner) => self.read_toml(key, inner),
                _ => {}
            }
        }
    }
}

/// The name at the start of a Python requirement such as `requests[socks]>=2`.
fn requirement(line: &str) -> Option<String> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let name = line.trim_start().split(|c| !is_in_name(c)).next()?;
    name.starts_with(|c: char| c.is_ascii_alphanumeric()).then(|| name.to_owned())
}
