//! The three outbound webhooks: callback, learning and research.

mod endpoint;
#[cfg(test)]
pub mod mock;
mod outbox;
mod research;
#[cfg(test)]
pub mod tests;

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use serde_json::{Value, json};

use self::endpoint::{WebhookEndpoint, WebhookHeaders};
pub use self::outbox::{Delivery, Outbox, WebhookKind};
pub use self::research::{Research, ResearchRequest};
use crate::domain::error::Result;
use crate::domain::secrets::Redactor;
use crate::domain::settings::WebhookSettings;

const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// Three retries, after 0.5, 1.5 and 4.5 seconds.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_factor(3.0)
    .with_max_times(3);

/// The configured endpoints. None builds its HTTP client before its first request.
#[derive(Clone)]
pub struct Webhooks {
    callback: Option<Arc<WebhookEndpoint>>,
    learning: Option<Arc<WebhookEndpoint>>,
    research: Option<Arc<WebhookEndpoint>>,
    research_timeout: Duration,
    backoff: ExponentialBuilder,
}

impl Webhooks {
    pub fn new(settings: &WebhookSettings, redactor: Redactor) -> Self {
        Self::with_environment(settings, redactor, |name| std::env::var(name).ok())
    }

    fn with_environment(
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

    pub fn is_set(&self, target: WebhookKind) -> bool {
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
        let post = || async { endpoint.notify(&id, &body, DELIVERY_TIMEOUT).await };
        post.retry(self.backoff).await
    }

    fn endpoint(&self, target: WebhookKind) -> Option<&WebhookEndpoint> {
        match target {
            WebhookKind::Callback => self.callback.as_deref(),
            WebhookKind::Learning => self.learning.as_deref(),
        }
    }
}
