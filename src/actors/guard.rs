//! Notes the files before an agent is called, and undoes what it was not allowed to change.
//!
//! Whatever is undone is described in a sentence, for the caller to announce.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::parser::Parser;
use crate::adapters::blocking;
use crate::adapters::checkout::Checkout;
use crate::adapters::files::AsideKind;
use crate::adapters::run_files::SuiteOutput;
use crate::adapters::spec_files::Reconciled;
use crate::adapters::state_dir::StateDir;
use crate::adapters::workspace::{EarlierWork, Workspace};
use crate::domain::change::{Change, ChangeKind};
use crate::domain::error::{ErrorCode, Result};
use crate::domain::job::{CallStart, Inspection};
use crate::domain::lane::Lane;
use crate::domain::secrets::Redactor;
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{SpecLocation, SpecSource};
use crate::domain::text::listed;

#[derive(Clone)]
pub struct ChangeGuard {
    pub parser: Parser,
    pub state: StateDir,
    pub redactor: Redactor,
    /// The lane that it guards, if it is not the run's checkout.
    pub lane: Option<Lane>,
}

/// A read-only call in progress. It is on disk, so that a crash lets no tick through.
#[derive(Serialize, Deserialize)]
struct ReadOnlyCall {
    version: u32,
    before: CallStart,
}

impl ChangeGuard {
    pub fn in_checkout(&self, checkout: &Checkout) -> Self {
        Self { parser: self.parser.in_checkout(checkout), lane: checkout.as_lane(), ..self.clone() }
    }

    pub async fn start_call(
        &self,
        files: &Workspace,
        location: &SpecLocation,
    ) -> Result<CallStart> {
        let spec = self.parser.load(location).await?.source.clone();
        let (files, git) = files.begin_call().await?;
        Ok(CallStart { files, spec, git })
    }

    /// Undoes what is forbidden, and reports what else has changed. Safe to repeat.
    pub async fn inspect(
        &self,
        files: &Workspace,
        before: &CallStart,
        earlier: Option<EarlierWork>,
        is_forbidden: impl Fn(&Path) -> bool,
    ) -> Result<Inspection> {
        let repaired = files.repair_after_call(before, earlier).await?;
        // On another branch every difference would look like the agent's work.
        files.check_branch(before.git.as_ref().map(|git| &git.head)).await?;
        let spec = self.parser.reconcile(&before.spec).await?;
        let (changes, forbidden) =
            before.sort_changes(files.changes(&before.files).await?, is_forbidden);
        let undone = undo(files, before.files, &forbidden, AsideKind::Undone).await?;
        Ok(Inspection {
            changes,
            undone: repaired.into_iter().chain(boxes_sentence(&spec)).chain(undone).collect(),
            spec_diff: self.redactor.redact(&spec.diff).into_owned(),
            spec_concerns: spec.concerns,
            added_tasks: spec.added_tasks,
        })
    }

    pub async fn restore_spec(&self, before: &SpecSource) -> Result<Option<String>> {
        let aside = self.parser.restore(before).await?;
        Ok(aside.map(|aside| undone_sentence(&["the spec".into()], &aside)))
    }

    /// Restores the boxes that have changed since the spec had this text, and leaves all else.
    pub async fn restore_boxes(&self, before: &SpecSource) -> Result<Option<String>> {
        Ok(boxes_sentence(&self.parser.reconcile(before).await?))
    }

    /// Restores our own files. It must come before any of them is read again.
    pub async fn restore_state(&self) -> Result<Option<String>> {
        let state = self.state.clone();
        let undone = blocking(move || state.undo_foreign_changes()).await?;
        Ok(undone.map(|undone| undone_sentence(&undone.paths, &undone.aside)))
    }

    /// Notes the files that a run of the suite has rewritten, so that they stop no later run.
    pub async fn note_suite_output(&self, checkout: &Checkout, changes: &[Change]) -> Result<()> {
        let rewritten = changes.iter().filter(|change| change.kind == ChangeKind::Modified);
        let (files, state): (Vec<_>, _) =
            (rewritten.map(|it| checkout.join(&it.path)).collect(), self.state.clone());
        if files.is_empty() || checkout.is_lane {
            Ok(())
        } else {
            blocking(move || SuiteOutput::record(&state, files)).await
        }
    }

    /// Runs `call`, and undoes whatever it changes. Tasks that were added meanwhile stay: the call
    /// may be long, and they may be a person's.
    pub async fn read_only<T>(
        &self,
        files: &Workspace,
        location: &SpecLocation,
        call: impl Future<Output = T>,
    ) -> Result<(T, Vec<String>)> {
        let (before, state) = (self.start_call(files, location).await?, self.state.clone());
        let stored = ReadOnlyCall { version: 1, before: before.clone() };
        let file = read_only_file(self.lane);
        blocking(move || state.write_json(&file, &stored)).await?;
        let result = call.await;
        let mut found = match self.inspect(files, &before, None, |_| true).await {
            // The boxes of another branch's spec must not be restored later.
            Err(error) if error.code == ErrorCode::Git => {
                return self.end_read_only().await.and(Err(error));
            }
            found => found?,
        };
        if !found.spec_concerns.is_empty() {
            found.undone.extend(self.restore_spec(&before.spec).await?);
        }
        self.end_read_only().await?;
        let undone = found.undone.iter().map(|it| format!("That call was read-only. {it}"));
        Ok((result, undone.collect()))
    }

    /// Ends a read-only call that a crash cut short. Days of a person's work may have come since,
    /// so only the boxes are restored: the gate checks the rest again.
    pub async fn recover_read_only(&self) -> Result<Option<String>> {
        let state = self.state.clone();
        let file = read_only_file(self.lane);
        let stored = blocking(move || state.read_json::<ReadOnlyCall>(&file)).await?;
        let Some(call) = stored.found() else { return Ok(None) };
        let undone = self.restore_boxes(&call.before.spec).await?;
        self.end_read_only().await.map(|()| undone)
    }

    async fn end_read_only(&self) -> Result<()> {
        let (state, file) = (self.state.clone(), read_only_file(self.lane));
        blocking(move || state.remove(&file)).await
    }
}

pub fn read_only_file(lane: Option<Lane>) -> String {
    lane.map_or_else(|| "read-only.json".into(), |lane| format!("read-only-{lane}.json"))
}

/// Sets `paths` aside, and restores them as they are in `snapshot`.
pub async fn undo(
    files: &Workspace,
    snapshot: Snapshot,
    paths: &[PathBuf],
    kind: AsideKind,
) -> Result<Option<String>> {
    if paths.is_empty() {
        return Ok(None);
    }
    let aside = files.undo(&snapshot, paths, kind).await?.name;
    Ok(Some(undone_sentence(paths, &aside)))
}

pub fn undone_sentence(paths: &[PathBuf], aside: &Path) -> String {
    let paths = listed(paths.iter().map(|path| path.display()), 10);
    format!("Changes to {paths} were undone, and are kept in {}.", aside.display())
}

fn boxes_sentence(reconciled: &Reconciled) -> Option<String> {
    let boxes = format!("the boxes of {}", listed(&reconciled.restored_checkboxes, 10));
    reconciled.aside.as_ref().map(|aside| undone_sentence(&[boxes.into()], aside))
}
