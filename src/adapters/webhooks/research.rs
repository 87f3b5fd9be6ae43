//! Asks the research webhook for help with a task that corrections did not fix.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Webhooks;
use super::endpoint::WebhookEndpoint;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::healing::ErrorType;
use crate::domain::spec::TaskId;
use crate::domain::text::{head_and_tail, one_line};

const MAX_FINDINGS_BYTES: usize = 16_000;
const MAX_SOURCES: usize = 20;
const MAX_SOURCE_CHARS: usize = 500;

/// The request body of the research webhook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResearchRequest {
    /// The spec's name.
    pub spec: String,
    /// The task.
    pub task_id: TaskId,
    /// The task's text.
    pub task: String,
    /// The class of the last failure.
    pub error_type: ErrorType,
    /// The last failure's message.
    pub error: String,
    /// Its stack or output.
    pub stack: String,
    /// The first test that failed.
    pub failed_test: Option<String>,
    /// The criteria and properties that the task cites.
    pub spec_references: Vec<String>,
    /// The attempt that failed, counted from 1.
    pub attempt: u32,
}

/// The research webhook's response, sent alone or as the only element of an array.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Research {
    /// The findings to pass to the next attempt.
    #[schemars(length(min = 1))]
    pub findings: String,
    /// The sources of the findings.
    pub sources: Vec<String>,
    /// The confidence in the findings, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub confidence: f64,
}

impl Webhooks {
    /// Sends one request, with no retries. A cancelled call fails with [`ErrorCode::Stopped`].
    pub async fn research(
        &self,
        request: &ResearchRequest,
        cancel: &CancellationToken,
    ) -> Result<Research> {
        let endpoint = self.research.as_deref().ok_or_else(|| {
            let hint = "Set `research` under [webhooks].";
            Error::new(ErrorCode::InvalidConfig, "no research webhook is set", hint)
        })?;
        let body = json!(request);
        let reply =
            cancel.run_until_cancelled(endpoint.request(&body, self.research_timeout)).await;
        let reply = reply.ok_or_else(|| {
            Error::new(
                ErrorCode::Stopped,
                "the research was stopped",
                "Run the spec again to resume.",
            )
        })??;
        parse(&reply, endpoint).map_err(|problem| {
            let problem = format!(
                "gave no usable findings ({}): {}",
                endpoint.excerpt(&problem),
                endpoint.excerpt(&reply)
            );
            Error {
                hint:
                    r#"Make it respond with {"findings": "...", "sources": ["..."], "confidence": 0.8}."#
                        .into(),
                ..endpoint.failure(ErrorCode::InvalidRequest, &problem)
            }
        })
    }
}

fn parse(reply: &str, endpoint: &WebhookEndpoint) -> Result<Research, String> {
    let value = serde_json::from_str(reply).map_err(|_| "not JSON")?;
    let object = match &value {
        Value::Array(items) if items.len() == 1 => items.first(),
        value => Some(value),
    };
    let object = object.filter(|value| value.is_object()).ok_or("not one object")?;
    let research = Research::deserialize(object).map_err(|cause| cause.to_string())?;
    let findings = head_and_tail(endpoint.redact(&research.findings).trim(), MAX_FINDINGS_BYTES);
    if findings.is_empty() {
        return Err("`findings` is empty".into());
    }
    if !(0.0..=1.0).contains(&research.confidence) {
        return Err("`confidence` is not between 0 and 1".into());
    }
    let sources = research.sources.iter().take(MAX_SOURCES);
    let sources =
        sources.map(|source| one_line(&endpoint.redact(source), MAX_SOURCE_CHARS)).collect();
    Ok(Research { findings, sources, ..research })
}
