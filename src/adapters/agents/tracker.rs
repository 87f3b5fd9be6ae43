//! Tracks the events of one agent call, in any format, and derives its outcome.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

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
use crate::domain::transcript::{StepKind, Steps};

/// A longer message is cut at the start, since the answer is at the end.
const MAX_MESSAGE_BYTES: usize = 256 << 10;
const MAX_STDERR_BYTES: usize = 4 << 10;
const MAX_ERROR_CHARS: usize = 400;
const MAX_ACTION_CHARS: usize = 400;
const MAX_TRACKED_TOOLS: usize = 64;
const MAX_DENIALS: usize = 64;

/// How long an agent may take to exit after its result. A server that it started can keep it.
const EXIT_GRACE: Duration = Duration::from_secs(10);
/// How long an agent may retry through an outage by itself. Some never give up, and would use up
/// the call's time.
const OUTAGE_PATIENCE: Duration = Duration::from_mins(5);

/// The fields of a tool's input that name its target, in order of preference.
const TOOL_TARGET_FIELDS: [&str; 8] =
    ["/command", "/file_path", "/filePath", "/pattern", "/path", "/dir_path", "/url", "/query"];

/// Agent-specific hints for login and permission errors.
#[derive(Debug, Clone, Copy)]
pub struct AgentHints {
    pub login: &'static str,
    pub allow_edits: &'static str,
}

impl AgentHints {
    pub fn not_logged_in(&self, agent: &str, message: &str) -> Error {
        unavailable(agent, "is not logged in", message, self.login)
    }
}

fn unavailable(agent: &str, what: &str, message: &str, hint: &str) -> Error {
    let message = format!("{agent} {what}: {}", one_line(message, MAX_ERROR_CHARS));
    Error::new(ErrorCode::AgentUnavailable, message, format!("{hint}; then run again."))
}

/// A recent tool call. Agents report a denial by the call's id alone.
#[derive(Debug)]
struct ToolCall {
    id: String,
    /// The command, or else the tool and its target.
    action: String,
    edited_path: Option<String>,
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
    /// Replaces [`AgentHints::allow_edits`], where the cause of a refusal is known.
    pub edit_hint: Option<&'static str>,
    /// Set only to read a call's events again, for a person.
    pub steps: Option<Steps>,
    earlier_usage: Usage,
    access: AgentAccess,
    root: PathBuf,
    activity: Activity,
    message: String,
    /// Whether further text starts a new message.
    is_message_complete: bool,
    /// Whether the model has said or done anything.
    has_worked: bool,
    model: Option<String>,
    conversation_id: Option<String>,
    tools: VecDeque<ToolCall>,
    denied: Vec<String>,
    was_edit_refused: bool,
    state: TrackerState,
}

impl CallTracker {
    pub fn new(call: &AgentCall) -> Self {
        Self {
            usage: Usage::default(),
            edit_hint: None,
            steps: None,
            earlier_usage: call.earlier_usage,
            access: call.role.into(),
            root: call.root.clone(),
            activity: call.activity.clone(),
            message: String::new(),
            is_message_complete: false,
            has_worked: false,
            model: None,
            conversation_id: None,
            tools: VecDeque::new(),
            denied: Vec::new(),
            was_edit_refused: false,
            state: TrackerState::Working,
        }
    }

    pub fn set_model(&mut self, model: &str) {
        if !model.is_empty() {
            self.model = Some(one_line(model, 100));
        }
    }

    pub fn set_conversation_id(&mut self, id: &str) {
        if is_plain_id(id) {
            self.conversation_id = Some(id.to_owned());
        }
    }

    pub fn conversation_id(&self) -> Option<&str> {
        self.conversation_id.as_deref()
    }

    /// The part of a conversation's running total that this call added.
    pub fn added_usage(&self, total: Usage) -> Usage {
        total.since(self.earlier_usage)
    }

    /// For a call that could not resume its conversation.
    pub fn forget_earlier_usage(&mut self) {
        self.earlier_usage = Usage::default();
    }

