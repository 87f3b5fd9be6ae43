//! What an agent has told of one call, whatever its format, and the outcome that follows.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::Offset;
use serde_json::Value;

use super::access::{Access, is_inside};
use super::call::{Activity, AgentCall};
use super::json::Fields;
use super::trouble::{Cause, Reset, Trouble};
use crate::adapters::process::{Ending, Finished};
use crate::domain::agent::{AgentFault, AgentOutcome, AgentReply, Usage};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::settings::AgentSettings;
use crate::domain::text::{head_and_tail, one_line};

/// Of a longer message the end is kept, where the answer is.
const MAX_MESSAGE_BYTES: usize = 256 << 10;
const MAX_STDERR_BYTES: usize = 4 << 10;
const MAX_ERROR_CHARS: usize = 400;

/// The fields of a tool's input that say what it works on, the most telling first.
const SUBJECTS: [&str; 8] =
    ["/command", "/file_path", "/filePath", "/pattern", "/path", "/dir_path", "/url", "/query"];

/// What a user of one agent does about its refusals.
#[derive(Debug, Clone, Copy)]
pub struct Remedies {
    pub login: &'static str,
    pub allow_edits: &'static str,
}

/// Where the agent stands, by its latest word.
#[derive(Debug)]
enum Standing {
    Working,
    Retrying(Trouble),
    /// Finished, if it now exits cleanly.
    BetweenSteps,
    Finished,
    Failed(Trouble),
    /// Failed, and not worth waiting for.
    Hopeless(Trouble),
}

/// What is known once an agent's process has ended.
pub struct Aftermath<'a> {
    pub name: &'a str,
    pub remedies: Remedies,
    pub settings: &'a AgentSettings,
    pub process: &'a Finished,
    pub now: Timestamp,
    pub zone: Option<Offset>,
}

/// The running record of one call.
#[derive(Debug)]
pub struct Account {
    pub usage: Usage,
    access: Access,
    root: PathBuf,
    activity: Activity,
    message: String,
    /// Whether further text starts a new message.
    is_message_whole: bool,
    was_edit_refused: bool,
    standing: Standing,
}

impl Account {
    pub fn new(call: &AgentCall) -> Self {
        Self {
            usage: Usage::default(),
            access: call.role.into(),
            root: call.root.clone(),
            activity: call.activity.clone(),
            message: String::new(),
            is_message_whole: false,
            was_edit_refused: false,
            standing: Standing::Working,
        }
    }

    pub fn goes_on(&mut self) {
        if matches!(self.standing, Standing::Retrying(_) | Standing::BetweenSteps) {
            self.standing = Standing::Working;
        }
    }

    /// A whole message, which is the final one until another comes.
    pub fn says(&mut self, text: &str) {
        self.activity.report(text);
        self.set_message(text);
    }

    pub fn set_message(&mut self, text: &str) {
        self.is_message_whole = true;
        self.says_more(text);
        self.is_message_whole = true;
    }

    /// The next piece of a message.
    pub fn says_more(&mut self, piece: &str) {
        self.goes_on();
        if self.is_message_whole && piece.trim().is_empty() {
            return;
        }
        if std::mem::take(&mut self.is_message_whole) {
            self.message.clear();
        }
        self.message.push_str(piece);
        if self.message.len() > 2 * MAX_MESSAGE_BYTES {
            let start = self.message.ceil_char_boundary(self.message.len() - MAX_MESSAGE_BYTES);
            self.message = self.message.split_off(start);
        }
    }

    pub fn uses_tool(&mut self, tool: &str, input: &Value) {
        self.goes_on();
        self.is_message_whole = true;
        let subject = Path::new(input.first_text(&SUBJECTS));
        let subject = subject.strip_prefix(&self.root).unwrap_or(subject);
        self.activity.report(&format!("{tool} {}", subject.display()));
    }

    /// Its permissions refused to edit `path`; an empty path stands for any file.
    pub fn refused_edit(&mut self, path: &str) {
        self.was_edit_refused |=
            self.access > Access::Read && is_inside(&self.root, Path::new(path));
    }

    pub fn retries(&mut self, trouble: Trouble) {
        self.activity.report(&format!("Retrying: {}", trouble.message));
        if !matches!(self.standing, Standing::Failed(_) | Standing::Hopeless(_)) {
            self.standing = Standing::Retrying(trouble);
        }
    }

    /// It retries for minutes even where no retry can help.
    pub fn retries_unless_hopeless(&mut self, trouble: Trouble) {
        match trouble.cause {
            Cause::Login | Cause::Credit | Cause::UsageLimit => self.gives_up(trouble),
            _ => self.retries(trouble),
        }
    }

