//! Judging an attempt: what it changed, its gate and its review.

use std::path::Path;
use std::sync::Arc;

use super::{Performer, Reference};
use crate::actors::guard;
use crate::actors::parser::ParserMessage;
use crate::actors::team::{QUICK, SLOW, ask};
use crate::actors::test_runner::{GateRequest, TestRunnerMessage};
use crate::adapters::{prompts, run_files};
use crate::domain::agent::Role;
use crate::domain::change::{self, Change, ChangeKind};
use crate::domain::error::Result;
use crate::domain::gate::Assessment;
use crate::domain::prompt::TaskPrompt;
use crate::domain::run::{Job, Outcome, Work, known_task};
use crate::domain::spec::{Spec, Task, TaskKind};

const MAX_DIFF_BYTES: usize = 120_000;

impl Performer<'_> {
    pub(super) async fn gate(&self, job: &Job, reference: Reference) -> Result<Outcome> {
        let spec = self.spec_before_attempt(&reference).await?;
        let changes = self.changes_of(job, &reference).await?;
        let request = GateRequest {
            task: job.task.clone(),
            half: job.half,
            changes: changes.clone(),
            is_last_task: !self.run.schedule(&spec).after(&job.task).has_agent_work(),
            tests_required: self.owes_tests(&spec, known_task(&spec, &job.task)?)?,
            user_spec_text: self.user_spec_text(&reference).await?,
            before: reference.files,
            baseline: reference.tests,
            spec,
        };
        let request = Arc::new(request);
        let judge =
            |reply| TestRunnerMessage::Judge(Arc::clone(&request), self.cancel.clone(), reply);
        let before_the_tests = self.spec().await?.source.clone();
        let verdict = ask(&self.team.test_runner, SLOW, judge).await;
        // The tests are the attempt's code too, and outside a sandbox they can tick a box.
        guard::put_boxes_back(self.team, &before_the_tests).await?;
        Ok(Outcome::Judged { verdict: verdict?.into(), changes })
    }

    /// The task's own changes: what its attempts did, by themselves or through their tests. New
    /// files that no attempt made are the suite's litter, or none of our business.
    pub(super) async fn changes_of(&self, job: &Job, reference: &Reference) -> Result<Vec<Change>> {
        let project = self.project();
        let mut changes =
            match job.just_seen.as_ref().filter(|_| reference.attempt.files == reference.files) {
                Some(seen) => seen.clone(),
                None => project.workspace.changes(&reference.files).await?,
            };
        changes.retain(|change| !self.is_kept_by_us(&change.path, reference));
        let is_own = |change: &Change| job.touched.contains(&change.path);
        if !changes.iter().any(is_own) {
            return Ok(Vec::new());
        }
        changes.retain(|change| {
            let is_new = matches!(change.kind, ChangeKind::Added | ChangeKind::FolderAdded);
            let is_record = project.record_files().contains(&change.path.as_path());
            is_own(change) || !(is_new || is_record || reference.persons.contains(&change.path))
        });
        Ok(changes)
    }

    /// The spec, the registry and the data plane: they change, but never as a task's work.
    pub(super) fn is_kept_by_us(&self, path: &Path, reference: &Reference) -> bool {
        path == self.project().settings.gate.registry
            || path == self.data_plane_file()
            || reference.attempt.spec.files().any(|file| file.path == path)
    }

    /// Whether a test task's tests can be put off no longer: its parent closes with `task`, and
    /// none of its siblings has added any.
    fn owes_tests(&self, spec: &Spec, task: &Task) -> Result<bool> {
        let Some(parent) = &task.parent_id else { return Ok(task.kind == TaskKind::Test) };
        let siblings: Vec<&Task> =
            spec.tasks.iter().filter(|it| it.parent_id == task.parent_id).collect();
        let is_in_this_run =
            |it: &&&Task| it.id == task.id || self.run.completed_tasks.contains(&it.id);
        let has_test_task =
            siblings.iter().filter(is_in_this_run).any(|it| it.kind == TaskKind::Test);
        if !has_test_task || self.run.schedule(spec).after(&task.id).has_open_children(parent) {
            return Ok(false);
        }
        let ticks = run_files::ticks(&self.project().state, &self.run.location)?;
        let has_tests = |it: &&Task| {
            it.id != task.id && ticks.iter().any(|tick| tick.id == it.id && tick.added_tests)
        };
        Ok(!siblings.iter().any(has_tests))
    }

    pub(super) async fn review(
        &self,
        job: &Job,
        reference: &Reference,
        assessment: &Assessment,
        changes: &[Change],
    ) -> Result<Outcome> {
        let spec = self.spec_before_attempt(reference).await?;
        let task_prompt =
            TaskPrompt { spec: &spec, task: known_task(&spec, &job.task)?, half: job.half };
        let template = prompts::template(&self.project().checkout, Role::Review)?;
        let diff = self.diff(reference, changes).await?;
        let question =
            task_prompt.review(&template, &assessment.review_brief(), &job.report, &diff);
        let review = self.errand(job).consult(self.team, Role::Review, &question).await?;
        Ok(Outcome::Reviewed { review, user_spec_text: self.user_spec_text(reference).await? })
    }

    /// The diff for a decision: the files at issue first, in case it is cut.
    pub(super) async fn show(&self, reference: Reference, work: &Work) -> Result<Outcome> {
        let mut changes = work.changes.clone().unwrap_or_default();
        changes.sort_by_key(|change| {
            !work.approval.concerns.iter().any(|it| it.paths.contains(&change.path))
        });
        let diff = self.diff(&reference, &changes).await?;
        let judged = Some(self.project().workspace.snapshot().await?);
        Reference { judged, ..reference }.write(self.project())?;
        Ok(Outcome::Shown { diff })
    }

    pub(super) async fn recheck(&self, reference: &Reference) -> Result<Outcome> {
        let Some(judged) = &reference.judged else {
            return Ok(Outcome::Rechecked { is_unchanged: false });
        };
        let project = self.project();
        let is_beside_the_point = |Change { path, .. }: &Change| {
            path.starts_with(".kiro")
                || self.is_kept_by_us(path, reference)
                || project.record_files().contains(&path.as_path())
        };
        Ok(Outcome::Rechecked {
            is_unchanged: project.workspace.changes(judged).await?.iter().all(is_beside_the_point),
        })
    }

    async fn diff(&self, reference: &Reference, changes: &[Change]) -> Result<String> {
        let diffs = self.project().workspace.diffs(&reference.files, changes).await?;
        Ok(self.project().redactor.redact(&change::unified(&diffs, MAX_DIFF_BYTES)).into_owned())
    }

    /// An attempt is judged by the spec from before it began.
    async fn spec_before_attempt(&self, reference: &Reference) -> Result<Arc<Spec>> {
        ask(&self.team.parser, QUICK, |reply| {
            ParserMessage::Recall(reference.attempt.spec.clone(), reply)
        })
        .await
    }

    async fn user_spec_text(&self, reference: &Reference) -> Result<String> {
        ask(&self.team.parser, QUICK, |reply| {
            ParserMessage::UserText(reference.attempt.spec.clone(), reply)
        })
        .await
    }
}
