//! `POST /v1/webhooks/n8n`: creates a spec, and runs it if asked.

use std::fmt;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::input::Body;
use super::output::Accepted;
use super::specs::from_disk;
use crate::actors::parser::SpecTexts;
use crate::adapters::spec_files;
use crate::control::Orchestrator;
use crate::domain::branch::Branch;
use crate::domain::budget::RunBudget;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::options::RunOptions;
use crate::domain::queue::Draft;
use crate::domain::settings::AgentKind;
use crate::domain::spec::TaskId;
use crate::domain::status::Status;

/// A new spec: either a `description` for the agent to draft it from, or its three files.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [
    {
        "required": ["description"],
        "properties": {
            "description": {"type": "string"},
            "requirements": {"type": "null"}, "design": {"type": "null"}, "tasks": {"type": "null"},
        },
    },
    {
        "required": ["requirements", "design", "tasks"],
        "properties": {
            "description": {"type": "null"},
            "requirements": {"type": "string"}, "design": {"type": "string"},
            "tasks": {"type": "string"},
        },
    },
]))]
pub struct WebhookPayload {
    /// The name of its folder under `.kiro/specs`.
    #[schemars(length(max = 64), regex(pattern = r"^[A-Za-z0-9](\.?[A-Za-z0-9_-])*\.?$"))]
    name: String,
    /// What is to be built, in at most 100,000 bytes.
    #[schemars(length(min = 1))]
    description: Option<String>,
    /// The text of `requirements.md`; empty for no such file.
    requirements: Option<String>,
    /// The text of `design.md`; empty for no such file.
    design: Option<String>,
    /// The text of `tasks.md`.
    tasks: Option<String>,
    /// Whether to run it once it is there: `true`, or the run's options.
    run: Option<RunRequest>,
}

#[derive(Debug, JsonSchema)]
#[schemars(untagged, inline)]
enum RunRequest {
    Switch(bool),
    Options(WebhookRunOptions),
}

/// How to run a spec that a webhook creates.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct WebhookRunOptions {
    /// Run only this task and its children. Not with a `description`.
    task: Option<TaskId>,
    /// Run optional tasks too.
    include_optional: bool,
    /// Ask only from high severity up, and leave manual tasks for the end. True unless set.
    #[schemars(extend("default" = true))]
    unattended: Option<bool>,
    /// Split each code task in two: failing tests, and then the code.
    tdd: bool,
    /// Make no commits.
    no_commit: bool,
    /// Start although tracked files have uncommitted changes.
    allow_dirty: bool,
    /// Start although tests fail, and block only new failures.
    allow_red_baseline: bool,
    /// Use this kind of agent in place of the configured one.
    agent: Option<AgentKind>,
    /// Commit on a branch of the run's own: `true` for `specorch/SPEC`, or a name.
    branch: Branch,
    /// Work on that branch in a worktree.
    worktree: bool,
    /// Push that branch, and open or update its pull request.
    pr: bool,
    /// Keep that branch, the state and a lease on the git remote with this name.
    sync: Option<String>,
    /// Set a blocked task aside, or hold one that needs a yes, and go on with the others.
    keep_going: bool,
    /// Short for `unattended`, `keepGoing` and `worktree`.
    overnight: bool,
    /// End after this task.
    until: Option<TaskId>,
    /// Work on up to this many tasks at once.
    jobs: Option<u32>,
    /// What the run may use.
    budget: RunBudget,
}

/// What became of a webhook's payload.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookReceipt {
    /// The new spec's name.
    spec: String,
    /// Whether the agent has yet to write it.
    is_drafting: bool,
    /// The orchestrator's status, which is that of another spec while this one is in its `queue`.
    status: Status,
}

/// The JSON Schema of the webhook's payload.
pub fn webhook_schema() -> Value {
    schemars::schema_for!(WebhookPayload).to_value()
}

