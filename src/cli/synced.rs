//! The commands that take `--sync`, and so are about a run on a remote.

use super::args::ReportArgs;
use super::session::Session;
use super::{ExitStatusCode, report, status};
use crate::adapters::blocking;
use crate::control::disk;
use crate::control::synced::SyncedRun;
use crate::domain::error::Result;
use crate::domain::run::Response;
use crate::domain::status::Status;

/// Shows the run's status, after leaving `command` for it.
pub async fn status(
    session: &Session,
    remote: String,
    spec: Option<String>,
    command: Option<Response>,
) -> Result<ExitStatusCode> {
    if command.is_some() {
        session.refuse_if_started_by_run()?;
    }
    let (run, view) = open(session, remote, spec, command.clone()).await?;
    let holder = run
        .lease
        .as_ref()
        .map(|it| format!("{}, last heard at {:.0}", it.holder_name(), it.renewed));
    let shown = disk::status(&view.layout, None).map(|status| {
        let status = Status { holder, ..status };
        session.console.result(&status, || {
            let left = command.map(|_| "The answer is on the remote, for the run to take.\n");
            format!("{}{}", left.unwrap_or_default(), status::describe(&view, &status))
        });
        0
    });
    close(run).await.and(shown)
}

pub async fn report(
    session: &Session,
    remote: String,
    mut args: ReportArgs,
) -> Result<ExitStatusCode> {
    let (run, view) = open(session, remote, args.spec.take(), None).await?;
    let shown = report::report(&view, args).await;
    close(run).await.and(shown)
}

async fn open(
    session: &Session,
    remote: String,
    spec: Option<String>,
    command: Option<Response>,
) -> Result<(SyncedRun, Session)> {
    let (project, config, spec) =
        (session.layout.clone(), session.config_file.clone(), session.spec_argument(spec));
    let run = blocking(move || {
        let mut run = SyncedRun::open(
            &project,
            config.as_deref(),
            &remote,
            spec.as_deref(),
            command.as_ref(),
        )?;
        command.map_or(Ok(()), |command| run.answer(command)).map(|()| run)
    })
    .await?;
    let config_file = session.config_file.clone();
    let view = Session { layout: run.layout.clone(), config_file, console: session.console };
    Ok((run, view))
}

/// Removing its worktree runs git, which blocks.
async fn close(run: SyncedRun) -> Result<()> {
    blocking(move || {
        drop(run);
        Ok(())
    })
    .await
}
