//! Parses a spec's text into its model.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::dependencies::Graph;
use super::fields::LineFields;
use super::limits::{self, MAX_FILE_BYTES};
use super::line::{SpecLine, split_heading};
use super::model::{Dialect, Spec, SpecFile, SpecLocation, SpecSource, Task, TaskKind};
use super::outline::Outline;
use super::problem::{Problem, Problems};
use super::references::Catalogue;
use super::tasks::{self, ParsedTask};
use super::{kinds, lookalikes, properties, requirements, tree};
use crate::domain::diagnostic::{Diagnostic, Level};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::text::counted;

impl Spec {
    /// Parses `source`. Any problems are in the diagnostics.
    pub(crate) fn parse(source: SpecSource) -> Self {
        let mut spec = Self {
            feature_name: source.location.name.clone(),
            dialect: source.location.dialect,
            ..Self::default()
        };
        let mut catalogue = Catalogue::default();
        spec.read_requirements(&source, &mut catalogue);
        spec.read_design(&source, &mut catalogue);
        let of_other_files = std::mem::take(&mut spec.diagnostics);
        spec.read_tasks(&source.tasks, &catalogue);
        spec.diagnostics.extend(of_other_files);
        spec.report_missing_files(&source);
        spec.positions = Arc::new(spec.tasks.iter().map(|task| task.id.clone()).zip(0..).collect());
        Self { source, ..spec }
    }

    /// A Kiro spec named `example` that has only a task file, with this `text`.
    pub fn from_tasks_text(text: &str) -> Self {
        let path = PathBuf::from(".kiro/specs/example/tasks.md");
        let (name, dialect) = ("example".to_owned(), Dialect::Kiro);
        Self::parse(SpecSource {
            location: SpecLocation { name, dialect, tasks_file: path.clone() },
            tasks: SpecFile { path, text: text.to_owned() },
            ..SpecSource::default()
        })
    }

    /// Fails if the spec has errors. The error includes the warnings too.
    pub(crate) fn runnable(&self) -> Result<()> {
        let mut errors = self.diagnostics.iter().filter(|found| found.severity == Level::Error);
        let Some(first) = errors.next() else { return Ok(()) };
        let mut refusal = Error::from(first.clone());
        if let more @ 1.. = errors.count() {
            refusal.message += &format!(" (and {})", counted(more, "more error"));
        }
        Err(refusal.with_diagnostics(self.diagnostics.clone()))
    }

    /// The same spec, with its warnings as errors.
    pub(crate) fn into_strict(mut self) -> Self {
        self.diagnostics.iter_mut().for_each(|found| found.severity = Level::Error);
        self
    }

    fn read_requirements(&mut self, source: &SpecSource, catalogue: &mut Catalogue) {
        for (at, file) in source.requirements.iter().enumerate() {
            let mut problems = Problems::new(&file.path);
            let outline = outline_of_document(file, &mut problems);
            self.requirements.extend(requirements::read(&outline.lines, at));
            self.diagnostics.extend(problems.finish());
        }
        if !source.requirements.is_empty() || self.dialect.requirements_file().is_none() {
            catalogue.learn_requirements(&self.requirements);
        }
    }

    fn read_design(&mut self, source: &SpecSource, catalogue: &mut Catalogue) {
        if let Some(file) = &source.design {
            let mut problems = Problems::new(&file.path);
            let outline = outline_of_document(file, &mut problems);
            self.properties = properties::read(&outline.lines, catalogue, &mut problems);
            self.diagnostics.extend(problems.finish());
        }
        if source.design.is_some() || self.dialect.design_file().is_none() {
            catalogue.learn_properties(&self.properties);
        }
    }

