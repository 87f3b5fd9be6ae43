//! `run`: a run in the foreground, or its plan.

use super::args::RunArgs;
use super::console::{Console, Format, STRONG, paint};
use super::progress::ProgressView;
use super::question::Person;
use super::session::Session;
use super::signals::Signals;
use super::{ExitStatusCode, check, heap, remote, status};
use crate::actors::events::Subscription;
use crate::control::socket::Client;
use crate::control::{Builder, OnFailure, Orchestrator, Started, disk};
use crate::domain::branch::Branch;
use crate::domain::budget::RunBudget;
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::EventType;
use crate::domain::options::RunOptions;
use crate::domain::run::Mode;
use crate::domain::status::{RunState, Status};
use crate::domain::text::{counted, listed, plain};

pub async fn run(session: &Session, args: RunArgs) -> Result<ExitStatusCode> {
    let options = RunOptions {
        spec: session.spec_argument(args.spec),
        task: args.task,
        include_optional: args.include_optional,
        unattended: args.unattended,
        tdd: args.tdd,
        no_commit: args.no_commit,
        allow_dirty: args.allow_dirty,
        allow_red_baseline: args.allow_red_baseline,
        agent: args.agent,
        branch: args.branch.map_or(Branch::Current, |name| name.map_or(Branch::Own, Branch::Named)),
        worktree: args.worktree,
        pr: args.pr,
        sync: args.sync,
        keep_going: args.keep_going,
        overnight: args.overnight,
        until: args.until,
        jobs: args.jobs,
        budget: RunBudget {
            max_cost_usd: args.max_cost,
            max_tokens: args.max_tokens,
            max_time_ms: args.max_time.map(|it| it.as_millis().try_into().unwrap_or(u64::MAX)),
        },
    };
    if args.dry_run {
        return show_plan(session, &options).await;
    }
    session.refuse_if_started_by_run()?;
    if args.detach {
        return remote::run_detached(session, options).await;
    }
    match Client::connect(&session.layout).await {
        Some(service) => remote::run_attached(session, service, options).await,
        None => in_foreground(session, session.builder(Mode::Foreground), options).await,
    }
}

async fn show_plan(session: &Session, options: &RunOptions) -> Result<ExitStatusCode> {
    let plan = disk::plan(&session.layout, session.config_file.as_deref(), options).await?;
    session.console.result(&plan, || {
        let mut lines = vec![paint(
            STRONG,
            format!("{} would run {}", plan.spec, counted(plan.order.len(), "task")),
        )];
        lines.extend(plan.order.iter().map(|task| format!("  {}", check::task_line(task))));
        lines.extend(
            plan.prompt
                .iter()
                .map(|prompt| format!("\n{}\n{}", paint(STRONG, "The next prompt"), plain(prompt))),
        );
        lines.join("\n")
    });
    Ok(0)
}

/// Starts the tree, runs the spec until it halts, and shuts the tree down again.
pub async fn in_foreground(
    session: &Session,
    builder: Builder,
    options: RunOptions,
) -> Result<ExitStatusCode> {
    let mut signals = Signals::catch()?;
    // The run is what was asked for, so a server that does not start is only worth a warning.
    let started = builder.servers(OnFailure::Warn).start_subscribed().await?;
    let Started { orchestrator, mut events, warnings } = started;
    let orchestrator = orchestrator.through(Door::CommandLine);
    warnings.iter().for_each(|warning| session.console.warn(warning));
    let mut view = ProgressView::new(session.console);

    let ending = tokio::select! {
        ended = attend(&orchestrator, options, &mut events, &mut view, session.console) => Ok(ended),
        signalled = signals.next() => Err(signalled),
    };
    let shutdown = signals.shut_down(&orchestrator).await;
    view.show_ready(&mut events);
    view.clear();
    shutdown?;
    // The summary can then reuse the memory of the run.
    drop((orchestrator, events));
    heap::release_unused();
    let (status, exit) = match ending {
        Ok(Ok(Some(status))) => (Status { socket: None, ..status }, None),
        Ok(Ok(None)) => (disk::status(&session.layout, None)?, None),
        Ok(Err(error)) => return Err(error),
        Err(signalled) => (disk::status(&session.layout, None)?, Some(signalled)),
    };
    let own_exit = close_with(session, &status);
    Ok(exit.unwrap_or(own_exit))
}

/// Shows the run, and puts its decisions to whoever is at the terminal. `None` means that the
/// orchestrator was told to shut down.
async fn attend(
    orchestrator: &Orchestrator,
    options: RunOptions,
    events: &mut Subscription,
    view: &mut ProgressView,
    console: Console,
) -> Result<Option<Status>> {
    let mut person = Person::if_present(console);
    orchestrator.run(options.clone()).await?;
    loop {
        let status = tokio::select! {
            status = orchestrator.wait() => status?,
            () = view.show_all(events) => return Ok(None),
        };
        view.show_ready(events);
        view.clear();
        let Some(person) = &mut person else {
            return Ok(Some(status));
        };
        tokio::select! {
            biased;
            request = person.respond(&status, &options) => {
                let Some(request) = request else { return Ok(Some(status)) };
                if let Err(error) = orchestrator.answer(request).await {
                    console.explain(&error);
                }
            }
            is_resumed = resumption(events) => match is_resumed {
                true => console.remark("\nIt was answered elsewhere."),
                false => return Ok(None),
            },
        }
    }
}

/// Waits until the run continues, and says `false` if it never will.
async fn resumption(events: &mut Subscription) -> bool {
    while let Some(event) = events.next_event().await {
        if matches!(event.kind, EventType::ExecutionStarted | EventType::ExecutionCompleted) {
            return true;
        }
    }
    false
}

/// Shows the closing summary and what a person can do next, and gives the exit code.
pub fn close_with(session: &Session, status: &Status) -> ExitStatusCode {
    let console = session.console;
    let text = || {
        let mut summary = disk::summary(&session.layout, None, status).unwrap_or_default();
        // The error that has halted this run follows.
        summary
            .needs_you
            .retain(|it| it.task_id.is_some() || Some(&it.spec) != status.spec.as_ref());
        format!("\n{}", status::with_question(status, &summary))
    };
    console.result(status, || if status.state == RunState::Idle { String::new() } else { text() });
    if let (Some(error), Format::Text) = (&status.error, console.format()) {
        console.explain(&in_brief(error, status));
    }
    status.exit_code()
}

/// The summary has given each task's reason and commands.
fn in_brief(error: &Error, status: &Status) -> Error {
    let (tasks, state) = match error.code {
        ErrorCode::TaskBlocked => (status.blocked_tasks.clone(), "blocked"),
        ErrorCode::DecisionNeeded => {
            (status.decisions.iter().map(|it| it.task_id.clone()).collect(), "waiting for you")
        }
        _ => return error.clone(),
    };
    let message = match tasks.as_slice() {
        [] => return error.clone(),
        [task] => format!("task {task} is {state}"),
        _ => format!("tasks {} are {state}", listed(&tasks, 20)),
    };
    let command = status.run_command.as_deref().unwrap_or("specorch run");
    Error::new(error.code, message, format!("Answer as under \"Needs you\", then `{command}`."))
}
