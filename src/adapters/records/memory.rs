//! `DEVLOG.md`, telemetry, the insight graph and rationales. Each is written only when it changes.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::adapters::files::{self, Aside, AsideKind, Backups};
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::domain::decision::Rationale;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::failure::Failure;
use crate::domain::healing::Healing;
use crate::domain::memory::telemetry::{self, Telemetry};
use crate::domain::memory::{devlog, insights, rationales};
use crate::domain::secrets::Redactor;
use crate::domain::settings::MemorySettings;
use crate::domain::text::plain;

/// `DEVLOG.md` and the telemetry file.
#[derive(Debug, Clone)]
pub struct HealingRecords {
    layout: Layout,
    devlog: PathBuf,
    telemetry: PathBuf,
    backups: Backups,
    redactor: Redactor,
}

impl HealingRecords {
    pub fn new(
        layout: &Layout,
        checkout: &CheckoutDir,
        settings: &MemorySettings,
        redactor: Redactor,
    ) -> Self {
        Self {
            layout: layout.clone(),
            devlog: checkout.join(&settings.devlog),
            telemetry: checkout.join(&settings.telemetry),
            backups: Backups::new(layout, checkout),
            redactor,
        }
    }

    /// Updates both files. An error in one does not prevent writing the other.
    pub fn record(&self, healings: &[Healing]) -> Result<()> {
        if healings.is_empty() {
            return Ok(());
        }
        let healings: Vec<_> =
            healings.iter().map(|healing| redacted(healing, &self.redactor)).collect();
        let written = files::update(&self.devlog, Some(&self.backups), |old| {
            let upsert =
                |text: Option<String>, healing| Some(devlog::upsert(text.as_deref(), healing));
            Ok(healings.iter().fold(old.map(str::to_owned), upsert))
        });
        let counted = self.update_telemetry(&healings);
        written.and(counted)
    }

    fn update_telemetry(&self, healings: &[Healing]) -> Result<()> {
        let old = files::read(&self.telemetry)?;
        let mut telemetry = match &old {
            Some(bytes) => self.parse_or_set_aside(bytes)?,
            None => Telemetry::default(),
        };
        healings.iter().for_each(|healing| telemetry.record(healing));
        let mut new = serde_json::to_vec_pretty(&telemetry)
            .map_err(|cause| Error::unexpected("encode the telemetry", cause))?;
        new.push(b'\n');
        if old.as_ref() == Some(&new) { Ok(()) } else { files::replace(&self.telemetry, &new) }
    }

    fn parse_or_set_aside(&self, bytes: &[u8]) -> Result<Telemetry> {
        let value: Value = serde_json::from_slice(bytes).unwrap_or_default();
        if let Some(version) = value.get("version").and_then(Value::as_u64)
            && version > telemetry::VERSION
        {
            return Err(Error::new(
                ErrorCode::NewerFormat,
                format!(
                    "{} has version {version}, which this release cannot read",
                    self.telemetry.display()
                ),
                "Upgrade specorch, or move that file to reset the counts.",
            ));
        }
        Telemetry::deserialize(&value).or_else(|cause| {
            let file = self.layout.relative(&self.telemetry);
            let folder = Aside::holding(&self.layout, &AsideKind::Corrupt, file, bytes)?.name;
            tracing::warn!(
                "the telemetry is corrupt ({cause}); the old file was saved in {}",
                folder.display()
            );
            Ok(Telemetry::default())
        })
    }
}

/// Failure patterns and their fixes, shared by all specs of a project.
#[derive(Debug, Clone)]
pub struct InsightGraph {
    path: PathBuf,
    redactor: Redactor,
}

impl InsightGraph {
    pub fn new(checkout: &CheckoutDir, settings: &MemorySettings, redactor: Redactor) -> Self {
        Self { path: checkout.join(&settings.insight_graph), redactor }
    }

    pub fn remember(&self, healing: &Healing) -> Result<()> {
        let healing = redacted(healing, &self.redactor);
        upsert(&self.path, |old| insights::upsert(old, &healing))
    }

    /// Prompt lines on the fixes that were tried for similar failures. The file is read on each
    /// call, so manual edits apply at once. An unreadable file does not block the analysis.
    pub fn similar(&self, failure: &Failure, limit: usize) -> Vec<String> {
        let bytes = files::read(&self.path).inspect_err(|error| tracing::warn!("{error}"));
        let bytes = bytes.unwrap_or_default().unwrap_or_default();
        let mut failure = failure.clone();
        redact_all(failure_texts(&mut failure), &self.redactor);
        let mut hints = insights::similar(&String::from_utf8_lossy(&bytes), &failure, limit);
        redact_all(&mut hints, &self.redactor);
        hints
    }
}

/// The recorded reasons for corrections and decisions.
#[derive(Debug, Clone)]
pub struct Rationales {
    path: PathBuf,
    redactor: Redactor,
}

impl Rationales {
    pub fn new(checkout: &CheckoutDir, settings: &MemorySettings, redactor: Redactor) -> Self {
        Self { path: checkout.join(&settings.rationales), redactor }
    }

    pub fn record(&self, rationale: &Rationale) -> Result<()> {
        let mut rationale = rationale.clone();
        let Rationale { subject, choice, reason, alternatives, .. } = &mut rationale;
        redact_all([subject, choice, reason].into_iter().chain(alternatives), &self.redactor);
        upsert(&self.path, |old| rationales::upsert(old, &rationale))
    }
}

fn upsert(path: &Path, edit: impl Fn(Option<&str>) -> String) -> Result<()> {
    files::update(path, None, |old| Ok(Some(edit(old)))).map(drop)
}

fn redacted(healing: &Healing, redactor: &Redactor) -> Healing {
    let mut healing = healing.clone();
    let Healing { task_title, root_cause, correction, spec_change, failure, .. } = &mut healing;
    let texts = [task_title, root_cause, correction].into_iter().chain(spec_change);
    redact_all(texts.chain(failure_texts(failure)), redactor);
    healing
}

fn failure_texts(failure: &mut Failure) -> impl Iterator<Item = &mut String> {
    [&mut failure.message, &mut failure.stack].into_iter().chain(&mut failure.failed_test)
}

/// Redacts the texts. Call it before escaping or cutting, which would hide a secret from the
/// redactor.
fn redact_all<'a>(texts: impl IntoIterator<Item = &'a mut String>, redactor: &Redactor) {
    for text in texts {
        *text = redactor.redact(&plain(text)).into_owned();
    }
}
