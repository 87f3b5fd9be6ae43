//! A folder's content as a tree of hashes. Trees share the folders that did not change.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha1::{Digest, Sha1};

use super::names::portable;
use crate::adapters::files::Stamp;
use crate::domain::change::{Change, ChangeKind};
pub use crate::domain::snapshot::ObjectId;

/// Folders nested deeper than this are not looked into.
pub const MAX_DEPTH: usize = 128;

impl ObjectId {
    pub fn of(content: &[u8]) -> Self {
        Self(Self::hasher(content.len() as u64).chain_update(content).finalize().into())
    }

    pub fn of_stream(length: u64, content: impl Read) -> io::Result<Self> {
        let (mut hasher, mut content) = (Self::hasher(length), content.take(length));
        let mut buffer = [0; 16 << 10];
        while content.limit() > 0 {
            match content.read(&mut buffer)? {
                0 => break,
                count => hasher.update(&buffer[..count]),
            }
        }
        Ok(Self(hasher.finalize().into()))
    }

    fn hasher(length: u64) -> Sha1 {
        Sha1::new_with_prefix(format!("blob {length}\0"))
    }
}

/// A regular file, or a symlink, whose content is its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Blob {
    pub id: ObjectId,
    /// The type and permission bits of `st_mode`.
    pub mode: u32,
    /// Metadata under which the file on disk is known to have this content.
    pub stamp: Option<Stamp>,
}

impl Blob {
    pub fn is_symlink(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }

    /// Of the permissions only the owner's right to execute counts, as in git.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let compared =
            |blob: &Self| (blob.id, blob.is_symlink(), blob.is_symlink() || blob.mode & 0o100 != 0);
        compared(self) == compared(other)
    }
}

#[derive(Debug, Clone)]
pub enum FileNode {
    File(Blob),
    Folder(Arc<FileTree>),
    /// Something lies here that we do not look at.
    Ignored,
    /// The same, and a tool or we ourselves keep it.
    Cache,
}

impl FileNode {
    pub fn as_blob(&self) -> Option<&Blob> {
        if let Self::File(blob) = self { Some(blob) } else { None }
    }

    pub fn as_folder(&self) -> Option<&Arc<FileTree>> {
        if let Self::Folder(tree) = self { Some(tree) } else { None }
    }

    pub fn size(&self) -> usize {
        1 + self.as_folder().map_or(0, |tree| tree.size)
    }

    /// Whether a snapshot would store the same for both.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(a), Self::File(b)) => (a.id, a.mode) == (b.id, b.mode),
            (Self::Folder(a), Self::Folder(b)) => a.id == b.id,
            _ => self.is_identical(other),
        }
    }

    /// Whether one can stand for the other in the cache, stamps and all.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(a), Self::File(b)) => a == b,
            (Self::Folder(a), Self::Folder(b)) => Arc::ptr_eq(a, b),
            (Self::Ignored, Self::Ignored) | (Self::Cache, Self::Cache) => true,
            _ => false,
        }
    }
}

pub type TreeEntry = (Box<OsStr>, FileNode);

#[derive(Debug)]
pub struct FileTree {
    id: ObjectId,
    /// Sorted by name.
    entries: Box<[TreeEntry]>,
    /// Metadata under which the folder on disk is known to have these names.
    pub stamp: Option<Stamp>,
    /// The entries in it and below it.
    size: usize,
}

impl FileTree {
    pub fn new(mut entries: Vec<TreeEntry>, stamp: Option<Stamp>) -> Arc<Self> {
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Self::with_id(ObjectId::of(&encode(&entries)), entries, stamp)
    }

    fn with_id(id: ObjectId, sorted: Vec<TreeEntry>, stamp: Option<Stamp>) -> Arc<Self> {
        let size = sorted.iter().map(|(_, node)| node.size()).sum();
        Arc::new(Self { id, entries: sorted.into(), stamp, size })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Builds the folders that these paths imply.
    pub fn from_paths(paths: Vec<(&Path, FileNode)>) -> Arc<Self> {
        let mut entries = Vec::new();
        let mut folders: BTreeMap<&OsStr, Vec<(&Path, FileNode)>> = BTreeMap::new();
        for (path, node) in paths {
            let mut parts = path.iter();
            match (parts.next(), parts.as_path()) {
                (Some(name), rest) if rest == Path::new("") => entries.push((name.into(), node)),
                (Some(name), rest) => folders.entry(name).or_default().push((rest, node)),
                (None, _) => {}
            }
        }
        for (name, below) in folders {
            entries.push((name.into(), FileNode::Folder(Self::from_paths(below))));
        }
        Self::new(entries, None)
    }

    /// Reads back what [`Self::encoded`] gave for this folder and all below it.
    pub fn load(
        id: ObjectId,
        depth: usize,
        fetch: &impl Fn(ObjectId) -> Option<Vec<u8>>,
    ) -> Option<Arc<Self>> {
        let bytes = fetch(id).filter(|_| depth <= MAX_DEPTH)?;
        let (mut rest, mut entries) = (bytes.as_slice(), Vec::new());
        while let Some((tag, after)) = rest.split_first() {
            let (id, after) = after.split_first_chunk()?;
            let (mode, after) = after.split_first_chunk()?;
            let (name, after) = after.split_at(after.iter().position(|byte| *byte == 0)?);
            let (id, mode) = (ObjectId(*id), u32::from_le_bytes(*mode));
            let node = match tag {
                b'f' => FileNode::File(Blob { id, mode, stamp: None }),
                b'd' => FileNode::Folder(Self::load(id, depth + 1, fetch)?),
                b'i' => FileNode::Ignored,
                b'c' => FileNode::Cache,
                _ => return None,
            };
            entries.push((OsStr::from_bytes(name).into(), node));
            rest = after.get(1..)?;
        }
        Some(Self::with_id(id, entries, None))
    }

    pub fn encoded(&self) -> Vec<u8> {
        encode(&self.entries)
    }

    pub fn id(&self) -> ObjectId {
        self.id
    }

    pub fn entries(&self) -> &[TreeEntry] {
        &self.entries
    }

    pub fn get(&self, name: &OsStr) -> Option<&FileNode> {
        let index = self.entries.binary_search_by(|entry| (*entry.0).cmp(name)).ok()?;
        self.entries.get(index).map(|entry| &entry.1)
    }

    pub fn cursor(&self) -> TreeCursor<'_> {
        TreeCursor(&self.entries)
    }

