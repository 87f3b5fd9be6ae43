//! The files that hold a spec's evidence, which outlives its runs.

use std::fs;

use super::StoredResults;
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::adapters::state_dir::StateDir;
use crate::domain::error::Result;
use crate::domain::memory::fingerprint;
use crate::domain::report::{CommittedHistory, EvidenceRecord, History, Report};
use crate::domain::spec::{Spec, SpecLocation};

const RECORDS_PREFIX: &str = "evidence-";
const RECORDS_SUFFIX: &str = ".jsonl";

pub fn record_tick(state: &StateDir, spec: &SpecLocation, tick: &EvidenceRecord) -> Result<()> {
    state.append_line(&records_file(spec), tick)
}

pub fn replace_ticks(
    state: &StateDir,
    spec: &SpecLocation,
    ticks: &[EvidenceRecord],
) -> Result<()> {
    state.write_lines(&records_file(spec), ticks)
}

/// Every record of the spec, oldest first, with the id that its task had then.
pub fn ticks(state: &StateDir, spec: &SpecLocation) -> Result<Vec<EvidenceRecord>> {
    state.read_lines(&records_file(spec))
}

/// The spec's records, with what those of other specs say about tests.
pub fn stored_history(layout: &Layout, spec: &SpecLocation) -> Result<History> {
    let (state, own) = (StateDir::new(layout.clone()), records_file(spec));
    let entries = fs::read_dir(layout.state_dir()).into_iter().flatten().flatten();
    let mut others = Vec::new();
    for name in entries.filter_map(|entry| entry.file_name().into_string().ok()) {
        if name.starts_with(RECORDS_PREFIX) && name.ends_with(RECORDS_SUFFIX) && name != own {
            others.extend(state.read_lines(&name)?);
        }
    }
    Ok(History::new(ticks(&state, spec)?, &others))
}

/// Keeps what `verify` has found in git, for the report.
pub fn keep_committed(
    layout: &Layout,
    spec: &SpecLocation,
    found: &CommittedHistory,
) -> Result<()> {
    StateDir::new(layout.clone()).write_json(&committed_file(spec), found)
}

/// The report on a spec that is run in `checkout`.
pub fn report(layout: &Layout, checkout: &CheckoutDir, spec: &Spec) -> Result<Report> {
    let (state, location) = (StateDir::new(layout.clone()), &spec.source.location);
    let mut history = stored_history(layout, location)?;
    if let Some(committed) = state.peek_json(&committed_file(location))?.found() {
        history = history.merged_with(committed);
    }
    Ok(Report::new(spec, history, StoredResults::new(layout, checkout).read()?))
}

fn records_file(spec: &SpecLocation) -> String {
    format!("{RECORDS_PREFIX}{}{RECORDS_SUFFIX}", stem(spec))
}

fn committed_file(spec: &SpecLocation) -> String {
    format!("committed-{}.json", stem(spec))
}

/// Made of the task file's path too, since two specs may share a name.
pub(super) fn stem(spec: &SpecLocation) -> String {
    let hash = fingerprint(&spec.tasks_file.to_string_lossy());
    let name = spec.name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
    format!("{}-{hash}", name.take(60).collect::<String>())
}
