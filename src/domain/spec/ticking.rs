//! Marks a plan's tasks as done or as open, the way that the plan's own tool does.

use std::path::PathBuf;

use jiff::civil::DateTime;

use super::formats::ProgressUpdate;
use super::marks::{Mark, MarkEdits, MarkKind, MarkTexts};
use super::model::{Spec, Task, TaskId, TaskStatus};
use super::progress::{KeptTick, KeptTicks};
use super::source::SpecSource;
use crate::domain::settings::MarkerStyle;

impl Spec {
    /// The plan with these statuses, of which it shows only whether they are `Completed`.
    ///
    /// A tick may change several files, so repeating it writes any that a crash has left out.
    pub(crate) fn with_statuses(
        &self,
        changes: &[(TaskId, TaskStatus)],
        now: DateTime,
    ) -> SpecSource {
        let mut is_done: Vec<bool> = self.tasks.iter().map(Task::is_completed).collect();
        let mut is_named = vec![false; self.tasks.len()];
        for (at, status) in changes.iter().filter_map(|(id, it)| Some((self.position(id)?, *it))) {
            (is_done[at], is_named[at]) = (status == TaskStatus::Completed, true);
        }
        let all = || (0..self.tasks.len()).map(|at| (at, &self.tasks[at]));
        let ticked: Vec<_> = all().filter(|(at, _)| is_named[*at] && is_done[*at]).collect();
        let opened: Vec<_> = all().filter(|(at, it)| it.is_completed() && !is_done[*at]).collect();
        if ticked.is_empty() && opened.is_empty() {
            return self.source.clone();
        }
        let is_finished = all().all(|(at, task)| is_done[at] || !task.is_required());

        let mut edits = MarkEdits::new(&self.source);
        let mut kept = KeptTicks::read(&self.source).into_ticks_of(&self.tasks);
        for &(at, task) in &opened {
            let KeptTick { marks, plan, .. } =
                kept[at].take().unwrap_or_else(|| KeptTick::of(task));
            edits.copy(&task.marks, texts_of(&marks), |mark| mark.written(false));
            edits.copy(&self.marks, texts_of(&plan), |mark| mark.written(false));
        }
        for &(at, task) in ticked.iter().filter(|(_, task)| !task.is_completed()) {
            let mut tick = KeptTick::of(task);
            tick.marks = self.tick(&task.marks, now, &mut edits);
            tick.plan = if is_finished { self.texts_of(&self.marks) } else { Vec::new() };
            kept[at] = Some(tick).filter(|it| !it.marks.is_empty() || !it.plan.is_empty());
        }
        if is_finished {
            self.tick(&self.marks, now, &mut edits);
        }
        // A tracker that made all of these count as done may be about to go.
        for at in self.unmarked_tasks().filter_map(|task| self.position(&task.id)) {
            if is_done[at] {
                kept[at].get_or_insert_with(|| KeptTick::of(&self.tasks[at]));
            }
        }

        let mut source = edits.apply();
        kept.into_iter().flatten().collect::<KeptTicks>().write(&mut source);
        let [ticked, opened] = [ticked, opened].map(|it| it.into_iter().map(|it| it.1).collect());
        let update = ProgressUpdate { spec: self, ticked, opened, is_finished };
        self.dialect.format().update_trackers(&update, &mut source);
        source
    }

    /// The spec with these tasks open, whatever its format.
    pub(crate) fn with_open(&self, tasks: impl Iterator<Item = TaskId>) -> SpecSource {
        let changes: Vec<_> = tasks.map(|task| (task, TaskStatus::NotStarted)).collect();
        if self.is_plan() {
            return self.with_statuses(&changes, DateTime::default());
        }
        let text = self.spliced(&self.splices(&changes, MarkerStyle::Standard));
        self.source.with_text(&self.source.tasks.path, &text)
    }

    /// The files that marking these tasks may write.
    pub(crate) fn files_marking<'a>(
        &self,
        tasks: impl IntoIterator<Item = &'a TaskId>,
    ) -> Vec<PathBuf> {
        let tasks = tasks.into_iter().filter_map(|id| self.task(id));
        let own =
            tasks.map(|task| task.file_index).chain(self.source.more_tasks.is_empty().then_some(0));
        let own = own.map(|index| self.source.file(index).path.clone());
        own.chain(self.dialect.format().written_trackers(&self.source.location)).collect()
    }

    /// Returns the texts that `marks` had, unless opening them would give those back anyway.
    fn tick(
        &self,
        marks: &[Mark],
        now: DateTime,
        edits: &mut MarkEdits<'_>,
    ) -> Vec<(String, String)> {
        for mark in marks {
            let text = mark.text(&self.source);
            match &mark.kind {
                MarkKind::Step(_) if text.trim().eq_ignore_ascii_case("x") => false,
                MarkKind::Date { before, after } => {
                    edits.set(mark, &format!("{before}{}{after}", now.strftime("%Y-%m-%d %H:%M")))
                }
                _ => edits.set(mark, mark.written(true).unwrap_or(text)),
            };
        }
        // What a status was is lost with it, but a box is open in one way only.
        let is_blank =
            |it: &Mark| matches!(it.kind, MarkKind::Step(_)) && it.text(&self.source) == " ";
        if marks.iter().all(is_blank) { Vec::new() } else { self.texts_of(marks) }
    }

    fn texts_of(&self, marks: &[Mark]) -> Vec<(String, String)> {
        marks.iter().map(|mark| (mark.key().into(), mark.text(&self.source).into())).collect()
    }
}

fn texts_of(kept: &[(String, String)]) -> MarkTexts<'_> {
    kept.iter().map(|(key, text)| (key.as_str(), text.as_str())).collect()
}
