//! The adapter for agents that use the Agent Client Protocol (ACP) over stdin and stdout.

mod observer;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    Implementation, InitializeRequest, NewSessionRequest, NewSessionResponse, PromptRequest,
    RequestPermissionRequest, RequestPermissionResponse, ResumeSessionRequest,
    SessionConfigOptionCategory, SessionNotification, SetSessionConfigOptionRequest,
    SetSessionModeRequest,
};
use agent_client_protocol::{self as acp, JsonRpcMessage, Lines};
use async_trait::async_trait;
use futures_util::TryStreamExt;
use serde_json::Value;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

use self::observer::AcpObserver;
pub use self::observer::read_message;
use super::access::AgentAccess;
use super::arguments::{FlagArity, FlagKind, KnownFlag, UserArguments};
use super::call::{Agent, AgentCall};
use super::command_rules::CommandRules;
use super::program::{AgentProgram, QUERY_DEADLINE, with_real_root};
use super::reported_error::{ReportedError, ReportedErrorKind};
use super::tracker::AgentHints;
use crate::adapters::process::{Finished, LaunchError, Pipes, ProcessSpec};
use crate::domain::agent::{AgentReply, Role};
use crate::domain::error::Error;

const HINTS: AgentHints = AgentHints {
    login: "Start the agent by itself and log in",
    allow_edits: "Allow edits in the agent's own settings",
};

/// The flags with which well-known agents stop asking for permission.
const FLAGS: [KnownFlag; 2] = [
    KnownFlag(&["--yolo", "--trust-all-tools"], FlagArity::Zero, FlagKind::Bypass),
    KnownFlag(&["--approval-mode", "--trust-tools"], FlagArity::One, FlagKind::Grant),
];

/// The modes in which well-known agents ask before they change anything, the strictest first.
const ASKING_MODES: [&str; 3] = ["read-only", "ask", "default"];

pub struct AcpAgent {
    program: AgentProgram,
    /// What follows the user's arguments.
    subcommand: Option<&'static str>,
    hints: AgentHints,
}

/// How far a session is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Opening,
    Prompt,
}

/// Why a session ended before the prompt got a response.
enum AcpFailure {
    Protocol(acp::Error),
    Refused(ReportedError),
}

impl From<acp::Error> for AcpFailure {
    fn from(error: acp::Error) -> Self {
        Self::Protocol(error)
    }
}

#[async_trait]
impl Agent for AcpAgent {
    fn name(&self) -> &str {
        &self.program.name
    }

