//! The effects that look at an attempt's result: its gate, its review and its tree.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::executor::JobExecutor;
use crate::actors::test_runner::{GateRequest, TestRunnerMessage};
use crate::adapters::prompts;
use crate::domain::agent::Role;
use crate::domain::change::{self, Change};
use crate::domain::error::Result;
use crate::domain::failure::FailureSource;
use crate::domain::gate::{FailedTest, RegistryChange, Verdict};
use crate::domain::job::{Changeset, JobOutcome, MergedTree, Reference, TreeReport};
use crate::domain::snapshot::Snapshot;

const MAX_DIFF_BYTES: usize = 120_000;

impl JobExecutor {
    pub async fn run_gate(
        &self,
        reference: Reference,
        touched: &BTreeSet<PathBuf>,
        last_failure: Option<FailureSource>,
        failed_tests: Vec<FailedTest>,
        merged: Option<Box<MergedTree>>,
    ) -> Result<JobOutcome> {
        let (services, files) = (&self.services, &self.checkout.files);
        // An attempt is checked against the spec from before it began.
        let spec = services.parser.recall(&reference.attempt.spec).await?;
        let user_spec_text = services.parser.user_text(&reference.attempt.spec).await?;
        let (task, half, settings) =
            (self.key.task.clone(), self.key.half, &services.settings.gate);
        let expectations =
            self.step.run.expectations(&spec, &task, half, settings, &user_spec_text)?;
        let spec_before_tests = self.spec().await?.source.clone();
        let mut tree = self.read_tree(Some(&reference), touched).await?;
        let (merged, in_lane) = merged.map(|it| (it.tree, it.in_lane)).unzip();
        let commits = !self.step.run.options.no_commit;
        if let Some(failure) = tree.additions.failure(&services.settings.git).filter(|_| commits) {
            let verdict = Verdict::Refused(failure.into()).into();
            return Ok(JobOutcome::Gated { verdict, tree: tree.into(), user_spec_text });
        }
        let request = Arc::new(GateRequest {
            left_out: tree.additions.left_out(),
            spec,
            task,
            expectations,
            before: reference.files,
            baseline: reference.tests,
            plan_checks: if settings.plan_checks {
                reference.plan_checks
            } else {
                Default::default()
            },
            changes: tree.changes.clone(),
            user_spec_text: user_spec_text.clone(),
            in_lane: in_lane.flatten(),
            last_failure,
            failed_tests,
        });

        let gate = |at, reply| TestRunnerMessage::Gate(at, Arc::clone(&request), reply);
        let verdict = self.ask_test_runner(gate).await;
        // The tests are the attempt's code too, and outside a sandbox they can tick a box.
        services.reporter.undone(services.guard.restore_boxes(&spec_before_tests).await?);
        files.recheck(&tree.all_changed).await?;
        let before_tests = std::mem::replace(&mut tree.tree, files.snapshot().await?);
        tree.changed_by_tests = files.between(before_tests, tree.tree).await?;
        if let Some(merged) = merged {
            tree.since_merge = files.between(merged, tree.tree).await?;
        }
        services.guard.note_suite_output(&self.checkout, &tree.changed_by_tests).await?;
        Ok(JobOutcome::Gated { verdict: verdict?.into(), tree: tree.into(), user_spec_text })
    }

    pub async fn report_tree(&self, touched: &BTreeSet<PathBuf>) -> Result<JobOutcome> {
        let reference = self.services.references.peek_for(&self.key).await?;
        let reference = if reference.is_some() { self.intact_reference().await? } else { None };
        Ok(JobOutcome::Tree(self.read_tree(reference.as_ref(), touched).await?.into()))
    }

    /// The checkout as it is now. With no reference, no change is known.
    async fn read_tree(
        &self,
        reference: Option<&Reference>,
        touched: &BTreeSet<PathBuf>,
    ) -> Result<TreeReport> {
        let files = &self.checkout.files;
        let head = files.head().await?;
        let (all, tree) = match reference {
            Some(reference) => files.changes_and_snapshot(reference.files).await?,
            None => (Vec::new(), files.snapshot().await?),
        };
        let all_changed = all.iter().map(|change| change.path.clone()).collect();
        let own = reference.map(|it| it.task_changes(all, touched, &self.managed(it)));
        let changes = own.unwrap_or_default();
        let base = reference.map_or(tree, |reference| reference.files);
        let paths = changes.iter().map(|change| &change.path).chain(touched).cloned().collect();
        let before = reference.map_or(tree, Reference::before_task);
        let additions = files
            .additions((before, tree), paths, self.services.settings.git.max_file_size)
            .await?;
        Ok(TreeReport {
            base,
            tree,
            head,
            changes,
            all_changed,
            changed_by_tests: Vec::new(),
            since_merge: Vec::new(),
            additions,
        })
    }

    pub async fn review(
        &self,
        reference: Reference,
        results: &str,
        report: &str,
        changes: &[Change],
    ) -> Result<JobOutcome> {
        let spec = self.services.parser.recall(&reference.attempt.spec).await?;
        let template = prompts::template(&self.checkout.dir, Role::Review)?;
        let diff = self.diff(reference.files, changes).await?;
        let question = self.task_prompt(&spec)?.review(&template, results, report, &diff);
        let review =
            self.services.agent.consult(&self.agent_request(), Role::Review, &question).await?;
        let user_spec_text = self.services.parser.user_text(&reference.attempt.spec).await?;
        Ok(JobOutcome::Reviewed { review, user_spec_text })
    }

    pub async fn diff(&self, before: Snapshot, changes: &[Change]) -> Result<String> {
        let diffs = self.checkout.files.diffs(&before, changes).await?;
        Ok(self
            .services
            .guard
            .redactor
            .redact(&change::unified(&diffs, MAX_DIFF_BYTES))
            .into_owned())
    }

    /// The files that have changed since the tests ran, unless the tree is still the same.
    pub async fn stale_paths(&self, changeset: &Changeset) -> Option<Vec<PathBuf>> {
        let changes = self.checkout.files.changes(&changeset.tree).await;
        match changes.map(|changes| changeset.stale_paths(changes, &self.managed_files())) {
            Ok(paths) if paths.is_empty() => None,
            stale => Some(stale.unwrap_or_default()),
        }
    }

    pub async fn freeze_tests(
        &self,
        changeset: &Changeset,
        registry: RegistryChange,
    ) -> Result<JobOutcome> {
        if let Some(stale) = self.stale_paths(changeset).await {
            return Ok(JobOutcome::Stale(stale));
        }
        let confirm = |at, reply| TestRunnerMessage::Confirm(at, registry.clone(), reply);
        self.ask_test_runner(confirm).await.map(|()| JobOutcome::Done)
    }
}
