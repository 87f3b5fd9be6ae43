//! Any command, judged by its exit code and by the JUnit XML that it may write.

use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::{RunnerDriver, report_files};
use crate::adapters::suites::job::{SuiteAbort, SuiteJob, open_report};
use crate::adapters::suites::reports::junit::{self, JunitCase};
use crate::adapters::suites::reports::{NAME_SEPARATOR, RunnerCase, RunnerReport};
use crate::domain::suite::FaultKind;
use crate::domain::test_source::Language;

pub struct CommandDriver;

#[async_trait]
impl RunnerDriver for CommandDriver {
    fn language(&self) -> Option<Language> {
        None
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        let path = job.scratch("junit");
        job.set("SPECORCH_JUNIT", &path);
        let exit = job.run(&job.suite.command).await?;
        if path.symlink_metadata().is_err() {
            let mut report = RunnerReport { exit_code_only: true, ..RunnerReport::default() };
            if !exit.ending.is_success() {
                let message = format!(
                    "`{}` {}\n{}",
                    job.suite.display_command(),
                    exit.ending,
                    exit.output.trim()
                );
                report.fault(FaultKind::ExitCode, None, &message);
            }
            return Ok(report);
        }
        let mut report = RunnerReport::default();
        for document in documents(&path) {
            let read = open_report(&document)
                .and_then(|xml| junit::read(xml, |case| add(&mut report, case, job)));
            if let Err(why) = read {
                report.merge(exit.without_report(&why));
            }
        }
        Ok(exit.check_exit_code(report))
    }
}

/// Lists the reports. The path may be a folder, since Gradle and Maven write one file per class.
fn documents(path: &Path) -> Vec<PathBuf> {
    match path.is_dir() && !path.is_symlink() {
        true => report_files::in_folder(path, "xml"),
        false => vec![path.into()],
    }
}

fn add(report: &mut RunnerReport, case: JunitCase, job: &SuiteJob) {
    // Writers differ on where a path starts, and some give it as the class.
    let named = case.file.iter().chain([&case.class]).filter(|name| !name.is_empty());
    let places = named.flat_map(|name| [job.dir.join(name), job.context.project.join(name)]);
    let file =
        places.into_iter().find(|path| path.is_file()).or(case.file.clone().map(PathBuf::from));
    if case.name.is_empty() {
        let message = format!("a result has no test name\n{}", case.failure_text());
        let kind = if case.failed() { FaultKind::Runtime } else { FaultKind::Incomplete };
        return report.fault(kind, file, &message);
    }
    let names_file = file.as_ref().is_some_and(|file| file.ends_with(&case.class));
    let name = match case.class.as_str() {
        class if class.is_empty() || class == case.name || names_file => case.name.clone(),
        class => [class, &case.name].join(NAME_SEPARATOR),
    };
    report.cases.push(RunnerCase::new(file, name, case.status()));
}
