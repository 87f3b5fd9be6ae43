//! Proposes the project's own linters and type checkers as `gate.checks`.

use std::path::Path;

use super::{javascript, python};
use crate::adapters::suites::arguments::words;
use crate::adapters::suites::{read_json, read_text};

/// A Python tool, its arguments, and the files that configure only it.
const PYTHON_TOOLS: [(&str, &[&str], &[&str]); 4] = [
    ("ruff", &["check", "."], &["ruff.toml", ".ruff.toml"]),
    ("flake8", &[], &[".flake8"]),
    ("mypy", &["."], &["mypy.ini", ".mypy.ini"]),
    ("pyright", &[], &["pyrightconfig.json"]),
];

/// Proposes commands that run in the project root and change no file.
pub fn propose_checks(root: &Path) -> Vec<Vec<String>> {
    let has = |name: &str| root.join(name).exists();
    let mut checks = Vec::new();
    if has("Cargo.toml") {
        checks.push(words(&["cargo", "clippy", "--workspace", "--all-targets"]));
    }
    if has("go.mod") {
        checks.push(words(&["go", "vet", "./..."]));
    }
    checks.extend(of_package(root));
    let pyproject = read_text(&root.join("pyproject.toml"));
    for (tool, arguments, files) in PYTHON_TOOLS {
        if pyproject.contains(&format!("[tool.{tool}")) || files.iter().any(|file| has(file)) {
            checks.push(
                [python::module_command(root, Path::new(""), tool), words(arguments)].concat(),
            );
        }
    }
    checks
}

fn of_package(root: &Path) -> Vec<Vec<String>> {
    let manifest = read_json(&root.join("package.json"));
    let script = |names: &[&str]| {
        let is_harmless = |name: &&&str| {
            let text = manifest.get("scripts").and_then(|scripts| scripts.get(name)?.as_str());
            text.is_some_and(|text| {
                !["--fix", "--write", "--watch"].iter().any(|flag| text.contains(flag))
            })
        };
        names
            .iter()
            .find(is_harmless)
            .map(|name| words(&[javascript::manager(root, Path::new("")), "run", name]))
    };
    let tool = |package, command: &[&str]| {
        javascript::depends_on(&manifest, package).then(|| words(command))
    };
    let compiler = || {
        tool("typescript", &["npx", "--no", "--", "tsc", "--noEmit"])
            .filter(|_| root.join("tsconfig.json").exists())
    };
    let types = script(&["typecheck", "type-check", "check-types"]).or_else(compiler);
    let lints = script(&["lint"]).or_else(|| tool("eslint", &["npx", "--no", "--", "eslint", "."]));
    types.into_iter().chain(lints).collect()
}
