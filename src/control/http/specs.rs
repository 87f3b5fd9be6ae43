//! The project's specs, which are all that a request can name.

use axum::Json;

use crate::adapters::git::is_remote_name;
use crate::adapters::layout::Layout;
use crate::adapters::spec_files;
use crate::control::spec_list::SpecList;
use crate::control::{Orchestrator, disk};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::options::RunOptions;
use crate::domain::text::one_line;

pub async fn list_specs(orchestrator: Orchestrator, (): ()) -> Result<Json<SpecList>> {
    orchestrator.spec_list().await.map(Json)
}

/// The orchestrator would also take a path, and so must see nothing but a listed name, or a run's.
pub async fn refuse_unlisted(orchestrator: &Orchestrator, name: Option<&str>) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    let read = |layout: &Layout| {
        Ok((spec_files::list(&layout.main_checkout()), disk::queue(layout).unwrap_or_default()))
    };
    let (specs, queue) = from_disk(orchestrator, read).await?;
    let shown = one_line(name, 200);
    match specs.iter().filter(|spec| spec.name == name).count() {
        1 => Ok(()),
        0 if queue.specs().any(|spec| spec.name == name) => Ok(()),
        0 => Err(Error::new(
            ErrorCode::NotFound,
            format!("the project has no spec named `{shown}`"),
            "GET /v1/specs lists the names. A path is not taken over HTTP.",
        )),
        _ => Err(Error::conflict(
            format!("several specs are named `{shown}`"),
            "Rename one of their folders.",
        )),
    }
}

/// Does some reading off the async threads.
pub async fn from_disk<T: Send + 'static>(
    orchestrator: &Orchestrator,
    read: impl FnOnce(&Layout) -> Result<T> + Send + 'static,
) -> Result<T> {
    let layout = orchestrator.layout().clone();
    let read = tokio::task::spawn_blocking(move || read(&layout));
    read.await.map_err(|cause| Error::internal(cause.to_string()))?
}

/// A client may choose among the repository's remotes, but not send the project elsewhere.
pub fn refuse_url(options: &RunOptions) -> Result<()> {
    if options.sync.as_deref().is_none_or(is_remote_name) {
        return Ok(());
    }
    let message = "over HTTP, sync takes only the name of a remote";
    Err(Error::new(
        ErrorCode::InvalidRequest,
        message,
        "Add it with `git remote add`, and name it.",
    ))
}
