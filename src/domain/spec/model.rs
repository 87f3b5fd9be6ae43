//! The model of a spec, shared by all dialects.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::marks::Mark;
use super::parallel::ParallelMarks;
use super::source::SpecSource;
use crate::domain::diagnostic::Diagnostic;
pub use crate::domain::id::TaskId;

/// The state of a task's checkbox, or of whatever its format has in place of one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskStatus {
    /// `[ ]`, or a marker that is not known.
    #[default]
    NotStarted,
    /// `[~]`
    Queued,
    /// `[>]` or `[-]`
    InProgress,
    /// `[x]` or `[X]`
    Completed,
}

/// The kind of a task, which decides when it counts as done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskKind {
    /// The gate and the review pass.
    #[default]
    Code,
    /// As for code, and tests were added.
    Test,
    /// Its new tests fail, as the spec requires.
    Red,
    /// No change is required: the review judges it using the suite's results.
    Verify,
    /// The whole suite and the checks pass, and then a person is asked.
    Checkpoint,
    /// A person accepts it.
    Manual,
}

/// The TDD role of a task named `RED-...`, `GREEN-...` and so on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TddPart {
    Red,
    Green,
    /// `SETUP`, `INT` and `CONFIG`: need only keep the baseline green.
    Support,
}

/// The tool whose layout a spec follows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Dialect {
    /// Kiro and cc-sdd.
    #[default]
    Kiro,
    /// Spec Kit.
    SpecKit,
    /// OpenSpec.
    OpenSpec,
    /// A standalone markdown checklist, such as Ralph's `fix_plan.md`.
    Checklist,
    /// A ralphex plan, or any other whose tasks are `Task N` headings.
    Ralphex,
    /// A superpowers plan.
    Superpowers,
    /// A Backlog.md folder.
    Backlog,
    /// A BMAD story.
    Bmad,
    /// A GSD plan.
    Gsd,
    /// Ralph's `prd.json`.
    PrdJson,
    /// One tag of Task Master's `tasks.json`.
    TaskMaster,
}

/// One task of the task file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// Its line in the task file, counted from 1.
    pub line: usize,
    /// Its file, where each task has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// Its title, without the id.
    pub description: String,
    /// The state of its checkbox.
    pub status: TaskStatus,
    /// Whether it, or a parent, is marked optional or deferred.
    pub is_optional: bool,
    /// Whether it, or a parent, is struck through or cancelled. Such a task never runs.
    pub is_struck: bool,
    /// The task that it is part of.
    pub parent_id: Option<TaskId>,
    /// Its kind, which decides when it counts as done.
    pub kind: TaskKind,
    /// The requirements and criteria that it cites, as in `2.7`.
    pub requirement_refs: Vec<String>,
    /// The properties that it cites, as in `Property 3`.
    pub property_refs: Vec<String>,
    /// The tasks that it explicitly depends on.
    pub depends_on: Vec<TaskId>,
    /// The shell commands that must pass when it is done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub validation_commands: Vec<String>,
    /// Of the tasks that can start, the first with the lowest rank does.
    #[serde(skip)]
    pub(crate) rank: usize,
    /// The files that it says to read.
    #[serde(skip)]
    pub(crate) documents: Vec<PathBuf>,
    /// Whether it cites "All" requirements, which `requirement_refs` then lists.
    #[serde(skip)]
    pub(crate) cites_all: bool,
    /// Its own lines below the title, without its children.
    #[serde(skip)]
    pub(crate) details: String,
    /// The heading that it is under.
    #[serde(skip)]
    pub(crate) section: Option<String>,
    /// The reason in its `_Blocked:_` field.
    #[serde(skip)]
    pub(crate) blocked_note: Option<String>,
    #[serde(skip)]
    pub(crate) own_work: OwnWork,
    #[serde(skip)]
    pub(crate) parallel: ParallelMarks,
    #[serde(skip)]
    pub(crate) tdd_part: Option<TddPart>,
    /// What shows its progress. With none, that is kept in our state.
    #[serde(skip)]
    pub(crate) marks: Vec<Mark>,
    /// The index of its file among the spec's.
    #[serde(skip)]
    pub(crate) file_index: usize,
    /// The bytes of its line, and of its own lines that come before its first child.
    #[serde(skip)]
    pub(crate) span: Range<usize>,
}

/// Whether a parent asks for more than its children do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum OwnWork {
    /// It only groups them.
    #[default]
    None,
    /// Its words cannot tell.
    Unclear,
    Ordered,
}

impl Task {
    /// An open task of code, of which nothing else is known.
    pub(super) fn new(id: TaskId, line: usize, description: String) -> Self {
        Self {
            id,
            line,
            file: None,
            description,
            status: TaskStatus::NotStarted,
            is_optional: false,
            is_struck: false,
            parent_id: None,
            kind: TaskKind::Code,
            requirement_refs: Vec::new(),
            property_refs: Vec::new(),
            depends_on: Vec::new(),
            validation_commands: Vec::new(),
            rank: 0,
            documents: Vec::new(),
            cites_all: false,
            details: String::new(),
            section: None,
            blocked_note: None,
            own_work: OwnWork::None,
            parallel: ParallelMarks::default(),
            tdd_part: None,
            marks: Vec::new(),
            file_index: 0,
            span: 0..0,
        }
    }

    pub(super) fn is_completed(&self) -> bool {
        self.status == TaskStatus::Completed
    }

