//! Carries a spec from the user's checkout into a worktree, and later the user's edits to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::read::read_source;
use crate::adapters::files::{self, Aside, AsideKind};
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::adapters::worktree::Worktree;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::memory::fingerprint;
use crate::domain::settings::MarkerStyle;
use crate::domain::spec::{MAX_FILE_BYTES, Merged, SpecLocation, SpecSource, Versions};

const MAX_FILES: usize = 200;

/// The text of each of the user's files when it was last carried over.
pub type CarriedTexts = BTreeMap<PathBuf, String>;

/// One spec on its way into a worktree.
#[derive(Debug, Clone)]
pub struct Carry {
    pub location: SpecLocation,
    pub worktree: Worktree,
    /// The spec's files where the user's branch and the run's part. They stand in for the texts
    /// that were last carried over, until there are any.
    pub common: CarriedTexts,
}

/// Every file that belongs to the spec: those that we read, and the others in its folder.
pub fn all_files(checkout: &CheckoutDir, source: &SpecSource) -> BTreeSet<PathBuf> {
    let walk = |folder: &Path| {
        WalkBuilder::new(checkout.join(folder))
            .standard_filters(false)
            .hidden(true)
            .sort_by_file_name(Ord::cmp)
            .build()
    };
    let in_folder = source.location.folder().into_iter().flat_map(walk).flatten();
    let is_small = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE_BYTES as u64)
    };
    let others = in_folder.map(|entry| entry.into_path()).filter(is_small).take(MAX_FILES);
    let others = others.map(|path| checkout.relative(&path).to_owned());
    source.files().map(|file| file.path.clone()).chain(others).collect()
}

impl Carry {
    /// Returns what the user should know, in sentences. Safe to repeat.
    pub fn apply(&self, layout: &Layout, style: MarkerStyle) -> Result<Vec<String>> {
        let (user, run) = (layout.main_checkout(), self.worktree.dir());
        let source = match read_source(&user, &self.location) {
            // The user may be on a branch that does not have the spec.
            Err(error) if error.code == ErrorCode::NotFound => return Ok(Vec::new()),
            source => source?,
        };
        let record = self.worktree.own_file(&format!(
            "spec-{}.json",
            fingerprint(&self.location.tasks_file.to_string_lossy())
        ));
        let stored = files::read(&record)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut carried: CarriedTexts = stored.unwrap_or_else(|| self.common.clone());
        let mut paths = all_files(&user, &source);
        paths.extend(carried.keys().cloned());
        let mut notices = Vec::new();
        for path in paths.into_iter().filter(|path| path.is_relative()) {
            let (target, base) = (run.join(&path), carried.remove(&path));
            let (users, runs) = (files::read(&user.join(&path))?, files::read(&target)?);
            let Some(users) = users else {
                if runs.as_deref() == base.as_deref().map(str::as_bytes) {
                    files::remove(&target)?;
                }
                continue;
            };
            let text = String::from_utf8(users.clone()).ok();
            let merged = match (text.as_deref(), runs.as_deref().map(String::from_utf8_lossy)) {
                (Some(user), Some(run)) if Some(user) == base.as_deref() || user == run => None,
                (Some(user), Some(run)) => {
                    let versions =
                        Versions { base: base.as_deref().unwrap_or(user), user, run: &run };
                    Some(if path == source.tasks.path {
                        versions.merge_tasks(&source, style)
                    } else {
                        versions.merge()
                    })
                }
                _ => files::replace(&target, &users).map(|()| None)?,
            };
            if let Some(Merged { text, has_lost_edits }) = merged {
                if let Some(runs) = runs.filter(|_| has_lost_edits) {
                    let aside = Aside::holding(layout, &AsideKind::Spec, &path, &runs)?.name;
                    notices.push(format!(
                        "Your edits to {} replace the run's corrections, which are kept in {}",
                        path.display(),
                        aside.display()
                    ));
                }
                files::replace(&target, text.as_bytes())?;
            }
            carried.extend(text.map(|text| (path, text)));
        }
        let json = serde_json::to_vec(&carried)
            .map_err(|cause| Error::unexpected("encode the spec", cause))?;
        files::replace(&record, &json).map(|()| notices)
    }
}
