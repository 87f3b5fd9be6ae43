//! Takes snapshots and compares with them, remembering enough to make the next call cheap.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::contents::read_from_disk;
use super::ignores::{IGNORE_FILE, IgnoreFile, OuterFiles};
use super::names::{inside, within};
use super::pack::Pack;
use super::repository::Repository;
use super::scan::{Scan, ScanDepth};
use super::tree::{Blob, FileNode, FileTree, ObjectId};
use super::watcher::{FileActivity, Watcher};
use crate::adapters::files;
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::domain::change::Change;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::snapshot::Snapshot;
use crate::domain::text::listed;

/// A task's reference, the start of its attempt, and the files before and after its tests.
const MAX_REMEMBERED: usize = 4;
const MAX_IGNORE_FILES: usize = 4096;
/// While the pack is this small it also takes files that git has, which saves asking git.
const SMALL_PACK_BYTES: u64 = 1 << 20;
const SMALL_FILE_BYTES: u64 = 64 << 10;

/// The largest file that a pack of this size still takes.
fn largest_kept(pack_size: u64) -> u64 {
    match pack_size >> 20 {
        0..256 => 4 << 20,
        256..1024 => SMALL_FILE_BYTES,
        _ => 0,
    }
}

pub struct SnapshotStore {
    pub layout: Layout,
    pub checkout: CheckoutDir,
    pub repository: Option<Repository>,
    always_watch: Vec<PathBuf>,
    pack: Option<Pack>,
    /// The last scan, whose stamps spare the next one its reading.
    cached: Option<Arc<FileTree>>,
    /// The same for the changed files around the project.
    pub(super) outside: Option<Arc<FileTree>>,
    /// Whether `cached` leaves out just what the ignore rules of its time did.
    follows_own_rules: bool,
    /// The last snapshot, all of which is known to be stored.
    stored: Option<Arc<FileTree>>,
    remembered: Vec<(Snapshot, Arc<FileTree>)>,
    ignore_files: HashMap<ObjectId, Arc<IgnoreFile>>,
    /// As they were at the last snapshot, so that a task cannot hide files by editing them.
    outer_files: Option<OuterFiles>,
    /// Which of git's listings `stored` relies on.
    listing_number: u64,
    /// Knows what has changed since `cached`.
    watcher: Option<Watcher>,
    /// A checkout gets one try at being watched.
    may_watch: bool,
}

impl SnapshotStore {
    pub fn new(
        layout: Layout,
        checkout: CheckoutDir,
        repository: Option<Repository>,
        always_watch: &[PathBuf],
    ) -> Self {
        Self {
            always_watch: always_watch
                .iter()
                .filter_map(|path| inside(checkout.path(), path))
                .collect(),
            layout,
            checkout,
            repository,
            pack: None,
            cached: None,
            outside: None,
            follows_own_rules: false,
            stored: None,
            remembered: Vec::new(),
            ignore_files: HashMap::new(),
            outer_files: None,
            listing_number: 0,
            watcher: None,
            may_watch: true,
        }
    }

    pub fn snapshot(&mut self) -> Result<Snapshot> {
        self.take_up_outer_files();
        self.snapshot_from(ScanDepth::Contents)
    }

    /// What differs from `before`, and a snapshot, from one look at each file.
    pub fn changes_and_snapshot(&mut self, before: Snapshot) -> Result<(Vec<Change>, Snapshot)> {
        // This comes first: a snapshot takes up the ignore rules that the attempt may have changed.
        let changes = self.changes(before)?;
        self.take_up_outer_files();
        Ok((changes, self.snapshot_from(ScanDepth::Names)?))
    }

    fn take_up_outer_files(&mut self) {
        let (old, new) = (self.outer_files.take().unwrap_or_default(), self.read_outer_files());
        self.follows_own_rules &= old.len() == new.len()
            && old.iter().zip(&new).all(|(old, new)| old.0 == new.0 && Arc::ptr_eq(&old.1, &new.1));
        self.outer_files = Some(new);
    }

    /// Has the kernel say what changes from the next scan on, if there is enough to gain.
    pub fn watch(&mut self, min_entries: usize) {
        if self.may_watch && self.cached.as_ref().is_some_and(|it| it.size() >= min_entries) {
            (self.watcher, self.may_watch) = (Watcher::new(self.checkout.path()).ok(), false);
        }
    }

    /// Has the next scan look at `paths` and all below them, whatever the kernel says.
    pub fn recheck(&mut self, paths: &[PathBuf]) {
        if let Some(watcher) = &mut self.watcher {
            paths.iter().for_each(|path| watcher.recheck(path));
        }
    }

    fn snapshot_from(&mut self, detail: ScanDepth) -> Result<Snapshot> {
        let tree = self.scan_for(None, detail).and_then(|project| self.with_outside(project))?;
        self.repair()?;
        let listing_number = self.repository.as_ref().map_or(0, |git| git.listing().number);
        let is_same_listing =
            std::mem::replace(&mut self.listing_number, listing_number) == listing_number;
        let stored = self.stored.take().filter(|_| is_same_listing);
        self.store(Path::new(""), &tree, stored.as_ref())?;
        self.pack()?.sync()?;
        let snapshot = Snapshot::Tree(tree.id());
        self.remember(snapshot, &tree);
        self.stored = Some(tree);
        Ok(snapshot)
    }

