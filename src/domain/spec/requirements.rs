//! Reads requirements and their criteria.

use std::collections::HashMap;
use std::ops::Range;

use super::checkbox::Checkbox;
use super::label::Label;
use super::line::{LineRole, SpecLine, ordinal, split_bullet, split_heading};
use super::model::{Criterion, Requirement};
use super::words::{
    CRITERIA, Phrases, REQUIREMENT, USER_STORY, after_colon, from_first_word, is_decoration,
    prefix_of, split_id,
};
use crate::domain::text::plain;

const STORY_HEADING: Phrases = Phrases(&["user story", "story"]);
const SCENARIO: Phrases = Phrases(&["scenario"]);
const QUALITY: Phrases = Phrases(&["non-functional", "nonfunctional", "非機能", "非功能"]);

/// The requirements in `lines`, which are those of the spec's file with the index `file`.
pub fn read(lines: &[SpecLine<'_>], file: usize) -> Vec<Requirement> {
    let is_named =
        |line: &SpecLine<'_>| RequirementHeading::of(line).is_some_and(|title| title.is_named);
    let mut reader = RequirementsParser {
        file,
        has_named: lines.iter().any(is_named),
        ..RequirementsParser::default()
    };
    for line in lines {
        reader.take(line);
    }
    reader.close_section();
    reader.requirements
}

/// A heading that opens a requirement.
struct RequirementHeading {
    id: String,
    text: String,
    /// Whether it says "Requirement", as opposed to having only a number.
    is_named: bool,
}

impl RequirementHeading {
    fn of(line: &SpecLine<'_>) -> Option<Self> {
        let heading = match line.role {
            LineRole::Heading(_) => split_heading(line.text.trim())?.1,
            LineRole::Prose if line.text.starts_with("**") => line.text,
            _ => return None,
        };
        let words = from_first_word(heading);
        let numbered = |prefix: &str, tail: &str| {
            let (id, text) = split_id(tail.trim_start_matches([' ', '#']))?;
            Some(Self {
                id: format!("{prefix}{id}"),
                text: tidy(text),
                is_named: prefix.is_empty(),
            })
        };
        if let Some(title) = REQUIREMENT.strip(words).and_then(|tail| numbered("", tail)) {
            return Some(title);
        }
        if line.role == LineRole::Prose {
            return None;
        }
        // OpenSpec names its requirements, and does not number them.
        if let Some(name) = words.strip_prefix("Requirement:").map(tidy) {
            return Some(Self { id: name.clone(), text: name, is_named: true });
        }
        let story = STORY_HEADING.strip(words).and_then(|tail| numbered("US", tail));
        let quality = QUALITY.strip(words).and_then(|tail| REQUIREMENT.strip(tail.trim_start()));
        story.or(quality.and_then(|tail| numbered("NFR-", tail))).or_else(|| {
            let label = Label::read(heading);
            Some(Self { id: label.id?.text.into(), text: tidy(&label.title), is_named: false })
        })
    }
}

/// The requirement being parsed, with the lines read under its heading so far.
struct RequirementSection<'a> {
    level: u8,
    requirement: usize,
    lines: Vec<SpecLine<'a>>,
}

#[derive(Default)]
struct RequirementsParser<'a> {
    file: usize,
    has_named: bool,
    requirements: Vec<Requirement>,
    by_id: HashMap<String, usize>,
    section: Option<RequirementSection<'a>>,
    /// The last heading's words, which a group of bare criteria is named after.
    heading: &'a str,
    /// The requirement that the last line belonged to, for continuation lines.
    wrapping: Option<usize>,
}

