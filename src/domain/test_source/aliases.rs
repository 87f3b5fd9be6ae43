//! The other names under which a file calls its assertions, as `eq` after
//! `import { strictEqual as eq } from 'node:assert'`.

use std::collections::HashMap;

use super::assertion_forms::is_assertion_name;
use crate::domain::syntax::{Node, Source};

/// What each imported name stands for.
pub struct Aliases<'s>(HashMap<&'s str, Vec<&'s str>>);

impl<'s> Aliases<'s> {
    pub fn of(source: &'s Source) -> Self {
        let names = || source.nodes().filter(|node| node.is_name());
        let mut aliases: HashMap<_, _> = names().filter_map(alias).collect();
        // Scopes are not followed, so a name that is declared again may be anything.
        for name in names().filter(|it| is_declared(*it) && alias(*it).is_none()) {
            aliases.remove(name.text());
        }
        Self(aliases)
    }

    /// The path of `node`, as it would be written with no alias.
    pub fn path<'a>(&'a self, node: Node<'a>) -> Vec<&'a str> {
        let mut path = node.path();
        if let Some(origin) = path.first().and_then(|first| self.0.get(first)) {
            path.splice(..1, origin.iter().copied());
        }
        path
    }
}

fn is_declared(name: Node<'_>) -> bool {
    let declarations = ["variable_declarator", "function_declaration", "function_definition"];
    name.role() == "name" && declarations.contains(&name.parent_kind())
        || ["pattern", "parameter"].contains(&name.role())
        || name.parent_kind().ends_with("parameters")
}

/// What `name` stands for, if this is where an import binds it.
fn alias(name: Node<'_>) -> Option<(&str, Vec<&str>)> {
    let parent = name.parent()?;
    let original = match (parent.kind(), name.role()) {
        ("import_specifier" | "aliased_import", "alias") => parent.field("name"),
        ("import_specifier", "name") if parent.field("alias").is_none() => Some(name),
        ("pair_pattern", "value") => parent.field("key"),
        ("object_pattern", _) => Some(name),
        ("import_clause" | "namespace_import", _)
        | ("import_spec" | "variable_declarator", "name") => None,
        _ => return None,
    };
    let mut origin = match name.ancestors().find_map(module_of) {
        Some(value) if value.role() == "value" => required(value)?,
        Some(module) => Vec::from_iter(library(module.string().unwrap_or(module.text()))),
        None if parent.kind() == "aliased_import" => Vec::new(),
        None => return None,
    };
    origin.extend(original.map(Node::text));
    (!origin.is_empty() && !is_assertion_name(name.text())).then(|| (name.text(), origin))
}

/// What `node` takes its names from, if it binds any.
fn module_of(node: Node<'_>) -> Option<Node<'_>> {
    node.field(match node.kind() {
        "import_statement" => "source",
        "import_from_statement" => "module_name",
        "import_spec" => "path",
        "variable_declarator" => "value",
        _ => return None,
    })
}

/// The path of `require('chai').assert`, or of `assert.strict`.
fn required(value: Node<'_>) -> Option<Vec<&str>> {
    match value.path()[..] {
        ["require", ref members @ ..] => {
            let module = value.descendants().find_map(Node::string).and_then(library);
            Some(module.into_iter().chain(members.iter().copied()).collect())
        }
        ["assert", ..] if value.callee().is_none() => Some(value.path()),
        _ => None,
    }
}

/// The name by which the functions of an assertion library are known, as in `assert.ok`.
fn library(module: &str) -> Option<&'static str> {
    match module.trim_start_matches("node:").trim_start_matches("github.com/stretchr/") {
        "assert" | "assert/strict" | "power-assert" | "uvu/assert" | "testify/assert" => {
            Some("assert")
        }
        "testify/require" => Some("require"),
        "pytest" => Some("pytest"),
        _ => None,
    }
}
