//! The stored forms of a run: its state, and the evidence that outlives it.

use super::state_dir::{StateDir, Stored};
use crate::domain::error::Result;
use crate::domain::memory::fingerprint;
use crate::domain::report::Tick;
use crate::domain::run::{Halt, Run};
use crate::domain::spec::SpecLocation;

pub const STATE_FILE: &str = "orchestrator-state.json";
/// The last run that completed, so that `status` still counts as that run did.
const LAST_RUN_FILE: &str = "last-run.json";

/// Saves the run, or clears the state if the run is over.
pub fn save(state: &StateDir, run: &Run) -> Result<()> {
    if !run.is_over() {
        return state.write_json(STATE_FILE, run);
    }
    if run.halt() == Some(&Halt::Completed) {
        let mut whole_spec = run.clone();
        whole_spec.options.task = None;
        state.write_json(LAST_RUN_FILE, &whole_spec)?;
    }
    state.remove(STATE_FILE)
}

pub fn last_completed(state: &StateDir) -> Result<Option<Run>> {
    Ok(match state.peek_json(LAST_RUN_FILE)? {
        Stored::Found(run) => Some(run),
        Stored::Missing | Stored::Corrupt { .. } => None,
    })
}

pub fn record_tick(state: &StateDir, spec: &SpecLocation, tick: &Tick) -> Result<()> {
    state.append_line(&evidence_file(spec), tick)
}

pub fn ticks(state: &StateDir, spec: &SpecLocation) -> Result<Vec<Tick>> {
    state.read_lines(&evidence_file(spec))
}

/// Named by the task file's path, since two specs may share a name.
fn evidence_file(spec: &SpecLocation) -> String {
    let hash = fingerprint(&spec.tasks_file.to_string_lossy());
    let name: String = spec
        .name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
        .take(60)
        .collect();
    format!("evidence-{name}-{hash}.jsonl")
}
