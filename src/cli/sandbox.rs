//! `sandbox`: one command, confined as a suite would be.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::ExitStatusCode;
use super::console::{CAUTION, Format, paint};
use super::session::Session;
use super::signals::Signals;
use crate::adapters::config;
use crate::adapters::process::{self, Ending, LaunchError, Launcher, ProcessSpec, ignore_lines};
use crate::adapters::sandbox::{Sandbox, SandboxAccess};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::settings::{self, SandboxMode, SandboxSettings};

const DEFAULT_MEMORY: u64 = 512 << 20;
const DEFAULT_CPUS: f64 = 1.0;

/// The exit codes of `timeout` and of shells.
const TIMED_OUT: ExitStatusCode = 124;
const CANNOT_START: ExitStatusCode = 126;
const NOT_FOUND: ExitStatusCode = 127;

#[derive(Debug, Args)]
pub struct SandboxArgs {
    /// End the command after this long
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = time)]
    timeout: Duration,
    /// Limit its memory [default: sandbox.memory, or else 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// Limit its processors [default: sandbox.cpus, or else 1]
    #[arg(long, value_name = "N", value_parser = positive)]
    cpus: Option<f64>,
    /// Let it reach the network
    #[arg(long)]
    network: bool,
    /// The program and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub async fn sandbox(session: &Session, args: SandboxArgs) -> Result<ExitStatusCode> {
    let (console, checkout) = (session.console, session.layout.main_checkout());
    let root = checkout.path();
    let dir = working_dir(session)?;
    let config = config::load(&session.layout, session.config_file.as_deref())?;
    let redactor = config::redactor(&config.settings);
    let configured = config.settings.sandbox;
    let settings = SandboxSettings {
        mode: SandboxMode::Require,
        memory: args.memory.or(configured.memory).or(Some(DEFAULT_MEMORY)),
        cpus: args.cpus.or(configured.cpus).or(Some(DEFAULT_CPUS)),
        ..configured
    };
    let sandbox = Sandbox::new(&settings, &checkout, &config.path);
    let launcher = Launcher::new(process::own_program().ok(), None, redactor);
    let warnings = sandbox.probe(&launcher).await?.warnings;
    for warning in &warnings {
        console.remark(&format!("{} {warning}", paint(CAUTION, "warning:")));
    }

    let spec = ProcessSpec::new(args.command, dir, args.timeout);
    let spec = if console.format() == Format::Text { spec.attached() } else { spec };
    let access =
        SandboxAccess { project: root.into(), network: args.network, ..SandboxAccess::default() };
    let (cancel, mut signals) = (CancellationToken::new(), Signals::catch()?);
    let (mut signalled, mut on_line) = (0, ignore_lines);
    let interruption = async {
        signalled = signals.next().await;
        cancel.cancel();
        signals.next().await;
        launcher.skip_grace();
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = sandbox.run(&launcher, spec, &access, &cancel, &mut on_line) => outcome,
        never = interruption => never,
    };
    let finished = match outcome {
        Ok(finished) => finished,
        Err(cause) => return Ok(refuse(session, &cause)),
    };

    let exit = match finished.ending {
        Ending::Exited(code) => code as ExitStatusCode,
        Ending::Signalled(signal) => (128 + signal) as ExitStatusCode,
        Ending::Cancelled => signalled,
        Ending::TimedOut | Ending::IdleTimeout | Ending::StoppedByReader => TIMED_OUT,
    };
    let timed_out = finished.ending == Ending::TimedOut;
    let result = json!({
        "exitCode": exit,
        "timedOut": timed_out,
        "stdout": finished.stdout,
        "stderr": finished.stderr,
        "warnings": warnings,
    });
    console.result(&result, String::new);
    // Nothing is captured from an attached command, so this is the sandbox's own word on a limit.
    if console.format() == Format::Text && !finished.stderr.is_empty() {
        console.remark(finished.stderr.trim());
    }
    if timed_out {
        let limit = humantime::format_duration(args.timeout);
        console.remark(&format!("specorch: the command timed out after {limit}; see `--timeout`"));
    }
    Ok(exit)
}

/// The current folder if that lies in the project, and else its root.
fn working_dir(session: &Session) -> Result<PathBuf> {
    let checkout = session.layout.main_checkout();
    let root = checkout.path();
    // Outside any project, a `~/.kiro` or the current folder passes for the root.
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    if root.parent().is_none() || home.is_some_and(|home| home.starts_with(root)) {
        let message = format!("the project would be {}, and all of it writable", root.display());
        let hint = "Name a smaller folder, as in `specorch -C DIR sandbox -- CMD`.";
        return Err(Error::new(ErrorCode::InvalidRequest, message, hint));
    }
    Ok(std::env::current_dir().ok().filter(|here| here.starts_with(root)).unwrap_or(root.into()))
}

fn refuse(session: &Session, cause: &LaunchError) -> ExitStatusCode {
    let (code, hint, exit) = match cause {
        LaunchError::NotFound(_) => {
            (ErrorCode::NotFound, "Check its name and the PATH.", NOT_FOUND)
        }
        LaunchError::Io(..) => (ErrorCode::Sandbox, "Run `specorch doctor`.", CANNOT_START),
    };
    session.console.fail(&Error::new(code, cause.to_string(), hint));
    exit
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).ok().filter(|time| !time.is_zero());
    time.ok_or("write a positive number and a unit, as in 90s or 5m")
}

fn size(text: &str) -> Result<u64, &'static str> {
    settings::size(text).ok_or("write a size of at least 1MiB, as in 512MiB or 4GiB")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("write a positive number, as in 2 or 0.5")
}
