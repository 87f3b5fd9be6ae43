//! The stored forms of a run: its state, its jobs' references, and the evidence that outlives it.

mod evidence;
mod lanes;
mod plans;
mod references;
mod results;
mod suite_output;
mod version_1;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::evidence::{
    keep_committed, record_tick, replace_ticks, report, stored_history, ticks,
};
pub use self::lanes::LanePool;
pub use self::plans::{keep_plan, stored_plan};
pub use self::references::References;
pub use self::results::{StoredResults, TestedWork};
pub use self::suite_output::SuiteOutput;
use super::state_dir::{FORMAT_VERSION, StateDir, Stored};
use crate::domain::error::Result;
use crate::domain::queue::{Backlog, RunQueue};
use crate::domain::run::{Halt, Run};

const STATE_FILE: &str = "orchestrator-state.json";
/// The last run that completed, so that `status` still counts as that run did.
const LAST_RUN_FILE: &str = "last-run.json";

/// The open run and the queue are one file, so that no crash falls between them.
#[derive(Debug, Serialize, Deserialize)]
#[serde(try_from = "Value")]
struct StateFile {
    version: u64,
    #[serde(flatten)]
    run: Option<Run>,
    queue: Backlog,
}

impl StateFile {
    fn new(run: Option<Run>, queue: Backlog) -> Self {
        Self { version: FORMAT_VERSION, run, queue }
    }
}

impl TryFrom<Value> for StateFile {
    type Error = serde_json::Error;

    fn try_from(mut json: Value) -> Result<Self, Self::Error> {
        if json["version"] == 1 {
            version_1::migrate(&mut json);
        }
        let queue = Backlog::deserialize(&json["queue"])?;
        let has_run = json.get("runId").is_some() || !queue.has_content();
        Ok(Self::new(has_run.then(|| Run::deserialize(&json)).transpose()?, queue))
    }
}

/// Reads the state for the process that holds the project. Also gives where corrupt files went.
pub fn load(state: &StateDir) -> Result<(RunQueue, Vec<PathBuf>)> {
    let (current, old_queue) =
        (state.read_json(STATE_FILE)?, state.read_json(version_1::QUEUE_FILE)?);
    let corrupt = current.kept_as().into_iter().chain(old_queue.kept_as()).collect();
    let has_old_queue = matches!(old_queue, Stored::Found(_));
    let queue = assemble(state, current, old_queue)?;
    if has_old_queue {
        save(state, &queue)?;
        state.remove(version_1::QUEUE_FILE)?;
    }
    Ok((queue, corrupt))
}

/// As [`load`], for those who do not hold the project: it writes nothing.
pub fn peek(state: &StateDir) -> Result<RunQueue> {
    assemble(state, state.peek_json(STATE_FILE)?, state.peek_json(version_1::QUEUE_FILE)?)
}

fn assemble(
    state: &StateDir,
    current: Stored<StateFile>,
    old_queue: Stored<Backlog>,
) -> Result<RunQueue> {
    let is_corrupt = current.kept_as().is_some();
    let (mut run, mut backlog) = current.found().map(|it| (it.run, it.queue)).unwrap_or_default();
    if let Some(old) = old_queue.found().filter(|_| backlog.is_empty()) {
        backlog = old;
    }
    if run.is_none() && !is_corrupt {
        run = state.peek_json::<StateFile>(LAST_RUN_FILE)?.found().and_then(|last| last.run);
    }
    Ok(RunQueue { run, backlog, ..RunQueue::default() })
}

/// Saves the open run and the backlog, or clears the state if there is neither.
pub fn save(state: &StateDir, queue: &RunQueue) -> Result<()> {
    if let Some(mut run) = queue.run.clone().filter(|run| run.halt() == Some(&Halt::Completed)) {
        (run.options.task, run.options.until) = (None, None);
        state.write_json(LAST_RUN_FILE, &StateFile::new(Some(run), Backlog::default()))?;
    }
    match queue.open_run() {
        None if !queue.backlog.has_content() => state.remove(STATE_FILE),
        run => state.write_json(STATE_FILE, &StateFile::new(run.cloned(), queue.backlog.clone())),
    }
}
