//! Jest.

use async_trait::async_trait;
use serde::Deserialize;

use super::fast_check::{self, Probe};
use super::{Driver, javascript};
use crate::adapters::suites::arguments::{
    has_operands, position_of, remove_options, remove_switches, split_at_runner, text, words,
};
use crate::adapters::suites::job::{Halt, Job, Selection, open_report};
use crate::adapters::suites::reports::{Report, jest};
use crate::domain::test_source::Language;

/// Flags that wait for a person, rewrite snapshots or choose tests by what has changed.
const UNWANTED: [&str; 12] = [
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

pub struct Jest;

#[derive(Deserialize)]
struct Shown {
    configs: Vec<ProjectConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProjectConfig {
    setup_files: Vec<String>,
}

#[async_trait]
impl Driver for Jest {
    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn can_relate(&self, command: &[String]) -> bool {
        position_of(command, "jest").is_some() && !has_operands(&split_at_runner(command, "jest").1)
    }

    async fn run(&self, job: &mut Job<'_>) -> Result<Report, Halt> {
        let (mut command, mut arguments) = split_at_runner(&job.suite.command, "jest");
        remove_switches(&mut arguments, &UNWANTED);
        remove_options(&mut arguments, &["--outputFile", "--changedSince"]);
        command.extend(arguments);
        command.extend(words(&["--ci", "--watch=false", "--watchAll=false"]));
        if let Some(probe) = Probe::install(job)? {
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
        let narrowing = match job.selection {
            Selection::Files(_) if self.can_relate(&job.suite.command) => Some("--runTestsByPath"),
            Selection::Related(_) => Some("--findRelatedTests"),
            _ => None,
        };
        if let Some(flag) = narrowing {
            // A coverage threshold is meant for the whole suite.
            remove_switches(&mut command, &["--coverage"]);
            command.extend(
                words(&["--coverage=false", flag]).into_iter().chain(job.selection.paths()),
            );
        }

        let ran = job.run(&command).await?;
        let mut report = match open_report(&path).and_then(jest::read) {
            Ok(report) => ran.confirm(report),
            Err(why) => return Ok(ran.without_report(&why)),
        };
        javascript::refuse_focus(&mut report);
        javascript::skip_expected_failures(&mut report);
        fast_check::add_counts(job, &mut report);
        Ok(report)
    }
}

/// The project's own set-up files, which the flag replaces; `None` if its projects differ.
async fn setup_files(job: &mut Job<'_>, command: &[String]) -> Result<Option<Vec<String>>, Halt> {
    let shown: Option<Shown> = job.query(&[command, &words(&["--showConfig"])].concat()).await?;
    let mut lists: Vec<_> =
        shown.into_iter().flat_map(|it| it.configs).map(|it| it.setup_files).collect();
    lists.dedup();
    Ok(lists.pop().filter(|_| lists.is_empty()))
}
