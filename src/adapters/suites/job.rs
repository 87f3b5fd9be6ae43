//! One run of one suite: its commands share a deadline, a sandbox and a folder for reports.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Take};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::arguments::text;
use super::inventory::ProjectInventory;
use super::name_filter::NameFilter;
use super::reports::{RunnerReport, fault_text};
use super::request::TestRequest;
use super::suite::{Suite, normalised};
use crate::adapters::files;
use crate::adapters::files::TempFolder;
use crate::adapters::process::{
    Ending, Finished, Guard, LaunchError, Launcher, ProcessSpec, Stream,
};
use crate::adapters::sandbox::{Sandbox, SandboxAccess};
use crate::domain::error::Error;
use crate::domain::lane::LANE_VARIABLE;
use crate::domain::suite::{FaultKind, default_timeout};

const MAX_REPORT_BYTES: u64 = 128 << 20;
const MAX_QUERY_BYTES: usize = 32 << 20;

/// Allowed for installing or building dependencies, which a suite's usual time does not include.
pub const BUILD_TIME: Duration = Duration::from_mins(15);
const COMMAND_NOT_FOUND: Ending = Ending::Exited(127);

/// What all the suites of one request share.
pub struct SuiteContext<'a> {
    pub launcher: &'a Launcher,
    pub sandbox: &'a Sandbox,
    pub request: &'a TestRequest,
    /// The user's project, without symlinks, as runners report it.
    pub root: &'a Path,
    /// Where the tests run: `root`, or a copy of it.
    pub project: &'a Path,
    pub inventory: &'a ProjectInventory,
    pub min_property_runs: u64,
}

impl SuiteContext<'_> {
    pub fn is_copy(&self) -> bool {
        self.root != self.project
    }

    /// The time limit of one run of `suite`.
    pub fn timeout(&self, suite: &Suite) -> Duration {
        suite.timeout.unwrap_or_else(|| {
            let limit = default_timeout(self.request.usual_durations.get(&suite.name).copied());
            if self.is_copy() { limit.saturating_add(BUILD_TIME) } else { limit }
        })
    }
}

/// Which of a suite's tests to run. Paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SuiteSelection {
    All,
    /// A driver may run more than these; the other results are dropped.
    Files(Vec<PathBuf>),
    Related(Vec<PathBuf>),
}

impl SuiteSelection {
    pub fn paths(&self) -> impl Iterator<Item = String> {
        let paths = match self {
            Self::All => &[][..],
            Self::Files(paths) | Self::Related(paths) => paths,
        };
        paths.iter().map(|path| text(path))
    }
}

/// Why a suite has no report at all.
#[derive(Debug)]
pub enum SuiteAbort {
    /// It becomes the suite's result.
    Fault(FaultKind, String),
    /// It ends the whole request.
    Error(Error),
}

impl From<LaunchError> for SuiteAbort {
    fn from(error: LaunchError) -> Self {
        let hint = "Install it, or set `command` in a [[suite]] of specorch.toml.";
        Self::Fault(FaultKind::MissingRunner, format!("{error}. {hint}"))
    }
}

impl From<Error> for SuiteAbort {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The result of a runner's command.
#[derive(Debug, Clone)]
pub struct RunnerExit {
    pub ending: Ending,
    /// The head and tail of both streams.
    pub output: String,
}

impl From<Finished> for RunnerExit {
    fn from(Finished { ending, stdout, stderr, .. }: Finished) -> Self {
        Self { ending, output: [stdout.trim_end(), stderr.trim_end()].join("\n") }
    }
}

impl RunnerExit {
    /// Returns the report, adding a fault if the exit code shows a failure that the report does
    /// not.
    pub fn check_exit_code(&self, mut report: RunnerReport) -> RunnerReport {
        if !self.ending.is_success() && !report.has_failure() {
            let message =
                format!("the runner {}, although no test failed\n{}", self.ending, self.output);
            report.fault(FaultKind::Runtime, None, &message);
        }
        report
    }

    /// Appends the output to each fault that only says that the report is incomplete.
    pub fn add_output(&self, report: &mut RunnerReport) {
        for fault in report.faults.iter_mut().filter(|fault| fault.kind == FaultKind::Incomplete) {
            fault.message = fault_text(&format!("{}\n{}", fault.message, self.output));
        }
    }

    pub fn lacks_runner(&self) -> bool {
        let messages =
            ["No module named pytest", "no such command: `nextest`", "Failed to spawn: `"];
        self.ending == COMMAND_NOT_FOUND || messages.iter().any(|it| self.output.contains(it))
    }

