//! Each kind of event with its fields. The `data` of an event and the `context` of a log entry
//! are both derived from this one enum.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::EventType;
use crate::domain::agent::{Role, Usage};
use crate::domain::decision::{Answer, Decision, Door, Severity, Trigger};
use crate::domain::error::Error;
use crate::domain::evidence::Evidence;
use crate::domain::failure::Failure;
use crate::domain::gate::{Review, TddHalf, TestCounts};
use crate::domain::healing::ErrorType;
use crate::domain::id::TaskId;
use crate::domain::lane::Lane;
use crate::domain::log::LogType;
use crate::domain::spec::TaskKind;
use crate::domain::status::Status;

/// What an [`Event`](super::Event) says, with typed fields.
// The JSON has no tag, so a variant must come before any whose fields are a subset of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum EventDetails {
    /// A run starts or resumes.
    #[non_exhaustive]
    ExecutionStarted {
        /// The spec's name.
        spec: String,
        /// The run, which may start several times.
        #[serde(default)]
        run_id: Option<String>,
        /// How many tasks are to be done.
        open: usize,
        /// The checkpoints among them.
        checkpoints: Vec<TaskId>,
        /// The manual tasks among them.
        manual_tasks: Vec<TaskId>,
    },
    /// The run has ended or halted.
    ExecutionCompleted(Box<Status>),
    /// An attempt starts.
    #[non_exhaustive]
    TaskStarted {
        /// The attempt, counted from 1.
        attempt: u32,
        /// The kind of task.
        kind: TaskKind,
        /// The part of the task that the attempt is for.
        half: TddHalf,
        /// Its lane, in a run with several.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lane: Option<Lane>,
    },
    /// A task is ticked.
    #[non_exhaustive]
    TaskCompleted {
        /// Why it counts as done.
        evidence: Evidence,
        /// How many attempts it took.
        attempts: u32,
        /// Its commit's hash.
        commit: Option<String>,
        /// What its agent calls used.
        usage: Usage,
        /// How a person's acceptance came in.
        door: Option<Door>,
    },
    /// An attempt failed.
    #[non_exhaustive]
    TaskFailed {
        /// The attempt, counted from 1.
        attempt: u32,
        /// What failed.
        failure: Box<Failure>,
    },
    /// A call to the agent has ended.
    #[non_exhaustive]
    AgentCalled {
        /// What it was called for.
        role: Role,
        /// The attempt, counted from 1.
        attempt: u32,
        /// The agent's name.
        agent: String,
        /// What the call used.
        usage: Usage,
        /// How long it took.
        duration_ms: u64,
        /// The file with its output, relative to the project.
        transcript: PathBuf,
        /// The model, where one was asked for or the agent named it.
        #[serde(default)]
        model: Option<String>,
        /// The commands and edits that the agent's permissions refused.
        #[serde(default)]
        denied: Vec<String>,
    },
    /// The agent says what it is doing, in the event's message.
    #[non_exhaustive]
    AgentActivity {
        /// What it was called for.
        role: Role,
    },
    /// Tests have run.
    TestCompleted(TestCounts),
    /// A review has ended.
    Reviewed(Review),
    /// A correction is ready for the next attempt.
    #[non_exhaustive]
    RalphLoopCompleted {
        /// The attempt that failed.
        attempt: u32,
        /// The failure's class.
        error_type: ErrorType,
        /// Why it failed.
        root_cause: String,
        /// What the next attempt is told to do.
        correction: String,
        /// The part of the spec that was changed, if any.
        spec_change: Option<String>,
    },
    /// A failure is being analysed.
    #[non_exhaustive]
    RalphLoopStarted {
        /// The attempt that failed.
        attempt: u32,
    },
    /// The research webhook has answered.
    #[non_exhaustive]
    Researched {
        /// Where its findings come from.
        sources: Vec<String>,
        /// How sure it is, from 0 to 1.
        confidence: f64,
    },
    /// The run waits for a person.
    DecisionNeeded(Box<Decision>),
    /// A person has answered a decision.
    #[non_exhaustive]
    DecisionAnswered {
        /// The decision's id.
        id: String,
        /// The answer.
        answer: Answer,
        /// The person's note.
        note: Option<String>,
        /// How the answer came in.
        door: Door,
    },
    /// The run proceeded without asking, as the severity is below `decisions.ask_at`.
    #[non_exhaustive]
    DecisionAutomatic {
        /// Always [`Answer::Proceed`].
        answer: Answer,
        /// What called for a decision.
        trigger: Trigger,
        /// How much was at stake.
        severity: Severity,
        /// The risk, from 0 to 100.
        risk: u8,
    },
    /// A correction has changed a spec file.
    #[non_exhaustive]
    SpecCorrected {
        /// The file.
        file: PathBuf,
        /// The change, as a unified diff.
        diff: String,
    },
    /// The agent could not draft a spec.
    #[non_exhaustive]
    DraftFailed {
        /// The spec's name.
        spec: String,
        /// Why.
        error: Box<Error>,
    },
    /// The agent has drafted a spec.
    #[non_exhaustive]
    SpecDrafted {
        /// The spec's name.
        spec: String,
    },
    /// A webhook could not be called.
    #[non_exhaustive]
    WebhookFailed {
        /// Why.
        error: Box<Error>,
    },
    /// The run waits for the agent's usage limit to lift, or for an outage to end.
    #[non_exhaustive]
    AgentLimited {
        /// When it tries again.
        waiting_until: Option<Timestamp>,
    },
    /// A task is next.
    #[non_exhaustive]
    TaskQueued {
        /// Its lane, in a run with several.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lane: Option<Lane>,
    },
    /// A parent is ticked, as its last required child is done.
    #[non_exhaustive]
    ParentCompleted {},
    /// Tests start.
    #[non_exhaustive]
    TestStarted {},
    /// Something that the user should know, in the event's message.
    #[non_exhaustive]
    Notice {},
    /// This subscriber has missed events.
    Gap,
}

