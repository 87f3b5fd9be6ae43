//! Calls the agents: waits out limits and outages, adds up what they use, and enforces read-only
//! roles.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::guard::ChangeGuard;
use super::reporter::Reporter;
use crate::adapters::agents::{Activity, Agent, AgentCall, AgentSource};
use crate::adapters::checkout::Checkout;
use crate::adapters::process::sleep_until;
use crate::adapters::records::Transcripts;
use crate::domain::agent::{
    AgentFault, AgentOutcome, CallRecord, Contributor, Conversation, Role, Usage, last_json_object,
};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::fallback::{Fallbacks, NextStep, Pause, PauseCause};
use crate::domain::job::{AgentResult, RunView};
use crate::domain::outage::ends_in_outage;
use crate::domain::prompt;
use crate::domain::settings::{AgentKind, AgentSettings, BudgetSettings};
use crate::domain::spec::{SpecLocation, TaskId};
use crate::domain::text::one_line;

/// How often the agent is asked again after an invalid answer.
pub const MAX_INVALID_ANSWERS: usize = 2;
const MAX_DENIALS: usize = 20;
const MAX_DENIAL_CHARS: usize = 200;

/// Collects an effect's calls and what they use, so that they count however the effect ends.
#[derive(Debug, Clone, Default)]
pub struct Meter(Arc<Mutex<(Usage, Vec<CallRecord>)>>);

impl Meter {
    pub fn read(&self) -> Usage {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).0
    }

    pub fn calls(&self) -> Vec<CallRecord> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).1.clone()
    }

    fn add(&self, usage: Usage, call: CallRecord) {
        let (total, calls) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *total += usage;
        calls.push(call);
    }
}

/// Where the agent is called, and about what.
#[derive(Clone)]
pub struct AgentRequest {
    pub checkout: Checkout,
    pub spec: SpecLocation,
    pub task: Option<TaskId>,
    pub attempt: u32,
    /// The kind that the run asks for, in place of the configured one.
    pub kind: Option<AgentKind>,
    /// What the run's cost budget had left when the effect began, in US dollars.
    pub budget_left: Option<f64>,
    /// The conversation to resume, if the agent can.
    pub conversation: Option<Conversation>,
    pub meter: Meter,
    pub cancel: CancellationToken,
    /// What the call's span belongs to, even if another actor makes the call.
    pub span: tracing::Span,
}

impl AgentRequest {
    /// A first call for `run`, about no one task.
    pub fn new(
        run: &RunView,
        budget: &BudgetSettings,
        checkout: Checkout,
        meter: &Meter,
        cancel: &CancellationToken,
    ) -> Self {
        let max_cost = run.options.budget.or(budget).max_cost_usd;
        Self {
            checkout,
            spec: run.location.clone(),
            task: None,
            attempt: 1,
            kind: run.options.agent,
            budget_left: max_cost.map(|most| (most - run.cost).max(0.0)),
            conversation: None,
            meter: meter.clone(),
            cancel: cancel.clone(),
            span: tracing::Span::current(),
        }
    }
}

#[derive(Clone)]
pub struct AgentRunner {
    pub agents: AgentSource,
    pub transcripts: Transcripts,
    pub guard: ChangeGuard,
    pub reporter: Reporter,
}

/// What an agent is asked.
#[derive(Clone, Copy)]
struct Question<'a> {
    role: Role,
    prompt: &'a str,
    answer_schema: Option<&'a Value>,
}

impl AgentRunner {
    pub async fn call(
        &self,
        request: &AgentRequest,
        role: Role,
        prompt: &str,
    ) -> Result<AgentResult> {
        self.ask(request, Question { role, prompt, answer_schema: None }).await
    }

