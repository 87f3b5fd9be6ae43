//! Tasks that are the rows of a table.

use std::ops::Range;

use super::Unit;
use super::status::{StatusWord, reworded};
use crate::domain::spec::label::Label;
use crate::domain::spec::line::{LineRole, SpecLine, before};
use crate::domain::spec::marks::Mark;
use crate::domain::spec::words::{DEPENDS, Phrases, TASK, from_first_word};

const ID: Phrases = Phrases(&["id", "no", "nº", "n°", "task id", "task #", "番号", "编号"]);
const TITLE: Phrases =
    Phrases(&["title", "description", "name", "item", "descri…", "内容", "描述"]);
const STATUS: Phrases =
    Phrases(&["status", "state", "done", "estado", "situação", "statut", "状態", "状态"]);
const DEPENDS_SHORT: Phrases = Phrases(&["deps", "after"]);

#[derive(Clone)]
struct Cell<'a> {
    text: &'a str,
    place: Range<usize>,
}

/// Which columns of a table say what.
struct Columns {
    id: Option<usize>,
    title: usize,
    status: Option<usize>,
}

impl Columns {
    /// `None` if the table is not one of tasks.
    fn of(header: &[Cell<'_>]) -> Option<Self> {
        let is_named = |names: Phrases, at: usize| names.begin(from_first_word(header[at].text));
        let is_id = |at: &usize| {
            header[*at].text == "#"
                || ID
                    .strip(from_first_word(header[*at].text))
                    .is_some_and(|it| from_first_word(it).is_empty())
        };
        let id = (0..header.len()).find(is_id);
        let column = |names| (0..header.len()).find(|at| Some(*at) != id && is_named(names, *at));
        let (task, title, status) = (column(TASK), column(TITLE), column(STATUS));
        match (id, task, title, status) {
            // With a description beside it, the task's column has its id.
            (None, Some(id), Some(title), Some(_)) => Some(Self { id: Some(id), title, status }),
            (Some(_), Some(title), ..)
            | (_, Some(title), _, Some(_))
            | (Some(_), _, Some(title), Some(_)) => Some(Self { id, title, status }),
            _ => None,
        }
    }
}

/// The rows of every table of tasks in `lines`.
pub fn units<'a>(lines: &[SpecLine<'a>]) -> Vec<Unit<'a>> {
    let is_row = |line: &SpecLine<'_>| {
        line.role == LineRole::Prose && line.text.trim_start().starts_with('|')
    };
    let is_rule = |line: &SpecLine<'_>| line.text.chars().all(|c| "|-: \t".contains(c));
    let (mut rows, mut heading) = (Vec::new(), None);
    for block in lines.chunk_by(|one, next| is_row(one) && is_row(next)) {
        heading = block.iter().find(|it| matches!(it.role, LineRole::Heading(_))).or(heading);
        let [header, rule, body @ ..] = block else { continue };
        let header = cells(header);
        let Some(columns) = Columns::of(&header).filter(|_| is_rule(rule)) else { continue };
        for (mut unit, status) in body.iter().filter_map(|line| row(line, &header, &columns)) {
            unit.headings.extend(heading);
            rows.push((unit, status));
        }
    }
    // The author's own word for it is best.
    let written = |wanted: StatusWord| {
        let mut cells = rows.iter().filter_map(|(_, cell)| Some(cell.as_ref()?.text));
        cells.find(|text| {
            StatusWord::read(text) == Some(wanted) && !text.contains(|c: char| c.is_ascii_digit())
        })
    };
    let (open, done) = (written(StatusWord::Open), written(StatusWord::Done));
    let marked = |(mut unit, cell): (Unit<'a>, Option<Cell<'a>>)| {
        unit.marks.extend(cell.map(|Cell { text, place }| {
            let other = |known: Option<&str>, is_done| {
                known.map_or_else(|| reworded(text, is_done), str::to_owned)
            };
            match unit.status {
                StatusWord::Done => Mark::status(0, place, &other(open, false), text),
                _ => Mark::status(0, place, text, &other(done, true)),
            }
        }));
        unit
    };
    rows.into_iter().map(marked).collect()
}

/// The task on `line`, and the cell with its status.
fn row<'a>(
    line: &SpecLine<'a>,
    header: &[Cell<'_>],
    columns: &Columns,
) -> Option<(Unit<'a>, Option<Cell<'a>>)> {
    let cells = cells(line);
    let cell = |at: Option<usize>| cells.get(at?);
    let title = cells.get(columns.title).filter(|it| !it.text.is_empty())?;
    let written = cell(columns.id).map(|it| it.text.trim_matches(['*', '`', '#', '~']));
    let id = written.filter(|id| !id.contains(' '));
    let label = Label::unnumbered(&title.text.replace("\\|", "|"));
    let mut unit = Unit::new(*line, title.place.clone(), id.map(str::to_owned), label.title);
    if let Some(name) = written.filter(|_| id.is_none()) {
        unit.details = std::mem::replace(&mut unit.title, name.to_owned()) + "\n";
    }
    let status = cell(columns.status);
    unit.status = match status.and_then(|it| StatusWord::read(it.text)).unwrap_or(StatusWord::Open)
    {
        status if status.is_due() && label.is_struck => StatusWord::Cancelled,
        status if status.is_due() && label.is_optional => StatusWord::Deferred,
        status => status,
    };
    let is_other =
        |at: usize| ![columns.id, Some(columns.title), columns.status].contains(&Some(at));
    for (at, (name, value)) in header.iter().zip(&cells).enumerate() {
        if is_other(at) && value.text.contains(char::is_alphanumeric) {
            let is_dependency =
                [DEPENDS, DEPENDS_SHORT].iter().any(|it| it.begin(from_first_word(name.text)));
            unit.details += &format!(
                "- {}: {}\n",
                if is_dependency { "Depends" } else { name.text },
                value.text
            );
        }
    }
    // A remark is not ours to overwrite, and a backtick decides where the cells of its row end.
    let is_status =
        |text: &str| StatusWord::read(text).is_some() || !text.contains(char::is_alphanumeric);
    Some((unit, status.filter(|it| is_status(it.text) && !it.text.contains(['`', '\\'])).cloned()))
}

/// A bar that is escaped, or inside a code span, is part of its cell.
fn cells<'a>(line: &SpecLine<'a>) -> Vec<Cell<'a>> {
    let has_spans = line.text.matches('`').count().is_multiple_of(2);
    let (mut bars, mut is_code, mut previous) = (Vec::new(), false, ' ');
    for (at, c) in line.text.char_indices() {
        is_code ^= c == '`' && has_spans;
        bars.extend((c == '|' && !is_code && previous != '\\').then_some(at));
        previous = c;
    }
    bars.extend((!line.text.trim_end().ends_with('|')).then_some(line.text.len()));
    let cell = |pair: &[usize]| {
        let padded = &line.text[pair[0] + 1..pair[1]];
        let (start, text) =
            (line.start + pair[0] + 1 + before(padded, padded.trim_start()).len(), padded.trim());
        Cell { text, place: start..start + text.len() }
    };
    bars.windows(2).map(cell).collect()
}
