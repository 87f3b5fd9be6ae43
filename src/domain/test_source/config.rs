//! Finds the test settings inside manifests that also hold other things.

use std::path::Path;

use serde_json::Value;

use super::Language;
use super::paths::file_name;
use super::scan::Scanned;

/// Whether this edit of a test configuration file can alter how tests run. Vite's file also builds
/// the product, so only its `test` block counts.
pub fn alters_testing(path: &Path, before: &str, after: &str) -> bool {
    let test_block = |text| {
        let source = Scanned::new(text, Language::JavaScript);
        let start = source.code.find("test:")?;
        Some(source.normalised(start..source.next_of(start, b",")))
    };
    !file_name(path).starts_with("vite.config.") || test_block(before) != test_block(after)
}

/// The manifest `text` with the test settings of `donor`, or `None` if it has those already.
pub fn with_test_settings_of(path: &Path, text: &str, donor: &str) -> Option<String> {
    match file_name(path) {
        "package.json" => with_keys_of(text, donor),
        "pyproject.toml" => with_sections_of(text, donor, "[tool.pytest"),
        "setup.cfg" => with_sections_of(text, donor, "[tool:pytest"),
        _ => None,
    }
}

fn with_keys_of(text: &str, donor: &str) -> Option<String> {
    let original: Value = serde_json::from_str(text).ok()?;
    let donor: Value = serde_json::from_str(donor).unwrap_or_default();
    let mut manifest = original.clone();
    for (parent, key) in [("", "jest"), ("", "mocha"), ("/scripts", "test")] {
        let Some(table) = manifest.pointer_mut(parent).and_then(Value::as_object_mut) else {
            continue;
        };
        match donor.pointer(parent).and_then(|table| table.get(key)) {
            Some(value) => table.insert(key.to_owned(), value.clone()),
            None => table.shift_remove(key),
        };
    }
    (manifest != original).then(|| format!("{manifest:#}\n"))
}

fn with_sections_of(text: &str, donor: &str, header: &str) -> Option<String> {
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
    let ((own, rest), (donated, _)) = (split(text), split(donor));
    (own.trim() != donated.trim()).then(|| rest + &donated)
}