    fn read_tasks(&mut self, file: &SpecFile, catalogue: &Catalogue) {
        let mut problems = Problems::new(&file.path);
        if limits::check_task_limits(&file.text, &mut problems) {
            let outline = Outline::of(&file.text);
            let items = tree::items(&outline.lines);
            lookalikes::report_swallowed(&outline, &mut problems);
            lookalikes::report(&outline.lines, &items, &mut problems);
            let (parsed_tasks, checklist) = tasks::assemble(items, &mut problems);
            if parsed_tasks.is_empty() && !problems.has_errors() {
                match outline.lines.iter().find(|line| !line.is_blank()) {
                    Some(first) => problems.add(first, Problem::NoTasks),
                    None => problems.add_to_file(Problem::NoTasks),
                }
            }
            self.tasks = interpret(parsed_tasks, &outline, catalogue, &mut problems);
            self.checklist = checklist;
        }
        self.diagnostics.extend(problems.finish());
    }

    fn report_missing_files(&mut self, source: &SpecSource) {
        let requirements =
            self.dialect.requirements_file().filter(|_| source.requirements.is_empty());
        let design = self.dialect.design_file().filter(|_| source.design.is_none());
        let mut report = |name: &'static str, cited: fn(&Task) -> &Vec<String>| {
            let mut seen = HashSet::new();
            let references = self.tasks.iter().flat_map(cited).filter(|id| seen.insert(*id));
            let problem = Problem::MissingFile { name, references: references.cloned().collect() };
            self.diagnostics.push(problem.at(&source.tasks.path.with_file_name(name), 1, ""));
        };
        requirements.into_iter().for_each(|name| report(name, |task| &task.requirement_refs));
        design.into_iter().for_each(|name| report(name, |task| &task.property_refs));
    }
}

impl Dialect {
    /// The requirements file that a spec of this dialect is expected to have.
    pub(crate) fn requirements_file(self) -> Option<&'static str> {
        match self {
            Self::Kiro => Some("requirements.md"),
            Self::SpecKit => Some("spec.md"),
            Self::OpenSpec => Some("proposal.md"),
            Self::Checklist => None,
        }
    }

    /// The design file that a spec of this dialect is expected to have.
    pub(crate) fn design_file(self) -> Option<&'static str> {
        match self {
            Self::Kiro => Some("design.md"),
            Self::SpecKit => Some("plan.md"),
            Self::OpenSpec | Self::Checklist => None,
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(found: Diagnostic) -> Self {
        let message = format!("{}:{}: {}", found.file.display(), found.line, found.message);
        Self::new(ErrorCode::InvalidSpec, message, &found.hint).with_diagnostics(vec![found])
    }
}

/// The outline of a requirements or design file; an empty one if the file is too large.
fn outline_of_document<'a>(file: &'a SpecFile, problems: &mut Problems<'_>) -> Outline<'a> {
    if file.text.len() > MAX_FILE_BYTES {
        problems.add_to_file(Problem::FileTooLarge);
        return Outline::of("");
    }
    let outline = Outline::of(&file.text);
    for literal in outline.literals.iter().filter(|literal| !literal.is_closed) {
        if let [opener, inside @ ..] = &outline.lines[literal.lines.clone()]
            && inside
                .iter()
                .any(|line| split_heading(line.text).is_some_and(|(level, _)| level > 1))
        {
            problems.add(opener, Problem::UnclosedFenceInDocument);
        }
    }
    outline
}

/// Gives each task its references, dependencies and kind.
fn interpret(
    mut parsed_tasks: Vec<ParsedTask<'_>>,
    outline: &Outline<'_>,
    catalogue: &Catalogue,
    problems: &mut Problems<'_>,
) -> Vec<Task> {
    let mut graph = Graph::new(&parsed_tasks);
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
    let awaited = graph.finish(problems);
    in_waves.into_iter().for_each(|at| parsed_tasks[at].task.parallel.is_in_wave = true);
    let declared: Vec<_> = readings.iter().map(|reading| reading.kind).collect();
    let kinds = kinds::assign(&parsed_tasks, &declared);
    let own_work = kinds::own_work(&parsed_tasks, &kinds);

    let ids: Vec<_> = parsed_tasks.iter().map(|parsed| parsed.task.id.clone()).collect();
    let parts =
        parsed_tasks.into_iter().zip(readings).zip(awaited).zip(kinds.into_iter().zip(own_work));
    parts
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
        .collect()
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
