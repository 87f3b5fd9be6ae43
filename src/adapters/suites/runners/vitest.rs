//! Vitest. Its JSON report names the tests; only its JUnit report has diffs and unhandled errors.

use std::io::BufRead;
use std::path::PathBuf;

use async_trait::async_trait;

use super::fast_check::{self, Probe};
use super::{Driver, javascript};
use crate::adapters::suites::arguments::{
    has_operands, pass_through_npm, position_of, remove_options, remove_switches, text, words,
};
use crate::adapters::suites::job::{Halt, Job, Selection, open_report};
use crate::adapters::suites::reports::{Case, Report, failure, jest, junit};
use crate::domain::suite::{FaultKind, TestStatus};
use crate::domain::test_source::Language;
use crate::domain::text::{head_and_tail, plain};

/// Flags that wait for a person, rewrite snapshots or hide tests.
const UNWANTED: [&str; 8] =
    ["-w", "--watch", "--run", "--ui", "--open", "-u", "--update", "--allowOnly"];

pub struct Vitest;

#[async_trait]
impl Driver for Vitest {
    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn can_relate(&self, command: &[String]) -> bool {
        split(command).is_some_and(|(_, arguments)| !has_operands(arguments))
    }

    async fn run(&self, job: &mut Job<'_>) -> Result<Report, Halt> {
        if let Some(probe) = Probe::install(job)? {
            probe.preload(job);
        }
        let (json, xml) = (job.scratch("report.json"), job.scratch("report.xml"));
        let mut command = command(job);
        command.extend([
            format!("--outputFile.json={}", text(&json)),
            format!("--outputFile.junit={}", text(&xml)),
        ]);
        let ran = job.run(&command).await?;
        let read = || {
            let mut report = jest::read(open_report(&json)?)?;
            add_details(&mut report, open_report(&xml)?).map(|()| report)
        };
        let found_none = ran.output.contains("No test files found");
        let mut report = match read() {
            Ok(report) if found_none && report == Report::default() => report,
            Ok(report) => ran.confirm(report),
            Err(_) if found_none && !json.exists() => Report::default(),
            Err(why) => ran.without_report(&why),
        };
        javascript::skip_expected_failures(&mut report);
        fast_check::add_counts(job, &mut report);
        Ok(report)
    }
}

/// The command up to `vitest`, and what follows its subcommand.
fn split(command: &[String]) -> Option<(&[String], &[String])> {
    let (program, rest) = command.split_at_checked(position_of(command, "vitest")? + 1)?;
    match rest {
        [first, arguments @ ..] if matches!(first.as_str(), "run" | "watch" | "dev") => {
            Some((program, arguments))
        }
        _ => Some((program, rest)),
    }
}

fn command(job: &Job) -> Vec<String> {
    let subcommand = if matches!(job.selection, Selection::Related(_)) { "related" } else { "run" };
    let mut command = match split(&job.suite.command) {
        Some((program, arguments)) => [program, &words(&[subcommand]), arguments].concat(),
        None => job.suite.command.clone(),
    };
    remove_switches(&mut command, &UNWANTED);
    let replaced = [
        "--reporter",
        "--outputFile",
        "--outputFile.json",
        "--outputFile.junit",
        "--bail",
        "--changed",
    ];
    remove_options(&mut command, &replaced);
    pass_through_npm(&mut command);
    if job.selection != Selection::All {
        // A coverage threshold is meant for the whole suite.
        remove_switches(&mut command, &["--coverage", "--coverage.enabled"]);
        command.push("--coverage.enabled=false".into());
        // Filters add up, so with some of the suite's own, ours could only widen it.
        if !split(&job.suite.command).is_some_and(|(_, arguments)| has_operands(arguments)) {
            command.extend(job.selection.paths());
        }
    }
    command.extend(words(&[
        "--run",
        "--allowOnly=false",
        "--reporter=default",
        "--reporter=json",
        "--reporter=junit",
    ]));
    command
}

fn add_details(report: &mut Report, xml: impl BufRead) -> Result<(), String> {
    junit::read(xml, |found| {
        if !found.failed() {
            return;
        }
        let is_in_file =
            |file: &Option<PathBuf>| file.as_ref().is_some_and(|it| it.ends_with(&found.class));
        let is_same =
            |case: &&mut Case| case.failed() && case.name == found.name && is_in_file(&case.file);
        if let Some(case) = report.cases.iter_mut().find(is_same) {
            let TestStatus::Failed(brief) = &case.status else { return };
            case.status = failure(&brief.message, &[&*found.details, &brief.stack].join("\n"));
        } else if let Some(fault) = report.faults.iter_mut().find(|fault| is_in_file(&fault.file)) {
            fault.message = plain(&head_and_tail(found.details.trim(), 8_000));
        } else if found.class.contains("unhandled errors") || !report.has_failure() {
            report.fault(FaultKind::Runtime, None, &format!("{}\n{}", found.name, found.details));
        }
    })
}
