//! What the workers run tests with.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::adapters::checkout::Checkout;
use crate::adapters::layout::Layout;
use crate::adapters::process::Launcher;
use crate::adapters::records::Transcripts;
use crate::adapters::registry::Registry;
use crate::adapters::run_files::{StoredResults, TestedWork};
use crate::adapters::suites::{Scope, TestRequest};
use crate::adapters::{blocking, spec_files};
use crate::domain::error::{Error, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::gate::{
    self, Baseline, GateRuns, GateStop, RedPolicy, RegistryChange, TestCounts,
};
use crate::domain::report::LatestResults;
use crate::domain::settings::GateSettings;
use crate::domain::snapshot::Snapshot;
use crate::domain::suite::{FaultKind, Runner, SuiteFault, SuiteRun, TestId};
use crate::domain::text::listed;

/// A test run begins or ends. `what` says which, as in "the baseline".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TestProgress {
    Started {
        what: &'static str,
    },
    Completed {
        what: &'static str,
        counts: TestCounts,
    },
    /// These failed, and then passed in a run of the same tests.
    Flaky(Vec<TestId>),
}

/// What every gate of a project uses, whichever checkout it runs in.
#[derive(Clone)]
pub struct GateServices {
    pub layout: Layout,
    pub settings: Arc<GateSettings>,
    pub devlog: PathBuf,
    pub launcher: Launcher,
    pub transcripts: Transcripts,
}

/// Runs tests and checks in one checkout.
pub struct GateRunner {
    pub(super) layout: Layout,
    pub(super) settings: Arc<GateSettings>,
    pub(super) devlog: PathBuf,
    pub(super) launcher: Launcher,
    pub(super) checkout: Checkout,
    /// How long each suite took before the task. Its default time limit follows from that.
    pub(super) usual_durations: BTreeMap<String, Duration>,
    /// What the results that it keeps for the report are about.
    pub tested_work: TestedWork,
    transcripts: Transcripts,
    on_progress: Box<dyn Fn(TestProgress) + Send + Sync>,
}

impl GateServices {
    pub fn in_checkout(
        self,
        checkout: Checkout,
        on_progress: impl Fn(TestProgress) + Send + Sync + 'static,
    ) -> GateRunner {
        let Self { layout, settings, devlog, launcher, transcripts } = self;
        let launcher = launcher.with_variables(checkout.task_variables());
        GateRunner {
            layout,
            settings,
            devlog,
            launcher,
            checkout,
            transcripts,
            usual_durations: BTreeMap::new(),
            tested_work: TestedWork::Landed,
            on_progress: Box::new(on_progress),
        }
    }
}

impl From<TestProgress> for Announcement {
    fn from(progress: TestProgress) -> Self {
        match progress {
            TestProgress::Started { what } => {
                Self::new(&format!("Running {what}"), EventDetails::TestStarted {})
            }
            TestProgress::Completed { what, counts } => {
                Self::new(&format!("{counts} in {what}"), EventDetails::TestCompleted(counts))
            }
            TestProgress::Flaky(tests) => Self::notice(&format!(
                "Flaky, as the same run passed them the second time: {}",
                listed(tests, 10)
            )),
        }
    }
}

impl GateRunner {
    /// Ends the services that `prepare` started.
    pub fn end_services(&self) {
        self.checkout.suites.end_services();
    }

    pub(super) fn registry(&self) -> Registry {
        Registry::new(&self.layout, &self.checkout.dir, &self.settings.registry)
    }

    /// The files listed as `new` that exist under `root`.
    pub(super) fn frozen_files(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let mut files = self.registry().new_files()?;
        files.retain(|file| root.join(file).is_file());
        Ok(files)
    }

    pub(super) async fn update_registry(&self, change: &RegistryChange) -> Result<()> {
        let registry = self.registry();
        let files =
            if registry.exists() { Vec::new() } else { self.checkout.files.files().await? };
        let change = change.clone();
        blocking(move || registry.apply(&change, &files)).await
    }

    pub(super) async fn run(
        &self,
        what: &'static str,
        dir: &Path,
        scope: Scope,
        cancel: &CancellationToken,
    ) -> Result<Vec<SuiteRun>> {
        self.run_request(what, self.request(dir, scope, cancel)).await
    }

    pub(super) fn request(
        &self,
        dir: &Path,
        scope: Scope,
        cancel: &CancellationToken,
    ) -> TestRequest {
        let usual_durations = self.usual_durations.clone();
        TestRequest {
            usual_durations,
            lane: self.checkout.lane,
            ..TestRequest::new(dir, scope, cancel.clone())
        }
    }

    pub(super) async fn run_request(
        &self,
        what: &'static str,
        mut request: TestRequest,
    ) -> Result<Vec<SuiteRun>> {
        let cancel = request.cancel.clone();
        request.transcript = Some(self.transcripts.path("tests")?);
        (self.on_progress)(TestProgress::Started { what });
        let mut runs = self.checkout.suites.run(request).await;
        for run in runs.iter_mut().flatten() {
            run.faults.retain(|fault| !self.is_planned(fault));
        }
        let counts = runs.as_deref().map(TestCounts::of).unwrap_or_default();
        (self.on_progress)(TestProgress::Completed { what, counts });
        // What a runner reports of tests that were cut short is no result.
        if cancel.is_cancelled() { Err(Error::cancelled()) } else { runs }
    }

