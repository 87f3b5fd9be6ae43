//! A JSON file whose values know their bytes, so that one can change and no other.

use std::ops::Range;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::Passage;
use crate::domain::spec::line::{LineRole, SpecLine, lines};
use crate::domain::spec::problem::{Problem, Problems};

/// Comments and trailing commas are what people leave in a file that they edit by hand.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct JsonFile<'a> {
    text: &'a str,
    lines: Vec<SpecLine<'a>>,
    /// The length of a byte order mark, which the parser is not given.
    offset: usize,
    root: Result<Option<Value<'a>>, (usize, String)>,
}

/// One value of a file, or the lack of one.
#[derive(Clone, Copy)]
pub struct JsonValue<'f, 'a> {
    file: &'f JsonFile<'a>,
    value: Option<&'f Value<'a>>,
}

impl<'a> JsonFile<'a> {
    pub fn parse(text: &'a str) -> Self {
        let json = text.strip_prefix('\u{feff}').unwrap_or(text);
        let offset = text.len() - json.len();
        let root = parse_to_ast(json, &CollectOptions::default(), &SYNTAX)
            .map(|parsed| parsed.value)
            .map_err(|error| (offset + error.range().start, error.kind().to_string()));
        Self { text, lines: lines(text).collect(), offset, root }
    }

    /// Reports the fault, if the file is not JSON.
    pub fn check(&self, problems: &mut Problems<'_>) {
        if let Err((at, cause)) = &self.root {
            problems.add(&self.line_at(*at), Problem::InvalidJson(cause.clone()));
        }
    }

    pub fn root(&self) -> JsonValue<'_, 'a> {
        JsonValue { file: self, value: self.root.as_ref().ok().and_then(Option::as_ref) }
    }

    fn line_at(&self, offset: usize) -> SpecLine<'a> {
        let before = &self.lines[..self.lines.partition_point(|line| line.start <= offset)];
        let none = SpecLine { number: 1, start: 0, text: "", role: LineRole::Prose };
        before.last().copied().unwrap_or(none)
    }
}

impl<'f, 'a> JsonValue<'f, 'a> {
    fn inner(self, value: &'f Value<'a>) -> Self {
        Self { value: Some(value), ..self }
    }

    pub fn exists(self) -> bool {
        self.value.is_some_and(|value| value.as_null_keyword().is_none())
    }

    pub fn is_list(self) -> bool {
        self.value.is_some_and(|value| value.as_array().is_some())
    }

    pub fn is_object(self) -> bool {
        self.value.is_some_and(|value| value.as_object().is_some())
    }

    pub fn members(self) -> impl DoubleEndedIterator<Item = (&'f str, Self)> {
        let members =
            self.value.and_then(Value::as_object).into_iter().flat_map(|it| &it.properties);
        members.map(move |member| (member.name.as_str(), self.inner(&member.value)))
    }

    /// The member `key`, in camel or in snake case. Of two, the last counts, as in JavaScript.
    pub fn get(self, key: &str) -> Self {
        let is_named = |(name, _): &(&str, Self)| {
            name.bytes()
                .filter(|it| *it != b'_')
                .map(|it| it.to_ascii_lowercase())
                .eq(key.bytes().map(|it| it.to_ascii_lowercase()))
        };
        self.members().rfind(is_named).map_or(Self { value: None, ..self }, |(_, value)| value)
    }

    /// The first of these members that it has.
    pub fn first_of(self, keys: &[&str]) -> Self {
        keys.iter()
            .map(|key| self.get(key))
            .find(|it| it.exists())
            .unwrap_or(Self { value: None, ..self })
    }

    /// The elements of a list; any other value counts as one.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let single = self.value.filter(|_| self.exists()).map(std::slice::from_ref);
        let list = self.value.and_then(Value::as_array).map(|it| it.elements.as_slice());
        list.or(single).into_iter().flatten().map(move |value| self.inner(value))
    }

    /// A string, a number or a boolean as text, unless that is blank.
    pub fn text(self) -> Option<String> {
        let text = match self.value? {
            Value::StringLit(string) => string.value.trim(),
            Value::NumberLit(_) | Value::BooleanLit(_) => self.written(),
            _ => "",
        };
        (!text.is_empty()).then(|| text.to_owned())
    }

    pub fn texts(self) -> impl Iterator<Item = String> {
        self.elements().filter_map(Self::text)
    }

    /// Its elements as passages. Of an object, the words are in its `description` or the like.
    pub fn passages(self) -> Vec<Passage> {
        let passage = |it: Self| {
            let text =
                it.text().or_else(|| it.first_of(&["description", "text", "criterion"]).text())?;
            Some(Passage { text, span: it.span() })
        };
        self.elements().filter_map(passage).collect()
    }

    /// The members `keys` as paragraphs, each after its label.
    pub fn paragraphs(self, keys: &[(&str, &str)]) -> String {
        let paragraph = |(key, label): &(&str, &str)| {
            let texts: Vec<_> = self.get(key).texts().collect();
            (!texts.is_empty()).then(|| format!("{label}{}", texts.join("\n")))
        };
        keys.iter().filter_map(paragraph).collect::<Vec<_>>().join("\n\n")
    }

    pub fn span(self) -> Range<usize> {
        let range = self.value.map_or(0..0, |value| value.start()..value.end());
        self.file.offset + range.start..self.file.offset + range.end
    }

    /// Its bytes, with any quotes.
    pub fn written(self) -> &'a str {
        &self.file.text[self.span()]
    }

    pub fn line(self) -> SpecLine<'a> {
        self.file.line_at(self.span().start)
    }
}
