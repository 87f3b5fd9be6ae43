//! `serve`: the orchestrator as a service, and starting one in the background.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::ExitStatusCode;
use super::progress::ProgressView;
use super::session::Session;
use super::signals::Signals;
use crate::control::socket::Client;
use crate::control::{OnFailure, Orchestrator, Started};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::Mode;
use crate::domain::text::plain;

const START_DEADLINE: Duration = Duration::from_secs(60);
/// An open page asks more often than this, even in a hidden tab.
pub const TIME_TO_LINGER: Duration = Duration::from_mins(10);

/// Where a service runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attachment {
    Foreground,
    /// For `run --detach`, whose request says what to run.
    Background,
    /// For `ui`. It ends once nothing runs and no page is open.
    Dashboard,
}

pub async fn serve(session: &Session, attachment: Attachment) -> Result<ExitStatusCode> {
    session.refuse_if_started_by_run()?;
    let mode = match attachment {
        Attachment::Foreground => Mode::Service,
        Attachment::Background | Attachment::Dashboard => {
            let _ = rustix::process::setsid();
            Mode::Host
        }
    };
    let mut signals = Signals::catch()?;
    let builder = session.builder(mode).servers(OnFailure::Fail);
    let Started { orchestrator, mut events, warnings } = builder.start_subscribed().await?;
    announce(session, &orchestrator, &warnings);
    if attachment != Attachment::Foreground {
        // The end of our output tells the command that started us that we are ready.
        let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
    }

    let mut view = ProgressView::plain(session.console);
    let exit = tokio::select! {
        () = view.show_all(&mut events) => 0,
        () = left_alone(&orchestrator), if attachment == Attachment::Dashboard => 0,
        signalled = signals.next() => signalled,
    };
    let ended = signals.shut_down(&orchestrator).await;
    view.show_ready(&mut events);
    // The one JSON value has been printed, so this goes to stderr in either format.
    Ok(ended.map_or_else(
        |error| {
            session.console.explain(&error);
            error.code.exit_code()
        },
        |()| exit,
    ))
}

async fn left_alone(orchestrator: &Orchestrator) {
    loop {
        tokio::time::sleep(TIME_TO_LINGER / 10).await;
        let is_unvisited = orchestrator.last_visit().elapsed() >= TIME_TO_LINGER;
        if is_unvisited && orchestrator.status().await.is_ok_and(|status| !status.is_running) {
            return;
        }
    }
}

fn announce(session: &Session, orchestrator: &Orchestrator, warnings: &[String]) {
    let (socket, address) = (orchestrator.socket(), orchestrator.http_address());
    session.console.result(&json!({"pid": std::process::id(), "socket": socket, "http": address, "warnings": warnings}), || {
        let socket = socket.map(|path| path.display().to_string());
        let places: Vec<_> = socket.into_iter().chain(address.map(|address| format!("http://{address}"))).collect();
        plain(&format!("Listening on {}", places.join(" and ")))
    });
    warnings.iter().for_each(|warning| session.console.warn(warning));
}

/// Starts a service that outlives this command, and connects to it.
pub async fn start_in_background(session: &Session, attachment: Attachment) -> Result<Client> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(
            ErrorCode::NoService,
            format!("the service did not start: {cause}"),
            "Run `specorch serve` to see why.",
        )
    };
    let mut command =
        tokio::process::Command::new(std::env::current_exe().map_err(|cause| failed(&cause))?);
    command.args(["serve", "--json", "--background", "-C"]).arg(session.layout.project_dir());
    command.args((attachment == Attachment::Dashboard).then_some("--for-dashboard"));
    if let Some(file) = &session.config_file {
        command.arg("--config").arg(file);
    }
    let mut service = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|cause| failed(&cause))?;
    let mut said = String::new();
    if let Some(mut stdout) = service.stdout.take() {
        let _ = tokio::time::timeout(START_DEADLINE, stdout.read_to_string(&mut said)).await;
    }
    let said: Value = serde_json::from_str(&said).unwrap_or_default();
    said["warnings"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .for_each(|warning| session.console.warn(warning));
    // Another command may have started one at the same moment, which serves as well.
    let refusal =
        || Error::deserialize(&said["error"]).unwrap_or_else(|_| failed(&"it gave no reason"));
    Client::connect(&session.layout).await.ok_or_else(refusal)
}
