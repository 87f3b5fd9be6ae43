//! Detects how a spec changed during an attempt.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::Hash;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::checkbox::Checkbox;
use super::line::lines;
use super::model::{Spec, SpecSource, Task, TaskId, TaskStatus};
use super::normalise::{self, Difference};
use super::references::entries;
use crate::domain::change::{ChangeKind, FileDiff, unified};
use crate::domain::decision::{Concern, Severity, Trigger};
use crate::domain::error::Error;
use crate::domain::text::listed;

const MAX_DIFF_BYTES: usize = 32 * 1024;
const MAX_NAMED: usize = 8;
const MAX_BREAKING: usize = 100;

/// The task file with its checkboxes restored.
pub struct RestoredCheckboxes {
    pub text: String,
    /// The tasks whose checkboxes had changed. Checklist items are restored too, but have no ids.
    pub tasks: Vec<TaskId>,
}

impl Spec {
    /// Restores each checkbox to its state in `before`, and opens new tasks. `None` if nothing
    /// needs restoring.
    pub(crate) fn restore_checkboxes(&self, before: &Spec) -> Option<RestoredCheckboxes> {
        let (old_text, new_text) = (&before.source.tasks.text, &self.source.tasks.text);
        let mut markers: Vec<(Range<usize>, &str)> = Vec::new();
        let mut tasks = Vec::new();
        for (task, old) in self.tasks.iter().zip(match_tasks(before, self)) {
            // A ticked task with a new title is other work. It is never ticked again from here,
            // and if it is still ticked, its new title is a concern for a person.
            let is_same_work = |old: &&Task| {
                old.status != TaskStatus::Completed || title_of(old) == title_of(task)
            };
            let marker = match old.filter(is_same_work) {
                Some(old) => &old_text[old.marker.clone()],
                None if task.status == TaskStatus::NotStarted => continue,
                None if old.is_some() && task.status == TaskStatus::Completed => continue,
                None => " ",
            };
            if new_text[task.marker.clone()] != *marker {
                markers.push((task.marker.clone(), marker));
                tasks.push(task.id.clone());
            }
        }
        let mut old_boxes = KeyedQueues::of(before.checklist_boxes());
        for (words, new) in self.checklist_boxes() {
            let old = old_boxes.take(&words).filter(|old| old.marker != new.marker);
            markers.extend(old.map(|old| (new.place, old.marker)));
        }
        markers.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
        let mut text = new_text.clone();
        markers.into_iter().for_each(|(place, marker)| text.replace_range(place, marker));
        (text != *new_text).then_some(RestoredCheckboxes { text, tasks })
    }

    fn checklist_boxes(&self) -> impl Iterator<Item = (String, Checkbox<'_>)> {
        let is_listed = |number| self.checklist.binary_search_by_key(&number, |it| it.line).is_ok();
        let listed = lines(&self.source.tasks.text).filter(move |line| is_listed(line.number));
        listed.filter_map(|line| Some((normalise::of_line(&line), Checkbox::read(&line)?)))
    }

    /// The changes since `before` that may need a person's decision.
    pub(crate) fn concerns_since(&self, before: &Spec) -> Vec<Concern> {
        let tasks_file = self.source.tasks.path.as_path();
        let broken_tasks = broken_tasks(before, self);
        let broken_entries = broken_entries(before, self);
        let (mut rewritten, mut extended, mut clarified) = (Vec::new(), Vec::new(), Vec::new());
        for (path, old, new) in differing_files(&before.source, &self.source) {
            let is_broken = match path == tasks_file {
                true => !broken_tasks.is_empty(),
                false => broken_entries.iter().any(|(file, _)| *file == path),
            };
            match Difference::between(old.unwrap_or_default(), new.unwrap_or_default()) {
                _ if is_broken => rewritten.push(path.to_owned()),
                Difference::Rewritten => rewritten.push(path.to_owned()),
                Difference::Added if path == tasks_file => clarified.push(path.to_owned()),
                Difference::Added => extended.push(path.to_owned()),
                Difference::None => {}
            }
        }
        let breaking = broken_tasks.into_iter().chain(broken_entries.into_iter().map(|it| it.1));
        let concerns = [
            rewrite(rewritten, breaking.take(MAX_BREAKING).collect()),
            addition(Trigger::SpecAddition, Severity::Medium, extended),
            addition(Trigger::TaskClarification, Severity::Low, clarified),
        ];
        concerns.into_iter().filter(|concern| !concern.paths.is_empty()).collect()
    }
}

impl SpecSource {
    /// The changes since `before`, as a unified diff.
    pub fn diff_since(&self, before: &Self) -> String {
        let diff = |(path, old, new): (&Path, Option<&str>, Option<&str>)| FileDiff {
            path: path.to_owned(),
            kind: match (old, new) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            },
            before: old.map(Into::into),
            after: new.map(Into::into),
        };
        unified(&differing_files(before, self).map(diff).collect::<Vec<_>>(), MAX_DIFF_BYTES)
    }

    /// The text of the file at `path`, if the spec has it.
    pub fn text_of(&self, path: &Path) -> Option<&str> {
        self.files().find(|file| file.path == path).map(|file| file.text.as_str())
    }
}

/// The concern raised when an attempt leaves the spec files at `paths` unusable.
pub fn unusable(cause: &Error, paths: Vec<PathBuf>) -> Concern {
    let summary = format!("The spec changed during the attempt and cannot be used: {cause}.");
    Concern { summary, ..rewrite(paths, Vec::new()) }
}

