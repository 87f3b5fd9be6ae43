//! Calls the agent: waits out its limits, adds up what it uses, and enforces read-only roles.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::guard::ChangeGuard;
use super::reporter::Reporter;
use crate::adapters::agents::{Activity, AgentCall, AgentSource};
use crate::adapters::checkout::Checkout;
use crate::adapters::records::Transcripts;
use crate::domain::agent::{
    AgentOutcome, AgentReply, CallRecord, Contributor, Conversation, Role, Usage, last_json_object,
};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::job::AgentResult;
use crate::domain::prompt;
use crate::domain::settings::AgentKind;
use crate::domain::spec::{SpecLocation, TaskId};
use crate::domain::text::one_line;

/// How often the agent is asked again after an invalid answer.
pub const MAX_INVALID_ANSWERS: usize = 2;
/// Long enough for a weekly limit to lift.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(8 * 24 * 60 * 60);
const FIRST_BACKOFF: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);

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

#[derive(Clone)]
pub struct AgentRunner {
    pub agents: AgentSource,
    pub transcripts: Transcripts,
    pub guard: ChangeGuard,
    pub reporter: Reporter,
}

impl AgentRunner {
    pub async fn call(
        &self,
        request: &AgentRequest,
        role: Role,
        prompt: &str,
    ) -> Result<AgentResult> {
        let mut backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_BACKOFF)
            .with_max_delay(LONGEST_BACKOFF)
            .without_max_times()
            .build();
        let mut waited = Duration::ZERO;
        loop {
            let span = tracing::info_span!(parent: &request.span, "call", role = role.as_str());
            let (until, why) = match self.call_once(request, role, prompt).instrument(span).await? {
                AgentOutcome::Finished(message) => {
                    return Ok(AgentResult::Finished { message, denial: None });
                }
                AgentOutcome::Denied(message, error) => {
                    return Ok(AgentResult::Finished { message, denial: Some(error) });
                }
                AgentOutcome::Failed(fault, details) => {
                    let message = format!("{fault}: {}", one_line(&details, 300));
                    let failure = Failure::new(FailureSource::Agent, &message, &details);
                    return Ok(AgentResult::Failed(failure.into()));
                }
                AgentOutcome::Unavailable(error) => return Err(error),
                AgentOutcome::Cancelled => return Err(Error::cancelled()),
                AgentOutcome::Limited(until, why) => (until, why),
            };
            let stated = until
                .and_then(|until| Duration::try_from(until.duration_since(Timestamp::now())).ok());
            let wait = stated.or_else(|| backoff.next()).unwrap_or(LONGEST_BACKOFF);
            let wait = wait.max(Duration::from_secs(1));
            waited = waited.saturating_add(wait);
            if waited > MAX_TOTAL_WAIT {
                let message = format!("the agent's limit does not lift within 8 days: {why}");
                let hint = "Raise the limit, or use another agent.";
                return Err(Error::new(ErrorCode::AgentUnavailable, message, hint));
            }
            self.wait_for_limit(request, wait, &why).await?;
        }
    }

    async fn wait_for_limit(
        &self,
        request: &AgentRequest,
        wait: Duration,
        why: &str,
    ) -> Result<()> {
        let shown = humantime::format_duration(Duration::from_secs(wait.as_secs()));
        let message = format!("The agent is at a limit, so the run waits {shown}: {why}");
        let details =
            EventDetails::AgentLimited { waiting_until: Timestamp::now().checked_add(wait).ok() };
        self.reporter.about(request.task.as_ref()).announce(Announcement::new(&message, details));
        request
            .cancel
            .run_until_cancelled(tokio::time::sleep(wait))
            .await
            .ok_or_else(Error::cancelled)
    }

    async fn call_once(
        &self,
        request: &AgentRequest,
        role: Role,
        prompt: &str,
    ) -> Result<AgentOutcome> {
        let AgentRequest { checkout, spec, task, attempt, cancel, .. } = request;
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let agent = self.agents.select(request.kind, &checkout.dir)?;
        let subject = task.as_ref().map_or(spec.name.as_str(), TaskId::as_str);
        let transcript =
            self.transcripts.path(&format!("{subject}-{attempt}-{}", role.as_str()))?;
        let reporter = self.reporter.about(task.as_ref());
        let listener = reporter.clone();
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
            ..AgentCall::new(role, self.guard.redactor.redact(prompt), checkout.path())
        };
        call.activity.report(&format!("Calling {} to {}", agent.name(), role.as_str()));
        let started = Instant::now();
        let AgentReply { outcome, usage } = agent.call(call).await;
        let contributor = Contributor { role, agent: agent.name().to_owned(), model: None };
        request
            .meter
            .add(usage, CallRecord { contributor, denied: Vec::new(), conversation: None });
        let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        tracing::debug!(agent = agent.name(), duration_ms, "the call has ended");
        let details = EventDetails::AgentCalled {
            role,
            attempt: *attempt,
            agent: agent.name().to_owned(),
            usage,
            duration_ms,
            transcript: self.guard.state.layout().relative(&transcript).to_owned(),
        };
        reporter.announce(Announcement::new(
            &format!("The call to {} has ended", role.as_str()),
            details,
        ));
        Ok(outcome)
    }

    /// Asks a question in a read-only role. What the call changes is undone, and an answer that
    /// is not a `T` is sent back. The inner error says why there is no answer.
    pub async fn consult<T: DeserializeOwned>(
        &self,
        request: &AgentRequest,
        role: Role,
        question: &str,
    ) -> Result<Result<T, String>> {
        let call = self.ask_until_valid(request, role, question);
        let (answer, undone) =
            self.guard.read_only(&request.checkout.files, &request.spec, call).await?;
        self.reporter.about(request.task.as_ref()).undone(undone);
        answer
    }

    async fn ask_until_valid<T: DeserializeOwned>(
        &self,
        request: &AgentRequest,
        role: Role,
        question: &str,
    ) -> Result<Result<T, String>> {
        let (mut prompt, mut invalid) = (question.to_owned(), 0);
        loop {
            let message = match self.call(request, role, &prompt).await? {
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

fn read_answer<T: DeserializeOwned>(message: &str) -> Result<T, String> {
    let object = last_json_object(message).ok_or("it has no JSON object")?;
    serde_path_to_error::deserialize(object).map_err(|cause| one_line(&cause.to_string(), 300))
}
