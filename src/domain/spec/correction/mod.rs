//! Turns a failure analysis into a safe edit of the spec.

mod section;
#[cfg(test)]
mod tests;
mod validation;

use std::ops::Range;
use std::path::Path;

use self::section::EditableSection;
use super::checkbox::Checkbox;
use super::drift::broken_entries;
use super::edit::{SpecEdit, SpecEditKind};
use super::line::{SpecLine, before, lines, ordinal, split_bullet};
use super::model::{Property, Spec, Task, TaskId};
use super::normalise::Difference;
use super::source::SpecFile;
use super::words::{CLARIFICATION, split_id, split_last_number};
use crate::domain::analysis::{Analysis, Cause, ProposedEdit};
use crate::domain::text::{one_line, plain};

/// The limit on clarifications under one task. Beyond it, a new one replaces the oldest.
const MAX_CLARIFICATIONS: usize = 5;
const MAX_SENTENCE_CHARS: usize = 1000;
const MAX_REPLACEMENT_BYTES: usize = 8 * 1024;

/// Why a correction is rejected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CorrectionError {
    #[error("task {0} is not in the spec")]
    NoSuchTask(TaskId),
    #[error("this cause is corrected in {target}, not in `{named}`")]
    WrongFile { target: &'static str, named: String },
    #[error("the analysis gives no edit, and there is no {0}")]
    NoPlace(&'static str),
    #[error("the text to replace must occur exactly once in {place}, but occurs {count} times")]
    NotUnique { place: String, count: usize },
    #[error("the text to replace is not inside a single section")]
    SeveralSections,
    #[error("the replacement is longer than {MAX_REPLACEMENT_BYTES} bytes")]
    TooLong,
    #[error("a plan in another tool's format gets no line of ours")]
    OnlyRewrites,
    #[error("the edit would change a task's status or a validation command")]
    ChangesGate,
    #[error("the edit would change nothing")]
    NoChange,
    #[error("the edit would add or change a checkbox, heading, fence, comment or field")]
    ChangesStructure,
    #[error("the edit would lose task {0}, or change its kind, marks or order")]
    ChangesTask(TaskId),
    #[error("the edit would break the reference to {0}")]
    BreaksReference(String),
    #[error("the edit would introduce a problem: {0}")]
    AddsDiagnostic(String),
    #[error("{0} has changed since the correction was planned")]
    Stale(String),
}

/// Plans the edit that `analysis` proposes after a failure of `task`. The cause decides which file
/// is edited.
pub fn plan_correction(
    spec: &Spec,
    task: &TaskId,
    analysis: &Analysis,
) -> Result<SpecEdit, CorrectionError> {
    let task = spec.task(task).ok_or_else(|| CorrectionError::NoSuchTask(task.clone()))?;
    let source = &spec.source;
    let edit = analysis.edit.as_ref().filter(|edit| !edit.find.trim().is_empty());
    let is_in_plan = |edit: &&ProposedEdit| named_file(source.task_files(), edit, "").is_ok();
    match (analysis.cause, edit) {
        (Cause::Environment, _) => Err(CorrectionError::NoPlace("fault in the spec")),
        (_, Some(edit)) if spec.is_plan() && is_in_plan(&edit) => rewrite_plan(spec, edit),
        (_, None) if spec.is_plan() => Err(CorrectionError::OnlyRewrites),
        (Cause::Code | Cause::Task, None) => clarify(spec, task, &analysis.correction),
        (Cause::Code | Cause::Task, Some(edit)) => {
            named_file([&source.tasks], edit, "the task file")?;
            edit_task(spec, task, edit)
        }
        (Cause::Requirement, None) => add_criterion(spec, task, &analysis.correction),
        (Cause::Requirement, Some(edit)) => {
            edit_document(spec, named_file(&source.requirements, edit, "the requirements")?, edit)
        }
        (Cause::Design, None) => Err(CorrectionError::NoPlace("other way to correct a design")),
        (Cause::Design, Some(edit)) => {
            edit_document(spec, named_file(&source.design, edit, "the design")?, edit)
        }
    }
}

impl Spec {
    /// The task file without these clarifications of `task`; `None` if it has none of them.
    pub(crate) fn without_clarifications(
        &self,
        task: &TaskId,
        unwanted: &[String],
    ) -> Option<String> {
        let section = EditableSection::of_task(self, self.task(task)?);
        let is_unwanted = |line: &SpecLine<'_>| unwanted.iter().any(|it| it == line.text.trim());
        let found: Vec<SpecLine<'_>> = lines(section.text()).skip(1).filter(is_unwanted).collect();
        let text = without_lines(section.text(), found.iter().rev());
        (!found.is_empty()).then(|| spliced(&section.file.text, section.span.clone(), &text))
    }

    /// This spec with `edit` applied; `None` if it is already applied.
    pub(crate) fn edited(&self, edit: &SpecEdit) -> Result<Option<Spec>, CorrectionError> {
        let sections = EditableSection::all(self, &edit.file);
        let named = || sections.iter().filter(|section| section.name == edit.section);
        let holding = |text: &str| named().find_map(|it| Some((it, it.text().find(text)?)));
        // The new text may have split its section in two, or given it another name.
        let begins_with_it =
            |it: &EditableSection<'_>| it.file.text[it.span.start..].starts_with(&edit.replace);
        let is_applied = holding(&edit.replace).is_some() || named().any(begins_with_it);
        let is_in_file =
            || self.source.text_of(&edit.file).is_some_and(|it| it.contains(&edit.replace));
        match holding(&edit.find) {
            Some(_) if is_applied && edit.replace.contains(&edit.find) => Ok(None),
            Some((section, at)) => {
                let text = spliced(section.text(), at..at + edit.find.len(), &edit.replace);
                validation::rewritten(self, section, &text).map(Some)
            }
            None if is_in_file() => Ok(None),
            None => Err(CorrectionError::Stale(edit.section.clone())),
        }
    }
}

/// The file that `edit` names. If several have that name, the one that contains the text to
/// replace.
fn named_file<'a>(
    files: impl IntoIterator<Item = &'a SpecFile>,
    edit: &ProposedEdit,
    target: &'static str,
) -> Result<&'a SpecFile, CorrectionError> {
    let name = Path::new(edit.file.trim().trim_start_matches("./"));
    let named = files.into_iter().filter(|it| it.path.ends_with(name) || name.ends_with(&it.path));
    let best = named.min_by_key(|file| !file.text.contains(&edit.find));
    best.ok_or_else(|| CorrectionError::WrongFile { target, named: one_line(&edit.file, 100) })
}

