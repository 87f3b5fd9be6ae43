//! The YAML at the top of a markdown file.
//!
//! Each top-level key is parsed by itself. Tools write values such as `@name` that are not YAML,
//! and one of those must not hide the other keys.

use std::ops::Range;

use yaml_rust2::Yaml;

use super::Passage;
use crate::domain::spec::line::{SpecLine, before, split_heading};
use crate::domain::yaml::yaml;

#[derive(Default)]
pub struct FrontMatter<'a> {
    /// The lines of each key.
    entries: Vec<Vec<SpecLine<'a>>>,
    /// How many lines of the file come before its text.
    pub length: usize,
}

impl<'a> FrontMatter<'a> {
    /// An empty one if the file of these `lines` has none.
    pub fn of(lines: &[SpecLine<'a>]) -> Self {
        let is_dashes = |line: &SpecLine<'_>| line.text.trim_end() == "---";
        let is_title = |line: &SpecLine<'_>| line.is_blank() || split_heading(line.text).is_some();
        let first =
            lines.iter().position(|line| !is_title(line)).filter(|at| is_dashes(&lines[*at]));
        let inside =
            first.and_then(|at| Some(at + 1..at + 1 + lines[at + 1..].iter().position(is_dashes)?));
        // Under a title, dashes are more often a rule.
        let has_key = |it: &Range<usize>| {
            lines[it.clone()]
                .iter()
                .find(|it| !it.is_blank())
                .is_some_and(|it| key_of(it).is_some() || it.start < 8)
        };
        inside.filter(has_key).map_or_else(Self::default, |it| Self {
            length: it.end + 1,
            ..Self::of_yaml(&lines[it])
        })
    }

    /// The keys of a file that is all YAML.
    pub fn of_yaml(lines: &[SpecLine<'a>]) -> Self {
        let entries = lines.chunk_by(|_, next| key_of(next).is_none()).map(<[_]>::to_vec);
        Self { entries: entries.collect(), length: lines.len() }
    }

    fn entry(&self, key: &str) -> Option<&[SpecLine<'a>]> {
        let is_named = |it: &&Vec<_>| key_of(&it[0]).is_some_and(|it| it.eq_ignore_ascii_case(key));
        self.entries.iter().rfind(is_named).map(Vec::as_slice)
    }

    /// The line that has `key`.
    pub fn line(&self, key: &str) -> Option<SpecLine<'a>> {
        self.entry(key).map(|lines| lines[0])
    }

    pub fn value(&self, key: &str) -> Yaml {
        let lines = self.entry(key).unwrap_or_default();
        let text: String = lines.iter().flat_map(|line| [line.text, "\n"]).collect();
        let parsed = yaml(&text).and_then(|it| it.into_hash()?.into_iter().next());
        let as_written = || Some(Yaml::String(value_on(lines.first()?).1.to_owned()));
        parsed.map(|(_, value)| value).or_else(as_written).unwrap_or(Yaml::Null)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        scalar(&self.value(key)).filter(|text| !text.is_empty())
    }

    /// The items of a list; a single value counts as one.
    pub fn list(&self, key: &str) -> Vec<String> {
        items(&self.value(key))
    }

    /// The items of the list `inner` under `key`.
    pub fn passages(&self, key: &str, inner: &str) -> Vec<Passage> {
        let lines = self.entry(key).unwrap_or_default();
        let Some((first, last)) = lines.first().zip(lines.last()) else { return Vec::new() };
        let passage = |text| Passage { text, span: first.start..last.range().end };
        items(&self.value(key)[inner]).into_iter().map(passage).collect()
    }
}

fn key_of<'a>(line: &SpecLine<'a>) -> Option<&'a str> {
    let key = line.text.split_once(':')?.0.trim_end();
    let is_word = key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    (is_word && key.starts_with(char::is_alphanumeric)).then_some(key)
}

/// The value in a line `key: value`, without its quotes or a comment, and its bytes in the file.
pub fn value_on<'a>(line: &SpecLine<'a>) -> (Range<usize>, &'a str) {
    let written = line.text.split_once(':').map_or("", |(_, value)| value).trim_start();
    let (rest, value) = match written.chars().next() {
        Some(quote @ ('"' | '\'')) => (&written[1..], written[1..].split(quote).next()),
        _ => (written, written.split(" #").next().map(str::trim_end)),
    };
    let (start, value) = (line.start + before(line.text, rest).len(), value.unwrap_or_default());
    (start..start + value.len(), value)
}

fn scalar(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.trim().to_owned()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(value) => Some(value.to_string()),
        _ => None,
    }
}

pub fn items(value: &Yaml) -> Vec<String> {
    let items = value.as_vec().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(scalar).filter(|text| !text.is_empty()).collect()
}
