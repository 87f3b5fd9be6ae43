//! The `specorch` command: arguments in, text or JSON out.

mod args;
mod check;
mod clean;
mod console;
mod demo;
mod diff;
mod doctor;
mod heap;
mod init;
mod logs;
mod new;
mod progress;
mod question;
mod remote;
mod report;
mod run;
mod sandbox;
mod schema;
mod serve;
mod session;
mod signals;
mod specs;
mod status;
mod summary;
mod synced;
mod ui;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Cli, CliCommand, SyncArg, TaskArgs};
use self::console::{Console, Format};
use self::serve::Attachment;
use self::session::Session;
use crate::adapters::files;
use crate::adapters::process::{GUARDIAN_COMMAND, guardian_main};
use crate::control::Request;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::Response;
use crate::domain::settings::ANNOTATED_DEFAULTS;
use crate::domain::spec::silence_expected_panics;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The process's exit code.
type ExitStatusCode = u8;

/// The whole of the `specorch` program. It is no part of the library's interface.
pub fn main() -> ExitCode {
    // The guardian starts twice for each task, so it pays for neither clap nor a runtime.
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|first| first == GUARDIAN_COMMAND) {
        return guardian_main(args);
    }
    files::arm_boundaries();
    heap::share_among_threads();
    silence_expected_panics();
    start_tracing();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(refusal) => return refuse_arguments(&refusal).into(),
    };
    let console = Console::new(cli.format());
    let outcome = runtime(&cli.command).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli, console));
        // A read from the terminal cannot be cancelled, and must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| console.fail(&error)).into()
}

async fn dispatch(cli: Cli, console: Console) -> Result<ExitStatusCode> {
    let session = Session::new(&cli.global, console)?;
    let steer = async |request| status::show_after(&session, request).await;
    let respond = async |command, spec, remote: SyncArg| match remote.sync {
        Some(remote) => synced::status(&session, remote, spec, Some(command)).await,
        None => steer(request_for(command, session.spec_argument(spec))).await,
    };
    match cli.command {
        CliCommand::Demo { agent } => demo::demo(console, agent).await,
        CliCommand::Init { defaults: false } => init::init(&session).await,
        CliCommand::Init { defaults: true } => print_text(console, ANNOTATED_DEFAULTS),
        CliCommand::Doctor { notify } => doctor::doctor(&session, notify).await,
        CliCommand::New { name, from } => new::new(&session, name, from).await,
        CliCommand::Check(args) => check::check(&session, &args),
        CliCommand::Specs => Ok(specs::list(&session)),
        CliCommand::Run(args) => run::run(&session, args).await,
        CliCommand::Status { spec, remote } => match remote.sync {
            Some(remote) => synced::status(&session, remote, spec, None).await,
            None => steer(Request::Status { spec: session.spec_argument(spec) }).await,
        },
        CliCommand::Report(mut args) => match args.remote.sync.take() {
            Some(remote) => synced::report(&session, remote, args).await,
            None => report::report(&session, args).await,
        },
        CliCommand::Verify(args) => verify::verify(&session, args).await,
        CliCommand::Test(args) => verify::test(&session, args).await,
        CliCommand::Gate { phase } => verify::gate(&session, phase).await,
        CliCommand::Sandbox(args) => sandbox::sandbox(&session, args).await,
        CliCommand::Pause => steer(Request::Pause {}).await,
        CliCommand::Resume => steer(Request::Resume {}).await,
        CliCommand::Stop => steer(Request::Stop {}).await,
        CliCommand::Decide { id, answer, note, remote } => {
            respond(Response::Decide { id, answer, note }, None, remote).await
        }
        CliCommand::Retry { target: TaskArgs { task, spec }, note, remote } => {
            respond(Response::Retry { task, note }, spec, remote).await
        }
        CliCommand::Skip { target: TaskArgs { task, spec }, remote } => {
            respond(Response::Skip(task), spec, remote).await
        }
        CliCommand::Accept { target: TaskArgs { task, spec }, remote } => {
            respond(Response::Accept(task), spec, remote).await
        }
        CliCommand::Dequeue { spec } => steer(Request::Dequeue { spec }).await,
        CliCommand::Diff(args) => diff::diff(&session, args).await,
        CliCommand::Undo(TaskArgs { task, spec }) => status::undo(&session, task, spec).await,
        CliCommand::Note { text } => status::note(&session, text).await,
        CliCommand::Clean => clean::clean(&session).await,
        CliCommand::Watch => remote::watch(&session).await,
        CliCommand::Ui(args) => ui::ui(&session, args).await,
        CliCommand::Logs(args) => logs::logs(&session, args).await,
        CliCommand::Serve { background, for_dashboard } => {
            let attachment = match (background, for_dashboard) {
                (false, _) => Attachment::Foreground,
                (true, false) => Attachment::Background,
                (true, true) => Attachment::Dashboard,
            };
            serve::serve(&session, attachment).await
        }
        CliCommand::Shutdown => remote::shutdown(&session).await,
        CliCommand::Tree => remote::tree(&session).await,
        CliCommand::Kill { actor } => remote::kill(&session, actor).await,
        CliCommand::Schema { name } => {
            Console::new(Format::Json).result(&name.schema(), String::new);
            Ok(0)
        }
        CliCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "specorch", &mut script);
            print_text(console, &String::from_utf8_lossy(&script))
        }
    }
}

fn request_for(command: Response, spec: Option<String>) -> Request {
    match command {
        Response::Decide { id, answer, note } => Request::Decide { id, answer, note },
        Response::Retry { task, note } => Request::Retry { task, note, spec, question: None },
        Response::Skip(task) => Request::Skip { task, spec, question: None },
        Response::Accept(task) => Request::Accept { task, spec, question: None },
    }
}

fn print_text(console: Console, text: &str) -> Result<ExitStatusCode> {
    console.result(&text, || text.to_owned());
    Ok(0)
}

/// A run does one thing at a time, and is quicker with no hand-overs between threads. A service
/// also has clients to answer.
fn runtime(command: &CliCommand) -> Result<tokio::runtime::Runtime> {
    let workers = if matches!(command, CliCommand::Serve { .. }) { 2 } else { 1 };
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let built = builder.worker_threads(workers).enable_all().build();
    built.map_err(|cause| Error::unexpected("start the runtime", cause))
}

/// `SPECORCH_LOG` or `RUST_LOG` shows the program's own workings on stderr, each line within its
/// run, job, attempt and call.
fn start_tracing() {
    let filter = ["SPECORCH_LOG", "RUST_LOG"].into_iter().find_map(|name| std::env::var(name).ok());
    if let Some(targets) = filter.and_then(|filter| filter.parse::<Targets>().ok()) {
        let output = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        tracing_subscriber::registry().with(output).with(targets).init();
    }
}

fn refuse_arguments(refusal: &clap::Error) -> ExitStatusCode {
    if !refusal.use_stderr() || !args::asks_for_json() {
        let _ = refusal.print();
        return if refusal.use_stderr() { ErrorCode::InvalidRequest.exit_code() } else { 0 };
    }
    let text = refusal.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let error = Error::new(ErrorCode::InvalidRequest, cause, "See `specorch --help`.");
    Console::new(Format::Json).fail(&error)
}
