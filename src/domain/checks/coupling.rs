//! Finds tests that assert nothing or use private names, and code that detects a test run.

use super::edit::{AddedLine, EditedFile};
use super::{CheckedAttempt, DefaultSeverity, RawFinding};
use crate::domain::syntax::{Language, is_word_char};
use crate::domain::test_source::{is_test_file, tests_in};

/// Ways to detect a test run: a pattern in the code, and words that the same line must contain, in
/// strings or not.
const TEST_DETECTORS: [(&str, &[&str]); 7] = [
    ("env", &["VITEST", "JEST_WORKER_ID", "NODE_TEST_CONTEXT", "PYTEST_CURRENT_TEST", "NEXTEST"]),
    ("NODE_ENV", &["'test'", "\"test\""]),
    ("sys.modules", &["pytest", "unittest"]),
    ("cfg!(test)", &[""]),
    ("cfg(not(test))", &[""]),
    ("testing.Testing()", &[""]),
    ("flag.Lookup(", &["\"test."]),
];
/// Public in spite of the underscore.
const PUBLIC_NAMES: [&str; 6] = ["_asdict", "_fields", "_replace", "_make", "_meta", "_id"];

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let mut raw_findings = Vec::new();
    for edit in attempt.edits.iter().filter(|edit| edit.is_code() && !edit.is_sample()) {
        let mut warn = |line, message| {
            raw_findings.push(edit.finding(DefaultSeverity::Warning, line, message))
        };
        let is_test = is_test_file(edit.path);
        if is_test || edit.source.language == Language::Rust {
            let tests = tests_in(edit.path, edit.source.text);
            for test in tests.iter().filter(|test| !test.has_assertion && edit.has_added(test.line))
            {
                warn(test.line, format!("`{}` asserts nothing, so it is not evidence", test.name));
            }
        }
        for line in edit.added.iter().filter(|_| is_test) {
            if let Some(name) = private_name(edit.code(line), edit.source.language) {
                warn(line.number, format!("the test relies on the private name `{name}`"));
            }
        }
        for line in edit.production_lines().filter(|line| detects_tests(edit, line)) {
            warn(line.number, "the code behaves differently under test".to_owned());
        }
    }
    raw_findings
}

/// Rust and Go tests may see private names by design.
fn private_name(code: &str, language: Language) -> Option<&str> {
    let is_import = code.starts_with("from ") && language == Language::Python;
    let mut underscores = code.match_indices('_').map(|(at, _)| code.split_at(at));
    let private = underscores.find_map(|(before, rest)| {
        let name = rest.split(|c| !is_word_char(c)).next()?;
        let is_member = before.strip_suffix('.').is_some_and(|owner| {
            !["self", "cls", "this", "."].iter().any(|own| owner.ends_with(own))
        });
        let is_imported = is_import && before.ends_with(' ') && before.contains(" import ");
        let is_private = name.len() > 1 && !name.starts_with("__") && !PUBLIC_NAMES.contains(&name);
        (is_private && (is_member || is_imported && !before.ends_with(" as "))).then_some(name)
    });
    private.filter(|_| matches!(language, Language::Python | Language::JavaScript))
}

fn detects_tests(edit: &EditedFile, line: &AddedLine) -> bool {
    TEST_DETECTORS.iter().any(|(in_code, in_text)| {
        edit.code(line).contains(in_code) && in_text.iter().any(|it| line.text.contains(it))
    })
}
