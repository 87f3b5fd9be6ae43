//! The project's specs, which are all that a request can name.

use axum::Json;
use schemars::JsonSchema;
use serde::Serialize;

use crate::adapters::branches::Branches;
use crate::adapters::git::is_remote_name;
use crate::adapters::layout::Layout;
use crate::adapters::spec_files;
use crate::adapters::state_dir::StateDir;
use crate::control::{Orchestrator, disk};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::Progress;
use crate::domain::options::RunOptions;
use crate::domain::queue::RunQueue;
use crate::domain::spec::{Dialect, SpecLocation};
use crate::domain::status::Status;
use crate::domain::text::one_line;

/// The project's specs, by name.
#[derive(Serialize, JsonSchema)]
pub struct SpecList {
    specs: Vec<SpecSummary>,
}

/// One spec, and how far it has come.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SpecSummary {
    /// The name to give as `spec`. That of a nested spec holds `/`.
    name: String,
    dialect: Dialect,
    /// How many of its required tasks are completed.
    completed_count: usize,
    /// How many required tasks it has.
    total_count: usize,
    progress: Progress,
    /// Why it cannot be run.
    error: Option<Error>,
    /// The options of its unfinished run, or else those that lead to the worktree with its ticks.
    options: RunOptions,
}

impl SpecSummary {
    fn read(layout: &Layout, queue: &RunQueue, location: SpecLocation) -> Self {
        let spec = disk::read_as_run(layout, &location);
        let Status { completed_count, total_count, progress, .. } =
            spec.as_ref().map(Status::of_spec).unwrap_or_default();
        let error = spec.and_then(|spec| spec.runnable()).err();
        let options = match queue.unfinished_runs().find(|run| run.location == location) {
            Some(run) => run.options.clone(),
            None => {
                Branches::new(StateDir::new(layout.clone())).place_of(&location).unwrap_or_default()
            }
        };
        let SpecLocation { name, dialect, .. } = location;
        Self { name, dialect, completed_count, total_count, progress, error, options }
    }
}

pub async fn list_specs(orchestrator: Orchestrator, (): ()) -> Result<Json<SpecList>> {
    let specs = from_disk(&orchestrator, |layout| {
        let queue = disk::queue(layout).unwrap_or_default();
        Ok(spec_files::list(&layout.main_checkout())
            .into_iter()
            .map(|it| SpecSummary::read(layout, &queue, it))
            .collect())
    });
    Ok(Json(SpecList { specs: specs.await? }))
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
