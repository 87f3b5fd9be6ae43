//! Posts a notification to Slack, Discord or ntfy. Agents' words in it mention nobody.

use backon::Retryable;
use serde_json::json;

use super::{Notifier, failure, without_markup};
use crate::adapters::webhooks::{
    BACKOFF, DELIVERY_TIMEOUT, Payload, Recipient, WebhookEndpoint, WebhookHeaders,
};
use crate::domain::error::Result;
use crate::domain::notification::Notification;
use crate::domain::text::{fenced, head_and_tail};

/// Discord refuses more than 2,000 characters.
const MAX_DISCORD_BYTES: usize = 1_900;
/// ntfy turns more than 4,096 bytes into an attachment, and Slack splits the message.
const MAX_BYTES: usize = 3_800;

impl Notifier {
    pub(super) async fn post(
        &self,
        channel: Recipient,
        id: &str,
        notification: &Notification,
    ) -> Result<()> {
        let (headers, redactor) = (Ok(WebhookHeaders::default()), self.launcher.redactor().clone());
        let endpoint = WebhookEndpoint::new("chat's", self.url(channel)?, headers, redactor);
        let payload = payload(channel, &notification.message);
        let post = || endpoint.notify(id, payload.clone(), DELIVERY_TIMEOUT);
        post.retry(BACKOFF).await.map_err(|cause| failure(channel, cause))
    }
}

fn payload(channel: Recipient, message: &str) -> Payload {
    match channel {
        Recipient::Slack => Payload::Json(json!({
            "text": without_markup(&head_and_tail(message, MAX_BYTES)),
            "mrkdwn": false,
            "unfurl_links": false,
        })),
        // Discord ends a code block at any three backticks.
        Recipient::Discord => Payload::Json(json!({
            "content": fenced(&head_and_tail(message, MAX_DISCORD_BYTES).replace("``", "''")),
            "allowed_mentions": {"parse": []},
        })),
        _ => Payload::Text(head_and_tail(message, MAX_BYTES)),
    }
}
