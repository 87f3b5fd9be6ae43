//! Task Master's `tasks.json`: tasks and their subtasks, in one list for each tag.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Match, Precedence, ProjectFiles, Reading, SpecFormat, TaskFile, UsualPlace};
use crate::domain::spec::limits::MAX_DEPTH;
use crate::domain::spec::marks::{Mark, MarkKind};
use crate::domain::spec::model::SpecLocation;
use crate::domain::spec::plan::json::{JsonFile, JsonValue};
use crate::domain::spec::plan::status::{StatusWord, USUAL_PRIORITY, priority};
use crate::domain::spec::plan::{ParsedPlan, Unit};
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::source::SpecSource;

/// The tag of a file from before there were any.
const DEFAULT_TAG: &str = "master";

pub struct TaskMaster;

impl SpecFormat for TaskMaster {
    fn title(&self) -> &'static str {
        "Task Master"
    }

    fn expected(&self) -> &'static str {
        "a task is an object in the list `tasks` of a tag"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const fn place(folder: &'static str) -> UsualPlace {
            UsualPlace::new(folder, 1, |name| name == "tasks.json")
        }
        const { &[place(".taskmaster/tasks"), place("tasks")] }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        let name = candidate.name();
        let has_tags =
            || name != "prd.json" && tags(JsonFile::parse(candidate.text).root()).next().is_some();
        (name == "tasks.json" || (name.ends_with(".json") && has_tags())).then_some(Match::Possible)
    }

    /// Each tag is a spec, and the current one comes first.
    fn names(&self, candidate: &TaskFile<'_>) -> Vec<String> {
        let (file, current) =
            (JsonFile::parse(candidate.text), current_tag(candidate.path, candidate.files));
        let mut names: Vec<String> = tags(file.root()).map(|(name, _)| name.to_owned()).collect();
        names.sort_by_key(|name| *name != current);
        if names.is_empty() { vec![DEFAULT_TAG.into()] } else { names }
    }

    fn precedence(&self, location: &SpecLocation, files: &dyn ProjectFiles) -> Precedence {
        let (path, text) =
            (&location.tasks_file, files.text(&location.tasks_file).unwrap_or_default());
        match self.names(&TaskFile::new(path, &text, files)).first() == Some(&location.name) {
            true => Precedence::Plan,
            false => Precedence::OnlyByName,
        }
    }

    fn documents(&self, location: &SpecLocation, files: &dyn ProjectFiles) -> Vec<PathBuf> {
        let folder =
            location.tasks_file.ancestors().nth(2).filter(|it| it.ends_with(".taskmaster"));
        let of = |it: &Path| {
            [
                vec![it.join("loop-progress.txt"), it.join("progress.txt")],
                files.below(&it.join("docs"), 1),
            ]
            .concat()
        };
        folder.map(of).unwrap_or_default()
    }

    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        let (file, mut plan) = (JsonFile::parse(&source.tasks.text), ParsedPlan::default());
        file.check(problems);
        for (name, tag) in tags(file.root()) {
            if name == source.location.name && plan.units.is_empty() {
                add_tasks(tag.get("tasks"), None, &mut plan.units, problems);
                plan.background = tag.get("metadata").paragraphs(&[("description", "")]);
                continue;
            }
            let mut units = Vec::new();
            add_tasks(tag.get("tasks"), None, &mut units, &mut Problems::new(problems.file));
            for Unit { id, title, marks, .. } in units {
                let kind = MarkKind::Foreign(format!("{name} {} {title}", id.unwrap_or_default()));
                plan.foreign_marks
                    .extend(marks.into_iter().map(|it| Mark { kind: kind.clone(), ..it }));
            }
        }
        Reading::Plan(plan)
    }
}

fn tags<'f, 'a>(root: JsonValue<'f, 'a>) -> impl Iterator<Item = (&'f str, JsonValue<'f, 'a>)> {
    [(DEFAULT_TAG, root)]
        .into_iter()
        .chain(root.members())
        .filter(|(_, tag)| tag.get("tasks").is_list())
}

fn current_tag(tasks_file: &Path, files: &dyn ProjectFiles) -> String {
    let state = tasks_file.ancestors().nth(2).and_then(|it| files.text(&it.join("state.json")));
    let tag = state.and_then(|text| JsonFile::parse(&text).root().get("currentTag").text());
    tag.unwrap_or_else(|| DEFAULT_TAG.into())
}

fn add_tasks<'a>(
    list: JsonValue<'_, 'a>,
    parent: Option<usize>,
    units: &mut Vec<Unit<'a>>,
    problems: &mut Problems<'_>,
) {
    let parent_id = parent.and_then(|at| units[at].id.clone());
    let is_parent_done = parent.is_some_and(|at| units[at].status == StatusWord::Done);
    let siblings: HashSet<String> = list.elements().filter_map(|it| it.get("id").text()).collect();
    let in_full = |id: String| match &parent_id {
        Some(parent) if !id.starts_with(&format!("{parent}.")) => format!("{parent}.{id}"),
        _ => id,
    };
    for task in list.elements() {
        let Some(title) = task.first_of(&["title", "description"]).text() else {
            problems.add(&task.line(), Problem::LeftOut("the task has no `title`"));
            continue;
        };
        let own_id = task.get("id").text();
        let mut unit = Unit::new(task.line(), task.span(), own_id.clone().map(in_full), title);
        // A bare id is a sibling's if there is one, and else that of a top-level task.
        let resolve = |id: String| {
            if siblings.contains(&id) && Some(&id) != own_id.as_ref() { in_full(id) } else { id }
        };
        unit.depends_on = task.get("dependencies").texts().map(resolve).collect();
        unit.depends_on.retain(|id| Some(id) != parent_id.as_ref());
        (unit.parent, unit.status) = (parent, status_of(task.get("status"), problems));
        if is_parent_done && unit.status.is_due() {
            unit.status = StatusWord::Done;
        }
        if let status = task.get("status")
            && status.text().is_some()
        {
            unit.marks.push(Mark::status(0, status.span(), "\"pending\"", "\"done\""));
        }
        let subtasks = task.get("subtasks");
        let is_parent = subtasks.elements().any(JsonValue::is_object);
        let mut paragraphs = vec![("description", ""), ("details", "")];
        unit.criteria = task.get("acceptanceCriteria").passages();
        match is_parent || !unit.criteria.is_empty() {
            true => paragraphs.push(("testStrategy", "How to test it: ")),
            false => unit.criteria = task.get("testStrategy").passages(),
        }
        unit.details = task.paragraphs(&paragraphs);
        unit.priority = vec![
            i64::from(unit.status != StatusWord::InProgress),
            task.get("priority").text().and_then(|it| priority(&it)).unwrap_or(USUAL_PRIORITY),
            unit.depends_on.len() as i64,
            own_id.and_then(|id| id.parse().ok()).unwrap_or(i64::MAX),
        ];
        units.push(unit);
        // One level more than the limit, which is then reported.
        let depth = std::iter::successors(parent, |at| units[*at].parent).count();
        if is_parent && depth < MAX_DEPTH {
            add_tasks(subtasks, Some(units.len() - 1), units, problems);
        }
    }
}

fn status_of(status: JsonValue<'_, '_>, problems: &mut Problems<'_>) -> StatusWord {
    let Some(text) = status.text() else { return StatusWord::Open };
    StatusWord::read(&text).unwrap_or_else(|| {
        problems.add(&status.line(), Problem::UnknownStatus(text));
        StatusWord::Open
    })
}