/// A plan has its tasks and its criteria in one file, so any edit of it is for a person to agree to.
fn rewrite_plan(spec: &Spec, edit: &ProposedEdit) -> Result<SpecEdit, CorrectionError> {
    let file = named_file(spec.source.task_files(), edit, "the plan")?;
    Ok(SpecEdit { nature: SpecEditKind::Rewrite, ..edit_document(spec, file, edit)? })
}

/// The edit that adds `text` under `task`, as one line of plain text.
fn clarify(spec: &Spec, task: &Task, text: &str) -> Result<SpecEdit, CorrectionError> {
    let section = EditableSection::of_task(spec, task);
    let text = sentence(text);
    let line = format!("- {CLARIFICATION} {text}");
    let is_clarification = |it: &SpecLine<'_>| it.content().starts_with(CLARIFICATION);
    let earlier: Vec<SpecLine<'_>> =
        lines(section.text()).skip(1).filter(is_clarification).collect();
    if text.is_empty() || earlier.iter().any(|earlier| earlier.text.trim() == line) {
        return Err(CorrectionError::NoChange);
    }
    let mut new = without_lines(section.text(), earlier.iter().rev().skip(MAX_CLARIFICATIONS - 1));
    let margin = detail_indent(&spec.source.tasks.text[task.span.clone()]);
    new += &format!("{}{margin}{line}", section.line_ending());
    Ok(SpecEdit { nature: SpecEditKind::Clarification, ..plan(spec, &section, new)? })
}

