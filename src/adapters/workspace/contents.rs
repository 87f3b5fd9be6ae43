//! The bytes of files, as a snapshot has them and as they are now.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use super::names::native;
use super::store::{SnapshotStore, lost};
use super::tree::{FileNode, ObjectId};
use crate::adapters::files;
use crate::domain::change::{Change, ChangeKind, FileDiff};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::snapshot::Snapshot;

const MAX_TEXT_BYTES: u64 = 1 << 20;
/// For each side of all the diffs of one call.
const MAX_TOTAL_TEXT_BYTES: usize = 8 << 20;
pub const MAX_RESTORED_BYTES: u64 = 64 << 20;

impl SnapshotStore {
    pub fn diffs(&mut self, snapshot: Snapshot, changes: Vec<Change>) -> Result<Vec<FileDiff>> {
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let tree = self.tree_with(snapshot, &paths)?;
        let old_id = |change: &Change| Some(tree.find(&native(&change.path))?.as_blob()?.id);
        let (mut old_texts, mut room) = (HashMap::new(), MAX_TOTAL_TEXT_BYTES);
        self.fetch(changes.iter().filter_map(old_id), MAX_TEXT_BYTES, &mut |id, content| {
            old_texts.extend(as_text(content, &mut room).map(|text| (id, text)));
            Ok(())
        })?;
        let mut diffs: Vec<FileDiff> = changes
            .into_iter()
            .map(|change| {
                let before = old_id(&change).and_then(|id| old_texts.get(&id).cloned());
                FileDiff { path: change.path, kind: change.kind, before, after: None }
            })
            .collect();

        // Files that existed come first, so that a flood of new ones cannot crowd out an edit.
        let (edited, new): (Vec<_>, Vec<_>) = diffs.iter_mut().partition(|d| d.before.is_some());
        let (root, mut room) = (self.checkout.path(), MAX_TOTAL_TEXT_BYTES);
        for diff in edited.into_iter().chain(new) {
            diff.after = self
                .within(&native(&diff.path))
                .filter(|_| diff.kind != ChangeKind::Deleted)
                .and_then(|path| read_from_disk(&root.join(path), MAX_TEXT_BYTES))
                .and_then(|content| as_text(&content, &mut room));
        }
        Ok(diffs)
    }

    pub fn read(&mut self, snapshot: Snapshot, path: &Path) -> Result<Option<Vec<u8>>> {
        let tree = self.tree_with(snapshot, &[path.to_owned()])?;
        let found = self.within(path).and_then(|path| tree.find(&path));
        let Some(FileNode::File(blob)) = found else { return Ok(None) };
        let mut found = None;
        self.fetch([blob.id], MAX_RESTORED_BYTES, &mut |_, content| {
            found = Some(content.to_vec());
            Ok(())
        })?;
        found.map(Some).ok_or_else(|| not_kept(path))
    }

    /// Hands each content to `take`, but for those that were too large to keep or pass `limit`.
    pub fn fetch(
        &mut self,
        ids: impl IntoIterator<Item = ObjectId>,
        limit: u64,
        take: &mut dyn FnMut(ObjectId, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let pack = self.pack()?;
        let mut in_git = Vec::new();
        for id in ids.into_iter().collect::<BTreeSet<_>>() {
            match pack.get(id) {
                Some(content) if content.len() as u64 <= limit => take(id, &content)?,
                None if !pack.is_not_kept(id) => in_git.push(id),
                _ => {}
            }
        }
        match &self.repository {
            _ if in_git.is_empty() => Ok(()),
            Some(repository) => repository.read_blobs(&in_git, limit, take),
            None => Err(lost("a file's content")),
        }
    }
}

/// A file's content or a symlink's target; `None` if it is too large, gone or unreadable.
pub fn read_from_disk(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let metadata = fs::symlink_metadata(path).ok().filter(|found| found.len() <= limit)?;
    if metadata.is_symlink() {
        return Some(fs::read_link(path).ok()?.into_os_string().into_vec());
    }
    let mut content = Vec::with_capacity(metadata.len() as usize);
    files::open_regular(path).ok()?.take(limit).read_to_end(&mut content).ok()?;
    Some(content)
}

pub fn not_kept(path: &Path) -> Error {
    Error::new(
        ErrorCode::Io,
        format!("{} was too large or unreadable, so no copy of it was kept", path.display()),
        "Put the file back yourself, then run the command again.",
    )
}

/// Like git, takes a NUL near the start for the sign of a binary file.
fn as_text(content: &[u8], room: &mut usize) -> Option<Arc<str>> {
    if content.iter().take(8000).any(|byte| *byte == 0) {
        return None;
    }
    *room = room.checked_sub(content.len())?;
    Some(String::from_utf8_lossy(content).into())
}
