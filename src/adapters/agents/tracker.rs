//! Tracks the events of one agent call, in any format, and derives its outcome.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::Offset;
use serde_json::Value;

use super::access::{AgentAccess, is_inside};
use super::call::{Activity, AgentCall};
use super::json::JsonFields;
use super::reported_error::{LimitReset, ReportedError, ReportedErrorKind};
use crate::adapters::process::{Ending, Finished};
use crate::domain::agent::{AgentFault, AgentOutcome, AgentReply, Usage};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::settings::AgentSettings;
use crate::domain::text::{head_and_tail, one_line};

/// A longer message is cut at the start, since the answer is at the end.
const MAX_MESSAGE_BYTES: usize = 256 << 10;
const MAX_STDERR_BYTES: usize = 4 << 10;
const MAX_ERROR_CHARS: usize = 400;

/// The fields of a tool's input that name its target, in order of preference.
const TOOL_TARGET_FIELDS: [&str; 8] =
    ["/command", "/file_path", "/filePath", "/pattern", "/path", "/dir_path", "/url", "/query"];

/// Agent-specific hints for login and permission errors.
#[derive(Debug, Clone, Copy)]
pub struct AgentHints {
    pub login: &'static str,
    pub allow_edits: &'static str,
}

/// The agent's state according to its latest event.
#[derive(Debug)]
enum TrackerState {
    Working,
    Retrying(ReportedError),
    /// Finished, if it now exits cleanly.
    BetweenSteps,
    Finished,
    Failed(ReportedError),
    /// Failed permanently, so the process can be stopped now.
    Fatal(ReportedError),
}

/// What is known once an agent's process has ended.
pub struct AgentExit<'a> {
    pub name: &'a str,
    pub hints: AgentHints,
    pub settings: &'a AgentSettings,
    pub process: &'a Finished,
    pub now: Timestamp,
    pub zone: Option<Offset>,
}

/// The accumulated state of one call.
#[derive(Debug)]
pub struct CallTracker {
    pub usage: Usage,
    access: AgentAccess,
    root: PathBuf,
    activity: Activity,
    message: String,
    /// Whether further text starts a new message.
    is_message_complete: bool,
    was_edit_refused: bool,
    state: TrackerState,
}

impl CallTracker {
    pub fn new(call: &AgentCall) -> Self {
        Self {
            usage: Usage::default(),
            access: call.role.into(),
            root: call.root.clone(),
            activity: call.activity.clone(),
            message: String::new(),
            is_message_complete: false,
            was_edit_refused: false,
            state: TrackerState::Working,
        }
    }

    pub fn mark_working(&mut self) {
        if matches!(self.state, TrackerState::Retrying(_) | TrackerState::BetweenSteps) {
            self.state = TrackerState::Working;
        }
    }

    /// Adds a complete message. The last one added is the final message.
    pub fn add_message(&mut self, text: &str) {
        self.activity.report(text);
        self.set_message(text);
    }

    pub fn set_message(&mut self, text: &str) {
        self.is_message_complete = true;
        self.append_to_message(text);
        self.is_message_complete = true;
    }

    /// Appends a chunk of a streamed message.
    pub fn append_to_message(&mut self, piece: &str) {
        self.mark_working();
        if self.is_message_complete && piece.trim().is_empty() {
            return;
        }
        if std::mem::take(&mut self.is_message_complete) {
            self.message.clear();
        }
        self.message.push_str(piece);
        if self.message.len() > 2 * MAX_MESSAGE_BYTES {
            let start = self.message.ceil_char_boundary(self.message.len() - MAX_MESSAGE_BYTES);
            self.message = self.message.split_off(start);
        }
    }

    pub fn record_tool_use(&mut self, tool: &str, input: &Value) {
        self.mark_working();
        self.is_message_complete = true;
        let target = Path::new(input.first_text(&TOOL_TARGET_FIELDS));
        let target = target.strip_prefix(&self.root).unwrap_or(target);
        self.activity.report(&format!("{tool} {}", target.display()));
    }

    /// Records that the agent's permissions denied an edit of `path`. An empty path means any file.
    pub fn record_refused_edit(&mut self, path: &str) {
        self.was_edit_refused |=
            self.access > AgentAccess::Read && is_inside(&self.root, Path::new(path));
    }

    pub fn mark_retrying(&mut self, reported: ReportedError) {
        self.activity.report(&format!("Retrying: {}", reported.message));
        if !matches!(self.state, TrackerState::Failed(_) | TrackerState::Fatal(_)) {
            self.state = TrackerState::Retrying(reported);
        }
    }

    /// Records a retry, or a fatal error if retrying cannot help. Agents retry those for minutes.
    pub fn mark_retrying_unless_fatal(&mut self, reported: ReportedError) {
        match reported.kind {
            ReportedErrorKind::Login
            | ReportedErrorKind::Credit
            | ReportedErrorKind::UsageLimit => self.mark_fatal(reported),
            _ => self.mark_retrying(reported),
        }
    }

