//! Keeps a task's unfinished work in a commit that is on no branch.
//!
//! The commit's parent has the files as they were before the task, so that its diff is the work.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::contents::{MAX_RESTORED_BYTES, read_from_disk};
use super::names::{native, portable};
use super::store::SnapshotStore;
use crate::adapters::blocking;
use crate::adapters::files::{self, Aside, AsideKind};
use crate::adapters::git::FileVersion;
use crate::domain::change::is_env_file;
use crate::domain::error::Result;
use crate::domain::id::Revision;
use crate::domain::snapshot::Snapshot;
use crate::domain::text::listed;

impl Workspace {
    /// Has the ref `name` keep what has changed in `paths` since `before`, and gives the paths that
    /// it has. A repeat leaves the ref alone, since the files may be half undone by then.
    pub async fn keep_work(
        &self,
        name: Revision,
        before: Snapshot,
        paths: Vec<PathBuf>,
        message: String,
    ) -> Result<Vec<PathBuf>> {
        self.with(move |store| store.keep_work(&name, before, &paths, &message)).await
    }

    /// The first few of `paths` that a task would commit, but [`Self::keep_work`] cannot keep.
    pub async fn beyond_keeping(&self, paths: BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
        const MAX_NAMED: usize = 10;
        self.with(move |store| {
            let Some(repository) = &store.repository else { return Ok(Vec::new()) };
            let is_beyond = |path: &Path| {
                let size = store.checkout.join(path).symlink_metadata().map_or(0, |it| it.len());
                repository.nested_root(path).is_some()
                    || is_env_file(path) && repository.listing().paths.contains(path)
                    || size > MAX_RESTORED_BYTES
            };
            Ok(paths.into_iter().filter(|it| is_beyond(&native(it))).take(MAX_NAMED).collect())
        })
        .await
    }

    pub async fn has_work(&self, name: Revision) -> Result<bool> {
        let Some(git) = self.git.clone() else { return Ok(false) };
        blocking(move || Ok(git.commit_of(&name.to_string())?.is_some())).await
    }

    /// Copies aside those of `paths` that are there, and says in a sentence where they are.
    pub async fn copy_aside(
        &self,
        mut paths: Vec<PathBuf>,
        kind: AsideKind,
    ) -> Result<Option<String>> {
        self.with(move |store| {
            paths.retain(|path| store.checkout.join(native(path)).symlink_metadata().is_ok());
            if paths.is_empty() {
                return Ok(None);
            }
            let aside = Aside::create(&store.layout, &kind)?;
            for path in paths.iter().map(|path| native(path)) {
                files::copy_or_move_aside(&store.checkout.join(&path), &aside.join(&path))?;
            }
            let (paths, aside) =
                (listed(paths.iter().map(|it| it.display()), 10), aside.name.display());
            Ok(Some(format!(
                "Its changes to {paths} cannot leave its lane, and are kept in {aside}."
            )))
        })
        .await
    }
}

impl SnapshotStore {
    fn keep_work(
        &mut self,
        name: &Revision,
        before: Snapshot,
        paths: &[PathBuf],
        message: &str,
    ) -> Result<Vec<PathBuf>> {
        let Some(repository) = &self.repository else { return Ok(Vec::new()) };
        let (git, prefix) = (repository.git.at(&repository.top), repository.prefix.clone());
        if git.commit_of(&name.to_string())?.is_some() {
            let kept = git.changes_in(name)?.into_iter();
            return Ok(kept.map(|(path, ..)| portable(&repository.project_path(&path))).collect());
        }
        // The others are only in the folder where they are set aside.
        let is_for_git =
            |path: &PathBuf| !is_env_file(path) && repository.nested_root(path).is_none();
        let paths: Vec<PathBuf> =
            paths.iter().map(|path| native(path)).filter(is_for_git).collect();
        let tree = self.tree_with(before, &paths)?;
        let old_blob = |path: &PathBuf| tree.find(path)?.as_blob();
        let mut old_contents = HashMap::new();
        self.fetch(
            paths.iter().filter_map(old_blob).map(|it| it.id),
            MAX_RESTORED_BYTES,
            &mut |id, content| {
                old_contents.insert(id, content.to_vec());
                Ok(())
            },
        )?;
        let (mut old, mut new, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for path in &paths {
            let was = old_blob(path)
                .map(|it| Some(FileVersion::new(it.mode, old_contents.get(&it.id)?.clone())));
            // A file that is too large to read must not pass for one that is absent.
            let (Some(was), Some(is)) =
                (was.map_or(Some(None), |it| it.map(Some)), on_disk(&self.checkout.join(path)))
            else {
                continue;
            };
            let from_top = files::normalized(&prefix.join(path));
            if was != is {
                old.push((from_top.clone(), was));
                new.push((from_top, is));
                kept.push(portable(path));
            }
        }
        if new.is_empty() {
            return Ok(kept);
        }
        let commits = [("Before the work", old), (message, new)];
        git.commit_files(name, self.head()?, commits)?;
        files::boundary("work:kept");
        Ok(kept)
    }
}

/// The file if there is one; `None` if it cannot be read.
pub(super) fn on_disk(file: &Path) -> Option<Option<FileVersion>> {
    let Some(found) = file.symlink_metadata().ok().filter(|it| !it.is_dir()) else {
        return Some(None);
    };
    Some(Some(FileVersion::new(
        found.permissions().mode(),
        read_from_disk(file, MAX_RESTORED_BYTES)?,
    )))
}
