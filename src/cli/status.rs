//! A status as text, and the summary that closes a run.

use std::time::Duration;

use super::console::{BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use super::session::Session;
use super::{ExitStatusCode, question};
use crate::control::Request;
use crate::domain::agent::Usage;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::report::Report;
use crate::domain::spec::TaskId;
use crate::domain::status::{LaneActivity, LaneStatus, RunState, Status};
use crate::domain::text::{counted, listed, one_line, plain, shell_word};

/// Makes a request that is answered with a status, and shows that.
pub async fn show_after(session: &Session, request: Request) -> Result<ExitStatusCode> {
    let steers = request.changes_something();
    let status: Status = session.ask(request).await?;
    session.console.result(&status, || describe(&status));
    // The request was taken, but the tick or the commit that it called for may have failed.
    let failure = status.error.as_ref().filter(|error| {
        steers
            && matches!(
                error.code,
                ErrorCode::Git
                    | ErrorCode::Io
                    | ErrorCode::Conflict
                    | ErrorCode::NotFound
                    | ErrorCode::InvalidSpec
                    | ErrorCode::Internal
            )
    });
    Ok(failure.map_or(0, |error| error.code.exit_code()))
}

pub async fn note(session: &Session, text: String) -> Result<ExitStatusCode> {
    let status: Status = session.ask(Request::Note { text }).await?;
    let noted = "Every later prompt of this run gets the note.";
    session.console.result(&status, || format!("{noted}\n{}", headline(&status)));
    Ok(0)
}

pub async fn undo(session: &Session, task: TaskId, spec: Option<String>) -> Result<ExitStatusCode> {
    let undone = plain(&format!("Task {task} is undone, and open again."));
    let status: Status =
        session.ask(Request::Undo { task, spec: session.spec_argument(spec) }).await?;
    session.console.result(&status, || format!("{undone}\n{}", headline(&status)));
    Ok(0)
}

pub fn describe(status: &Status) -> String {
    let mut lines = vec![headline(status)];
    let mut add = |label: &str, text: String| {
        if !text.is_empty() {
            lines.push(format!("{} {}", paint(STRONG, format!("{label}:")), plain(&text)));
        }
    };
    add("task", listed(status.current_task.iter().filter(|_| status.lanes.is_empty()), 1));
    let mut lanes: Vec<_> = status.lanes.iter().collect();
    lanes.sort_by_key(|it| (it.lane.is_none(), it.lane));
    for LaneStatus { lane, task_id, title, activity, folder, .. } in lanes {
        let is_at_rest = matches!(
            activity,
            LaneActivity::Waiting | LaneActivity::Blocked | LaneActivity::Queued
        );
        let folder = folder.iter().filter(|_| is_at_rest || !status.is_running);
        let place: String = folder.map(|it| format!(", in {}", it.display())).collect();
        let activity =
            if is_at_rest || status.is_running { activity.to_string() } else { "halted".into() };
        let label = lane.map_or_else(|| "alone".to_owned(), |lane| format!("lane {lane}"));
        add(&label, format!("task {task_id} {} ({activity}{place})", one_line(title, 60)));
    }
    add(
        "pausing",
        if status.is_pausing {
            format!("after {}", if status.lanes.len() > 1 { "these tasks" } else { "this task" })
        } else {
            String::new()
        },
    );
    add("skipped", skipped(status));
    add("blocked", tasks(&status.blocked_tasks));
    add("held", tasks(&status.held_tasks));
    add("left for a person", tasks(&status.manual_tasks));
    add("branch", listed(&status.branch, 1));
    add("worktree", listed(status.worktree.iter().map(|path| path.display()), 1));
    add("pull request", listed(&status.pull_request, 1));
    add("queue", listed(&status.queue, 20));
    add("also waiting for a person", listed(&status.waiting_specs, 20));
    add("socket", listed(status.socket.iter().map(|path| path.display()), 1));
    match &status.error {
        Some(error) => {
            add("reason", error.message.clone());
            add("next", error.hint.clone());
        }
        None if status.state == RunState::Paused => {
            let command = match (&status.socket, &status.run_command) {
                (Some(_), _) => "specorch resume",
                (None, command) => command.as_deref().unwrap_or("specorch run"),
            };
            add("next", format!("`{command}` continues it."));
        }
        None => add("next", merging(status).unwrap_or_default()),
    }
    lines.extend(status.decisions.iter().map(question::describe));
    lines.join("\n")
}

/// The work of a finished run is not in the user's checkout until they bring it there.
fn merging(status: &Status) -> Option<String> {
    let is_apart = status.worktree.is_some() && status.pull_request.is_none();
    let branch =
        status.branch.as_ref().filter(|_| is_apart && status.state == RunState::Completed)?;
    Some(format!("`git merge {}` brings the work into your checkout.", shell_word(branch)))
}

fn tasks(ids: &[TaskId]) -> String {
    listed(ids.iter().map(|id| format!("task {id}")), 20)
}

fn skipped(status: &Status) -> String {
    match status.skipped_tasks.as_slice() {
        [] => String::new(),
        ids => format!("{}, still open; any work is in .kiro/state/aside", tasks(ids)),
    }
}

fn headline(status: &Status) -> String {
    let style = match status.state {
        RunState::Completed => GOOD,
        RunState::Blocked => BAD,
        RunState::Waiting | RunState::Paused => CAUTION,
        RunState::Idle | RunState::Running => STRONG,
    };
    let state = paint(style, status.state);
    let Some(spec) = &status.spec else { return format!("{state}: no run is in progress") };
    let mut facts =
        vec![format!("{} of {}", status.completed_count, counted(status.total_count, "task"))];
    if status.active_ms > 0 {
        facts.push(duration(status.active_ms));
    }
    facts.extend(usage(&status.usage));
    format!("{}: {state}, {}", plain(spec), facts.join(", "))
}

/// The evidence of each task, the count of each kind, and the run's status.
pub fn summary(status: &Status, report: Option<&Report>) -> String {
    let tasks = report.map_or(&[][..], |report| &report.tasks);
    let width = tasks.iter().map(|task| task.id.as_str().chars().count()).max().unwrap_or(0);
    let mut lines = vec![String::new()];
    for task in tasks {
        let mut facts = Vec::new();
        facts.extend((!task.tests.is_empty()).then(|| counted(task.tests.len(), "test")));
        facts.extend((task.attempts > 1).then(|| counted(task.attempts as usize, "attempt")));
        let facts = if facts.is_empty() {
            String::new()
        } else {
            paint(FAINT, format!(" ({})", facts.join(", ")))
        };
        let (id, title) = (plain(task.id.as_str()), one_line(&task.description, 60));
        lines.push(format!(
            "  {id:width$}  {}  {title}{facts}",
            paint(STRONG, format!("{:10}", task.evidence))
        ));
    }
    lines
        .extend(report.filter(|_| !tasks.is_empty()).map(|it| format!("Evidence: {}", it.tally())));
    if !status.skipped_tasks.is_empty() {
        lines.push(plain(&format!("Skipped: {}", skipped(status))));
    }
    if let (Some(branch), Some(folder)) = (&status.branch, &status.worktree) {
        lines.push(plain(&format!("Branch: {branch}, in {}", folder.display())));
    }
    lines.extend(
        status.pull_request.iter().map(|address| plain(&format!("Pull request: {address}"))),
    );
    lines.extend(merging(status).map(|step| plain(&format!("Next: {step}"))));
    lines.push(headline(status));
    lines.join("\n")
}

pub fn duration(milliseconds: u64) -> String {
    let shown = if milliseconds < 1_000 { milliseconds } else { milliseconds / 1_000 * 1_000 };
    humantime::format_duration(Duration::from_millis(shown)).to_string()
}

/// The tokens and the cost, as far as they are known.
pub fn usage(usage: &Usage) -> impl Iterator<Item = String> {
    let tokens = (usage.tokens() > 0).then(|| format!("{} tokens", usage.tokens()));
    tokens.into_iter().chain(usage.cost_usd.map(|cost| format!("${cost:.2}")))
}
