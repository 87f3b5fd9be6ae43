//! Reads the lines that `probes/node-reporter.mjs` writes.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::PathBuf;

use serde::Deserialize;

use super::{NAME_SEPARATOR, OutputExcerpt, RunnerCase, RunnerReport, failure, json_lines};
use crate::domain::suite::{FaultKind, TestStatus};
use crate::domain::text::listed;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeTestEvent {
    r#type: String,
    file: Option<PathBuf>,
    name: String,
    nesting: usize,
    is_suite: bool,
    is_skipped: bool,
    failure_type: String,
    message: String,
    stack: String,
}

impl NodeTestEvent {
    /// Node reports a file as a test of its own when it has no tests, or fails outside them.
    fn is_file_level(&self) -> bool {
        let is_named_so = |file: &PathBuf| !self.name.is_empty() && file.ends_with(&self.name);
        self.nesting == 0 && self.file.as_ref().is_some_and(is_named_so)
    }
}

#[derive(Debug, Default)]
pub struct NodeReport {
    pub report: RunnerReport,
    /// Files that exited successfully without reporting any test.
    pub silent_files: Vec<PathBuf>,
}

pub fn read(lines: impl BufRead) -> NodeReport {
    let NodeReport { mut report, mut silent_files } = NodeReport::default();
    let mut titles: Vec<String> = Vec::new();
    let mut stderr: BTreeMap<PathBuf, OutputExcerpt> = BTreeMap::new();
    let mut unfinished: BTreeMap<Option<PathBuf>, BTreeMap<String, i64>> = BTreeMap::new();
    let mut is_complete = false;
    for event in json_lines::<NodeTestEvent>(lines) {
        let mut count = |change: i64| {
            *unfinished
                .entry(event.file.clone())
                .or_default()
                .entry(event.name.clone())
                .or_default() += change;
        };
        match event.r#type.as_str() {
            "plan" => is_complete = event.nesting == 0 && event.file.is_none(),
            "stderr" => {
                stderr.entry(event.file.unwrap_or_default()).or_default().push(&event.message)
            }
            "pass" if event.is_file_level() => silent_files.extend(event.file),
            "fail" if event.is_file_level() => {
                let has_loaded = report.cases.iter().any(|case| case.file == event.file);
                let kind = if has_loaded { FaultKind::Runtime } else { FaultKind::Build };
                // The path that comes with a file's output may be relative.
                let is_own =
                    |path: &PathBuf| event.file.as_ref().is_some_and(|file| file.ends_with(path));
                let output: String = stderr
                    .iter()
                    .filter(|(path, _)| is_own(path))
                    .map(|(_, text)| text.text())
                    .collect();
                report.fault(kind, event.file, &format!("{output}\n{}", event.message));
            }
            _ if event.is_file_level() => {}
            "enqueue" => count(1),
            "start" => {
                titles.truncate(event.nesting);
                titles.push(event.name);
            }
            _ => {
                count(-1);
                titles.truncate(event.nesting);
                let name =
                    [&titles[..], std::slice::from_ref(&event.name)].concat().join(NAME_SEPARATOR);
                record(&mut report, name, event);
            }
        }
    }
    for (file, counts) in unfinished {
        let names =
            listed(counts.iter().filter(|(_, count)| **count > 0).map(|(name, _)| name), 10);
        if !names.is_empty() {
            let message = format!("the process ended before these tests did: {names}");
            report.fault(FaultKind::Incomplete, file, &message);
        }
    }
    if !is_complete {
        report.fault(FaultKind::Incomplete, None, "the report of `node --test` is cut off");
    }
    NodeReport { report, silent_files }
}

fn record(report: &mut RunnerReport, name: String, event: NodeTestEvent) {
    let status = match event.r#type.as_str() {
        _ if event.is_skipped => TestStatus::Skipped,
        "pass" => TestStatus::Passed,
        _ => failure(&event.message, &event.stack),
    };
    match status {
        TestStatus::Failed(_) if event.is_suite && event.failure_type == "subtestsFailed" => {}
        TestStatus::Failed(failure) if event.is_suite => {
            report.fault(FaultKind::Runtime, event.file, &format!("{name}: {}", failure.stack));
        }
        TestStatus::Passed if event.is_suite => {}
        status => report.cases.push(RunnerCase::new(event.file, name, status)),
    }
}

#[cfg(test)]
mod tests {
    use super::super::summarize;
    use super::*;

    const END: &str = r#"{"type":"plan","nesting":0}"#;

    #[test]
    fn groups_name_their_tests_and_their_own_failures_are_faults() {
        let lines = r#"{"type":"start","file":"/p/a.js","name":"sum","nesting":0}
            {"type":"start","file":"/p/a.js","name":"adds","nesting":1}
            {"type":"pass","file":"/p/a.js","name":"adds","nesting":1}
            {"type":"fail","file":"/p/a.js","name":"later","nesting":1,"isSkipped":true}
            {"type":"fail","file":"/p/a.js","name":"sum","isSuite":true,"failureType":"hookFailed"}
            {"type":"fail","file":"/p/a.js","name":"alone","message":"no"}"#;
        let found = read(format!("{lines}\n{END}").as_bytes());
        let expected = [
            "pass /p/a.js sum > adds",
            "skip /p/a.js sum > later",
            "fail /p/a.js alone",
            "Runtime /p/a.js",
        ];
        assert_eq!(summarize(&found.report), expected);
    }

    #[test]
    fn a_file_is_never_a_passing_test() {
        let lines = r#"{"type":"pass","file":"/p/empty.js","name":"empty.js"}
            {"type":"stderr","file":"bad.js","message":"Cannot find package 'x'\n"}
            {"type":"fail","file":"/p/bad.js","name":"/p/bad.js","message":"test failed"}"#;
        let found = read(format!("{lines}\n{END}").as_bytes());
        assert_eq!(summarize(&found.report), ["Build /p/bad.js"]);
        assert!(found.report.faults[0].message.contains("Cannot find package"));
        assert_eq!(found.silent_files, [PathBuf::from("/p/empty.js")]);
    }

    #[test]
    fn dropped_tests_and_a_missing_end_are_faults() {
        let found = read(r#"{"type":"enqueue","file":"/p/a.js","name":"two"}"#.as_bytes());
        assert_eq!(summarize(&found.report), ["Incomplete /p/a.js", "Incomplete -"]);
    }
}
