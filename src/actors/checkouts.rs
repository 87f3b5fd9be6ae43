//! The checkouts of a project: the user's, a run's own worktree, and the lanes.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::checkout_opener::CheckoutOpener;
use super::lanes::Lanes;
use super::suite_turns::SuiteTurns;
use crate::adapters::branches::Branches;
use crate::adapters::checkout::Checkout;
use crate::adapters::state_dir::StateDir;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::spec::SpecLocation;

/// The user's checkout, and the worktree that was last used. Clones share both.
#[derive(Clone)]
pub struct Checkouts {
    pub main: Checkout,
    pub branches: Branches,
    pub lanes: Lanes,
    pub turns: SuiteTurns,
    opener: Arc<CheckoutOpener>,
    last_worktree: Arc<Mutex<Option<Checkout>>>,
}

impl Checkouts {
    /// Writes nothing.
    pub async fn open(opener: CheckoutOpener, state: StateDir) -> Result<Self> {
        let (main, opener) = (opener.open(None).await?, Arc::new(opener));
        Ok(Self {
            branches: Branches::new(state.clone()),
            lanes: Lanes::new(Arc::clone(&opener), state, main.files.git().cloned()),
            turns: SuiteTurns::new(&opener.settings.suites),
            last_worktree: Arc::default(),
            main,
            opener,
        })
    }

    /// The checkout in which a spec is run.
    pub async fn of(&self, location: &SpecLocation) -> Result<Checkout> {
        let Some(worktree) = self.branches.worktree_of(location)? else {
            return Ok(self.main.clone());
        };
        if !worktree.is_ready() {
            let message = format!("the worktree {} is gone", worktree.top().display());
            let hint = "`specorch run --worktree` makes it again from its branch.";
            return Err(Error::new(ErrorCode::Git, message, hint));
        }
        let mut last = self.last_worktree.lock().await;
        let checkout = match last.take().filter(|it| it.worktree.as_ref() == Some(&worktree)) {
            Some(open) => open,
            None => self.opener.open(Some(worktree)).await?,
        };
        Ok(last.insert(checkout).clone())
    }

    /// As [`Self::of`], but the user's checkout if they have deleted the worktree.
    pub async fn to_read(&self, location: &SpecLocation) -> Result<Checkout> {
        match self.branches.dir_to_read(location)? == self.main.dir {
            true => Ok(self.main.clone()),
            false => self.of(location).await,
        }
    }

    /// Drops what is known of the last worktree, which may be removed or made anew.
    pub async fn close_worktree(&self) {
        self.last_worktree.lock().await.take();
    }
}
