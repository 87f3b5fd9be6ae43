//! The baseline: every test's result from before a task.

use super::check_commands::CheckBaseline;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::copies::{GateRuns, GateStop, TestCopy};
use super::{environment, frozen, property_runs};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::evidence;
use crate::domain::suite;
use crate::domain::suite::{FaultKind, SuiteFault, SuiteRun, TestId, TestResult, TestStatus};
use crate::domain::text::{listed, one_line};

/// One test's result in the baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum BaselineStatus {
    Passed,
    /// It passed, with fewer cases than a property test needs.
    #[serde(rename = "thin")]
    TooFewCases,
    /// It failed, as it was meant to, and is frozen.
    Red,
    /// It failed, and a person allowed that.
    #[serde(rename = "known")]
    KnownFailure,
}

impl BaselineStatus {
    pub fn is_passing(self) -> bool {
        matches!(self, Self::Passed | Self::TooFewCases)
    }
}

/// What to do about tests that fail before the first task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RedPolicy {
    Stop,
    /// Record them, and block only new failures.
    Tolerate,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SuiteBaseline {
    /// By file and name, so that no path is repeated. Tests with no known file are under "".
    tests: BTreeMap<PathBuf, BTreeMap<String, BaselineStatus>>,
    pub exit_code_only: bool,
    /// Failures outside any one test that a person allowed.
    pub known_faults: Vec<(FaultKind, Option<PathBuf>)>,
    duration_ms: u64,
}

/// The test results that an attempt is compared with. Skipped tests are left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Baseline {
    pub(super) suites: BTreeMap<String, SuiteBaseline>,
    /// The files that the registry lists as `new`.
    pub(super) frozen: Vec<PathBuf>,
    /// The frozen files that do not build or load, so their tests have no results yet.
    pub(super) unbuilt: Vec<PathBuf>,
    /// The test files that the task before this one wrote to fail, and entered in the registry.
    pub(super) just_frozen: Vec<PathBuf>,
    /// The scripts that command suites start.
    pub(super) scripts: Vec<PathBuf>,
    pub(super) duration_ms: u64,
    /// What each command in `gate.checks` said.
    pub(super) checks: BTreeMap<String, CheckBaseline>,
}

impl Baseline {
    /// Stops expecting the tests that passed in `file`, because a person has since changed it.
    pub fn forget(&mut self, file: &Path) {
        for tests in self.suites.values_mut().filter_map(|suite| suite.tests.get_mut(file)) {
            tests.retain(|_, baseline_status| !baseline_status.is_passing());
        }
    }

    /// The baseline of a project as it is now. Only the tests in `frozen` files may fail.
    pub fn take(
        gate_runs: &GateRuns,
        frozen: &[PathBuf],
        policy: RedPolicy,
        min_property_runs: u64,
    ) -> Result<Self, GateStop> {
        environment::check_usable(&gate_runs.runs)?;
        if policy == RedPolicy::Stop {
            environment::check_complete(&gate_runs.runs)?;
        }
        let view = frozen::view_without(frozen, &Self::default(), gate_runs)?;
        let is_red = |test: &TestResult| match &test.id.file {
            Some(file) => Ok(frozen.contains(file)),
            None if frozen.is_empty() => Ok(false),
            None => gate_runs
                .in_copy(TestCopy::current(frozen))
                .map(|runs| !runs.iter().flat_map(failed).any(|other| other.id == test.id)),
        };
        let mut baseline = Self::of_passing(view.runs, min_property_runs);
        let mut unexpected = Vec::new();
        for run in view.runs {
            let found_before = unexpected.len();
            for test in failed(run) {
                let baseline_status =
                    if is_red(test)? { BaselineStatus::Red } else { BaselineStatus::KnownFailure };
                unexpected.extend(
                    (baseline_status == BaselineStatus::KnownFailure).then(|| test.id.to_string()),
                );
                baseline.set(&test.id, baseline_status);
            }
            for fault in run.faults.iter().filter(|fault| !is_in(&fault.file, &view.excluded)) {
                let file = fault.file.as_ref().map(|file| file.display().to_string());
                let place = file.unwrap_or_else(|| format!("`{}`", run.command));
                unexpected.push(format!("{place} ({})", one_line(&fault.message, 300)));
                baseline.allow(run, fault);
            }
            if policy == RedPolicy::Stop && unexpected.len() > found_before {
                environment::check_sandbox(run)?;
            }
        }
        if policy == RedPolicy::Stop && !unexpected.is_empty() {
            let message = format!("tests fail before the task starts: {}", listed(unexpected, 20));
            let hint = "Fix them, or pass --allow-red-baseline to block only new failures.";
            return Err(Error::new(ErrorCode::RedBaseline, message, hint).into());
        }
        Ok(Self { frozen: frozen.to_vec(), unbuilt: view.excluded, ..baseline })
    }

