//! Every problem that a spec can have, with its code, message and hint.

use std::collections::HashMap;
use std::path::Path;

use super::limits::{MAX_DEPTH, MAX_PLAN_BYTES, MAX_TASKS};
use super::line::SpecLine;
use super::model::TaskId;
use crate::domain::diagnostic::{Diagnostic, Level};
use crate::domain::text::{counted, listed, one_line, plain};

/// The limit on diagnostics with the same code.
const MAX_PER_CODE: usize = 500;
const TASK_FORM: &str = "- [ ] 1. Title";
/// The one warning that keeps a run from starting.
pub const NOT_READY: &str = "W0114";

pub enum Problem {
    FileTooLarge,
    TooManyTasks,
    TooDeep,
    Encoding(&'static str),
    /// In the format that has this title, which expects its tasks as that says.
    NoTasks {
        format: &'static str,
        expected: &'static str,
    },
    InvalidJson(String),
    PlanTooLarge,
    UnclosedFence {
        boxes: usize,
    },
    UnclosedComment {
        boxes: usize,
    },
    Cycle(Vec<TaskId>),
    TooManyDependencies(usize),
    MissingFile {
        name: &'static str,
        references: Vec<String>,
    },
    UnknownRequirement(String),
    UnknownProperty(String),
    UnknownDependency(String),
    RepeatedId {
        written: String,
        first_line: usize,
        given: TaskId,
    },
    UnknownMarker(String),
    NotATask(&'static str),
    UnrunChecklist {
        boxes: usize,
    },
    OpenUnderDone {
        parent: TaskId,
    },
    UnknownKind(String),
    BadWaves(String),
    NoTitle,
    UnclosedFenceInDocument,
    BoxesLeftOut {
        boxes: usize,
        expected: &'static str,
    },
    LeftOut(&'static str),
    /// The plan's own tool would not start it, for this reason.
    NotReady {
        reason: String,
        remedy: String,
    },
    CommandNotRun {
        command: String,
        reason: &'static str,
    },
    UnknownStatus(String),
    WaitsForUnrun(TaskId),
}

impl Problem {
    fn code(&self) -> &'static str {
        match self {
            Self::FileTooLarge | Self::PlanTooLarge => "E0101",
            Self::TooManyTasks => "E0102",
            Self::TooDeep => "E0103",
            Self::Encoding(_) => "E0104",
            Self::NoTasks { .. } => "E0105",
            Self::UnclosedFence { .. } => "E0106",
            Self::UnclosedComment { .. } => "E0107",
            Self::Cycle(_) => "E0108",
            Self::TooManyDependencies(_) => "E0109",
            Self::InvalidJson(_) => "E0110",
            Self::MissingFile { .. } => "W0101",
            Self::UnknownRequirement(_) => "W0102",
            Self::UnknownProperty(_) => "W0103",
            Self::UnknownDependency(_) => "W0104",
            Self::RepeatedId { .. } => "W0105",
            Self::UnknownMarker(_) | Self::UnknownStatus(_) => "W0106",
            Self::NotATask(_) | Self::LeftOut(_) => "W0107",
            Self::UnrunChecklist { .. } | Self::BoxesLeftOut { .. } => "W0108",
            Self::OpenUnderDone { .. } => "W0109",
            Self::UnknownKind(_) => "W0110",
            Self::BadWaves(_) => "W0111",
            Self::NoTitle => "W0112",
            Self::UnclosedFenceInDocument => "W0113",
            Self::NotReady { .. } => NOT_READY,
            Self::CommandNotRun { .. } => "W0115",
            Self::WaitsForUnrun(_) => "W0116",
        }
    }

    fn message(&self) -> String {
        match self {
            Self::FileTooLarge => "the file exceeds the limit of 2 MiB for a spec file".into(),
            Self::TooManyTasks => {
                let (thousands, rest) = (MAX_TASKS / 1000, MAX_TASKS % 1000);
                format!("the file exceeds the limit of {thousands},{rest:03} tasks")
            }
            Self::TooDeep => format!("this line exceeds the nesting limit of {MAX_DEPTH} levels"),
            Self::Encoding(found) => format!("the file is {found}; expected UTF-8 text"),
            Self::NoTasks { format, expected } => {
                format!("the file has no tasks; the nearest format is {format}, where {expected}")
            }
            Self::InvalidJson(cause) => format!("the file is not valid JSON: {cause}"),
            Self::PlanTooLarge => format!(
                "the task files exceed the limit of {} MiB for one plan",
                MAX_PLAN_BYTES >> 20
            ),
            Self::BoxesLeftOut { boxes, expected } => format!(
                "a list of {} is part of no task and will not run; here {expected}",
                counted(*boxes, "open item")
            ),
            Self::LeftOut(reason) => format!("this looks like a task but will not run: {reason}"),
            Self::NotReady { reason, .. } => format!("this plan cannot start: {reason}"),
            Self::CommandNotRun { command, reason } => {
                format!(
                    "the validation command `{}` will not run: {reason}",
                    one_line(command, 100)
                )
            }
            Self::UnknownStatus(status) => format!("unknown status `{status}` counts as open"),
            Self::WaitsForUnrun(other) => format!(
                "this task depends on {other}, which is deferred or cancelled, so it is optional"
            ),
            Self::UnclosedFence { boxes } => format!(
                "this code fence never closes and swallows {}; expected a closing fence",
                counted(*boxes, "task")
            ),
            Self::UnclosedComment { boxes } => format!(
                "this comment never closes and swallows {}; expected `-->`",
                counted(*boxes, "task")
            ),
            Self::Cycle(tasks) => {
                let ids: Vec<&str> = tasks.iter().map(TaskId::as_str).collect();
                format!("dependency cycle: {}; expected an order that can run", ids.join(" -> "))
            }
            Self::TooManyDependencies(most) => {
                format!("the file exceeds the limit of {most} dependencies between tasks")
            }
            Self::MissingFile { name, references } if references.is_empty() => {
                format!("{name} is missing; expected it beside the task file")
            }
            Self::MissingFile { name, references } => format!(
                "{name} is missing, so {} cannot be looked up; expected it beside the task file",
                listed(references, 8)
            ),
            Self::UnknownRequirement(id) => {
                format!("requirement {id} is cited but not defined; expected an id that exists")
            }
            Self::UnknownProperty(name) => {
                format!("{name} is cited but not defined; expected a property of the design")
            }
            Self::UnknownDependency(id) => {
                format!("the dependency on {id} is ignored; expected the id of a task")
            }
            Self::RepeatedId { written, first_line, given } => format!(
                "duplicate id {written}, first used on line {first_line}; this task runs as {given}"
            ),
            Self::UnknownMarker(marker) => format!(
                "unknown marker [{marker}] counts as open; expected [ ], [x], [~], [>] or [-]"
            ),
            Self::NotATask(reason) => {
                format!("this looks like a task but will not run: {reason}; expected `{TASK_FORM}`")
            }
            Self::UnrunChecklist { boxes } => format!(
                "a list of {} with no ids is read as a checklist and will not run",
                counted(*boxes, "open item")
            ),
            Self::OpenUnderDone { parent } => {
                format!("this task is open, though its parent {parent} is ticked; it will run")
            }
            Self::UnknownKind(kind) => format!(
                "unknown kind `{kind}` is ignored; \
                 expected code, test, red, verify, checkpoint or manual"
            ),
            Self::BadWaves(cause) => format!("this waves block is ignored: {cause}"),
            Self::NoTitle => format!("this checkbox has no text; expected `{TASK_FORM}`"),
            Self::UnclosedFenceInDocument => {
                "this fence or comment never closes, and hides the headings below it".into()
            }
        }
    }

    fn hint(&self) -> String {
        let hint = match self {
            Self::FileTooLarge
            | Self::PlanTooLarge
            | Self::TooManyTasks
            | Self::TooManyDependencies(_) => "Split the spec into smaller ones.",
            Self::TooDeep => "Flatten the list.",
            Self::Encoding(_) => "Save the file as UTF-8.",
            Self::NoTasks { .. } => "Write the tasks that way, or name another file.",
            Self::InvalidJson(_) => "Correct the file at this line.",
            Self::BoxesLeftOut { .. } => "Move the items into a task if the agent is to do them.",
            Self::LeftOut(_) => "Write it like the other tasks if it is to run.",
            Self::NotReady { remedy, .. } => remedy,
            Self::CommandNotRun { .. } => {
                "Run it yourself, or put one that can run in `gate.checks`."
            }
            Self::UnknownStatus(_) => "Use a status that the plan's own tool knows.",
            Self::WaitsForUnrun(_) => "Remove the dependency, or pass --include-optional.",
            Self::NotATask(_) => {
                return format!("Write each task on a line of its own, as `{TASK_FORM}`.");
            }
            Self::UnclosedFence { .. } => "Add the closing fence, indented like this line.",
            Self::UnclosedComment { .. } => "End the comment with `-->`.",
            Self::Cycle(_) => "Remove one of these dependencies. A parent waits for its children.",
            Self::MissingFile { name, .. } => {
                return format!("Add {name}, or run without it: agents then get the tasks alone.");
            }
            Self::UnknownRequirement(_) => "Correct the reference, or add the requirement.",
            Self::UnknownProperty(_) => "Correct the reference, or add the property.",
            Self::UnknownDependency(_) => "Correct the id, or remove the dependency.",
            Self::RepeatedId { .. } => "Give the task an id of its own, or remove the copy.",
            Self::UnknownMarker(_) => "Write [x] if the task is done, and [ ] if it is not.",
            Self::UnrunChecklist { .. } => {
                "Number the items to run them, or head the list \"Checklist\" or \"Done when\"."
            }
            Self::OpenUnderDone { .. } => "Tick the task if it is done, or mark it optional.",
            Self::UnknownKind(_) => "Write the line as in `_Kind: manual_`.",
            Self::BadWaves(_) => r#"Write it as {"waves": [{"tasks": ["1", "2"]}, ...]}."#,
            Self::NoTitle => "Say what is to be done, or remove the line.",
            Self::UnclosedFenceInDocument => "Close it where the example or comment ends.",
        };
        hint.into()
    }

    pub fn at(&self, file: &Path, line: usize, source_line: &str) -> Diagnostic {
        let shown = &source_line[..source_line.floor_char_boundary(400)];
        Diagnostic {
            severity: if self.code().starts_with('E') { Level::Error } else { Level::Warning },
            code: self.code().into(),
            file: file.into(),
            line,
            message: one_line(&self.message(), 600),
            hint: self.hint(),
            source_line: plain(shown),
        }
    }
}

/// Collects the diagnostics of one file, or of all the task files of a plan.
pub struct Problems<'a> {
    /// The file that the next ones are in.
    pub file: &'a Path,
    found: Vec<Diagnostic>,
    counts: HashMap<&'static str, usize>,
}

impl<'a> Problems<'a> {
    pub fn new(file: &'a Path) -> Self {
        Self { file, found: Vec::new(), counts: HashMap::new() }
    }

    pub fn add(&mut self, line: &SpecLine<'_>, problem: Problem) {
        let count = self.counts.entry(problem.code()).or_default();
        *count += 1;
        if *count <= MAX_PER_CODE {
            self.found.push(problem.at(self.file, line.number, line.text));
        }
    }

    /// Adds a problem that concerns the whole file.
    pub fn add_to_file(&mut self, problem: Problem) {
        self.found.push(problem.at(self.file, 1, ""));
    }

    pub fn has_errors(&self) -> bool {
        self.found.iter().any(|found| found.severity == Level::Error)
    }

    /// The diagnostics, in the order of their lines.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.found.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
        for (code, count) in self.counts.into_iter().filter(|(_, count)| *count > MAX_PER_CODE) {
            if let Some(last) = self.found.iter_mut().rfind(|found| found.code == code) {
                last.message += &format!(" (and {} more like it)", count - MAX_PER_CODE);
            }
        }
        self.found
    }
}
