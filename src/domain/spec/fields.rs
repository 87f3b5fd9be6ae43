//! Parses the references, dependencies and kind on one line of a task.

use super::kinds;
use super::line::before;
use super::words::{
    ALL, CLARIFICATION, DEPENDS, NOTHING, PROPERTY, Phrases, REQUIREMENT, TASK, VALIDATES,
    after_colon, folded, from_first_word, is_decoration, prefix_of, split_id, split_last_number,
};

/// Only this much of a line is searched for fields.
const MAX_LINE_BYTES: usize = 4096;
/// The limit on occurrences of one label in a line.
const MAX_LABELS: usize = 8;

const AND: Phrases = Phrases(&["and", "y", "e", "et", "und", "и", "と", "和", "及"]);
const THROUGH: Phrases = Phrases(&["-", "–", "—", "~", "〜", "～", "...", "..", "to", "through"]);
const KIND: Phrases = Phrases(&["kind"]);

/// An id, or a range of ids, that a line names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    pub first: String,
    pub last: Option<String>,
    /// An id in a field must exist. One in prose counts only if it exists.
    pub is_field: bool,
}

#[derive(Debug, Default)]
pub struct LineFields {
    pub requirements: Vec<Mention>,
    pub cites_all: bool,
    pub properties: Vec<Mention>,
    pub dependencies: Vec<Mention>,
    pub kind: Option<String>,
    pub blocked_note: Option<String>,
}

impl LineFields {
    /// Reads the `content` of a line: what follows its bullet.
    pub fn read(content: &str) -> Self {
        let mut fields = Self::default();
        if content.starts_with(CLARIFICATION) {
            return fields;
        }
        let content = &content[..content.floor_char_boundary(MAX_LINE_BYTES)];
        let has_digit = content.contains(|c: char| c.is_ascii_digit());
        if has_digit || content.contains([':', '：']) {
            let text = folded(&without_code(content));
            fields.read_requirements(&text);
            fields.read_properties(&text);
            fields.read_dependencies(&text);
            fields.read_kind(&text);
            fields.read_blocked_note(content);
            fields.read_bare_ids(content);
        }
        fields
    }

    fn read_requirements(&mut self, text: &str) {
        let validated = VALIDATES.strip(from_first_word(text)).and_then(after_colon);
        if let Some(value) = validated.filter(|value| !PROPERTY.begin(value)) {
            let is_labelled = REQUIREMENT.begin(value);
            let is_id = |it: &Mention| is_labelled || it.first.contains(['.', '-']);
            self.requirements.extend(list(value, REQUIREMENT, true).into_iter().filter(is_id));
        }
        for (head, tail) in REQUIREMENT.occurrences(text).take(MAX_LABELS) {
            match after_colon(tail).filter(|_| is_label(head)) {
                Some(value) => {
                    self.cites_all |= means_all(value);
                    self.requirements.extend(field_list(value));
                }
                None if tail.starts_with('-') => {}
                None => {
                    let value = after_colon(tail).unwrap_or(tail);
                    self.requirements.extend(list(value, REQUIREMENT, false));
                }
            }
        }
    }

    fn read_properties(&mut self, text: &str) {
        for (head, tail) in PROPERTY.occurrences(text).take(MAX_LABELS) {
            let lead = from_first_word(head);
            let is_field = lead.is_empty() || VALIDATES.begin(lead) || lead.starts_with("feature");
            let value = after_colon(tail).unwrap_or(tail).trim_start_matches(['-', '#', ' ']);
            for mut mention in list(value, PROPERTY, is_field) {
                mention.first = mention.first.trim_start_matches('P').to_owned();
                mention.last = mention.last.map(|last| last.trim_start_matches('P').to_owned());
                if mention.first.parse::<u32>().is_ok() {
                    self.properties.push(mention);
                }
            }
        }
    }

