//! `go test`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::{RunnerDriver, as_skipped};
use crate::adapters::suites::arguments::{remove_switches, text, words};
use crate::adapters::suites::inventory::folder_of;
use crate::adapters::suites::job::{SuiteAbort, SuiteJob, SuiteSelection};
use crate::adapters::suites::read_text;
use crate::adapters::suites::reports::go::{GoPackageReport, GoReader};
use crate::adapters::suites::reports::{RunnerReport, fault_text};
use crate::domain::change::file_name;
use crate::domain::suite::FaultKind;
use crate::domain::test_source::Language;

pub struct GoDriver;

#[async_trait]
impl RunnerDriver for GoDriver {
    fn language(&self) -> Option<Language> {
        Some(Language::Go)
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        let mut reader = GoReader::default();
        let exit = job.run_reading(&command(job), |line| reader.line(line)).await?;
        let packages = reader.finish();
        if packages.is_empty() {
            return Ok(exit.without_report("it names no package"));
        }
        let modules = modules(job);
        let mut report = RunnerReport::default();
        for package in packages {
            let dir = modules.iter().find_map(|(module, dir)| {
                Some(dir.join(Path::new(&package.import_path).strip_prefix(module).ok()?))
            });
            report.merge(with_files(package, dir.as_deref()));
        }
        // Before Go 1.24, compile errors are plain text and no event holds them.
        for fault in report
            .faults
            .iter_mut()
            .filter(|it| it.kind == FaultKind::Runtime && it.message.contains(" [build failed]"))
        {
            (fault.kind, fault.message) = (FaultKind::Build, fault_text(&exit.output));
        }
        Ok(exit.check_exit_code(report))
    }
}

fn command(job: &SuiteJob) -> Vec<String> {
    let mut command = job.suite.command.clone();
    remove_switches(&mut command, &["-failfast"]);
    // Go's own timeout names the test that hangs, so it is set slightly shorter than ours.
    let timeout = format!("-timeout={}ms", job.time_left().mul_f32(0.9).as_millis().max(1));
    let after_test =
        command.iter().position(|word| word == "test").map_or(command.len(), |at| at + 1);
    let names_packages =
        command.iter().skip(after_test).any(|it| it.starts_with('.') || it.ends_with("..."));
    let packages = match &job.selection {
        SuiteSelection::Files(files)
            if !names_packages || command.last().is_some_and(|it| it == "./...") =>
        {
            command.pop_if(|last| last == "./...");
            files
                .iter()
                .map(|file| text(folder_of(file)))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect()
        }
        _ if names_packages => Vec::new(),
        _ => words(&["./..."]),
    };
    // Without `-count`, results may be replayed from a cache.
    let mut flags = words(&["-json", "-count=1", &timeout]);
    flags.extend(job.name_filter().map(|it| format!("-run=^({})$", it.pattern())));
    command.splice(after_test..after_test, flags.into_iter().chain(packages));
    command
}

/// Each module's import path and folder, the longest path first.
fn modules(job: &SuiteJob) -> Vec<(String, PathBuf)> {
    let module = |dir: PathBuf| {
        let manifest = read_text(&dir.join("go.mod"));
        let path = manifest
            .lines()
            .find_map(|line| line.strip_prefix("module "))?
            .split_whitespace()
            .next()?;
        Some((path.trim_matches('"').to_owned(), dir))
    };
    let listed =
        job.context.inventory.folders_with("go.mod").map(|dir| job.context.project.join(dir));
    let mut modules: Vec<_> =
        job.folders().map(Path::to_owned).chain(listed).filter_map(module).collect();
    modules.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
    modules
}

fn with_files(package: GoPackageReport, dir: Option<&Path>) -> RunnerReport {
    let GoPackageReport { import_path, mut report, ran_nothing } = package;
    let entries = dir.and_then(|dir| dir.read_dir().ok()).into_iter().flatten().flatten();
    let files: BTreeSet<_> =
        entries.map(|it| it.path()).filter(|it| file_name(it).ends_with("_test.go")).collect();
    let mut functions = HashMap::new();
    for file in &files {
        for line in read_text(file).lines() {
            if let Some((name, _)) =
                line.strip_prefix("func ").and_then(|rest| rest.split_once('('))
            {
                functions.entry(name.to_owned()).or_insert(file);
            }
        }
    }
    for case in &mut report.cases {
        match case.name.split('/').next().and_then(|function| functions.get(function)) {
            Some(file) => case.file = Some(file.into()),
            None => case.name = format!("{import_path}.{}", case.name),
        }
    }
    if ran_nothing {
        report.cases.extend(
            files.iter().flat_map(|file| as_skipped(file)).filter(|case| case.name != "TestMain"),
        );
    }
    report
}
