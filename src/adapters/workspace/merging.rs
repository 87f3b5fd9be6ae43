//! Makes the changes of a commit with a task's work in files that may have changed since.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::Workspace;
use super::kept_work::on_disk;
use super::names::{native, portable};
use super::repository::Repository;
use crate::adapters::files::{self, retrying};
use crate::adapters::git::FileVersion;
use crate::domain::change::{declares_dependencies, is_lockfile};
use crate::domain::error::Result;
use crate::domain::id::Revision;
use crate::domain::job::{OnConflict, Restored};
use crate::domain::managed::ManagedFiles;

#[derive(Debug, Default)]
pub struct MergedWork {
    pub restored: Restored,
    /// The lock files that both sides have changed. They are as they were, to be regenerated.
    pub outdated: Vec<PathBuf>,
    /// The new files that were left out, since git would now ignore them.
    pub ignored: Vec<PathBuf>,
}

/// What becomes of a lock file that both sides have changed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lockfiles {
    Merge,
    Leave,
}

impl Workspace {
    /// Makes the changes of `work` in the files, merged with what has changed there since.
    pub async fn restore_work(
        &self,
        work: Revision,
        managed: ManagedFiles,
        on_conflict: OnConflict,
    ) -> Result<Restored> {
        self.with_repository(move |repository| {
            Ok(repository.apply_work(&work, &managed, on_conflict, Lockfiles::Merge)?.0.restored)
        })
        .await
    }

    /// As [`Self::restore_work`], for work that no agent may see again before it is committed.
    pub async fn merge_work(
        &self,
        work: Revision,
        managed: ManagedFiles,
        on_conflict: OnConflict,
    ) -> Result<MergedWork> {
        self.with_repository(move |repository| {
            let (mut merged, created) =
                repository.apply_work(&work, &managed, on_conflict, Lockfiles::Leave)?;
            let Restored { paths, conflicts } = &mut merged.restored;
            // Only a manifest can say what the work needs of a lock file.
            if !paths.iter().chain(&*conflicts).any(|path| declares_dependencies(path)) {
                conflicts.append(&mut merged.outdated);
            }
            let ignored =
                repository.ignored(&created.iter().map(|it| native(it)).collect::<Vec<_>>())?;
            merged.ignored = paths.extract_if(.., |path| ignored.contains(&native(path))).collect();
            for path in &ignored {
                repository.write(&repository.git.root.join(path), None)?;
            }
            Ok(merged)
        })
        .await
    }
}

impl Repository {
    /// Also gives the files that it has created.
    fn apply_work(
        &self,
        work: &Revision,
        managed: &ManagedFiles,
        on_conflict: OnConflict,
        lockfiles: Lockfiles,
    ) -> Result<(MergedWork, Vec<PathBuf>)> {
        let mut changes = self.git.at(&self.top).changes_in(work)?;
        // Removals come first, since a file may take the place of a folder, or the reverse.
        changes.sort_by_key(|(.., after)| after.is_some());
        let (mut merged, mut writes, mut removed) =
            (MergedWork::default(), Vec::new(), HashSet::new());
        for (path, before, after) in changes {
            let (file, shown) = (self.top.join(&path), portable(&self.project_path(&path)));
            if managed.is_never_work(&shown) {
                continue;
            }
            let now = on_disk(&file).filter(|_| after.is_none() || has_room_for(&file, &removed));
            let Some(now) = now else {
                merged.restored.conflicts.push(shown);
                continue;
            };
            let (before, after) = FileVersion::in_line_ends_of(now.as_ref(), before, after);
            if lockfiles == Lockfiles::Leave && is_lockfile(&shown) && now != before && now != after
            {
                merged.outdated.push(shown);
                continue;
            }
            let was_there = now.is_some();
            match FileVersion::merge(before, now, after) {
                Some(version) => {
                    removed.extend(version.is_none().then(|| file.clone()));
                    writes.push((file, shown, version, was_there));
                }
                None => merged.restored.conflicts.push(shown),
            }
        }
        let mut created = Vec::new();
        if merged.restored.conflicts.is_empty() || on_conflict == OnConflict::RestoreTheRest {
            for (file, shown, version, was_there) in writes {
                created.extend((version.is_some() && !was_there).then(|| shown.clone()));
                if was_there || version.is_some() {
                    self.write(&file, version)?;
                }
                merged.restored.paths.push(shown);
            }
        }
        Ok((merged, created))
    }

    /// As git does, it removes a folder with its last file.
    fn write(&self, file: &Path, version: Option<FileVersion>) -> Result<()> {
        if file.is_symlink() || version.as_ref().is_none_or(FileVersion::is_symlink) {
            files::remove(file)?;
        }
        let Some(version) = version else {
            let folders = file.ancestors().skip(1).take_while(|it| !self.git.root.starts_with(it));
            let _ = folders.take_while(|it| it.starts_with(&self.top)).try_for_each(fs::remove_dir);
            return Ok(());
        };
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
}

/// Whether no file is above `file` and no folder in its place, once those `removed` are gone.
fn has_room_for(file: &Path, removed: &HashSet<PathBuf>) -> bool {
    let is_file = |path: &Path| path.is_file() || path.is_symlink();
    let goes = |path: &Path| removed.iter().any(|it| it.starts_with(path));
    let mut inside = WalkBuilder::new(file).standard_filters(false).build().flatten();
    file.ancestors().skip(1).all(|it| !is_file(it) || removed.contains(it))
        && (is_file(file) || inside.all(|entry| goes(entry.path())))
}
