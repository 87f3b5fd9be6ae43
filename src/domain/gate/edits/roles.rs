//! What part a changed file has in testing.

use std::path::PathBuf;

use crate::domain::change::{ChangeKind, FileDiff};
use crate::domain::syntax::Source;
use crate::domain::test_source::{self, FileOwner, FileOwners};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileRole {
    Tests,
    /// A snapshot, fixture or helper.
    Support,
    /// Test configuration, which affects tests that do not import it.
    Configuration,
    /// A source file whose inline tests changed.
    Inline,
    /// A manifest whose test settings changed.
    Manifest,
}

impl FileRole {
    /// `None` for a change to the product alone.
    pub fn of(diff: &FileDiff, scripts: &[PathBuf], owners: &FileOwners) -> Option<Self> {
        let path = diff.path.as_path();
        let before = diff.before.as_deref().unwrap_or_default();
        let after = diff.after.as_deref().unwrap_or_default();
        if test_source::is_test_file(path) || scripts.contains(&diff.path) {
            return Some(Self::Tests);
        }
        if test_source::is_test_config(path) {
            return test_source::alters_testing(path, before, after).then_some(Self::Configuration);
        }
        if test_source::is_test_support(path) || owners.of(path) == FileOwner::Tests {
            let is_loaded_implicitly = (path.ends_with("__init__.py") && !after.trim().is_empty())
                || path.iter().any(|part| part == "__mocks__");
            return Some(if is_loaded_implicitly { Self::Configuration } else { Self::Support });
        }
        if test_source::alters_inline_tests(&Source::new(path, before), &Source::new(path, after)) {
            return Some(Self::Inline);
        }
        let settings = test_source::with_test_settings_of(path, after, before);
        (diff.kind != ChangeKind::Deleted && settings.is_some()).then_some(Self::Manifest)
    }
}
