//! A status as text.

use super::console::{BAD, CAUTION, GOOD, STRONG, paint};
use super::session::Session;
use super::{ExitStatusCode, diff, summary};
use crate::control::{Request, disk};
use crate::domain::agent::Usage;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::need::Need;
use crate::domain::report::{Summary, dollars};
use crate::domain::spec::TaskId;
use crate::domain::status::{LaneActivity, LaneStatus, RunState, Status};
use crate::domain::text::{listed, one_line, plain, shell_word};

/// Makes a request that is answered with a status, and shows that.
pub async fn show_after(session: &Session, request: Request) -> Result<ExitStatusCode> {
    let steers = request.changes_something() && !matches!(request, Request::Dequeue { .. });
    let named = if let Request::Status { spec } = &request { spec.clone() } else { None };
    let status: Status = session.ask(request).await?;
    session.console.result(&status, || {
        let mut summary =
            disk::summary(&session.layout, named.as_deref(), &status).unwrap_or_default();
        // Whoever answers has just seen these.
        summary.worth_a_look.retain(|_| !steers);
        let unpushed = if steers { unpushed_notice(&status) } else { String::new() };
        unpushed + &describe_with(&status, &summary)
    });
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
    Ok(confirm(session, "Every later prompt of this run gets the note.", &status))
}

pub async fn undo(session: &Session, task: TaskId, spec: Option<String>) -> Result<ExitStatusCode> {
    let undone = plain(&format!("Task {task} is undone, and open again."));
    let status: Status =
        session.ask(Request::Undo { task, spec: session.spec_argument(spec) }).await?;
    Ok(confirm(session, &undone, &status))
}

/// Says what was `done`, with the status in brief.
fn confirm(session: &Session, done: &str, status: &Status) -> ExitStatusCode {
    let text = || format!("{done}\n{}{}", unpushed_notice(status), headline(status));
    session.console.result(status, text);
    0
}

/// A line for whoever has changed a run that other machines know only from its remote.
fn unpushed_notice(status: &Status) -> String {
    let Some(remote) = status.remote.as_ref().filter(|_| !status.is_running) else {
        return String::new();
    };
    let remote = plain(&shell_word(remote));
    format!("Other machines know of this only after a run here with --sync {remote}.\n")
}

/// A status, with the summary of all that has lately run.
pub fn describe(session: &Session, status: &Status) -> String {
    describe_with(status, &disk::summary(&session.layout, None, status).unwrap_or_default())
}

fn describe_with(status: &Status, summary: &Summary) -> String {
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
    add("branch", listed(status.branch.iter().filter(|_| status.worktree.is_none()), 1));
    add("holder", listed(&status.holder, 1));
    status.dropped_answers.iter().for_each(|reason| add("answer dropped", reason.clone()));
    add("queue", listed(&status.queue, 20));
    add("socket", listed(status.socket.iter().map(|path| path.display()), 1));
    let is_about_tasks = status
        .error
        .as_ref()
        .is_some_and(|it| matches!(it.code, ErrorCode::TaskBlocked | ErrorCode::DecisionNeeded));
    let is_told = |need: &Need| {
        Some(&need.spec) == status.spec.as_ref() && (need.task_id.is_none() || is_about_tasks)
    };
    if let Some(error) = status.error.as_ref().filter(|_| !summary.needs_you.iter().any(is_told)) {
        add("reason", error.message.clone());
        add("next", error.hint.clone());
    }
    if status.state == RunState::Paused && status.socket.is_some() && status.error.is_none() {
        add("next", "`specorch resume` continues it.".to_owned());
    }
    [lines.join("\n"), with_question(status, summary)].join("\n\n")
}

/// The summary, after the change that the run has stopped to ask about.
pub fn with_question(status: &Status, summary: &Summary) -> String {
    let change = status.question().filter(|it| !it.diff.is_empty()).map(|decision| {
        let heading = paint(STRONG, format!("The change in task {}", decision.task_id));
        format!("{heading}\n{}\n\n", diff::coloured(&decision.diff))
    });
    change.unwrap_or_default() + &summary::describe(summary, summary::FEW)
}

fn headline(status: &Status) -> String {
    let style = match status.state {
        RunState::Completed if status.whole_spec.is_complete() => GOOD,
        RunState::Blocked => BAD,
        RunState::Waiting | RunState::Paused => CAUTION,
        RunState::Idle | RunState::Running | RunState::Completed => STRONG,
    };
    let state = paint(style, status.standing());
    match &status.spec {
        Some(spec) => format!("{}: {state}, {}", plain(spec), status.whole_spec),
        None => format!("{state}: no run is in progress"),
    }
}

/// The tokens and the cost, as far as they are known.
pub fn usage(usage: &Usage) -> impl Iterator<Item = String> {
    let tokens = (usage.tokens() > 0).then(|| format!("{} tokens", usage.tokens()));
    tokens.into_iter().chain(usage.cost_usd.map(dollars))
}