    /// A baseline of the suites in `runs` and their passing tests.
    pub(super) fn of_passing(runs: &[SuiteRun], min_property_runs: u64) -> Self {
        let mut baseline = Self::default();
        for run in runs {
            baseline.suite_mut(&run.suite).exit_code_only = run.exit_code_only;
            baseline.duration_ms += run.duration_ms;
            // The time of a suite that hangs is its limit, which must not grow from task to task.
            if run.fault(FaultKind::Timeout).is_none() {
                baseline.suite_mut(&run.suite).duration_ms = run.duration_ms;
            }
            baseline.scripts.extend(script_of(run));
            for test in run.tests.iter().filter(|test| test.status == TestStatus::Passed) {
                let has_too_few_cases = property_runs::shortfall(test, min_property_runs).is_some();
                baseline.set(
                    &test.id,
                    if has_too_few_cases {
                        BaselineStatus::TooFewCases
                    } else {
                        BaselineStatus::Passed
                    },
                );
            }
        }
        baseline
    }

    /// The tests that passed here and do not in `after`, by the names that evidence gives them.
    pub fn lost_in(&self, after: &Self) -> BTreeSet<String> {
        let passes =
            |status: Option<BaselineStatus>| status.is_some_and(BaselineStatus::is_passing);
        let lost =
            self.tests().filter(|(id, was)| was.is_passing() && !passes(after.baseline_status(id)));
        lost.map(|(id, _)| evidence::name_of(&id)).collect()
    }

    /// How long each suite took.
    pub fn durations(&self) -> BTreeMap<String, Duration> {
        let suites = self.suites.iter();
        suites.map(|(name, it)| (name.clone(), Duration::from_millis(it.duration_ms))).collect()
    }

    /// Whether the suite takes so long that the tests related to a change are worth running first.
    pub fn is_slow(&self) -> bool {
        self.duration_ms >= 10_000
    }

    /// Whether some frozen tests do not build yet.
    pub(super) fn has_unbuilt_tests(&self) -> bool {
        !self.unbuilt.is_empty()
    }

    pub fn has_suites(&self) -> bool {
        !self.suites.is_empty()
    }

    pub(super) fn has_exit_code_suite(&self) -> bool {
        self.suites.values().any(|suite| suite.exit_code_only)
    }

    /// Whether this suite checked anything. Having no tests is not a failure until a project has
    /// had one.
    pub(super) fn had_tests(&self, suite: &str) -> bool {
        self.suites.get(suite).is_some_and(|suite| {
            suite.exit_code_only
                || !(suite.tests.is_empty()
                    && suite.known_faults.is_empty()
                    && self.unbuilt.is_empty())
        })
    }

    pub(super) fn baseline_status(&self, id: &TestId) -> Option<BaselineStatus> {
        let file = id.file.as_deref().unwrap_or(Path::new(""));
        self.suites.get(&id.suite)?.tests.get(file)?.get(&id.name).copied()
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = (TestId, BaselineStatus)> {
        self.suites.iter().flat_map(|(suite, results)| {
            results.tests.iter().flat_map(move |(file, tests)| {
                let file = Some(file).filter(|file| !file.as_os_str().is_empty());
                tests.iter().map(move |(name, it)| (TestId::new(suite, file.cloned(), name), *it))
            })
        })
    }

    pub(super) fn set(&mut self, id: &TestId, baseline_status: BaselineStatus) {
        let tests = self.suite_mut(&id.suite).tests.entry(id.file.clone().unwrap_or_default());
        tests.or_default().insert(id.name.clone(), baseline_status);
    }

    pub(super) fn allows(&self, run: &SuiteRun, fault: &SuiteFault) -> bool {
        let known = self.suites.get(&run.suite).into_iter().flat_map(|suite| &suite.known_faults);
        known.into_iter().any(|(kind, file)| *kind == fault.kind && *file == fault.file)
    }

    pub(super) fn allow(&mut self, run: &SuiteRun, fault: &SuiteFault) {
        self.suite_mut(&run.suite).known_faults.push((fault.kind, fault.file.clone()));
    }

    /// The faults of `runs` that are neither known nor in one of the `excluded` files.
    pub(super) fn new_faults<'r>(
        &self,
        runs: &'r [SuiteRun],
        excluded: &[PathBuf],
    ) -> Vec<(&'r SuiteRun, &'r SuiteFault)> {
        let faults = runs.iter().flat_map(|run| run.faults.iter().map(move |fault| (run, fault)));
        faults.filter(|(run, it)| !self.allows(run, it) && !is_in(&it.file, excluded)).collect()
    }

    fn suite_mut(&mut self, name: &str) -> &mut SuiteBaseline {
        self.suites.entry(name.to_owned()).or_default()
    }
}

pub(super) fn failed(run: &SuiteRun) -> impl Iterator<Item = &TestResult> {
    run.tests.iter().filter(|test| matches!(test.status, TestStatus::Failed(_)))
}

pub(super) fn is_in(file: &Option<PathBuf>, files: &[PathBuf]) -> bool {
    file.as_ref().is_some_and(|file| files.contains(file))
}

/// The project's own script that a suite's command starts.
fn script_of(run: &SuiteRun) -> Option<PathBuf> {
    let words = shlex::split(run.command.rsplit(" && ").next()?)?;
    let path = run.dir.join(suite::script_of(&words)?);
    Some(path.iter().filter(|part| *part != ".").collect())
}
