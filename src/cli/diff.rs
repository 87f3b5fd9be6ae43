//! `diff`: a task's change, as a patch.

use super::ExitStatusCode;
use super::args::TaskArgs;
use super::console::{BAD, FAINT, Format, GOOD, STRONG, paint};
use super::session::Session;
use crate::adapters::blocking;
use crate::control::tasks::Archive;
use crate::domain::error::Result;
use crate::domain::task_diff::{PatchKind, TaskDiff};
use crate::domain::text::{counted, plain};

pub async fn diff(session: &Session, TaskArgs { task, spec }: TaskArgs) -> Result<ExitStatusCode> {
    let archive = Archive::open(&session.layout, session.config_file.as_deref())?;
    let spec = session.spec_argument(spec);
    let diff = blocking(move || archive.tasks_of(spec.as_deref())?.diff(&task, usize::MAX)).await?;
    if session.console.format() == Format::Text {
        session.console.remark(&heading(&diff));
    }
    session
        .console
        .result(&diff, || coloured(&diff.files.iter().map(|it| &*it.patch).collect::<String>()));
    Ok(0)
}

fn heading(TaskDiff { spec, task_id, state, commit, files }: &TaskDiff) -> String {
    let own = || files.iter().filter(|file| file.kind != PatchKind::Record);
    let (added, removed) = own().fold((0, 0), |sum, it| (sum.0 + it.added, sum.1 + it.removed));
    let place: String = commit.iter().map(|commit| format!(" as {commit}")).collect();
    let files = counted(own().count(), "file");
    paint(STRONG, format!("Task {task_id} of {spec}, {state}{place}: {files}, +{added} -{removed}"))
}

/// A unified diff, in colour at a terminal.
pub fn coloured(diff: &str) -> String {
    let line = |line: &str| match line.as_bytes() {
        [b'd', ..] => paint(STRONG, line),
        [b'+', ..] => paint(GOOD, line),
        [b'-', ..] => paint(BAD, line),
        [b'@', ..] => paint(FAINT, line),
        _ => plain(line),
    };
    diff.lines().map(line).collect::<Vec<_>>().join("\n")
}
