//! What an agent is told of the tasks around its own: those that are done, missing or to come.

use super::{TaskPrompt, titled};
use crate::domain::report::EarlierTask;
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::spec::{Task, TaskKind};
use crate::domain::text::{fenced, listed, one_line};

const MAX_EARLIER_BYTES: usize = 2_500;
const MAX_FILES_EACH: usize = 6;
const MAX_LATER: usize = 8;
const MAX_MISSING: usize = 20;
const MAX_TITLE_CHARS: usize = 100;

impl TaskPrompt<'_> {
    /// When room is short, notes outlast lists of files, and newer tasks outlast older ones.
    pub(super) fn earlier_tasks(&self) -> String {
        let mut newest_first: Vec<_> = self.run.earlier.iter().enumerate().rev().collect();
        newest_first.sort_by_key(|(_, task)| task.handover.is_none());
        let mut room = MAX_EARLIER_BYTES;
        let mut entries: Vec<(usize, String)> = Vec::new();
        for (place, entry) in
            newest_first.into_iter().filter_map(|(at, it)| Some((at, self.entry(it)?)))
        {
            if let Some(left) = room.checked_sub(entry.len()) {
                room = left;
                entries.push((place, entry));
            }
        }
        entries.sort();
        let entries: Vec<_> = entries.into_iter().map(|(_, entry)| entry).collect();
        let body = if entries.is_empty() { String::new() } else { fenced(&entries.join("\n")) };
        titled("Earlier tasks, with their files and their agents' notes", &body)
    }

    pub(super) fn tasks_to_come(&self) -> String {
        // A task that this run will not reach is someone's to do all the same.
        let schedule =
            Schedule::new(self.spec, Selection { only: None, until: None, ..self.run.selection() });
        let passed = self.run.skipped.iter().chain(&self.run.deferred);
        let passed = passed.filter_map(|id| self.spec.task(id));
        let missing: Vec<&Task> =
            schedule.stuck().chain(passed).filter(|it| self.is_other_work(it)).collect();
        let later = schedule.open().filter(|it| {
            (it.rank, it.line) > (self.task.rank, self.task.line) && self.is_other_work(it)
        });
        let later = later.filter(|it| !missing.iter().any(|other| other.id == it.id));
        let beside = self.run.under_way.iter().filter_map(|id| self.spec.task(id));
        let beside = beside.filter(|it| self.is_other_work(it) && it.kind != TaskKind::Manual);
        let later = later.filter(|it| !self.run.under_way.contains(&it.id));
        let missing_list = titles(missing.iter().copied(), MAX_MISSING);
        [
            titled(
                "Not done, so what they ask for is missing; do not do it or rely on it",
                &missing_list,
            ),
            titled(
                "Being done elsewhere at this time; do not do it or rely on it",
                &titles(beside, MAX_MISSING),
            ),
            titled("Later tasks, whose work is theirs to do", &titles(later, MAX_LATER)),
        ]
        .concat()
    }

    fn is_other_work(&self, task: &Task) -> bool {
        task.id != self.task.id && task.kind != TaskKind::Checkpoint
    }

    fn entry(&self, EarlierTask { id, files, handover }: &EarlierTask) -> Option<String> {
        let files = listed(files.iter().map(|path| path.display()), MAX_FILES_EACH);
        let note = handover.as_ref().map(|note| format!("\n  {note}")).unwrap_or_default();
        let caveat = if self.run.held.contains(id) { " (a person may yet undo it)" } else { "" };
        (!files.is_empty() || !note.is_empty()).then(|| format!("Task {id}{caveat}: {files}{note}"))
    }
}

fn titles<'a>(mut tasks: impl Iterator<Item = &'a Task>, most: usize) -> String {
    let line =
        |task: &Task| format!("- {} {}\n", task.id, one_line(&task.description, MAX_TITLE_CHARS));
    let lines: String = tasks.by_ref().take(most).map(line).collect();
    match tasks.count() {
        0 => lines,
        more => format!("{lines}- and {more} more\n"),
    }
}
