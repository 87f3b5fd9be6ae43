//! A project's specs, each with how far it has come.

use schemars::JsonSchema;
use serde::Serialize;

use super::disk;
use crate::adapters::branches::Branches;
use crate::adapters::layout::Layout;
use crate::adapters::spec_files;
use crate::adapters::state_dir::StateDir;
use crate::domain::error::Error;
use crate::domain::event::Progress;
use crate::domain::options::RunOptions;
use crate::domain::queue::RunQueue;
use crate::domain::spec::{Dialect, SpecLocation};
use crate::domain::status::Status;

/// The project's specs, by name.
#[derive(Serialize, JsonSchema)]
pub struct SpecList {
    pub specs: Vec<SpecSummary>,
}

/// One spec, and how far it has come.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpecSummary {
    /// The name to give as `spec`. That of a nested spec holds `/`.
    pub name: String,
    pub dialect: Dialect,
    /// How many of its required tasks are completed.
    pub completed_count: usize,
    /// How many required tasks it has.
    pub total_count: usize,
    pub progress: Progress,
    /// Why it cannot be run.
    pub error: Option<Error>,
    /// The options of its unfinished run, or else those that lead to the worktree with its ticks.
    pub options: RunOptions,
}

impl SpecList {
    pub fn read(layout: &Layout) -> Self {
        let queue = disk::queue(layout).unwrap_or_default();
        let found = spec_files::list(&layout.main_checkout()).into_iter();
        Self { specs: found.map(|it| SpecSummary::read(layout, &queue, it)).collect() }
    }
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
