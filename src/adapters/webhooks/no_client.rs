//! Replaces the client without the `http` feature. The builder refuses to start with a webhook
//! set, so none is.

use tokio_util::sync::CancellationToken;

use super::{Delivery, Recipient, Research, ResearchRequest};
use crate::domain::error::{Error, Result};
use crate::domain::secrets::Redactor;
use crate::domain::settings::WebhookSettings;

#[derive(Clone)]
pub struct Webhooks;

impl Webhooks {
    pub fn new(_: &WebhookSettings, _: Redactor) -> Self {
        Self
    }

    pub fn is_set(&self, _: Recipient) -> bool {
        false
    }

    pub async fn deliver(&self, _: &Delivery) -> Result<()> {
        Err(not_built())
    }

    pub async fn research(&self, _: &ResearchRequest, _: &CancellationToken) -> Result<Research> {
        Err(not_built())
    }
}

fn not_built() -> Error {
    Error::internal("a webhook was called in a build without HTTP")
}
