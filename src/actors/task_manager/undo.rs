//! Takes a task's commit back with a new one, or else changes nothing.

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::actors::call::{SLOW, ask};
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::blocking;
use crate::adapters::checkout::Checkout;
use crate::adapters::git::{Revert, RevertPlan};
use crate::adapters::run_files::{self, StoredResults, TestedWork};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::gate::{Baseline, RedPolicy};
use crate::domain::id::{CommitId, TaskId};
use crate::domain::job::{BaselineRequest, Freshness, LandingFailure, Marker};
use crate::domain::report::EvidenceRecord;
use crate::domain::run::{Commit, Messages};
use crate::domain::spec::{Spec, SpecLocation};
use crate::domain::text::{head_and_tail, listed};
use crate::domain::undo::UndoPlan;

/// One undo in progress.
struct TaskUndo<'a> {
    executor: &'a RunExecutor,
    checkout: &'a Checkout,
    spec: &'a Spec,
    plan: &'a UndoPlan,
    cancel: &'a CancellationToken,
}

impl RunExecutor {
    /// Returns the tasks that are open again. Safe to repeat.
    pub(super) async fn undo(
        &self,
        location: &SpecLocation,
        task: &TaskId,
        cancel: &CancellationToken,
    ) -> Result<Vec<TaskId>> {
        let checkout = self.checkouts.of(location).await?;
        // After a merge the user's spec has the tick too. Carried over later, it would pass for new.
        if let Some((worktree, head)) =
            checkout.worktree.as_ref().zip(checkout.files.branch().await?)
            && !self.is_inspection_due(&head).await?
        {
            self.carry_spec(location, worktree, head.branch()).await?;
        }
        let spec = self.parser.load(location).await?;
        let results = StoredResults::new(self.state.layout(), &checkout.dir);
        let (layout, at, stored) = (self.state.layout().clone(), location.clone(), results.clone());
        let (history, before) =
            blocking(move || Ok((run_files::stored_history(&layout, &at)?, stored.read()?)))
                .await?;
        let plan = UndoPlan::new(&spec, task, &history, &before)?;
        let undone =
            TaskUndo { executor: self, checkout: &checkout, spec: &spec, plan: &plan, cancel }
                .run()
                .await;
        let _ = self.test_runner.send(TestRunnerMessage::EndRun(checkout));
        let (state, location) = (self.state.clone(), location.clone());
        blocking(move || match undone {
            Ok(()) => {
                let record = EvidenceRecord { is_undone: true, ..plan.tick };
                run_files::record_tick(&state, &location, &record).map(|()| plan.opens)
            }
            // The tests may have run on files that are now put back.
            Err(refusal) => results.write(before, TestedWork::Landed).and(Err(refusal)),
        })
        .await
    }
}

impl TaskUndo<'_> {
    async fn run(&self) -> Result<()> {
        let (files, tick) = (&self.checkout.files, &self.plan.tick);
        let key = tick.job.as_ref().map(|job| job.commit_key());
        let commit = files
            .find_on_branch(tick.commit.clone(), key)
            .await?
            .ok_or_else(|| self.plan.not_on_branch())?;
        if files.find_on_branch(None, Some(Commit::undo_key(&commit))).await?.is_some() {
            return self.untick().await;
        }
        files.check_identity().await?;
        let revert = self.plan_revert(&commit).await?;
        let before = self.tests_before().await?;
        let cancel = self.cancel.clone();
        let revert = blocking(move || revert.apply(&cancel)).await?;
        let committed = self.check_and_commit(&commit, &revert, before).await;
        if committed.is_err() {
            blocking(move || revert.cancel()).await?;
        }
        committed
    }

    async fn plan_revert(&self, commit: &CommitId) -> Result<RevertPlan> {
        let (source, settings) = (&self.spec.source, &self.executor.settings);
        let mut kept: Vec<_> = source.paths().collect();
        kept.extend(source.location.folder().map(Into::into));
        kept.extend(settings.memory.files().map(Clone::clone));
        let planned =
            self.checkout.files.plan_revert(commit.clone(), kept, settings.gate.registry.clone());
        let revert = planned.await?.map_err(|it| self.plan.conflict(&it.paths, &it.commits))?;
        blocking(move || revert.reset().map(|()| revert)).await
    }

    async fn tests_before(&self) -> Result<Option<Baseline>> {
        if !self.plan.needs_tests() {
            return Ok(None);
        }
        match self.run_tests().await {
            Err(error) if error.code != ErrorCode::Stopped => {
                self.executor
                    .reporter
                    .notice(&format!("Warning: other tasks' tests are not checked, as {error}"));
                Ok(None)
            }
            tests => tests.map(Some),
        }
    }

    async fn run_tests(&self) -> Result<Baseline> {
        let request = BaselineRequest {
            freshness: Freshness::Rerun,
            red: RedPolicy::Tolerate,
            needs_registry: false,
        };
        let context = self.executor.test_context(self.checkout, self.cancel);
        ask(&self.executor.test_runner, SLOW, |reply| {
            TestRunnerMessage::Baseline(context.clone(), request, None, reply)
        })
        .await
    }

    async fn check_and_commit(
        &self,
        undone: &CommitId,
        revert: &Revert,
        before: Option<Baseline>,
    ) -> Result<()> {
        let (RunExecutor { parser, settings, guard, .. }, source) =
            (self.executor, &self.spec.source);
        match before {
            Some(before) => self.plan.check_tests(&before.lost_in(&self.run_tests().await?))?,
            // Only so that the report no longer counts the task's tests.
            None if !self.plan.tick.tests.is_empty() => drop(self.run_tests().await),
            None => {}
        }
        let mut paths = self.checkout.files.project_paths(revert.paths.clone()).await?;
        paths.extend(self.spec.files_marking(&self.plan.opens));
        let messages = Messages { settings: &settings.git, spec: &source.location.name };
        let commit = Commit::of_undo(
            &self.plan.tick,
            undone,
            messages.for_undo(&self.plan.tick, &undone.to_string()),
            paths,
        );
        self.untick().await?;
        let committed = self.commit(&commit.redacted(&guard.redactor)).await;
        if committed.is_err() {
            parser.restore(source).await?;
            self.checkout.files.unstage(&commit).await?;
        }
        committed
    }

    async fn untick(&self) -> Result<()> {
        let markers: Vec<_> =
            self.plan.opens.iter().map(|id| (id.clone(), Marker::NotStarted)).collect();
        self.executor.parser.mark(&self.spec.source.location, &markers).await
    }

    async fn commit(&self, commit: &Commit) -> Result<()> {
        let commit = || self.checkout.files.commit(commit, self.cancel);
        // A hook may format the files, and refuse the commit for having done so.
        let result = match commit().await? {
            Err(_) => commit().await?,
            made => made,
        };
        let cause = match result {
            Ok(_) => return Ok(()),
            Err(LandingFailure::HookRefused { output, .. }) => {
                format!("refused the commit:\n{}", head_and_tail(&output, 4_000))
            }
            Err(LandingFailure::HookChanged(paths) | LandingFailure::Stale(paths)) => {
                format!(
                    "changes {} at every commit",
                    listed(paths.iter().map(|it| it.display()), 5)
                )
            }
        };
        let message = format!("task {} cannot be undone, as a git hook {cause}", self.plan.tick.id);
        Err(Error::new(ErrorCode::Git, message, "Nothing was changed. Use `git revert` by hand."))
    }
}
