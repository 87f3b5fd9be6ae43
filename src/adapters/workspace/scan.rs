//! Reads the working tree, opening only the files whose metadata has changed.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;
use std::{panic, thread};

use super::ignores::{self, IGNORE_FILE, IgnoreFile, IgnoreRules, OuterFiles, PathSet};
use super::pack::Pack;
use super::tree::{Blob, FileNode, FileTree, MAX_DEPTH, ObjectId, TreeEntry};
use crate::adapters::files::{self, Stamp};
use crate::domain::error::{Error, Result};

/// A larger file is known by its size and modification time.
const MAX_HASHED_BYTES: u64 = 64 << 20;
/// A thread is worth starting for so many entries.
const ENTRIES_PER_THREAD: usize = 500;
const MAX_THREADS: usize = 8;

/// One pass over the working tree.
///
/// With a reference, whatever it saw stays seen and whatever it ignored stays ignored, and a new
/// path is ignored only if the rules of then and of now agree. So editing `.gitignore` neither
/// hides a change nor turns a person's ignored files into changes.
pub struct Scan<'a> {
    pub root: &'a Path,
    pub tracked: Option<&'a PathSet>,
    pub always_watch: &'a [PathBuf],
    /// Holds the reference's ignore files.
    pub pack: Option<&'a Pack>,
    pub ignore_files: Mutex<&'a mut HashMap<ObjectId, Arc<IgnoreFile>>>,
    pub began: SystemTime,
}

/// How much of a scan's result must be current.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScanDepth {
    Contents,
    /// Folders whose names and rules are as in the last scan are taken from it.
    Names,
}

/// A folder, and what is known of it.
struct ScanFolder<'a> {
    path: &'a Path,
    depth: usize,
    detail: ScanDepth,
    /// How many may share it.
    threads: usize,
    /// From the last scan.
    cached: Option<&'a Arc<FileTree>>,
    reference: Option<&'a Arc<FileTree>>,
    rules: IgnoreRules<'a>,
    reference_rules: Option<IgnoreRules<'a>>,
}

impl ScanFolder<'_> {
    /// Parts of about equal size by the last scan, one for each thread. There are none if one entry
    /// is most of the work, which is then shared further down.
    fn shares_of<'a>(&self, listing: &'a [Listed]) -> Vec<&'a [Listed]> {
        let is_large = |tree: &&Arc<FileTree>| tree.size() >= 2 * ENTRIES_PER_THREAD;
        let Some(cached) = self.cached.filter(|_| self.threads > 1).filter(is_large) else {
            return Vec::new();
        };
        let size = |(name, _): &Listed| cached.get(name).map_or(1, FileNode::size);
        if listing.iter().any(|it| 2 * size(it) > cached.size()) {
            return Vec::new();
        }
        let (share, mut taken) = (cached.size().div_ceil(self.threads), 0);
        let is_last_of_share = |entry: &Listed| {
            taken += size(entry);
            taken >= share && std::mem::take(&mut taken) > 0
        };
        listing.split_inclusive(is_last_of_share).collect()
    }
}

