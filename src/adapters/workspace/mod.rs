//! The project's files: what they were, what has changed since, and commits of those changes.
//!
//! We read the working tree ourselves and notice changes by metadata. Git's index, HEAD and stash
//! take no part in that, so nothing done to them hides a change.

mod additions;
mod calls;
mod commit;
mod committable;
mod contents;
mod direct_commit;
mod discarded;
mod hashing;
mod hooked_commit;
mod ignores;
mod index;
mod kept_work;
mod landing;
mod listing;
mod merging;
mod names;
mod outside;
mod pack;
mod refs;
mod repository;
mod restore;
mod scan;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod tree_builder;
mod tree_guard;
mod undo;
mod watcher;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tokio_util::sync::CancellationToken;

pub use self::calls::EarlierWork;
pub use self::commit::CommitResult;
pub use self::merging::MergedWork;
use self::names::{native, portable};
pub use self::pack::pack_file;
use self::repository::Repository;
use self::store::SnapshotStore;
use self::tree::FileNode;
use super::blocking;
use super::files::{Aside, AsideKind};
use super::git::Git;
use super::layout::{CheckoutDir, Layout};
use super::process::Launcher;
use crate::domain::branch::Head;
use crate::domain::change::{Change, FileDiff};
use crate::domain::error::Result;
use crate::domain::id::{CommitId, Key};
use crate::domain::job::{Additions, LandingFailure};
use crate::domain::run::{Commit, Committed, ExpectedTree};
use crate::domain::snapshot::Snapshot;

/// One checkout's files. Paths are relative to the project root. Calls take turns.
#[derive(Clone)]
pub struct Workspace {
    store: Arc<Mutex<SnapshotStore>>,
    git: Option<Git>,
}

impl Workspace {
    /// Writes nothing. `always_watch` names files and folders to see even if git ignores them.
    pub async fn open(
        layout: Layout,
        checkout: CheckoutDir,
        launcher: Launcher,
        always_watch: Vec<PathBuf>,
    ) -> Result<Self> {
        let git = Git::new(launcher, checkout.path());
        blocking(move || {
            let repository = Repository::discover(git)?;
            let git = repository.as_ref().map(|repository| repository.git.clone());
            let store = SnapshotStore::new(layout, checkout, repository, &always_watch);
            Ok(Self { store: Arc::new(Mutex::new(store)), git })
        })
        .await
    }

    /// Whether the project was in a git repository when it was opened.
    pub fn has_git(&self) -> bool {
        self.git.is_some()
    }

    /// Git in the project's root, if it is in a repository.
    pub fn git(&self) -> Option<&Git> {
        self.git.as_ref()
    }

