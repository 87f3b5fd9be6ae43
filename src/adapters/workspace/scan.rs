//! Reads the working tree, opening only the files whose metadata has changed.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;
use std::{panic, thread};

use super::hashing::{if_readable, read_blob};
use super::ignores::{self, IGNORE_FILE, IgnoreFile, IgnoreRules, OuterFiles, PathSet};
use super::listing::Listed;
use super::pack::Pack;
use super::tree::{Blob, FileNode, FileTree, MAX_DEPTH, ObjectId, TreeEntry};
use super::watcher::{FileActivity, Watcher};
use crate::adapters::files::{self, Stamp};
use crate::domain::error::{Error, Result};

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
    pub watcher: Option<Mutex<&'a mut Watcher>>,
    /// Since the last scan.
    pub activity: &'a FileActivity,
    /// Whether the last scan left out just what the rules from outside the project do now.
    pub has_same_rules: bool,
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
    activity: &'a FileActivity,
    /// Whether its ignore rules are those of the last scan.
    has_same_rules: bool,
    /// How many may share it.
    threads: usize,
    /// From the last scan.
    cached: Option<&'a Arc<FileTree>>,
    reference: Option<&'a Arc<FileTree>>,
    rules: IgnoreRules<'a>,
    reference_rules: Option<IgnoreRules<'a>>,
}

/// A name in a folder, and what is known of it.
#[derive(Clone, Copy)]
struct ScanEntry<'a> {
    listed: &'a Listed,
    /// From the last scan.
    cached: Option<&'a FileNode>,
    reference: Option<&'a FileNode>,
}

impl<'a> ScanFolder<'a> {
    fn entries(&self, listing: &'a [Listed]) -> impl Iterator<Item = ScanEntry<'a>> + use<'a> {
        let [mut cached, mut reference] =
            [self.cached, self.reference].map(|it| it.map(|it| it.cursor()).unwrap_or_default());
        listing.iter().map(move |listed| ScanEntry {
            listed,
            cached: cached.seek(&listed.name),
            reference: reference.seek(&listed.name),
        })
    }

