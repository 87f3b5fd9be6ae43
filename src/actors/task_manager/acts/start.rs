//! The two ends of a stretch of work: checking that it can start, and leaving things tidy.

use serde_json::json;

use super::{Performer, Reference};
use crate::actors::guard::ReadOnlyGuard;
use crate::actors::parser::ParserMessage;
use crate::actors::team::{QUICK, ask};
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::prompts;
use crate::adapters::state_dir::Stored;
use crate::adapters::webhooks::{Delivery, WebhookKind};
use crate::domain::agent::Role;
use crate::domain::diagnostic::Level;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::{Halt, Job, Motion, Orphan, Outcome, Stage};
use crate::domain::spec::Spec;
use crate::domain::status::Status;
use crate::domain::text::{counted, listed};

impl Performer<'_> {
    /// Changes nothing of the user's until every check has passed.
    pub(super) async fn start(&self) -> Result<Outcome> {
        let project = self.project();
        project.state.accept_foreign_changes();
        let spec = self.spec().await?;
        spec.runnable()?;
        if let Some(orphan) = self.orphan(&spec)? {
            return Ok(Outcome::Orphaned(orphan));
        }
        if self.run.job.is_some() || self.run.schedule(&spec).next().is_some() {
            self.check_tools(&spec).await?;
        }
        ask(&self.team.parser, QUICK, |reply| {
            ParserMessage::BeginRun(self.run.location.clone(), reply)
        })
        .await?;

        if let Some(job) = &self.run.job {
            self.credit_the_person(job).await?;
        }
        let resumed = self.run.job.as_ref().filter(|job| {
            job.has_reference && !matches!(job.stage, Stage::Waiting { .. } | Stage::Blocked(_))
        });
        if let Some(job) = resumed {
            self.mark_in_progress(&job.task).await?;
        }
        Ok(Outcome::Done)
    }

    /// From here until the run goes on, whatever changes is a person's doing.
    async fn note_the_rest(&self, job: &Job) -> Result<()> {
        let Some(reference) = self.peek_reference(job)?.filter(|it| it.at_rest.is_none()) else {
            return Ok(());
        };
        let at_rest = Some(self.project().workspace.snapshot().await?);
        Reference { at_rest, ..reference }.write(self.project())
    }

    /// Keeps what a person changed during the rest out of the task's commit, and the tests that
    /// they changed out of what it is judged against.
    async fn credit_the_person(&self, job: &Job) -> Result<()> {
        let Some(mut reference) = self.peek_reference(job)? else { return Ok(()) };
        let Some(at_rest) = reference.at_rest.take() else { return Ok(()) };
        let changes = self.project().workspace.changes(&at_rest).await.unwrap_or_default();
        for path in
            changes.into_iter().map(|change| change.path).filter(|path| !job.touched.contains(path))
        {
            reference.tests.forget(&path);
            reference.persons.insert(path);
        }
        reference.write(self.project())
    }

    fn peek_reference(&self, job: &Job) -> Result<Option<Reference>> {
        Ok(match Reference::peek(self.project())? {
            Stored::Found(reference) if reference.is_for(self.run, job) => Some(reference),
            _ => None,
        })
    }

    /// The task that a run whose state is lost had under way.
    fn orphan(&self, spec: &Spec) -> Result<Option<Orphan>> {
        if self.run.job.is_some() {
            return Ok(None);
        }
        let Stored::Found(reference) = Reference::peek(self.project())? else { return Ok(None) };
        let Reference { task, half, touched, attempt, .. } = reference;
        let location = attempt.spec.location;
        if location != self.run.location
            && self.project().checkout.join(&location.tasks_file).exists()
        {
            let message =
                format!("task {task} of {} is under way, with its work in the tree", location.name);
            return Err(Error::conflict(message, format!("Run {} first.", location.name)));
        }
        let is_ours = location == self.run.location && spec.task(&task).is_some();
        Ok(is_ours.then_some(Orphan { task, half, touched }))
    }

    async fn check_tools(&self, spec: &Spec) -> Result<()> {
        let (project, options) = (self.project(), &self.run.options);
        let agent = project.agent(options.agent)?;
        for role in Role::ALL {
            prompts::template(&project.checkout, role)?;
        }
        if self.commits() {
            project.workspace.check_identity().await?;
            if !self.run.has_begun && !options.allow_dirty {
                self.check_tree_is_clean(spec).await?;
            }
        }
        let sandbox = project.sandbox.probe(&project.launcher).await?;

        if self.run.is_introduced {
            return Ok(());
        }
        let mut notices = vec![format!("Agent: {}", agent.name())];
        notices.extend(sandbox.warnings);
        if project.settings.budget.max_cost_usd.is_some() && !agent.reports_cost() {
            notices.push(format!("Warning: {} reports no cost, so budget.max_cost_usd has no effect; use max_tokens or max_time", agent.name()));
        }
        if !project.workspace.has_git() {
            notices.push("This is no git repository, so nothing is committed".to_owned());
        }
        let warnings =
            spec.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Level::Warning);
        let warnings: Vec<_> = warnings
            .map(|it| format!("Warning: {}:{}: {}", it.file.display(), it.line, it.message))
            .collect();
        notices.extend(warnings.iter().take(5).cloned());
        if warnings.len() > 5 {
            notices
                .push(format!("`specorch check` shows all {}", counted(warnings.len(), "warning")));
        }
        notices.iter().for_each(|notice| self.team.reporter.notice(notice));
        Ok(())
    }

    async fn check_tree_is_clean(&self, spec: &Spec) -> Result<()> {
        let project = self.project();
        let mut modified = project.workspace.modified_tracked().await?;
        modified.retain(|path| {
            let is_ours = project.record_files().contains(&path.as_path())
                || *path == project.settings.gate.registry;
            !path.starts_with(".kiro")
                && !is_ours
                && spec.source.files().all(|file| file.path != *path)
        });
        if modified.is_empty() {
            return Ok(());
        }
        let message = format!(
            "tracked files have uncommitted changes: {}",
            listed(modified.iter().map(|path| path.display()), 10)
        );
        Err(Error::new(
            ErrorCode::DirtyTree,
            message,
            "Commit them, or run with --allow-dirty or --no-commit.",
        ))
    }

    pub(super) async fn park(&self) -> Result<Outcome> {
        let Motion::Parking(halt) = &self.run.motion else { return Ok(Outcome::Done) };
        ReadOnlyGuard::relieve_leftover(self.team).await?;
        let has_changed_nothing = !self.run.has_begun && matches!(halt, Halt::Failed(_));
        let cleared = match has_changed_nothing {
            true => Ok(()),
            false => self.clear_markers_if_any().await,
        };
        if let Some(job) = &self.run.job {
            self.write_records(job).await;
            if let Err(error) = self.note_the_rest(job).await {
                tracing::warn!(%error, "what a person changes now will count as the task's");
            }
        }
        let _ = self.team.test_runner.send(TestRunnerMessage::EndRun);
        if halt.is_an_end(self.pace) && self.project().webhooks.is_set(WebhookKind::Callback) {
            let mut parked = self.run.clone();
            parked.motion = Motion::Halted(halt.clone());
            let status = Status::of_run(&parked, &self.spec().await.unwrap_or_default());
            self.team
                .deliver(Delivery {
                    id: self.run.key(),
                    target: WebhookKind::Callback,
                    body: json!(status),
                })
                .await;
        }
        cleared.map(|()| Outcome::Done)
    }
}
