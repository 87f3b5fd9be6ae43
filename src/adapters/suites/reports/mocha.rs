//! Reads the report of `probes/mocha-reporter.cjs`.

use std::io::Read;
use std::path::PathBuf;

use serde::Deserialize;

use super::{NAME_SEPARATOR, RunnerCase, RunnerReport, failure, from_json};
use crate::domain::suite::{FaultKind, TestStatus};

#[derive(Deserialize)]
struct MochaResult {
    file: Option<PathBuf>,
    titles: Vec<String>,
    status: MochaStatus,
    message: String,
    stack: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum MochaStatus {
    Passed,
    Failed,
    Skipped,
    /// A hook failed, or something threw outside any test.
    Fault,
}

pub fn read(json: impl Read) -> Result<RunnerReport, String> {
    let mut report = RunnerReport::default();
    for MochaResult { file, titles, status, message, stack } in from_json::<Vec<_>>(json)? {
        let name = titles.join(NAME_SEPARATOR);
        let status = match status {
            MochaStatus::Passed => TestStatus::Passed,
            MochaStatus::Failed => failure(&message, &stack),
            MochaStatus::Skipped => TestStatus::Skipped,
            MochaStatus::Fault => {
                report.fault(FaultKind::Runtime, file, &[name, message, stack].join("\n"));
                continue;
            }
        };
        report.cases.push(RunnerCase::new(file, name, status));
    }
    Ok(report)
}
