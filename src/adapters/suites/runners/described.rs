//! The driver of every runner that has a [`RunnerDescription`].

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use async_trait::async_trait;
use regex::{Regex, RegexSet};

use super::classes::{self, ClassIndex};
use super::descriptions::{Narrowing, Reports, RunnerDescription, Sources};
use super::report_files::{self, BuildReports};
use super::{RunnerDriver, javascript};
use crate::adapters::blocking;
use crate::adapters::suites::arguments::{
    has_operands, position_of, remove_options, remove_switches, split_at_dashes, split_at_runner,
    text,
};
use crate::adapters::suites::job::{RunnerExit, SuiteAbort, SuiteJob, SuiteSelection, open_report};
use crate::adapters::suites::reports::{RunnerCase, RunnerReport, failure};
use crate::domain::suite::{FaultKind, TestStatus};
use crate::domain::test_source::Language;

/// The folder in the job's scratch folder that `{reports}` stands for.
const REPORTS_DIR: &str = "reports";

/// How Java, Ruby and PHP print an object's identity, which ends up in generated names.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(@)[0-9a-f]{5,8}\b|([:/]0x)[0-9a-f]{8,16}\b").expect("a valid pattern")
});

#[async_trait]
impl RunnerDriver for RunnerDescription {
    fn language(&self) -> Option<Language> {
        Some(match self.sources {
            Sources::JavaScript => Language::JavaScript,
            Sources::Extensions(_) => Language::Other,
        })
    }

    fn is_source(&self, file: &Path) -> bool {
        self.sources.includes(file)
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        let mut command = self.set_up(job)?;
        let dir = job.dir.clone();
        let earlier = match self.reports {
            Reports::Scratch(_) => BuildReports::default(),
            Reports::BuildFolders => blocking(move || Ok(BuildReports::find(&dir))).await?,
        };
        let (mut exit, mut errors) = self.run_noting_errors(job, &command).await?;
        if let Some(flag) = self.newer_flag.filter(|flag| exit.refuses(flag)) {
            command.retain(|word| word != flag);
            (exit, errors) = self.run_noting_errors(job, &command).await?;
        }

        let mut report = self.read_reports(job, earlier, &exit).await?;
        for (kind, line) in errors {
            if is_unreported(kind, &report, &exit) {
                report.fault(kind, None, &format!("{line}\n{}", exit.output));
            }
        }
        stabilise(&mut report.cases, &job.dir);
        explain_silent_failure(&mut report, &exit);
        if self.language() == Some(Language::JavaScript) {
            javascript::skip_expected_failures(&mut report);
        }
        // A coverage threshold fails every partial run.
        let is_partial = job.selection != SuiteSelection::All && !report.cases.is_empty();
        Ok(if is_partial { report } else { exit.check_exit_code(report) })
    }
}

impl RunnerDescription {
    /// Gives the job its files, variables and folders, and returns the command to run.
    fn set_up(&self, job: &mut SuiteJob) -> Result<Vec<String>, SuiteAbort> {
        let reports = text(&job.create_dir(REPORTS_DIR)?);
        let probe = self.probe.map(|(name, content)| job.write(name, content)).transpose()?;
        let probe = text(&probe.unwrap_or_default());
        let fill = |word: &&str| word.replace("{reports}", &reports).replace("{probe}", &probe);
        self.variables.iter().for_each(|(name, value)| job.set(name, fill(value)));
        self.expose_downloads(job);

        let command = &job.suite.command;
        let program = self.programs.iter().find(|it| position_of(command, it).is_some());
        let (start, arguments) =
            split_at_runner(command, program.unwrap_or(&job.suite.runner.name()));
        let (mut arguments, for_tests) = split_at_dashes(&arguments);
        remove_switches(&mut arguments, self.removed_switches);
        remove_options(&mut arguments, self.removed_options);
        let narrowing = self.narrowing_arguments(&job.selection, &arguments);
        let offline = self.offline_flags.iter().filter(|_| !job.has_network());
        let flags = self.flags.iter().chain(offline).chain(&self.newer_flag).map(fill);

        let mut command = [start, arguments].concat();
        let names = self.name_option.zip(job.name_filter());
        let names = names.map(|(option, filter)| format!("{option}={}", filter.pattern()));
        command.extend(flags.chain(names).chain(narrowing));
        if !for_tests.is_empty() {
            command.extend(["--".to_owned()].into_iter().chain(for_tests));
        }
        Ok(command)
    }

    /// Shows the runner its downloads. It may add to them only if the suite has network.
    fn expose_downloads(&self, job: &mut SuiteJob) {
        for place in self.downloads {
            let folder = match place.strip_prefix("~/") {
                Some(below) => job.variable("HOME").map(|home| Path::new(&home).join(below)),
                None => job.variable(place.trim_start_matches('$')).map(PathBuf::from),
            };
            let access = &mut job.access;
            let folders = if access.network { &mut access.writable } else { &mut access.readable };
            folders.extend(folder.filter(|folder| folder.is_absolute()));
        }
    }

