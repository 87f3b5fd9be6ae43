//! The pool of lanes: makes their worktrees, readies each for its next job, and removes them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::checkout_opener::CheckoutOpener;
use super::guard::read_only_file;
use crate::adapters::blocking;
use crate::adapters::checkout::Checkout;
use crate::adapters::files::{self, Aside};
use crate::adapters::git::Git;
use crate::adapters::run_files::{LanePool, References};
use crate::adapters::state_dir::StateDir;
use crate::adapters::workspace::pack_file;
use crate::adapters::worktree::{Worktree, WorktreeSetup};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;
use crate::domain::lane::Lane;
use crate::domain::spec::KIRO_SPECS;

/// Clones share the open checkouts.
#[derive(Clone)]
pub struct Lanes {
    opener: Arc<CheckoutOpener>,
    state: StateDir,
    /// In the user's checkout.
    git: Option<Git>,
    open: Arc<Mutex<HashMap<Lane, Checkout>>>,
    /// Held while a worktree is made or removed, so that each finds out how much room is left.
    pool: Arc<Mutex<LanePool>>,
}

/// A lane that is ready for a job.
pub struct ReadyLane {
    pub checkout: Checkout,
    /// The files that have changed since its last job began.
    pub moved: Vec<PathBuf>,
    /// Where the work of a job is that no run knew of.
    pub rescued: Option<String>,
}

impl Lanes {
    pub(super) fn new(opener: Arc<CheckoutOpener>, state: StateDir, git: Option<Git>) -> Self {
        let pool = Arc::new(Mutex::new(LanePool::new(state.clone())));
        Self { opener, state, git, open: Arc::default(), pool }
    }

    /// `None` if the lane has no worktree.
    pub async fn checkout(&self, lane: Lane) -> Result<Option<Checkout>> {
        let mut open = self.open.lock().await;
        let is_there = |it: &Checkout| it.worktree.as_ref().is_some_and(Worktree::is_ready);
        if let Some(checkout) = open.get(&lane).filter(|it| is_there(it)) {
            return Ok(Some(checkout.clone()));
        }
        open.remove(&lane);
        let known = LanePool::new(self.state.clone()).all()?.remove(&lane);
        let Some(worktree) = known.filter(Worktree::is_ready) else { return Ok(None) };
        let checkout = Checkout { lane, is_lane: true, ..self.opener.open(Some(worktree)).await? };
        open.insert(lane, checkout.clone());
        Ok(Some(checkout))
    }

    /// Gives `lane` a worktree with the files of `tip`, and nothing of an earlier job's.
    pub async fn prepare(
        &self,
        lane: Lane,
        tip: CommitId,
        cancel: &CancellationToken,
    ) -> Result<ReadyLane> {
        let is_new =
            self.checkout(lane).await?.is_none() && self.create(lane, &tip, cancel).await?;
        let gone = || {
            Error::new(ErrorCode::Git, format!("the worktree of lane {lane} is gone"), "Run again.")
        };
        let checkout = self.checkout(lane).await?.ok_or_else(gone)?;
        let worktree = checkout.worktree.clone().ok_or_else(gone)?;
        let (opener, git, cancel) = (Arc::clone(&self.opener), self.git()?, cancel.clone());
        let (moved, rescued) = blocking(move || {
            let rescued = worktree.rescue_work(&git, &opener.layout, is_work)?;
            let setup = WorktreeSetup {
                worktree: &worktree,
                git: &git,
                settings: &opener.settings,
                cancel: &cancel,
            };
            let moved = if is_new { Vec::new() } else { setup.move_to(&tip)? };
            Ok((moved, rescued))
        })
        .await?;
        References::new(self.state.clone()).in_checkout(&checkout).remove().await?;
        checkout.files.forget_all_but(Vec::new()).await?;
        Ok(ReadyLane { checkout, moved, rescued: rescued.map(|aside| rescue_notice(lane, &aside)) })
    }

    /// Says whether it made one, and did not find one that the state had lost.
    async fn create(&self, lane: Lane, tip: &CommitId, cancel: &CancellationToken) -> Result<bool> {
        let pool = cancel.run_until_cancelled(Arc::clone(&self.pool).lock_owned()).await;
        let pool = pool.ok_or_else(Error::cancelled)?;
        let (opener, git) = (Arc::clone(&self.opener), self.git()?);
        let (tip, cancel) = (tip.clone(), cancel.clone());
        blocking(move || {
            let worktree = match pool.all()?.remove(&lane) {
                Some(known) => known,
                None => Worktree::for_lane(&git, lane)?,
            };
            pool.set(lane, Some(worktree.clone()))?;
            if worktree.is_ready() {
                return Ok(false);
            }
            files::remove(&pack_file(&opener.layout, &worktree.dir()))?;
            WorktreeSetup {
                worktree: &worktree,
                git: &git,
                settings: &opener.settings,
                cancel: &cancel,
            }
            .create_at(&tip)
            .map(|()| true)
        })
        .await
    }

    /// The checkouts of the lanes that this process has used.
    pub async fn in_use(&self) -> Vec<Checkout> {
        self.open.lock().await.values().cloned().collect()
    }

    /// Removes the worktree of every lane but those `kept`. Gives their folders, and what the user
    /// should know. Safe to repeat.
    pub async fn remove_all_but(&self, kept: &[Lane]) -> Result<(Vec<PathBuf>, Vec<String>)> {
        let pool = Arc::clone(&self.pool).lock_owned().await;
        let mut lanes = pool.all()?;
        lanes.retain(|lane, _| !kept.contains(lane));
        if lanes.is_empty() {
            return Ok(Default::default());
        }
        self.open.lock().await.retain(|lane, _| kept.contains(lane));
        let (state, git) = (self.state.clone(), self.git()?);
        blocking(move || {
            let (mut removed, mut notices) = (Vec::new(), Vec::new());
            for (lane, worktree) in lanes {
                let rescued = worktree.rescue_work(&git, state.layout(), is_work)?;
                notices.extend(rescued.map(|aside| rescue_notice(lane, &aside)));
                worktree.remove(&git)?;
                files::remove(&pack_file(state.layout(), &worktree.dir()))?;
                state.remove(&References::file_of(Some(lane)))?;
                state.remove(&read_only_file(Some(lane)))?;
                pool.set(lane, None)?;
                removed.push(worktree.top().to_owned());
            }
            Ok((removed, notices))
        })
        .await
    }

    fn git(&self) -> Result<Git> {
        let hint = "Run `git init` and commit the project, or leave it out.";
        self.git
            .clone()
            .ok_or_else(|| Error::new(ErrorCode::Git, "--jobs needs a git repository", hint))
    }
}

/// A lane's spec is a copy.
fn is_work(path: &Path) -> bool {
    !path.starts_with(KIRO_SPECS) && !Path::new(KIRO_SPECS).starts_with(path)
}

fn rescue_notice(lane: Lane, aside: &Aside) -> String {
    format!(
        "Lane {lane} had work that belongs to no task now; it is kept in {}",
        aside.name.display()
    )
}