/// Serde's own untagged enums do not say which option is at fault.
impl<'de> Deserialize<'de> for RunRequest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SwitchOrOptions;

        impl<'de> Visitor<'de> for SwitchOrOptions {
            type Value = RunRequest;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("true, false or an object of run options")
            }

            fn visit_bool<E>(self, is_wanted: bool) -> Result<RunRequest, E> {
                Ok(RunRequest::Switch(is_wanted))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<RunRequest, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(RunRequest::Options)
            }
        }

        deserializer.deserialize_any(SwitchOrOptions)
    }
}

impl RunRequest {
    fn into_options(self, spec: &str) -> Option<RunOptions> {
        let given = match self {
            Self::Switch(is_wanted) => is_wanted.then(WebhookRunOptions::default)?,
            Self::Options(given) => given,
        };
        Some(RunOptions {
            spec: Some(spec.to_owned()),
            task: given.task,
            include_optional: given.include_optional,
            // Nobody is at a terminal, and the first checkpoint would hold up the whole queue.
            unattended: given.unattended.unwrap_or(true),
            tdd: given.tdd,
            no_commit: given.no_commit,
            allow_dirty: given.allow_dirty,
            allow_red_baseline: given.allow_red_baseline,
            agent: given.agent,
            branch: given.branch,
            worktree: given.worktree,
            pr: given.pr,
            sync: given.sync,
            keep_going: given.keep_going,
            overnight: given.overnight,
            until: given.until,
            jobs: given.jobs,
            budget: given.budget,
        })
    }
}

pub async fn create_spec(
    orchestrator: Orchestrator,
    Body(payload): Body<WebhookPayload>,
) -> Result<Accepted<WebhookReceipt>> {
    let WebhookPayload { name, description, requirements, design, tasks, run } = payload;
    let run = run.and_then(|run| run.into_options(&name));
    run.iter().try_for_each(super::specs::refuse_url)?;
    let is_drafting = description.is_some();
    let status = match (description, requirements, design, tasks) {
        (Some(description), None, None, None) => {
            let draft = Draft { name: name.clone(), description, then_run: run };
            from_description(&orchestrator, draft).await?
        }
        (None, Some(requirements), Some(design), Some(tasks)) => {
            from_texts(&orchestrator, &name, SpecTexts { requirements, design, tasks }, run).await?
        }
        _ => {
            let forms = "either `description`, or all of `requirements`, `design` and `tasks`";
            return Err(refusal(&format!("the payload must have {forms}")));
        }
    };
    Ok(Accepted(WebhookReceipt { spec: name, is_drafting, status }))
}

async fn from_description(orchestrator: &Orchestrator, draft: Draft) -> Result<Status> {
    if draft.then_run.as_ref().is_some_and(|options| options.task.is_some()) {
        return Err(refusal("`run.task` cannot name a task of a spec that is not drafted yet"));
    }
    orchestrator.queue_draft(draft).await
}

async fn from_texts(
    orchestrator: &Orchestrator,
    name: &str,
    texts: SpecTexts,
    run: Option<RunOptions>,
) -> Result<Status> {
    // A draft has no folder until its turn comes, and would then displace this spec.
    if orchestrator.status().await?.queue.iter().any(|queued| queued == name) {
        let message = format!("a spec named `{name}` is in the queue already");
        return Err(Error::conflict(message, "Choose another name."));
    }
    if let Some(options) = run.clone().filter(|options| options.task.is_some()) {
        let (name, texts) = (name.to_owned(), texts.clone());
        from_disk(orchestrator, move |layout| {
            let SpecTexts { requirements, design, tasks } = &texts;
            let spec =
                spec_files::draft(&layout.main_checkout(), &name, requirements, design, tasks)?;
            options.check_against(&spec, &[])
        })
        .await?;
    }
    orchestrator.create_spec(name, texts, run).await
}

fn refusal(message: &str) -> Error {
    let hint = "`specorch schema webhook` prints the payload's schema.";
    Error::new(ErrorCode::InvalidRequest, message, hint)
}