    /// Calls the role's agents until one gives a result. A limit or an outage is none.
    async fn ask(&self, request: &AgentRequest, question: Question<'_>) -> Result<AgentResult> {
        let reporter = self.reporter.about(request.task.as_ref());
        let candidates = self.agents.candidates(question.role, request.kind);
        let pauses = &self.agents.pauses;
        let mut fallbacks =
            Fallbacks::new(candidates.iter().map(|it| pauses.of(it)), Timestamp::now());
        let mut conversation = request.conversation.clone();
        // Why the last call gave no result.
        let mut setback: Option<String> = None;
        loop {
            let index = match fallbacks.next(Timestamp::now()) {
                NextStep::Call(index) => index,
                NextStep::GiveUp(error) => return Err(error),
                NextStep::Wait(pause) => {
                    let _waiting = pauses.wait();
                    wait_out(&pause, &reporter, &request.cancel).await?;
                    setback = None;
                    continue;
                }
            };
            let settings = &candidates[index];
            // A limit that one lane has met holds for all.
            if let Some(pause) = pauses.awaited(settings).filter(|it| it.until > Timestamp::now()) {
                fallbacks.share(index, pause);
                continue;
            }
            let agent = match self.agents.build(settings, &request.checkout.dir) {
                Ok(agent) => agent,
                Err(error) => {
                    setback = Some(error.message.clone());
                    fallbacks.rule_out(index, error);
                    continue;
                }
            };
            if let Some(setback) = setback.take().filter(|_| candidates.len() > 1) {
                let place = if index > 0 { format!("fallback {index}, ") } else { String::new() };
                let message = format!("Turning to {place}{}, as {setback}", agent.name());
                reporter.announce(Announcement::notice(&message));
            }
            let role = question.role.as_str();
            let called = self
                .call_once(request, question, &*agent, settings, &mut conversation)
                .instrument(tracing::info_span!(parent: &request.span, "call", role));
            pauses.set(settings, None);
            let (cause, reason) = match called.await? {
                AgentOutcome::Finished(message) => {
                    return Ok(AgentResult::Finished { message, denial: None });
                }
                AgentOutcome::Denied(message, error) => {
                    return Ok(AgentResult::Finished { message, denial: Some(error) });
                }
                AgentOutcome::Limited(reset, reason) => (PauseCause::Limit(reset), reason),
                AgentOutcome::Outage(reason) => (PauseCause::Outage, reason),
                AgentOutcome::Failed(AgentFault::Crashed, output) if ends_in_outage(&output) => {
                    (PauseCause::Outage, output)
                }
                AgentOutcome::Failed(fault, details) => {
                    let message = format!("{fault}: {}", one_line(&details, 300));
                    let failure = Failure::new(FailureSource::Agent, &message, &details);
                    return Ok(AgentResult::Failed(failure.into()));
                }
                AgentOutcome::Cancelled => return Err(Error::cancelled()),
                AgentOutcome::Unavailable(error) if error.code == ErrorCode::BudgetSpent => {
                    return Err(error);
                }
                AgentOutcome::Unavailable(error) => {
                    setback = Some(error.message.clone());
                    fallbacks.rule_out(index, error);
                    continue;
                }
            };
            setback = Some(format!("{} {}: {reason}", agent.name(), cause.describe()));
            let pause =
                fallbacks.pause(index, cause, reason, settings.retry_delay, Timestamp::now());
            pauses.set(settings, Some(pause));
        }
    }

