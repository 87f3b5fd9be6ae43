//! Notes how things stand before an agent is called, and puts back what it had no right to change.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::parser::{self, ParserMessage};
use super::team::{QUICK, Team, ask};
use crate::adapters::spec_files::KIRO_SPECS;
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
        if let Some(undone) = project.state.undo_foreign_changes()? {
            found.undone.push(undone_sentence(&undone.paths, &undone.aside));
        }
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
        found.undone.extend(undo(team, &self.files, &forbidden).await?);
        found.changes = changes;
        Ok(found)
    }

    async fn reconcile_spec(&self, team: &Team, found: &mut Inspection) -> Result<()> {
        let reconciled =
            ask(&team.parser, QUICK, |reply| ParserMessage::Reconcile(self.spec.clone(), reply))
                .await?;
        if let Some(aside) = &reconciled.aside {
            let tasks = listed(&reconciled.boxes_put_back, 10);
            found.undone.push(undone_sentence(&[format!("the boxes of {tasks}").into()], aside));
        }
        (found.spec_concerns, found.spec_diff) =
            (reconciled.concerns, team.project.redactor.redact(&reconciled.diff).into_owned());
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

/// A person may write the next spec, or have one sent in, while this one runs.
pub fn is_new_spec(change: &Change) -> bool {
    matches!(change.kind, ChangeKind::Added | ChangeKind::FolderAdded)
        && change.path.starts_with(KIRO_SPECS)
}

/// Sets `paths` aside and puts them back as they were in `snapshot`, and says so.
pub async fn undo(team: &Team, snapshot: &Snapshot, paths: &[PathBuf]) -> Result<Option<String>> {
    if paths.is_empty() {
        return Ok(None);
    }
    let aside = team.project.workspace.undo(snapshot, paths, "undone").await?;
    Ok(Some(undone_sentence(paths, &aside)))
}

pub fn undone_sentence(paths: &[PathBuf], aside: &Path) -> String {
    let paths = listed(paths.iter().map(|path| path.display()), 10);
    format!("Changes to {paths} were undone, and are kept in {}.", aside.display())
}

/// Stands over a read-only call. It is on disk, so that a crash lets no change through.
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

    /// Finishes the work of a guard that a crash left standing.
    pub async fn relieve_leftover(team: &Team) -> Result<()> {
        match team.project.state.read_json::<Self>(READ_ONLY_FILE)? {
            Stored::Found(guard) => guard.undo_changes(team).await,
            Stored::Missing | Stored::Corrupt { .. } => Ok(()),
        }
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