    /// Stores the files as they are now.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.with(|store| store.snapshot()).await
    }

    /// Has the next snapshot or comparison look at `paths` and all below them, in case they were
    /// changed in a way that the kernel does not tell of. The empty path is the whole project.
    pub async fn recheck(&self, paths: &[PathBuf]) -> Result<()> {
        let paths: Vec<PathBuf> = paths.iter().map(|path| native(path)).collect();
        self.with(move |store| {
            store.recheck(&paths);
            Ok(())
        })
        .await
    }

    /// The files as they were last committed. It writes nothing.
    pub async fn last_commit(&self) -> Result<Snapshot> {
        self.with(|store| store.last_commit()).await
    }

    /// Fails unless the snapshot can still be compared with and restored from.
    pub async fn verify(&self, &snapshot: &Snapshot) -> Result<()> {
        self.with(move |store| store.verify(snapshot)).await
    }

    /// Allows the space of all other snapshots to be reused. It is cheap to call after each task.
    pub async fn forget_all_but(&self, keep: Vec<Snapshot>) -> Result<()> {
        self.with(move |store| store.forget_all_but(&keep)).await
    }

    /// What differs from the snapshot now, in order of path.
    pub async fn changes(&self, &snapshot: &Snapshot) -> Result<Vec<Change>> {
        self.with(move |store| store.changes(snapshot)).await
    }

    /// As [`Self::changes`] and then [`Self::snapshot`], at little more than the cost of one.
    pub async fn changes_and_snapshot(&self, before: Snapshot) -> Result<(Vec<Change>, Snapshot)> {
        self.with(move |store| store.changes_and_snapshot(before)).await
    }

    /// The text of each change, before and after.
    pub async fn diffs(&self, &snapshot: &Snapshot, changes: &[Change]) -> Result<Vec<FileDiff>> {
        let changes = changes.to_vec();
        self.with(move |store| store.diffs(snapshot, changes)).await
    }

    /// A file as it was, or `None` if the snapshot has no such file.
    pub async fn read(&self, &snapshot: &Snapshot, path: &Path) -> Result<Option<Vec<u8>>> {
        let path = native(path);
        self.with(move |store| store.read(snapshot, &path)).await
    }

    /// Every file and symlink that is not ignored.
    pub async fn files(&self) -> Result<Vec<PathBuf>> {
        self.list(|node| matches!(node, FileNode::File(_))).await
    }

    /// Every ignored file, and the top of every ignored folder or cache.
    pub async fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.list(|node| matches!(node, FileNode::Ignored | FileNode::Cache)).await
    }

    /// Puts these paths back as the snapshot has them. Returns the folder that holds
    /// what was there.
    pub async fn undo(
        &self,
        &snapshot: &Snapshot,
        paths: &[PathBuf],
        kind: AsideKind,
    ) -> Result<Aside> {
        let paths: Vec<PathBuf> = paths.iter().map(|path| native(path)).collect();
        self.with(move |store| store.undo(snapshot, &paths, &kind)).await
    }

    /// Copies the project into the empty folder `destination`, as the snapshot has it or else as
    /// it is now. Ignored files come along as they are now, and caches do not.
    pub async fn export(&self, snapshot: Option<&Snapshot>, destination: &Path) -> Result<()> {
        let (snapshot, destination) = (snapshot.copied(), destination.to_owned());
        self.with(move |store| store.export(snapshot, &destination)).await
    }

    /// The tracked files that have uncommitted changes, staged or not. Empty without git.
    pub async fn modified_tracked(&self) -> Result<Vec<PathBuf>> {
        self.with(|store| {
            let paths = store.repository.as_ref().map(Repository::modified_tracked).transpose()?;
            Ok(paths.unwrap_or_default().iter().map(|path| portable(path)).collect())
        })
        .await
    }

    /// Fails if git would not know whom to name as a commit's author.
    pub async fn check_identity(&self) -> Result<()> {
        self.with(|store| store.repository.as_ref().map_or(Ok(()), Repository::check_identity))
            .await
    }

    /// The branch that is checked out; `None` without git.
    pub async fn branch(&self) -> Result<Option<Head>> {
        self.with(|store| store.repository.as_ref().map(Repository::branch).transpose()).await
    }

    /// Fails unless the checkout is on `expected`, if that is known.
    pub async fn check_branch(&self, expected: Option<&Head>) -> Result<()> {
        let expected = expected.cloned();
        self.with(move |store| store.check_branch(expected.as_ref())).await
    }

    /// What a commit of `paths` would add. `now` must be the latest snapshot.
    pub async fn additions(
        &self,
        (before, now): (Snapshot, Snapshot),
        paths: BTreeSet<PathBuf>,
        max_bytes: u64,
    ) -> Result<Additions> {
        self.with(move |store| store.additions((before, now), &paths, max_bytes)).await
    }

    /// Those of `paths` that are not in the last commit: all of them, without git.
    pub async fn untracked(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        self.with(move |store| {
            if let Some(repository) = &mut store.repository {
                repository.refresh()?;
                paths.retain(|path| !repository.listing().paths.contains(path));
            }
            Ok(paths)
        })
        .await
    }

    /// Has git ignore `paths` in this clone alone.
    pub async fn exclude(&self, paths: Vec<PathBuf>) -> Result<()> {
        self.with(move |store| store.repository.as_ref().map_or(Ok(()), |it| it.exclude(&paths)))
            .await
    }

    /// The commit that is checked out, if there is one.
    pub async fn head(&self) -> Result<Option<CommitId>> {
        self.with(|store| store.head()).await
    }

    /// What differs between two snapshots, in order of path.
    pub async fn between(&self, before: Snapshot, after: Snapshot) -> Result<Vec<Change>> {
        self.with(move |store| {
            let (before, after) = (store.tree(before)?, store.tree(after)?);
            store.difference(&before, &after)
        })
        .await
    }

    /// Why the working tree is no longer the expected one, if it is not.
    pub async fn compare(&self, expected: &ExpectedTree) -> Result<Option<LandingFailure>> {
        let expected = expected.clone();
        self.with(move |store| store.compare(&expected)).await
    }

    /// Commits the given paths and nothing else. Without git there is nothing to commit.
    pub async fn commit(
        &self,
        commit: &Commit,
        cancel: &CancellationToken,
    ) -> Result<CommitResult> {
        let (commit, cancel) = (commit.clone(), cancel.child_token());
        let _end_with_caller = cancel.clone().drop_guard();
        self.with(move |store| store.commit(&commit, &cancel)).await
    }

    /// The commit with this key, if it was made just before a crash or a stop.
    pub async fn find_commit(&self, key: &Key) -> Result<Option<Committed>> {
        let key = key.clone();
        self.with(move |store| {
            store.repository.as_ref().map_or(Ok(None), |it| it.find_commit(&key))
        })
        .await
    }

    /// Clears what a crash during this commit has left in git's index.
    pub async fn unstage(&self, commit: &Commit) -> Result<()> {
        let commit = commit.clone();
        self.with(move |store| {
            if let Some(repository) = &store.repository {
                repository.unstage(&repository.sort_paths(commit.paths())?.own);
            }
            Ok(())
        })
        .await
    }

    async fn list(&self, is_wanted: fn(&FileNode) -> bool) -> Result<Vec<PathBuf>> {
        self.with(move |store| {
            let tree = store.names()?;
            Ok(tree.select(is_wanted).map(|(path, _)| portable(&path)).collect())
        })
        .await
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut SnapshotStore) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        blocking(move || work(&mut store.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}
