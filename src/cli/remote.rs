//! Commands that follow or manage what another process runs.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::console::{FAINT, STRONG, paint};
use super::progress::ProgressView;
use super::question::Person;
use super::serve::Attachment;
use super::session::{Session, read_answer};
use super::signals::Signals;
use super::{ExitStatusCode, run, serve, status};
use crate::control::socket::{self, Client};
use crate::control::{ActorInfo, ActorTree, Request, disk};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::EventType;
use crate::domain::options::RunOptions;
use crate::domain::status::{RunState, Status};
use crate::domain::text::{counted, plain};

const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(180);

/// Hands a run to the service, and returns once it is queued or its first task has started.
pub async fn run_detached(session: &Session, options: RunOptions) -> Result<ExitStatusCode> {
    disk::spec(&session.layout, options.spec.as_deref())?.runnable()?;
    let status = match Client::connect(&session.layout).await {
        Some(mut client) => see_it_start(session, &mut client, options).await?,
        None => {
            let mut client = serve::start_in_background(session, Attachment::Background).await?;
            let started = see_it_start(session, &mut client, options).await;
            // It would keep holding the project, with the very configuration that must be fixed.
            if started.as_ref().is_err_and(|error| error.code != ErrorCode::ProjectLocked) {
                end_service(&mut client).await?;
            }
            started?
        }
    };
    session.console.result(&status, || {
        format!("{}\nFollow it with `specorch watch`.", status::describe(session, &status))
    });
    Ok(0)
}

/// Stays through all that can fail at the start, the baseline too, while a person can still act.
async fn see_it_start(
    session: &Session,
    client: &mut Client,
    options: RunOptions,
) -> Result<Status> {
    let (spec, mut status) = hand_over(session, client, options.clone()).await?;
    let (mut view, mut has_started) = (ProgressView::plain(session.console), false);
    let mut person = Person::if_present(session.console);
    while status.spec.as_ref() == Some(&spec)
        && let Some(event) = client.next_event().await
    {
        use EventType::*;
        match event.kind {
            TaskStarted | TaskProgress | TaskCompleted | TaskFailed if has_started => break,
            ExecutionCompleted => {
                status = read_answer(event.data)?;
                let is_failure =
                    |error: &&Error| !has_started || !matches!(error.code.exit_code(), 1 | 3);
                let Some(error) = status.error.as_ref().filter(is_failure) else { break };
                let Some(person) = &mut person else { return Err(error.clone()) };
                if !person.accepts_red_baseline(Some(error)).await {
                    return Err(error.clone());
                }
                let options = RunOptions { allow_red_baseline: true, ..options.clone() };
                status = read_answer(client.ask(&Request::Run(options)).await?)?;
            }
            kind => {
                has_started |= kind == ExecutionStarted;
                view.show(&event);
            }
        }
    }
    Ok(status)
}

/// Has the service do a run, and shows it as if it were our own.
pub async fn run_attached(
    session: &Session,
    mut client: Client,
    options: RunOptions,
) -> Result<ExitStatusCode> {
    let (spec, status) = hand_over(session, &mut client, options.clone()).await?;
    if status.spec.as_ref() != Some(&spec) {
        let ahead = status.spec.as_deref().unwrap_or_default();
        session.console.progress(&plain(&format!(
            "{spec} is queued behind {ahead}, which is {}",
            status.state
        )));
        if !status.is_running {
            session.console.result(&status, || status::describe(session, &status));
            return Ok(ErrorCode::DecisionNeeded.exit_code());
        }
    }
    let is_our_end = |status: &Status| {
        status.spec.as_ref() == Some(&spec) || status.state != RunState::Completed
    };
    follow(session, client, is_our_end, Person::if_present(session.console).zip(Some(options)))
        .await
}

/// The spec's name, and the status once the service has taken it.
async fn hand_over(
    session: &Session,
    client: &mut Client,
    options: RunOptions,
) -> Result<(String, Status)> {
    let spec = disk::spec(&session.layout, options.spec.as_deref())?.feature_name;
    let modified = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
    let is_newer =
        modified(session.layout.config_file()) > modified(socket::path_for(&session.layout));
    if is_newer || session.config_file.is_some() {
        session.console.warn("the running service keeps the configuration that it started with; `specorch shutdown` ends it");
    }
    client.subscribe().await?;
    Ok((spec, read_answer(client.ask(&Request::Run(options)).await?)?))
}

