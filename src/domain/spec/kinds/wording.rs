//! Infers a task's kind from its own text.

use super::phrases::*;
use crate::domain::spec::label::skip_tags;
use crate::domain::spec::line::SpecLine;
use crate::domain::spec::tree::CheckboxItem;
use crate::domain::spec::words::{CLARIFICATION, folded, from_first_word};

/// Only this much of a line is read.
const MAX_LINE_BYTES: usize = 600;

/// A task's title and details, as [`words_of`] gives them.
pub struct Wording {
    title: String,
    details: Vec<String>,
}

impl Wording {
    pub fn of(item: &CheckboxItem<'_>) -> Self {
        let lines = item.body.iter().filter(|line| !line.is_literal() && !line.is_blank());
        let details = lines.map(SpecLine::content).filter(|line| !line.starts_with(CLARIFICATION));
        Self::new(&item.label.title, details)
    }

    pub fn new<'a>(title: &str, details: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            title: words_of(skip_tags(title)),
            details: details.into_iter().map(words_of).collect(),
        }
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        [&self.title].into_iter().chain(&self.details).map(String::as_str)
    }

    /// Whether a line below its title says to change something.
    pub fn has_orders(&self) -> bool {
        self.details.iter().any(|line| changes_something(line))
    }

    pub fn is_titled_as_order(&self) -> bool {
        changes_something(&self.title)
    }

    /// "Git commit: models". Every task is committed as it is done, so nothing is left to change.
    pub fn only_commits(&self) -> bool {
        COMMITS.begin(&self.title)
    }

    /// "Checkpoint - ...", "Final checkpoint", but not "Checkpoint storage" or "Model checkpoint".
    pub fn is_checkpoint(&self) -> bool {
        CHECKPOINT.occurrences(&self.title).any(|(head, tail)| {
            let tail = tail.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
            let tail = MILESTONE.strip(tail).unwrap_or(tail).trim_start();
            let is_alone = tail.is_empty()
                || tail.starts_with([':', '：', '–', '—', '(', '（', '.', '!'])
                || tail.starts_with("- ")
                || CHECKS.begin(tail);
            let is_named = head.is_empty() || MILESTONE.occur(head) || CORRECTNESS.occur(tail);
            let is_subject = head.split_whitespace().count() <= 3
                && !head.split_whitespace().any(|word| AND.has(word))
                && ![TESTING, CHECKS, LOOSE_CHECKS].iter().any(|verbs| verbs.begin(head));
            let asks_for_work = changes_something(head) || changes_something(from_first_word(tail));
            is_alone && is_named && is_subject && !asks_for_work
        })
    }

    pub fn is_manual(&self, is_in_manual_part: bool) -> bool {
        let title = self.title.as_str();
        if RECORDS.begin(title) && RECORDING.end(without_trailing_remark(title)) {
            return true;
        }
        if changes_something(title) || AUTOMATED.occur(title) {
            return false;
        }
        let by_hand = BY_HAND.occurrences(title).any(|(head, tail)| match head {
            "" => is_check(tail.trim_start()) || DEPLOYS.begin(tail.trim_start()),
            _ => is_check(title) && ends_noun(tail) && !head.ends_with(" be "),
        });
        let deploys = DEPLOYS.begin(title) && LIVE_TARGET.occur(title);
        let says_so = MANUAL_OPENING.begin(title) || names_manual_work(title) || by_hand || deploys;
        let writes_code = |it: &String| WRITES.begin(it) && (it.contains('§') || TESTS.occur(it));
        (is_in_manual_part && !runs_checks(title))
            || (says_so && !self.details.iter().any(writes_code))
    }

    pub fn is_red(&self, is_in_tests_first_part: bool) -> bool {
        let title = self.title.as_str();
        let is_tagged = RED_TAG.begin(title) && TESTS.occur(title);
        if !is_tagged && !self.writes_tests() {
            return false;
        }
        let is_titled = is_tagged || RED_TITLE.occur(title) || writes_failing_tests(title);
        let is_requested = is_in_tests_first_part
            || TESTS_FIRST.occur(title)
            || self.lines().any(|line| MUST_FAIL.occur(line));
        let also_implements =
            self.details.iter().any(|it| IMPLEMENTS.begin(it) && !TESTS.occur(it))
                || MAKES_PASS.occur(title);
        !also_implements
            && (is_titled || (is_requested && !self.lines().any(|it| MUST_PASS.occur(it))))
    }

    pub fn writes_tests(&self) -> bool {
        let in_details =
            || self.details.iter().any(|line| WRITES.begin(line) && asks_for_tests(line));
        !DOES_MORE.occur(self.title.split(':').next().unwrap_or_default())
            && (asks_for_tests(&self.title) || (TESTING.begin(&self.title) && in_details()))
    }

    /// "Verify that the build passes", but not "Verify webhook signatures", which is a feature.
    pub fn only_verifies(&self, is_in_checking_part: bool) -> bool {
        let title = self.title.as_str();
        let is_about_correctness = || {
            is_in_checking_part
                || CORRECTNESS.occur(title)
                || self.details.iter().any(|it| CHECKS.begin(it) || runs_checks(it))
        };
        let checks = (CHECKS.begin(title) && is_about_correctness())
            || (LOOSE_CHECKS.begin(title) && OUTCOME.occur(title))
            || runs_checks(title)
            || CHECKING.end(without_trailing_remark(title));
        // "Fix any failure" may require no change.
        let is_due = |line: &&str| !IF_NEEDED.occur(line);
        let is_work = |line: &str| {
            if runs_checks(title) { WRITES.begin(line) } else { changes_something(line) }
        };
        checks
            && !(DOES_MORE.occur(title) && is_due(&title))
            && !self.lines().filter(is_due).any(is_work)
    }
}