    /// What the last scan found for `entry`, if a look at it would give the same again.
    fn unchanged(&self, entry: ScanEntry<'a>) -> Option<&'a FileNode> {
        let cached = entry.cached.filter(|_| !self.activity.names(&entry.listed.name))?;
        let is_as_in_reference = entry.reference.is_some_and(|it| it.is_equivalent(cached));
        (self.has_same_rules || is_as_in_reference).then_some(cached)
    }

    /// The last scan's names, if all the activity is among them.
    fn known_names(&self) -> Option<Vec<Listed>> {
        let (FileActivity::In(names), Some(cached)) = (self.activity, self.cached) else {
            return None;
        };
        names.keys().all(|name| cached.get(name).is_some()).then(|| Listed::recall(cached))
    }

    /// Parts of about equal size by the last scan, one for each thread. There are none if one entry
    /// is most of the work, which is then shared further down.
    fn shares_of<'b>(&self, listing: &'b [Listed]) -> Vec<&'b [Listed]> {
        let is_large = |tree: &&Arc<FileTree>| tree.size() >= 2 * ENTRIES_PER_THREAD;
        let is_shared = self.threads > 1 && matches!(self.activity, FileActivity::Anywhere);
        let Some(cached) = self.cached.filter(|_| is_shared).filter(is_large) else {
            return Vec::new();
        };
        let size = |listed: &Listed| cached.get(&listed.name).map_or(1, FileNode::size);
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
        let has_same_rules = self.has_same_rules && reference.is_none();
        if let Some(cached) = cached.filter(|_| self.activity.is_none())
            && (has_same_rules || reference.is_some_and(|it| it.id() == cached.id()))
        {
            return Ok(cached.clone());
        }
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
            activity: self.activity,
            has_same_rules,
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
        if place.cached.is_none() || matches!(place.activity, FileActivity::Anywhere) {
            place.activity = &FileActivity::Anywhere;
            self.with_watcher(|watcher| watcher.watch(place.path));
        }
        let folder = self.root.join(place.path);
        let known_names = place.known_names();
        let metadata = if known_names.is_some() { None } else { fs::metadata(&folder).ok() };
        let stamp = metadata.and_then(|found| Stamp::settled(&found, self.began));
        let cached = place.cached;
        let entries = match cached {
            Some(cached) if self.has_same_names(&mut place, cached, stamp) => {
                self.cached_entries(&place, cached)?
            }
            _ if let Some(listing) = known_names => self.listed_entries(&mut place, listing)?,
            _ => match files::retrying("read", &folder, || if_readable(Listed::read(&folder)))? {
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

    fn with_watcher(&self, act: impl FnOnce(&mut Watcher)) {
        if let Some(watcher) = &self.watcher {
            act(&mut watcher.lock().unwrap_or_else(PoisonError::into_inner));
        }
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
        listing: Vec<Listed>,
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
        for entry @ ScanEntry { listed, .. } in place.entries(listing) {
            // If the kernel has named an unknown file, that may be a known one in another case.
            let unchanged = place.unchanged(entry);
            let node = match unchanged.filter(|it| listed.is_recalled() || it.as_blob().is_none()) {
                Some(unchanged) => Some(unchanged.clone()),
                None => {
                    path.push(&*listed.name);
                    let node = self.node(place, &path, entry)?;
                    path.pop();
                    node
                }
            };
            entries.extend(node.map(|node| (listed.name.clone(), node)));
        }
        Ok(entries)
    }

    fn descend(&self, place: &ScanFolder, path: &Path, name: &OsStr) -> Result<FileNode> {
        if place.depth >= MAX_DEPTH {
            return Ok(FileNode::Ignored);
        }
        let cached = place.cached.and_then(|tree| tree.get(name)?.as_folder());
        let below = ScanFolder {
            path,
            depth: place.depth + 1,
            detail: place.detail,
            activity: place.activity.of(name),
            has_same_rules: place.has_same_rules,
            threads: place.threads,
            cached,
            reference: place.reference.and_then(|tree| tree.get(name)?.as_folder()),
            rules: place.rules.within(path, name),
            reference_rules: place.reference_rules.as_ref().map(|rules| rules.within(path, name)),
        };
        Ok(self.folder(below)?.map_or(FileNode::Ignored, FileNode::Folder))
    }

    fn node(&self, place: &ScanFolder, path: &Path, entry: ScanEntry) -> Result<Option<FileNode>> {
        let ScanEntry { listed, cached, reference } = entry;
        let (name, Ok(kind)) = (&*listed.name, listed.file_type(self.root, path)) else {
            return Ok(None);
        };
        if ignores::is_bookkeeping(path, name) {
            return Ok(Some(FileNode::Cache));
        }
        if files::is_temporary(path) && kind.is_file() {
            files::remove_if_abandoned(&self.root.join(path));
            return Ok(None);
        }
        // What makes such a folder a cache may lie where nothing is watched.
        if kind.is_dir() && ignores::may_be_marked_cache(name) {
            self.with_watcher(|watcher| watcher.pin(path));
        }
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
        Ok(self.blob(path, listed, cached)?.map(FileNode::File))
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

    fn add_rules(&self, place: &mut ScanFolder, listing: &[Listed]) -> Result<()> {
        let name = OsStr::new(IGNORE_FILE);
        let (cached, mut id) = (place.cached.and_then(|tree| tree.get(name)), None);
        if let Some(listed) = listing.iter().find(|listed| *listed.name == *name)
            && let path = place.path.join(name)
            && let Some(blob) = self.blob(&path, listed, cached)?
        {
            let file =
                self.ignore_file(&blob, || files::read(&self.root.join(path)).ok().flatten());
            place.rules.add(place.path, file);
            id = Some(blob.id);
        }
        if id != cached.and_then(FileNode::as_blob).map(|blob| blob.id) {
            (place.detail, place.has_same_rules) = (ScanDepth::Contents, false);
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
    fn blob(
        &self,
        path: &Path,
        listed: &Listed,
        cached: Option<&FileNode>,
    ) -> Result<Option<Blob>> {
        let cached = cached.and_then(FileNode::as_blob);
        if let (Some(cached), Ok(metadata)) = (cached, listed.metadata(self.root, path))
            && cached.stamp == Some(Stamp::of(&metadata))
        {
            return Ok(Some(*cached));
        }
        read_blob(&self.root.join(path), self.began)
    }
}
