//! pytest, with a custom plug-in that reports each event.

use std::path::PathBuf;

use async_trait::async_trait;

use super::RunnerDriver;
use crate::adapters::process::{Ending, ProcessSpec};
use crate::adapters::suites::arguments::{position_of, text, words};
use crate::adapters::suites::job::{SuiteAbort, SuiteJob, SuiteSelection, open_report};
use crate::adapters::suites::reports::{RunnerReport, pytest};
use crate::domain::test_source::Language;

const PLUGIN: &str = include_str!("../probes/specorch_pytest.py");
const NO_TESTS_COLLECTED: Ending = Ending::Exited(5);

pub struct PytestDriver;

#[async_trait]
impl RunnerDriver for PytestDriver {
    fn language(&self) -> Option<Language> {
        Some(Language::Python)
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        let path = job.scratch("report.jsonl");
        job.write("python/specorch_pytest.py", PLUGIN)?;
        job.prepend("PYTHONPATH", job.scratch("python"), ":");
        job.set("PYTHONDONTWRITEBYTECODE", "1");
        job.set("SPECORCH_REPORT", &path);
        job.set("SPECORCH_MIN_PROPERTY_RUNS", job.context.min_property_runs.to_string());
        if job.selection != SuiteSelection::All {
            job.set("SPECORCH_NARROWED", "1");
        }
        // With no cache of earlier runs, `--lf` and `--testmon` select every test.
        job.set("TESTMON_DATAFILE", job.scratch("testmon"));
        let cache = format!("cache_dir={}", text(&job.scratch("cache")));
        let mut flags = words(&[
            "-p",
            "specorch_pytest",
            "-o",
            &cache,
            "--continue-on-collection-errors",
            "--maxfail=0",
        ]);
        flags.extend(job.name_filter().map(|it| format!("-k={}", it.names().join(" or "))));
        flags.extend(job.selection.paths());

        let command = resolve_command(job).await?;
        let mut exit = job.run(&[&command[..], &flags].concat()).await?;
        // When installed by pipx or a system package, pytest is a program and not a module of
        // `python3`.
        let program = ProcessSpec::new(["pytest"], &job.dir, job.time_left());
        if command == ["python3", "-m", "pytest"]
            && !path.exists()
            && exit.output.contains("No module named pytest")
            && job.context.launcher.locate(&program).is_ok()
        {
            job.prepend("PYTHONPATH", job.dir.clone(), ":");
            exit = job.run(&[words(&["pytest"]), flags].concat()).await?;
        }
        let mut report = match open_report(&path) {
            Ok(lines) => pytest::read(lines),
            Err(why) => return Ok(exit.without_report(&why)),
        };
        exit.add_output(&mut report);
        Ok(if exit.ending == NO_TESTS_COLLECTED { report } else { exit.check_exit_code(report) })
    }
}

/// Adapts a Poetry, Pipenv or uv command. Poetry and Pipenv find their environment by the
/// project's path, which differs for a copy, and all three write to caches that the sandbox hides.
async fn resolve_command(job: &mut SuiteJob<'_>) -> Result<Vec<String>, SuiteAbort> {
    let command = &job.suite.command;
    let query: &[&str] = match command.first().map(String::as_str) {
        Some("poetry") => &["poetry", "env", "info", "--path"],
        Some("pipenv") => &["pipenv", "--venv"],
        Some("uv") => {
            job.set("UV_CACHE_DIR", job.scratch("uv"));
            job.set("UV_NO_SYNC", "1");
            return Ok(command.clone());
        }
        _ => return Ok(command.clone()),
    };
    let (Some(environment), Some(at)) =
        (job.query_host(query).await?.map(PathBuf::from), position_of(command, "pytest"))
    else {
        return Ok(command.clone());
    };
    let direct = words(&[&text(&environment.join("bin/python")), "-m"]);
    job.prepend("PATH", environment.join("bin"), ":");
    job.access.readable.push(environment);
    Ok(direct.into_iter().chain(command.iter().skip(at).cloned()).collect())
}