    pub fn mark_fatal(&mut self, reported: ReportedError) {
        self.state = TrackerState::Fatal(reported);
    }

    pub fn mark_failed(&mut self, reported: ReportedError) {
        self.state = TrackerState::Failed(reported);
    }

    pub fn mark_between_steps(&mut self) {
        if !matches!(self.state, TrackerState::Failed(_)) {
            self.state = TrackerState::BetweenSteps;
        }
    }

    pub fn mark_finished(&mut self) {
        self.state = TrackerState::Finished;
    }

    pub fn is_fatal(&self) -> bool {
        matches!(self.state, TrackerState::Fatal(_))
    }

    /// Whether it has reported neither an end nor an error.
    pub fn is_working(&self) -> bool {
        matches!(self.state, TrackerState::Working)
    }

    /// Whether the outcome depends on the local time zone.
    pub fn needs_zone(&self) -> bool {
        matches!(
            &self.state,
            TrackerState::Retrying(reported) | TrackerState::Failed(reported) | TrackerState::Fatal(reported)
                if reported.reset.is_some_and(LimitReset::is_local)
        )
    }

    pub fn into_reply(self, exit: &AgentExit) -> AgentReply {
        use Ending::*;
        let outcome = match (self.state, exit.process.ending) {
            (_, Cancelled) => AgentOutcome::Cancelled,
            (TrackerState::Failed(reported) | TrackerState::Fatal(reported), _) => {
                exit.outcome_of_error(reported)
            }
            (TrackerState::Retrying(reported), TimedOut | IdleTimeout)
                if reported.kind.is_temporary() =>
            {
                exit.outcome_of_error(reported)
            }
            (TrackerState::Retrying(reported), _) => exit.outcome_without_result(&reported.message),
            // Some agents keep running after their result, because of a server that they started.
            (TrackerState::Finished, Exited(0) | StoppedByReader | IdleTimeout | TimedOut)
            | (TrackerState::BetweenSteps, Exited(0)) => match self.was_edit_refused {
                true => AgentOutcome::Denied(self.message, exit.denial()),
                false => AgentOutcome::Finished(self.message),
            },
            _ => exit.outcome_without_result(&exit.process.stderr),
        };
        AgentReply::new(outcome, self.usage)
    }
}

impl AgentExit<'_> {
    fn outcome_of_error(
        &self,
        ReportedError { kind, message, reset }: ReportedError,
    ) -> AgentOutcome {
        let unavailable = |code, what: &str, hint: &str| {
            let message = format!("{} {what}: {}", self.name, one_line(&message, MAX_ERROR_CHARS));
            AgentOutcome::Unavailable(Error::new(code, message, format!("{hint}; then run again.")))
        };
        match kind {
            ReportedErrorKind::Login => {
                unavailable(ErrorCode::AgentUnavailable, "is not logged in", self.hints.login)
            }
            ReportedErrorKind::Credit => {
                let hint = "Add credit to its account, or choose another agent with `--agent`";
                unavailable(ErrorCode::AgentUnavailable, "is out of credit", hint)
            }
            ReportedErrorKind::Setup => {
                let hint = "Check `agent.model`, `agent.args` and the agent's own settings";
                unavailable(ErrorCode::AgentUnavailable, "is misconfigured", hint)
            }
            ReportedErrorKind::UsageLimit | ReportedErrorKind::Busy => {
                AgentOutcome::Limited(reset.and_then(|at| at.resolve(self.now, self.zone)), message)
            }
            ReportedErrorKind::Outage => AgentOutcome::Outage(message),
            ReportedErrorKind::ContextTooLong => {
                AgentOutcome::Failed(AgentFault::ContextTooLong, message)
            }
            ReportedErrorKind::Other => AgentOutcome::Failed(AgentFault::Crashed, message),
        }
    }

    /// The outcome of a process that ended without reporting a result.
    fn outcome_without_result(&self, last_output: &str) -> AgentOutcome {
        let format_duration = humantime::format_duration;
        let (fault, what) = match self.process.ending {
            Ending::TimedOut => (
                AgentFault::TimedOut,
                format!("ran past `agent.timeout`, {}", format_duration(self.settings.timeout)),
            ),
            Ending::IdleTimeout => (
                AgentFault::Silent,
                format!(
                    "printed nothing for `agent.idle_timeout`, {}",
                    format_duration(self.settings.idle_timeout)
                ),
            ),
            Ending::Exited(0) | Ending::StoppedByReader => {
                (AgentFault::Crashed, "ended without reporting a result".to_owned())
            }
            ending => (AgentFault::Crashed, ending.to_string()),
        };
        let last_output = head_and_tail(last_output.trim(), MAX_STDERR_BYTES);
        let details = format!("{} {what}\n{last_output}", self.name);
        AgentOutcome::Failed(fault, details.trim_end().to_owned())
    }

    fn denial(&self) -> Error {
        let message = format!("{}'s permission settings denied an edit in the project", self.name);
        let hint = format!("{}; then run again.", self.hints.allow_edits);
        Error::new(ErrorCode::AgentDenied, message, hint)
    }
}
