//! Runs the validation commands that a plan lists.

use tokio_util::sync::CancellationToken;

use super::GateRunner;
use super::gate::GateRequest;
use crate::domain::checks::TddPhase;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::failure::Failure;
use crate::domain::gate::{self, Baseline, CheckRun, GateInput};

impl GateRunner {
    /// Adds what `commands` say before a task to its baseline.
    pub(super) async fn record_plan_checks(
        &self,
        commands: &[String],
        baseline: &mut Baseline,
        cancel: &CancellationToken,
    ) -> Result<()> {
        for command in commands {
            if let Ok(run) = self.run_plan_check(command, baseline, cancel).await? {
                run.record(baseline);
            }
        }
        Ok(())
    }

    /// Runs them on an attempt, and adds what they say to the `next` baseline. Returns notes on
    /// those that cannot run here, or that fail through no fault of the attempt.
    pub(super) async fn plan_checks(
        &self,
        request: &GateRequest,
        input: &GateInput<'_>,
        next: &mut Baseline,
        cancel: &CancellationToken,
    ) -> Result<Result<Vec<String>, Failure>> {
        let (checks, mut notes) = (&request.plan_checks, Vec::new());
        // Tests that are meant to fail would fail these too.
        if input.expectations.phase == TddPhase::Red {
            return Ok(Ok(notes));
        }
        for command in checks.of_task.iter().chain(&checks.of_plan) {
            let run = match self.run_plan_check(command, input.baseline, cancel).await? {
                Ok(run) => run,
                Err(cause) => {
                    notes.push(format!(
                        "The plan's validation command `{command}` was not run: {cause}"
                    ));
                    continue;
                }
            };
            let verdict = match input.expectations.ends_plan || checks.of_task.contains(command) {
                true => run.require().map(|()| None),
                false => run.judge(input, next, request.last_failure),
            };
            match verdict {
                Ok(note) => notes.extend(note),
                Err(failure) => return Ok(Err(*failure)),
            }
            if checks.of_plan.contains(command) {
                run.record(next);
            }
        }
        Ok(Ok(notes))
    }

    /// The run, or why there can be none on this machine. A plan is not ours to edit, so that stops
    /// nothing; but it is no excuse for a command that passed in the `baseline`.
    async fn run_plan_check(
        &self,
        command: &str,
        baseline: &Baseline,
        cancel: &CancellationToken,
    ) -> Result<Result<CheckRun, String>> {
        let (root, home) = (self.layout.project_dir(), std::env::home_dir());
        let script = match gate::for_checkout(command, root, home.as_deref()) {
            Ok(script) => script,
            Err(folder) => return Ok(Err(format!("it starts in {folder}, outside the project."))),
        };
        // Agents run these in bash, and write them for it.
        let shell = if which::which("bash").is_ok() { "bash" } else { "sh" };
        let argv = [shell, "-c", &script].map(str::to_owned);
        let (run, sandbox_hint) =
            match self.run_named_check(command.to_owned(), &argv, cancel).await {
                Err(error) if error.code == ErrorCode::NoSuite => return Ok(Err(error.message)),
                ran => ran?,
            };
        let missing = run.missing_program().map(|program| format!("{program} is not installed."));
        let cause =
            missing.or(sandbox_hint.map(|hint| format!("it fails inside the sandbox. {hint}")));
        Ok(cause.filter(|_| !baseline.saw_check_pass(command)).map_or(Ok(run), Err))
    }
}
