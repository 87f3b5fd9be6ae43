//! The bytes of a spec that show progress, and edits that change only those.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ops::Range;

use super::checkbox::Checkbox;
use super::line::{SpecLine, lines};
use super::model::{Spec, Task, TaskStatus};
use super::normalise;
use super::source::SpecSource;

/// Bytes that change when work is done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mark {
    /// The index of its file among the spec's.
    pub file: usize,
    pub place: Range<usize>,
    pub kind: MarkKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MarkKind {
    /// The inside of a task's own box, which also shows that it is queued or in progress.
    Checkbox,
    /// The inside of any other box, with the normalised words beside it.
    Step(String),
    /// A value, as it is written for open and for finished work.
    Status { open: String, done: String },
    /// The status of another spec's task in the same file, with that task's name. We never write it.
    Foreign(String),
    /// A line with the time of the last change, which may be still to insert.
    Date { before: String, after: String },
}

impl Mark {
    pub fn checkbox(checkbox: &Checkbox<'_>) -> Self {
        Self { file: 0, place: checkbox.place.clone(), kind: MarkKind::Checkbox }
    }

    /// The box on `line`, if it has one, and whether that is ticked.
    pub fn step(file: usize, line: &SpecLine<'_>) -> Option<(Self, bool)> {
        let checkbox = Checkbox::read(line)?;
        let is_ticked = checkbox.status() == Some(TaskStatus::Completed);
        let kind = MarkKind::Step(normalise::of_line(line));
        Some((Self { file, place: checkbox.place, kind }, is_ticked))
    }

    pub fn status(file: usize, place: Range<usize>, open: &str, done: &str) -> Self {
        Self { file, place, kind: MarkKind::Status { open: open.into(), done: done.into() } }
    }

    /// What tells it from the other marks of its task, in any version of the spec. It is stored.
    pub fn key(&self) -> &str {
        match &self.kind {
            MarkKind::Checkbox => "",
            MarkKind::Step(words) | MarkKind::Foreign(words) => words,
            MarkKind::Status { .. } => " status",
            MarkKind::Date { .. } => " date",
        }
    }

    pub fn text<'a>(&self, source: &'a SpecSource) -> &'a str {
        &source.file(self.file).text[self.place.clone()]
    }

    /// How it is written for finished or for open work; `None` if it shows neither.
    pub fn written(&self, is_done: bool) -> Option<&str> {
        match &self.kind {
            MarkKind::Checkbox | MarkKind::Step(_) => Some(if is_done { "x" } else { " " }),
            MarkKind::Status { open, done } => Some(if is_done { done } else { open }),
            MarkKind::Foreign(_) | MarkKind::Date { .. } => None,
        }
    }
}

impl Task {
    /// The inside of its box, if it is an item of a checkbox list.
    pub(super) fn checkbox(&self) -> Option<&Range<usize>> {
        self.marks.first().filter(|mark| mark.kind == MarkKind::Checkbox).map(|mark| &mark.place)
    }
}

impl Spec {
    /// Whether its tasks are not the items of a checkbox list. A plan is only ever marked as open
    /// or done, and gets no line of ours.
    pub(crate) fn is_plan(&self) -> bool {
        self.tasks.first().is_some_and(|task| task.checkbox().is_none())
    }

    /// The marks of no single task: the whole plan's, other specs', and the boxes that no task has.
    pub(super) fn other_marks(&self) -> Vec<Mark> {
        let marks = self.tasks.iter().flat_map(|task| &task.marks);
        let taken: HashSet<_> = marks.map(|mark| (mark.file, mark.place.start)).collect();
        let boxes = self.source.task_files().enumerate().flat_map(|(index, file)| {
            lines(&file.text).filter_map(move |line| Some(Mark::step(index, &line)?.0))
        });
        let loose = boxes.filter(|mark| !taken.contains(&(mark.file, mark.place.start)));
        loose.chain(self.marks.iter().chain(&self.foreign_marks).cloned()).collect()
    }
}

/// The texts that some marks have, by their keys. Marks with the same key keep their order.
#[derive(Default)]
pub struct MarkTexts<'a>(HashMap<&'a str, VecDeque<&'a str>>);

impl<'a> MarkTexts<'a> {
    pub fn of(marks: &'a [Mark], source: &'a SpecSource) -> Self {
        marks.iter().map(|mark| (mark.key(), mark.text(source))).collect()
    }

    /// The text of the next mark that is like `mark`.
    pub fn take(&mut self, mark: &Mark) -> Option<&'a str> {
        self.0.get_mut(mark.key())?.pop_front()
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for MarkTexts<'a> {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(entries: I) -> Self {
        let mut texts = Self::default();
        entries.into_iter().for_each(|(key, text)| texts.0.entry(key).or_default().push_back(text));
        texts
    }
}

/// New texts for some marks of one source.
pub struct MarkEdits<'a> {
    source: &'a SpecSource,
    /// By file and place, so that a later edit of a mark replaces an earlier one.
    texts: BTreeMap<(usize, usize, usize), String>,
}

impl<'a> MarkEdits<'a> {
    pub fn new(source: &'a SpecSource) -> Self {
        Self { source, texts: BTreeMap::new() }
    }

    /// Says whether that changes the mark.
    pub fn set(&mut self, mark: &Mark, text: &str) -> bool {
        self.texts.insert((mark.file, mark.place.start, mark.place.end), text.to_owned());
        mark.text(self.source) != text
    }

    /// Gives each of `marks` its text in `texts`, or else what `fallback` has for it. Says whether
    /// that changes any.
    pub fn copy(
        &mut self,
        marks: &[Mark],
        mut texts: MarkTexts<'_>,
        fallback: impl Fn(&Mark) -> Option<&str>,
    ) -> bool {
        let mut has_changed = false;
        for mark in marks {
            has_changed |= texts.take(mark).or(fallback(mark)).is_some_and(|it| self.set(mark, it));
        }
        has_changed
    }

    pub fn apply(self) -> SpecSource {
        let mut source = self.source.clone();
        let mut files: Vec<_> = source.files_mut().collect();
        for ((file, start, end), text) in self.texts.into_iter().rev() {
            files[file].text.replace_range(start..end, &text);
        }
        source
    }
}
