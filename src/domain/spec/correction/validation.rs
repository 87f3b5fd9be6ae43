//! Checks that a correction preserves the spec's structure, tasks and references.

use std::collections::HashMap;

use super::section::EditableSection;
use super::{CorrectionError, spliced};
use crate::domain::spec::fields::LineFields;
use crate::domain::spec::line::{SpecLine, lines, split_containers, split_heading};
use crate::domain::spec::model::{Spec, Task};

/// `spec` with `text` in place of `section`, if it still has its structure, tasks and references.
pub fn rewritten(
    spec: &Spec,
    section: &EditableSection<'_>,
    text: &str,
) -> Result<Spec, CorrectionError> {
    let old = &section.file.text;
    let new = spliced(old, section.span.clone(), text);
    if !structure(old).eq(structure(&new)) {
        return Err(CorrectionError::ChangesStructure);
    }
    let after = Spec::parse(spec.source.with_text(&section.file.path, &new));
    keeps_tasks(spec, &after)?;
    keeps_gate(spec, &after)?;
    keeps_references(spec, &after)?;
    adds_no_diagnostic(spec, &after)?;
    Ok(after)
}

/// Markup that gives a line a structural meaning.
#[derive(PartialEq, Eq)]
enum Markup<'a> {
    Heading(u8),
    /// Turns the line above into a heading.
    Underline,
    Fence(&'a str),
    Box(&'a str),
    CommentStart,
    CommentEnd,
    Tag,
    Field(&'a str),
}

fn structure(text: &str) -> impl Iterator<Item = Markup<'_>> {
    lines(text).flat_map(|line| markup_of(&line))
}

fn markup_of<'a>(line: &SpecLine<'a>) -> Vec<Markup<'a>> {
    let content = split_containers(line.text).1.trim_end();
    let heading = split_heading(content);
    let words = heading.map_or(content, |(_, title)| split_containers(title).1);
    let marker = words.strip_prefix('[').and_then(|inside| Some(inside.split_once(']')?.0));
    let is_underline = !content.is_empty() && content.chars().all(|c| matches!(c, '=' | '-'));
    let is_lone_dash = line.text.trim() == "-";
    let fields = LineFields::read(words);
    let marks = [
        heading.map(|(level, _)| Markup::Heading(level)),
        (is_underline || is_lone_dash).then_some(Markup::Underline),
        (content.starts_with("```") || content.starts_with("~~~"))
            .then_some(Markup::Fence(content)),
        marker.filter(|marker| marker.chars().count() <= 2).map(Markup::Box),
        content.contains("<!--").then_some(Markup::CommentStart),
        content.ends_with("-->").then_some(Markup::CommentEnd),
        content.starts_with('<').then_some(Markup::Tag),
        (fields.kind.is_some() || !fields.dependencies.is_empty()).then_some(Markup::Field(words)),
    ];
    marks.into_iter().flatten().collect()
}

fn keeps_tasks(before: &Spec, after: &Spec) -> Result<(), CorrectionError> {
    fn task_shape(task: &Task) -> impl PartialEq {
        let Task { id, status, is_optional, is_struck, parent_id, kind, depends_on, .. } = task;
        (id, status, is_optional, is_struck, parent_id, kind, depends_on)
    }
    let is_kept = |at: usize, old: &Task| {
        after.tasks.get(at).is_some_and(|new| task_shape(new) == task_shape(old))
    };
    match before.tasks.iter().enumerate().find(|(at, old)| !is_kept(*at, old)) {
        Some((_, old)) => Err(CorrectionError::ChangesTask(old.id.clone())),
        None if after.tasks.len() > before.tasks.len() => Err(CorrectionError::ChangesStructure),
        None => Ok(()),
    }
}

fn keeps_gate(before: &Spec, after: &Spec) -> Result<(), CorrectionError> {
    fn gate_of(spec: &Spec) -> impl Iterator<Item = &str> {
        let own = spec.tasks.iter().flat_map(|task| &task.validation_commands);
        let marks = spec.tasks.iter().flat_map(|task| &task.marks).chain(&spec.marks);
        let commands = spec.validation_commands.iter().chain(own).map(String::as_str);
        commands.chain(marks.map(|mark| mark.text(&spec.source)))
    }
    if gate_of(before).eq(gate_of(after)) { Ok(()) } else { Err(CorrectionError::ChangesGate) }
}

fn keeps_references(before: &Spec, after: &Spec) -> Result<(), CorrectionError> {
    fn cited(task: &Task) -> impl Iterator<Item = &String> {
        task.requirement_refs.iter().chain(&task.property_refs)
    }
    for (old, new) in before.tasks.iter().zip(&after.tasks) {
        if let Some(lost) = cited(old).find(|id| !cited(new).any(|kept| kept == *id)) {
            return Err(CorrectionError::BreaksReference(lost.clone()));
        }
    }
    Ok(())
}

fn adds_no_diagnostic(before: &Spec, after: &Spec) -> Result<(), CorrectionError> {
    let mut known: HashMap<&str, usize> = HashMap::new();
    before.diagnostics.iter().for_each(|found| *known.entry(&found.code).or_default() += 1);
    let is_old = |message: &str| before.diagnostics.iter().any(|old| old.message == message);
    for found in &after.diagnostics {
        let left = known.entry(&found.code).or_default();
        let Some(fewer) = left.checked_sub(1) else {
            let same_code = after.diagnostics.iter().filter(|it| it.code == found.code);
            let new = same_code.into_iter().find(|it| !is_old(&it.message)).unwrap_or(found);
            return Err(CorrectionError::AddsDiagnostic(new.message.clone()));
        };
        *left = fewer;
    }
    Ok(())
}
