//! The sections of a spec file. A correction changes exactly one.

use std::ops::Range;
use std::path::Path;

use crate::domain::spec::line::{LineRole, SpecLine};
use crate::domain::spec::model::{Requirement, Spec, Task};
use crate::domain::spec::outline::Outline;
use crate::domain::spec::source::SpecFile;
use crate::domain::text::one_line;

/// A task, a requirement, a property, or the text between one heading and the next.
pub struct EditableSection<'a> {
    pub name: String,
    pub file: &'a SpecFile,
    pub span: Range<usize>,
}

impl<'a> EditableSection<'a> {
    /// A task's section. It begins after the checkbox, which a correction must not change.
    pub fn of_task(spec: &'a Spec, task: &Task) -> Self {
        let span = task.checkbox().map_or(task.span.start, |inside| inside.end + 1)..task.span.end;
        Self { name: format!("Task {}", task.id), file: spec.source.file(task.file_index), span }
    }

    pub fn of_requirement(spec: &'a Spec, requirement: &Requirement) -> Self {
        let file = spec.source.file(requirement.file);
        Self {
            name: format!("Requirement {}", requirement.id),
            file,
            span: requirement.span.clone(),
        }
    }

    /// The sections of the file at `path`: its entries, and then its headings.
    pub fn all(spec: &'a Spec, path: &Path) -> Vec<Self> {
        let mut sections = Self::entries(spec, path);
        sections.extend(Self::headed(spec, path));
        sections
    }

    /// The section that contains all of `range`, if `range` overlaps no other.
    pub fn around(spec: &'a Spec, path: &Path, range: &Range<usize>) -> Option<Self> {
        let overlaps = |it: &Self| it.span.start < range.end && range.start < it.span.end;
        let holds = |it: &Self| it.span.start <= range.start && range.end <= it.span.end;
        let entries: Vec<Self> = Self::entries(spec, path).into_iter().filter(overlaps).collect();
        match entries.iter().all(holds) {
            false => None,
            true if entries.is_empty() => Self::headed(spec, path).into_iter().find(holds),
            true => entries.into_iter().min_by_key(|entry| entry.span.len()),
        }
    }

    fn entries(spec: &'a Spec, path: &Path) -> Vec<Self> {
        let tasks = spec.tasks.iter().map(|task| Self::of_task(spec, task));
        let requirements = spec.requirements.iter().map(|it| Self::of_requirement(spec, it));
        let properties = spec.source.design.iter().flat_map(|file| {
            spec.properties.iter().map(move |it| Self {
                name: it.name(),
                file,
                span: it.span.clone(),
            })
        });
        tasks.chain(requirements).chain(properties).filter(|it| it.file.path == path).collect()
    }

    fn headed(spec: &'a Spec, path: &Path) -> Vec<Self> {
        let Some(file) = spec.source.files().find(|file| file.path == path) else {
            return Vec::new();
        };
        let is_heading = |line: &SpecLine<'_>| matches!(line.role, LineRole::Heading(_));
        let section = |lines: &[SpecLine<'_>]| {
            // The heading identifies the section, so it is not editable.
            let (name, body) = match lines.split_first()? {
                (heading, body) if is_heading(heading) => (one_line(heading.content(), 80), body),
                _ => ("The opening".to_owned(), lines),
            };
            let mut shown = body.iter().filter(|line| !line.is_blank());
            let first = shown.next()?;
            Some(Self {
                name,
                file,
                span: first.start..shown.next_back().unwrap_or(first).range().end,
            })
        };
        let outline = Outline::of(&file.text);
        outline.lines.chunk_by(|_, next| !is_heading(next)).filter_map(section).collect()
    }

    pub fn text(&self) -> &'a str {
        &self.file.text[self.span.clone()]
    }

    /// The ending of the section's last line; at the end of the file, that of the line before.
    pub fn line_ending(&self) -> &'static str {
        let (head, tail) = self.file.text.split_at(self.span.end);
        let last_break = head.rfind('\n').map_or("", |at| &head[..=at]);
        if tail.starts_with("\r\n") || (tail.is_empty() && last_break.ends_with("\r\n")) {
            "\r\n"
        } else {
            "\n"
        }
    }
}
