//! The outside world: agents, test runners, processes, the sandbox, git, files and webhooks.

pub mod agents;
pub mod awake;
pub mod branches;
pub mod checkout;
pub mod config;
pub mod disk_space;
pub mod files;
pub mod forge;
pub mod git;
pub mod layout;
pub mod lock;
pub mod lockfiles;
pub mod notify;
pub mod process;
pub mod prompts;
pub mod python;
pub mod records;
pub mod registry;
pub mod reports;
pub mod run_files;
pub mod sandbox;
pub mod spec_files;
pub mod state_dir;
pub mod suites;
pub mod sync;
pub mod webhooks;
pub mod workspace;
pub mod worktree;

use tokio::sync::oneshot;

use crate::domain::error::{Error, Result};

const ACTION: &str = "finish the work on the project's files";

/// Runs file or git work on a thread that may block.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, result) = oneshot::channel();
    run_blocking(Box::new(move || drop(sender.send(work())))).await?;
    result.await.map_err(|cause| Error::unexpected(ACTION, cause))?
}

/// Not generic, since tokio's code for a task is large, and there would be a copy for each caller.
async fn run_blocking(work: Box<dyn FnOnce() + Send>) -> Result<()> {
    let span = tracing::Span::current();
    let ended = tokio::task::spawn_blocking(move || span.in_scope(work)).await;
    ended.map_err(|cause| Error::unexpected(ACTION, cause))
}
