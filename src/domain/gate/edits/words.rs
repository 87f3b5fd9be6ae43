//! Counts the words of code, to tell what an edit added and what it took away.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::domain::syntax::Source;

/// A name or a number. A sigil counts too, since `@` or `~` may be a whole import alias.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[@~#]\w*|\d+\.\d+|\w+").expect("a valid pattern"));

pub fn words_in(text: &str) -> impl Iterator<Item = &str> {
    WORD.find_iter(text).map(|word| word.as_str())
}

/// How often each word occurs.
#[derive(Debug, Default)]
pub struct WordCounts(HashMap<String, usize>);

impl WordCounts {
    /// The words of `code`, which is all or part of the file at `path`, outside its comments.
    pub fn of(path: &Path, code: &str) -> Self {
        let mut counts = Self::default();
        counts.add(path, code);
        counts
    }

    pub fn add(&mut self, path: &Path, code: &str) {
        for word in words_in(&Source::new(path, code).without_comments()) {
            *self.0.entry(word.to_owned()).or_default() += 1;
        }
    }

    pub fn count(&self, word: &str) -> usize {
        self.0.get(word).copied().unwrap_or_default()
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The words that occur more often here than in `other`.
    pub fn beyond<'w>(&'w self, other: &'w Self) -> impl Iterator<Item = &'w str> {
        let words = self.0.iter().filter(|(word, count)| **count > other.count(word));
        words.map(|(word, _)| word.as_str())
    }
}
