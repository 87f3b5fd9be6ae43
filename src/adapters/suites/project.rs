//! Runs the suites of one project.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::detect::{self, ScriptReading};
use super::inventory::ProjectInventory;
use super::job::{SuiteAbort, SuiteContext, SuiteJob, SuiteSelection};
use super::prepare::Preparations;
use super::programs::search_path;
use super::reports::RunnerReport;
use super::request::{Scope, TestRequest, TestRunner};
use super::results::SuiteRunBuilder;
use super::suite::{Suite, normalised};
use super::{copy, fetch, missing};
use crate::adapters::blocking;
use crate::adapters::layout::{CheckoutDir, STATE_DIR};
use crate::adapters::process::{Launcher, ProcessSpec};
use crate::adapters::sandbox::Sandbox;
use crate::domain::change::is_manifest;
use crate::domain::error::{Error, Result};
use crate::domain::settings::{Settings, SuiteSettings};
use crate::domain::suite::{FaultKind, Runner, SuiteFault, SuiteOutcome, SuiteRun};

/// Runs the configured suites. If none are configured, each call detects them.
pub struct ProjectSuites {
    configured: Vec<SuiteSettings>,
    min_property_runs: u64,
    checkout: CheckoutDir,
    launcher: Launcher,
    sandbox: Sandbox,
    preparations: Preparations,
    /// Serialises requests, since they share services and build folders.
    run_lock: Mutex<()>,
}

impl ProjectSuites {
    pub fn new(
        settings: &Settings,
        checkout: CheckoutDir,
        launcher: Launcher,
        sandbox: Sandbox,
    ) -> Self {
        Self {
            configured: settings.suites.clone(),
            min_property_runs: settings.gate.min_property_runs,
            checkout,
            launcher,
            sandbox,
            preparations: Preparations::default(),
            run_lock: Mutex::default(),
        }
    }

    /// Each suite's command, and whether its program is installed. Nothing is run.
    pub fn examine(&self) -> Result<Vec<(String, bool)>> {
        let root = self.checkout.path();
        let inventory = ProjectInventory::scan(root);
        let suites = self.suites(root, &inventory, &[]);
        if suites.is_empty() {
            detect::reject_tests_without_suite(root, &inventory)?;
        }
        let is_installed = |suite: &Suite| {
            let mut spec = ProcessSpec::new(&suite.command, root.join(&suite.dir), Duration::ZERO);
            if let Some(path) = search_path(&self.launcher, root, &suite.dir, &suite.command) {
                spec = spec.env("PATH", path);
            }
            self.launcher.locate(&spec).is_ok()
        };
        Ok(suites.iter().map(|suite| (suite.display_command(), is_installed(suite))).collect())
    }

    /// Only a plain command, with nothing to prepare or fetch, runs with no walk of the project.
    fn needs_inventory(&self, root: &Path) -> bool {
        let is_plain = |suite: &Suite| {
            suite.runner == Runner::Command
                && suite.prepare.is_empty()
                && !fetch::may_be_required(suite, root)
        };
        self.configured.is_empty()
            || !Suite::all(self.configured.clone(), root).iter().all(is_plain)
    }

    /// `known` names the suites of the baseline, if there is one.
    fn suites(&self, project: &Path, inventory: &ProjectInventory, known: &[&str]) -> Vec<Suite> {
        if !self.configured.is_empty() {
            return Suite::all(self.configured.clone(), project);
        }
        // A suite that changed its runner would lose its name, and so seem to have been removed.
        let detected = |reading| Suite::all(detect::suites(project, inventory, reading), project);
        let keeps_names = |suites: &Vec<Suite>| {
            known.iter().all(|name| suites.iter().any(|suite| suite.name == *name))
        };
        let usual = detected(ScriptReading::LastStep);
        if keeps_names(&usual) {
            return usual;
        }
        let others = [ScriptReading::Never, ScriptReading::AnyStep];
        others.into_iter().map(detected).find(keeps_names).unwrap_or(usual)
    }

