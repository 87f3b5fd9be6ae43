//! Reads Playwright's JSON report. Its JUnit XML shows retries and expected failures as passes.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{NAME_SEPARATOR, RunnerCase, RunnerReport, failure, from_json};
use crate::domain::suite::{FaultKind, TestStatus};

#[derive(Deserialize)]
struct PlaywrightReport {
    config: PlaywrightConfig,
    suites: Vec<PlaywrightSuite>,
    errors: Vec<PlaywrightError>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PlaywrightConfig {
    root_dir: PathBuf,
}

/// A file, whose title is its path, or a `describe` block.
#[derive(Deserialize)]
struct PlaywrightSuite {
    title: String,
    specs: Vec<PlaywrightSpec>,
    #[serde(default)]
    suites: Vec<PlaywrightSuite>,
}

#[derive(Deserialize)]
struct PlaywrightSpec {
    title: String,
    /// One for each project, which is usually a browser.
    tests: Vec<PlaywrightTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PlaywrightTest {
    project_name: String,
    expected_status: String,
    status: String,
    /// One for each try.
    results: Vec<PlaywrightResult>,
}

#[derive(Deserialize)]
struct PlaywrightResult {
    errors: Vec<PlaywrightError>,
}

#[derive(Deserialize)]
struct PlaywrightError {
    #[serde(default)]
    message: String,
    stack: Option<String>,
}

pub fn read(json: impl Read) -> Result<RunnerReport, String> {
    let PlaywrightReport { config, suites, errors } = from_json(json)?;
    let mut report = RunnerReport::default();
    for suite in &suites {
        add(&mut report, &config.root_dir.join(&suite.title), &[], suite);
    }
    // No test runs if a file does not load, so the fault is not that file's alone.
    let kind = if report.cases.is_empty() { FaultKind::Build } else { FaultKind::Runtime };
    for error in errors {
        report.fault(kind, None, &error.stack.unwrap_or(error.message));
    }
    Ok(report)
}

fn add(report: &mut RunnerReport, file: &Path, titles: &[&str], suite: &PlaywrightSuite) {
    for spec in &suite.specs {
        let title = [titles, &[&spec.title]].concat().join(NAME_SEPARATOR);
        for test in &spec.tests {
            let name = match test.project_name.as_str() {
                "" => title.clone(),
                project => format!("{title} [{project}]"),
            };
            report.cases.push(RunnerCase::new(Some(file.into()), name, test.status()));
        }
    }
    for inner in &suite.suites {
        add(report, file, &[titles, &[&inner.title]].concat(), inner);
    }
}

impl PlaywrightTest {
    fn status(&self) -> TestStatus {
        match (self.status.as_str(), self.expected_status.as_str()) {
            ("expected", "passed") => TestStatus::Passed,
            ("expected" | "skipped", _) => TestStatus::Skipped,
            _ => {
                let errors = self.results.iter().map(|it| &it.errors).find(|it| !it.is_empty());
                let messages: Vec<_> =
                    errors.into_iter().flatten().map(|it| &*it.message).collect();
                failure("", &messages.join("\n"))
            }
        }
    }
}
