//! Code shared by all adapters for starting an agent's program and building its reply.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::Offset;
use tokio_util::sync::CancellationToken;

use super::call::AgentCall;
use super::tracker::{AgentExit, AgentHints, CallTracker};
use crate::adapters::process::{
    Finished, LaunchError, Launcher, OnLine, ProcessSpec, ignore_lines,
};
use crate::domain::agent::{AgentOutcome, AgentReply};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::settings::AgentSettings;
use crate::domain::spec::TaskId;

/// Variables set by an agent or editor that runs specorch. They are removed, since our agent would
/// treat them as its own or refuse to run nested.
const OUTER_AGENT_VARIABLES: [&str; 11] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "GEMINI_CLI_IDE_SERVER_PORT",
    "GEMINI_CLI_IDE_WORKSPACE_PATH",
    "GEMINI_CLI_NO_RELAUNCH",
    "OPENCODE",
    "OPENCODE_PID",
];

/// For a question to a program that calls no model.
pub const QUERY_DEADLINE: Duration = Duration::from_secs(60);

/// An agent's program as configured. `settings.command` is never empty.
#[derive(Debug)]
pub struct AgentProgram {
    pub name: String,
    pub settings: AgentSettings,
    pub launcher: Launcher,
}

impl AgentProgram {
    /// The process for one call, without its stdin.
    pub fn process(&self, argv: &[String], call: &AgentCall) -> ProcessSpec {
        let spec = ProcessSpec::new(argv, &call.root, self.settings.timeout);
        let spec = call.environment.iter().fold(spec, |spec, (name, value)| spec.env(name, value));
        OUTER_AGENT_VARIABLES
            .into_iter()
            .fold(spec, ProcessSpec::unset)
            .env("SPECORCH_ROLE", call.role.as_str())
            .env("SPECORCH_SPEC", &call.spec)
            .env("SPECORCH_TASK_ID", call.task_id.as_ref().map_or("", TaskId::as_str))
            .env("SPECORCH_ATTEMPT", call.attempt.to_string())
            .idle(self.settings.idle_timeout)
            .transcript(call.transcript.clone())
    }

    /// The program with `args`, for [`Self::ask`].
    pub fn query(&self, args: &[&str], root: &Path) -> ProcessSpec {
        let argv = self.settings.command.iter().map(String::as_str).chain(args.iter().copied());
        let spec = ProcessSpec::new(argv, root, QUERY_DEADLINE);
        OUTER_AGENT_VARIABLES.into_iter().fold(spec, ProcessSpec::unset)
    }

    /// Runs a command that calls no model. `None` if it does not start.
    pub async fn ask(&self, query: ProcessSpec, on_line: OnLine<'_>) -> Option<Finished> {
        self.launcher.run(query, &CancellationToken::new(), on_line).await.ok()
    }

    /// Whether the command is the agent's own program. A wrapper might ignore the arguments of a
    /// query and start working.
    pub fn is_unwrapped(&self) -> bool {
        self.settings.command.first().is_some_and(|program| file_name(program) == self.name)
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.launcher.variable(name).is_some_and(|value| !value.is_empty())
    }

    /// The folder that `variable` names, or else `usual` in the home folder.
    pub fn folder(&self, variable: &str, usual: &str) -> Option<PathBuf> {
        let named = |variable| self.launcher.variable(variable).map(PathBuf::from);
        named(variable).or_else(|| Some(named("HOME")?.join(usual)))
    }

    pub fn billing_warning(&self, key: &str) -> String {
        format!(
            "{} will bill the API key from {key}, not your subscription. Remove it to use the \
             subscription.",
            self.name
        )
    }

    pub async fn reply(
        &self,
        tracker: CallTracker,
        process: &Finished,
        hints: AgentHints,
        call: &AgentCall,
    ) -> AgentReply {
        let zone = if tracker.needs_zone() { self.local_zone(call).await } else { None };
        let (name, settings, now) = (&self.name, &self.settings, Timestamp::now());
        let mut reply =
            tracker.into_reply(&AgentExit { name, hints, settings, process, now, zone });
        // Output is redacted line by line, but a streamed message can split a secret in two.
        if let AgentOutcome::Finished(text) | AgentOutcome::Denied(text, _) = &mut reply.outcome {
            self.launcher.redactor().redact_in_place(text);
        }
        reply
    }

    /// The UTC offset of the local time zone, queried in the agent's own environment.
    async fn local_zone(&self, call: &AgentCall) -> Option<Offset> {
        let date = ProcessSpec::new(["date", "+%z"], &call.root, Duration::from_secs(5));
        let date = self.launcher.run(date, &call.cancel, &mut ignore_lines).await.ok()?;
        strtime::parse("%z", date.stdout.trim()).ok()?.offset()
    }
}

/// Resolves symlinks in the root, since agents report resolved paths that are compared with it.
pub fn with_real_root(mut call: AgentCall) -> AgentCall {
    if let Ok(root) = call.root.canonicalize() {
        call.root = root;
    }
    call
}

/// The last part of a program's path.
pub fn file_name(program: &str) -> &str {
    Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or(program)
}

pub fn cannot_start(cause: &LaunchError) -> Error {
    let hint = "Install the agent and put it on PATH, or give its path as `agent.command` in \
                specorch.toml. `specorch doctor` shows which agents are installed.";
    Error::new(ErrorCode::AgentUnavailable, format!("the agent cannot run: {cause}"), hint)
}

impl From<LaunchError> for AgentReply {
    fn from(cause: LaunchError) -> Self {
        AgentOutcome::Unavailable(cannot_start(&cause)).into()
    }
}
