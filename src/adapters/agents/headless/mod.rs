//! Runs agents that read a prompt on stdin and print one JSON event per line.
//!
//! The differences between them are in [`HeadlessCli`].

mod claude;
mod codex;
mod copilot;
mod gemini;
mod invocation;
mod opencode;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::Path;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

pub use self::claude::Claude;
pub use self::codex::Codex;
pub use self::copilot::Copilot;
pub use self::gemini::Gemini;
use self::invocation::{AgentInvocation, InvocationParams};
pub use self::opencode::Opencode;
use super::arguments::{FlagKind, KnownFlag, UserArguments};
use super::call::{Agent, AgentCall};
use super::command_rules::CommandRules;
use super::program::{AgentProgram, cannot_start, with_real_root};
use super::reported_error::{ReportedError, ReportedErrorKind};
use super::tracker::{AgentHints, CallTracker, is_plain_id};
use crate::adapters::files::TempFolder;
use crate::adapters::process::{Countdown, Ending, Finished, Stream};
use crate::domain::agent::{AgentOutcome, AgentReply, Usage};
use crate::domain::error::Result;

/// One agent's command line and event format. A value holds the parser state for one call.
#[async_trait]
pub trait HeadlessCli: Default + Send + Sync + 'static {
    const REPORTS_COST: bool;
    /// Whether it reports what it has used after SIGINT, which it does not after SIGTERM.
    const REPORTS_ON_INTERRUPT: bool = false;
    const HINTS: AgentHints;
    /// The program's flags that interact with the ones we pass.
    const FLAGS: &[KnownFlag];

    /// As [`Agent::examine`].
    async fn examine(_program: &AgentProgram, _root: &Path) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn can_turn_on_sandbox(_program: &AgentProgram, _call: &AgentCall) -> bool {
        true
    }

    fn invocation(&mut self, params: &InvocationParams) -> AgentInvocation;

    /// Handles one event from stdout. Unknown events are ignored.
    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker);

    /// Handles one line from stderr.
    fn read_log(&mut self, _line: &str, _tracker: &mut CallTracker) {}

    fn read_exit(&mut self, _code: i32, _stderr: &str, _tracker: &mut CallTracker) {}

    /// Corrects the usage from the agent's own records, where its events leave some out.
    async fn complete_usage(&self, _call: &EndedCall<'_>, _tracker: &mut CallTracker) {}
}

pub struct EndedCall<'a> {
    params: &'a InvocationParams<'a>,
    began: Timestamp,
    ending: Ending,
}

/// The result of one run of the program.
struct Launch {
    reply: AgentReply,
    was_turned_away: bool,
}

pub struct Headless<C> {
    program: AgentProgram,
    cli: PhantomData<fn() -> C>,
}

impl<C: HeadlessCli> Headless<C> {
    pub fn new(program: AgentProgram) -> Self {
        Self { program, cli: PhantomData }
    }

    async fn launch(&self, call: &AgentCall) -> Result<Launch> {
        let program @ AgentProgram { settings, launcher, .. } = &self.program;
        let access = call.role.into();
        let user = UserArguments::filter(&settings.command, &settings.args, C::FLAGS, access);
        let scratch = TempFolder::new("agent")?;
        let params = InvocationParams {
            program,
            call,
            access,
            user: &user,
            commands: &CommandRules::new(settings, &call.test_commands),
            has_sandbox: settings.sandbox && C::can_turn_on_sandbox(program, call).await,
            scratch: scratch.path(),
        };
        let (mut cli, mut tracker) = (C::default(), CallTracker::new(call));
        let mut invocation = cli.invocation(&params);
        if let Some(model) = settings.model.as_ref().filter(|_| !user.has(FlagKind::Model)) {
            invocation.push(["--model", model]);
        }
        invocation.write_files()?;
        let argv =
            [&user.command[..], &invocation.args, &user.args, &invocation.last_args].concat();
        let countdown = Countdown::default();
        let mut spec = program
            .process(&argv, call)
            .stdin(call.prompt.as_str())
            .countdown(&countdown)
            .interrupted_first(C::REPORTS_ON_INTERRUPT);
        if let Some((name, value)) = invocation.variable {
            spec = spec.env(name, value);
        }
        if let Some(id) = &call.conversation_id {
            tracker.set_conversation_id(id);
        }

        let (began, mut has_begun) = (Timestamp::now(), false);
        let mut read = |stream, line: &str| {
            match stream {
                Stream::Stderr => cli.read_log(line, &mut tracker),
                Stream::Stdout => {
                    if let Ok(event @ Value::Object(_)) = serde_json::from_str(line) {
                        has_begun = true;
                        cli.read_event(&event, &mut tracker);
                    }
                }
            }
            countdown.set(tracker.time_left());
            ControlFlow::Continue(())
        };
        let process = launcher.run(spec, &call.cancel, &mut read).await;
        let process = process.map_err(|cause| cannot_start(&cause))?;
        let ending = process.ending;
        if let Ending::Exited(code) = ending {
            cli.read_exit(code, &process.stderr, &mut tracker);
        }
        if !has_begun && tracker.is_working() && refuses_a_flag(&process, &argv) {
            tracker.mark_failed(ReportedError::new(ReportedErrorKind::Setup, &process.stderr));
        }
        cli.complete_usage(&EndedCall { params: &params, began, ending }, &mut tracker).await;
        let was_turned_away = tracker.was_turned_away(ending);
        Ok(Launch {
            reply: program.reply(tracker, &process, C::HINTS, call).await,
            was_turned_away,
        })
    }

    /// An old release or another provider may refuse a schema, and a conversation may be gone. The
    /// prompt is complete without either, so a call that is turned away is made again as a plain one.
    async fn launch_with_fallback(&self, call: AgentCall) -> Result<AgentReply> {
        let first = self.launch(&call).await?;
        let is_plain = call.conversation_id.is_none() && call.answer_schema.is_none();
        if is_plain || !first.was_turned_away {
            return Ok(first.reply);
        }
        call.activity.report("Starting afresh");
        let earlier_usage = Usage::default();
        let call = AgentCall { conversation_id: None, answer_schema: None, earlier_usage, ..call };
        let mut reply = self.launch(&call).await?.reply;
        reply.usage += first.reply.usage;
        Ok(reply)
    }
}

#[async_trait]
impl<C: HeadlessCli> Agent for Headless<C> {
    fn name(&self) -> &str {
        &self.program.name
    }

    fn reports_cost(&self) -> bool {
        C::REPORTS_COST
    }

    async fn examine(&self, root: &Path) -> Result<Vec<String>> {
        C::examine(&self.program, root).await
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
        let mut call = with_real_root(call);
        call.conversation_id.take_if(|id| !is_plain_id(id));
        let reply = self.launch_with_fallback(call).await;
        reply.unwrap_or_else(|error| AgentOutcome::Unavailable(error).into())
    }
}

/// Whether the program failed with an error about one of its flags, which a retry cannot fix.
fn refuses_a_flag(process: &Finished, argv: &[String]) -> bool {
    let mut flags = argv.iter().filter_map(|word| word.split('=').next());
    matches!(process.ending, Ending::Exited(1..))
        && flags
            .any(|flag| flag.len() > 2 && flag.starts_with("--") && process.stderr.contains(flag))
}