impl Scan<'_> {
    pub fn run(
        self,
        outer: &OuterFiles,
        cached: Option<&Arc<FileTree>>,
        reference: Option<&Arc<FileTree>>,
        detail: ScanDepth,
    ) -> Result<Arc<FileTree>> {
        let (path, rules) = (Path::new(""), IgnoreRules::new(outer));
        let reference_rules = reference.and(self.pack).map(|_| rules.clone());
        let threads = match cached.map_or(0, |tree| tree.size()) / ENTRIES_PER_THREAD {
            0 | 1 => 1,
            wanted => {
                thread::available_parallelism().map_or(1, usize::from).min(wanted).min(MAX_THREADS)
            }
        };
        let root = ScanFolder {
            path,
            depth: 0,
            detail,
            threads,
            cached,
            reference,
            rules,
            reference_rules,
        };
        let tree = self.folder(root)?;
        tree.ok_or_else(|| {
            let cause = fs::read_dir(self.root).err().unwrap_or(io::ErrorKind::NotFound.into());
            Error::io("read", self.root, cause)
        })
    }

    /// `None` if it cannot be read.
    fn folder(&self, mut place: ScanFolder) -> Result<Option<Arc<FileTree>>> {
        let folder = self.root.join(place.path);
        let stamp = fs::metadata(&folder).ok().and_then(|found| Stamp::settled(&found, self.began));
        let cached = place.cached;
        let entries = match cached {
            Some(cached) if self.has_same_names(&mut place, cached, stamp) => {
                self.cached_entries(&place, cached)?
            }
            _ => match files::retrying("read", &folder, || if_readable(list(&folder)))? {
                Some(listing) => self.listed_entries(&mut place, listing)?,
                None => return Ok(None),
            },
        };
        let is_same = |(a, b): (&TreeEntry, &TreeEntry)| a.0 == b.0 && a.1.is_identical(&b.1);
        let unchanged = place.cached.filter(|cached| {
            (cached.stamp, cached.entries().len()) == (stamp, entries.len())
                && cached.entries().iter().zip(&entries).all(is_same)
        });
        Ok(Some(unchanged.cloned().unwrap_or_else(|| FileTree::new(entries, stamp))))
    }

    /// Whether the folder need not be listed. If so, its rules are added to `place`.
    fn has_same_names(
        &self,
        place: &mut ScanFolder,
        cached: &FileTree,
        stamp: Option<Stamp>,
    ) -> bool {
        if place.detail != ScanDepth::Names || stamp.is_none() || stamp != cached.stamp {
            return false;
        }
        let Some(FileNode::File(blob)) = cached.get(IGNORE_FILE.as_ref()) else { return true };
        let found = fs::symlink_metadata(self.root.join(place.path).join(IGNORE_FILE));
        let is_same = found.is_ok_and(|found| blob.stamp == Some(Stamp::of(&found)));
        let file = self.ignore_file(blob, || None).filter(|_| is_same);
        place.rules.add(place.path, file.clone());
        file.is_some()
    }

    fn cached_entries(&self, place: &ScanFolder, cached: &FileTree) -> Result<Vec<TreeEntry>> {
        let mut entries = cached.entries().to_vec();
        for (name, node) in entries.iter_mut().filter(|entry| entry.1.as_folder().is_some()) {
            // What is inside a folder can make it a cache.
            let path = place.path.join(&**name);
            let left_out = self.left_out(place, &path, name, true);
            *node = left_out.map_or_else(|| self.descend(place, &path, name), Ok)?;
        }
        Ok(entries)
    }

    fn listed_entries(
        &self,
        place: &mut ScanFolder,
        listing: DirListing,
    ) -> Result<Vec<TreeEntry>> {
        self.add_rules(place, &listing)?;
        let shares = place.shares_of(&listing);
        if shares.len() < 2 {
            return self.entries_of(place, &listing);
        }
        place.threads = 1;
        let place = &*place;
        thread::scope(|scope| {
            let start = |share| scope.spawn(move || self.entries_of(place, share));
            let others: Vec<_> = shares[1..].iter().copied().map(start).collect();
            let mut entries = self.entries_of(place, shares[0])?;
            for other in others {
                entries.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?);
            }
            Ok(entries)
        })
    }

    fn entries_of(&self, place: &ScanFolder, listing: &[Listed]) -> Result<Vec<TreeEntry>> {
        let mut entries = Vec::with_capacity(listing.len());
        let mut path = place.path.to_owned();
        for (name, found) in listing {
            path.push(&**name);
            if let Some(node) = self.node(place, &path, name, found)? {
                entries.push((name.clone(), node));
            }
            path.pop();
        }
        Ok(entries)
    }

    fn descend(&self, place: &ScanFolder, path: &Path, name: &OsStr) -> Result<FileNode> {
        if place.depth >= MAX_DEPTH {
            return Ok(FileNode::Ignored);
        }
        let below = ScanFolder {
            path,
            depth: place.depth + 1,
            detail: place.detail,
            threads: place.threads,
            cached: place.cached.and_then(|tree| tree.get(name)?.as_folder()),
            reference: place.reference.and_then(|tree| tree.get(name)?.as_folder()),
            rules: place.rules.within(path, name),
            reference_rules: place.reference_rules.as_ref().map(|rules| rules.within(path, name)),
        };
        Ok(self.folder(below)?.map_or(FileNode::Ignored, FileNode::Folder))
    }

    fn node(
        &self,
        place: &ScanFolder,
        path: &Path,
        name: &OsStr,
        found: &DirEntry,
    ) -> Result<Option<FileNode>> {
        let Ok(kind) = found.file_type() else { return Ok(None) };
        if ignores::is_bookkeeping(path, name) {
            return Ok(Some(FileNode::Cache));
        }
        if files::is_temporary(path) && kind.is_file() {
            files::remove_if_abandoned(&found.path());
            return Ok(None);
        }
        let reference = place.reference.and_then(|tree| tree.get(name));
        let left_out = match reference {
            Some(FileNode::File(_) | FileNode::Folder(_)) => None,
            Some(left_out) => Some(left_out.clone()),
            None => self.left_out(place, path, name, kind.is_dir()),
        };
        if left_out.is_some() {
            return Ok(left_out);
        }
        if kind.is_dir() {
            return self.descend(place, path, name).map(Some);
        }
        Ok(self.blob(found, place.cached.and_then(|tree| tree.get(name)))?.map(FileNode::File))
    }

    fn left_out(
        &self,
        place: &ScanFolder,
        path: &Path,
        name: &OsStr,
        is_folder: bool,
    ) -> Option<FileNode> {
        if name == IGNORE_FILE
            || self.tracked.is_some_and(|tracked| tracked.contains(path))
            || self.always_watch.iter().any(|watched| watched.starts_with(path))
        {
            return None;
        }
        if ignores::is_cache_name(name)
            || is_folder && ignores::is_marked_cache(self.root, path, name)
        {
            return Some(FileNode::Cache);
        }
        let is_ignored = !self.always_watch.iter().any(|watched| path.starts_with(watched))
            && place.rules.ignores(path, is_folder)
            && place.reference_rules.as_ref().is_none_or(|rules| rules.ignores(path, is_folder));
        is_ignored.then_some(FileNode::Ignored)
    }

    fn add_rules(&self, place: &mut ScanFolder, listing: &DirListing) -> Result<()> {
        let name = OsStr::new(IGNORE_FILE);
        let (cached, mut id) = (place.cached.and_then(|tree| tree.get(name)), None);
        if let Some((_, found)) = listing.iter().find(|(listed, _)| **listed == *name)
            && let Some(blob) = self.blob(found, cached)?
        {
            let file = self.ignore_file(&blob, || files::read(&found.path()).ok().flatten());
            place.rules.add(place.path, file);
            id = Some(blob.id);
        }
        if id != cached.and_then(FileNode::as_blob).map(|blob| blob.id) {
            place.detail = ScanDepth::Contents;
        }
        if let (Some(rules), Some(pack)) = (&mut place.reference_rules, self.pack)
            && let Some(FileNode::File(blob)) = place.reference.and_then(|tree| tree.get(name))
        {
            rules.add(place.path, self.ignore_file(blob, || pack.get(blob.id)));
        }
        Ok(())
    }

    fn ignore_file(
        &self,
        blob: &Blob,
        read: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Option<Arc<IgnoreFile>> {
        // Git does not follow a symlink to an ignore file.
        let mut known = self.ignore_files.lock().unwrap_or_else(PoisonError::into_inner);
        if !blob.is_symlink() && !known.contains_key(&blob.id) {
            let content = read().filter(|content| ObjectId::of(content) == blob.id)?;
            known.insert(blob.id, IgnoreFile::new(&content));
        }
        known.get(&blob.id).cloned()
    }

    /// `None` for a pipe, socket or device, and for a file that has just gone.
    fn blob(&self, found: &DirEntry, cached: Option<&FileNode>) -> Result<Option<Blob>> {
        let cached = cached.and_then(FileNode::as_blob);
        if let (Some(cached), Ok(metadata)) = (cached, found.metadata())
            && cached.stamp == Some(Stamp::of(&metadata))
        {
            return Ok(Some(*cached));
        }
        read_blob(&found.path(), self.began)
    }
}

