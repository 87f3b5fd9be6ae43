//! The handle to a running supervision tree.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ractor::ActorCell;
use tokio::sync::watch;

use super::child_list::{ChildInfo, ChildList, FoundChild};
use super::children::GaveUp;
use super::error::NoSuchChild;
use super::incarnation::Incarnation;
use super::policy::{ExitReason, SHUTDOWN};
use super::supervisor::{Blueprint, SupervisorMessage};

/// Why a tree ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// It was asked to, or its runtime ended.
    Shutdown,
    /// The root's restart limit was exceeded.
    GaveUp {
        /// The child whose failure exceeded the limit.
        child: String,
        /// Why that child last ended, or failed to start.
        last_error: String,
    },
}

/// A running supervisor and everything below it.
///
/// A child is named by its path from the root, as in `parser` or `workers/job-3`. Dropping a
/// `Tree` leaves the actors running; [`shutdown`](Self::shutdown) ends them.
#[derive(Clone)]
pub struct Tree {
    root: ActorCell,
    child_list: ChildList,
    exit: watch::Receiver<Option<Exit>>,
}

impl Tree {
    pub(super) fn watch(
        blueprint: Arc<Blueprint>,
        root: Incarnation,
        gave_up: Arc<OnceLock<GaveUp>>,
    ) -> Self {
        let (announce, exit) = watch::channel(None);
        let tree =
            Self { root: root.cell().clone(), child_list: blueprint.child_list.clone(), exit };
        tokio::spawn(async move {
            let reason = root.exit().await;
            blueprint.retire();
            let exit = match (gave_up.get().cloned(), reason) {
                (Some(GaveUp { child, last_error }), _) => Exit::GaveUp { child, last_error },
                (None, ExitReason::Failed(last_error)) => {
                    Exit::GaveUp { child: blueprint.name.clone(), last_error }
                }
                (None, _) => Exit::Shutdown,
            };
            // Start functions hold their arguments, which must be released before `wait` returns.
            drop(blueprint);
            announce.send_replace(Some(exit));
        });
        tree
    }

    /// The root's children, in start order. Answers even while a supervisor is busy.
    pub fn children(&self) -> Vec<ChildInfo> {
        self.child_list.list()
    }

    /// Kills a child, which its supervisor treats like any other crash. Does nothing to a child
    /// that is restarting.
    pub fn kill(&self, name: &str) -> Result<(), NoSuchChild> {
        self.find(name).map(|found| found.actor.iter().for_each(ActorCell::kill))
    }

    /// Has a child's supervisor stop it, with no restart, and returns why it ended.
    pub async fn terminate(&self, name: &str) -> Result<ExitReason, NoSuchChild> {
        let found = self.find(name)?;
        let terminate = |reply| SupervisorMessage::Terminate(found.name.clone(), reply);
        // The child's own shutdown setting is the deadline.
        let reason = found.supervisor.call(terminate, Duration::MAX).await;
        reason.ok().flatten().ok_or_else(|| NoSuchChild { name: name.to_owned() })
    }

    /// Stops the children in reverse order, and returns when all have ended.
    pub async fn shutdown(&self) -> Exit {
        self.root.stop(Some(SHUTDOWN.to_owned()));
        self.wait().await
    }

    /// Returns when every actor of the tree has ended and its state has been dropped.
    pub async fn wait(&self) -> Exit {
        let mut exit = self.exit.clone();
        let exit = exit.wait_for(Option::is_some).await;
        exit.ok().and_then(|exit| exit.clone()).unwrap_or(Exit::Shutdown)
    }

    fn find(&self, name: &str) -> Result<FoundChild, NoSuchChild> {
        self.child_list.find(name).ok_or_else(|| NoSuchChild { name: name.to_owned() })
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tree").field("children", &self.children()).finish_non_exhaustive()
    }
}
