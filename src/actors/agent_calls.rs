//! Calls the agent: waits out its limits, adds up what it uses, and holds it to its role.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::guard::ReadOnlyGuard;
use super::team::Team;
use crate::adapters::agents::{Activity, AgentCall};
use crate::domain::agent::{AgentOutcome, AgentReply, Role, Usage, last_json_object};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::EventType;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::log::LogType;
use crate::domain::prompt;
use crate::domain::settings::AgentKind;
use crate::domain::spec::{SpecLocation, TaskId};
use crate::domain::text::one_line;

/// How often an answer that fails its schema is sent back.
pub const MAX_SEND_BACKS: usize = 2;
/// Long enough for a weekly limit to lift.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(8 * 24 * 60 * 60);
const FIRST_BACKOFF: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);

/// Adds up what an act's calls use, so that it counts however the act ends.
#[derive(Debug, Clone, Default)]
pub struct Meter(Arc<Mutex<Usage>>);

impl Meter {
    pub fn read(&self) -> Usage {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, usage: Usage) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) += usage;
    }
}

/// What the agent is called about.
#[derive(Debug, Clone)]
pub struct Errand {
    pub spec: SpecLocation,
    pub task: Option<TaskId>,
    pub attempt: u32,
    pub agent: Option<AgentKind>,
    pub meter: Meter,
    pub cancel: CancellationToken,
}

/// How a call ended, once limits and reasons to stop are out of the way.
pub enum Said {
    Finished { message: String, denial: Option<Error> },
    Failed(Box<Failure>),
}

impl Errand {
    pub async fn call(&self, team: &Team, role: Role, prompt: &str) -> Result<Said> {
        let mut backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_BACKOFF)
            .with_max_delay(LONGEST_BACKOFF)
            .without_max_times()
            .build();
        let mut waited = Duration::ZERO;
        loop {
            let (until, why) = match self.call_once(team, role, prompt).await? {
                AgentOutcome::Finished(message) => {
                    return Ok(Said::Finished { message, denial: None });
                }
                AgentOutcome::Denied(message, error) => {
                    return Ok(Said::Finished { message, denial: Some(error) });
                }
                AgentOutcome::Failed(fault, details) => {
                    let message = format!("{fault}: {}", one_line(&details, 300));
                    return Ok(Said::Failed(
                        Failure::new(FailureSource::Agent, &message, &details).into(),
                    ));
                }
                AgentOutcome::Unavailable(error) => return Err(error),
                AgentOutcome::Cancelled => return Err(Error::cancelled()),
                AgentOutcome::Limited(until, why) => (until, why),
            };
            let stated = until
                .and_then(|until| Duration::try_from(until.duration_since(Timestamp::now())).ok());
            let wait = stated
                .or_else(|| backoff.next())
                .unwrap_or(LONGEST_BACKOFF)
                .max(Duration::from_secs(1));
            waited = waited.saturating_add(wait);
            if waited > MAX_TOTAL_WAIT {
                let message = format!("the agent's limit does not lift within 8 days: {why}");
                return Err(Error::new(
                    ErrorCode::AgentUnavailable,
                    message,
                    "Raise the limit, or use another agent.",
                ));
            }
            self.wait_out(team, wait, &why).await?;
        }
    }

    async fn wait_out(&self, team: &Team, wait: Duration, why: &str) -> Result<()> {
        let shown = humantime::format_duration(Duration::from_secs(wait.as_secs()));
        let message = format!("The agent is at a limit, so the run waits {shown}: {why}");
        let until = Timestamp::now().checked_add(wait).ok();
        team.reporter.note(LogType::Notice, &message, json!({"waitingUntil": until}));
        self.cancel.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or_else(Error::cancelled)
    }

    async fn call_once(&self, team: &Team, role: Role, prompt: &str) -> Result<AgentOutcome> {
        if self.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let (project, reporter) = (&team.project, team.reporter.clone());
        let agent = project.agent(self.agent)?;
        let subject = self.task.as_ref().map_or(self.spec.name.as_str(), TaskId::as_str);
        let transcript =
            project.transcripts.path(&format!("{subject}-{}-{}", self.attempt, role.as_str()))?;
        let call = AgentCall {
            spec: self.spec.name.clone(),
            task_id: self.task.clone(),
            attempt: self.attempt,
            transcript: Some(transcript.clone()),
            cancel: self.cancel.clone(),
            activity: Activity::new(move |line| {
                reporter.show(EventType::TaskProgress, line, json!({"role": role.as_str()}))
            }),
            test_commands: project.test_runner.commands(),
            ..AgentCall::new(role, project.redactor.redact(prompt), project.checkout.path())
        };
        call.activity.report(&format!("Calling {} to {}", agent.name(), role.as_str()));
        let started = Instant::now();
        let AgentReply { outcome, usage } = agent.call(call).await;
        self.meter.add(usage);
        let data = json!({
            "role": role.as_str(), "attempt": self.attempt, "agent": agent.name(), "usage": usage,
            "durationMs": started.elapsed().as_millis(), "transcript": project.layout.relative(&transcript).to_string_lossy(),
        });
        team.reporter.note(
            LogType::AgentCalled,
            &format!("The call to {} has ended", role.as_str()),
            data,
        );
        Ok(outcome)
    }

    /// Asks a question in a read-only role. What the call changes is undone, and an answer that
    /// is no `T` is sent back. The inner error says why there is no answer.
    pub async fn consult<T: DeserializeOwned>(
        &self,
        team: &Team,
        role: Role,
        question: &str,
    ) -> Result<Result<T, String>> {
        let guard = ReadOnlyGuard::post(team, &self.spec).await?;
        let answer = self.ask_until_valid(team, role, question).await;
        guard.undo_changes(team).await?;
        answer
    }

    async fn ask_until_valid<T: DeserializeOwned>(
        &self,
        team: &Team,
        role: Role,
        question: &str,
    ) -> Result<Result<T, String>> {
        let mut prompt = question.to_owned();
        let mut send_backs = 0;
        loop {
            let message = match self.call(team, role, &prompt).await? {
                Said::Finished { message, .. } => message,
                Said::Failed(failure) => return Ok(Err(failure.message)),
            };
            match read_answer(&message) {
                Err(reason) if send_backs < MAX_SEND_BACKS => {
                    prompt = prompt::sent_back(question, &message, &reason)
                }
                answer => return Ok(answer),
            }
            send_backs += 1;
        }
    }
}

fn read_answer<T: DeserializeOwned>(message: &str) -> Result<T, String> {
    let object = last_json_object(message).ok_or("it has no JSON object")?;
    serde_path_to_error::deserialize(object).map_err(|cause| one_line(&cause.to_string(), 300))
}
