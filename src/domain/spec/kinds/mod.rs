//! Tells each task's kind from its words, its parents and its section.
//!
//! A wrong `manual` or `checkpoint` stops a run, and a wrong `red` or `verify` judges by the wrong
//! rule. So every rule here wants plain words in a telling place, and in doubt a task is code.

mod phrases;

use self::phrases::*;
use super::label::skip_tags;
use super::line::Line;
use super::model::{TaskKind, TddPart};
use super::tasks::Draft;
use super::words::{CLARIFICATION, Phrases, from_first_word};

/// A line is read this far.
const MAX_LINE_BYTES: usize = 600;

/// The kind that a `_Kind:_` field names.
pub fn named(name: &str) -> Option<TaskKind> {
    match name {
        "code" => Some(TaskKind::Code),
        "test" => Some(TaskKind::Test),
        "red" => Some(TaskKind::Red),
        "verify" => Some(TaskKind::Verify),
        "checkpoint" => Some(TaskKind::Checkpoint),
        "manual" => Some(TaskKind::Manual),
        _ => None,
    }
}

/// The kind of each of `drafts`, given the kinds that their fields have `declared`.
pub fn assign(drafts: &[Draft<'_>], declared: &[Option<TaskKind>]) -> Vec<TaskKind> {
    let mut kinds: Vec<TaskKind> = Vec::with_capacity(drafts.len());
    let mut ordered: Vec<Option<TaskKind>> = Vec::with_capacity(drafts.len());
    let mut section = (None, Setting::default());
    for (draft, declared) in drafts.iter().zip(declared) {
        let heading = draft.item.headings.last().map(|heading| heading.number);
        if section.0 != heading {
            section = (heading, Setting::of_section(&draft.item.headings));
        }
        let order = declared.or(draft.parent.and_then(|parent| ordered[parent]));
        let setting = section.1.under(draft.parent.map(|parent| kinds[parent]));
        kinds.push(order.unwrap_or_else(|| Wording::of(draft).kind(setting)));
        ordered.push(order);
    }
    kinds
}

/// What a task's parent and section say about it.
#[derive(Clone, Copy, Default)]
struct Setting {
    is_manual: bool,
    is_tests_first: bool,
    is_testing: bool,
}

impl Setting {
    fn of_section(headings: &[Line<'_>]) -> Self {
        // The first-level heading names the feature, which may be "Manual refresh".
        let own = headings.last().filter(|heading| !heading.text.starts_with("# "));
        let title = own.map(|heading| words_of(heading.content())).unwrap_or_default();
        Self {
            is_manual: MANUAL_WORK.occur(&title) && !is_mixed(&title),
            is_tests_first: TESTS_FIRST.occur(&title) || MUST_FAIL.occur(&title),
            is_testing: TESTS.occur(&title),
        }
    }

    fn under(self, parent: Option<TaskKind>) -> Self {
        Self {
            is_manual: self.is_manual || parent == Some(TaskKind::Manual),
            is_tests_first: self.is_tests_first || parent == Some(TaskKind::Red),
            is_testing: self.is_testing || parent == Some(TaskKind::Test),
        }
    }
}

/// A task's words, in lower case and without markup or code.
struct Wording {
    title: String,
    details: Vec<String>,
    tdd_part: Option<TddPart>,
}

impl Wording {
    fn of(draft: &Draft<'_>) -> Self {
        let lines = draft.item.body.iter().filter(|line| !line.is_literal() && !line.is_blank());
        let details = lines.map(Line::content).filter(|line| !line.starts_with(CLARIFICATION));
        Self {
            title: words_of(skip_tags(&draft.item.label.title)),
            details: details.map(words_of).collect(),
            tdd_part: draft.task.tdd_part,
        }
    }

    fn kind(&self, setting: Setting) -> TaskKind {
        match self.tdd_part {
            Some(TddPart::Red) => TaskKind::Red,
            Some(TddPart::Green) => TaskKind::Code,
            _ if self.is_checkpoint() => TaskKind::Checkpoint,
            _ if self.is_manual(setting) => TaskKind::Manual,
            _ if self.is_red(setting) => TaskKind::Red,
            _ if self.writes_tests() => TaskKind::Test,
            _ if self.only_verifies() => TaskKind::Verify,
            _ => TaskKind::Code,
        }
    }

    /// "Checkpoint - ...", "Final checkpoint", but not "Checkpoint storage" or "Add a checkpoint".
    fn is_checkpoint(&self) -> bool {
        CHECKPOINT.occurrences(&self.title).any(|(head, tail)| {
            let tail = tail.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
            let tail = FINAL.strip(tail).unwrap_or(tail).trim_start();
            let ends_phrase = tail.is_empty()
                || tail.starts_with([':', '：', '–', '—', '(', '（', '.', ','])
                || tail.starts_with("- ")
                || CHECKS.begin(tail);
            let is_subject = head.split_whitespace().count() <= 3 && !changes_something(head);
            ends_phrase && is_subject && !TESTING.begin(head) && !CHECKS.begin(head)
        })
    }

    fn is_manual(&self, setting: Setting) -> bool {
        let title = &self.title;
        if changes_something(title) || is_mixed(title) {
            return false;
        }
        let is_checking = CHECKS.begin(title) || TESTING.begin(title);
        let says_so = MANUAL_OPENING.begin(title)
            || MANUAL_WORK.occur(title)
            || (is_checking && BY_HAND.occur(title));
        let deploys = DEPLOYS.begin(title) && LIVE_TARGET.occur(title);
        let inherits = setting.is_manual && !RUNS.begin(title);
        inherits || ((says_so || deploys) && !self.details.iter().any(|it| writes_code(it)))
    }

    fn is_red(&self, setting: Setting) -> bool {
        let is_about_tests = self.writes_tests() || TESTS.occur(&self.title);
        let lines = || [&self.title].into_iter().chain(&self.details);
        let is_ordered = RED_TITLE.occur(&self.title)
            || TESTS_FIRST.occur(&self.title)
            || lines().any(|line| MUST_FAIL.occur(line));
        let must_pass = lines().any(|line| MUST_PASS.occur(line));
        let also_implements =
            IMPLEMENTS.occur(&self.title) || self.details.iter().any(|it| IMPLEMENTS.begin(it));
        let writes = self.writes_tests() || RED_TAG.begin(&self.title);
        is_about_tests
            && writes
            && !also_implements
            && (is_ordered || setting.is_tests_first)
            && !(must_pass && !RED_TITLE.occur(&self.title))
    }

    /// "Write unit tests for ...", "Contract test for ...", but not "Add the parser and its tests".
    fn writes_tests(&self) -> bool {
        let title = RED_TAG.strip(&self.title).map_or(self.title.as_str(), from_first_word);
        if TESTS_CJK.occur(title) {
            return writes_tests_cjk(title);
        }
        let object = WRITES.strip(title);
        let subject = object.unwrap_or(title);
        let names_tests = TESTS.occurrences(subject).any(|(head, tail)| {
            let is_head_noun = !TEST_SUPPORT.begin(tail.trim_start_matches([' ', '-']));
            let is_object = !LEAVES_OBJECT.occur(head) && !joins_other_work(head);
            let is_near = head.split_whitespace().count() <= 6;
            is_head_noun
                && is_object
                && is_near
                && (object.is_some() || TEST_SORTS.end(head.trim_end()))
        });
        let does_otherwise = object.is_none()
            && (changes_something(title) || CHECKS.begin(title) || RUNS.begin(title));
        let adds_in_details =
            || self.details.iter().any(|line| WRITES.begin(line) && TESTS.occur(line));
        (names_tests && !does_otherwise && !IMPLEMENTS_TOO.occur(title))
            || (TESTING.begin(title) && !IMPLEMENTS_TOO.occur(title) && adds_in_details())
    }

    fn only_verifies(&self) -> bool {
        let title = &self.title;
        let runs_checks = RUNS.begin(title) && RUNNABLE_CHECKS.occur(title);
        let is_loose = LOOSE_CHECKS.begin(title) && OUTCOME.occur(title);
        let checks =
            CHECKS.begin(title) || runs_checks || is_loose || CHECKING.end(unremarked(title));
        checks
            && !changes_something(title)
            && !IMPLEMENTS_TOO.occur(title)
            && !self.details.iter().any(|line| changes_something(line))
    }
}

/// `text` in lower case from its first word on, with `§` for each code span.
fn words_of(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    let is_tool = |span: &str| RUNNABLE_CHECKS.occur(span) && span.contains(' ');
    let spans = text.split('`').enumerate();
    let prose: String = spans
        .map(|(at, span)| match at % 2 {
            0 => span,
            _ if is_tool(span) => "§checks",
            _ => "§",
        })
        .collect();
    let prose = prose.replace('*', "").to_lowercase();
    prose.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '§').trim_end().to_owned()
}

/// `title` without a closing remark in brackets.
fn unremarked(title: &str) -> &str {
    let head = title.strip_suffix([')', '）']).and_then(|it| it.rsplit_once(['(', '（']));
    head.map_or(title, |(head, _)| head).trim_end_matches([' ', '.', '。'])
}

fn changes_something(line: &str) -> bool {
    let is_any = |phrases: Phrases| phrases.begin(line);
    is_any(WRITES) || is_any(CHANGES) || CHANGES_CJK.end(unremarked(line))
}

fn writes_code(line: &str) -> bool {
    WRITES.begin(line) && (line.contains('§') || TESTS.occur(line))
}

/// "Automated and manual testing".
fn is_mixed(title: &str) -> bool {
    AUTOMATED.occur(title)
}

/// Whether `head` names something else and then says "and", as in "the parser and its".
fn joins_other_work(head: &str) -> bool {
    AND.occurrences(head).any(|(first, _)| !TEST_SORTS.end(first.trim_end_matches([' ', ','])))
}

/// In Japanese and Korean the verb comes last; in Chinese, first.
fn writes_tests_cjk(title: &str) -> bool {
    let title = unremarked(title);
    let is_other_work = TEST_SUPPORT_CJK.occur(title) || JOINED_CJK.occur(title);
    !is_other_work && (WRITES_TESTS_CJK.occur(title) || TEST_SORTS_CJK.occur(title))
}
