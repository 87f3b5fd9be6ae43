//! The effects around an attempt: opening it, calling the agent, and undoing or correcting it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::executor::JobExecutor;
use crate::actors::agent_runner::AgentRequest;
use crate::actors::guard;
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::files::AsideKind;
use crate::adapters::prompts;
use crate::adapters::state_dir::Stored;
use crate::adapters::workspace::EarlierWork;
use crate::adapters::worktree::Worktree;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::gate::{Baseline, PlanChecks};
use crate::domain::id::Revision;
use crate::domain::job::{
    BaselineRequest, CallStart, Feedback, Freshness, JobOutcome, Marker, Records, Reference,
    UndoTarget,
};
use crate::domain::spec::{SpecEdit, TaskId};

impl JobExecutor {
    pub async fn take_reference(
        &self,
        request: BaselineRequest,
        touched: BTreeSet<PathBuf>,
    ) -> Result<JobOutcome> {
        let previous = match self.services.references.read().await? {
            Stored::Corrupt { .. } => return Ok(JobOutcome::ReferenceLost),
            stored => stored.found(),
        };
        if let Some(reference) = self.intact_reference().await? {
            return self.open_attempt(reference, touched).await;
        }
        let plan_checks = PlanChecks::of(&*self.spec().await?, &self.key.task);
        let tests = self.run_baseline(request, &plan_checks).await?;
        let attempt = self.start_attempt().await?;
        let mut reference = Reference::new(&self.key, attempt, tests, touched, previous.as_ref());
        reference.plan_checks = plan_checks;
        self.services.references.write(reference).await.map(|()| JobOutcome::Done)
    }

    async fn run_baseline(
        &self,
        mut request: BaselineRequest,
        checks: &PlanChecks,
    ) -> Result<Baseline> {
        let (files, managed) = (&self.checkout.files, self.managed_files());
        if let Freshness::ReuseIfStill(tree) = request.freshness {
            let changes = files.changes(&tree).await;
            if !changes.is_ok_and(|it| it.iter().all(|change| managed.contains(&change.path))) {
                request.freshness = Freshness::Rerun;
            }
        }
        let is_noted = request.freshness == Freshness::Rerun && !self.checkout.is_lane;
        let before = if is_noted { Some(files.snapshot().await?) } else { None };
        let head = files.head().await?;
        let baseline = |at, reply| TestRunnerMessage::Baseline(at, request, head.clone(), reply);
        let mut tests = self.ask_test_runner(baseline).await;
        if let Err(error) = &mut tests
            && self.checkout.is_lane
            && error.code == ErrorCode::RedBaseline
        {
            error.hint += " If they pass in your checkout, a lane lacks a file that git does not track: \
                           commit it, or name it in worktree.copy.";
        }
        if let Ok(baseline) = &tests
            && let commands = checks.unrecorded_in(baseline)
            && !commands.is_empty()
            && self.services.settings.gate.plan_checks
            && request.freshness != Freshness::Untested
        {
            let record = |at, reply| {
                TestRunnerMessage::RecordChecks(
                    at,
                    commands.clone(),
                    baseline.clone().into(),
                    reply,
                )
            };
            tests = self.ask_test_runner(record).await;
            let warnings = commands.iter().filter_map(|it| tests.as_ref().ok()?.warning_about(it));
            warnings.for_each(|warning| self.services.reporter.notice(&warning));
        }
        if let Some(before) = before {
            self.services
                .guard
                .note_suite_output(&self.checkout, &files.changes(&before).await?)
                .await?;
        }
        tests
    }

    pub async fn open_attempt(
        &self,
        mut reference: Reference,
        touched: BTreeSet<PathBuf>,
    ) -> Result<JobOutcome> {
        self.attribute_to_user(&mut reference, &touched).await;
        self.refresh_spec().await?;
        (reference.attempt, reference.touched) = (self.start_attempt().await?, touched);
        self.services.references.write(reference).await.map(|()| JobOutcome::Done)
    }

    async fn start_attempt(&self) -> Result<CallStart> {
        self.mark_in_progress().await?;
        self.services.guard.start_call(&self.checkout.files, &self.key.location).await
    }

    pub async fn resume(&self, touched: &BTreeSet<PathBuf>) -> Result<JobOutcome> {
        if let Some(mut reference) = self.services.references.peek_for(&self.key).await? {
            self.attribute_to_user(&mut reference, touched).await;
            self.services.references.write(reference).await?;
        }
        self.mark_in_progress().await.map(|()| JobOutcome::Done)
    }

    /// Picks up a person's edits, which are made to the run's copy and not to a lane's.
    async fn refresh_spec(&self) -> Result<()> {
        if self.checkout.is_lane {
            let notices = self.services.parser.refresh_lane(&self.key.location).await?;
            notices.iter().for_each(|notice| self.services.reporter.notice(notice));
        }
        Ok(())
    }

