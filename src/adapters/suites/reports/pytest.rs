//! Reads the lines that `probes/specorch_pytest.py` writes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::path::PathBuf;

use serde::Deserialize;

use super::{RunnerCase, RunnerReport, failure, json_lines};
use crate::domain::suite::{FaultKind, PropertyRuns, TestStatus};
use crate::domain::text::listed;

/// The name used for the tests of a file that skips itself on import.
const WHOLE_FILE: &str = "(all tests)";

#[derive(Default, Deserialize)]
#[serde(default)]
struct PytestEvent {
    event: String,
    file: Option<PathBuf>,
    name: String,
    message: String,
    text: String,
}

pub fn read(lines: impl BufRead) -> RunnerReport {
    let mut report = RunnerReport::default();
    let mut collected = BTreeSet::new();
    let mut cases: BTreeMap<(Option<PathBuf>, String), RunnerCase> = BTreeMap::new();
    let mut is_complete = false;
    for PytestEvent { event, file, name, message, text } in json_lines(lines) {
        let key = (file.clone(), name.clone());
        let status = match event.as_str() {
            "passed" => TestStatus::Passed,
            "skipped" => TestStatus::Skipped,
            "failed" => failure(&message, &text),
            other => {
                match (other, cases.get_mut(&key)) {
                    ("collected", _) => drop(collected.insert(key)),
                    ("unloadable", _) => report.fault(FaultKind::Build, file, &cause_first(&text)),
                    ("crashed", _) => report.fault(FaultKind::Runtime, file, &text),
                    ("statistics", Some(case)) => case.runs = Some(hypothesis_runs(&text)),
                    ("finished", _) => is_complete = true,
                    _ => {}
                }
                continue;
            }
        };
        // Set-up, call and teardown are reported separately, and the first failure is kept.
        if !cases.get(&key).is_some_and(RunnerCase::failed) {
            let name = if name.is_empty() { WHOLE_FILE.into() } else { name };
            cases.insert(key, RunnerCase::new(file, name, status));
        }
    }
    let unfinished = collected.iter().filter(|key| !cases.contains_key(key));
    let unfinished = listed(unfinished.map(|(_, name)| name), 10);
    if !unfinished.is_empty() {
        let message = format!("pytest ended before these tests did: {unfinished}");
        report.fault(FaultKind::Incomplete, None, &message);
    } else if !is_complete {
        report.fault(FaultKind::Incomplete, None, "pytest ended before its session did");
    }
    report.cases = cases.into_values().collect();
    report
}

/// Adds up lines such as `- 100 passing, 0 failing, ...`, one for each phase.
fn hypothesis_runs(statistics: &str) -> PropertyRuns {
    let count =
        |line: &str| line.trim().strip_prefix("- ")?.split_once(" passing")?.0.parse::<u64>().ok();
    match statistics.lines().filter_map(count).reduce(u64::saturating_add) {
        None => PropertyRuns::Unknown,
        Some(runs) if statistics.contains("nothing left to do") => PropertyRuns::Exhausted(runs),
        Some(runs) => PropertyRuns::Counted(runs),
    }
}

/// A traceback ends with its cause, which a summary of its first lines would lose.
fn cause_first(traceback: &str) -> String {
    match traceback.lines().rev().find_map(|line| line.strip_prefix("E   ")) {
        Some(cause) => format!("{}\n{traceback}", cause.trim()),
        None => traceback.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::summarize;
    use super::*;

    #[test]
    fn a_failure_in_any_phase_fails_the_test() {
        let lines = r#"{"event":"passed","file":"a.py","name":"teardown"}
            {"event":"failed","file":"a.py","name":"teardown","message":"no"}
            {"event":"failed","file":"a.py","name":"subtest"}
            {"event":"passed","file":"a.py","name":"subtest"}
            {"event":"skipped","file":"b.py","name":""}
            {"event":"unloadable","file":"c.py","text":"SyntaxError"}
            {"event":"finished"}"#;
        let expected =
            ["fail a.py subtest", "fail a.py teardown", "skip b.py (all tests)", "Build c.py"];
        assert_eq!(summarize(&read(lines.as_bytes())), expected);
    }

    #[test]
    fn an_import_error_begins_with_its_cause() {
        let text =
            "ImportError while importing a test module\na.py:1: in <module>\nE   No module b";
        assert!(cause_first(text).starts_with("No module b\nImportError"));
    }

    #[test]
    fn a_session_that_ends_early_is_a_fault() {
        let dropped = "{\"event\":\"collected\",\"name\":\"a\"}\n{\"event\":\"finished\"}";
        for lines in [dropped, "", "{\"event\":\"fini"] {
            assert_eq!(summarize(&read(lines.as_bytes())), ["Incomplete -"], "{lines}");
        }
    }

    #[test]
    fn hypothesis_statistics_give_the_count() {
        let phases =
            "  - 3 passing, 0 failing\n  - 97 passing examples, 0 failing\n  - Stopped because";
        assert_eq!(hypothesis_runs(phases), PropertyRuns::Counted(100));
        let small = "  - 2 passing, 0 failing\n  - Stopped because nothing left to do";
        assert_eq!(hypothesis_runs(small), PropertyRuns::Exhausted(2));
        assert_eq!(hypothesis_runs("reworded"), PropertyRuns::Unknown);
    }
}