/// Hashes a file during a scan that `began` then.
pub fn read_blob(path: &Path, began: SystemTime) -> Result<Option<Blob>> {
    files::retrying("read", path, || {
        let metadata = if_readable(fs::symlink_metadata(path))?;
        let Some(metadata) = metadata.filter(|found| found.is_file() || found.is_symlink()) else {
            return Ok(None);
        };
        let id = if_readable(content_id(path, &metadata))?;
        Ok(Some(Blob {
            id: id.unwrap_or_else(|| metadata_id(&metadata)),
            mode: metadata.mode(),
            stamp: Stamp::settled(&metadata, began),
        }))
    })
}

type Listed = (Box<OsStr>, DirEntry);
type DirListing = Vec<Listed>;

fn list(folder: &Path) -> io::Result<DirListing> {
    let named = |entry: DirEntry| (entry.file_name().into_boxed_os_str(), entry);
    let mut listing =
        fs::read_dir(folder)?.map(|entry| entry.map(named)).collect::<io::Result<DirListing>>()?;
    listing.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(listing)
}

fn content_id(path: &Path, metadata: &Metadata) -> io::Result<ObjectId> {
    if metadata.is_symlink() {
        Ok(ObjectId::of(fs::read_link(path)?.as_os_str().as_bytes()))
    } else if metadata.len() > MAX_HASHED_BYTES {
        Ok(metadata_id(metadata))
    } else {
        ObjectId::of_stream(metadata.len(), files::open_regular(path)?)
    }
}

fn metadata_id(metadata: &Metadata) -> ObjectId {
    let (size, seconds, nanos) = (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
    ObjectId::of(format!("unread: {size} bytes at {seconds}.{nanos}").as_bytes())
}

/// A path that has just gone, or that we may not read, does not stop a scan.
fn if_readable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{InvalidFilename, PermissionDenied};
    match result {
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidFilename) => Ok(None),
        other => files::if_present(other),
    }
}
