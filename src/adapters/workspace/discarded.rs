//! Puts back the uncommitted files that an agent's `git clean`, `reset --hard` or `stash` destroyed.
//!
//! A snapshot has most of them. Ignored and large ones are held by hard links during the call,
//! which works because git replaces or removes a file and never writes into it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::contents::MAX_RESTORED_BYTES;
use super::ignores::is_cache_name;
use super::names::{native, portable};
use super::outside::is_outside;
use super::store::SnapshotStore;
use super::tree::FileNode;
use crate::adapters::files::{self, Aside, AsideKind};
use crate::domain::change::ChangeKind;
use crate::domain::error::Result;
use crate::domain::snapshot::Snapshot;

const LINKS: &str = "held";
const MAX_LINKS: usize = 2_000;

impl SnapshotStore {
    /// Holds on to the files of which `snapshot` has no copy.
    pub fn hold_files(&mut self, snapshot: Snapshot) -> Result<()> {
        self.release_files();
        let Some(links) = self.links() else { return Ok(()) };
        let (tree, root) = (self.tree(snapshot)?, self.checkout.path().to_owned());
        let not_kept = self.pack()?.not_kept();
        let is_uncopied = |node: &FileNode| match node {
            FileNode::File(blob) => not_kept.contains(&blob.id),
            node => matches!(node, FileNode::Ignored),
        };
        let mut tops: Vec<_> = tree.select(is_uncopied).map(|it| it.0).collect();
        // A folder of build output must not crowd out a `.env`.
        tops.sort_by_cached_key(|path| root.join(path).is_dir());
        let files = tops.iter().filter(|it| !is_outside(it)).flat_map(|top| files_in(&root, top));
        for path in files.take(MAX_LINKS) {
            let link = links.join(&path);
            let _ = files::with_parents(&link, || fs::hard_link(root.join(&path), &link));
        }
        Ok(())
    }

    pub fn release_files(&self) {
        self.links().into_iter().for_each(|links| drop(fs::remove_dir_all(links)));
    }

    /// Restores the held files that are gone, and gives their paths.
    pub fn restore_held(&self) -> Result<Vec<PathBuf>> {
        let mut restored = Vec::new();
        for path in self.links().iter().flat_map(|links| files_in(links, Path::new(""))) {
            if self.checkout.join(&path).symlink_metadata().is_err() && self.link_back(&path)? {
                restored.push(portable(&path));
            }
        }
        Ok(restored)
    }

    /// Restores the files that have changed since `snapshot`, and are now as the last commit has
    /// them: what they held before was uncommitted. Gives their paths.
    pub fn restore_discarded(
        &mut self,
        snapshot: Snapshot,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let changes = self.changes(snapshot)?;
        let Some(repository) = &mut self.repository else { return Ok(Vec::new()) };
        repository.refresh()?;
        let dirty: HashSet<_> =
            repository.status(&["--untracked-files=all"])?.into_iter().collect();
        let is_discarded = |path: &Path, kind| {
            let is_tracked = repository.listing().paths.contains(path) || is_outside(path);
            !dirty.contains(path)
                && repository.nested_root(path).is_none()
                && (kind == ChangeKind::Deleted || is_tracked && kind != ChangeKind::FolderAdded)
        };
        let wanted = changes.into_iter().filter(|change| is_wanted(&change.path));
        let paths: Vec<_> = wanted
            .map(|it| (native(&it.path), it.kind))
            .filter(|(path, kind)| is_discarded(path, *kind))
            .map(|it| it.0)
            .collect();
        let tree = self.tree_with(snapshot, &paths)?;
        let (mut restored, mut from_snapshot) = (Vec::new(), Vec::new());
        for path in paths {
            let blob = tree.find(&path).and_then(FileNode::as_blob);
            if !blob.is_some_and(|blob| self.pack().is_ok_and(|pack| pack.is_not_kept(blob.id))) {
                from_snapshot.push(path);
            } else if self.link_back(&path)? {
                restored.push(path);
            }
        }
        if !from_snapshot.is_empty() {
            self.undo(snapshot, &from_snapshot, &AsideKind::Committed)?;
        }
        Ok(restored.iter().chain(&from_snapshot).map(|path| portable(path)).collect())
    }

    /// Sets aside what the files that have changed since `snapshot` held then, if git has no copy.
    pub fn keep_overwritten(
        &mut self,
        snapshot: Snapshot,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Option<(Vec<PathBuf>, Aside)>> {
        let (tree, changes) = (self.tree(snapshot)?, self.changes(snapshot)?);
        let paths = changes.into_iter().map(|change| change.path).filter(|path| is_wanted(path));
        let mut blobs: Vec<_> = paths
            .filter_map(|path| Some((tree.find(&native(&path))?.as_blob()?.id, path)))
            .collect();
        let ids = blobs.iter().map(|(id, _)| *id).collect();
        let missing =
            self.repository.as_ref().map(|it| it.missing(ids)).transpose()?.unwrap_or_default();
        let pack = self.pack()?;
        blobs.retain(|(id, _)| missing.contains(id) && pack.holds(*id));
        if blobs.is_empty() {
            return Ok(None);
        }
        let aside = Aside::create(&self.layout, &AsideKind::Overwritten)?;
        self.fetch(blobs.iter().map(|(id, _)| *id), MAX_RESTORED_BYTES, &mut |id, content| {
            let mut paths = blobs.iter().filter(|(own, _)| *own == id);
            paths.try_for_each(|(_, path)| files::replace(&aside.join(native(path)), content))
        })?;
        Ok(Some((blobs.into_iter().map(|(_, path)| path).collect(), aside)))
    }

    fn link_back(&self, path: &Path) -> Result<bool> {
        let link = self.links().map(|links| links.join(path));
        let Some(link) = link.filter(|link| link.symlink_metadata().is_ok()) else {
            return Ok(false);
        };
        let file = self.checkout.join(path);
        files::retrying("restore", &file, || {
            files::with_parents(&file, || fs::rename(&link, &file))
        })?;
        Ok(true)
    }

    fn links(&self) -> Option<PathBuf> {
        self.repository.as_ref().map(|repository| repository.own_path(LINKS))
    }
}

/// The files at or below `top`, from `root`, without tools' caches.
fn files_in(root: &Path, top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let (root, start) = (root.to_owned(), root.join(top));
    let is_folder = start.symlink_metadata().is_ok_and(|found| found.is_dir());
    let mut walk = WalkBuilder::new(&start);
    walk.standard_filters(false).filter_entry(|entry| !is_cache_name(entry.file_name()));
    let below = is_folder.then(|| walk.build()).into_iter().flatten().flatten();
    let below = below.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let paths = (!is_folder).then_some(start).into_iter().chain(below.map(|it| it.into_path()));
    paths.filter_map(move |path| Some(path.strip_prefix(&root).ok()?.to_owned()))
}
