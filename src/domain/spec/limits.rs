//! The size, encoding and nesting limits that are checked before any markdown is parsed.

use std::path::Path;

use super::checkbox::Checkbox;
use super::line::{SpecLine, before, lines, split_bullet, split_containers, width};
use super::problem::{Problem, Problems};
use crate::domain::diagnostic::Diagnostic;

/// The size of the largest spec file that is read.
pub const MAX_FILE_BYTES: usize = 2 * 1024 * 1024;
/// The size of all the task files of one plan.
pub const MAX_PLAN_BYTES: usize = 16 * 1024 * 1024;
pub const MAX_TASKS: usize = 10_000;
pub const MAX_DEPTH: usize = 32;

/// The text of the spec file at `path`, unless it is too large or is not UTF-8.
pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<String, Box<Diagnostic>> {
    let refusal = |problem: Problem, line: usize| Box::new(problem.at(path, line, ""));
    let line_of = |offset: usize, bytes: &[u8]| {
        1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
    };
    if bytes.len() > MAX_FILE_BYTES {
        return Err(refusal(Problem::FileTooLarge, 1));
    }
    let foreign = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16"),
        [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => Some("UTF-16"),
        _ => None,
    };
    if let Some(encoding) = foreign {
        return Err(refusal(Problem::Encoding(encoding), 1));
    }
    if bytes.contains(&0) {
        let offset = bytes.iter().take_while(|byte| **byte != 0).count();
        let problem = Problem::Encoding("binary or UTF-16 (it has a NUL byte)");
        return Err(refusal(problem, line_of(offset, &bytes)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = line_of(error.utf8_error().valid_up_to(), error.as_bytes());
        refusal(Problem::Encoding("not valid UTF-8"), line)
    })
}

/// The refusal of the folder `plan`, if this many `files` and `bytes` of it are too much.
pub fn check_plan_size(plan: &Path, files: usize, bytes: usize) -> Result<(), Box<Diagnostic>> {
    match (files > MAX_TASKS, bytes > MAX_PLAN_BYTES) {
        (true, _) => Err(Problem::TooManyTasks.at(plan, 1, "").into()),
        (_, true) => Err(Problem::PlanTooLarge.at(plan, 1, "").into()),
        _ => Ok(()),
    }
}

/// Checks a task file against the limits in one scan, and reports the first that it exceeds.
pub fn check_task_limits(text: &str, problems: &mut Problems<'_>) -> bool {
    if text.len() > MAX_FILE_BYTES {
        problems.add_to_file(Problem::FileTooLarge);
        return false;
    }
    let mut nesting = Nesting::default();
    let mut boxes = 0;
    for line in lines(text) {
        boxes += usize::from(Checkbox::read(&line).is_some());
        if boxes > MAX_TASKS {
            problems.add(&line, Problem::TooManyTasks);
            return false;
        }
        if nesting.depth_of(&line) > MAX_DEPTH {
            problems.add(&line, Problem::TooDeep);
            return false;
        }
    }
    true
}

/// The columns of the list items that are open.
#[derive(Default)]
pub struct Nesting(Vec<usize>);

impl Nesting {
    /// The nesting depth of the list item or quote that `line` opens; 0 if it opens none.
    pub fn depth_of(&mut self, line: &SpecLine<'_>) -> usize {
        let (containers, content) = split_containers(line.text);
        if containers == 0 || content.is_empty() {
            return 0;
        }
        let item = line.text.trim_start_matches(|c: char| c == '>' || c.is_whitespace());
        if split_bullet(item).is_none() {
            return containers;
        }
        let column = width(before(line.text, item));
        self.0.truncate(self.0.partition_point(|open| *open < column));
        self.0.push(column);
        self.0.len() + containers - 1
    }
}