/// `text` without some of its lines, which come last first.
fn without_lines<'a>(text: &str, unwanted: impl Iterator<Item = &'a SpecLine<'a>>) -> String {
    let mut text = text.to_owned();
    for line in unwanted {
        let previous_end = text[..line.start].trim_end_matches(['\r', '\n']).len();
        text.replace_range(previous_end..line.range().end, "");
    }
    text
}

/// The indentation for a new detail of the task whose lines are `own`.
fn detail_indent(own: &str) -> String {
    let margin = |line: &SpecLine<'_>| before(line.text, line.text.trim_start()).to_owned();
    let mut own = lines(own);
    let Some(title) = own.next() else { return String::new() };
    let Some((bullet, _)) = split_bullet(title.text.trim_start()) else { return String::new() };
    let is_detail = |it: &SpecLine<'_>| {
        it.indent() > title.indent() && split_bullet(it.text.trim_start()).is_some()
    };
    own.find(is_detail).map_or(margin(&title) + &" ".repeat(bullet.len() + 1), |it| margin(&it))
}

fn edit_task(spec: &Spec, task: &Task, edit: &ProposedEdit) -> Result<SpecEdit, CorrectionError> {
    // The run changes the checkbox, so the search ignores it.
    let (find, replace) = match (split_box(&edit.find), split_box(&edit.replace)) {
        (Some((old, find)), Some((new, replace))) if old == new => (find, replace),
        (Some(_), _) => return Err(CorrectionError::ChangesStructure),
        (None, _) => (edit.find.as_str(), edit.replace.as_str()),
    };
    let section = EditableSection::of_task(spec, task);
    let find = find.trim_end();
    let found = find_unique(section.text(), find, &section.name)?;
    if let Some((head, tail)) = replace.split_once(find) {
        let added: Vec<&str> = lines(head).chain(lines(tail)).map(|line| line.content()).collect();
        return clarify(spec, task, added.join(" ").trim().trim_start_matches(CLARIFICATION));
    }
    let new = spliced(section.text(), found, replacement(&section, replace)?.trim_end());
    Ok(SpecEdit { nature: SpecEditKind::Rewrite, ..plan(spec, &section, new)? })
}

/// The marker of the box that `text` begins with, and what follows the box.
fn split_box(text: &str) -> Option<(&str, &str)> {
    let checkbox = Checkbox::read(&lines(text).next()?)?;
    Some((checkbox.marker, &text[checkbox.place.end + 1..]))
}

fn edit_document(
    spec: &Spec,
    file: &SpecFile,
    edit: &ProposedEdit,
) -> Result<SpecEdit, CorrectionError> {
    // The line breaks around the text belong to no section.
    let (find, replace) = (edit.find.trim_end(), edit.replace.trim_end());
    let (find, replace) =
        (find.trim_start_matches(['\r', '\n']), replace.trim_start_matches(['\r', '\n']));
    let found = find_unique(&file.text, find, &file.path.display().to_string())?;
    let section = EditableSection::around(spec, &file.path, &found)
        .ok_or(CorrectionError::SeveralSections)?;
    let inside = found.start - section.span.start..found.end - section.span.start;
    let new = spliced(section.text(), inside, &replacement(&section, replace)?);
    plan(spec, &section, new)
}

/// Adds `text` after the last criterion of a requirement that `task` cites, in the same form.
fn add_criterion(spec: &Spec, task: &Task, text: &str) -> Result<SpecEdit, CorrectionError> {
    let cited = spec.cited(task).criteria.into_iter().filter_map(|(id, _)| spec.requirement_of(id));
    let only = spec.requirements.first().filter(|_| spec.requirements.len() == 1);
    let place = cited.chain(only).find_map(|requirement| {
        let section = EditableSection::of_requirement(spec, requirement);
        let last = requirement.acceptance_criteria.last()?;
        let lead = next_prefix(&lines(&section.file.text[last.span.clone()]).next()?)?;
        Some((last.span.end - section.span.start, lead, section))
    });
    let (at, lead, section) =
        place.ok_or(CorrectionError::NoPlace("cited list of criteria to add to"))?;
    let text = sentence(text);
    if text.is_empty() || section.text().contains(&text) {
        return Err(CorrectionError::NoChange);
    }
    // Directly after a bullet, these characters would open a block.
    let guard =
        if text.starts_with(|c: char| c.is_ascii_punctuation() && c != '\\') { "\\" } else { "" };
    let line = format!("{}{lead}{guard}{text}", section.line_ending());
    plan(spec, &section, spliced(section.text(), at..at, &line))
}