    /// An agent that needs a login refuses to open a session.
    async fn examine(&self, root: &Path) -> Result<Vec<String>, Error> {
        let call = with_real_root(AgentCall::new(Role::Review, "", root));
        let mut spec = self.process(&call);
        spec.deadline = QUERY_DEADLINE;
        match self.run(spec, &call, Extent::Opening, &self.observer(&call)).await {
            Ok((_, Some(Err(AcpFailure::Protocol(error)))))
                if error.code == acp::ErrorCode::AUTH_REQUIRED =>
            {
                Err(self.hints.not_logged_in(self.name(), &error.message))
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
        let call = with_real_root(call);
        let observer = self.observer(&call);
        let (process, answer) =
            match self.run(self.process(&call), &call, Extent::Prompt, &observer).await {
                Ok(ended) => ended,
                Err(cause) => return cause.into(),
            };
        let mut observer = observer.into_inner().unwrap_or_else(PoisonError::into_inner);
        match answer {
            Some(Ok(response)) => observer.read_response(&response),
            Some(Err(AcpFailure::Refused(reported))) => observer.tracker.mark_failed(reported),
            Some(Err(AcpFailure::Protocol(error))) => observer.read_error(&error),
            None => {}
        }
        self.program.reply(observer.tracker, &process, self.hints, &call).await
    }
}

impl AcpAgent {
    pub fn new(program: AgentProgram) -> Self {
        Self { program, subcommand: None, hints: HINTS }
    }

    /// Cursor's CLI. Its print mode takes no command rules, whereas here it asks us.
    pub fn cursor(program: AgentProgram) -> Self {
        let login = "Run `cursor-agent login`, or set CURSOR_API_KEY";
        Self { program, subcommand: Some("acp"), hints: AgentHints { login, ..HINTS } }
    }

    fn process(&self, call: &AgentCall) -> ProcessSpec {
        let settings = &self.program.settings;
        let user =
            UserArguments::filter(&settings.command, &settings.args, &FLAGS, call.role.into());
        let subcommand =
            Vec::from_iter(self.subcommand.filter(|it| !user.passes(it)).map(str::to_owned));
        self.program.process(&[user.command, user.args, subcommand].concat(), call)
    }

    fn observer(&self, call: &AgentCall) -> Mutex<AcpObserver> {
        let commands = CommandRules::new(&self.program.settings, &call.test_commands);
        Mutex::new(AcpObserver::new(call, commands))
    }

    async fn run(
        &self,
        spec: ProcessSpec,
        call: &AgentCall,
        extent: Extent,
        observer: &Mutex<AcpObserver>,
    ) -> Result<(Finished, Option<Result<Value, AcpFailure>>), LaunchError> {
        let run_session = |pipes| self.run_session(pipes, call, extent, observer);
        self.program.launcher.run_interactive(spec, &call.cancel, run_session).await
    }

    /// Returns the response to the prompt, if one is sent. Never resolves if the connection breaks.
    async fn run_session(
        &self,
        Pipes { stdin, stdout }: Pipes,
        call: &AgentCall,
        extent: Extent,
        observer: &Mutex<AcpObserver>,
    ) -> Result<Value, AcpFailure> {
        let redactor = self.program.launcher.redactor().clone();
        // The launcher limits line length. Lines that are not messages, such as a banner, are
        // dropped.
        let incoming = FramedRead::new(stdout, LinesCodec::new())
            .map_err(io::Error::other)
            .try_filter(|line| std::future::ready(line.trim_start().starts_with('{')))
            .map_ok(move |line| redactor.redact(&line).into_owned());
        let outgoing = FramedWrite::new(stdin, LineEncoder);

        let ended = acp::Client
            .v1()
            .on_receive_notification(
                async |notification: SessionNotification, _| {
                    lock(observer).read_update(notification.update);
                    Ok(())
                },
                acp::on_receive_notification!(),
            )
            .on_receive_request(
                async |request: RequestPermissionRequest, responder, _| {
                    let outcome = lock(observer).answer(&request);
                    responder.respond(RequestPermissionResponse::new(outcome))
                },
                acp::on_receive_request!(),
            )
            .connect_with(Lines::new(outgoing, incoming), async |agent| {
                let session = open_session(&agent, call, observer).await;
                Ok(match session {
                    Ok(session) if extent == Extent::Prompt => {
                        self.prompt(&agent, session, call).await
                    }
                    opened => opened.map(|_| Value::Null).map_err(Into::into),
                })
            })
            .await;
        match ended {
            Ok(Err(AcpFailure::Protocol(error))) if acp::is_incoming_transport_closed(&error) => {}
            Ok(answer) => return answer,
            Err(_) => {}
        }
        // A pipe has closed. Waiting for the process gives its exit code, under its deadlines.
        std::future::pending().await
    }

    async fn prompt(
        &self,
        agent: &ConnectionTo<acp::Agent>,
        session: NewSessionResponse,
        call: &AgentCall,
    ) -> Result<Value, AcpFailure> {
        if AgentAccess::from(call.role) == AgentAccess::Read {
            select_asking_mode(agent, &session).await?;
        }
        if let Some(model) = &self.program.settings.model {
            choose_model(agent, &session, model).await?;
        }
        // The crate's typed response leaves out token usage, which is still a draft.
        let prompt = PromptRequest::new(session.session_id, vec![call.prompt.as_str().into()]);
        Ok(agent.send_request(prompt.to_untyped_message()?).block_task().await?)
    }
}

fn lock(observer: &Mutex<AcpObserver>) -> MutexGuard<'_, AcpObserver> {
    observer.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Resumes the call's conversation if the agent can, and else opens a new one.
async fn open_session(
    agent: &ConnectionTo<acp::Agent>,
    call: &AgentCall,
    observer: &Mutex<AcpObserver>,
) -> Result<NewSessionResponse, acp::Error> {
    let client = Implementation::new("specorch", env!("CARGO_PKG_VERSION"));
    let initialize = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
    let initialized = agent.send_request(initialize).block_task().await?;
    // `session/load` is no substitute: it replays old messages, which would pass for new ones.
    let can_resume = initialized.agent_capabilities.session_capabilities.resume.is_some();
    if let Some(id) = call.conversation_id.clone().filter(|_| can_resume)
        && let request = ResumeSessionRequest::new(id.clone(), &call.root)
        && let Ok(resumed) = agent.send_request(request).block_task().await
    {
        lock(observer).tracker.set_conversation_id(&id);
        let session = NewSessionResponse::new(id).modes(resumed.modes);
        return Ok(session.config_options(resumed.config_options));
    }
    let session = agent.send_request(NewSessionRequest::new(&call.root)).block_task().await?;
    let tracker = &mut lock(observer).tracker;
    tracker.forget_earlier_usage();
    if can_resume {
        tracker.set_conversation_id(&session.session_id.0);
    }
    Ok(session)
}

async fn select_asking_mode(
    agent: &ConnectionTo<acp::Agent>,
    session: &NewSessionResponse,
) -> Result<(), acp::Error> {
    let Some(modes) = &session.modes else { return Ok(()) };
    let is_offered = |id: &&str| modes.available_modes.iter().any(|mode| &*mode.id.0 == *id);
    if let Some(mode) = ASKING_MODES.into_iter().find(is_offered)
        && mode != &*modes.current_mode_id.0
    {
        let request = SetSessionModeRequest::new(session.session_id.clone(), mode);
        agent.send_request(request).block_task().await?;
    }
    Ok(())
}

async fn choose_model(
    agent: &ConnectionTo<acp::Agent>,
    session: &NewSessionResponse,
    model: &str,
) -> Result<(), AcpFailure> {
    let refused =
        |why: &str| AcpFailure::Refused(ReportedError::new(ReportedErrorKind::Setup, why));
    let mut options = session.config_options.iter().flatten();
    let option = options
        .find(|option| option.category == Some(SessionConfigOptionCategory::Model))
        .ok_or_else(|| refused("it has no ACP model option; pass its own flag in `agent.args`"))?;
    let request =
        SetSessionConfigOptionRequest::new(session.session_id.clone(), option.id.clone(), model);
    match agent.send_request(request).block_task().await {
        Ok(_) => Ok(()),
        Err(error) if acp::is_incoming_transport_closed(&error) => Err(error.into()),
        Err(error) => Err(refused(&format!("model `{model}`: {}", error.message))),
    }
}

/// Writes one message per line, with the error type that the protocol crate requires.
struct LineEncoder;

impl tokio_util::codec::Encoder<String> for LineEncoder {
    type Error = io::Error;

    fn encode(&mut self, line: String, buffer: &mut tokio_util::bytes::BytesMut) -> io::Result<()> {
        LinesCodec::new().encode(line, buffer).map_err(io::Error::other)
    }
}
