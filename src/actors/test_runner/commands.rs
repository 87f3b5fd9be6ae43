//! The `test` and `gate` commands, which verify with no agent and change nothing.

use std::collections::HashSet;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::Bench;
use super::checks::Subject;
use super::copies::no_suite_is_no_run;
use crate::adapters::layout::DEVLOG_FILE;
use crate::adapters::registry::Registry;
use crate::adapters::spec_files;
use crate::adapters::suites::Scope;
use crate::adapters::workspace::Snapshot;
use crate::domain::error::Result;
use crate::domain::gate::{
    self, Baseline, Case, DynamicVerification, Facts, GatePhase, GateReport, RedPolicy, TestReport,
    TestSelection,
};
use crate::domain::suite::{SuiteRun, TestResult};

impl Bench {
    /// `registry` replaces the configured file.
    pub async fn run_tests(
        &self,
        which: TestSelection,
        registry: Option<&Path>,
        cancel: &CancellationToken,
    ) -> Result<TestReport> {
        let new = Registry::new(
            &self.layout,
            &self.checkout,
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
        if self.workspace.has_git() {
            let commit = before.insert(self.workspace.last_commit().await?);
            let mut changes = self.workspace.changes(commit).await?;
            changes.retain(|change| !self.is_ours(&change.path));
            diffs = self.workspace.diffs(commit, &changes).await?;
            if !diffs.is_empty() {
                committed = self.baseline_of_commit(commit, cancel).await?;
            }
        }
        let changed = Case::alone(phase, &self.settings, &committed, &diffs);
        let mut facts = self.run_whole_suite(&changed, cancel).await?;

        // With no earlier tests to compare with, the registry alone says which are new.
        let by_registry = diffs.is_empty() || !(committed.has_suites() || listed.is_empty());
        let present;
        let case = match by_registry {
            true => {
                let frozen = self.frozen_files(self.checkout.path())?;
                present = self
                    .baseline_from(facts.clone(), None, &frozen, RedPolicy::Tolerate, cancel)
                    .await?;
                &Case::alone(phase, &self.settings, &present, &[])
            }
            false => &changed,
        };
        let ruling = self.rule(case, &mut facts, before.as_ref(), cancel).await?;
        let mut dynamic = DynamicVerification::of(phase, &listed, &ruling, &facts.runs);
        if let Ok(judged) = &ruling {
            dynamic.add_checks(self.configured_checks(case, &judged.next, cancel).await?);
        }

        let (mut spec_text, mut data_plane) = (String::new(), Vec::new());
        for location in spec_files::list(&self.checkout) {
            if let Ok(spec) = spec_files::read(&self.checkout, &location) {
                spec_text.extend(spec.source.files().map(|file| file.text.as_str()));
            }
            data_plane.extend(self.data_plane(&location, cancel).await?);
        }
        let subject = Subject { task_text: &spec_text, spec_text: &spec_text };
        let findings = self.static_checks(&changed, subject, &facts.runs).await?;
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
        let facts = Facts { runs, ..Facts::default() };
        self.baseline_from(facts, Some(commit), &frozen, RedPolicy::Tolerate, cancel).await
    }

    fn is_ours(&self, path: &Path) -> bool {
        path.starts_with(".kiro")
            || path == self.settings.registry
            || path == Path::new(DEVLOG_FILE)
    }
}

fn tests(runs: &[SuiteRun]) -> impl Iterator<Item = &TestResult> {
    runs.iter().flat_map(|run| &run.tests)
}
