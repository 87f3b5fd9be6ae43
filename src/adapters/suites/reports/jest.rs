//! Reads the JSON report that Jest and Vitest share.

use std::io::Read;
use std::path::PathBuf;

use serde::Deserialize;

use super::{NAME_SEPARATOR, RunnerCase, RunnerReport, failure, from_json};
use crate::domain::suite::{FaultKind, TestStatus};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
    #[serde(default)]
    was_interrupted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: PathBuf,
    status: String,
    message: Option<String>,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

/// Parses a report. Its `success` field is ignored, since it is true after some failures.
pub fn read(json: impl Read) -> Result<RunnerReport, String> {
    let document: JestReport = from_json(json)?;
    if document.was_interrupted {
        return Err("the run was interrupted".into());
    }
    let mut report = RunnerReport::default();
    for file in document.test_results {
        let message = file.message.unwrap_or_default();
        let has_failed_test = file.assertion_results.iter().any(|test| test.status == "failed");
        // Jest repeats the tests' failures in the file's message, each after a bullet.
        let has_own_error = message.contains("Test suite failed to run")
            || !(message.is_empty() || message.contains('●'));
        if file.status == "failed" && (has_own_error || !has_failed_test) {
            let has_loaded = !file.assertion_results.is_empty();
            let kind = if has_loaded { FaultKind::Runtime } else { FaultKind::Build };
            report.fault(kind, Some(file.name.clone()), &message);
        }
        for test in file.assertion_results {
            let status = match test.status.as_str() {
                "passed" => TestStatus::Passed,
                "failed" => failure("", &test.failure_messages.unwrap_or_default().join("\n")),
                _ => TestStatus::Skipped,
            };
            let titles = test.ancestor_titles.into_iter().chain([test.title]);
            let titles: Vec<_> = titles.filter(|title| !title.is_empty()).collect();
            report.cases.push(RunnerCase::new(
                Some(file.name.clone()),
                titles.join(NAME_SEPARATOR),
                status,
            ));
        }
    }
    Ok(report)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::{failure_of, summarize};
    use super::*;

    #[test]
    fn errors_of_a_whole_file_are_faults_whatever_success_says() {
        let test = |title: &str, status: &str| {
            json!({"ancestorTitles": ["sum"], "title": title, "status": status,
                   "failureMessages": ["Error: off by one\n    at a.js:3"]})
        };
        let document = json!({"success": true, "testResults": [
            {"name": "a.js", "status": "failed", "message": "  ● sum › b", "assertionResults":
                [test("a", "passed"), test("b", "failed"), test("c", "pending"), test("d", "todo")]},
            {"name": "syntax.js", "status": "failed", "message": "Unexpected token", "assertionResults": []},
            {"name": "hook.js", "status": "failed", "message": "", "assertionResults": [test("e", "skipped")]},
            {"name": "both.js", "status": "failed", "message": "afterAll", "assertionResults": [test("f", "failed")]},
        ]});
        let report = read(document.to_string().as_bytes()).unwrap();
        let expected = [
            "pass a.js sum > a",
            "fail a.js sum > b",
            "skip a.js sum > c",
            "skip a.js sum > d",
            "skip hook.js sum > e",
            "fail both.js sum > f",
            "Build syntax.js",
            "Runtime hook.js",
            "Runtime both.js",
        ];
        assert_eq!(summarize(&report), expected);
        assert_eq!(failure_of(&report, "sum > b").message, "Error: off by one");
    }

    #[test]
    fn a_partial_report_is_refused() {
        for json in
            ["", "{}", r#"{"testResults": ["#, r#"{"testResults": [], "wasInterrupted": true}"#]
        {
            assert!(read(json.as_bytes()).is_err(), "{json}");
        }
    }
}