/// `text` in lower case from its first word on, with `§` for each code span. A span that names a
/// test or a check command is replaced by a word that says so.
pub fn words_of(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    let word = |(at, span): (usize, &'_ str)| match at % 2 {
        0 => folded(&span.replace('*', "")),
        _ if span.contains(' ') && RUNNABLE_CHECKS.occur(span) => "§checks".to_owned(),
        _ if is_test_name(span) => "§tests".to_owned(),
        _ => "§".to_owned(),
    };
    let prose: String = text.split('`').enumerate().map(word).collect();
    prose.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '§').trim_end().to_owned()
}

/// "Verify acceptance criteria" and "Final validation", but not "Validate the input".
pub fn is_closing_check(title: &str) -> bool {
    let title = words_of(skip_tags(title));
    let title = without_trailing_remark(&title);
    FINAL_CHECK.begin(title) || (CHECKS_WORK.begin(title) && WHOLE_WORK.occur(title))
}

fn is_test_name(span: &str) -> bool {
    let name = span.rsplit('/').next().unwrap_or(span);
    let is_marked = name.starts_with("test_")
        || (name.ends_with("Test") && name.starts_with(char::is_uppercase))
        || [".test.", ".spec.", "_test."].iter().any(|mark| name.contains(mark));
    is_marked && !["util", "helper", "config", "fixture"].iter().any(|it| name.contains(it))
}

/// "Manual testing of the login", but not "Manual test runner" or "Polish and manual testing".
pub fn names_manual_work(title: &str) -> bool {
    MANUAL_WORK.occurrences(title).any(|(head, tail)| {
        let is_one_of_several = head.split_whitespace().any(|it| AND.has(it) || it.ends_with(','));
        let is_object = head.split_whitespace().any(|word| PREPOSITIONS.has(word));
        ends_noun(tail) && !is_one_of_several && !is_object && !AUTOMATED.occur(title)
    })
}

/// Whether the word before `tail` is a noun in its own right, and does not qualify the next.
fn ends_noun(tail: &str) -> bool {
    let unit = UNITS.strip(tail.trim_start()).map(|rest| rest.trim_start_matches('s'));
    let tail = unit.unwrap_or(tail);
    let next = tail.split_whitespace().next().unwrap_or_default();
    let is_compound = tail.starts_with(['-', '/']) && next.len() > 1;
    let is_word = next.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_participle = next.ends_with("ing") && tail.trim().len() > next.len();
    !is_compound && (!is_word || is_participle || PREPOSITIONS.begin(next) || AND.begin(next))
}

