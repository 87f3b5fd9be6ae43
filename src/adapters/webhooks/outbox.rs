//! The pending deliveries, kept on disk so that a crash loses none.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::adapters::state_dir::{StateDir, Stored};
use crate::domain::error::Result;
use crate::domain::healing::Healing;
use crate::domain::memory::fingerprint;

const FILE: &str = "outbox.json";
pub(super) const MAX_WAITING: usize = 100;
const MAX_WAITING_BYTES: usize = 1024 * 1024;
/// How many finished deliveries to remember. Only an effect interrupted by a crash is repeated.
const MAX_SETTLED: usize = 50;
/// A round is one try and its three retries. A delivery gets one round per start of the actor.
pub(super) const MAX_ROUNDS: u8 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    Callback,
    Learning,
    Command,
    Desktop,
    Slack,
    Discord,
    Ntfy,
}

impl Recipient {
    pub const WEBHOOKS: [Self; 2] = [Self::Callback, Self::Learning];
    /// Those under `[notify]`, which get a notification.
    pub const CHANNELS: [Self; 5] =
        [Self::Command, Self::Desktop, Self::Slack, Self::Discord, Self::Ntfy];
}

/// A message for a webhook or a notification channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    /// The idempotency key: unique to this message, and the same each time it is submitted.
    pub id: String,
    pub target: Recipient,
    pub body: Value,
}

impl Delivery {
    /// The outcome of `healing`, for the learning webhook.
    pub fn learning(healing: &Healing) -> Self {
        let id = format!("{} {:?}", healing.key, healing.outcome);
        Self { id, target: Recipient::Learning, body: json!(healing) }
    }

    /// The id sent to the receiver. It is a valid header value whatever the spec's name.
    pub fn public_id(&self) -> String {
        fingerprint(&format!("{} {}", json!(self.target), self.id))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct OutboxFile {
    version: u32,
    waiting: VecDeque<PendingDelivery>,
    /// The public ids of the latest deliveries that need no further try.
    settled: VecDeque<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PendingDelivery {
    delivery: Delivery,
    failed_rounds: u8,
    /// It has had its round since the outbox was opened.
    #[serde(skip)]
    is_deferred: bool,
}

#[derive(Debug)]
pub struct Outbox {
    state: StateDir,
    content: OutboxFile,
}

impl Outbox {
    /// Writes nothing until there is something to deliver.
    pub fn open(state: StateDir) -> Result<Self> {
        let empty = OutboxFile { version: 1, waiting: VecDeque::new(), settled: VecDeque::new() };
        let content = match state.read_json(FILE)? {
            Stored::Found(content) => content,
            Stored::Missing => empty,
            Stored::Corrupt { kept_as } => {
                tracing::warn!(
                    "the outbox is corrupt; the old file was saved as {}",
                    kept_as.display()
                );
                empty
            }
        };
        Ok(Self { state, content })
    }

    /// Saves a delivery to disk. Adding the same one again has no effect.
    pub fn add(&mut self, delivery: Delivery) -> Result<()> {
        let id = delivery.public_id();
        if self.content.settled.contains(&id) || self.position(&id).is_some() {
            return Ok(());
        }
        let mut content = self.content.clone();
        content.waiting.push_back(PendingDelivery {
            delivery,
            failed_rounds: 0,
            is_deferred: false,
        });
        content.drop_over_limit();
        self.state.write_json(FILE, &content)?;
        self.content = content;
        Ok(())
    }

    /// The oldest delivery for `target` that has not had its round.
    pub fn due(&self, target: Recipient) -> Option<&Delivery> {
        let due = self.content.waiting.iter().filter(|waiting| !waiting.is_deferred);
        due.map(|waiting| &waiting.delivery).find(|delivery| delivery.target == target)
    }

    /// Records the result of a delivery's round. The in-memory state is updated even if the write
    /// fails.
    pub fn end_round(&mut self, public_id: &str, outcome: &Result<()>) -> Result<()> {
        let Some(position) = self.position(public_id) else { return Ok(()) };
        match self.content.waiting.get_mut(position) {
            Some(waiting) if outcome.is_err() && waiting.failed_rounds < MAX_ROUNDS - 1 => {
                waiting.failed_rounds += 1;
                waiting.is_deferred = true;
            }
            _ => {
                let OutboxFile { waiting, settled, .. } = &mut self.content;
                waiting.remove(position);
                settled.push_back(public_id.to_owned());
                settled.drain(..settled.len().saturating_sub(MAX_SETTLED));
            }
        }
        self.state.write_json(FILE, &self.content)
    }

    fn position(&self, public_id: &str) -> Option<usize> {
        self.content.waiting.iter().position(|waiting| waiting.delivery.public_id() == public_id)
    }
}

impl OutboxFile {
    /// Drops the oldest deliveries over the limits, learning deliveries before callbacks.
    fn drop_over_limit(&mut self) {
        let size = |waiting: &PendingDelivery| waiting.delivery.body.to_string().len();
        let mut bytes: usize = self.waiting.iter().map(size).sum();
        while self.waiting.len() > MAX_WAITING
            || (bytes > MAX_WAITING_BYTES && self.waiting.len() > 1)
        {
            let learning =
                self.waiting.iter().position(|w| w.delivery.target == Recipient::Learning);
            bytes -= self.waiting.remove(learning.unwrap_or(0)).as_ref().map_or(0, size);
            tracing::warn!("the outbox is full; an old delivery was dropped");
        }
    }
}
