//! Reads RSpec's JSON report.

use std::io::Read;

use serde::Deserialize;

use super::{ENDED_DURING_TEST, RunnerCase, RunnerReport, failure, from_json};
use crate::domain::suite::{FaultKind, TestStatus};

#[derive(Deserialize)]
struct RspecReport {
    examples: Vec<RspecExample>,
    #[serde(default)]
    messages: Vec<String>,
    summary: RspecSummary,
}

#[derive(Deserialize)]
struct RspecSummary {
    #[serde(default)]
    errors_outside_of_examples_count: u64,
}

#[derive(Deserialize)]
struct RspecExample {
    /// As in `./spec/cart_spec.rb[1:2]`. For a shared example, only this names the spec's file.
    id: String,
    full_description: String,
    status: String,
    exception: Option<RspecException>,
}

#[derive(Deserialize, Default)]
struct RspecException {
    class: Option<String>,
    message: Option<String>,
    backtrace: Option<Vec<String>>,
}

pub fn read(json: impl Read) -> Result<RunnerReport, String> {
    let RspecReport { examples, messages, summary } = from_json(json)?;
    let mut report = RunnerReport::default();
    if summary.errors_outside_of_examples_count > 0 {
        // No example runs if a file does not load, so the fault is not that file's alone.
        let kind = if examples.is_empty() { FaultKind::Build } else { FaultKind::Runtime };
        report.fault(kind, None, &messages.join("\n"));
    }
    for RspecExample { id, full_description, status, exception } in examples {
        let status = match status.as_str() {
            "passed" => TestStatus::Passed,
            "pending" => TestStatus::Skipped,
            "failed" => exception.unwrap_or_default().into_status(),
            _ => failure(ENDED_DURING_TEST, ""),
        };
        let file = id.rsplit_once('[').map_or(id.as_str(), |(file, _)| file);
        report.cases.push(RunnerCase::new(Some(file.into()), full_description.trim(), status));
    }
    Ok(report)
}

impl RspecException {
    fn into_status(self) -> TestStatus {
        let message: Vec<_> = self.class.into_iter().chain(self.message).collect();
        let mut frames = self.backtrace.unwrap_or_default();
        frames.retain(|frame| !frame.contains("/lib/rspec/"));
        failure(&message.join(": "), &frames.join("\n"))
    }
}
