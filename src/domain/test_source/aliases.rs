//! The other names under which a file calls its assertions, as `eq` after
//! `import { strictEqual as eq } from 'node:assert'`.

use std::collections::HashMap;

use super::assertion_forms::is_assertion_name;
use crate::domain::syntax::{Node, Source, is_word_char};

/// The libraries whose functions are known by the library's name, as in `assert.ok`.
const LIBRARIES: [&str; 3] = ["assert", "require", "pytest"];

/// What each imported name stands for.
pub struct Aliases<'s>(HashMap<&'s str, Vec<&'s str>>);

impl<'s> Aliases<'s> {
    pub fn of(source: &'s Source) -> Self {
        Self(source.nodes().filter(|node| node.is_name()).filter_map(alias).collect())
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
    let (import, module) = name.ancestors().find_map(|it| Some((it, module_of(it)?)))?;
    let mut origin = match import.kind() {
        "variable_declarator" => required(module)?,
        _ => Vec::from_iter(library(module.string().unwrap_or(module.text()))),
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

/// A file of the project's own is no library, whatever it is named: it may be under test.
fn library(module: &str) -> Option<&str> {
    let mut words = module.split(|c| !is_word_char(c));
    words.find(|word| LIBRARIES.contains(word)).filter(|_| !module.starts_with('.'))
}
