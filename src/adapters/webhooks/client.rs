//! Calls the configured webhooks.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::endpoint::{Payload, WebhookEndpoint, WebhookHeaders};
use super::{Delivery, Recipient, Research, ResearchRequest};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::secrets::Redactor;
use crate::domain::settings::WebhookSettings;
use crate::domain::text::{head_and_tail, one_line};

const MAX_FINDINGS_BYTES: usize = 16_000;
const MAX_SOURCES: usize = 20;
const MAX_SOURCE_CHARS: usize = 500;
pub const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// Three retries, after 0.5, 1.5 and 4.5 seconds.
pub const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_factor(3.0)
    .with_max_times(3);

/// The configured endpoints. None builds its HTTP client before its first request.
#[derive(Clone)]
pub struct Webhooks {
    pub(super) callback: Option<Arc<WebhookEndpoint>>,
    pub(super) learning: Option<Arc<WebhookEndpoint>>,
    pub(super) research: Option<Arc<WebhookEndpoint>>,
    pub(super) research_timeout: Duration,
    pub(super) backoff: ExponentialBuilder,
}

impl Webhooks {
    pub fn new(settings: &WebhookSettings, redactor: Redactor) -> Self {
        Self::with_environment(settings, redactor, |name| std::env::var(name).ok())
    }

    pub(super) fn with_environment(
        settings: &WebhookSettings,
        redactor: Redactor,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let headers = WebhookHeaders::resolve(&settings.headers, variable);
        let endpoint = |name, url: &Option<String>| {
            Some(Arc::new(WebhookEndpoint::new(
                name,
                url.clone()?,
                headers.clone(),
                redactor.clone(),
            )))
        };
        Self {
            callback: endpoint("callback", &settings.callback),
            learning: endpoint("learning", &settings.learning),
            research: endpoint("research", &settings.research),
            research_timeout: settings.research_timeout,
            backoff: BACKOFF,
        }
    }

    pub fn is_set(&self, target: Recipient) -> bool {
        self.endpoint(target).is_some()
    }

    /// Posts `delivery`, with retries. Each try carries the same id.
    pub async fn deliver(&self, delivery: &Delivery) -> Result<()> {
        let Some(endpoint) = self.endpoint(delivery.target) else { return Ok(()) };
        let id = delivery.public_id();
        let mut body = match &delivery.body {
            Value::Object(fields) => fields.clone(),
            other => [("data".to_owned(), other.clone())].into_iter().collect(),
        };
        body.insert("deliveryId".into(), json!(id));
        let body = Value::Object(body);
        let post =
            || async { endpoint.notify(&id, Payload::Json(body.clone()), DELIVERY_TIMEOUT).await };
        post.retry(self.backoff).await
    }

    fn endpoint(&self, target: Recipient) -> Option<&WebhookEndpoint> {
        match target {
            Recipient::Callback => self.callback.as_deref(),
            Recipient::Learning => self.learning.as_deref(),
            _ => None,
        }
    }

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
