//! Hands a job's records and a run's callbacks to the actors that own them.

use super::call::{QUICK, ask};
use super::events::EventMessage;
use super::log::LogMessage;
use super::ralph_loop::RalphMessage;
use super::reporter::Reporter;
use crate::adapters::webhooks::Delivery;
use crate::domain::job::Records;
use crate::supervision::Handle;

/// A record or a webhook that fails is worth a warning, and never stops the run.
#[derive(Clone)]
pub struct Recorder {
    pub log: Handle<LogMessage>,
    pub ralph_loop: Handle<RalphMessage>,
    pub events: Handle<EventMessage>,
    pub reporter: Reporter,
}

impl Recorder {
    /// Safe to repeat: each record is written once.
    pub async fn write(&self, records: &Records) {
        if records.rationales.is_empty() {
            return;
        }
        let logged =
            ask(&self.log, QUICK, |reply| LogMessage::Healings(records.healings.clone(), reply))
                .await;
        let remember = |reply| RalphMessage::Remember(records.clone(), reply);
        if let Err(error) = logged.and(ask(&self.ralph_loop, QUICK, remember).await) {
            self.reporter.notice(&format!("Warning: a record was not written: {error}"));
        }
        for healing in records.healings.iter().filter(|healing| healing.ended.is_some()) {
            self.deliver(Delivery::learning(healing)).await;
        }
    }

    /// Puts a delivery in the outbox, if its webhook is set.
    pub async fn deliver(&self, delivery: Delivery) {
        let deliver = |reply| EventMessage::Deliver(delivery.clone(), reply);
        if let Err(error) = ask(&self.events, QUICK, deliver).await {
            self.reporter.notice(&format!("A webhook will not be called: {error}"));
        }
    }
}