    async fn run_suite(
        &self,
        context: &SuiteContext<'_>,
        suite: &Suite,
        selection: SuiteSelection,
    ) -> Result<SuiteRun> {
        let started = Instant::now();
        let (mut report, sandbox_hint) = match self
            .run_driver(context, suite, selection.clone())
            .await
        {
            Ok(outcome) => outcome,
            Err(SuiteAbort::Fault(kind, message)) => (RunnerReport::of_fault(kind, &message), None),
            Err(SuiteAbort::Error(error)) => return Err(error),
        };
        let is_empty_suite_fault = |fault: &SuiteFault| match fault.kind {
            FaultKind::Timeout => false,
            FaultKind::Prepare => suite.prepare.is_empty(),
            _ => fault.file.as_deref().is_none_or(is_manifest),
        };
        if report.cases.is_empty()
            && suite.runner != Runner::Command
            && report.faults.iter().any(is_empty_suite_fault)
            && has_nothing_to_run(context, suite).await?
        {
            report.faults.retain(|fault| !is_empty_suite_fault(fault));
        }
        if let Some(file) = missing::needed_file(context.project, suite, &report) {
            report = RunnerReport::default();
            // Where there are tests, it is as likely to be a mistake in the configuration.
            if !has_nothing_to_run(context, suite).await? {
                let message = format!("`{}` {}", file.path.display(), file.problem);
                report.fault(
                    FaultKind::MissingFile,
                    Some(context.project.join(file.path)),
                    &message,
                );
            }
        }

        let builder = SuiteRunBuilder::new(context, suite, selection);
        let mut run = blocking(move || Ok(builder.build(report))).await?;
        run.duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        run.sandbox_hint = sandbox_hint.filter(|_| run.outcome() == SuiteOutcome::Failed);
        Ok(run)
    }

    /// The runner's report, and how the sandbox may have caused its failures.
    async fn run_driver(
        &self,
        context: &SuiteContext<'_>,
        suite: &Suite,
        selection: SuiteSelection,
    ) -> Result<(RunnerReport, Option<String>), SuiteAbort> {
        if !context.project.join(&suite.dir).is_dir() {
            let message = format!("the suite's folder `{}` does not exist", suite.dir.display());
            return Err(SuiteAbort::Fault(FaultKind::Incomplete, message));
        }
        if !suite.prepare.is_empty() {
            self.preparations.prepare(context, suite).await?;
        } else if !context.is_copy() {
            self.preparations.fetch(context, suite).await?;
        }
        let mut job = SuiteJob::new(context, suite, selection)?;
        copy::expose_dependencies(&mut job)?;
        let mut report = suite.driver().run(&mut job).await?;
        // Some runners look into every folder, and so find the tests that we have set aside.
        report.forget_files_in(Path::new(STATE_DIR));
        job.note_timeout(&mut report);
        let sandbox_hint =
            report.failure_texts().find_map(|text| self.sandbox.explain(text, &job.access));
        Ok((report, sandbox_hint))
    }
}

#[async_trait]
impl TestRunner for ProjectSuites {
    async fn run(&self, request: TestRequest) -> Result<Vec<SuiteRun>> {
        let _guard = request
            .cancel
            .run_until_cancelled(self.run_lock.lock())
            .await
            .ok_or_else(Error::cancelled)?;
        let real = |dir: &Path| dir.canonicalize().map_err(|cause| Error::io("read", dir, cause));
        let (root, project) = (real(self.checkout.path())?, real(&request.dir)?);
        let needs_inventory = project != root || self.needs_inventory(&root);
        let inventory = blocking({
            let (root, project) = (root.clone(), project.clone());
            move || {
                if !needs_inventory {
                    return Ok(ProjectInventory::default());
                }
                let inventory = ProjectInventory::scan(&project);
                if project != root {
                    copy::link_dependencies(&root, &project, &inventory)?;
                }
                Ok(inventory)
            }
        })
        .await?;
        let known: Vec<_> = request.usual_durations.keys().map(String::as_str).collect();
        let suites = self.suites(&project, &inventory, &known);
        if suites.is_empty() {
            detect::reject_tests_without_suite(&project, &inventory)?;
        } else {
            self.sandbox.probe(&self.launcher).await?;
        }

        let context = SuiteContext {
            launcher: &self.launcher,
            sandbox: &self.sandbox,
            request: &request,
            root: &root,
            project: &project,
            inventory: &inventory,
            min_property_runs: self.min_property_runs,
        };
        let mut runs = Vec::new();
        for suite in &suites {
            if let Some(selection) = select(&context, suite, &suites) {
                runs.push(self.run_suite(&context, suite, selection).await?);
            }
        }
        report_missing_files(&context, &suites, &mut runs);
        Ok(runs)
    }