    pub fn gives_up(&mut self, trouble: Trouble) {
        self.standing = Standing::Hopeless(trouble);
    }

    pub fn fails(&mut self, trouble: Trouble) {
        self.standing = Standing::Failed(trouble);
    }

    pub fn may_finish(&mut self) {
        if !matches!(self.standing, Standing::Failed(_)) {
            self.standing = Standing::BetweenSteps;
        }
    }

    pub fn finishes(&mut self) {
        self.standing = Standing::Finished;
    }

    pub fn is_hopeless(&self) -> bool {
        matches!(self.standing, Standing::Hopeless(_))
    }

    /// Whether it has reported neither an end nor an error.
    pub fn is_open(&self) -> bool {
        matches!(self.standing, Standing::Working)
    }

    /// Whether the outcome depends on the local clock's offset.
    pub fn needs_zone(&self) -> bool {
        matches!(
            &self.standing,
            Standing::Retrying(trouble) | Standing::Failed(trouble) | Standing::Hopeless(trouble)
                if trouble.reset.is_some_and(Reset::is_local)
        )
    }

    pub fn into_reply(self, after: &Aftermath) -> AgentReply {
        use Ending::*;
        let outcome = match (self.standing, after.process.ending) {
            (_, Cancelled) => AgentOutcome::Cancelled,
            (Standing::Failed(trouble) | Standing::Hopeless(trouble), _) => after.judge(trouble),
            (Standing::Retrying(trouble), TimedOut | Silent) if trouble.cause.passes() => {
                after.judge(trouble)
            }
            (Standing::Retrying(trouble), _) => after.cut_short(&trouble.message),
            // Some agents linger after their final word, for a server that they started.
            (Standing::Finished, Exited(0) | Abandoned | Silent | TimedOut)
            | (Standing::BetweenSteps, Exited(0)) => match self.was_edit_refused {
                true => AgentOutcome::Denied(self.message, after.denial()),
                false => AgentOutcome::Finished(self.message),
            },
            _ => after.cut_short(&after.process.stderr),
        };
        AgentReply::new(outcome, self.usage)
    }
}

impl Aftermath<'_> {
    fn judge(&self, Trouble { cause, message, reset }: Trouble) -> AgentOutcome {
        let unavailable = |code, what: &str, remedy: &str| {
            let message = format!("{} {what}: {}", self.name, one_line(&message, MAX_ERROR_CHARS));
            AgentOutcome::Unavailable(Error::new(
                code,
                message,
                format!("{remedy}; then run again."),
            ))
        };
        match cause {
            Cause::Login => {
                unavailable(ErrorCode::AgentUnavailable, "is not logged in", self.remedies.login)
            }
            Cause::Credit => {
                let remedy = "Add credit to its account, or choose another agent with `--agent`";
                unavailable(ErrorCode::AgentUnavailable, "is out of credit", remedy)
            }
            Cause::Setup => {
                let remedy = "Check `agent.model`, `agent.args` and the agent's own settings";
                unavailable(ErrorCode::AgentUnavailable, "cannot work as it is set up", remedy)
            }
            Cause::UsageLimit | Cause::Busy => {
                AgentOutcome::Limited(reset.and_then(|at| at.resolve(self.now, self.zone)), message)
            }
            Cause::Context => AgentOutcome::Failed(AgentFault::ContextTooLong, message),
            Cause::Other => AgentOutcome::Failed(AgentFault::Crashed, message),
        }
    }

    /// The outcome of a process that ended with no final word.
    fn cut_short(&self, last_words: &str) -> AgentOutcome {
        let lasting = humantime::format_duration;
        let (fault, what) = match self.process.ending {
            Ending::TimedOut => (
                AgentFault::TimedOut,
                format!("ran past `agent.timeout`, {}", lasting(self.settings.timeout)),
            ),
            Ending::Silent => (
                AgentFault::Silent,
                format!(
                    "printed nothing for `agent.idle_timeout`, {}",
                    lasting(self.settings.idle_timeout)
                ),
            ),
            Ending::Exited(0) | Ending::Abandoned => {
                (AgentFault::Crashed, "ended without reporting a result".to_owned())
            }
            ending => (AgentFault::Crashed, ending.to_string()),
        };
        let last_words = head_and_tail(last_words.trim(), MAX_STDERR_BYTES);
        let details = format!("{} {what}\n{last_words}", self.name);
        AgentOutcome::Failed(fault, details.trim_end().to_owned())
    }

    fn denial(&self) -> Error {
        let message = format!("{}'s own permissions refused an edit in the project", self.name);
        let hint = format!("{}; then run again.", self.remedies.allow_edits);
        Error::new(ErrorCode::AgentDenied, message, hint)
    }
}