fn rewrite(paths: Vec<PathBuf>, breaking: Vec<String>) -> Concern {
    let files = names_of(&paths);
    let parts = match listed(&breaking, MAX_NAMED) {
        parts if parts.is_empty() => parts,
        parts => format!(": {parts}"),
    };
    let summary = format!("Text in {files} was changed or removed during the attempt{parts}.");
    Concern { trigger: Trigger::SpecRewrite, severity: Severity::High, summary, paths, breaking }
}

fn addition(trigger: Trigger, severity: Severity, paths: Vec<PathBuf>) -> Concern {
    let summary = format!("Text was added to {} during the attempt.", names_of(&paths));
    Concern { trigger, severity, summary, paths, breaking: Vec::new() }
}

fn names_of(paths: &[PathBuf]) -> String {
    listed(paths.iter().map(|path| path.display()), MAX_NAMED)
}

/// Each file that is not the same in both, with its old and its new text.
fn differing_files<'a>(
    old: &'a SpecSource,
    new: &'a SpecSource,
) -> impl Iterator<Item = (&'a Path, Option<&'a str>, Option<&'a str>)> {
    let paths: BTreeSet<&Path> =
        old.files().chain(new.files()).map(|it| it.path.as_path()).collect();
    let texts = paths.into_iter().map(|path| (path, old.text_of(path), new.text_of(path)));
    texts.filter(|(_, old, new)| old != new)
}

/// Matches each task of `after` to its version in `before`, even if it has a new id or title.
pub(super) fn match_tasks<'a>(before: &'a Spec, after: &Spec) -> Vec<Option<&'a Task>> {
    fn written_id(task: &Task) -> String {
        task.id.as_str().split('#').next().unwrap_or_default().to_owned()
    }
    let keys: [fn(&Task) -> String; 3] =
        [|task| format!("{} {}", written_id(task), title_of(task)), title_of, written_id];
    let mut found: Vec<Option<usize>> = vec![None; after.tasks.len()];
    for key in keys {
        let taken: BTreeSet<usize> = found.iter().flatten().copied().collect();
        let free = before.tasks.iter().enumerate().filter(|(at, _)| !taken.contains(at));
        let mut free = KeyedQueues::of(free.map(|(at, task)| (key(task), at)));
        for (task, found) in after.tasks.iter().zip(&mut found).filter(|(_, it)| it.is_none()) {
            *found = free.take(&key(task));
        }
    }
    found.into_iter().map(|at| at.map(|at| &before.tasks[at])).collect()
}

fn title_of(task: &Task) -> String {
    normalise::of_words(&task.description)
}

/// The tasks of `before` that were removed or changed.
fn broken_tasks(before: &Spec, after: &Spec) -> Vec<String> {
    let pairs = match_tasks(before, after).into_iter().zip(&after.tasks);
    let later: HashMap<&TaskId, &Task> =
        pairs.filter_map(|(old, new)| Some((&old?.id, new))).collect();
    let change = |old: &Task| {
        let Some(new) = later.get(&old.id) else { return Some("is gone") };
        let words = |task: &Task| format!("{}\n{}", task.description, task.details);
        if new.is_struck && !old.is_struck {
            Some("is struck through")
        } else if new.is_optional && !old.is_optional {
            Some("is made optional")
        } else if new.id != old.id {
            Some("has a new id")
        } else if Difference::between(&words(old), &words(new)) == Difference::Rewritten {
            Some("is reworded")
        } else {
            (new.kind != old.kind).then_some("has a different kind")
        }
    };
    before
        .tasks
        .iter()
        .filter_map(|old| Some(format!("task {} {}", old.id, change(old)?)))
        .collect()
}

/// The criteria and properties of `before` that are gone or reworded, each with its file.
pub fn broken_entries<'a>(before: &'a Spec, after: &Spec) -> Vec<(&'a Path, String)> {
    let remaining = after.requirements.iter().flat_map(entries);
    let remaining: BTreeSet<_> =
        remaining.map(|(id, text)| (id, normalise::of_words(text))).collect();
    let ids: BTreeSet<&str> = after.requirements.iter().map(|it| it.id.as_str()).collect();
    let mut broken = Vec::new();
    for requirement in &before.requirements {
        let file = before.source.requirements[requirement.file].path.as_path();
        let is_kept =
            |(id, text): &(&str, &str)| remaining.contains(&(*id, normalise::of_words(text)));

        // A requirement with no criteria may gain some. The line comparison catches changes to its
        // text.
        if !requirement.acceptance_criteria.is_empty() || !ids.contains(requirement.id.as_str()) {
            let gone = entries(requirement).filter(|entry| !is_kept(entry));
            broken.extend(gone.map(|(id, _)| (file, format!("Requirement {id}"))));
        }
    }
    for (old, design) in before.properties.iter().zip(before.source.design.iter().cycle()) {
        let new = after.properties.binary_search_by_key(&old.number, |it| it.number);
        let statement = new.map(|at| normalise::of_words(&after.properties[at].statement));
        if !statement.is_ok_and(|new| new.starts_with(&normalise::of_words(&old.statement))) {
            broken.push((design.path.as_path(), old.name()));
        }
    }
    broken
}

/// A FIFO queue of values for each key.
struct KeyedQueues<K, V>(HashMap<K, VecDeque<V>>);

impl<K: Eq + Hash, V> KeyedQueues<K, V> {
    fn of(entries: impl Iterator<Item = (K, V)>) -> Self {
        let mut queues: HashMap<K, VecDeque<V>> = HashMap::new();
        entries.for_each(|(key, value)| queues.entry(key).or_default().push_back(value));
        Self(queues)
    }

    fn take(&mut self, key: &K) -> Option<V> {
        self.0.get_mut(key)?.pop_front()
    }
}
