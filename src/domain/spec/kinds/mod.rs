//! Tells each task's kind from its words, its parents and its section.
//!
//! A wrong `manual` or `checkpoint` stops a run, and a wrong `red` or `verify` judges by the wrong
//! rule. So every rule here wants plain words in a telling place, and in doubt a task is code.

#[rustfmt::skip]
mod phrases;
#[cfg(test)]
mod tests;
mod wording;

use self::phrases::{CHECKING_SECTION, MUST_FAIL, TESTS, TESTS_FIRST};
use self::wording::{Wording, names_manual_work, words_of};
use super::model::{TaskKind, TddPart};
use super::tasks::Draft;
use super::tree::Item;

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
/// A declared kind holds for the task's children too.
pub fn assign(drafts: &[Draft<'_>], declared: &[Option<TaskKind>]) -> Vec<TaskKind> {
    let mut kinds: Vec<TaskKind> = Vec::with_capacity(drafts.len());
    let mut orders: Vec<Option<TaskKind>> = Vec::with_capacity(drafts.len());
    let mut section = (None, Setting::default());
    for (draft, declared) in drafts.iter().zip(declared) {
        let heading = draft.item.headings.last().map(|heading| heading.number);
        if section.0 != heading {
            section = (heading, Setting::of_section(&draft.item));
        }
        let order = declared.or(draft.parent.and_then(|parent| orders[parent]));
        let setting = section.1.under(draft.parent.map(|parent| kinds[parent]));
        kinds.push(order.unwrap_or_else(|| by_words(draft, setting)));
        orders.push(order);
    }
    kinds
}

fn by_words(draft: &Draft<'_>, setting: Setting) -> TaskKind {
    let words = Wording::of(&draft.item);
    match draft.task.tdd_part {
        Some(TddPart::Red) => TaskKind::Red,
        Some(TddPart::Green) => TaskKind::Code,
        _ if words.only_commits() => TaskKind::Verify,
        _ if words.is_checkpoint() => TaskKind::Checkpoint,
        _ if words.is_manual(setting.is_manual) => TaskKind::Manual,
        _ if words.is_red(setting.is_tests_first) => TaskKind::Red,
        _ if words.writes_tests() => TaskKind::Test,
        _ if words.only_verifies(setting.is_checking) => TaskKind::Verify,
        _ => TaskKind::Code,
    }
}

/// What a task's parent and section say about it.
#[derive(Clone, Copy, Default)]
struct Setting {
    is_manual: bool,
    is_tests_first: bool,
    is_checking: bool,
}

impl Setting {
    /// The setting of the section whose first task is `first`.
    fn of_section(first: &Item<'_>) -> Self {
        // The first-level heading names the feature, which may be "Manual review queue".
        let headings = first.headings.iter().filter(|heading| !heading.text.starts_with("# "));
        let titles: Vec<String> = headings.map(|heading| words_of(heading.content())).collect();
        let is_for_tests = titles.last().is_some_and(|title| TESTS.occur(title));
        let preface = first.preface.iter().filter(|_| is_for_tests).map(|it| words_of(it.text));
        let orders_failure = |text: &str| TESTS_FIRST.occur(text) || MUST_FAIL.occur(text);
        Self {
            is_manual: titles.iter().any(|title| names_manual_work(title)),
            is_tests_first: titles.iter().cloned().chain(preface).any(|it| orders_failure(&it)),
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
