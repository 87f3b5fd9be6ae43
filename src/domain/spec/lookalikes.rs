//! Reports lines that look like tasks but would not run.

use std::collections::{HashMap, HashSet};

use super::checkbox::Checkbox;
use super::label::Label;
use super::line::{LineRole, SpecLine, split_bullet, split_containers};
use super::outline::Outline;
use super::problem::{Problem, Problems};
use super::tree::CheckboxItem;
use super::words::{self, TASK};
use crate::domain::text::plain;

/// Reports each fence or comment that never closes and has checkboxes inside.
pub fn report_swallowed(outline: &Outline<'_>, problems: &mut Problems<'_>) {
    for literal in &outline.literals {
        let opener = &outline.lines[literal.lines.start];
        let inside = literal.swallowed(&outline.lines);
        match (inside.iter().filter_map(Checkbox::read).count(), literal.role) {
            (0, _) => {}
            (boxes, LineRole::Comment) => problems.add(opener, Problem::UnclosedComment { boxes }),
            (boxes, _) => problems.add(opener, Problem::UnclosedFence { boxes }),
        }
    }
}

/// Reports each line that looks like a task but is not among `items`.
pub fn report(lines: &[SpecLine<'_>], items: &[CheckboxItem<'_>], problems: &mut Problems<'_>) {
    let numbering = Numbering::of(items);
    let headed: HashSet<usize> =
        items.iter().flat_map(|item| &item.headings).map(|heading| heading.number).collect();
    let with_tasks: HashSet<Option<usize>> =
        items.iter().map(|item| item.headings.last().map(|heading| heading.number)).collect();
    let mut heading = None;
    let mut boxes = items.iter().map(|item| item.line.number).peekable();
    for line in lines.iter().filter(|line| !line.is_literal()) {
        let is_item = boxes.next_if_eq(&line.number).is_some();
        if let LineRole::Heading(_) = line.role {
            heading = Some(line.number);
        }
        let reason = match line.role {
            _ if is_item => None,
            LineRole::Heading(_) if headed.contains(&line.number) => None,
            LineRole::Heading(_) => numbering.bare_heading(line),
            _ => malformed_checkbox(line)
                .or_else(|| numbering.bare_item(line).filter(|_| with_tasks.contains(&heading))),
        };
        if let Some(reason) = reason.or_else(|| joined_task(line)) {
            problems.add(line, Problem::NotATask(reason));
        }
    }
}

/// A numbered task that a lost line break has joined to the line before it.
fn joined_task(line: &SpecLine<'_>) -> Option<&'static str> {
    const MAX_BOXES: usize = 8;
    let text = Checkbox::read(line).map_or(line.content(), |own| own.text);
    let prose = text.split("<!--").next()?.split('`').step_by(2);
    let mut boxes = prose.flat_map(|prose| prose.split("- [ ]").skip(1)).take(MAX_BOXES);
    boxes.any(is_numbered).then_some("it is joined to the text before it")
}

fn is_numbered(text: &str) -> bool {
    Label::read(text.trim()).id.is_some_and(|id| id.is_certain)
}

fn malformed_checkbox(line: &SpecLine<'_>) -> Option<&'static str> {
    let shown = plain(line.text);
    let text = shown.trim();
    let has_box = |text: &str| {
        ["[ ]", "[x]", "[X]", "[-]", "[~]", "[>]", "[]"].iter().any(|open| {
            text.strip_prefix(open).is_some_and(|rest| !rest.starts_with(['(', ':', '[']))
        })
    };
    if text.starts_with('|') {
        let is_box = |cell: &str| has_box(cell.trim_start_matches([' ', '-']));
        return text.split('|').any(is_box).then_some("it is a table row");
    }
    let (depth, content) = split_containers(text);
    let is_sign = |c: char| !c.is_alphanumeric() && !matches!(c, '[' | '`' | '"' | '\'');
    let unbulleted = content.trim_start_matches(|c: char| is_sign(c) || c.is_ascii_digit());
    if has_box(unbulleted) {
        return Some(match depth {
            0 => "its checkbox does not follow a bullet and a space",
            _ if text.starts_with('>') => "it is inside a block quote",
            _ if shown != line.text => "it has terminal escapes or control characters",
            _ => "there is text between its bullet and its checkbox",
        });
    }
    let foreign =
        ["( )", "(x)", "{ }", "［", "【 】", "【x】", "\\[ ", "\\[x", "☐", "□", "⬜", "🔲"];
    if foreign.iter().any(|open| content.starts_with(open)) {
        return Some("its checkbox is not written as `[ ]`");
    }
    let inside = content.strip_prefix('[').filter(|_| depth > 0)?;

    match inside.split_once(']') {
        Some((_, after)) => (after.starts_with(' ') && is_numbered(after))
            .then_some("its checkbox holds more than one character"),
        None => {
            inside.starts_with([' ', 'x', 'X']).then_some("its checkbox has no closing bracket")
        }
    }
}

/// The ids that the file's checkboxes have.
struct Numbering<'a> {
    /// With the ids that enclose them.
    known: HashSet<&'a str>,
    /// The indentation of each id, by its stem and last number.
    columns: HashMap<(&'a str, u32), usize>,
}

impl<'a> Numbering<'a> {
    fn of(items: &[CheckboxItem<'a>]) -> Self {
        let ids = || items.iter().filter_map(|item| Some((item.label.id?.text, item)));
        let known = ids().flat_map(|(id, _)| words::enclosing_ids(id).chain([id])).collect();
        let column = |(id, item): (&'a str, &CheckboxItem<'a>)| {
            Some((words::split_last_number(id)?, item.line.indent()))
        };
        Self { known, columns: ids().filter_map(column).collect() }
    }

    /// Detects a heading such as `## Task 3: Routes` with no checkbox in or under it.
    fn bare_heading(&self, line: &SpecLine<'_>) -> Option<&'static str> {
        let title = words::from_first_word(line.content());
        let id = Label::read(title).id.filter(|_| TASK.begin(title))?;
        (!self.known.contains(id.text)).then_some("it is a heading with no checkbox")
    }

    /// Detects a list item such as `- 2.3 Routes` that continues the task numbering but has no
    /// checkbox.
    fn bare_item(&self, line: &SpecLine<'_>) -> Option<&'static str> {
        let (bullet, content) = split_bullet(line.text.trim_start())?;
        let id = Label::read(content).id.filter(|id| id.is_certain && bullet.len() == 1)?;
        let (stem, number) = words::split_last_number(id.text)?;
        let near = [number.checked_sub(1), number.checked_add(1)].into_iter().flatten();
        let mut columns = near.filter_map(|near| self.columns.get(&(stem, near)));
        let is_in_line = columns.any(|column| *column == line.indent());
        (is_in_line && !self.known.contains(id.text)).then_some("it has no checkbox")
    }
}
