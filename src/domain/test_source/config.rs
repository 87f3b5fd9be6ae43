//! Finds the test settings inside manifests that also hold other things.

use std::path::Path;

use serde_json::Value;

use crate::domain::change::file_name;
use crate::domain::syntax::{Node, Source};

/// Whether this edit of a test configuration file can change how tests run. Vite's file also
/// configures the build, so only its `test` block counts, and the aliases that can redirect a test.
pub fn alters_testing(path: &Path, before: &str, after: &str) -> bool {
    let settings = |text: &str| -> Vec<String> {
        let source = Source::new(path, text);
        let keys = source.nodes().filter(|it| it.role() == "key" || it.parent_kind() == "object");
        let keys = keys.filter(|it| matches!(it.string().unwrap_or(it.text()), "test" | "alias"));
        // A setting that is given by a variable may be anywhere in the file.
        let extent = |key: Node| match key.parent().and_then(|pair| pair.field("value")) {
            Some(value) if !value.is_name() => value.span(),
            _ => 0..text.len(),
        };
        keys.map(|key| source.normalised(extent(key))).collect()
    };
    !file_name(path).starts_with("vite.config.") || settings(before) != settings(after)
}

/// The manifest `text` with the test settings of `other_version`; `None` if it already has them.
pub fn with_test_settings_of(path: &Path, text: &str, other_version: &str) -> Option<String> {
    match file_name(path) {
        "package.json" => with_keys_of(text, other_version),
        "pyproject.toml" => with_sections_of(text, other_version, "[tool.pytest"),
        "setup.cfg" => with_sections_of(text, other_version, "[tool:pytest"),
        _ => None,
    }
}

fn with_keys_of(text: &str, other_version: &str) -> Option<String> {
    let original: Value = serde_json::from_str(text).ok()?;
    let other_version: Value = serde_json::from_str(other_version).unwrap_or_default();
    let mut manifest = original.clone();
    for (parent, key) in [("", "jest"), ("", "mocha"), ("/scripts", "test")] {
        let Some(table) = manifest.pointer_mut(parent).and_then(Value::as_object_mut) else {
            continue;
        };
        match other_version.pointer(parent).and_then(|table| table.get(key)) {
            Some(value) => table.insert(key.to_owned(), value.clone()),
            None => table.shift_remove(key),
        };
    }
    (manifest != original).then(|| format!("{manifest:#}\n"))
}

fn with_sections_of(text: &str, other_version: &str, header: &str) -> Option<String> {
    let split = |text: &str| {
        let (mut settings, mut rest, mut is_inside) = (String::new(), String::new(), false);
        for line in text.lines() {
            if line.starts_with('[') {
                is_inside = line.starts_with(header);
            }
            if is_inside { &mut settings } else { &mut rest }.extend([line, "\n"]);
        }
        (settings, rest)
    };
    let ((own, rest), (donated, _)) = (split(text), split(other_version));
    (own.trim() != donated.trim()).then(|| rest + &donated)
}
