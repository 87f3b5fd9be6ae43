//! Errors in a configuration file.

use std::fmt;

/// The number is the stable part of a code such as `E0004`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConfigErrorCode {
    Syntax = 1,
    NotText = 2,
    DuplicateKey = 3,
    UnknownKey = 4,
    WrongType = 5,
    UnknownWord = 6,
    OutOfRange = 7,
    Duration = 8,
    Size = 9,
    Command = 10,
    Glob = 11,
    Url = 12,
    Path = 13,
    Address = 14,
    Header = 15,
    MissingKey = 16,
    SharedFile = 17,
    UnknownChild = 18,
    Strategy = 19,
    Restart = 20,
    Shutdown = 21,
    DuplicateChild = 22,
    RestartLimits = 23,
    Template = 24,
}

impl fmt::Display for ConfigErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "E{:04}", *self as u8)
    }
}

#[derive(Debug)]
pub struct ConfigError {
    pub code: ConfigErrorCode,
    /// The byte offset in the file.
    pub at: usize,
    pub message: String,
    pub hint: String,
    /// The value may be a secret, so the line must be hidden from `at` onward.
    pub is_secret: bool,
}

impl ConfigError {
    pub fn new(
        code: ConfigErrorCode,
        at: usize,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self { code, at, message: message.into(), hint: hint.into(), is_secret: false }
    }
}

/// The candidate that `found` is most likely a typo of.
pub fn nearest<'a>(found: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MIN_SIMILARITY: f64 = 0.8;
    let found: String = found.chars().take(64).collect::<String>().to_lowercase().replace('-', "_");
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&found, candidate), candidate))
        .filter(|(likeness, _)| *likeness >= MIN_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
