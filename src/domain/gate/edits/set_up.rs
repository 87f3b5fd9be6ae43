//! Recognises set-up that the tests gained because the new code needs it: a method of a fake, a
//! field of a fixture, an import alias.
//!
//! A mock that hides broken code is also a line that is only added. The difference is why the old
//! tests fail: here they lack a name that both the code and the set-up have gained.

use std::collections::HashSet;
use std::path::Path;

use super::words::{WordCounts, words_in};
use super::{FileRole, TestEdits};
use crate::domain::syntax::Source;
use crate::domain::test_source::{inline_test_spans, with_inline_tests_of};

/// The set-up that an attempt added to the old tests.
pub struct AddedSetUp {
    /// The names that it shares with the new code.
    names: HashSet<String>,
    /// Whether the old tests lost nothing, and still call the code that they called.
    pub is_whole_edit: bool,
}

/// The changed code and the changed tests, on one side of the diff.
#[derive(Default)]
struct Side {
    code: WordCounts,
    tests: WordCounts,
    code_functions: HashSet<String>,
    test_functions: HashSet<String>,
}

impl Side {
    fn add_code(&mut self, path: &Path, text: &str) {
        self.code.add(path, text);
        self.code_functions.extend(functions_in(path, text));
    }

    fn add_tests(&mut self, path: &Path, text: &str, role: FileRole) {
        if role == FileRole::Inline {
            self.add_code(path, &with_inline_tests_of(path, text, ""));
            for span in inline_test_spans(&Source::new(path, text)) {
                self.add_tests(path, &text[span], FileRole::Tests);
            }
            return;
        }
        self.tests.add(path, text);
        self.test_functions.extend(functions_in(path, text));
    }
}

impl AddedSetUp {
    pub fn of(edits: &TestEdits) -> Self {
        let (mut old, mut new) = (Side::default(), Side::default());
        for diff in &edits.code {
            old.add_code(&diff.path, diff.before.as_deref().unwrap_or_default());
            new.add_code(&diff.path, diff.after.as_deref().unwrap_or_default());
        }
        for (diff, role) in &edits.touched {
            // A new file of tests is no part of the old tests' set-up.
            if diff.before.is_none() && *role == FileRole::Tests {
                continue;
            }
            let mut after = diff.after.as_deref().unwrap_or_default().to_owned();
            for test in edits.added().filter(|test| test.path == diff.path) {
                after.replace_range(test.source.span.clone(), &" ".repeat(test.source.span.len()));
            }
            old.add_tests(&diff.path, diff.before.as_deref().unwrap_or_default(), *role);
            new.add_tests(&diff.path, &after, *role);
        }

        let is_name = |word: &&str| word.len() > 2 || !word.starts_with(char::is_alphanumeric);
        let is_shared = |word: &&str| {
            new.code.count(word) > old.code.count(word)
                && (old.code.count(word) == 0 || old.tests.count(word) == 0)
        };
        let names = new.tests.beyond(&old.tests).filter(is_name).filter(is_shared);
        let is_under_test = |word: &str| {
            old.tests.count(word) > 0
                && old.code_functions.contains(word)
                && !old.test_functions.contains(word)
        };
        let is_whole_edit = old.tests.beyond(&new.tests).next().is_none()
            && !new.tests.beyond(&old.tests).any(is_under_test)
            && edits.keeps_every_assertion();
        Self { names: names.map(str::to_owned).collect(), is_whole_edit }
    }

    /// Whether a compiler's `message` is about one of the new names.
    pub fn explains_build_error(&self, message: &str) -> bool {
        words_in(message).any(|word| self.names.contains(word))
    }

    /// Whether a test that failed with `message` lacked one of the new names, and so did not get
    /// as far as a wrong result.
    pub fn explains_failure(&self, message: &str) -> bool {
        let is_assertion = |word: &str| word.starts_with("assert") || word.starts_with("expect");
        self.explains_build_error(message) && !words_in(&message.to_lowercase()).any(is_assertion)
    }
}

fn functions_in(path: &Path, text: &str) -> Vec<String> {
    Source::new(path, text).functions().map(|it| it.name().to_owned()).collect()
}
