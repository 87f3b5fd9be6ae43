//! The content of `telemetry.json`: total counts and the recent events.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::devlog::time_taken;
use super::entry::name_of;
use super::fingerprint;
use crate::domain::healing::{ErrorType, Healing, HealingOutcome};
use crate::domain::spec::TaskId;

pub const VERSION: u64 = 1;
pub(super) const MAX_EVENTS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Telemetry {
    version: u64,
    counts: BTreeMap<TelemetryEventKind, u64>,
    error_types: BTreeMap<String, u64>,
    events: VecDeque<TelemetryEvent>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum TelemetryEventKind {
    #[serde(rename = "ralph_loop_activated")]
    Activated,
    #[serde(rename = "ralph_loop_success")]
    Success,
    #[serde(rename = "ralph_loop_failure")]
    Failure,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TelemetryEvent {
    #[serde(rename = "type")]
    kind: TelemetryEventKind,
    key: String,
    timestamp: Timestamp,
    spec: String,
    task_id: TaskId,
    attempt: u32,
    error_type: ErrorType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u64>,
}

impl Default for Telemetry {
    fn default() -> Self {
        Self {
            version: VERSION,
            counts: [
                TelemetryEventKind::Activated,
                TelemetryEventKind::Success,
                TelemetryEventKind::Failure,
            ]
            .map(|kind| (kind, 0))
            .into(),
            error_types: BTreeMap::new(),
            events: VecDeque::new(),
        }
    }
}

impl Telemetry {
    /// Counts the activation and its outcome once each, however often `healing` is recorded.
    pub fn record(&mut self, healing: &Healing) {
        let activation = TelemetryEvent {
            kind: TelemetryEventKind::Activated,
            key: fingerprint(healing.key.as_str()),
            timestamp: healing.started,
            spec: healing.spec.clone(),
            task_id: healing.task_id.clone(),
            attempt: healing.attempt,
            error_type: healing.error_type,
            duration_ms: None,
        };
        if !self.events.iter().any(|event| event.key == activation.key) {
            increment(self.error_types.entry(name_of(&healing.error_type)).or_default());
            self.add(activation.clone());
        }
        let kind = match healing.outcome {
            HealingOutcome::Pending => return,
            HealingOutcome::Fixed => TelemetryEventKind::Success,
            HealingOutcome::Failed => TelemetryEventKind::Failure,
        };
        let outcome = TelemetryEvent {
            kind,
            timestamp: healing.ended.unwrap_or(healing.started),
            duration_ms: time_taken(healing).and_then(|time| time.as_millis().try_into().ok()),
            ..activation
        };
        let is_earlier = |event: &&mut TelemetryEvent| {
            event.key == outcome.key && event.kind != TelemetryEventKind::Activated
        };
        match self.events.iter_mut().find(is_earlier) {
            Some(earlier) => {
                self.counts
                    .entry(earlier.kind)
                    .and_modify(|count| *count = count.saturating_sub(1));
                increment(self.counts.entry(kind).or_default());
                *earlier = outcome;
            }
            None => self.add(outcome),
        }
    }

    fn add(&mut self, event: TelemetryEvent) {
        increment(self.counts.entry(event.kind).or_default());
        self.events.push_back(event);
        self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
    }
}

fn increment(count: &mut u64) {
    *count = count.saturating_add(1);
}
