//! The `specorch` command: arguments in, text or JSON out.

mod args;
mod check;
mod console;
mod demo;
mod doctor;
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
mod status;
mod ui;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Cli, Command};
use self::console::{Console, Format};
use self::serve::Placement;
use self::session::Session;
use crate::adapters::files;
use crate::adapters::process::{GUARDIAN_COMMAND, guardian_main};
use crate::control::Request;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::settings::ANNOTATED_DEFAULTS;
use crate::domain::spec::silence_expected_panics;

/// The process's exit code.
type Exit = u8;

/// The whole of the `specorch` program. It is no part of the library's interface.
pub fn main() -> ExitCode {
    // The guardian starts twice for each task, so it pays for neither clap nor a runtime.
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|first| first == GUARDIAN_COMMAND) {
        return guardian_main(args);
    }
    files::arm_boundaries();
    silence_expected_panics();
    start_tracing();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(refusal) => return refuse_arguments(&refusal).into(),
    };
    let console = Console::new(cli.global.format());
    let outcome = runtime(&cli.command).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli, console));
        // A read from the terminal cannot be cancelled, and must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| console.fail(&error)).into()
}

async fn dispatch(cli: Cli, console: Console) -> Result<Exit> {
    let session = Session::new(&cli.global, console)?;
    let steer = async |request| status::show_after(&session, request).await;
    match cli.command {
        Command::Demo { agent } => demo::demo(console, agent).await,
        Command::Init { defaults: false } => init::init(&session).await,
        Command::Init { defaults: true } => print_text(console, ANNOTATED_DEFAULTS),
        Command::Doctor => doctor::doctor(&session).await,
        Command::New { name, from } => new::new(&session, name, from).await,
        Command::Check(args) => check::check(&session, &args),
        Command::Run(args) => run::run(&session, args).await,
        Command::Status { spec } => {
            steer(Request::Status { spec: session.spec_argument(spec) }).await
        }
        Command::Report(args) => report::report(&session, args).await,
        Command::Test(args) => verify::test(&session, args).await,
        Command::Gate { phase } => verify::gate(&session, phase).await,
        Command::Sandbox(args) => sandbox::sandbox(&session, args).await,
        Command::Pause => steer(Request::Pause {}).await,
        Command::Resume => steer(Request::Resume {}).await,
        Command::Stop => steer(Request::Stop {}).await,
        Command::Decide { id, answer, note } => steer(Request::Decide { id, answer, note }).await,
        Command::Retry { task, note } => steer(Request::Retry { task, note }).await,
        Command::Skip { task } => steer(Request::Skip { task }).await,
        Command::Accept { task } => steer(Request::Accept { task }).await,
        Command::Watch => remote::watch(&session).await,
        Command::Ui(args) => ui::ui(&session, args).await,
        Command::Logs(args) => logs::logs(&session, args).await,
        Command::Serve { background: false } => serve::serve(&session, Placement::Foreground).await,
        Command::Serve { background: true } => serve::serve(&session, Placement::Background).await,
        Command::Shutdown => remote::shutdown(&session).await,
        Command::Tree => remote::tree(&session).await,
        Command::Kill { actor } => remote::kill(&session, actor).await,
        Command::Schema { name } => {
            Console::new(Format::Json).result(&name.schema(), String::new);
            Ok(0)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "specorch", &mut script);
            print_text(console, &String::from_utf8_lossy(&script))
        }
    }
}

fn print_text(console: Console, text: &str) -> Result<Exit> {
    console.result(&text, || text.to_owned());
    Ok(0)
}

/// A run does one thing at a time, and is quicker with no hand-overs between threads. A service
/// also has clients to answer.
fn runtime(command: &Command) -> Result<tokio::runtime::Runtime> {
    let workers = if matches!(command, Command::Serve { .. }) { 2 } else { 1 };
    let built =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    built.map_err(|cause| Error::unexpected("start the runtime", cause))
}

/// `SPECORCH_LOG=debug` shows the program's own workings on stderr.
fn start_tracing() {
    if let Some(level) =
        std::env::var("SPECORCH_LOG").ok().and_then(|level| level.parse::<tracing::Level>().ok())
    {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
}

fn refuse_arguments(refusal: &clap::Error) -> Exit {
    if !refusal.use_stderr() || !args::asks_for_json() {
        let _ = refusal.print();
        return if refusal.use_stderr() { ErrorCode::InvalidRequest.exit_code() } else { 0 };
    }
    let text = refusal.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let error = Error::new(ErrorCode::InvalidRequest, cause, "See `specorch --help`.");
    Console::new(Format::Json).fail(&error)
}
