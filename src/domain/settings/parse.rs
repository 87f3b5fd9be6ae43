//! Parses a configuration file into settings, or into a diagnostic for each error.

use std::collections::BTreeSet;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toml::de::DeTable;

use super::fault::{ConfigError, ConfigErrorCode};
use super::model::Settings;
use super::reader::ConfigReader;
use super::rules;
use crate::domain::diagnostic::{Diagnostic, Level};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::text::{counted, one_line};

/// A longer file is refused, so a caller need read only one byte more than this.
pub const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_DIAGNOSTICS: usize = 100;
const MAX_LINE_CHARS: usize = 200;
const MAX_HINT_CHARS: usize = 400;

/// Parses the settings in `bytes`. The `[supervisor]` table is returned as an `S`, since its types
/// are outside the domain. `file` is the name to use in diagnostics.
pub fn parse<S: DeserializeOwned>(file: &Path, bytes: &[u8]) -> Result<(Settings, S)> {
    let text = decode(bytes).map_err(|fault| {
        let readable = String::from_utf8_lossy(bytes.get(..fault.at).unwrap_or_default());
        invalid(file, &SourceLines::of(&readable), vec![fault])
    })?;
    let mut lines = SourceLines::of(&text);
    let (root, syntax_errors) = DeTable::parse_recoverable(&text);
    let (mut values, mut value_faults) = ConfigReader::read(&text, root.get_ref());

    let supervisor = values.remove("supervisor").unwrap_or_else(|| json!({}));
    let settings = typed(values.into())?;
    value_faults.extend(rules::faults(root.get_ref(), &settings));

    // On a line with a syntax error, any further errors follow from the first.
    let mut broken_lines = BTreeSet::new();
    let mut faults: Vec<ConfigError> =
        syntax_errors.iter().map(|error| syntax_error(error, &lines, root.get_ref())).collect();
    faults.retain(|fault| broken_lines.insert(lines.number_at(fault.at)));
    lines.secrets.extend(value_faults.iter().filter(|f| f.is_secret).map(|fault| fault.at));
    value_faults.retain(|fault| !broken_lines.contains(&lines.number_at(fault.at)));
    faults.append(&mut value_faults);

    if faults.is_empty() {
        Ok((settings, typed(supervisor)?))
    } else {
        Err(invalid(file, &lines, faults))
    }
}

fn typed<T: DeserializeOwned>(checked: Value) -> Result<T> {
    T::deserialize(&checked).map_err(|error| {
        Error::internal(format!("a validated setting cannot be deserialised: {error}"))
    })
}

/// UTF-8, or UTF-16 with a byte order mark, as Windows PowerShell writes it.
fn decode(bytes: &[u8]) -> Result<String, ConfigError> {
    let not_text = |at, message| {
        ConfigError::new(ConfigErrorCode::NotText, at, message, "Save the file as UTF-8.")
    };
    let utf16 = |bytes: &[u8], unit_of: fn([u8; 2]) -> u16| {
        let (pairs, odd_byte) = bytes.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit_of).collect();
        let text = String::from_utf16(&units).ok().filter(|_| odd_byte.is_empty());
        text.ok_or_else(|| not_text(0, "the file begins as UTF-16, but is not valid UTF-16"))
    };
    match bytes {
        _ if bytes.len() > MAX_FILE_BYTES => {
            let hint = "Check that this is the configuration file.";
            Err(ConfigError::new(
                ConfigErrorCode::NotText,
                0,
                "the file is over the limit of 1 MiB",
                hint,
            ))
        }
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Err(not_text(0, "the file is UTF-32")),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0, 1..=127, 0, ..] | [1..=127, 0, _, 0, ..] => {
            Err(not_text(0, "the file seems to be UTF-16 without a byte order mark"))
        }
        _ => match str::from_utf8(bytes) {
            Ok(text) => Ok(text.strip_prefix('\u{feff}').unwrap_or(text).to_owned()),
            Err(error) => Err(not_text(error.valid_up_to(), "this line is not valid UTF-8")),
        },
    }
}

fn syntax_error(error: &toml::de::Error, lines: &SourceLines, root: &DeTable) -> ConfigError {
    let span = error.span().unwrap_or_default();
    let at = span.start;
    if error.message() != "duplicate key" {
        let message = format!("this is not valid TOML: {}", error.message());
        let hint = "Write key = value or [table], with strings in quotes and every bracket closed.";
        return ConfigError::new(
            ConfigErrorCode::Syntax,
            at,
            one_line(&message, MAX_LINE_CHARS),
            hint,
        );
    }
    let written = lines.text.get(span).unwrap_or_default().trim_matches(['"', '\'']);
    let name = one_line(written, MAX_LINE_CHARS);
    let child = || root.get("supervisor")?.get_ref().get("child")?.get_ref().get(written);
    if child().is_some() {
        let message = format!("the child `{name}` is configured twice");
        ConfigError::new(
            ConfigErrorCode::DuplicateChild,
            at,
            message,
            "Merge the two tables into one.",
        )
    } else {
        let hint = "Keep one of the two, or merge them.";
        ConfigError::new(
            ConfigErrorCode::DuplicateKey,
            at,
            format!("`{name}` is given twice"),
            hint,
        )
    }
}

fn invalid(file: &Path, lines: &SourceLines, mut faults: Vec<ConfigError>) -> Error {
    faults.sort_by_key(|fault| fault.at);
    let count = faults.len();
    let diagnostic = |fault: ConfigError| Diagnostic {
        severity: Level::Error,
        code: fault.code.to_string(),
        file: file.to_owned(),
        line: lines.number_at(fault.at),
        source_line: lines.shown_at(fault.at),
        message: fault.message,
        hint: one_line(&fault.hint, MAX_HINT_CHARS),
    };
    let diagnostics: Vec<_> = faults.into_iter().take(MAX_DIAGNOSTICS).map(diagnostic).collect();

    let file = file.display();
    let (message, hint) = match diagnostics.as_slice() {
        [only] => (format!("{file}:{}: {}", only.line, only.message), only.hint.clone()),
        listed => {
            let cut = if count > listed.len() { ", of which the first are listed" } else { "" };
            let message = format!("{file} has {}{cut}", counted(count, "error"));
            (message, "Fix the listed lines, then run the command again.".to_owned())
        }
    };
    Error::new(ErrorCode::InvalidConfig, message, hint).with_diagnostics(diagnostics)
}

struct SourceLines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    /// The offsets of values that must be hidden.
    secrets: BTreeSet<usize>,
}

impl<'a> SourceLines<'a> {
    fn of(text: &'a str) -> Self {
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { text, starts: [0].into_iter().chain(later).collect(), secrets: BTreeSet::new() }
    }

    /// Counted from 1.
    fn number_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset)
    }

    /// The line that holds `offset`, up to the first secret in it.
    fn shown_at(&self, offset: usize) -> String {
        let number = self.number_at(offset);
        let start = self.starts.get(number - 1).copied().unwrap_or_default();
        let end = self.starts.get(number).copied().unwrap_or(self.text.len());
        let secret = self.secrets.range(start..end).next();
        let shown = self.text.get(start..secret.copied().unwrap_or(end)).unwrap_or_default();
        let ellipsis = if secret.is_some() { "…" } else { "" };
        one_line(&format!("{shown}{ellipsis}"), MAX_LINE_CHARS)
    }
}