pub async fn watch(session: &Session) -> Result<ExitStatusCode> {
    let mut client = Client::connect(&session.layout).await;
    let status: Status = match &mut client {
        Some(client) => {
            client.subscribe().await?;
            read_answer(client.ask(&Request::Status { spec: None }).await?)?
        }
        None => disk::status(&session.layout, None)?,
    };
    match client.filter(|_| {
        status.is_running || (status.state == RunState::Paused && status.error.is_none())
    }) {
        Some(client) => {
            session.console.progress(&status::describe(session, &status));
            follow(session, client, |_| true, None).await
        }
        None => {
            session.console.result(&status, || status::describe(session, &status));
            Ok(status.exit_code())
        }
    }
}

/// Shows events until a run comes to an end that `is_the_end`. A signal only ends the watching.
async fn follow(
    session: &Session,
    mut client: Client,
    is_the_end: impl Fn(&Status) -> bool,
    mut person: Option<(Person, RunOptions)>,
) -> Result<ExitStatusCode> {
    let (mut signals, mut view) = (Signals::catch()?, ProgressView::new(session.console));
    view.show_lanes(&read_answer(client.ask(&Request::Status { spec: None }).await?)?);
    let following = async {
        while let Some(event) = client.next_event().await {
            view.show(&event);
            if event.kind != EventType::ExecutionCompleted {
                continue;
            }
            let status: Status = read_answer(event.data)?;
            if !is_the_end(&status) {
                continue;
            }
            view.clear();
            let Some((person, options)) = &mut person else {
                return Ok(status);
            };
            let Some(answer) = person.respond(&status, options).await else { return Ok(status) };
            client.ask(&answer).await?;
        }
        Err(Error::new(
            ErrorCode::Stopped,
            "the process that ran the spec has ended before the run did",
            "Continue with `specorch run`.",
        ))
    };
    let ending = tokio::select! {
        status = following => Ok(status),
        signalled = signals.next() => Err(signalled),
    };
    view.clear();
    match ending {
        Ok(status) => status.map(|status| run::close_with(session, &status)),
        Err(signalled) => {
            session.console.remark("The run continues in the service; `specorch stop` ends it.");
            session.console.result(&disk::status(&session.layout, None)?, String::new);
            Ok(signalled)
        }
    }
}

/// Returns once the service has freed the project.
pub async fn shutdown(session: &Session) -> Result<ExitStatusCode> {
    session.refuse_if_started_by_run()?;
    let mut client =
        Client::connect(&session.layout).await.ok_or_else(super::session::no_service)?;
    end_service(&mut client).await?;
    let status = disk::status(&session.layout, None).unwrap_or_default();
    session.console.result(&status, || "The service has ended.".to_owned());
    Ok(0)
}

async fn end_service(client: &mut Client) -> Result<()> {
    client.subscribe().await?;
    client.ask(&Request::Shutdown {}).await?;
    let gone = async { while client.next_event().await.is_some() {} };
    tokio::time::timeout(SHUTDOWN_DEADLINE, gone).await.map_err(|_| {
        Error::new(
            ErrorCode::Timeout,
            "the service is still shutting down",
            "Wait, or end its process: the run is saved.",
        )
    })
}

pub async fn tree(session: &Session) -> Result<ExitStatusCode> {
    let tree: ActorTree = session.ask(Request::Tree {}).await?;
    session
        .console
        .result(&tree, || format!("{}\n{}", paint(STRONG, "root"), branches(&tree.children, "")));
    Ok(0)
}

fn branches(actors: &[ActorInfo], indent: &str) -> String {
    let mut text = String::new();
    for (place, actor) in (1..).zip(actors) {
        let (branch, below) =
            if place == actors.len() { ("└── ", "    ") } else { ("├── ", "│   ") };
        let id = actor.actor_id.as_deref().unwrap_or("none");
        let facts =
            format!("{}, actor {id}, {}", actor.state, counted(actor.restarts as usize, "restart"));
        text +=
            &format!("{indent}{branch}{} {}\n", paint(STRONG, &actor.name), paint(FAINT, facts));
        text += &branches(&actor.children, &format!("{indent}{below}"));
    }
    text
}

pub async fn kill(session: &Session, actor: String) -> Result<ExitStatusCode> {
    let answer: Value = session.ask(Request::Kill { actor: actor.clone() }).await?;
    session
        .console
        .result(&answer, || plain(&format!("Killed {actor}; `specorch tree` shows its restart.")));
    Ok(0)
}