    /// What lies at `path`. Anything below an ignored folder is ignored too.
    pub fn find(&self, path: &Path) -> Option<&FileNode> {
        let mut names = path.iter();
        names.by_ref().next().and_then(|first| self.get(first)).and_then(|top| {
            names.try_fold(top, |node, name| match node {
                FileNode::Folder(tree) => tree.get(name),
                FileNode::Ignored | FileNode::Cache => Some(node),
                FileNode::File(_) => None,
            })
        })
    }

    /// Every node below this folder with its path, each folder before its content.
    pub fn walk(&self) -> impl Iterator<Item = (PathBuf, &FileNode)> {
        self.select(|_| true)
    }

    /// The same for the nodes that are wanted, and quicker where those are few.
    pub fn select(
        &self,
        is_wanted: impl Fn(&FileNode) -> bool,
    ) -> impl Iterator<Item = (PathBuf, &FileNode)> {
        let mut open = vec![(PathBuf::new(), self.entries.iter())];
        std::iter::from_fn(move || {
            loop {
                let (folder, entries) = open.last_mut()?;
                let Some((name, node)) = entries.next() else {
                    open.pop();
                    continue;
                };
                let path = || folder.join(&**name);
                let found = is_wanted(node).then(|| (path(), node));
                let below = node.as_folder().map(|tree| (path(), tree.entries.iter()));
                open.extend(below);
                if found.is_some() {
                    return found;
                }
            }
        })
    }

    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        compare(Path::new(""), Some(self), Some(after), &mut changes);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }
}

/// Looks up names that come in sorted order, with one pass over a tree's entries for all of them.
#[derive(Default)]
pub struct TreeCursor<'a>(&'a [TreeEntry]);

impl<'a> TreeCursor<'a> {
    pub fn seek(&mut self, name: &OsStr) -> Option<&'a FileNode> {
        while let [(first, node), rest @ ..] = self.0 {
            let order = (**first).cmp(name);
            if order.is_gt() {
                break;
            }
            self.0 = rest;
            if order.is_eq() {
                return Some(node);
            }
        }
        None
    }
}

fn encode(entries: &[TreeEntry]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (name, node) in entries {
        let (tag, id, mode) = match node {
            FileNode::File(blob) => (b'f', blob.id.0, blob.mode),
            FileNode::Folder(tree) => (b'd', tree.id.0, 0),
            FileNode::Ignored => (b'i', [0; 20], 0),
            FileNode::Cache => (b'c', [0; 20], 0),
        };
        for part in [&[tag][..], &id, &mode.to_le_bytes(), name.as_bytes(), &[0]] {
            bytes.extend_from_slice(part);
        }
    }
    bytes
}

fn compare(
    at: &Path,
    before: Option<&FileTree>,
    after: Option<&FileTree>,
    changes: &mut Vec<Change>,
) {
    match (before, after) {
        (Some(before), Some(after)) if before.id == after.id => return,
        (None, Some(after)) if after.entries.is_empty() => {
            return changes.push(Change { path: portable(at), kind: ChangeKind::FolderAdded });
        }
        _ => {}
    }
    let [mut old, mut new] =
        [before, after].map(|tree| tree.map_or(&[][..], FileTree::entries).iter().peekable());
    while let Some(name) = [old.peek(), new.peek()].into_iter().flatten().map(|e| &*e.0).min() {
        let [old, new] = [&mut old, &mut new]
            .map(|entries| entries.next_if(|entry| *entry.0 == *name).map(|entry| &entry.1));
        let kind = match (old.and_then(FileNode::as_blob), new.and_then(FileNode::as_blob)) {
            (Some(old), Some(new)) => (!old.is_same_as(new)).then_some(ChangeKind::Modified),
            (Some(_), None) => Some(ChangeKind::Deleted),
            (None, Some(_)) => Some(ChangeKind::Added),
            (None, None) => None,
        };
        changes.extend(kind.map(|kind| Change { path: portable(&at.join(name)), kind }));
        let [old, new] = [old, new].map(|node| node.and_then(FileNode::as_folder).map(Arc::as_ref));
        if old.is_some() || new.is_some() {
            compare(&at.join(name), old, new, changes);
        }
    }
}
