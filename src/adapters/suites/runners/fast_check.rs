//! Loads a probe beside fast-check that counts the cases of each property.

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde::Deserialize;

use crate::adapters::suites::arguments::text;
use crate::adapters::suites::job::{SuiteAbort, SuiteJob, open_report};
use crate::adapters::suites::reports::{NAME_SEPARATOR, RunnerReport, json_lines};
use crate::domain::suite::PropertyRuns;

/// Runners transform no file under a `node_modules`.
const PROBE_DIR: &str = "node_modules/specorch";
const COUNTS_FILE: &str = "property-runs.jsonl";

/// The probe's two entry points.
pub struct FastCheckProbe {
    preload: PathBuf,
    pub jest_setup: PathBuf,
}

/// A count of passed cases for one property.
#[derive(Deserialize)]
struct FastCheckCount {
    file: PathBuf,
    name: String,
    id: String,
    runs: u64,
}

impl FastCheckProbe {
    /// `None` when the suite has no fast-check.
    pub fn install(job: &mut SuiteJob) -> Result<Option<Self>, SuiteAbort> {
        let Some(library) =
            job.folders().map(|dir| dir.join("node_modules/fast-check")).find(|it| it.is_dir())
        else {
            return Ok(None);
        };
        let write = |name, content| job.write(&format!("{PROBE_DIR}/{name}"), content);
        write("fast-check.cjs", include_str!("../probes/fast-check.cjs"))?;
        let probe = Self {
            preload: write("preload.mjs", include_str!("../probes/fast-check-preload.mjs"))?,
            jest_setup: write("setup.cjs", include_str!("../probes/fast-check-setup.cjs"))?,
        };
        job.set("SPECORCH_PROPERTY_RUNS", job.scratch(COUNTS_FILE));
        job.set("SPECORCH_MIN_PROPERTY_RUNS", job.context.min_property_runs.to_string());
        // This link makes the probe import the same module as the tests.
        Ok(symlink(library, job.scratch("node_modules/fast-check")).is_ok().then_some(probe))
    }

    /// Loads the probe into every Node process of the job.
    pub fn preload(&self, job: &mut SuiteJob) {
        job.prepend("NODE_OPTIONS", format!("--import={:?}", text(&self.preload)), " ");
    }
}

/// Gives each test the count of its property, or of the one with fewest cases if it has several.
pub fn add_counts(job: &SuiteJob, report: &mut RunnerReport) {
    let Ok(lines) = open_report(&job.scratch(COUNTS_FILE)) else { return };
    // Jest joins titles with a space.
    let flat = |name: &str| name.replace(NAME_SEPARATOR, " ");
    let mut tests: HashMap<(PathBuf, String), HashMap<String, u64>> = HashMap::new();
    for FastCheckCount { file, name, id, runs } in json_lines(lines) {
        let total = tests.entry((file, flat(&name))).or_default().entry(id).or_default();
        *total = total.saturating_add(runs);
    }
    for case in &mut report.cases {
        let properties = case.file.clone().and_then(|file| tests.get(&(file, flat(&case.name))));
        case.runs =
            properties.and_then(|runs| runs.values().min()).copied().map(PropertyRuns::Counted);
    }
}
