//! Validates a parsed file against the list of keys, collecting every error.

use serde_json::{Map, Value, json};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::fault::{ConfigError, ConfigErrorCode, nearest};
use super::keys::ROOT;
use super::scalars::{self, ScalarError};
use super::shape::{Key, Scalar, Shape};
use crate::domain::text::one_line;

pub type TomlNode<'a> = Spanned<DeValue<'a>>;

const MAX_QUOTED_CHARS: usize = 60;

pub struct ConfigReader<'a> {
    source: &'a str,
    faults: Vec<ConfigError>,
}

impl<'a> ConfigReader<'a> {
    /// Returns the valid values, as JSON that `model` deserialises, and the errors in the rest.
    pub fn read(source: &'a str, root: &DeTable) -> (Map<String, Value>, Vec<ConfigError>) {
        let mut reader = Self { source, faults: Vec::new() };
        (reader.table("", ROOT, root), reader.faults)
    }

    fn table(&mut self, path: &str, keys: &[Key], table: &DeTable) -> Map<String, Value> {
        let mut values = Map::new();
        for (name, node) in table {
            let Some(key) = keys.iter().find(|key| key.name == name.get_ref()) else {
                self.faults.push(unknown_key(path, name, keys));
                continue;
            };
            let earlier = self.faults.len();
            if let Some(value) = self.value(&join(path, key.name), &key.shape, node) {
                values.insert(key.name.to_owned(), value);
            }
            for fault in self.faults.iter_mut().skip(earlier) {
                fault.code = key.code.unwrap_or(fault.code);
            }
        }
        values
    }

    fn value(&mut self, path: &str, shape: &Shape, node: &TomlNode) -> Option<Value> {
        match (shape, node.get_ref()) {
            (Shape::Scalar(scalar), _) => self.scalar(path, *scalar, node),
            (Shape::Command, _) => self.command(path, node),
            (Shape::Commands, _) => self.commands(path, node),
            (Shape::List(scalar), DeValue::Array(items)) => {
                all(items.iter().map(|item| self.scalar(&format!("{path}[]"), *scalar, item)))
            }
            (Shape::List(scalar), found) => {
                let items = match (scalar, found.as_str()) {
                    (Scalar::Argument, Some(text)) => shlex::split(text).unwrap_or_default(),
                    (_, text) => text.into_iter().map(str::to_owned).collect(),
                };
                let hint = format!("Write it as {}.", list_form(&items));
                self.reject(ConfigErrorCode::WrongType, path, "a list of strings", node, hint)
            }
            (Shape::Table(keys), DeValue::Table(table)) => {
                Some(self.table(path, keys, table).into())
            }
            (Shape::Tables(keys), DeValue::Array(items)) => {
                all(items.iter().map(|item| self.value(path, &Shape::Table(keys), item)))
            }
            (Shape::Tables(_), _) => {
                let hint = format!("Head each one with [[{path}]], in double brackets.");
                self.reject(ConfigErrorCode::WrongType, path, "a list of tables", node, hint)
            }
            (Shape::Children(names, keys), DeValue::Table(table)) => {
                Some(self.children(path, names, keys, table))
            }
            (Shape::Headers, DeValue::Table(table)) => Some(self.headers(path, table)),
            (Shape::Table(_) | Shape::Children(..) | Shape::Headers, _) => {
                let hint = format!("Write [{path}] on a line of its own, with its keys below.");
                let refused = self.reject(ConfigErrorCode::WrongType, path, "a table", node, hint);
                if let (Shape::Headers, Some(fault)) = (shape, self.faults.last_mut()) {
                    mark_secret(fault, path, "a table");
                }
                refused
            }
        }
    }

