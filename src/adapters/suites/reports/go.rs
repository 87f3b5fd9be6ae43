//! Reads the events of `go test -json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::{ENDED_DURING_TEST, OutputExcerpt, RunnerCase, RunnerReport, failure};
use crate::domain::suite::{FaultKind, TestStatus};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct GoTestEvent {
    action: String,
    package: String,
    test: Option<String>,
    output: String,
    import_path: String,
    failed_build: Option<String>,
}

#[derive(Default)]
struct GoPackage {
    cases: Vec<RunnerCase>,
    running: BTreeMap<String, OutputExcerpt>,
    output: OutputExcerpt,
    /// Whether the `testing` package printed its last line, as it does when all tests have run.
    has_verdict: bool,
    ending: Option<GoTestEvent>,
}

/// The results of one package. Its cases have no file yet.
#[derive(Debug)]
pub struct GoPackageReport {
    pub import_path: String,
    pub report: RunnerReport,
    /// It passed without running its tests, as with a `TestMain` that returns at once.
    pub ran_nothing: bool,
}

#[derive(Default)]
pub struct GoReader {
    packages: BTreeMap<String, GoPackage>,
    builds: BTreeMap<String, OutputExcerpt>,
}

impl GoReader {
    pub fn line(&mut self, line: &str) {
        let Ok(event) = serde_json::from_str::<GoTestEvent>(line) else { return };
        if event.action == "build-output" {
            self.builds.entry(event.import_path).or_default().push(&event.output);
        } else if !event.package.is_empty() {
            self.packages.entry(event.package.clone()).or_default().record(event);
        }
    }

    pub fn finish(self) -> Vec<GoPackageReport> {
        let finish =
            |(import_path, package): (String, GoPackage)| package.finish(import_path, &self.builds);
        self.packages.into_iter().map(finish).collect()
    }
}

impl GoPackage {
    fn record(&mut self, event: GoTestEvent) {
        match (event.action.as_str(), event.test.clone()) {
            ("run", Some(test)) => drop(self.running.insert(test, OutputExcerpt::default())),
            ("output", test) => {
                self.has_verdict |= matches!(event.output.trim_end(), "PASS" | "FAIL");
                let running = test.and_then(|test| self.running.get_mut(&test));
                if !event.output.starts_with("=== ") {
                    running.unwrap_or(&mut self.output).push(&event.output);
                }
            }
            (action @ ("pass" | "fail" | "skip"), Some(test)) => {
                let output = self.running.remove(&test).unwrap_or_default();
                let status = match action {
                    "pass" => TestStatus::Passed,
                    "skip" => TestStatus::Skipped,
                    _ => failed_with(&output.text()),
                };
                self.cases.push(RunnerCase::new(None, test, status));
            }
            ("pass" | "fail" | "skip", None) => self.ending = Some(event),
            _ => {}
        }
    }

    fn finish(
        self,
        import_path: String,
        builds: &BTreeMap<String, OutputExcerpt>,
    ) -> GoPackageReport {
        let mut report = RunnerReport { cases: self.cases, ..RunnerReport::default() };
        let has_failed_test = report.has_failure();
        let mut output = self.output.text();
        let ending = self.ending.unwrap_or_default();
        let was_interrupted = !self.running.is_empty();
        // When a test exits the process, the package's final event is attributed to that test.
        if let Some(last) =
            report.cases.last_mut().filter(|_| ending.action.is_empty() && !was_interrupted)
        {
            last.status = failure(ENDED_DURING_TEST, "");
        }
        for (test, test_output) in self.running {
            output.push_str(&test_output.text());
            let status = match ending.action.as_str() {
                "fail" => failed_with(&test_output.text()),
                _ => failure(ENDED_DURING_TEST, &test_output.text()),
            };
            report.cases.push(RunnerCase::new(None, test, status));
        }
        let ended_early = !self.has_verdict && !report.cases.is_empty();
        match (ending.action.as_str(), &ending.failed_build) {
            (_, Some(build)) => {
                let errors = builds.get(build).map_or(output, OutputExcerpt::text);
                report.fault(FaultKind::Build, first_file(&errors), &errors);
            }
            _ if output.contains("panic: test timed out") => {
                report.fault(
                    FaultKind::Timeout,
                    None,
                    &format!("{import_path} timed out\n{output}"),
                );
            }
            ("fail", _) if was_interrupted || !has_failed_test => {
                report.fault(FaultKind::Runtime, None, &format!("{import_path} failed\n{output}"));
            }
            (action, _) if action.is_empty() || (action == "pass" && ended_early) => {
                let message = format!("the tests of {import_path} ended early\n{output}");
                report.fault(FaultKind::Incomplete, None, &message);
            }
            _ => {}
        }
        let ran_nothing = ending.action == "pass" && !self.has_verdict && report.cases.is_empty();
        GoPackageReport { import_path, report, ran_nothing }
    }
}