    pub fn mark_working(&mut self) {
        if !matches!(self.state, TrackerState::Failed(_)) {
            self.enter(TrackerState::Working);
        }
    }

    fn enter(&mut self, state: TrackerState) {
        if let TrackerState::Retrying(it) | TrackerState::Failed(it) | TrackerState::Fatal(it) =
            &state
        {
            self.add_step(StepKind::Problem, &it.message);
        }
        if !matches!(self.state, TrackerState::Fatal(_)) {
            self.state = state;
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
        if self.is_message_complete && piece.trim().is_empty() {
            return;
        }
        self.mark_working();
        self.has_worked = true;
        if std::mem::take(&mut self.is_message_complete) {
            self.message.clear();
            self.add_step(StepKind::Message, piece);
        } else if let Some(steps) = &mut self.steps {
            steps.append(StepKind::Message, piece);
        }
        self.message.push_str(piece);
        if self.message.len() > 2 * MAX_MESSAGE_BYTES {
            let start = self.message.ceil_char_boundary(self.message.len() - MAX_MESSAGE_BYTES);
            self.message = self.message.split_off(start);
        }
    }

    pub fn record_tool_use(&mut self, tool: &str, input: &Value) {
        self.mark_working();
        (self.has_worked, self.is_message_complete) = (true, true);
        let action = self.describe(tool, input);
        self.activity.report(&action);
        self.add_step(StepKind::Tool, &action);
    }

    fn add_step(&mut self, kind: StepKind, text: &str) {
        self.steps.iter_mut().for_each(|steps| steps.push(kind, text));
    }

    /// Keeps a tool call in mind for [`Self::deny_tool`].
    pub fn track_tool(&mut self, id: &str, tool: &str, input: &Value, is_edit: bool) {
        let action = match input.text("/command") {
            "" => self.describe(tool, input),
            command => command.to_owned(),
        };
        let edited_path = is_edit.then(|| input.first_text(&TOOL_TARGET_FIELDS).to_owned());
        let action = one_line(&action, MAX_ACTION_CHARS);
        self.tools.truncate(MAX_TRACKED_TOOLS);
        self.tools.push_front(ToolCall { id: id.to_owned(), action, edited_path });
    }

    fn describe(&self, tool: &str, input: &Value) -> String {
        let target = Path::new(input.first_text(&TOOL_TARGET_FIELDS));
        format!("{tool} {}", target.strip_prefix(&self.root).unwrap_or(target).display())
    }

    /// Records that the agent's permissions denied a tracked tool call.
    pub fn deny_tool(&mut self, id: &str) {
        let position = self.tools.iter().position(|tool| tool.id == id);
        let Some(tool) = position.and_then(|at| self.tools.remove(at)) else { return };
        self.record_denial(&tool.action);
        if let Some(path) = tool.edited_path {
            self.record_refused_edit(&path);
        }
    }

    pub fn record_denial(&mut self, action: &str) {
        let action = one_line(action, MAX_ACTION_CHARS);
        if self.denied.len() < MAX_DENIALS && !self.denied.contains(&action) {
            self.add_step(StepKind::Problem, &format!("Denied: {action}"));
            self.denied.push(action);
        }
    }

    /// Records that the agent's permissions denied an edit of `path`. An empty path means any file.
    pub fn record_refused_edit(&mut self, path: &str) {
        self.was_edit_refused |=
            self.access > AgentAccess::Read && is_inside(&self.root, Path::new(path));
    }

    pub fn mark_retrying(&mut self, reported: ReportedError) {
        self.activity.report(&format!("Retrying: {}", reported.message));
        if !matches!(self.state, TrackerState::Failed(_)) {
            self.enter(TrackerState::Retrying(reported));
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
        self.enter(TrackerState::Fatal(reported));
    }

    pub fn mark_failed(&mut self, reported: ReportedError) {
        self.enter(TrackerState::Failed(reported));
    }

    /// `is_last` says that the model has asked for no further step.
    pub fn mark_step_ended(&mut self, is_last: bool) {
        if !matches!(self.state, TrackerState::Failed(_)) {
            self.enter(if is_last { TrackerState::Finished } else { TrackerState::BetweenSteps });
        }
    }

    pub fn mark_finished(&mut self) {
        self.enter(TrackerState::Finished);
    }

    /// How long the process may run on, if it stays in its present state.
    pub fn time_left(&self) -> Option<Duration> {
        match &self.state {
            TrackerState::Fatal(_) => Some(Duration::ZERO),
            TrackerState::Finished | TrackerState::Failed(_) => Some(EXIT_GRACE),
            TrackerState::Retrying(reported) if reported.kind == ReportedErrorKind::Outage => {
                Some(OUTAGE_PATIENCE)
            }
            _ => None,
        }
    }

    /// Whether it has ended before any work, for a cause that may lie in how it was called.
    pub fn was_turned_away(&self, ending: Ending) -> bool {
        use ReportedErrorKind::*;
        !self.has_worked
            && match &self.state {
                TrackerState::Failed(reported) => {
                    matches!(reported.kind, Setup | ContextTooLong | Other)
                }
                _ => self.is_working() && matches!(ending, Ending::Exited(_)),
            }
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
            (TrackerState::Retrying(reported), TimedOut | IdleTimeout | StoppedByReader)
                if reported.kind.is_temporary() =>
            {
                exit.outcome_of_error(reported)
            }
            (TrackerState::Retrying(reported), _) => exit.outcome_without_result(&reported.message),
            (TrackerState::Finished, Exited(0) | StoppedByReader | IdleTimeout | TimedOut)
            | (TrackerState::BetweenSteps, Exited(0)) => match self.was_edit_refused {
                true => AgentOutcome::Denied(self.message, exit.denial(self.edit_hint)),
                false => AgentOutcome::Finished(self.message),
            },
            _ => exit.outcome_without_result(&exit.process.stderr),
        };
        let is_worth_resuming = (self.has_worked || self.earlier_usage != Usage::default())
            && !matches!(outcome, AgentOutcome::Failed(AgentFault::ContextTooLong, _));
        AgentReply {
            model: self.model,
            denied: self.denied,
            conversation_id: self.conversation_id.filter(|_| is_worth_resuming),
            ..AgentReply::new(outcome, self.usage)
        }
    }
}

/// Whether an id from an agent can be put in an argument or a query as it is.
pub fn is_plain_id(id: &str) -> bool {
    id.len() <= 128
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
}

impl AgentExit<'_> {
    fn outcome_of_error(
        &self,
        ReportedError { kind, message, reset }: ReportedError,
    ) -> AgentOutcome {
        let stop =
            |what, hint| AgentOutcome::Unavailable(unavailable(self.name, what, &message, hint));
        match kind {
            ReportedErrorKind::Login => {
                AgentOutcome::Unavailable(self.hints.not_logged_in(self.name, &message))
            }
            ReportedErrorKind::Credit => stop(
                "is out of credit",
                "Add credit to its account, or choose another agent with `--agent`",
            ),
            ReportedErrorKind::Setup => stop(
                "is misconfigured",
                "Check `agent.model`, `agent.args` and the agent's own settings",
            ),
            ReportedErrorKind::Budget => AgentOutcome::Unavailable(Error::new(
                ErrorCode::BudgetSpent,
                format!("the budget is spent: {} stopped at budget.max_cost_usd", self.name),
                "Run again with a higher --max-cost, or raise it in specorch.toml and restart any service.",
            )),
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

    fn denial(&self, hint: Option<&str>) -> Error {
        let message = format!("{}'s permission settings denied an edit in the project", self.name);
        let hint = format!("{}; then run again.", hint.unwrap_or(self.hints.allow_edits));
        Error::new(ErrorCode::AgentDenied, message, hint)
    }
}