    fn read_dependencies(&mut self, text: &str) {
        for (head, tail) in DEPENDS.occurrences(text).take(MAX_LABELS) {
            let is_parenthetical = head.trim_end().ends_with(['(', '（']);
            let Some(value) = after_colon(tail).filter(|_| is_label(head)) else {
                let ids = list(after_colon(tail).unwrap_or(tail), TASK, true);
                self.dependencies.extend(ids.into_iter().filter(|_| is_parenthetical));
                continue;
            };
            let (ids, rest) = take_list(value, TASK, true);
            if !is_parenthetical && is_quoted(head, rest) {
                continue;
            }
            let is_explicit_field =
                head.ends_with('_') && text[head.len()..].starts_with("depends");
            if ids.is_empty() && is_explicit_field && !NOTHING.begin(value) {
                let names = value.split(',').map(|name| name.trim_matches(is_decoration));
                let named = |name: &str| Mention { first: name.into(), last: None, is_field: true };
                self.dependencies
                    .extend(names.filter(|it| !from_first_word(it).is_empty()).map(named));
            }
            self.dependencies.extend(ids.into_iter().filter(|id| id.is_field));
        }
    }

    fn read_kind(&mut self, text: &str) {
        for (head, tail) in KIND.occurrences(text) {
            let Some(value) = after_colon(tail) else { continue };
            let word = before(value, value.trim_start_matches(char::is_alphanumeric));
            // A bare `kind: Deployment` is part of the task's text, not a field.
            let is_bare = head.is_empty() && kinds::named(word).is_some();
            let is_emphasised = is_label(head) && head.ends_with(['_', '*']);
            if (is_bare || is_emphasised) && !is_quoted(head, &value[word.len()..]) {
                self.kind = Some(word.to_owned());
            }
        }
    }

    /// cc-sdd marks a task that its runner must pass over with `_Blocked: reason_`.
    fn read_blocked_note(&mut self, content: &str) {
        const LABEL: &str = "_blocked:";
        let Some(at) = content.to_ascii_lowercase().find(LABEL) else { return };
        let (head, note) = (&content[..at], &content[at + LABEL.len()..]);
        let is_in_code = head.matches('`').count() % 2 == 1;
        if !is_in_code && !head.ends_with(|c: char| !c.is_whitespace()) {
            self.blocked_note = Some(note.trim_matches(['_', ' ', '.']).to_owned());
        }
    }

    /// Ids that need no label, such as `FR-001` and `[US1]`.
    fn read_bare_ids(&mut self, content: &str) {
        let words = content.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '.'));
        for (id, _) in words.filter_map(split_id) {
            let prefix = prefix_of(id).trim_end_matches('-');
            if prefix.len() >= 2 && !prefix.contains(char::is_lowercase) {
                self.requirements.push(Mention { first: id.into(), last: None, is_field: false });
            }
        }
    }
}

/// `text` without code spans that contain more than an id, since a quoted field is not a field.
fn without_code(text: &str) -> String {
    let is_id = |span: &str| split_id(span).is_some_and(|(_, rest)| rest.is_empty());
    let spans = text.split('`').enumerate();
    spans.map(|(at, span)| if at % 2 == 0 || is_id(span) { span } else { "…" }).collect()
}

/// Whether a word after `head` is a label: it begins the line, an emphasis or a parenthesis.
fn is_label(head: &str) -> bool {
    // Labels such as 対応要件 and "Related requirements" have a word in front.
    let lead = head.trim_end_matches(|c: char| c.is_alphabetic() && !c.is_ascii());
    let lead = ["related ", "covered "].iter().find_map(|it| lead.strip_suffix(it)).unwrap_or(lead);
    let is_in_name = lead.strip_suffix('_').is_some_and(|it| it.ends_with(char::is_alphanumeric));
    from_first_word(lead).is_empty() || (lead.ends_with(['_', '*', '(', '（']) && !is_in_name)
}

/// Whether a field between `head` and `rest` is only mentioned inside a sentence.
fn is_quoted(head: &str, rest: &str) -> bool {
    let rest = rest.strip_prefix(['_', '*']).unwrap_or(rest).trim_start();
    !from_first_word(head).is_empty() && rest.starts_with(char::is_alphabetic)
}

