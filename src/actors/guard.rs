//! Notes how things stand before an agent is called, and puts back what it had no right to change.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::parser::{self, ParserMessage};
use super::team::{QUICK, Team, ask};
use crate::adapters::files::AsideKind;
use crate::adapters::spec_files::{KIRO_SPECS, Reconciled};
use crate::adapters::state_dir::Stored;
use crate::adapters::workspace::Snapshot;
use crate::domain::change::{Change, ChangeKind};
use crate::domain::error::Result;
use crate::domain::log::LogType;
use crate::domain::run::{FORMAT_VERSION, Inspection};
use crate::domain::spec::{SpecLocation, SpecSource};
use crate::domain::text::listed;

const READ_ONLY_FILE: &str = "read-only.json";

/// The project and the spec before a call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Before {
    pub files: Snapshot,
    pub spec: SpecSource,
}

impl Before {
    pub async fn now(team: &Team, location: &SpecLocation) -> Result<Self> {
        let spec = parser::load(team, location).await?.source.clone();
        Ok(Self { files: team.project.workspace.snapshot().await?, spec })
    }

    /// Undoes what is forbidden, and tells what else has changed. Safe to repeat.
    pub async fn inspect(
        &self,
        team: &Team,
        is_forbidden: impl Fn(&Path) -> bool,
    ) -> Result<Inspection> {
        let project = &team.project;
        let mut found = Inspection::default();
        self.reconcile_spec(team, &mut found).await?;

        let mut changes = project.workspace.changes(&self.files).await?;
        let own_folder =
            self.spec.tasks.path.parent().filter(|folder| folder.starts_with(KIRO_SPECS));
        changes.retain(|change| {
            !is_new_spec(change) || own_folder.is_some_and(|own| change.path.starts_with(own))
        });
        let is_spec_file = |path: &Path| self.spec.files().any(|file| file.path == path);
        let forbidden = changes
            .extract_if(.., |change| !is_spec_file(&change.path) && is_forbidden(&change.path));
        let forbidden: Vec<_> = forbidden.map(|change| change.path).collect();
        found.undone.extend(undo(team, &self.files, &forbidden, AsideKind::Undone).await?);
        found.changes = changes;
        Ok(found)
    }

    async fn reconcile_spec(&self, team: &Team, found: &mut Inspection) -> Result<()> {
        let reconciled = reconcile(team, &self.spec).await?;
        found.undone.extend(boxes_sentence(&reconciled));
        found.added_tasks = reconciled.added_tasks;
        found.spec_diff = team.project.redactor.redact(&reconciled.diff).into_owned();
        found.spec_concerns = reconciled.concerns;
        Ok(())
    }

    /// Puts the spec's text back, and says so.
    pub async fn restore_spec(&self, team: &Team) -> Result<Option<String>> {
        let aside =
            ask(&team.parser, QUICK, |reply| ParserMessage::Restore(self.spec.clone(), reply))
                .await?;
        Ok(aside.map(|aside| undone_sentence(&["the spec".into()], &aside)))
    }
}

/// Gives our own files back what we wrote in them. It must come before any of them is read again.
pub fn restore_state(team: &Team) -> Result<()> {
    if let Some(undone) = team.project.state.undo_foreign_changes()? {
        team.reporter.note(
            LogType::ChangesUndone,
            &undone_sentence(&undone.paths, &undone.aside),
            json!({}),
        );
    }
    Ok(())
}

async fn reconcile(team: &Team, before: &SpecSource) -> Result<Reconciled> {
    ask(&team.parser, QUICK, |reply| ParserMessage::Reconcile(before.clone(), reply)).await
}

fn boxes_sentence(reconciled: &Reconciled) -> Option<String> {
    let boxes = format!("the boxes of {}", listed(&reconciled.boxes_put_back, 10));
    reconciled.aside.as_ref().map(|aside| undone_sentence(&[boxes.into()], aside))
}

/// Puts back the boxes that have changed since the spec had this text, and leaves all else.
pub async fn put_boxes_back(team: &Team, before: &SpecSource) -> Result<()> {
    if let Some(sentence) = boxes_sentence(&reconcile(team, before).await?) {
        team.reporter.note(LogType::ChangesUndone, &sentence, json!({}));
    }
    Ok(())
}

/// A person may write the next spec, or have one sent in, while this one runs.
pub fn is_new_spec(change: &Change) -> bool {
    matches!(change.kind, ChangeKind::Added | ChangeKind::FolderAdded)
        && change.path.starts_with(KIRO_SPECS)
}

/// Sets `paths` aside and puts them back as they were in `snapshot`, and says so.
pub async fn undo(
    team: &Team,
    snapshot: &Snapshot,
    paths: &[PathBuf],
    kind: AsideKind,
) -> Result<Option<String>> {
    if paths.is_empty() {
        return Ok(None);
    }
    let aside = team.project.workspace.undo(snapshot, paths, kind).await?.name;
    Ok(Some(undone_sentence(paths, &aside)))
}

pub fn undone_sentence(paths: &[PathBuf], aside: &Path) -> String {
    let paths = listed(paths.iter().map(|path| path.display()), 10);
    format!("Changes to {paths} were undone, and are kept in {}.", aside.display())
}

/// Stands over a read-only call. It is on disk, so that a crash lets no tick through.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReadOnlyGuard {
    version: u32,
    before: Before,
}

impl ReadOnlyGuard {
    pub async fn post(team: &Team, location: &SpecLocation) -> Result<Self> {
        let guard = Self { version: FORMAT_VERSION, before: Before::now(team, location).await? };
        team.project.state.write_json(READ_ONLY_FILE, &guard)?;
        Ok(guard)
    }

    /// Relieves a guard that a crash left standing. Days of a person's work may have come since,
    /// so only the boxes are put back: the gate judges the rest again.
    pub async fn relieve_leftover(team: &Team) -> Result<()> {
        if let Stored::Found(guard) = team.project.state.read_json::<Self>(READ_ONLY_FILE)? {
            put_boxes_back(team, &guard.before.spec).await?;
            team.project.state.remove(READ_ONLY_FILE)?;
        }
        Ok(())
    }

    /// Tasks that were added meanwhile stay: the call may be long, and they may be a person's.
    pub async fn undo_changes(self, team: &Team) -> Result<()> {
        let mut found = self.before.inspect(team, |_| true).await?;
        if !found.spec_concerns.is_empty() {
            found.undone.extend(self.before.restore_spec(team).await?);
        }
        for sentence in found.undone {
            team.reporter.note(
                LogType::ChangesUndone,
                &format!("That call was read-only. {sentence}"),
                json!({}),
            );
        }
        team.project.state.remove(READ_ONLY_FILE)
    }
}
