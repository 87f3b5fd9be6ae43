//! Parses a spec's text into its model.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::formats::Reading;
use super::limits::{self, MAX_FILE_BYTES};
use super::line::{lines, split_heading};
use super::model::{Dialect, Spec, SpecLocation, Task};
use super::outline::Outline;
use super::problem::{NOT_READY, Problem, Problems};
use super::references::Catalogue;
use super::source::{SpecFile, SpecSource};
use super::{properties, requirements};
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
        spec.read_tasks(&source, catalogue);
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

    /// Fails if its own tool would not start on it yet.
    pub(crate) fn ready(&self) -> Result<()> {
        let reason = self.diagnostics.iter().find(|found| found.code == NOT_READY);
        reason.map_or(Ok(()), |found| Err(found.clone().into()))
    }

    /// The same spec, with its warnings as errors.
    pub(crate) fn into_strict(mut self) -> Self {
        self.diagnostics.iter_mut().for_each(|found| found.severity = Level::Error);
        self
    }

    fn read_requirements(&mut self, source: &SpecSource, catalogue: &mut Catalogue) {
        for (at, file) in (source.task_files().count()..).zip(&source.requirements) {
            let mut problems = Problems::new(&file.path);
            let outline = outline_of_document(file, &mut problems);
            self.requirements.extend(requirements::read(&outline.lines, at));
            self.diagnostics.extend(problems.finish());
        }
        if !source.requirements.is_empty() || self.dialect.format().requirements_file().is_none() {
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
        if source.design.is_some() || self.dialect.format().design_file().is_none() {
            catalogue.learn_properties(&self.properties);
        }
    }

    fn read_tasks(&mut self, source: &SpecSource, catalogue: Catalogue) {
        let (format, mut problems) = (self.dialect.format(), Problems::new(&source.tasks.path));
        let is_within_limits = source.task_files().all(|file| {
            problems.file = &file.path;
            limits::check_task_limits(&file.text, &mut problems)
        });
        problems.file = &source.tasks.path;
        if is_within_limits {
            match format.read(source, &mut problems) {
                Reading::List(list) => self.read_list(list, &catalogue, &mut problems),
                Reading::Plan(plan) => self.read_plan(plan, source, catalogue, &mut problems),
            }
        }
        if self.tasks.is_empty() && !problems.has_errors() {
            problems.file = &source.tasks.path;
            let problem = Problem::NoTasks { format: format.title(), expected: format.expected() };
            match lines(&source.tasks.text).find(|line| !line.is_blank()) {
                Some(first) => problems.add(&first, problem),
                None => problems.add_to_file(problem),
            }
        }
        self.diagnostics.extend(problems.finish());
    }

    fn report_missing_files(&mut self, source: &SpecSource) {
        let requirements =
            self.dialect.format().requirements_file().filter(|_| source.requirements.is_empty());
        let design = self.dialect.format().design_file().filter(|_| source.design.is_none());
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