    /// Whether the runner failed because it does not know `flag`.
    pub fn refuses(&self, flag: &str) -> bool {
        !self.ending.is_success() && self.output.contains(&format!("unknown option '{flag}'"))
    }

    /// The result when the runner's report cannot be used, for the reason `why`.
    pub fn without_report(&self, why: &str) -> RunnerReport {
        if self.lacks_runner() {
            let hint = "Add it to the project, or set `command` in a [[suite]] of specorch.toml.";
            let message = format!("the test runner is not installed. {hint}\n{}", self.output);
            return RunnerReport::of_fault(FaultKind::MissingRunner, &message);
        }
        let message =
            format!("the runner {} without a usable report: {why}\n{}", self.ending, self.output);
        RunnerReport::of_fault(FaultKind::Incomplete, &message)
    }
}

pub struct SuiteJob<'a> {
    pub context: &'a SuiteContext<'a>,
    pub suite: &'a Suite,
    pub selection: SuiteSelection,
    /// The suite's folder.
    pub dir: PathBuf,
    pub access: SandboxAccess,
    /// The command that ran last.
    pub last: Option<RunnerExit>,
    environment: Vec<(OsString, Option<OsString>)>,
    /// New for each job, so that no report can be stale, and outside the project.
    scratch: TempFolder,
    started: Instant,
}

impl<'a> SuiteJob<'a> {
    /// The tests that matter, if the request names some.
    pub fn name_filter(&self) -> Option<NameFilter> {
        NameFilter::of(&self.context.request.tests, &self.suite.name)
    }

    pub fn new(
        context: &'a SuiteContext<'a>,
        suite: &'a Suite,
        selection: SuiteSelection,
    ) -> Result<Self, SuiteAbort> {
        let scratch = TempFolder::new("suite").map_err(SuiteAbort::Error)?;
        let access = SandboxAccess {
            project: context.project.into(),
            writable: vec![scratch.path().into()],
            network: suite.network,
            ..SandboxAccess::default()
        };
        let dir = normalised(&context.project.join(&suite.dir));
        let (environment, started) = (Vec::new(), Instant::now());
        let mut job = Self {
            context,
            suite,
            selection,
            dir,
            access,
            last: None,
            environment,
            scratch,
            started,
        };
        // As in the project's own CI. NO_COLOR would fail tests of coloured output.
        job.set("CI", "true");
        job.set(LANE_VARIABLE, context.request.lane.to_string());
        job.unset("FORCE_COLOR");
        Ok(job)
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.environment.push((name.into(), Some(value.as_ref().into())));
    }

    pub fn unset(&mut self, name: &str) {
        self.environment.push((name.into(), None));
    }

