//! Keeps a task's unfinished work in a commit that is on no branch, and brings it back.
//!
//! The commit's parent has the files as they were before the task, so that its diff is the work.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::Workspace;
use super::contents::{MAX_RESTORED_BYTES, read_from_disk};
use super::names::{native, portable};
use super::repository::Repository;
use super::store::SnapshotStore;
use crate::adapters::blocking;
use crate::adapters::files::{self, Aside, AsideKind, retrying};
use crate::adapters::git::FileVersion;
use crate::domain::change::{declares_dependencies, is_env_file, is_lockfile};
use crate::domain::error::Result;
use crate::domain::id::Revision;
use crate::domain::job::{OnConflict, Restored};
use crate::domain::managed::ManagedFiles;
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

    pub async fn has_work(&self, name: Revision) -> Result<bool> {
        let Some(git) = self.git.clone() else { return Ok(false) };
        blocking(move || Ok(git.commit_of(&name.to_string())?.is_some())).await
    }

    /// Makes the changes of `work` in the files, merged with what has changed there since.
    pub async fn restore_work(
        &self,
        work: Revision,
        managed: ManagedFiles,
        on_conflict: OnConflict,
    ) -> Result<Restored> {
        self.with_repository(move |repository| {
            repository.restore_work(&work, &managed, on_conflict, |_| false)
        })
        .await
    }

    /// As [`Self::restore_work`], but a lock file that both sides have changed is not merged. It
    /// is given back to be regenerated, or is a conflict if no manifest says what the work needs.
    pub async fn merge_work(
        &self,
        work: Revision,
        managed: ManagedFiles,
        on_conflict: OnConflict,
    ) -> Result<(Restored, Vec<PathBuf>)> {
        self.with_repository(move |repository| {
            let mut outdated = Vec::new();
            let mut restored = repository.restore_work(&work, &managed, on_conflict, |path| {
                outdated.extend(is_lockfile(path).then(|| path.to_owned()));
                is_lockfile(path)
            })?;
            if !restored.paths.iter().chain(&restored.conflicts).any(|it| declares_dependencies(it))
            {
                restored.conflicts.append(&mut outdated);
            }
            Ok((restored, outdated))
        })
        .await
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

impl Repository {
    /// `is_left` is asked about each file that both sides have changed.
    fn restore_work(
        &self,
        work: &Revision,
        managed: &ManagedFiles,
        on_conflict: OnConflict,
        mut is_left: impl FnMut(&Path) -> bool,
    ) -> Result<Restored> {
        let git = self.git.at(&self.top);
        let (mut restored, mut merged) = (Restored::default(), Vec::new());
        for (path, before, after) in git.changes_in(work)? {
            let (file, shown) = (self.top.join(&path), portable(&self.project_path(&path)));
            if managed.is_never_work(&shown) {
                continue;
            }
            let is_in_a_file = file.ancestors().skip(1).any(|it| it.is_file() || it.is_symlink());
            let now = on_disk(&file).filter(|_| !file.is_dir() && !is_in_a_file);
            if now.as_ref().is_some_and(|now| *now != before && *now != after) && is_left(&shown) {
                continue;
            }
            match now.and_then(|now| FileVersion::merge(before, now, after)) {
                Some(version) => merged.push((file, shown, version)),
                None => restored.conflicts.push(shown),
            }
        }
        if restored.conflicts.is_empty() || on_conflict == OnConflict::RestoreTheRest {
            for (file, shown, version) in merged {
                write(&file, version)?;
                restored.paths.push(shown);
            }
        }
        Ok(restored)
    }
}

/// The file if there is one; `None` if it cannot be read.
fn on_disk(file: &Path) -> Option<Option<FileVersion>> {
    let Some(found) = file.symlink_metadata().ok().filter(|it| !it.is_dir()) else {
        return Some(None);
    };
    Some(Some(FileVersion::new(
        found.permissions().mode(),
        read_from_disk(file, MAX_RESTORED_BYTES)?,
    )))
}

fn write(file: &Path, version: Option<FileVersion>) -> Result<()> {
    if file.is_symlink() || version.as_ref().is_none_or(FileVersion::is_symlink) {
        files::remove(file)?;
    }
    let Some(version) = version else { return Ok(()) };
    if version.is_symlink() {
        let target = OsStr::from_bytes(&version.content);
        return retrying("write", file, || files::with_parents(file, || symlink(target, file)));
    }
    files::replace(file, &version.content)?;
    retrying("write", file, || {
        let mode = file.metadata()?.permissions().mode() & 0o666;
        let may_run = if version.is_executable() { (mode & 0o444) >> 2 } else { 0 };
        fs::set_permissions(file, Permissions::from_mode(mode | may_run))
    })
}