    pub fn last_commit(&mut self) -> Result<Snapshot> {
        let Some(head) = self.require_git()?.head()? else { return Ok(Snapshot::Empty) };
        ObjectId::from_hex(&head).map(Snapshot::Commit).ok_or_else(|| {
            let message = "cannot compare with the last commit of a SHA-256 repository";
            Error::new(
                ErrorCode::Git,
                message,
                "Use `specorch run`, which takes its own snapshots.",
            )
        })
    }

    pub fn changes(&mut self, snapshot: Snapshot) -> Result<Vec<Change>> {
        let before = self.tree(snapshot)?;
        let is_ours = matches!(snapshot, Snapshot::Tree(_));
        if is_ours {
            self.repair()?;
        }
        let project = self.scan(Some(snapshot))?;
        let now = if is_ours { self.with_outside(project)? } else { project };
        let changes = self.difference(&before, &now)?;
        self.follows_own_rules = self.stored.as_ref().is_some_and(|last| last.id() == before.id())
            && !changes.iter().any(|change| change.path.ends_with(IGNORE_FILE));
        Ok(changes)
    }

    /// As a scan, but only the names in it are current, which spares looking at each file.
    pub fn names(&mut self) -> Result<Arc<FileTree>> {
        self.scan_for(None, ScanDepth::Names)
    }

    pub fn verify(&mut self, snapshot: Snapshot) -> Result<()> {
        let tree = self.tree(snapshot)?;
        let pack = self.pack()?;
        let blobs = || tree.walk().filter_map(|(path, node)| Some((path, node.as_blob()?.id)));
        let mut absent: HashSet<ObjectId> = blobs()
            .map(|(_, id)| id)
            .filter(|id| !pack.holds(*id) && !pack.is_not_kept(*id))
            .collect();
        if let Some(repository) = &mut self.repository {
            repository.refresh()?;
            absent.retain(|id| !repository.listing().has_blob(*id));
            absent = repository.missing(absent)?;
        }
        if absent.is_empty() {
            return Ok(());
        }
        let paths = blobs().filter(|(_, id)| absent.contains(id));
        Err(lost(&listed(paths.map(|(path, _)| path.display().to_string()), 3)))
    }

    pub fn forget_all_but(&mut self, keep: &[Snapshot]) -> Result<()> {
        self.remembered.retain(|(snapshot, _)| keep.contains(snapshot));
        if !self.pack()?.is_worth_compacting() {
            return Ok(());
        }
        let mut live = HashSet::new();
        let kept: Vec<_> = keep.iter().filter_map(|snapshot| self.tree(*snapshot).ok()).collect();
        for tree in kept.iter().chain(&self.stored) {
            live.insert(tree.id());
            live.extend(tree.walk().filter_map(|(_, node)| match node {
                FileNode::File(blob) => Some(blob.id),
                FileNode::Folder(folder) => Some(folder.id()),
                FileNode::Ignored | FileNode::Cache => None,
            }));
        }
        self.pack()?.compact(&live)
    }

    /// The project's files as they are now, as seen from a snapshot or else by today's rules.
    pub fn scan(&mut self, reference: Option<Snapshot>) -> Result<Arc<FileTree>> {
        self.scan_for(reference, ScanDepth::Contents)
    }

    fn scan_for(
        &mut self,
        reference: Option<Snapshot>,
        mut detail: ScanDepth,
    ) -> Result<Arc<FileTree>> {
        let has_own_rules = matches!(reference, Some(Snapshot::Tree(_)));
        let reference = reference.map(|snapshot| self.tree(snapshot)).transpose()?;
        if let (Some(repository), None) = (&mut self.repository, &reference) {
            repository.refresh()?;
            self.follows_own_rules &= repository.listing().number == self.listing_number;
        }
        // A scan that fails takes the watcher with it, since it may have left a folder unwatched.
        let watched = self.watcher.take().and_then(|mut it| Some((it.activity().ok()?, it)));
        let (activity, mut watcher) = watched.unzip();
        // A watched scan must take in every change, since each is told only once.
        if watcher.is_some() || !self.follows_own_rules {
            detail = ScanDepth::Contents;
        }
        if self.ignore_files.len() > MAX_IGNORE_FILES {
            self.ignore_files.clear();
        }
        let outer = match self.outer_files.take() {
            Some(outer) => outer,
            None => self.read_outer_files(),
        };
        let scan = Scan {
            root: self.checkout.path(),
            tracked: self.repository.as_ref().map(|repository| &repository.listing().paths),
            always_watch: &self.always_watch,
            pack: self.pack.as_ref().filter(|_| has_own_rules),
            ignore_files: Mutex::new(&mut self.ignore_files),
            watcher: watcher.as_mut().map(Mutex::new),
            activity: activity.as_ref().unwrap_or(&FileActivity::Anywhere),
            has_same_rules: self.follows_own_rules,
            began: SystemTime::now(),
        };
        let tree = scan.run(
            self.outer_files.insert(outer),
            self.cached.as_ref(),
            reference.as_ref(),
            detail,
        )?;
        self.watcher = watcher.filter(Watcher::is_complete);
        // With a reference, what has changed has not yet been seen by today's rules.
        self.watcher.iter_mut().filter(|_| reference.is_none()).for_each(Watcher::clear);
        self.follows_own_rules = reference.is_none();
        Ok(self.cached.insert(tree).clone())
    }