impl<'a> RequirementsParser<'a> {
    fn take(&mut self, line: &SpecLine<'a>) {
        let level = if let LineRole::Heading(level) = line.role { Some(level) } else { None };
        if level.is_some() {
            self.heading = line.content();
        }
        let is_entry = |it: &RequirementHeading| {
            it.is_named || !self.has_named || !prefix_of(&it.id).is_empty()
        };
        if let Some(title) = RequirementHeading::of(line).filter(is_entry) {
            self.close_section();
            let requirement = self.add(title.id, title.text, line.range());
            self.section =
                Some(RequirementSection { level: level.unwrap_or(3), requirement, lines: vec![] });
            return;
        }
        let is_criteria = CRITERIA.begin(from_first_word(line.content()));
        if self
            .section
            .as_ref()
            .zip(level)
            .is_some_and(|(it, level)| level <= it.level && !is_criteria)
        {
            self.close_section();
        }
        let wrapping = self.wrapping.take();
        if line.role == LineRole::Prose && self.take_entry(line) {
            return;
        }
        if let Some(section) = &mut self.section {
            section.lines.push(*line);
        } else if let Some(at) = wrapping.filter(|_| is_wrapped(line) || is_sub_item(line)) {
            let requirement = &mut self.requirements[at];
            match requirement.acceptance_criteria.last_mut() {
                Some(last) => {
                    append(&mut last.text, line.content());
                    last.span.end = line.range().end;
                }
                None => append(&mut requirement.user_story, line.content()),
            }
            requirement.span.end = line.range().end;
            self.wrapping = wrapping;
        }
    }

    /// Takes a line that carries its own id: `- **FR-001**: ...`, `| FR-1 | ... |`, `2.1 WHEN ...`.
    fn take_entry(&mut self, line: &SpecLine<'_>) -> bool {
        let label = Label::read(unboxed(line).trim_start_matches(['|', ' ']));
        let Some(id) = label.id else { return false };
        let group = id.text.rsplit_once('.').map(|(group, _)| group);
        let is_prefixed = !prefix_of(id.text).is_empty();
        let current = self.section.as_ref().map(|it| self.requirements[it.requirement].id.as_str());
        let is_row = line.text.starts_with('|');
        let is_sure = id.is_certain || (is_prefixed && (is_row || id.text.contains("R-")));
        if !is_sure || (current.is_some() && (group == current || !is_prefixed)) {
            return false;
        }
        let text = tidy(label.title.trim_matches(['|', ' ']));
        let at = match group {
            _ if is_prefixed && self.by_id.contains_key(id.text) => return false,
            _ if is_prefixed => self.add(id.text.into(), text, line.range()),
            Some(group) if !self.has_named && !is_row => {
                let known = self.by_id.get(group).copied();
                let at = known
                    .unwrap_or_else(|| self.add(group.into(), tidy(self.heading), line.range()));
                let requirement = &mut self.requirements[at];
                requirement.acceptance_criteria.push(Criterion {
                    id: id.text.into(),
                    text,
                    span: line.range(),
                });
                requirement.span.end = line.range().end;
                at
            }
            _ => return false,
        };
        self.wrapping = Some(at);
        true
    }

    fn add(&mut self, id: String, user_story: String, span: Range<usize>) -> usize {
        let at = self.requirements.len();
        self.by_id.entry(id.clone()).or_insert(at);
        let (acceptance_criteria, file) = (Vec::new(), self.file);
        self.requirements.push(Requirement { id, user_story, acceptance_criteria, file, span });
        at
    }

    fn close_section(&mut self) {
        let Some(RequirementSection { requirement, lines, .. }) = self.section.take() else {
            return;
        };
        let requirement = &mut self.requirements[requirement];
        if let Some(last) = lines.iter().rfind(|line| !line.is_blank() && !line.is_rule()) {
            requirement.span.end = last.range().end;
        }
        let prose: Vec<SpecLine<'_>> =
            lines.into_iter().filter(|line| !line.is_literal()).collect();
        if let Some(story) = story_of(&prose) {
            requirement.user_story = story;
        }
        requirement.acceptance_criteria = criteria_of(&requirement.id, &prose);
    }
}

/// The paragraph labelled as the user story; failing that, one that the section begins with.
fn story_of(lines: &[SpecLine<'_>]) -> Option<String> {
    let story = |line: &SpecLine<'_>| {
        let tail = USER_STORY.strip(from_first_word(line.content()))?;
        after_colon(tail).or(from_first_word(tail).is_empty().then_some("")).map(tidy)
    };
    let labelled = lines.iter().enumerate().find_map(|(at, line)| Some((at + 1, story(line)?)));
    let (from, mut text) = labelled.unwrap_or_default();
    let rest = lines[from..].iter().skip_while(|line| text.is_empty() && line.is_blank());
    let is_story =
        |line: &&SpecLine<'_>| is_wrapped(line) && (from > 0 || !line.text.starts_with("**"));
    let paragraph: Vec<&str> = rest.take_while(is_story).map(SpecLine::content).collect();
    paragraph.into_iter().for_each(|line| append(&mut text, line));
    (!text.is_empty()).then_some(text)
}

