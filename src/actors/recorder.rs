//! Hands a job's records and a run's callbacks to the actors that own them.

use std::path::Path;

use super::call::{QUICK, ask};
use super::events::EventMessage;
use super::log::LogMessage;
use super::ralph_loop::RalphMessage;
use super::reporter::Reporter;
use crate::adapters::checkout::Checkout;
use crate::adapters::webhooks::Delivery;
use crate::domain::error::Result;
use crate::domain::job::Records;
use crate::domain::settings::MemorySettings;
use crate::supervision::Handle;

/// A record or a webhook that fails is worth a warning, and never stops the run.
#[derive(Clone)]
pub struct Recorder {
    pub log: Handle<LogMessage>,
    pub ralph_loop: Handle<RalphMessage>,
    pub events: Handle<EventMessage>,
    pub reporter: Reporter,
    pub settings: MemorySettings,
}

impl Recorder {
    /// Safe to repeat: each record is written once.
    pub async fn write(&self, records: &Records, checkout: &Checkout) {
        if records.rationales.is_empty() {
            return;
        }
        if let Err(error) = self.try_write(records, checkout).await {
            self.reporter.notice(&format!("Warning: a record was not written: {error}"));
        }
        for healing in records.healings.iter().filter(|healing| healing.ended.is_some()) {
            self.deliver(Delivery::learning(healing)).await;
        }
    }

    async fn try_write(&self, records: &Records, checkout: &Checkout) -> Result<()> {
        let files = self.choose_files(checkout).await?;
        let log = |reply| LogMessage::Healings(records.healings.clone(), files.clone(), reply);
        let remember = |reply| RalphMessage::Remember(records.clone(), files.clone(), reply);
        ask(&self.log, QUICK, log).await.and(ask(&self.ralph_loop, QUICK, remember).await)
    }

    /// Records are never committed, since those of two branches would conflict.
    async fn choose_files(&self, checkout: &Checkout) -> Result<MemorySettings> {
        if checkout.worktree.is_some() {
            return Ok(self.settings.redirected(|_| true));
        }
        let is_ours = |file: &Path| file.starts_with(".kiro");
        let all = self.settings.files().into_iter().filter(|file| file.is_relative());
        let untracked = checkout.files.untracked(all.cloned().collect()).await?;
        // A file that the user has begun stays theirs to add.
        let hidden = untracked.iter().filter(|it| is_ours(it) || !checkout.join(it).exists());
        checkout.files.exclude(hidden.cloned().collect()).await?;
        Ok(self.settings.redirected(|file| is_ours(file) && !untracked.iter().any(|it| it == file)))
    }

    /// Puts a delivery in the outbox, if its webhook is set.
    pub async fn deliver(&self, delivery: Delivery) {
        let deliver = |reply| EventMessage::Deliver(delivery.clone(), reply);
        if let Err(error) = ask(&self.events, QUICK, deliver).await {
            self.reporter.notice(&format!("A webhook will not be called: {error}"));
        }
    }
}