    pub fn tree(&mut self, snapshot: Snapshot) -> Result<Arc<FileTree>> {
        let tree = match (self.remembered.iter().find(|(known, _)| *known == snapshot), snapshot) {
            (Some((_, tree)), _) => tree.clone(),
            (None, Snapshot::Empty) => FileTree::new(Vec::new(), None),
            (None, Snapshot::Commit(id)) => self.require_git()?.tree_of(id)?,
            (None, Snapshot::Tree(id)) => {
                let pack = self.pack()?;
                FileTree::load(id, 0, &|id| pack.get(id))
                    .ok_or_else(|| lost("the list of files"))?
            }
        };
        self.remember(snapshot, &tree);
        Ok(tree)
    }

    pub fn pack(&mut self) -> Result<&mut Pack> {
        let pack = self.pack.take().map_or_else(|| Pack::open(&self.layout, &self.checkout), Ok)?;
        Ok(self.pack.insert(pack))
    }

    fn repair(&mut self) -> Result<()> {
        if self.pack()?.repair()? {
            self.stored = None;
        }
        Ok(())
    }

    fn remember(&mut self, snapshot: Snapshot, tree: &Arc<FileTree>) {
        self.remembered.retain(|(known, _)| *known != snapshot);
        self.remembered.insert(0, (snapshot, tree.clone()));
        self.remembered.truncate(MAX_REMEMBERED);
    }

    fn store(&mut self, at: &Path, tree: &FileTree, stored: Option<&Arc<FileTree>>) -> Result<()> {
        if stored.is_some_and(|stored| stored.id() == tree.id()) {
            return Ok(());
        }
        let mut stored = stored.map(|stored| stored.cursor()).unwrap_or_default();
        for (name, node) in tree.entries() {
            match (node, stored.seek(name)) {
                (FileNode::File(blob), Some(FileNode::File(old))) if blob.id == old.id => {}
                (FileNode::File(blob), _) => self.store_file(&at.join(&**name), blob)?,
                (FileNode::Folder(folder), old) => {
                    self.store(&at.join(&**name), folder, old.and_then(FileNode::as_folder))?;
                }
                (FileNode::Ignored | FileNode::Cache, _) => {}
            }
        }
        self.pack()?.add(tree.id(), Some(&tree.encoded()))
    }

    fn store_file(&mut self, path: &Path, blob: &Blob) -> Result<()> {
        let is_in_git = !path.ends_with(IGNORE_FILE)
            && self.repository.as_ref().is_some_and(|git| git.listing().has_blob(blob.id));
        let path = self.checkout.join(path);
        let pack = self.pack()?;
        if pack.holds(blob.id) || is_in_git && pack.size() > SMALL_PACK_BYTES {
            return Ok(());
        }
        let limit = if is_in_git { SMALL_FILE_BYTES } else { largest_kept(pack.size()) };
        match read_from_disk(&path, limit).filter(|content| ObjectId::of(content) == blob.id) {
            None if is_in_git => Ok(()),
            content => pack.add(blob.id, content.as_deref()),
        }
    }

    fn read_outer_files(&mut self) -> OuterFiles {
        let sources = self.repository.iter().flat_map(Repository::outer_ignore_files);
        let read = |(path, way): &(PathBuf, PathBuf)| {
            let content = files::read(path).ok()??;
            let known = self.ignore_files.entry(ObjectId::of(&content));
            Some((way.clone(), known.or_insert_with(|| IgnoreFile::new(&content)).clone()))
        };
        sources.filter_map(read).collect()
    }

    /// `path` as plain names, if it is in the project or in its repository.
    pub fn within(&self, path: &Path) -> Option<PathBuf> {
        let prefix = self.repository.as_ref().map_or(Path::new(""), |it| &it.prefix);
        within(self.checkout.path(), prefix, path)
    }

    fn require_git(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| {
            let message = format!("{} is not in a git repository", self.checkout.path().display());
            Error::new(ErrorCode::Git, message, "Run `git init` and commit, then try again.")
        })
    }
}

/// Part of a snapshot is neither in the pack nor in git.
pub fn lost(what: &str) -> Error {
    Error::new(
        ErrorCode::Io,
        format!("the record of the project from before the task is damaged: {what} is lost"),
        "Put back `.kiro/state` and `.git`, or look over the task's changes yourself and then \
         run `specorch accept` or `specorch retry`.",
    )
}
