//! The `test` and `gate` commands, which verify with no agent and change none of the project's files.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::GateRunner;
use super::checks::CheckContext;
use super::copies::no_suite_is_no_run;
use crate::adapters::registry::Registry;
use crate::adapters::spec_files;
use crate::adapters::suites::Scope;
use crate::domain::error::Result;
use crate::domain::failure::FailureSource;
use crate::domain::gate::{
    self, Baseline, DynamicVerification, GateInput, GatePhase, GateReport, GateRuns, RedPolicy,
    TestReport, TestSelection,
};
use crate::domain::report::LatestResults;
use crate::domain::snapshot::Snapshot;
use crate::domain::suite::{SuiteRun, TestResult};
use crate::domain::test_source::FileOwners;

impl GateRunner {
    /// `registry` replaces the configured file.
    pub async fn run_tests(
        &self,
        which: TestSelection,
        registry: Option<&Path>,
        cancel: &CancellationToken,
    ) -> Result<TestReport> {
        let new = Registry::new(
            &self.layout,
            &self.checkout.dir,
            registry.unwrap_or(&self.settings.registry),
        )
        .new_files()?;
        let scope = match which {
            TestSelection::NewOnly if new.is_empty() => return Ok(TestReport::default()),
            TestSelection::NewOnly => Scope::Files(new.clone()),
            TestSelection::All | TestSelection::BaselineOnly => Scope::All,
        };
        let mut runs = self.run("the suite", self.checkout.path(), scope, cancel).await?;
        gate::check_usable(&runs)?;
        if which != TestSelection::NewOnly {
            self.keep_results(LatestResults::of(&runs, Timestamp::now())).await;
        }
        match which {
            TestSelection::BaselineOnly if !new.is_empty() => {
                match gate::without_files(&runs, &new) {
                    Some(rest) => runs = rest,
                    None => runs = self.run_without(None, &new, cancel).await?,
                }
            }
            // Where results name no file, the new tests are those that vanish with the new files.
            TestSelection::NewOnly if tests(&runs).any(|test| test.id.file.is_none()) => {
                let others = self.run_without(None, &new, cancel).await?;
                let others: HashSet<_> = tests(&others).map(|test| &test.id).collect();
                runs.iter_mut().for_each(|run| run.tests.retain(|it| !others.contains(&it.id)));
            }
            _ => {}
        }
        Ok(TestReport::of(&runs))
    }

    /// Verifies what has changed since the last commit.
    pub async fn gate(&self, phase: GatePhase, cancel: &CancellationToken) -> Result<GateReport> {
        let listed = self.registry().new_files()?;
        let (mut before, mut diffs, mut committed) = (None, Vec::new(), Baseline::default());
        if self.checkout.files.has_git() {
            let commit = before.insert(self.checkout.files.last_commit().await?);
            let mut changes = self.checkout.files.changes(commit).await?;
            changes.retain(|change| !self.is_ours(&change.path));
            diffs = self.checkout.files.diffs(commit, &changes).await?;
            if !diffs.is_empty() {
                committed = self.baseline_of_commit(commit, cancel).await?;
            }
        }
        let owners = FileOwners::new(&diffs, &self.sources(&diffs).await?);
        let changed = GateInput::standalone(phase, &self.settings, &committed, &diffs, &owners);
        let mut gate_runs = self.run_whole_suite(&changed, cancel).await?;

        // With no earlier tests to compare with, the registry alone says which are new.
        let by_registry = diffs.is_empty() || !(committed.has_suites() || listed.is_empty());
        let present;
        let input = match by_registry {
            true => {
                let frozen = self.frozen_files(self.checkout.path())?;
                present = self
                    .baseline_from(gate_runs.clone(), None, &frozen, RedPolicy::Tolerate, cancel)
                    .await?;
                &GateInput::standalone(phase, &self.settings, &present, &[], &owners)
            }
            false => &changed,
        };
        let outcome = self.apply_rules(input, &mut gate_runs, before.as_ref(), cancel).await?;
        let mut dynamic = DynamicVerification::of(phase, &listed, &outcome, &gate_runs.runs);
        if let Ok(mut judged) = outcome {
            // There is no later attempt to ask, so a complaint about red tests only warns.
            let asked = Some(FailureSource::Check);
            dynamic
                .add_checks(self.configured_checks(input, &mut judged.next, asked, cancel).await?);
        }

        let (mut spec_text, mut data_plane) = (String::new(), Vec::new());
        for location in spec_files::list(&self.checkout.dir) {
            if let Ok(spec) = spec_files::read(&self.checkout.dir, &location) {
                spec_text.extend(spec.source.files().map(|file| file.text.as_str()));
            }
            data_plane.extend(self.data_plane(&location, cancel).await?);
        }
        let context = CheckContext { task_text: &spec_text, spec_text: &spec_text, left_out: &[] };
        let findings = self.static_checks(&changed, context, &gate_runs.runs).await?;
        Ok(GateReport::of(phase, findings, dynamic, data_plane))
    }

    async fn baseline_of_commit(
        &self,
        commit: &Snapshot,
        cancel: &CancellationToken,
    ) -> Result<Baseline> {
        let copy = self.copy(Some(commit)).await?;
        let frozen = self.frozen_files(copy.root())?;
        let runs = no_suite_is_no_run(
            self.run("the last commit's tests", copy.root(), Scope::All, cancel).await,
        )?;
        let gate_runs = GateRuns { runs, ..GateRuns::default() };
        self.baseline_from(gate_runs, Some(commit), &frozen, RedPolicy::Tolerate, cancel).await
    }

    fn is_ours(&self, path: &Path) -> bool {
        path.starts_with(".kiro") || path == self.settings.registry || path == self.devlog
    }
}

fn tests(runs: &[SuiteRun]) -> impl Iterator<Item = &TestResult> {
    runs.iter().flat_map(|run| &run.tests)
}