    /// Whether a spec is unfinished while this task is open.
    pub(super) fn is_required(&self) -> bool {
        !self.is_optional && !self.is_struck
    }

    /// What a person is told of a manual task.
    pub(crate) fn manual_reason(&self) -> String {
        match &self.blocked_note {
            Some(note) => format!(
                "{} is marked as blocked: {note}. Without that mark it goes to the agent.",
                self.description
            ),
            None => self.description.clone(),
        }
    }

    /// The lines under its title, but for the one that gives its kind.
    pub(crate) fn instructions(&self) -> String {
        let lines = self.details.lines().filter(|line| !line.to_lowercase().contains("_kind:"));
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// A checkbox that is not a task, such as one under "Done when".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ChecklistItem {
    /// Its line in the task file, counted from 1.
    pub line: usize,
}

/// One acceptance criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Criterion {
    /// Its id as tasks cite it, as in `2.7`.
    pub id: String,
    /// Its text.
    pub text: String,
    /// Its bytes in its file.
    #[serde(skip)]
    pub(crate) span: Range<usize>,
}

/// One requirement.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Requirement {
    /// Its id as tasks cite it, as in `2` or `FR-001`.
    pub id: String,
    /// Its user story, or else its statement.
    pub user_story: String,
    /// Its criteria.
    pub acceptance_criteria: Vec<Criterion>,
    /// The index of its file among the spec's.
    #[serde(skip)]
    pub(crate) file: usize,
    /// Its bytes in that file.
    #[serde(skip)]
    pub(crate) span: Range<usize>,
}

/// One correctness property of the design.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Property {
    /// Its number.
    pub number: u32,
    /// Its title.
    pub title: String,
    /// What always holds.
    pub statement: String,
    /// The requirements that it validates.
    pub requirement_refs: Vec<String>,
    /// Its bytes in the design file.
    #[serde(skip)]
    pub(crate) span: Range<usize>,
}

/// The location of a spec. Paths inside the project are relative to its root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpecLocation {
    pub name: String,
    pub dialect: Dialect,
    /// A folder, where each task has a file of its own.
    pub tasks_file: PathBuf,
}

impl SpecLocation {
    /// The folder whose files all belong to the spec, if it has one.
    pub fn folder(&self) -> Option<&Path> {
        let folder = self.tasks_file.parent().filter(|folder| folder.file_name().is_some())?;
        let is_among_specs = folder.iter().rev().skip(1).any(|it| it == "specs" || it == "changes");
        (self.dialect.format().has_folder() && is_among_specs).then_some(folder)
    }
}

/// A parsed spec, with its diagnostics.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Spec {
    /// Its name.
    pub feature_name: String,
    /// The tool whose layout it follows.
    pub dialect: Dialect,
    /// Its tasks, flat and in document order.
    pub tasks: Vec<Task>,
    /// The checkboxes that are not tasks.
    pub checklist: Vec<ChecklistItem>,
    /// Its requirements.
    pub requirements: Vec<Requirement>,
    /// Its design's properties.
    pub properties: Vec<Property>,
    /// The shell commands that are run after every task.
    #[serde(default)]
    pub validation_commands: Vec<String>,
    /// Its errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    pub(crate) source: SpecSource,
    /// What a plan says outside its tasks that bears on all of them.
    #[serde(skip)]
    pub(crate) background: String,
    /// The files that it says to read for every task.
    #[serde(skip)]
    pub(crate) documents: Vec<PathBuf>,
    /// What shows whether the whole of it is done.
    #[serde(skip)]
    pub(crate) marks: Vec<Mark>,
    /// What shows the progress of other specs in its file.
    #[serde(skip)]
    pub(crate) foreign_marks: Vec<Mark>,
    /// The index of each task in `tasks` when the spec was parsed.
    #[serde(skip)]
    pub(crate) positions: Arc<HashMap<TaskId, usize>>,
}

impl Spec {
    /// The task with this id.
    pub fn task(&self, id: &TaskId) -> Option<&Task> {
        self.tasks.get(self.position(id)?)
    }

    /// The task that had this id and title. Its title may be reworded; but if that title now has
    /// another id, the list was renumbered, and this id belongs to some other task.
    pub(crate) fn same_task(&self, id: &TaskId, title: &str) -> Option<&Task> {
        let task = self.task(id).filter(|task| !task.is_struck)?;
        let has_moved =
            task.description != title && self.tasks.iter().any(|it| it.description == title);
        (!has_moved).then_some(task)
    }

    /// The index in `tasks` of the task with this id.
    pub(crate) fn position(&self, id: &TaskId) -> Option<usize> {
        // `tasks` is public, and a deserialized spec has no positions, so they are only a shortcut.
        let is_there = |at: &usize| self.tasks.get(*at).is_some_and(|task| task.id == *id);
        let known = self.positions.get(id).copied().filter(is_there);
        known.or_else(|| self.tasks.iter().position(|task| task.id == *id))
    }

    /// The titles and details of `task` and of the tasks that it is part of.
    pub(crate) fn text_of(&self, task: &Task) -> String {
        let lineage = std::iter::once(task).chain(self.ancestors(task));
        lineage.map(|task| format!("{}\n{}\n", task.description, task.details)).collect()
    }

    /// The tasks that `task` is part of, nearest first.
    pub(crate) fn ancestors<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Task> {
        let parent = |task: &Task| task.parent_id.as_ref().and_then(|id| self.task(id));
        std::iter::successors(parent(task), move |task| parent(task))
    }
}