    /// The value of a variable in the suite's environment.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        match self.environment.iter().rfind(|(known, _)| known == name) {
            Some((_, value)) => value.clone(),
            None => self.context.launcher.variable(name),
        }
    }

    /// Puts `value` before what the variable already holds.
    pub fn prepend(&mut self, name: &str, value: impl AsRef<OsStr>, separator: &str) {
        let mut joined = value.as_ref().to_owned();
        if let Some(rest) = self.variable(name).filter(|rest| !rest.is_empty()) {
            joined.extend([OsStr::new(separator), &rest]);
        }
        self.set(name, joined);
    }

    /// The suite's folder and those above it, up to the project's root.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.dir.ancestors().take_while(|dir| dir.starts_with(self.context.project))
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) -> Result<PathBuf, SuiteAbort> {
        let path = self.scratch(name);
        files::with_parents(&path, || fs::write(&path, content))
            .map_err(|cause| SuiteAbort::Error(Error::io("write", &path, cause)))?;
        Ok(path)
    }

    pub fn create_dir(&self, name: &str) -> Result<PathBuf, SuiteAbort> {
        let path = self.scratch(name);
        fs::create_dir_all(&path).map_err(|cause| Error::io("create", &path, cause))?;
        Ok(path)
    }

    pub fn has_network(&self) -> bool {
        self.access.network || !self.context.sandbox.confines()
    }

    pub fn time_left(&self) -> Duration {
        self.context.timeout(self.suite).saturating_sub(self.started.elapsed())
    }

    pub fn has_timed_out(&self) -> bool {
        self.last.as_ref().is_some_and(|exit| exit.ending == Ending::TimedOut)
    }

    /// Runs a command in the sandbox.
    pub async fn run(&mut self, command: &[String]) -> Result<RunnerExit, SuiteAbort> {
        self.run_reading(command, |_| {}).await
    }

    /// Like [`run`](Self::run), but passes each line of stdout to `read`.
    pub async fn run_reading(
        &mut self,
        command: &[String],
        mut read: impl FnMut(&str) + Send,
    ) -> Result<RunnerExit, SuiteAbort> {
        let read_stdout = |stream, line: &str| {
            if stream == Stream::Stdout {
                read(line);
            }
        };
        self.run_watching(command, read_stdout).await
    }

    /// Like [`run`](Self::run), but passes each line of either stream to `watch`.
    pub async fn run_watching(
        &mut self,
        command: &[String],
        mut watch: impl FnMut(Stream, &str) + Send,
    ) -> Result<RunnerExit, SuiteAbort> {
        if let Some(exit) = self.last.clone().filter(|_| self.has_timed_out()) {
            return Ok(exit);
        }
        let SuiteContext { launcher, sandbox, request, .. } = self.context;
        let mut spec = ProcessSpec::new(command, &self.dir, self.time_left())
            .transcript(request.transcript.clone());
        spec.env.extend(self.environment.iter().cloned());
        // A container has its own `PATH`, which does not include the project's programs.
        if let Some(program) =
            spec.argv.first_mut().filter(|it| !it.as_encoded_bytes().contains(&b'/'))
        {
            let mut installed =
                self.folders().map(|dir| dir.join("node_modules/.bin").join(&program));
            if let Some(path) = installed.find(|path| path.exists()) {
                *program = path.into();
            }
        }
        let mut on_line = |stream, line: &str| {
            watch(stream, line);
            ControlFlow::Continue(())
        };
        let finished =
            sandbox.run(launcher, spec, &self.access, &request.cancel, &mut on_line).await?;
        if finished.ending == Ending::Cancelled {
            return Err(SuiteAbort::Error(Error::cancelled()));
        }
        Ok(self.last.insert(finished.into()).clone())
    }

    /// Returns the output of a package manager query, run in the user's project outside the
    /// sandbox.
    pub async fn query_host(&self, command: &[&str]) -> Result<Option<String>, SuiteAbort> {
        let spec =
            ProcessSpec::new(command, self.context.root.join(&self.suite.dir), self.time_left());
        let SuiteContext { launcher, request, .. } = self.context;
        let output = launcher.output(spec, MAX_QUERY_BYTES, Guard::Full, &request.cancel).await?;
        match output.ending {
            Ending::Cancelled => Err(SuiteAbort::Error(Error::cancelled())),
            ending => Ok(ending
                .is_success()
                .then(|| String::from_utf8_lossy(&output.stdout).trim().into())),
        }
    }

    /// The JSON that a command in the sandbox prints, if it succeeds.
    pub async fn query_json<T: serde::de::DeserializeOwned>(
        &mut self,
        command: &[String],
    ) -> Result<Option<T>, SuiteAbort> {
        let mut json = String::new();
        let gather = |line: &str| {
            if (line.starts_with('{') || !json.is_empty()) && json.len() < MAX_QUERY_BYTES {
                json.push_str(line);
            }
        };
        let exit = self.run_reading(command, gather).await?;
        Ok(serde_json::from_str(&json).ok().filter(|_| exit.ending.is_success()))
    }

    /// Reports the timeout as the cause, in place of the incomplete report.
    pub fn note_timeout(&self, report: &mut RunnerReport) {
        let Some(exit) = self.last.as_ref().filter(|_| self.has_timed_out()) else { return };
        report.faults.retain(|fault| fault.file.is_some() && fault.kind != FaultKind::Incomplete);
        let message = format!(
            "the suite timed out after {}. A test hangs or leaves something running, or the suite needs a longer `timeout`.\n{}",
            humantime::format_duration(self.context.timeout(self.suite)),
            exit.output,
        );
        report.fault(FaultKind::Timeout, None, &message);
    }
}

/// Opens a report, or says why it cannot be used. Test code can put anything at its path.
pub fn open_report(path: &Path) -> Result<BufReader<Take<File>>, String> {
    let open = || match fs::symlink_metadata(path)? {
        found if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        found if found.len() > MAX_REPORT_BYTES => {
            Err(io::Error::other(format!("it is larger than {} MiB", MAX_REPORT_BYTES >> 20)))
        }
        _ => files::open_regular(path),
    };
    match open() {
        Ok(file) => Ok(BufReader::new(file.take(MAX_REPORT_BYTES))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err("none was written".into()),
        Err(error) => Err(error.to_string()),
    }
}
