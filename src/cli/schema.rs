//! `schema`: the JSON Schema of each thing that is read or printed.

use clap::ValueEnum;
use schemars::{JsonSchema, schema_for};
use serde_json::Value;

use crate::adapters::webhooks::{Research, ResearchRequest};
use crate::control::disk::Plan;
use crate::control::spec_list::SpecList;
use crate::control::tasks::TaskDetail;
use crate::control::{ActorTree, Request, http};
use crate::domain::analysis::Analysis;
use crate::domain::error::Error;
use crate::domain::event::Event;
use crate::domain::gate::{GateReport, Review, TestReport};
use crate::domain::log::LogEntry;
use crate::domain::notification::Notification;
use crate::domain::queue::Cleaned;
use crate::domain::report::{Report, Summary};
use crate::domain::settings;
use crate::domain::spec::Spec;
use crate::domain::status::Status;
use crate::domain::task_diff::TaskDiff;
use crate::domain::timeline::Timeline;
use crate::domain::verification::Verification;

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum SchemaName {
    Config,
    Check,
    Specs,
    Plan,
    Status,
    Report,
    Summary,
    Timeline,
    Diff,
    Task,
    Verify,
    Clean,
    Tree,
    Test,
    Gate,
    Log,
    Event,
    Error,
    Request,
    Analyze,
    Review,
    Webhook,
    ResearchRequest,
    Research,
    Notification,
}

/// What a failed command prints with `--json`.
#[derive(JsonSchema)]
struct Failed {
    #[expect(dead_code, reason = "only its shape is used")]
    error: Error,
}

impl SchemaName {
    pub fn schema(self) -> Value {
        let schema = match self {
            Self::Config => return settings::schema(),
            Self::Webhook => return http::webhook_schema(),
            Self::Notification => schema_for!(Notification),
            Self::Check => schema_for!(Spec),
            Self::Specs => schema_for!(SpecList),
            Self::Plan => schema_for!(Plan),
            Self::Status => schema_for!(Status),
            Self::Report => schema_for!(Report),
            Self::Summary => schema_for!(Summary),
            Self::Timeline => schema_for!(Timeline),
            Self::Diff => schema_for!(TaskDiff),
            Self::Task => schema_for!(TaskDetail),
            Self::Verify => schema_for!(Verification),
            Self::Clean => schema_for!(Cleaned),
            Self::Tree => schema_for!(ActorTree),
            Self::Test => schema_for!(TestReport),
            Self::Gate => schema_for!(GateReport),
            Self::Log => schema_for!(LogEntry),
            Self::Event => schema_for!(Event),
            Self::Error => schema_for!(Failed),
            Self::Request => schema_for!(Request),
            Self::Analyze => schema_for!(Analysis),
            Self::Review => schema_for!(Review),
            Self::ResearchRequest => schema_for!(ResearchRequest),
            Self::Research => schema_for!(Research),
        };
        schema.to_value()
    }
}
