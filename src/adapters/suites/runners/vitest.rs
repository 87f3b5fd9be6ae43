//! Vitest. Its JSON report names the tests; only its JUnit report has diffs and unhandled errors.

use std::io::BufRead;
use std::path::PathBuf;

use async_trait::async_trait;

use super::fast_check::{self, FastCheckProbe};
use super::{RunnerDriver, javascript};
use crate::adapters::suites::arguments::{
    has_operands, position_of, remove_options, remove_switches, split_at_runner, text, words,
};
use crate::adapters::suites::job::{SuiteAbort, SuiteJob, SuiteSelection, open_report};
use crate::adapters::suites::reports::{
    RunnerCase, RunnerReport, failure, fault_text, jest, junit,
};
use crate::domain::suite::{FaultKind, TestStatus};
use crate::domain::test_source::Language;

/// Flags that wait for input, rewrite snapshots or hide tests.
const REMOVED_FLAGS: [&str; 8] =
    ["-w", "--watch", "--run", "--ui", "--open", "-u", "--update", "--allowOnly"];
const REPLACED: [&str; 6] = [
    "--reporter",
    "--outputFile",
    "--outputFile.json",
    "--outputFile.junit",
    "--bail",
    "--changed",
];

pub struct VitestDriver;

#[async_trait]
impl RunnerDriver for VitestDriver {
    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn supports_related(&self, command: &[String]) -> bool {
        position_of(command, "vitest").is_some() && !has_operands(&split(command).1)
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        if let Some(probe) = FastCheckProbe::install(job)? {
            probe.preload(job);
        }
        let (json, xml) = (job.scratch("report.json"), job.scratch("report.xml"));
        let mut command = command(job);
        command.extend([
            format!("--outputFile.json={}", text(&json)),
            format!("--outputFile.junit={}", text(&xml)),
        ]);
        let exit = job.run(&command).await?;
        let read = || {
            let mut report = jest::read(open_report(&json)?)?;
            add_details(&mut report, open_report(&xml)?).map(|()| report)
        };
        let found_none = exit.output.contains("No test files found");
        let mut report = match read() {
            Ok(report) if found_none && report == RunnerReport::default() => report,
            Ok(report) => exit.check_exit_code(report),
            Err(_) if found_none && !json.exists() => RunnerReport::default(),
            Err(why) => exit.without_report(&why),
        };
        javascript::skip_expected_failures(&mut report);
        fast_check::add_counts(job, &mut report);
        Ok(report)
    }
}

/// The words that start Vitest, and what follows its subcommand.
fn split(command: &[String]) -> (Vec<String>, Vec<String>) {
    let (start, mut arguments) = split_at_runner(command, "vitest");
    if arguments.first().is_some_and(|first| matches!(first.as_str(), "run" | "watch" | "dev")) {
        arguments.remove(0);
    }
    (start, arguments)
}

fn command(job: &SuiteJob) -> Vec<String> {
    let (mut command, mut arguments) = split(&job.suite.command);
    if position_of(&command, "vitest").is_some() {
        command.push(
            if matches!(job.selection, SuiteSelection::Related(_)) { "related" } else { "run" }
                .into(),
        );
    }
    // Filters are combined with OR, so if the suite has its own, ours could only widen the run.
    if !has_operands(&arguments) {
        command.extend(job.selection.paths());
    }
    remove_switches(&mut arguments, &REMOVED_FLAGS);
    remove_options(&mut arguments, &REPLACED);
    if job.selection != SuiteSelection::All {
        // A coverage threshold is meant for the whole suite.
        remove_switches(&mut arguments, &["--coverage", "--coverage.enabled"]);
        arguments.push("--coverage.enabled=false".into());
    }
    arguments.extend(job.name_filter().map(|it| format!("--testNamePattern={}", it.pattern())));
    let reporters = ["--reporter=default", "--reporter=json", "--reporter=junit"];
    [command, arguments, words(&["--run", "--allowOnly=false"]), words(&reporters)].concat()
}

fn add_details(report: &mut RunnerReport, xml: impl BufRead) -> Result<(), String> {
    junit::read(xml, |found| {
        if !found.failed() {
            return;
        }
        let is_in_file =
            |file: &Option<PathBuf>| file.as_ref().is_some_and(|it| it.ends_with(&found.class));
        let is_same = |case: &&mut RunnerCase| {
            case.failed() && case.name == found.name && is_in_file(&case.file)
        };
        if let Some(case) = report.cases.iter_mut().find(is_same) {
            let TestStatus::Failed(brief) = &case.status else { return };
            case.status = failure(&brief.message, &[&*found.details, &brief.stack].join("\n"));
        } else if let Some(fault) = report.faults.iter_mut().find(|fault| is_in_file(&fault.file)) {
            fault.message = fault_text(&found.details);
        } else if found.class.contains("unhandled errors") || !report.has_failure() {
            report.fault(FaultKind::Runtime, None, &format!("{}\n{}", found.name, found.details));
        }
    })
}
