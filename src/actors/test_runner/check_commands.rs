//! Runs the commands in `gate.checks`.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::GateRunner;
use crate::adapters::process::{Ending, Finished, LaunchError, OnLine, ProcessSpec};
use crate::adapters::sandbox::SandboxAccess;
use crate::adapters::suites::search_path;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{Baseline, CheckRun, ComplaintReader, GateInput};
use crate::domain::text::shell_line;

const COMMAND_DEADLINE: Duration = Duration::from_mins(15);

impl GateRunner {
    /// Adds what the checks say before a task to its baseline.
    pub(super) async fn record_checks(
        &self,
        baseline: &mut Baseline,
        cancel: &CancellationToken,
    ) -> Result<()> {
        for argv in &self.settings.checks {
            match self.run_check(argv, cancel).await {
                Ok(run) => run.record(baseline),
                // The task may install what it needs. If not, its gate says so.
                Err(error) if matches!(error.code, ErrorCode::NoSuite | ErrorCode::Sandbox) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Runs the checks on an attempt, and adds what they say to the `next` baseline. Returns notes
    /// on those that fail through no fault of the attempt.
    pub(super) async fn configured_checks(
        &self,
        input: &GateInput<'_>,
        next: &mut Baseline,
        last_failure: Option<FailureSource>,
        cancel: &CancellationToken,
    ) -> Result<Result<Vec<String>, Failure>> {
        let mut notes = Vec::new();
        for argv in &self.settings.checks {
            let is_changed = |word: &&String| input.changed(Path::new(word));
            let run = match self.run_check(argv, cancel).await {
                Err(error)
                    if error.code == ErrorCode::NoSuite
                        && argv.first().filter(is_changed).is_some() =>
                {
                    return Ok(Err(Failure::new(FailureSource::Check, &error.message, "")));
                }
                run => run?,
            };
            if let Some(script) = argv.iter().take(2).find(is_changed) {
                let command = &run.command;
                notes
                    .push(format!("This task changed {script}, which the check `{command}` runs."));
            }
            match run.judge(input, next, last_failure) {
                Ok(note) => notes.extend(note),
                Err(failure) => return Ok(Err(*failure)),
            }
            run.record(next);
        }
        Ok(Ok(notes))
    }

    async fn run_check(&self, argv: &[String], cancel: &CancellationToken) -> Result<CheckRun> {
        let (run, sandbox_hint) = self.run_named_check(shell_line(argv), argv, cancel).await?;
        let Some(hint) = sandbox_hint else { return Ok(run) };
        let message = format!("the check `{}` fails inside the sandbox", run.command);
        Err(Error::new(ErrorCode::Sandbox, message, hint))
    }

    /// The run of a check, with a hint if it is the sandbox that makes it fail.
    pub(super) async fn run_named_check(
        &self,
        command: String,
        argv: &[String],
        cancel: &CancellationToken,
    ) -> Result<(CheckRun, Option<String>)> {
        let access =
            SandboxAccess { project: self.checkout.path().to_owned(), ..SandboxAccess::default() };
        let mut reader = ComplaintReader::default();
        let mut on_line = |_, line: &str| {
            reader.line(line);
            ControlFlow::Continue(())
        };
        let finished = self.run_command(argv, &access, cancel, &mut on_line).await;
        let Finished { ending, stdout, stderr, .. } = finished.map_err(|cause| {
            let message = format!("the check `{command}` cannot run: {cause}");
            Error::new(ErrorCode::NoSuite, message, "Install the program, or change `gate.checks`.")
        })?;
        if ending == Ending::Cancelled {
            return Err(Error::cancelled());
        }
        let (failure, output) =
            ((!ending.is_success()).then(|| ending.to_string()), stdout + &stderr);
        let hint = failure.as_ref().and_then(|_| self.checkout.sandbox.explain(&output, &access));
        let has_finished = matches!(ending, Ending::Exited(_));
        Ok((CheckRun::new(command, failure, output, has_finished.then_some(reader)), hint))
    }

    /// Runs a configured command in the sandbox, with the project's own programs on its path.
    pub(super) async fn run_command(
        &self,
        argv: &[String],
        access: &SandboxAccess,
        cancel: &CancellationToken,
        on_line: OnLine<'_>,
    ) -> Result<Finished, LaunchError> {
        let root = self.checkout.path();
        let mut process = ProcessSpec::new(argv, root, COMMAND_DEADLINE).env("CI", "true");
        if let Some(path) = search_path(&self.launcher, root, Path::new(""), argv) {
            process = process.env("PATH", path);
        }
        self.checkout.sandbox.run(&self.launcher, process, access, cancel, on_line).await
    }
}