    /// Empty if the command has a selection of its own, which ours would widen or replace.
    fn narrowing_arguments(&self, selection: &SuiteSelection, arguments: &[String]) -> Vec<String> {
        match self.narrowing {
            Narrowing::ByPath(_) if has_operands(without_subcommand(arguments)) => Vec::new(),
            Narrowing::ByPath(argument) => selection.paths().map(|path| argument(&path)).collect(),
            Narrowing::ByClass(argument) => {
                let classes = selection.paths().map(|path| classes::declared_in(Path::new(&path)));
                let classes: Vec<_> = classes.collect();
                if classes.is_empty() || classes.iter().any(Vec::is_empty) {
                    return Vec::new();
                }
                let argument = argument(&classes.concat());
                let is_given = |word: &String| word.split('=').next() == argument.split('=').next();
                if arguments.iter().any(is_given) { Vec::new() } else { vec![argument] }
            }
        }
    }

    /// Runs the command, and keeps the first line that matches each of `errors`.
    async fn run_noting_errors(
        &self,
        job: &mut SuiteJob<'_>,
        command: &[String],
    ) -> Result<(RunnerExit, Vec<(FaultKind, String)>), SuiteAbort> {
        let patterns = RegexSet::new(self.errors.iter().map(|(_, it)| it)).expect("valid patterns");
        let mut lines = vec![None; self.errors.len()];
        let note = |_, line: &str| {
            if let Some(at) = patterns.matches(line).iter().next() {
                lines[at].get_or_insert_with(|| line.to_owned());
            }
        };
        let exit = job.run_watching(command, note).await?;
        let errors = self.errors.iter().zip(lines).filter_map(|(it, line)| Some((it.0, line?)));
        Ok((exit, errors.collect()))
    }

    async fn read_reports(
        &self,
        job: &SuiteJob<'_>,
        earlier: BuildReports,
        exit: &RunnerExit,
    ) -> Result<RunnerReport, SuiteAbort> {
        let Self { sources, narrowing, reports, read, .. } = *self;
        let (dir, scratch, exit) = (job.dir.clone(), job.scratch(REPORTS_DIR), exit.clone());
        let is_own = |file: &Path| file.starts_with(&job.suite.dir) && sources.includes(file);
        let is_report_owed =
            job.selection == SuiteSelection::All && job.context.inventory.test_files().any(is_own);
        let read_all = move || {
            let documents = match reports {
                Reports::Scratch(extension) => report_files::in_folder(&scratch, extension),
                Reports::BuildFolders => BuildReports::find(&dir).written_since(&earlier),
            };
            if documents.is_empty() {
                return without_reports(&exit, is_report_owed);
            }
            let classes = match narrowing {
                Narrowing::ByClass(_) => ClassIndex::scan(&dir, |file| sources.includes(file)),
                Narrowing::ByPath(_) => ClassIndex::default(),
            };
            let mut report = RunnerReport::default();
            for path in documents {
                let find = |class: &str, near: Option<&Path>| {
                    classes.file_of(class, near.unwrap_or(&path))
                };
                let found = open_report(&path).and_then(|mut text| read(&mut text, &find));
                report.merge(found.unwrap_or_else(|why| exit.without_report(&why)));
            }
            report
        };
        Ok(blocking(move || Ok(read_all())).await?)
    }
}

fn without_subcommand(arguments: &[String]) -> &[String] {
    arguments.strip_prefix(&["test".to_owned()]).unwrap_or(arguments)
}

/// The result of a run that wrote no report. If it failed, it never got as far as the tests.
fn without_reports(exit: &RunnerExit, is_report_owed: bool) -> RunnerReport {
    match exit.ending.is_success() {
        true if !is_report_owed => RunnerReport::default(),
        false if !exit.lacks_runner() => RunnerReport::of_fault(
            FaultKind::Build,
            &format!("the runner {} before it reported any test\n{}", exit.ending, exit.output),
        ),
        _ => exit.without_report("none was written"),
    }
}

/// Whether a line of output that shows a fault of this kind adds to what the report says.
fn is_unreported(kind: FaultKind, report: &RunnerReport, exit: &RunnerExit) -> bool {
    match kind {
        // If the runner succeeded, a build error is only something that a test printed.
        FaultKind::Build => {
            !exit.ending.is_success() && !report.faults.iter().any(|fault| fault.kind == kind)
        }
        FaultKind::Incomplete => !report.has_failure(),
        _ => true,
    }
}

/// Makes the cases the same from run to run, whatever order the tests ran in.
fn stabilise(cases: &mut [RunnerCase], dir: &Path) {
    for case in cases.iter_mut() {
        case.file = case.file.take().map(|file| dir.join(file));
        case.name = ADDRESS.replace_all(&case.name, "$1$2…").into_owned();
    }
    // Tests of the same name are numbered in this order.
    cases.sort_by_cached_key(|case| {
        (case.file.clone(), case.name.clone(), case.status == TestStatus::Skipped, case.failed())
    });
}

/// Gives the runner's output to the first failure of which the report says nothing more.
fn explain_silent_failure(report: &mut RunnerReport, exit: &RunnerExit) {
    let silent = failure("", "");
    if let Some(case) = report.cases.iter_mut().find(|case| case.status == silent) {
        case.status = failure("the test failed; this is the runner's output", &exit.output);
    }
}
