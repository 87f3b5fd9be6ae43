//! Reads a plan: a spec whose tasks are sections, files, elements or JSON objects.
//!
//! A format says what it finds as [`Unit`]s, with the help of the modules here. Ids, dependencies,
//! kinds and requirements are then worked out in the same way for all.

pub mod commands;
pub mod elements;
pub mod front_matter;
pub mod headings;
pub mod json;
pub mod prose;
pub mod status;
pub mod table;
mod units;

use std::ops::Range;
use std::path::PathBuf;

use self::status::StatusWord;
use super::line::SpecLine;
use super::marks::Mark;
use super::model::{Requirement, TaskKind};

/// What a format has found in its files.
#[derive(Default)]
pub struct ParsedPlan<'a> {
    /// A parent comes before its children.
    pub units: Vec<Unit<'a>>,
    /// What bears on every task.
    pub background: String,
    /// Those that tasks cite by their ids.
    pub requirements: Vec<Requirement>,
    /// What must hold once the whole plan is done.
    pub criteria: Vec<Passage>,
    /// To run after every task.
    pub commands: Vec<String>,
    pub documents: Vec<PathBuf>,
    /// What shows whether the whole plan is done.
    pub marks: Vec<Mark>,
    /// What shows the progress of other specs in the same file.
    pub foreign_marks: Vec<Mark>,
    /// Whether a task's lines may have fields such as `_Requirements:_` and `_Depends:_`.
    pub has_fields: bool,
}

/// One task, or the parent of some, as its format has it.
pub struct Unit<'a> {
    /// The index of its file among the spec's.
    pub file: usize,
    pub line: SpecLine<'a>,
    /// The bytes that a correction may change.
    pub span: Range<usize>,
    pub id: Option<String>,
    pub title: String,
    pub details: String,
    pub status: StatusWord,
    pub marks: Vec<Mark>,
    /// The index of its parent among the units.
    pub parent: Option<usize>,
    /// Whether it is work of its own even if it has children.
    pub has_own_work: bool,
    pub depends_on: Vec<String>,
    /// Of two siblings that can start, the one with the lesser runs first.
    pub priority: Vec<i64>,
    /// Where the format says it; else it is inferred.
    pub kind: Option<TaskKind>,
    pub criteria: Vec<Passage>,
    /// The ids of the plan's requirements that it cites.
    pub cites: Vec<String>,
    /// These must pass when it is done.
    pub commands: Vec<String>,
    pub documents: Vec<PathBuf>,
    /// The headings above it, outermost first.
    pub headings: Vec<SpecLine<'a>>,
}

/// Some words, and the bytes that they were read from.
#[derive(Debug, Clone)]
pub struct Passage {
    pub text: String,
    pub span: Range<usize>,
}

impl<'a> Unit<'a> {
    /// An open one in the first task file, with no mark.
    pub fn new(line: SpecLine<'a>, span: Range<usize>, id: Option<String>, title: String) -> Self {
        Self {
            file: 0,
            line,
            span,
            id,
            title,
            details: String::new(),
            status: StatusWord::Open,
            marks: Vec::new(),
            parent: None,
            has_own_work: false,
            depends_on: Vec::new(),
            priority: Vec::new(),
            kind: None,
            criteria: Vec::new(),
            cites: Vec::new(),
            commands: Vec::new(),
            documents: Vec::new(),
            headings: Vec::new(),
        }
    }
}