    fn commands(&self) -> Vec<String> {
        let root = self.checkout.path();
        let inventory = if self.configured.is_empty() {
            ProjectInventory::scan(root)
        } else {
            ProjectInventory::default()
        };
        self.suites(root, &inventory, &[]).iter().map(Suite::display_command).collect()
    }

    fn end_services(&self) {
        self.preparations.reset();
    }

    async fn suspend_services(&self) {
        self.preparations.stop_services().await;
    }
}

/// Whether the suite has nothing to run yet. A runner's error about that is then not a fault.
async fn has_nothing_to_run(context: &SuiteContext<'_>, suite: &Suite) -> Result<bool> {
    let driver = suite.driver();
    // If there are tests elsewhere, a missing folder is probably a configuration mistake.
    let dir = Some(context.project.join(&suite.dir)).filter(|dir| dir.is_dir());
    let dir = dir.unwrap_or_else(|| context.project.into());
    // A configured suite may be in a folder that the project scan skips.
    let inventory = blocking(move || Ok(ProjectInventory::scan(&dir))).await?;
    Ok(match driver.language() {
        Some(_) => !inventory.sources().any(|file| driver.is_source(file)),
        None => inventory.test_files().next().is_none(),
    })
}

/// The tests that `suite` should run, or `None` to skip the suite.
fn select(context: &SuiteContext, suite: &Suite, suites: &[Suite]) -> Option<SuiteSelection> {
    let existing = |files: &[PathBuf], is_wanted: &dyn Fn(&Path) -> bool| {
        let wanted = files.iter().map(|file| normalised(file)).filter(|file| is_wanted(file));
        let found: Vec<_> =
            wanted.map(|file| context.project.join(file)).filter(|file| file.is_file()).collect();
        (!found.is_empty()).then_some(found)
    };
    match &context.request.scope {
        Scope::All => Some(SuiteSelection::All),
        Scope::Files(files) => {
            existing(files, &|file| owns(suite, file, suites)).map(SuiteSelection::Files)
        }
        Scope::Related(files) if suite.driver().supports_related(&suite.command) => {
            existing(files, &|_| true).map(SuiteSelection::Related)
        }
        Scope::Related(_) => None,
    }
}

/// Whether a suite owns a file. The innermost suites of the file's language do, as does any
/// enclosing `command` suite.
fn owns(suite: &Suite, file: &Path, suites: &[Suite]) -> bool {
    let could_own = |suite: &Suite| file.starts_with(&suite.dir) && suite.driver().is_source(file);
    let is_further_in = |other: &Suite| other.dir != suite.dir && other.dir.starts_with(&suite.dir);
    match suite.runner {
        Runner::Command => file.starts_with(&suite.dir),
        _ => {
            could_own(suite) && !suites.iter().any(|other| could_own(other) && is_further_in(other))
        }
    }
}

/// Adds a fault for each selected file that does not exist. Most runners ignore those and exit 0.
fn report_missing_files(context: &SuiteContext, suites: &[Suite], runs: &mut Vec<SuiteRun>) {
    let Scope::Files(files) = &context.request.scope else { return };
    for file in files
        .iter()
        .map(|file| normalised(file))
        .filter(|file| !context.project.join(file).is_file())
    {
        let owner = suites.iter().find(|suite| owns(suite, &file, suites)).or(suites.first());
        let blank = owner.map_or_else(|| SuiteRun::new("files", Runner::Command), Suite::empty_run);
        let message = format!("the test file {} does not exist", file.display());
        let fault = SuiteFault::new(FaultKind::Incomplete, Some(file), message);
        match runs.iter_mut().find(|run| run.suite == blank.suite) {
            Some(run) => run.faults.push(fault),
            None => runs.push(SuiteRun { faults: vec![fault], ..blank }),
        }
    }
}
