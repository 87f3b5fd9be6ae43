//! Infers each task's kind from its text, its parents and its section.
//!
//! A wrong `manual` or `checkpoint` stops a run, and a wrong `red` or `verify` applies the wrong
//! gate rule. So each rule here needs explicit wording in a significant position, and the default
//! is `code`.

mod parents;
#[rustfmt::skip]
mod phrases;
#[cfg(test)]
mod tests;
mod wording;

pub use self::parents::own_work;
use self::phrases::{CHECKING_SECTION, MUST_FAIL, TESTS, TESTS_FIRST};
use self::wording::{Wording, is_closing_check, names_manual_work, words_of};
use super::model::{TaskKind, TddPart};
use super::tasks::ParsedTask;
use super::tree::CheckboxItem;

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

/// The kind of each task, given the kinds `declared` in their fields. Children inherit a declared
/// kind.
pub fn assign(parsed_tasks: &[ParsedTask<'_>], declared: &[Option<TaskKind>]) -> Vec<TaskKind> {
    let mut kinds: Vec<TaskKind> = Vec::with_capacity(parsed_tasks.len());
    let mut explicit_kinds: Vec<Option<TaskKind>> = Vec::with_capacity(parsed_tasks.len());
    let mut section = (None, KindContext::default());
    for (parsed, declared) in parsed_tasks.iter().zip(declared) {
        let heading = parsed.item.headings.last().map(|heading| heading.number);
        if section.0 != heading {
            section = (heading, KindContext::of_section(&parsed.item));
        }
        let explicit = declared.or(parsed.parent.and_then(|parent| explicit_kinds[parent]));
        let context = section.1.under(parsed.parent.map(|parent| kinds[parent]));
        let inferred = || by_words(&Wording::of(&parsed.item), parsed.task.tdd_part, context);
        kinds.push(explicit.unwrap_or_else(inferred));
        explicit_kinds.push(explicit);
    }
    kinds
}

/// The kind of a task that is done in `steps`. One of those may write a failing test that the
/// next makes pass, so only its title can make it `red`.
pub fn of_steps<'a>(title: &str, steps: impl IntoIterator<Item = &'a str>) -> TaskKind {
    let kind = |words: &Wording| by_words(words, None, KindContext::default());
    match (kind(&Wording::new(title, [])), kind(&Wording::new(title, steps))) {
        (titled, TaskKind::Red) => titled,
        // Its steps say to fix whatever is found, which may be nothing.
        (_, TaskKind::Code) if is_closing_check(title) => TaskKind::Verify,
        (_, kind) => kind,
    }
}

fn by_words(words: &Wording, tdd_part: Option<TddPart>, context: KindContext) -> TaskKind {
    match tdd_part {
        Some(TddPart::Red) => TaskKind::Red,
        Some(TddPart::Green) => TaskKind::Code,
        _ if words.only_commits() => TaskKind::Verify,
        _ if words.is_checkpoint() => TaskKind::Checkpoint,
        _ if words.is_manual(context.is_manual) => TaskKind::Manual,
        _ if words.is_red(context.is_tests_first) => TaskKind::Red,
        _ if words.writes_tests() => TaskKind::Test,
        _ if words.only_verifies(context.is_checking) => TaskKind::Verify,
        _ => TaskKind::Code,
    }
}

/// The hints about a task's kind that come from its parent and section.
#[derive(Clone, Copy, Default)]
struct KindContext {
    is_manual: bool,
    is_tests_first: bool,
    is_checking: bool,
}

impl KindContext {
    /// The context of the section whose first task is `first`.
    fn of_section(first: &CheckboxItem<'_>) -> Self {
        // The first-level heading names the feature, which may be "Manual review queue".
        let headings = first.headings.iter().filter(|heading| !heading.text.starts_with("# "));
        let titles: Vec<String> = headings.map(|heading| words_of(heading.content())).collect();
        let is_for_tests = titles.last().is_some_and(|title| TESTS.occur(title));
        let preface = first.preface.iter().filter(|_| is_for_tests).map(|it| words_of(it.text));
        let requires_failure = |text: &str| TESTS_FIRST.occur(text) || MUST_FAIL.occur(text);
        Self {
            is_manual: titles.iter().any(|title| names_manual_work(title)),
            is_tests_first: titles.iter().cloned().chain(preface).any(|it| requires_failure(&it)),
            is_checking: titles.last().is_some_and(|title| CHECKING_SECTION.occur(title)),
        }
    }

    fn under(self, parent: Option<TaskKind>) -> Self {
        Self {
            is_manual: self.is_manual || parent == Some(TaskKind::Manual),
            is_tests_first: self.is_tests_first || parent == Some(TaskKind::Red),
            is_checking: self.is_checking || parent == Some(TaskKind::Verify),
        }
    }
}