    async fn attribute_to_user(&self, reference: &mut Reference, touched: &BTreeSet<PathBuf>) {
        if let Some(at_halt) = reference.at_halt.take() {
            let changes = self.checkout.files.changes(&at_halt).await.unwrap_or_default();
            reference.attribute_to_user(changes, touched);
        }
    }

    async fn mark_in_progress(&self) -> Result<()> {
        let spec = self.spec().await?;
        spec.runnable()?;
        // Nobody looks at a lane's boxes.
        if self.checkout.is_lane {
            return self.with_lane(Worktree::mark_in_use).await;
        }
        for markers in Marker::writes_to_start(&spec, &self.key.task) {
            self.services.parser.mark(&self.key.location, &markers).await?;
        }
        Ok(())
    }

    pub async fn call_agent(&self, feedback: &Feedback) -> Result<JobOutcome> {
        let spec = self.spec().await?;
        let (task, dir) = (self.task_prompt(&spec)?, &self.checkout.dir);
        let (commands, gate) = (self.checkout.suites.commands(), &self.services.settings.gate);
        let project = prompts::context(dir, &spec, task.task, commands, gate)?;
        let prompt = task.work(&prompts::template(dir, task.role())?, &project, feedback);
        let request =
            AgentRequest { conversation: self.conversation.clone(), ..self.agent_request() };
        self.services.agent.call(&request, task.role(), &prompt).await.map(JobOutcome::AgentCalled)
    }

    pub async fn inspect(
        &self,
        mut reference: Reference,
        touched: BTreeSet<PathBuf>,
    ) -> Result<JobOutcome> {
        // After a person's switch, they have either come back or told the run to follow.
        reference.attempt.git.take_if(|git| Some(&git.head) != self.step.run.head.as_ref());
        let earlier = Some(EarlierWork { paths: touched, base: reference.files });
        let is_protected = |path: &_| self.checkout.protected.contains(path);
        let found = self.services.guard.inspect(
            &self.checkout.files,
            &reference.attempt,
            earlier,
            is_protected,
        );
        found.await.map(JobOutcome::Inspected)
    }

    pub async fn undo(&self, reference: Reference, target: UndoTarget) -> Result<JobOutcome> {
        let before = reference.files;
        Ok(JobOutcome::Undone(match target {
            UndoTarget::Files(paths) => {
                guard::undo(&self.checkout.files, before, &paths, AsideKind::Undone).await?
            }
            UndoTarget::Tests(paths) => {
                let restore =
                    |at, reply| TestRunnerMessage::RestoreTests(at, before, paths.clone(), reply);
                Some(guard::undone_sentence(&paths, &self.ask_test_runner(restore).await?))
            }
            UndoTarget::Spec => self.services.guard.restore_spec(&reference.attempt.spec).await?,
        }))
    }

    pub async fn correct(
        &self,
        markers: &[(TaskId, Marker)],
        edit: Option<SpecEdit>,
    ) -> Result<JobOutcome> {
        let (parser, location) = (&self.services.parser, &self.key.location);
        parser.mark(location, markers).await?;
        let Some(edit) = edit else { return Ok(JobOutcome::Done) };
        Ok(parser
            .correct(location, &edit)
            .await
            .map_or_else(JobOutcome::EditFailed, |()| JobOutcome::Done))
    }

    pub async fn abandon(
        &self,
        records: &Records,
        restore: Option<BTreeSet<PathBuf>>,
        hints: &[String],
        keep_as: Option<Revision>,
    ) -> Result<JobOutcome> {
        self.services.parser.clear_markers(&self.key.location).await?;
        self.hand_over(&self.spec_edits(hints).await?).await?;
        self.services
            .recorder
            .write(records, &self.services.checkouts.of(&self.key.location).await?)
            .await;
        let (files, mut undone, mut work) = (&self.checkout.files, None, None);
        let mut left_out = Vec::new();
        // Not from the changes, which a repeat after a crash no longer finds.
        if let (Some(touched), Some(_)) = (&restore, &keep_as) {
            let managed = self.managed_files();
            let own = touched.iter().filter(|path| !managed.contains(path));
            left_out = files.beyond_keeping(own.cloned().collect()).await?;
        }
        if let Some((reference, touched)) = self.intact_reference().await?.zip(restore) {
            let before = reference.before_task();
            let paths = reference.paths_to_restore(
                files.changes(&before).await?,
                &touched,
                &self.managed(&reference),
            );
            if let Some(name) = &keep_as {
                let message = format!("Unfinished work on task {}", self.key.task);
                files.keep_work(name.clone(), before, paths.clone(), message).await?;
            }
            undone =
                guard::undo(files, before, &paths, AsideKind::Task(self.key.task.clone())).await?;
        }
        if let Some(name) = keep_as {
            work = files.has_work(name.clone()).await?.then_some(name);
        }
        self.services.references.remove().await?;
        files.forget_all_but(Vec::new()).await?;
        self.with_lane(Worktree::vacate).await?;
        Ok(JobOutcome::Abandoned { undone, work, left_out })
    }
}