impl EventDetails {
    /// The type of the event that has these details.
    pub fn event_type(&self) -> EventType {
        self.types().0
    }

    /// The type of its log entry; `None` if it is not logged.
    pub(super) fn log_type(&self) -> Option<LogType> {
        self.types().1
    }

    fn types(&self) -> (EventType, Option<LogType>) {
        use {EventType as E, LogType as L};
        let (event, log) = match self {
            Self::AgentActivity { .. } => return (E::TaskProgress, None),
            Self::TestStarted {} => return (E::TestStarted, None),
            Self::Gap => return (E::Gap, None),
            Self::ExecutionStarted { .. } => (E::ExecutionStarted, L::ExecutionStarted),
            Self::ExecutionCompleted(_) => (E::ExecutionCompleted, L::ExecutionCompleted),
            Self::TaskQueued { .. } => (E::TaskQueued, L::TaskQueued),
            Self::TaskStarted { .. } => (E::TaskStarted, L::TaskStarted),
            Self::TaskCompleted { .. } | Self::ParentCompleted {} => {
                (E::TaskCompleted, L::TaskCompleted)
            }
            Self::TaskFailed { .. } => (E::TaskFailed, L::TaskFailed),
            Self::AgentCalled { .. } => (E::TaskProgress, L::AgentCalled),
            Self::TestCompleted(_) => (E::TestCompleted, L::TestRun),
            Self::RalphLoopStarted { .. } => (E::RalphLoopStarted, L::RalphLoopActivated),
            Self::RalphLoopCompleted { .. } => (E::RalphLoopCompleted, L::RalphLoopCompleted),
            Self::DecisionNeeded(_) => (E::DecisionNeeded, L::DecisionNeeded),
            Self::Reviewed(_) => (E::Notice, L::Reviewed),
            Self::Researched { .. } => (E::Notice, L::Researched),
            Self::DecisionAnswered { .. } | Self::DecisionAutomatic { .. } => {
                (E::Notice, L::DecisionMade)
            }
            Self::SpecCorrected { .. } | Self::SpecDrafted { .. } => (E::Notice, L::SpecUpdated),
            Self::Notice {}
            | Self::DraftFailed { .. }
            | Self::WebhookFailed { .. }
            | Self::AgentLimited { .. } => (E::Notice, L::Notice),
        };
        (event, Some(log))
    }

    /// Reads the JSON back, so that what was redacted there is redacted here too. Details that
    /// this release does not know are a [`Self::Notice`].
    pub(super) fn from_json(kind: EventType, data: &Value) -> Self {
        let has_fields = data.as_object().is_some_and(|fields| !fields.is_empty());
        let details = match kind {
            EventType::TaskQueued => {
                Some(Self::TaskQueued { lane: Lane::deserialize(&data["lane"]).ok() })
            }
            _ if has_fields => Self::deserialize(data).ok(),
            EventType::TaskCompleted => Some(Self::ParentCompleted {}),
            EventType::TestStarted => Some(Self::TestStarted {}),
            EventType::Gap => Some(Self::Gap),
            _ => None,
        };
        details.filter(|details| details.event_type() == kind).unwrap_or(Self::Notice {})
    }
}
