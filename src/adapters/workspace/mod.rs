//! The project's files: what they were, what has changed since, and commits of those changes.
//!
//! We read the working tree ourselves and notice changes by metadata. Git's index, HEAD and stash
//! take no part in that, so nothing done to them hides a change, and no subprocess is needed.

mod commit;
mod contents;
mod git;
mod ignores;
mod index;
mod names;
mod pack;
mod project;
mod restore;
mod scan;
#[cfg(test)]
mod tests;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use self::commit::{Commit, Committed, Repeat};
use self::git::{Git, Repository};
use self::names::{native, portable};
use self::project::Project;
use self::tree::{Id, Node};
use super::files::{Aside, AsideKind};
use super::layout::{CheckoutDir, Layout};
use super::process::Launcher;
use crate::domain::change::{Change, FileDiff};
use crate::domain::error::{Error, Result};

/// The name of one state of the project's files. It outlives the process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Snapshot(Source);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    /// A root folder in our pack.
    Tree(Id),
    Commit(Id),
    /// A repository with no commit yet.
    Empty,
}

/// One project's working tree. Paths are relative to the project root. Calls take turns.
#[derive(Clone)]
pub struct Workspace {
    project: Arc<Mutex<Project>>,
    has_git: bool,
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
            let has_git = repository.is_some();
            let project = Project::new(layout, checkout, repository, &always_watch);
            Ok(Self { project: Arc::new(Mutex::new(project)), has_git })
        })
        .await
    }

    /// Whether the project was in a git repository when it was opened.
    pub fn has_git(&self) -> bool {
        self.has_git
    }

    /// Stores the files as they are now.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.with(|project| project.snapshot().map(Snapshot)).await
    }

    /// The files as they were last committed. It writes nothing.
    pub async fn last_commit(&self) -> Result<Snapshot> {
        self.with(|project| project.last_commit().map(Snapshot)).await
    }

    /// Fails unless the snapshot can still be compared with and restored from.
    pub async fn verify(&self, &Snapshot(source): &Snapshot) -> Result<()> {
        self.with(move |project| project.verify(source)).await
    }

    /// Allows the space of all other snapshots to be reused. It is cheap to call after each task.
    pub async fn forget_all_but(&self, keep: &[&Snapshot]) -> Result<()> {
        let keep: Vec<Source> = keep.iter().map(|snapshot| snapshot.0).collect();
        self.with(move |project| project.forget_all_but(&keep)).await
    }

    /// What differs from the snapshot now, in order of path.
    pub async fn changes(&self, &Snapshot(source): &Snapshot) -> Result<Vec<Change>> {
        self.with(move |project| project.changes(source)).await
    }

    /// The text of each change, before and after.
    pub async fn diffs(
        &self,
        &Snapshot(source): &Snapshot,
        changes: &[Change],
    ) -> Result<Vec<FileDiff>> {
        let changes = changes.to_vec();
        self.with(move |project| project.diffs(source, changes)).await
    }

    /// A file as it was, or `None` if the snapshot has no such file.
    pub async fn read(&self, &Snapshot(source): &Snapshot, path: &Path) -> Result<Option<Vec<u8>>> {
        let path = native(path);
        self.with(move |project| project.read(source, &path)).await
    }

    /// Every file and symlink that is not ignored.
    pub async fn files(&self) -> Result<Vec<PathBuf>> {
        self.list(|node| matches!(node, Node::File(_))).await
    }

    /// Every ignored file, and the top of every ignored folder or cache.
    pub async fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.list(|node| matches!(node, Node::Ignored | Node::Cache)).await
    }

    /// Puts these paths back as the snapshot has them. Returns the folder that holds
    /// what was there.
    pub async fn undo(
        &self,
        &Snapshot(source): &Snapshot,
        paths: &[PathBuf],
        kind: AsideKind,
    ) -> Result<Aside> {
        let paths: Vec<PathBuf> = paths.iter().map(|path| native(path)).collect();
        self.with(move |project| project.undo(source, &paths, &kind)).await
    }

    /// Copies the project into the empty folder `destination`, as the snapshot has it or else as
    /// it is now. Ignored files come along as they are now, and caches do not.
    pub async fn export(&self, snapshot: Option<&Snapshot>, destination: &Path) -> Result<()> {
        let (source, destination) = (snapshot.map(|snapshot| snapshot.0), destination.to_owned());
        self.with(move |project| project.export(source, &destination)).await
    }

    /// The tracked files that have uncommitted changes, staged or not. Empty without git.
    pub async fn modified_tracked(&self) -> Result<Vec<PathBuf>> {
        self.with(|project| {
            let paths =
                project.repository.as_ref().map(Repository::modified_tracked).transpose()?;
            Ok(paths.unwrap_or_default().iter().map(|path| portable(path)).collect())
        })
        .await
    }

    /// Fails if git would not know whom to name as a commit's author.
    pub async fn check_identity(&self) -> Result<()> {
        self.with(|project| project.repository.as_ref().map_or(Ok(()), Repository::check_identity))
            .await
    }

    /// Commits the given paths and nothing else. Without git there is nothing to commit.
    pub async fn commit(&self, commit: Commit, cancel: &CancellationToken) -> Result<Committed> {
        let cancel = cancel.child_token();
        let _end_with_caller = cancel.clone().drop_guard();
        self.with(move |project| match &mut project.repository {
            Some(repository) => repository.commit(&commit, &cancel),
            None => Ok(Committed::Nothing),
        })
        .await
    }

    async fn list(&self, is_wanted: fn(&Node) -> bool) -> Result<Vec<PathBuf>> {
        self.with(move |project| {
            let tree = project.names()?;
            let wanted = tree.walk().filter(|(_, node)| is_wanted(node));
            Ok(wanted.map(|(path, _)| portable(&path)).collect())
        })
        .await
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Project) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let project = self.project.clone();
        blocking(move || work(&mut project.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended =
        |cause| Error::internal(format!("work on the project's files ended early: {cause}"));
    tokio::task::spawn_blocking(work).await.map_err(ended)?
}
