//! Jest.

use async_trait::async_trait;
use serde::Deserialize;

use super::fast_check::{self, FastCheckProbe};
use super::{RunnerDriver, javascript};
use crate::adapters::suites::arguments::{
    has_operands, position_of, remove_options, remove_switches, split_at_runner, text, words,
};
use crate::adapters::suites::job::{SuiteAbort, SuiteJob, SuiteSelection, open_report};
use crate::adapters::suites::reports::{RunnerReport, jest};
use crate::domain::test_source::Language;

/// Flags that wait for input, rewrite snapshots or select tests by what has changed.
const REMOVED_FLAGS: [&str; 12] = [
    "--watch",
    "--watchAll",
    "-u",
    "--updateSnapshot",
    "-o",
    "--onlyChanged",
    "--lastCommit",
    "-b",
    "--bail",
    "--ci",
    "--json",
    "--passWithNoTests",
];

pub struct JestDriver;

#[derive(Deserialize)]
struct JestConfig {
    configs: Vec<JestProjectConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestProjectConfig {
    setup_files: Vec<String>,
}

#[async_trait]
impl RunnerDriver for JestDriver {
    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn supports_related(&self, command: &[String]) -> bool {
        position_of(command, "jest").is_some() && !has_operands(&split_at_runner(command, "jest").1)
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        let (mut command, mut arguments) = split_at_runner(&job.suite.command, "jest");
        remove_switches(&mut arguments, &REMOVED_FLAGS);
        remove_options(&mut arguments, &["--outputFile", "--changedSince"]);
        command.extend(arguments);
        command.extend(words(&["--ci", "--watch=false", "--watchAll=false"]));
        let preload = job.write("jest-preload.cjs", include_str!("../probes/jest-preload.cjs"))?;
        job.prepend("NODE_OPTIONS", format!("--require={:?}", text(&preload)), " ");
        if let Some(probe) = FastCheckProbe::install(job)? {
            let files = setup_files(job, &command)
                .await?
                .map(|files| [vec![text(&probe.jest_setup)], files].concat());
            command.extend(files.into_iter().flatten().map(|file| format!("--setupFiles={file}")));
        }
        let path = job.scratch("report.json");
        command.extend(words(&[
            "--json",
            &format!("--outputFile={}", text(&path)),
            "--passWithNoTests",
        ]));
        command.extend(job.name_filter().map(|it| format!("--testNamePattern={}", it.pattern())));
        let narrowing = match job.selection {
            SuiteSelection::Files(_) if self.supports_related(&job.suite.command) => {
                Some("--runTestsByPath")
            }
            SuiteSelection::Related(_) => Some("--findRelatedTests"),
            _ => None,
        };
        if let Some(flag) = narrowing {
            // A coverage threshold is meant for the whole suite.
            remove_switches(&mut command, &["--coverage"]);
            command.extend(
                words(&["--coverage=false", flag]).into_iter().chain(job.selection.paths()),
            );
        }

        let exit = job.run(&command).await?;
        let mut report = match open_report(&path).and_then(jest::read) {
            Ok(report) => exit.check_exit_code(report),
            Err(why) => return Ok(exit.without_report(&why)),
        };
        javascript::reject_focused_tests(&mut report);
        javascript::skip_expected_failures(&mut report);
        fast_check::add_counts(job, &mut report);
        Ok(report)
    }
}

/// The project's own set-up files, which the flag replaces; `None` if its projects differ.
async fn setup_files(
    job: &mut SuiteJob<'_>,
    command: &[String],
) -> Result<Option<Vec<String>>, SuiteAbort> {
    let config: Option<JestConfig> =
        job.query_json(&[command, &words(&["--showConfig"])].concat()).await?;
    let mut lists: Vec<_> =
        config.into_iter().flat_map(|it| it.configs).map(|it| it.setup_files).collect();
    lists.dedup();
    Ok(lists.pop().filter(|_| lists.is_empty()))
}