    fn scalar(&mut self, path: &str, scalar: Scalar, node: &TomlNode) -> Option<Value> {
        let (code, hint) = match scalars::read(scalar, node.get_ref()) {
            Ok(value) => return Some(value),
            Err(ScalarError::WrongType) => (ConfigErrorCode::WrongType, None),
            Err(ScalarError::NotAllowed(hint)) => (scalar.code(), hint),
        };
        let expected = scalar.expected();
        let hint = hint.unwrap_or_else(|| format!("Make it {expected}."));
        let refused = self.reject(code, path, &expected, node, hint);
        if let Some(fault) = self.faults.last_mut().filter(|_| scalar.may_be_secret()) {
            mark_secret(fault, path, &expected);
        }
        refused
    }

    fn command(&mut self, path: &str, node: &TomlNode) -> Option<Value> {
        const EXPECTED: &str = "a list of a program and its arguments";
        if let Some(line) = command_line(node.get_ref()) {
            let hint = format!("Commands pass through no shell. Write {}.", argv_form(line));
            return self.reject(ConfigErrorCode::Command, path, EXPECTED, node, hint);
        }
        let is_blank =
            |item: &TomlNode| item.get_ref().as_str().is_some_and(|s| s.trim().is_empty());
        if node.get_ref().as_array().is_none_or(|items| items.first().is_some_and(is_blank)) {
            let hint = "Name the program first, as in [\"make\", \"test\"].";
            return self.reject(ConfigErrorCode::Command, path, EXPECTED, node, hint);
        }
        self.value(path, &Shape::List(Scalar::Argument), node)
    }

    fn commands(&mut self, path: &str, node: &TomlNode) -> Option<Value> {
        let is_empty =
            |item: &TomlNode| item.get_ref().as_array().is_some_and(|argv| argv.is_empty());
        let example = match node.get_ref() {
            DeValue::String(line) => argv_form(line),
            DeValue::Array(items) => match strings(items) {
                Some(lines) if lines.first().is_some_and(|line| line.contains(' ')) => {
                    lines.into_iter().map(argv_form).collect::<Vec<_>>().join(", ")
                }
                Some(argv) if !argv.is_empty() => list_form(&argv),
                _ if items.iter().any(is_empty) => list_form(&["make", "lint"]),
                _ => return all(items.iter().map(|item| self.command(&format!("{path}[]"), item))),
            },
            _ => list_form(&["make", "lint"]),
        };
        let expected = "a list of commands, each a list of a program and its arguments";
        self.reject(
            ConfigErrorCode::Command,
            path,
            expected,
            node,
            format!("Write it as [{example}]."),
        )
    }

    fn children(
        &mut self,
        path: &str,
        names: &[&str],
        keys: &'static [Key],
        table: &DeTable,
    ) -> Value {
        let mut children = Map::new();
        for (key, node) in table {
            let name = quoted(key.get_ref());
            if !names.contains(&key.get_ref().as_ref()) {
                let message = format!(
                    "the child `{name}` has no start function; the children are {}",
                    names.join(", ")
                );
                let hint = nearest(&name, names.iter().copied()).map_or_else(
                    || "Remove it, or name one of those.".to_owned(),
                    |near| format!("Did you mean `{near}`?"),
                );
                self.faults.push(ConfigError::new(
                    ConfigErrorCode::UnknownChild,
                    key.span().start,
                    message,
                    hint,
                ));
            }
            let child = self.value(&join(path, &name), &Shape::Table(keys), node);
            children.extend(child.map(|child| (name, child)));
        }
        children.into()
    }

    fn headers(&mut self, path: &str, table: &DeTable) -> Value {
        let mut headers = Map::new();
        for (key, node) in table {
            let name = quoted(key.get_ref());
            if !scalars::is_header_name(key.get_ref()) {
                let message = format!("`{name}` cannot be the name of an HTTP header");
                let hint = "Use letters, digits and hyphens, as in X-Api-Key.";
                self.faults.push(ConfigError::new(
                    ConfigErrorCode::Header,
                    key.span().start,
                    message,
                    hint,
                ));
            }
            let variable = self.scalar(&join(path, &name), Scalar::Variable, node);
            headers.extend(variable.map(|variable| (key.get_ref().to_string(), variable)));
        }
        headers.into()
    }