/// The prefix of the criterion after `last`: `4. `, `2.4 ` or `- `. `None` if it would be a
/// heading.
fn next_prefix(last: &SpecLine<'_>) -> Option<String> {
    let text = last.text.trim_start();
    let margin = before(last.text, text);
    let (bullet, content) = split_bullet(text).unwrap_or(("", text));
    let dotted =
        split_id(content.trim_start_matches('*')).and_then(|(id, _)| split_last_number(id));
    let number = dotted.filter(|(stem, _)| stem.ends_with('.'));
    let number = number.map(|(stem, number)| format!("{stem}{} ", number.saturating_add(1)));
    let bullet = match ordinal(bullet).and_then(|it| it.parse::<u32>().ok()) {
        Some(number) => format!("{}{} ", number + 1, bullet.trim_start_matches(char::is_numeric)),
        None if bullet.is_empty() => number.as_ref().map(|_| String::new())?,
        None => format!("{bullet} "),
    };
    Some(format!("{margin}{bullet}{}", number.unwrap_or_default()))
}

/// The edit that replaces the text of `section` with `new`, if the spec stays valid.
fn plan(
    spec: &Spec,
    section: &EditableSection<'_>,
    new: String,
) -> Result<SpecEdit, CorrectionError> {
    let difference = Difference::between(section.text(), &new);
    let after = validation::rewritten(spec, section, &new)?;
    let statement = |it: &Property| (it.number, it.statement.clone());
    let statements: Vec<_> = after.properties.iter().map(statement).collect();
    let is_kept = broken_entries(spec, &after).is_empty()
        && spec.properties.iter().all(|old| statements.binary_search(&statement(old)).is_ok());
    let nature = match difference {
        Difference::None => return Err(CorrectionError::NoChange),
        Difference::Added if is_kept => SpecEditKind::Addition,
        _ => SpecEditKind::Rewrite,
    };
    let edit = SpecEdit {
        file: section.file.path.clone(),
        nature,
        section: section.name.clone(),
        find: section.text().to_owned(),
        replace: new,
        diff: after.source.diff_since(&spec.source),
    };
    // The edit is repeated after a crash, so it must be detectable as already applied.
    if after.edited(&edit) == Ok(None) { Ok(edit) } else { Err(CorrectionError::ChangesStructure) }
}

/// The range of the only occurrence of `find` in `text`, ignoring differences in line endings.
fn find_unique(text: &str, find: &str, place: &str) -> Result<Range<usize>, CorrectionError> {
    let with_crlf = find.replace("\r\n", "\n").replace('\n', "\r\n");
    let find = if text.contains(find) { find } else { &with_crlf };
    match (text.find(find), text.matches(find).count()) {
        (Some(at), 1) => Ok(at..at + find.len()),
        (_, count) => Err(CorrectionError::NotUnique { place: place.to_owned(), count }),
    }
}

fn replacement(section: &EditableSection<'_>, text: &str) -> Result<String, CorrectionError> {
    if text.len() > MAX_REPLACEMENT_BYTES {
        return Err(CorrectionError::TooLong);
    }
    Ok(plain(text).replace('\n', section.line_ending()))
}

fn spliced(text: &str, place: Range<usize>, with: &str) -> String {
    [&text[..place.start], with, &text[place.end..]].concat()
}

/// `text` on one line, escaped so that nothing opens a checkbox, link, tag, comment or `_Field:_`.
/// Unlike `text::markdown_inline`, it keeps `snake_case` and `a * b` readable for an agent.
fn sentence(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text, MAX_SENTENCE_CHARS).chars() {
        let opens_emphasis = c == '_' && !escaped.ends_with(char::is_alphanumeric);
        if opens_emphasis || matches!(c, '\\' | '[' | '<') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped.replace("<!--", "<\\!--").replace("-->", "--\\>")
}