fn failed_with(output: &str) -> TestStatus {
    let test_output = output.lines().map(str::trim).filter(|line| !line.starts_with("--- "));
    let message: Vec<_> = test_output.take_while(|line| !line.starts_with("goroutine ")).collect();
    failure(&message.join("\n"), output)
}

/// The file in the first line such as `./sum.go:4:2: undefined: x`.
fn first_file(errors: &str) -> Option<PathBuf> {
    let (stem, _) = errors.lines().find_map(|line| line.trim().split_once(".go:"))?;
    Some(format!("{stem}.go").into())
}

#[cfg(test)]
mod tests {
    use super::super::{failure_of, summarize};
    use super::*;

    /// Each step is an action, a test (or none) and output.
    fn read(steps: &[(&str, &str, &str)]) -> GoPackageReport {
        let mut reader = GoReader::default();
        reader.line("not json");
        for (action, test, output) in steps {
            let test = Some(test).filter(|test| !test.is_empty());
            let event = serde_json::json!({"Action": action, "Package": "m", "Test": test, "Output": output});
            reader.line(&event.to_string());
        }
        reader.finish().remove(0)
    }

    #[test]
    fn a_failed_test_counts_although_its_package_passes() {
        let found = read(&[
            ("run", "TestA", ""),
            ("output", "TestA", "    a_test.go:5: got 1\n"),
            ("output", "TestA", "--- FAIL: TestA (0.00s)\n"),
            ("fail", "TestA", ""),
            ("output", "", "FAIL\n"),
            ("pass", "", ""),
        ]);
        assert_eq!(summarize(&found.report), ["fail - TestA"]);
        assert_eq!(failure_of(&found.report, "TestA").message, "a_test.go:5: got 1");
    }

    #[test]
    fn a_package_that_does_not_finish_its_tests_is_a_fault() {
        let run = ("run", "TestA", "");
        let timeout = ("output", "TestA", "panic: test timed out after 1s\n");
        let cases: [(&[_], &[&str]); 4] = [
            (&[run, ("pass", "TestA", "")], &["fail - TestA", "Incomplete -"]),
            (&[run, ("pass", "", "")], &["fail - TestA", "Incomplete -"]),
            (&[run, ("fail", "", "")], &["fail - TestA", "Runtime -"]),
            (&[run, timeout, ("fail", "", "")], &["fail - TestA", "Timeout -"]),
        ];
        for (steps, expected) in cases {
            assert_eq!(summarize(&read(steps).report), expected);
        }
        assert!(read(&[("pass", "", "")]).ran_nothing);
    }

    #[test]
    fn a_build_error_names_its_file() {
        let mut reader = GoReader::default();
        reader.line(r#"{"Action":"build-output","ImportPath":"m [m.test]","Output":"./a_test.go:3:1: undefined: x\n"}"#);
        reader.line(r#"{"Action":"fail","Package":"m","FailedBuild":"m [m.test]"}"#);
        assert_eq!(summarize(&reader.finish()[0].report), ["Build ./a_test.go"]);
    }
}
