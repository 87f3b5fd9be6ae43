//! The adapter for any program that reads a prompt on stdin and answers on stdout.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::call::{Agent, AgentCall};
use super::program::AgentProgram;
use super::reported_error::{ReportedError, ReportedErrorKind};
use super::tracker::{AgentHints, CallTracker};
use crate::adapters::process::Ending;
use crate::domain::agent::{AgentOutcome, AgentReply};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::text::one_line;

/// `EX_TEMPFAIL` of sysexits.h: a usage or rate limit was hit.
const EXIT_LIMITED: i32 = 75;
/// `EX_NOPERM` of sysexits.h: not logged in.
const EXIT_NOT_LOGGED_IN: i32 = 77;

/// After this many activity lines, only one per [`ACTIVITY_INTERVAL`] is reported.
const ACTIVITY_BURST: u32 = 100;
const ACTIVITY_INTERVAL: Duration = Duration::from_millis(100);

const HINTS: AgentHints = AgentHints {
    login: "Log in with the program that `agent.command` runs",
    allow_edits: "Let the program that `agent.command` runs edit the project",
};

pub struct CommandAgent(pub AgentProgram);

#[async_trait]
impl Agent for CommandAgent {
    fn name(&self) -> &str {
        &self.0.name
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
        let AgentProgram { settings, launcher, .. } = &self.0;
        let argv = [settings.command.as_slice(), &settings.args].concat();
        let spec = self.0.process(&argv, &call).stdin(call.prompt.as_str());
        let spec = spec.env("SPECORCH_MODEL", settings.model.as_deref().unwrap_or_default());

        let (mut reported, mut reported_at) = (0u32, Instant::now());
        let mut report = |_, line: &str| {
            if reported < ACTIVITY_BURST || reported_at.elapsed() >= ACTIVITY_INTERVAL {
                call.activity.report(line);
                (reported, reported_at) = (reported.saturating_add(1), Instant::now());
            }
            ControlFlow::Continue(())
        };
        let mut process = match launcher.run(spec, &call.cancel, &mut report).await {
            Ok(process) => process,
            Err(cause) => return cause.into(),
        };

        let mut tracker = CallTracker::new(&call);
        if process.stderr.trim().is_empty() && !process.ending.is_success() {
            process.stderr = std::mem::take(&mut process.stdout);
        }
        match process.ending {
            Ending::Exited(0) => {
                tracker.set_message(&process.stdout);
                tracker.mark_finished();
            }
            Ending::Exited(EXIT_LIMITED) => {
                tracker.mark_failed(ReportedError::new(
                    ReportedErrorKind::UsageLimit,
                    &process.stderr,
                ));
            }
            Ending::Exited(EXIT_NOT_LOGGED_IN) => {
                tracker.mark_failed(ReportedError::new(ReportedErrorKind::Login, &process.stderr));
            }
            Ending::Exited(126 | 127) => {
                let message =
                    format!("`agent.command` cannot be run: {}", one_line(&process.stderr, 300));
                let error = Error::new(
                    ErrorCode::AgentUnavailable,
                    message,
                    "Fix the path, or install the program.",
                );
                return AgentOutcome::Unavailable(error).into();
            }
            _ => {}
        }
        self.0.reply(tracker, &process, HINTS, &call).await
    }
}