/// The criteria of requirement `id`: its scenarios, or its numbered items, or else its bullets.
fn criteria_of(id: &str, lines: &[SpecLine<'_>]) -> Vec<Criterion> {
    let caption = lines.iter().position(|line| CRITERIA.begin(from_first_word(line.content())));
    let lines = &lines[caption.map_or(0, |at| at + 1)..];
    let form =
        lines.iter().filter_map(|line| Some((CriterionForm::of(id, line)?.0, line.indent()))).min();
    let Some((form, column)) = form else { return Vec::new() };

    let mut criteria: Vec<Criterion> = Vec::new();
    let (mut number, mut is_open) = (0_u32, false);
    for line in lines.iter().filter(|line| !line.is_blank()) {
        match CriterionForm::of(id, line).filter(|it| it.0 == form && line.indent() <= column + 1) {
            Some((_, written, text)) => {
                let next = number.saturating_add(1);
                number = written.and_then(|it| it.parse().ok()).unwrap_or(next).max(next);
                let id = match written {
                    Some(written) if form == CriterionForm::Dotted => format!("{id}.{written}"),
                    _ => format!("{id}.{number}"),
                };
                criteria.push(Criterion { id, text: plain(text.trim()), span: line.range() });
                is_open = true;
            }
            None => {
                let is_inside = line.indent() > column
                    || (form == CriterionForm::Scenario && line.role == LineRole::Prose);
                is_open &= is_inside;
                if let Some(last) = criteria.last_mut().filter(|_| is_open) {
                    append(&mut last.text, line.content());
                    last.span.end = line.range().end;
                }
            }
        }
    }
    criteria
}

/// The ways to write a criterion, from the most to the least explicit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CriterionForm {
    Scenario,
    Dotted,
    Numbered,
    Bulleted,
}

impl CriterionForm {
    /// The form of `line` under requirement `id`, the number that it gives, and its words.
    fn of<'a>(id: &str, line: &SpecLine<'a>) -> Option<(Self, Option<&'a str>, &'a str)> {
        let content = unboxed(line);
        if let Some(name) = SCENARIO.strip(content).filter(|_| line.role != LineRole::Prose) {
            return Some((Self::Scenario, None, after_colon(name).unwrap_or(name)));
        }
        if let Some((written, text)) = split_id(content.trim_start_matches(is_decoration))
            && let Some((group, number)) = written.rsplit_once('.')
            && (group == id || group[prefix_of(group).len()..] == *id)
        {
            return Some((Self::Dotted, Some(number), without_lead(text)));
        }
        let (bullet, _) = split_bullet(line.text.trim_start()).filter(|_| !line.is_rule())?;
        let number = ordinal(bullet);
        Some((if number.is_some() { Self::Numbered } else { Self::Bulleted }, number, content))
    }
}

fn unboxed<'a>(line: &SpecLine<'a>) -> &'a str {
    Checkbox::read(line).map_or(line.content(), |checkbox| checkbox.text)
}

/// Whether `line` can continue the paragraph above it.
fn is_wrapped(line: &SpecLine<'_>) -> bool {
    let is_block = line.content() != line.text.trim() || line.text.starts_with('|');
    let is_caption = CRITERIA.begin(from_first_word(line.text));
    let is_entry = Label::read(line.content()).id.is_some_and(|id| id.is_certain);
    line.role == LineRole::Prose
        && !(line.is_blank() || line.is_rule() || is_block || is_caption || is_entry)
}

fn is_sub_item(line: &SpecLine<'_>) -> bool {
    line.role == LineRole::Prose && !line.is_blank() && line.indent() >= 2
}

fn without_lead(text: &str) -> &str {
    let text = text.strip_prefix("**").unwrap_or(text);
    text.trim_start_matches([':', '：', '.', '-', '–', '—', ' '])
}

/// A title without the punctuation that joined it to its id, or the emphasis that closed it.
pub fn tidy(text: &str) -> String {
    let text = without_lead(text).trim();
    let is_unbalanced = text.matches("**").count() % 2 == 1;
    plain(if is_unbalanced { text.replacen("**", "", 1) } else { text.to_owned() }.trim())
}

pub fn append(text: &mut String, line: &str) {
    if !text.is_empty() {
        text.push(' ');
    }
    text.push_str(&plain(line));
}
