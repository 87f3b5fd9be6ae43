//! Carries a spec from the user's checkout into a worktree, and later the user's edits to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde::{Deserialize, Serialize};

use super::read::read_source;
use super::write::write;
use crate::adapters::files::{self, Aside, AsideKind};
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::memory::fingerprint;
use crate::domain::secrets::find_credential;
use crate::domain::spec::{
    MAX_FILE_BYTES, Merged, PROGRESS_DIR, ProjectFiles, SpecLocation, SpecSource, Versions,
};

const MAX_FILES: usize = 200;

pub type Texts = BTreeMap<PathBuf, String>;

/// One spec on its way into a worktree.
#[derive(Debug, Clone)]
pub struct Carry {
    pub location: SpecLocation,
    pub worktree: CheckoutDir,
    /// The spec's files where the user's branch and the run's part. They stand in for the texts
    /// that were last carried over, until there are any.
    pub common: Texts,
}

/// What was last carried over of one spec.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CarryRecord {
    worktree: PathBuf,
    /// The user's files as they were then.
    users: Texts,
    /// The worktree's as `clean` found them. If git ignores the spec, only these have its ticks.
    kept: Texts,
}

/// Every file that belongs to the spec: those that we read, and the others in its folder. No gate
/// sees those, so one that holds a credential is left out.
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
    let is_safe = |path: &PathBuf| {
        std::fs::read(path).is_ok_and(|it| find_credential(&String::from_utf8_lossy(&it)).is_none())
    };
    let others = in_folder.map(|entry| entry.into_path()).filter(is_small).take(MAX_FILES);
    let others = others.filter(is_safe).map(|path| checkout.relative(&path).to_owned());
    source.files().map(|file| file.path.clone()).chain(others).collect()
}

impl Carry {
    /// Returns what the user should know, in sentences. Safe to repeat.
    pub fn apply(&self, layout: &Layout) -> Result<Vec<String>> {
        let (user, tasks_file) = (layout.main_checkout(), &self.location.tasks_file);
        let source = match read_source(&user, &self.location) {
            // The user may be on a branch that does not have the spec.
            Err(error) if error.code == ErrorCode::NotFound => return Ok(Vec::new()),
            source => source?,
        };
        let record = CarryRecord::read(layout, tasks_file, &self.worktree)?;
        let CarryRecord { mut users, kept, .. } = record.unwrap_or_default();
        let mut bases = self.common.clone();
        bases.extend(users.clone());
        for (path, text) in kept.iter().filter(|(path, _)| !self.worktree.join(path).exists()) {
            write(&self.worktree, path, Some(text.as_bytes()))?;
        }
        let mut paths = all_files(&user, &source);
        paths.extend(bases.keys().filter(|path| !user.join(path).exists()).cloned());
        let mut notices = Vec::new();
        for path in paths.into_iter().filter(|path| path.is_relative()) {
            let merge = |versions: Versions<'_>| versions.merge(&source, &path);
            let content = files::read(&user.join(&path))?;
            users.remove(&path);
            notices.extend(self.carry_file(
                layout,
                &path,
                content.as_deref(),
                bases.get(&path),
                merge,
            )?);
            users
                .extend(content.and_then(|it| String::from_utf8(it).ok()).map(|text| (path, text)));
        }
        let record =
            CarryRecord { worktree: self.worktree.path().into(), users, kept: Texts::new() };
        record.write(layout, tasks_file).map(|()| notices)
    }

    /// `content` is the user's, and `base` what that was before.
    fn carry_file(
        &self,
        layout: &Layout,
        path: &Path,
        content: Option<&[u8]>,
        base: Option<&String>,
        merge: impl Fn(Versions<'_>) -> Merged,
    ) -> Result<Option<String>> {
        let (target, base_bytes) = (self.worktree.join(path), base.map(String::as_bytes));
        let runs = files::read(&target)?;
        let (content, runs) = match (content, runs.as_deref()) {
            (None, runs) if runs == base_bytes => return files::remove(&target).map(|()| None),
            (None, _) => return Ok(None),
            (Some(content), None) => {
                return write(&self.worktree, path, Some(content)).map(|()| None);
            }
            (Some(content), Some(runs)) if content == runs || Some(content) == base_bytes => {
                return Ok(None);
            }
            (Some(content), Some(runs)) => (content, runs),
        };
        let (Ok(user), Ok(run)) = (str::from_utf8(content), str::from_utf8(runs)) else {
            return files::replace(&target, content).map(|()| None);
        };
        let Merged { text, has_lost_edits } =
            merge(Versions { base: base.map_or("", String::as_str), user, run });
        let aside = has_lost_edits.then(|| Aside::holding(layout, &AsideKind::Spec, path, runs));
        let notice = aside.transpose()?.map(|aside| {
            let (path, aside) = (path.display(), aside.name.display());
            format!("Your {path} replaces the one on the branch, which is kept in {aside}")
        });
        files::replace(&target, text.as_bytes()).map(|()| notice)
    }
}

impl CarryRecord {
    /// Saves the spec of a worktree that is about to be removed.
    pub fn keep(layout: &Layout, tasks_file: &Path, worktree: &CheckoutDir) -> Result<()> {
        let Some(mut record) = Self::read(layout, tasks_file, worktree)? else { return Ok(()) };
        let progress = worktree.below(Path::new(PROGRESS_DIR), 1);
        for path in record.users.keys().chain(&progress) {
            let text = files::read(&worktree.join(path))?.and_then(|it| String::from_utf8(it).ok());
            record.kept.extend(text.map(|text| (path.clone(), text)));
        }
        record.write(layout, tasks_file)
    }

    /// Whether [`Self::keep`] has saved this worktree's spec.
    pub fn is_kept(layout: &Layout, tasks_file: &Path, worktree: &CheckoutDir) -> Result<bool> {
        Ok(Self::read(layout, tasks_file, worktree)?.is_some_and(|it| !it.kept.is_empty()))
    }

    /// For a worktree whose files no longer come from what was carried over.
    pub fn forget(layout: &Layout, tasks_file: &Path) -> Result<()> {
        files::remove(&Self::file(layout, tasks_file))
    }

    /// Forgets the files that git has just given new content.
    pub fn forget_files(
        layout: &Layout,
        tasks_file: &Path,
        worktree: &CheckoutDir,
        is_tracked: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let Some(mut record) = Self::read(layout, tasks_file, worktree)? else { return Ok(()) };
        record.users.retain(|path, _| !is_tracked(path));
        record.write(layout, tasks_file)
    }

    fn read(layout: &Layout, tasks_file: &Path, worktree: &CheckoutDir) -> Result<Option<Self>> {
        let bytes = files::read(&Self::file(layout, tasks_file))?;
        let record = bytes.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        Ok(record.filter(|it| it.worktree == worktree.path()))
    }

    fn write(&self, layout: &Layout, tasks_file: &Path) -> Result<()> {
        let json = serde_json::to_vec(self)
            .map_err(|cause| Error::unexpected("encode the spec", cause))?;
        files::replace(&Self::file(layout, tasks_file), &json)
    }

    fn file(layout: &Layout, tasks_file: &Path) -> PathBuf {
        let name = format!("carried-{}.json", fingerprint(&tasks_file.to_string_lossy()));
        layout.state_dir().join(name)
    }
}