    /// Resumes `conversation` if it is this agent's, and leaves in it the one to resume next.
    async fn call_once(
        &self,
        request: &AgentRequest,
        Question { role, prompt, answer_schema }: Question<'_>,
        agent: &dyn Agent,
        settings: &AgentSettings,
        conversation: &mut Option<Conversation>,
    ) -> Result<AgentOutcome> {
        let AgentRequest { checkout, spec, task, attempt, meter, cancel, .. } = request;
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let name = agent.name().to_owned();
        let subject = task.as_ref().map_or(spec.name.as_str(), TaskId::as_str);
        let transcript =
            self.transcripts.path(&format!("{subject}-{attempt}-{}", role.as_str()))?;
        let reporter = self.reporter.about(task.as_ref());
        let listener = reporter.clone();
        let resumed = conversation.take_if(|it| it.agent == name);
        let spent = meter.read().cost_usd.unwrap_or(0.0);
        let call = AgentCall {
            environment: checkout.agent_variables().await?,
            spec: spec.name.clone(),
            task_id: task.clone(),
            attempt: *attempt,
            transcript: Some(transcript.clone()),
            cancel: cancel.clone(),
            activity: Activity::new(move |line| {
                listener.announce(Announcement::new(line, EventDetails::AgentActivity { role }));
            }),
            test_commands: checkout.suites.commands(),
            budget_left: request.budget_left.map(|left| (left - spent).max(0.0)),
            answer_schema: answer_schema.cloned(),
            conversation_id: resumed.as_ref().map(|it| it.id.clone()),
            earlier_usage: resumed.as_ref().map(|it| it.usage).unwrap_or_default(),
            ..AgentCall::new(role, self.guard.redactor.redact(prompt), checkout.path())
        };
        call.activity.report(&format!("Calling {name} to {}", role.as_str()));
        let started = Instant::now();
        let reply = agent.call(call).await;
        let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        tracing::debug!(agent = name, duration_ms, "the call has ended");

        let continued = reply.conversation_id.map(|id| {
            let mut usage = resumed.filter(|it| it.id == id).map(|it| it.usage).unwrap_or_default();
            usage += reply.usage;
            Conversation { agent: name.clone(), id, usage }
        });
        *conversation = continued.clone().or(conversation.take());
        let is_built_in = self.agents.host_agent.is_none();
        let model = reply.model.or_else(|| settings.model.clone().filter(|_| is_built_in));
        let shown = |line: &String| one_line(&self.guard.redactor.redact(line), MAX_DENIAL_CHARS);
        let denied: Vec<_> = reply.denied.iter().take(MAX_DENIALS).map(shown).collect();
        for action in &denied {
            reporter.announce(Announcement::notice(&format!("{name} was denied: {action}")));
        }
        let contributor = Contributor { role, agent: name.clone(), model: model.clone() };
        meter.add(
            reply.usage,
            CallRecord { contributor, denied: denied.clone(), conversation: continued },
        );
        let details = EventDetails::AgentCalled {
            role,
            attempt: *attempt,
            agent: name,
            usage: reply.usage,
            duration_ms,
            transcript: self.guard.state.layout().relative(&transcript).to_owned(),
            model,
            denied,
        };
        reporter.announce(Announcement::new(
            &format!("The call to {} has ended", role.as_str()),
            details,
        ));
        Ok(reply.outcome)
    }

    /// Asks a question in a read-only role. What the call changes is undone, and an answer that
    /// is not a `T` is sent back. The inner error says why there is no answer.
    pub async fn consult<T: DeserializeOwned + JsonSchema>(
        &self,
        request: &AgentRequest,
        role: Role,
        question: &str,
    ) -> Result<Result<T, String>> {
        let call = self.ask_until_valid(request, role, question);
        let (answer, undone) = self
            .guard
            .in_checkout(&request.checkout)
            .read_only(&request.checkout.files, &request.spec, call)
            .await?;
        self.reporter.about(request.task.as_ref()).undone(undone);
        answer
    }

    async fn ask_until_valid<T: DeserializeOwned + JsonSchema>(
        &self,
        request: &AgentRequest,
        role: Role,
        question: &str,
    ) -> Result<Result<T, String>> {
        let (mut prompt, mut invalid) = (question.to_owned(), 0);
        let schema = answer_schema::<T>();
        loop {
            let asked = Question { role, prompt: &prompt, answer_schema: Some(&schema) };
            let message = match self.ask(request, asked).await? {
                AgentResult::Finished { message, .. } => message,
                AgentResult::Failed(failure) => return Ok(Err(failure.message)),
            };
            match read_answer(&message) {
                Err(reason) if invalid < MAX_INVALID_ANSWERS => {
                    prompt = prompt::sent_back(question, &message, &reason);
                }
                answer => return Ok(answer),
            }
            invalid += 1;
        }
    }
}

async fn wait_out(pause: &Pause, reporter: &Reporter, cancel: &CancellationToken) -> Result<()> {
    let Pause { until, cause, reason, .. } = pause;
    let seconds = until.duration_since(Timestamp::now()).as_secs_f64().ceil();
    let shown = humantime::format_duration(Duration::from_secs(seconds as u64));
    let message = format!("The agent {}, so the run waits {shown}: {reason}", cause.describe());
    let details = EventDetails::AgentLimited { waiting_until: Some(*until) };
    reporter.announce(Announcement::new(&message, details));
    let waited = cancel.run_until_cancelled(sleep_until(*until, Timestamp::now)).await;
    waited.ok_or_else(Error::cancelled)
}

/// A schema in one piece that names no draft, since agents differ in the drafts that they know.
fn answer_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn read_answer<T: DeserializeOwned>(message: &str) -> Result<T, String> {
    let object = last_json_object(message).ok_or("it has no JSON object")?;
    serde_path_to_error::deserialize(object).map_err(|cause| one_line(&cause.to_string(), 300))
}
