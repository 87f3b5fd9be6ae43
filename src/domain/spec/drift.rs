//! Detects how a spec changed during an attempt.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::model::{Spec, Task, TaskId};
use super::normalise::{self, Difference};
use super::references::entries;
use super::source::{ChangedFile, SpecSource};
use crate::domain::change::{ChangeKind, FileDiff, unified};
use crate::domain::decision::{Concern, Severity, Trigger};
use crate::domain::error::Error;
use crate::domain::text::listed;

const MAX_DIFF_BYTES: usize = 32 * 1024;
const MAX_NAMED: usize = 8;
const MAX_BREAKING: usize = 100;

impl Spec {
    /// The changes since `before` that may need a person's decision.
    pub(crate) fn concerns_since(&self, before: &Spec) -> Vec<Concern> {
        let broken =
            [broken_tasks(before, self), broken_entries(before, self), broken_plan(before, self)]
                .concat();
        let (mut rewritten, mut extended, mut clarified) = (Vec::new(), Vec::new(), Vec::new());
        let task_files: HashSet<&Path> = before
            .source
            .task_files()
            .chain(self.source.task_files())
            .map(|it| &*it.path)
            .collect();
        for ChangedFile { path, old, new } in self.source.changed_since(&before.source) {
            let has_tasks = task_files.contains(path);
            let files = match Difference::between(old.unwrap_or_default(), new.unwrap_or_default())
            {
                _ if broken.iter().any(|(file, _)| *file == path) => &mut rewritten,
                Difference::None => continue,
                // A plan also has its tool's notes and logs, which order nothing.
                _ if has_tasks && before.is_plan() => &mut clarified,
                Difference::Rewritten => &mut rewritten,
                Difference::Added if has_tasks => &mut clarified,
                Difference::Added => &mut extended,
            };
            files.push(path.to_owned());
        }
        let breaking = broken.into_iter().map(|(_, part)| part);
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
        let diff = |ChangedFile { path, old, new }| FileDiff {
            path: path.to_owned(),
            kind: match (old, new) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            },
            before: old.map(Into::into),
            after: new.map(Into::into),
        };
        unified(&self.changed_since(before).map(diff).collect::<Vec<_>>(), MAX_DIFF_BYTES)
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
        let mut keyed: HashMap<String, VecDeque<usize>> = HashMap::new();
        free.for_each(|(at, task)| keyed.entry(key(task)).or_default().push_back(at));
        for (task, found) in after.tasks.iter().zip(&mut found).filter(|(_, it)| it.is_none()) {
            *found = keyed.get_mut(&key(task)).and_then(VecDeque::pop_front);
        }
    }
    found.into_iter().map(|at| at.map(|at| &before.tasks[at])).collect()
}

pub(super) fn title_of(task: &Task) -> String {
    normalise::of_words(&task.description)
}

/// The tasks of `before` that were removed or changed, each with its file.
fn broken_tasks<'a>(before: &'a Spec, after: &Spec) -> Vec<(&'a Path, String)> {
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
        } else if new.marks.len() < old.marks.len() {
            Some("has lost a step or its status")
        } else if new.validation_commands != old.validation_commands {
            Some("has other validation commands")
        } else if before.is_plan() && old.depends_on.iter().any(|id| !new.depends_on.contains(id)) {
            Some("has lost a dependency")
        } else {
            (new.kind != old.kind).then_some("has a different kind")
        }
    };
    let broken = |old: &Task| {
        let text = format!("task {} {}", old.id, change(old)?);
        Some((before.source.file(old.file_index).path.as_path(), text))
    };
    before.tasks.iter().filter_map(broken).collect()
}

/// What a plan said of all its tasks, and no longer does. A new command counts too, as we run it.
fn broken_plan<'a>(before: &'a Spec, after: &Spec) -> Vec<(&'a Path, String)> {
    let parts = [
        ("the validation commands", after.validation_commands != before.validation_commands),
        (
            "what it says of all tasks",
            Difference::between(&before.background, &after.background) == Difference::Rewritten,
        ),
    ];
    let broken = parts.into_iter().filter(|(_, is_broken)| *is_broken);
    broken.map(|(part, _)| (before.source.tasks.path.as_path(), part.to_owned())).collect()
}

/// The criteria and properties of `before` that are gone or reworded, each with its file.
pub fn broken_entries<'a>(before: &'a Spec, after: &Spec) -> Vec<(&'a Path, String)> {
    let remaining = after.requirements.iter().flat_map(entries);
    let remaining: BTreeSet<_> =
        remaining.map(|(id, text)| (id, normalise::of_words(text))).collect();
    let ids: BTreeSet<&str> = after.requirements.iter().map(|it| it.id.as_str()).collect();
    let mut broken = Vec::new();
    for requirement in &before.requirements {
        let file = before.source.file(requirement.file).path.as_path();
        let is_kept =
            |(id, text): &(&str, &str)| remaining.contains(&(*id, normalise::of_words(text)));

        // A requirement with no criteria may gain some. The line comparison catches changes to its
        // text, but plans get none.
        let is_in_plan = before.source.task_files().any(|it| it.path == file);
        if is_in_plan
            || !requirement.acceptance_criteria.is_empty()
            || !ids.contains(requirement.id.as_str())
        {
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
