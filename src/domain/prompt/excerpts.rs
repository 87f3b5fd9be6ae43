//! The parts of a spec's own files that a task is about, beyond the criteria that it cites.

use std::cmp::Reverse;

use super::{TaskPrompt, key_words, titled};
use crate::domain::spec::{Requirement, Section, SpecFile, sections};
use crate::domain::text::path_words;
use crate::domain::text::{fenced, head_and_tail, listed};

const MAX_DESIGN_BYTES: usize = 4_000;
const MAX_SCENARIO_BYTES: usize = 3_000;
const MAX_NOTES_BYTES: usize = 2_000;

/// How plainly a task names a section.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relevance {
    ByParent,
    InDetails,
    InTitle,
    /// By its number or its anchor.
    Cited,
}

impl TaskPrompt<'_> {
    pub(super) fn excerpts(&self) -> String {
        let design = self.spec.source.design.as_ref().map(|file| self.design_sections(file));
        [self.scenarios(), design.unwrap_or_default(), self.implementation_notes()].concat()
    }

    fn design_sections(&self, file: &SpecFile) -> String {
        // A property that the task cites is in the prompt already.
        let is_property =
            |it: &Section<'_>| self.spec.properties.iter().any(|p| p.span.start == it.span.start);
        let candidates =
            sections(&file.text).into_iter().filter(|it| it.level > 1 && !is_property(it));
        let mut named: Vec<_> =
            candidates.filter_map(|it| Some((self.relevance_of(&it)?, it))).collect();
        named.sort_by_key(|(relevance, section)| (Reverse(*relevance), section.span.len()));
        let (mut quoted, mut others, mut room) =
            (Vec::<Section<'_>>::new(), Vec::new(), MAX_DESIGN_BYTES);
        for (_, section) in named {
            let overlaps = |it: &Section<'_>| {
                it.span.start < section.span.end && section.span.start < it.span.end
            };
            match room.checked_sub(section.span.len()) {
                _ if quoted.iter().any(|it| it.span.contains(&section.span.start)) => {}
                Some(left) if !quoted.iter().any(overlaps) => {
                    room = left;
                    quoted.push(section);
                }
                _ => others.push(format!("{} (line {})", section.title, section.line)),
            }
        }
        quoted.sort_by_key(|section| section.line);
        let text: String = quoted.into_iter().map(|section| &file.text[section.span]).collect();
        let mut body = if text.is_empty() { text } else { fenced(&text) + "\n\n" };
        if !others.is_empty() {
            body += &format!("Read these sections there: {}.", listed(others, 10));
        }
        titled(&format!("What {} says of it", file.path.display()), &body)
    }

    fn relevance_of(&self, section: &Section<'_>) -> Option<Relevance> {
        let (title, details) = (&self.task.description, &self.task.details);
        let mut parents = self.spec.ancestors(self.task);
        match () {
            () if [title, details].iter().any(|text| cites(text, section)) => {
                Some(Relevance::Cited)
            }
            () if names(title, section) || names_in_one_word(title, section) => {
                Some(Relevance::InTitle)
            }
            () if names(details, section) => Some(Relevance::InDetails),
            () => parents.any(|it| names(&it.description, section)).then_some(Relevance::ByParent),
        }
    }

    /// OpenSpec's tasks cite nothing, so they get the requirements that are nearest in their words.
    fn scenarios(&self) -> String {
        if !self.spec.dialect.format().leaves_requirements_uncited()
            || !self.references().is_empty()
        {
            return String::new();
        }
        let own = key_words(&self.spec.text_of(self.task));
        let text_of = |it: &Requirement| self.spec.source.file(it.file).text.get(it.span.clone());
        let mut texts: Vec<_> = self.spec.requirements.iter().filter_map(text_of).collect();
        if texts.iter().map(|text| text.len()).sum::<usize>() > MAX_SCENARIO_BYTES {
            texts.retain(|text| !key_words(text).is_disjoint(&own));
            texts.sort_by_cached_key(|text| Reverse(key_words(text).intersection(&own).count()));
        }
        let mut room = MAX_SCENARIO_BYTES;
        texts.retain(|text| room.checked_sub(text.len()).map(|left| room = left).is_some());
        let body = if texts.is_empty() { String::new() } else { fenced(&texts.join("\n\n")) };
        titled("Requirements and scenarios that may bear on it", &body)
    }

    /// cc-sdd keeps what was learned on the way at the end of the task list.
    fn implementation_notes(&self) -> String {
        const TITLE: &str = "implementation notes";
        let text = &self.spec.source.tasks.text;
        if self.spec.is_plan() || !text.to_ascii_lowercase().contains(TITLE) {
            return String::new();
        }
        let notes =
            sections(text).into_iter().find(|it| it.title.trim().eq_ignore_ascii_case(TITLE));
        let notes =
            notes.and_then(|it| text[it.span].split_once('\n')).map_or("", |it| it.1.trim());
        let body = if notes.is_empty() {
            String::new()
        } else {
            fenced(&head_and_tail(notes, MAX_NOTES_BYTES))
        };
        titled("Notes in the task list", &body)
    }
}

/// A title's number, as in `3.1`, and its words.
fn split_number(title: &str) -> (&str, &str) {
    let words = title.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    (title[..title.len() - words.len()].trim_end_matches('.'), words)
}

/// Whether `text` has `§3`, `section 3` or `design.md#the-title`.
fn cites(text: &str, section: &Section<'_>) -> bool {
    let (text, (number, _)) = (text.to_lowercase(), split_number(section.title));
    let after = |mark: &'static str| {
        let word = |rest| path_words(rest).next();
        text.split(mark).skip(1).filter_map(word)
    };
    let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_');
    let anchor: String = section.title.trim().to_lowercase().chars().filter(is_kept).collect();
    after("§").chain(after("section ")).any(|word| word == number)
        || after(".md#").any(|word| word == anchor.replace(' ', "-"))
}

/// Whether `text` has the section's title, or a file or an identifier that is in that title.
fn names(text: &str, section: &Section<'_>) -> bool {
    let (_, title) = split_number(section.title);
    let is_identifier = |word: &&str| {
        let has_hump = word
            .as_bytes()
            .windows(2)
            .any(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
        word.len() > 4 && (has_hump || word.trim_matches('_').contains(['_', '.']))
    };
    let file_name = |word| str::rsplit(word, '/').next().unwrap_or(word);
    let mut identifiers = path_words(title).map(file_name).filter(is_identifier);
    let phrase = bare_title(section);
    let is_phrase = phrase.contains(' ') || (!phrase.is_ascii() && phrase.chars().count() > 3);
    identifiers.any(|name| path_words(text).map(file_name).any(|word| word == name))
        || (is_phrase && text.to_lowercase().contains(&phrase))
}

/// A single word is too common to count in a task's details, or for a main heading.
fn names_in_one_word(title: &str, section: &Section<'_>) -> bool {
    let word = bare_title(section);
    section.level > 2 && word.len() > 3 && path_words(&title.to_lowercase()).any(|it| it == word)
}

/// A title in lower case, without its number, its emphasis or a remark after it.
fn bare_title(section: &Section<'_>) -> String {
    let (_, title) = split_number(section.title);
    let title = title.split(['(', '（', '—']).next().unwrap_or(title);
    title.replace(['`', '*'], "").trim().to_lowercase()
}
