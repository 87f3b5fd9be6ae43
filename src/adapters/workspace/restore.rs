//! Writes a snapshot's files back, in the project or in a copy of it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::contents::{MAX_RESTORED_BYTES, not_kept};
use super::ignores::is_cache_name;
use super::outside::is_outside;
use super::store::SnapshotStore;
use super::tree::{Blob, FileNode, FileTree, ObjectId};
use crate::adapters::files::{self, Aside, AsideKind, retrying};
use crate::domain::error::Result;
use crate::domain::snapshot::Snapshot;

/// How much of the ignored files goes into a copy, counting each at least as one disk block.
const MAX_IGNORED_BYTES: u64 = 64 << 20;
const BLOCK_BYTES: u64 = 4096;

/// The paths that are to get each content.
type PathsByContent<'a> = BTreeMap<ObjectId, Vec<(PathBuf, &'a Blob)>>;

impl SnapshotStore {
    pub fn undo(
        &mut self,
        snapshot: Snapshot,
        paths: &[PathBuf],
        kind: &AsideKind,
    ) -> Result<Aside> {
        let (tree, root) = (self.tree_with(snapshot, paths)?, self.checkout.path().to_owned());
        let aside = Aside::create(&self.layout, kind)?;
        let undo = Undo { root: &root, aside: &aside, tree: &tree };
        let mut wanted = PathsByContent::new();
        for path in paths.iter().filter_map(|path| self.within(path)) {
            match tree.find(&path) {
                Some(FileNode::File(blob)) => wanted.entry(blob.id).or_default().push((path, blob)),
                Some(FileNode::Folder(_)) => undo.make_folders(&path)?,
                Some(_) if !is_outside(&path) => {}
                Some(_) | None => undo.remove(&path)?,
            }
        }
        let ids: Vec<ObjectId> = wanted.keys().copied().collect();
        self.fetch(ids, MAX_RESTORED_BYTES, &mut |id, content| {
            let paths = wanted.remove(&id).unwrap_or_default();
            paths.iter().try_for_each(|(path, blob)| undo.put_back(path, blob, content))
        })?;
        match wanted.values().flatten().next() {
            Some((path, _)) => Err(not_kept(path)),
            None => Ok(aside),
        }
    }

    pub fn export(&mut self, snapshot: Option<Snapshot>, destination: &Path) -> Result<()> {
        let (now, root) = (self.scan(snapshot)?, self.checkout.path().to_owned());
        let tree = snapshot.map_or_else(|| Ok(now.clone()), |snapshot| self.tree(snapshot))?;
        let (mut wanted, mut room) = (PathsByContent::new(), MAX_IGNORED_BYTES);
        retrying("create", destination, || fs::create_dir_all(destination))?;
        for (path, node) in tree.walk().filter(|(path, _)| !is_outside(path)) {
            let (from, to) = (root.join(&path), destination.join(&path));
            match (node, now.find(&path)) {
                (FileNode::Folder(_), _) => retrying("create", &to, || fs::create_dir_all(&to))?,
                (FileNode::File(blob), Some(FileNode::File(current)))
                    if blob.is_same_as(current) =>
                {
                    retrying("copy", &from, || copy(&from, &to))?;
                }
                (FileNode::File(blob), _) => wanted.entry(blob.id).or_default().push((to, blob)),
                _ => {}
            }
        }
        self.fetch(wanted.keys().copied(), MAX_RESTORED_BYTES, &mut |id, content| {
            wanted.get(&id).into_iter().flatten().try_for_each(|(to, blob)| {
                retrying("write", to, || match blob.is_symlink() {
                    true => symlink(OsStr::from_bytes(content), to),
                    false => fs::write(to, content).and_then(|()| set_mode(to, blob)),
                })
            })
        })?;
        // Tests may need generated code or local settings, of which no snapshot has a copy.
        for (path, _) in now.select(|node| matches!(node, FileNode::Ignored)) {
            let has_place = |folder: &Path| {
                folder == Path::new("") || matches!(tree.find(folder), Some(FileNode::Folder(_)))
            };
            if path.parent().is_some_and(has_place) {
                copy_ignored(&root.join(&path), &destination.join(&path), &mut room);
            }
        }
        Ok(())
    }
}