    /// Whether the fault is a suite's missing file that an open task names, and so is to write.
    fn is_planned(&self, fault: &SuiteFault) -> bool {
        let (FaultKind::MissingFile, Some(file)) = (fault.kind, &fault.file) else { return false };
        let dir = &self.checkout.dir;
        let mut specs = spec_files::list(dir).into_iter().flat_map(|it| spec_files::read(dir, &it));
        specs.any(|spec| gate::is_planned(file, &spec))
    }

    /// Stores the results of a run of every suite, for the report. Nothing else depends on that.
    pub(super) async fn keep_results(&self, results: LatestResults) {
        let (stored, work) =
            (StoredResults::new(&self.layout, &self.checkout.dir), self.tested_work);
        if let Err(error) = blocking(move || stored.write(results, work)).await {
            tracing::warn!(%error, "the report will lack these test results");
        }
    }

    /// Runs tests, and again if some fail unexpectedly. A whole run in the run's checkout is kept.
    pub(super) async fn run_with_retry(
        &self,
        what: &'static str,
        dir: &Path,
        scope: Scope,
        is_expected: impl Fn(&TestId) -> bool,
        cancel: &CancellationToken,
    ) -> Result<GateRuns> {
        let is_whole = matches!(scope, Scope::All) && dir == self.checkout.path();
        let gate_runs = self.run_and_rerun(what, dir, scope, is_expected, cancel).await?;
        if is_whole && !self.checkout.is_lane && gate::check_usable(&gate_runs.runs).is_ok() {
            self.keep_results(LatestResults::of(&gate_runs.runs, Timestamp::now())).await;
        }
        Ok(gate_runs)
    }

    async fn run_and_rerun(
        &self,
        what: &'static str,
        dir: &Path,
        scope: Scope,
        is_expected: impl Fn(&TestId) -> bool,
        cancel: &CancellationToken,
    ) -> Result<GateRuns> {
        let mut runs = self.run(what, dir, scope.clone(), cancel).await?;
        let suspects = gate::rerun_candidates(&runs, is_expected);
        if suspects.is_empty() {
            return Ok(GateRuns { runs, ..GateRuns::default() });
        }
        // Most failures are real, which their own files show much sooner than the whole suite.
        let own_files = files_of(&suspects, &runs);
        if let Some(files) = own_files.clone() {
            let alone =
                self.run("the failed tests alone", dir, Scope::Files(files), cancel).await?;
            if !gate::all_pass(&suspects, &alone) {
                return Ok(GateRuns { runs, ..GateRuns::default() });
            }
        }
        let again = self.run("the same tests again", dir, scope, cancel).await?;
        let flaky = gate::mark_flaky(&mut runs, &suspects, &again);
        if own_files.is_some() {
            gate::note_passes_alone(&mut runs, &suspects);
        }
        if !flaky.is_empty() {
            (self.on_progress)(TestProgress::Flaky(flaky.clone()));
        }
        Ok(GateRuns { runs, flaky, ..GateRuns::default() })
    }

    pub(super) async fn baseline(
        &mut self,
        policy: RedPolicy,
        cancel: &CancellationToken,
    ) -> Result<Baseline> {
        let root = self.checkout.path();
        let frozen = self.frozen_files(root)?;
        let is_frozen = |id: &TestId| id.file.as_ref().is_some_and(|file| frozen.contains(file));
        let mut gate_runs =
            self.run_with_retry("the baseline", root, Scope::All, is_frozen, cancel).await?;
        // A first run may have had to build everything, and nothing said how long it would take.
        if gate_runs.runs.iter().any(|run| run.fault(FaultKind::Timeout).is_some()) {
            let took = |run: &SuiteRun| (run.suite.clone(), Duration::from_millis(run.duration_ms));
            self.usual_durations = gate_runs.runs.iter().map(took).collect();
            let what = "the baseline's second try, after a timeout";
            gate_runs = self.run_with_retry(what, root, Scope::All, is_frozen, cancel).await?;
        }
        let mut baseline = self.baseline_from(gate_runs, None, &frozen, policy, cancel).await?;
        self.record_checks(&mut baseline, cancel).await?;
        Ok(baseline)
    }

    /// The baseline that `gate_runs` give. They are of the project as `source` has it, or as it is.
    pub(super) async fn baseline_from(
        &self,
        mut gate_runs: GateRuns,
        source: Option<&Snapshot>,
        frozen: &[PathBuf],
        policy: RedPolicy,
        cancel: &CancellationToken,
    ) -> Result<Baseline> {
        loop {
            match Baseline::take(&gate_runs, frozen, policy, self.settings.min_property_runs) {
                Ok(baseline) => return Ok(baseline),
                Err(GateStop::Needs(test_copy)) => {
                    let runs = self.run_without(source, &test_copy.without, cancel).await?;
                    gate_runs.copies.push((test_copy, runs));
                }
                Err(GateStop::Error(error)) => return Err(error),
                Err(stop) => return Err(Error::internal(format!("a baseline ended in {stop:?}"))),
            }
        }
    }
}

/// The files of these tests, if they can be run alone. A command cannot be told which to run.
fn files_of(tests: &[TestId], runs: &[SuiteRun]) -> Option<Vec<PathBuf>> {
    let by_command =
        |id: &TestId| runs.iter().any(|run| run.suite == id.suite && run.runner == Runner::Command);
    let files = tests.iter().map(|id| id.file.clone().filter(|_| !by_command(id)));
    let files: Option<BTreeSet<_>> = files.collect();
    files.map(Vec::from_iter)
}
