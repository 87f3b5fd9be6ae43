//! The three outbound webhooks: callback, learning and research.

#[cfg_attr(not(feature = "http"), path = "no_client.rs")]
mod client;
#[cfg(feature = "http")]
mod endpoint;
#[cfg(test)]
pub mod mock;
mod outbox;
mod research;
#[cfg(test)]
pub mod tests;

pub use self::client::Webhooks;
pub use self::outbox::{Delivery, Outbox, Recipient};
pub use self::research::{Research, ResearchRequest};
#[cfg(feature = "http")]
pub use self::{
    client::{BACKOFF, DELIVERY_TIMEOUT},
    endpoint::{Payload, WebhookEndpoint, WebhookHeaders},
};