    /// Records that the value at `path` is not what was `expected`, and returns no value.
    fn reject(
        &mut self,
        code: ConfigErrorCode,
        path: &str,
        expected: &str,
        node: &TomlNode,
        hint: impl Into<String>,
    ) -> Option<Value> {
        let found = match node.get_ref() {
            DeValue::Table(_) => "a table".to_owned(),
            DeValue::Array(items) if items.iter().any(|item| item.get_ref().is_table()) => {
                "a list of tables".to_owned()
            }
            _ => quoted(self.source.get(node.span()).unwrap_or_default()),
        };
        let message = format!("`{path}` must be {expected}, not {found}");
        self.faults.push(ConfigError::new(code, node.span().start, message, hint));
        None
    }
}

fn mark_secret(fault: &mut ConfigError, path: &str, expected: &str) {
    fault.message = format!("`{path}` must be {expected}");
    fault.is_secret = true;
}

fn unknown_key(path: &str, name: &Spanned<DeString>, keys: &[Key]) -> ConfigError {
    let found = quoted(name.get_ref());
    let names: Vec<&str> = keys.iter().map(|key| key.name).collect();
    let has_key = |table: &&Key| match table.shape {
        Shape::Table(keys) | Shape::Tables(keys) => keys.iter().any(|key| key.name == found),
        _ => false,
    };
    let owning_tables: Vec<String> = ROOT.iter().filter(has_key).map(header_of).collect();
    let hint = match nearest(&found, names.iter().copied()) {
        Some(near) if owning_tables.is_empty() => format!("Did you mean `{near}`?"),
        Some(near) => {
            format!(
                "Did you mean `{near}`? `{found}` belongs under {}.",
                owning_tables.join(" or ")
            )
        }
        None if owning_tables.is_empty() => format!("The keys here are {}.", names.join(", ")),
        None => format!("`{found}` belongs under {}.", owning_tables.join(" or ")),
    };
    let message = format!("unknown key `{}`", join(path, &found));
    ConfigError::new(ConfigErrorCode::UnknownKey, name.span().start, message, hint)
}

fn header_of(table: &Key) -> String {
    match table.shape {
        Shape::Tables(_) => format!("[[{}]]", table.name),
        _ => format!("[{}]", table.name),
    }
}

/// A whole command line given as one string, bare or alone in a list.
fn command_line<'v>(value: &'v DeValue) -> Option<&'v str> {
    match value {
        DeValue::Array(items) => match strings(items)?.as_slice() {
            // With a slash, it may be a program whose path has a space.
            [line] if line.trim().contains(' ') && !line.contains('/') => Some(line),
            _ => None,
        },
        other => other.as_str(),
    }
}

/// The list that does what a shell would do with `line`.
fn argv_form(line: &str) -> String {
    let needs_shell = line.contains(['&', '|', ';', '<', '>', '$', '`', '*', '\n']);
    match shlex::split(line) {
        Some(argv) if !needs_shell && argv.first().is_none_or(|first| !first.contains('=')) => {
            list_form(&argv)
        }
        _ => list_form(&["sh", "-c", line]),
    }
}

fn list_form(items: &[impl AsRef<str>]) -> String {
    let items: Vec<String> = items.iter().map(|item| json!(item.as_ref()).to_string()).collect();
    format!("[{}]", items.join(", "))
}

fn strings<'v>(items: &'v [TomlNode]) -> Option<Vec<&'v str>> {
    items.iter().map(|item| item.get_ref().as_str()).collect()
}

/// The list, if every item is valid. Reads past an invalid item, so that later errors are reported
/// too.
fn all(items: impl Iterator<Item = Option<Value>>) -> Option<Value> {
    let items: Vec<Option<Value>> = items.collect();
    items.into_iter().collect()
}

fn join(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}

fn quoted(text: &str) -> String {
    one_line(text, MAX_QUOTED_CHARS)
}