/// "All" and "All requirements", but not "All write operations".
fn means_all(value: &str) -> bool {
    ALL.strip(value).is_some_and(|rest| {
        let rest = rest.trim_start_matches([' ', 'の']);
        let rest = ["the ", "los ", "os ", "les "]
            .iter()
            .find_map(|it| rest.strip_prefix(it))
            .unwrap_or(rest);
        !rest.starts_with(char::is_alphabetic) || REQUIREMENT.begin(rest)
    })
}

/// The ids of a requirements field, which may have remarks between them.
fn field_list(value: &str) -> Vec<Mention> {
    let (mut mentions, mut rest) = take_list(value, REQUIREMENT, true);
    while let Some(next) = rest.find([' ', ',', '、']).map(|at| &rest[at..]) {
        let follows_comma = next.starts_with([',', '、']);
        let next = next.trim_start_matches([' ', ',', '、']);
        let (more, after) = take_list(next, REQUIREMENT, false);
        let is_id = |it: &Mention| follows_comma || it.first.contains(['.', '-']);
        mentions.extend(more.into_iter().filter(is_id));
        rest = after;
    }
    mentions
}

fn list(text: &str, noun: Phrases, is_field: bool) -> Vec<Mention> {
    take_list(text, noun, is_field).0
}

/// The ids that `text` begins with, each perhaps after a `noun`, and what follows them.
fn take_list(text: &str, noun: Phrases, is_field: bool) -> (Vec<Mention>, &str) {
    let mut mentions = Vec::new();
    let mut rest = text;
    while let Some((first, after)) = take_id(rest, noun) {
        let range_end = THROUGH.strip(after.trim_start()).and_then(|end| take_id(end, noun));
        let (last, after) = range_end.map_or((None, after), |(last, after)| (Some(last), after));
        let after = skip_remark(after.trim_start_matches(['系', ']']).trim_start());
        let is_joined = AND.strip(after).is_some_and(|next| take_id(next, noun).is_some());
        // "3 new packages" and "GA4 integration" are prose.
        let is_prose = after.starts_with(|c: char| c.is_ascii_alphabetic())
            && !is_joined
            && !first.contains(['.', '-'])
            && first.len() < 4;
        mentions.push(Mention { first, last, is_field: is_field && !is_prose });
        rest = after.trim_start_matches([',', ';', '&', '/', '+', '、', '，', '；', '・', ' ']);
        rest = AND.strip(rest).filter(|next| take_id(next, noun).is_some()).unwrap_or(rest);
    }
    (mentions, rest)
}

fn take_id(text: &str, noun: Phrases) -> Option<(String, &str)> {
    let text = text.trim_start_matches(|c| is_decoration(c) || matches!(c, '[' | '#'));
    let named = noun.strip(text).filter(|rest| !rest.starts_with('-'));
    let named = named.map(|rest| after_colon(rest).unwrap_or(rest).trim_start_matches(['.', ' ']));
    let (id, rest) = named.and_then(split_id).or_else(|| split_id(text))?;
    let rest = [".x", ".*"].iter().find_map(|whole| rest.strip_prefix(whole)).unwrap_or(rest);
    let prefix = prefix_of(id);
    (!rest.starts_with('%')).then(|| (prefix.to_uppercase() + &id[prefix.len()..], rest))
}

fn skip_remark(text: &str) -> &str {
    let remark = text.strip_prefix(['(', '（']).and_then(|inside| inside.split_once([')', '）']));
    remark.map_or(text, |(_, after)| after.trim_start())
}

impl Mention {
    /// The ids from the first to the last, if they differ only in their last number.
    pub fn expanded(&self, most: usize) -> Option<Vec<String>> {
        let (stem, from) = split_last_number(&self.first)?;
        let (last_stem, to) = split_last_number(self.last.as_ref()?)?;
        let digits = self.first.len() - stem.len();
        let count = usize::try_from(to.checked_sub(from)?).ok()?;
        (stem.ends_with(last_stem) && count < most)
            .then(|| (from..=to).map(|number| format!("{stem}{number:0digits$}")).collect())
    }

    /// The ids as they are written.
    pub fn ends(&self) -> Vec<String> {
        [&self.first].into_iter().chain(&self.last).cloned().collect()
    }
}