struct Undo<'a> {
    root: &'a Path,
    aside: &'a Aside,
    tree: &'a FileTree,
}

impl Undo<'_> {
    fn put_back(&self, path: &Path, blob: &Blob, content: &[u8]) -> Result<()> {
        self.make_folders(path.parent().unwrap_or(Path::new("")))?;
        let target = self.root.join(path);
        files::copy_or_move_aside(&target, &self.aside.join(path))?;
        if blob.is_symlink() {
            files::remove(&target)?;
            return retrying("write", &target, || symlink(OsStr::from_bytes(content), &target));
        }
        // Whoever changed the file may also have made it read-only.
        let _ = fs::set_permissions(&target, Permissions::from_mode(0o600));
        files::replace(&target, content)?;
        retrying("write", &target, || set_mode(&target, blob))
    }

    /// Makes each part of `path` a real folder, so that nothing is written through a symlink.
    fn make_folders(&self, path: &Path) -> Result<()> {
        for folder in top_down(path).filter(|folder| !self.is_folder(folder)) {
            let target = self.root.join(folder);
            self.move_aside(folder)?;
            retrying("create", &target, || fs::create_dir(&target))?;
        }
        Ok(())
    }

    /// Removes a new path, and the new folders that this leaves empty.
    fn remove(&self, path: &Path) -> Result<()> {
        let parent = path.parent().unwrap_or(Path::new(""));
        if top_down(parent).all(|folder| self.is_folder(folder)) {
            self.move_aside(path)?;
            for folder in top_down(parent).rev() {
                if self.tree.find(folder).is_some_and(|node| node.as_blob().is_none())
                    || fs::remove_dir(self.root.join(folder)).is_err()
                {
                    break;
                }
            }
        }
        Ok(())
    }

    fn move_aside(&self, path: &Path) -> Result<()> {
        let target = self.root.join(path);
        if self.is_folder(path) && fs::remove_dir(&target).is_ok() {
            return Ok(());
        }
        files::copy_or_move_aside(&target, &self.aside.join(path))?;
        files::remove(&target)
    }

    fn is_folder(&self, path: &Path) -> bool {
        fs::symlink_metadata(self.root.join(path)).is_ok_and(|found| found.is_dir())
    }
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`.
fn top_down(path: &Path) -> impl DoubleEndedIterator<Item = &Path> {
    let folders = path.ancestors().filter(|folder| *folder != Path::new(""));
    folders.collect::<Vec<_>>().into_iter().rev()
}

fn set_mode(path: &Path, blob: &Blob) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(blob.mode & 0o777))
}

/// A file that has just gone, or that we may not read, is left out.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    match fs::read_link(from) {
        Ok(target) => symlink(target, to),
        Err(_) if files::open_regular(from).is_err() => Ok(()),
        Err(_) => fs::copy(from, to).map(drop),
    }
}

fn copy_ignored(from: &Path, to: &Path, room: &mut u64) {
    let mut waiting = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = waiting.pop() {
        let Ok(metadata) = fs::symlink_metadata(&from) else { continue };
        let Some(left) = room.checked_sub(metadata.len().max(BLOCK_BYTES)) else { continue };
        *room = left;
        if fs::symlink_metadata(&to).is_ok() {
            continue;
        }
        if !metadata.is_dir() {
            let _ = copy(&from, &to);
        } else if fs::create_dir(&to).is_ok() {
            let names = fs::read_dir(&from).into_iter().flatten().flatten().map(|e| e.file_name());
            let names = names.filter(|name| name != ".git" && !is_cache_name(name));
            waiting.extend(names.map(|name| (from.join(&name), to.join(&name))));
        }
    }
}