fn is_check(line: &str) -> bool {
    [CHECKS, LOOSE_CHECKS, TESTING, RUNS, INSPECTS].iter().any(|verbs| verbs.begin(line))
}

fn runs_checks(line: &str) -> bool {
    let object = RUNS.strip(line).unwrap_or_default();
    let wires_up = object.split_whitespace().any(|word| AUTOMATION.has(word));
    RUNNABLE_CHECKS.occur(object) && !wires_up
}

fn changes_something(line: &str) -> bool {
    WRITES.begin(line) || CHANGES.begin(line) || CHANGES_CJK.end(without_trailing_remark(line))
}

fn writes_failing_tests(title: &str) -> bool {
    let object = WRITES.strip(title).unwrap_or_default().trim_start();
    let object = DETERMINERS.strip(object).map_or(object, str::trim_start);
    let fails =
        |(_, tail): (&str, &str)| THAT_FAILS.strip(tail.trim_start()).is_some_and(ends_clause);
    let is_first = |(head, _): &(&str, &str)| head.split_whitespace().count() <= 2;
    (object.starts_with("failing ") && TESTS.occur(object))
        || TESTS.occurrences(object).filter(is_first).any(fails)
}

/// "A test that fails" is meant to, but "a test that fails on bad input" is about the input.
fn ends_clause(rest: &str) -> bool {
    !rest.trim_start().starts_with(char::is_alphanumeric) || FOR_NOW.begin(rest.trim_start())
}

/// "Write unit tests for ...", "Contract test for ...", but not "Add the parser and its tests".
fn asks_for_tests(line: &str) -> bool {
    let line = RED_TAG.strip(line).map_or(line, from_first_word);
    if TESTS_CJK.occur(line) {
        return asks_for_tests_cjk(line);
    }
    let object = WRITES.strip(line);
    if object.is_none() && (changes_something(line) || is_check(line)) {
        return false;
    }
    let names_tests = |(head, tail): (&str, &str)| {
        let qualifiers: Vec<&str> = head.split_whitespace().collect();
        let joins_other_work =
            |pair: &[&str]| AND.has(pair[1]) && !TEST_TYPES.end(pair[0].trim_end_matches(','));
        let is_object = qualifiers.len() <= 6
            && !head.contains(['(', ':'])
            && !qualifiers.iter().any(|word| PREPOSITIONS.has(word))
            && !qualifiers.windows(2).any(joins_other_work);
        let is_noun = ends_noun(tail) || TEST_TYPES.begin(tail.trim_start());
        is_noun && is_object && (object.is_some() || TEST_TYPES.end(head.trim_end()))
    };
    writes_failing_tests(line) || TESTS.occurrences(object.unwrap_or(line)).any(names_tests)
}

/// In Japanese and Korean the verb comes last; in Chinese, first.
fn asks_for_tests_cjk(line: &str) -> bool {
    let phrase = line.split(['（', '(', '：']).next().unwrap_or(line).trim_end_matches("§tests");
    let phrase = phrase.trim_end_matches(|c: char| !c.is_alphanumeric());
    let phrase = phrase.strip_suffix("する").unwrap_or(phrase);
    let is_requested = WRITES_TESTS_CJK.end(phrase)
        || TEST_TYPES_CJK.end(phrase)
        || (WRITES.begin(phrase) && TESTS_CJK.end(phrase));
    is_requested && !OTHER_WORK_CJK.occur(phrase)
}

/// `title` without a trailing parenthesis.
fn without_trailing_remark(title: &str) -> &str {
    let head = title.strip_suffix([')', '）']).and_then(|it| it.rsplit_once(['(', '（']));
    head.map_or(title, |(head, _)| head).trim_end_matches([' ', '.', '。'])
}
