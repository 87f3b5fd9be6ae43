//! Reads a list of checkboxes, each of which is a task.
//!
//! `checkbox` and `label` parse one line, `tree` and `tasks` build the task tree, and `references`,
//! `dependencies` and `kinds` interpret each task's text.

use super::dependencies::{Graph, Vertex};
use super::fields::LineFields;
use super::line::SpecLine;
use super::model::{Spec, Task, TaskKind};
use super::outline::Outline;
use super::problem::{Problem, Problems};
use super::references::Catalogue;
use super::tasks::{self, ParsedTask};
use super::tree::{self, CheckboxItem};
use super::{kinds, lookalikes};

/// A task file's checkboxes, before they are made tasks.
pub struct CheckboxList<'a> {
    pub outline: Outline<'a>,
    pub items: Vec<CheckboxItem<'a>>,
}

impl<'a> CheckboxList<'a> {
    pub fn of(text: &'a str) -> Self {
        let outline = Outline::of(text);
        Self { items: tree::items(&outline.lines), outline }
    }
}

impl Spec {
    pub(super) fn read_list(
        &mut self,
        CheckboxList { outline, items }: CheckboxList<'_>,
        catalogue: &Catalogue,
        problems: &mut Problems<'_>,
    ) {
        lookalikes::report_swallowed(&outline, problems);
        lookalikes::report(&outline.lines, &items, problems);
        let (parsed_tasks, checklist) = tasks::assemble(items, problems);
        self.tasks = interpret(parsed_tasks, &outline, catalogue, problems);
        self.checklist = checklist;
    }
}

/// Gives each task its references, dependencies and kind.
fn interpret(
    mut parsed_tasks: Vec<ParsedTask<'_>>,
    outline: &Outline<'_>,
    catalogue: &Catalogue,
    problems: &mut Problems<'_>,
) -> Vec<Task> {
    let vertices = parsed_tasks.iter().map(|it| Vertex { task: &it.task, parent: it.parent });
    let mut graph = Graph::new(vertices.collect());
    let mut readings = Vec::with_capacity(parsed_tasks.len());
    for (at, ParsedTask { item, .. }) in parsed_tasks.iter().enumerate() {
        let mut reading = TaskFields::default();
        let details = item.body.iter().filter(|line| !line.is_literal() && !line.is_blank());
        let details: Vec<_> = details.collect();
        // A list of ids may be wrapped after a comma.
        let wraps = |line: &&SpecLine<'_>, next: &&SpecLine<'_>| {
            line.content().ends_with([',', '、']) && next.content() == next.text.trim()
        };
        let joined = |lines: &[&SpecLine<'_>]| {
            lines.iter().map(|it| it.content()).collect::<Vec<_>>().join(" ")
        };
        let details = details.chunk_by(wraps).map(|lines| (lines[0], joined(lines)));
        for (line, content) in [(&item.line, item.label.title.clone())].into_iter().chain(details) {
            let fields = LineFields::read(&content);
            catalogue.cite_requirements(&fields, &mut reading.requirements, line, problems);
            catalogue.cite_properties(&fields, &mut reading.properties, line, problems);
            fields.dependencies.iter().for_each(|mention| graph.add(at, mention, line, problems));
            reading.cites_all |= fields.cites_all;
            reading.blocked_note = fields.blocked_note.or(reading.blocked_note);
            match fields.kind.map(|name| kinds::named(&name).ok_or(name)) {
                Some(Ok(kind)) => reading.kind = Some(kind),
                Some(Err(name)) => problems.add(line, Problem::UnknownKind(name)),
                None => {}
            }
        }
        if reading.blocked_note.is_some() {
            reading.kind = Some(TaskKind::Manual);
        }
        readings.push(reading);
    }
    let in_waves = graph.add_waves(outline, problems);
    let awaited = graph.finish(|at, cycle| problems.add(&parsed_tasks[at].item.line, cycle));
    in_waves.into_iter().for_each(|at| parsed_tasks[at].task.parallel.is_in_wave = true);
    let declared: Vec<_> = readings.iter().map(|reading| reading.kind).collect();
    let kinds = kinds::assign(&parsed_tasks, &declared);
    let own_work = kinds::own_work(&parsed_tasks, &kinds);

    let ids: Vec<_> = parsed_tasks.iter().map(|parsed| parsed.task.id.clone()).collect();
    let parts =
        parsed_tasks.into_iter().zip(readings).zip(awaited).zip(kinds.into_iter().zip(own_work));
    let mut tasks: Vec<_> = parts
        .map(|(((parsed, reading), awaited), (kind, own_work))| Task {
            kind,
            own_work,
            requirement_refs: reading.requirements,
            cites_all: reading.cites_all,
            property_refs: reading.properties,
            blocked_note: reading.blocked_note,
            depends_on: awaited.into_iter().map(|at| ids[at].clone()).collect(),
            ..parsed.task
        })
        .collect();
    // It has taken over the allocation of the parsed tasks, which is twice the size.
    tasks.shrink_to_fit();
    tasks
}

/// The parsed fields of one task.
#[derive(Default)]
struct TaskFields {
    requirements: Vec<String>,
    cites_all: bool,
    properties: Vec<String>,
    kind: Option<TaskKind>,
    blocked_note: Option<String>,
}
