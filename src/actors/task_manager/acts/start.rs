//! The two ends of a stretch of work: checking that it can start, and leaving things tidy.

use serde_json::json;

use super::{Performer, Reference};
use crate::actors::guard::ReadOnlyGuard;
use crate::actors::parser::{self, ParserMessage};
use crate::actors::team::{QUICK, ask};
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::prompts;
use crate::adapters::state_dir::Stored;
use crate::adapters::webhooks::{Delivery, Target};
use crate::domain::agent::Role;
use crate::domain::diagnostic::Level;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::{Halt, Motion, Orphan, Outcome, Stage};
use crate::domain::spec::Spec;
use crate::domain::status::Status;
use crate::domain::text::{counted, listed};

impl Performer<'_> {
    /// Changes nothing of the user's until every check has passed.
    pub(super) async fn start(&self) -> Result<Outcome> {
        let project = self.project();
        project.state.accept_foreign_changes();
        ReadOnlyGuard::relieve_leftover(self.team).await?;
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

        let resumed = self.run.job.as_ref().filter(|job| {
            job.has_reference && !matches!(job.stage, Stage::Waiting { .. } | Stage::Blocked(_))
        });
        if let Some(job) = resumed {
            self.mark_in_progress(&job.task).await?;
        }
        Ok(Outcome::Done)
    }

    /// The task that a run whose state is lost had under way.
    fn orphan(&self, spec: &Spec) -> Result<Option<Orphan>> {
        if self.run.job.is_some() {
            return Ok(None);
        }
        let Stored::Found(reference) = Reference::peek(self.project())? else { return Ok(None) };
        let Reference { task, half, touched, attempt, .. } = reference;
        let is_ours = attempt.spec.location == self.run.location && spec.task(&task).is_some();
        Ok(is_ours.then_some(Orphan { task, half, touched }))
    }

    async fn check_tools(&self, spec: &Spec) -> Result<()> {
        let (project, options) = (self.project(), &self.run.options);
        let agent = project.agent(options.agent)?;
        for role in Role::ALL {
            prompts::template(&project.layout, role)?;
        }
        if self.commits() {
            project.workspace.check_identity().await?;
            if !self.run.has_begun && !options.allow_dirty {
                self.check_tree_is_clean(spec).await?;
            }
        }
        let sandbox = project.sandbox.probe(&project.launcher).await?;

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
        let has_changed_nothing = !self.run.has_begun && matches!(halt, Halt::Failed(_));
        let cleared = match has_changed_nothing {
            true => Ok(()),
            false => parser::clear_markers(self.team, &self.run.location).await,
        };
        if let Some(job) = &self.run.job {
            self.write_records(job).await;
        }
        let _ = self.team.test_runner.send(TestRunnerMessage::EndRun);
        if halt.is_an_end(self.pace) && self.project().webhooks.is_set(Target::Callback) {
            let mut parked = self.run.clone();
            parked.motion = Motion::Halted(halt.clone());
            let status = Status::of_run(&parked, &self.spec().await.unwrap_or_default());
            self.team
                .deliver(Delivery {
                    id: self.run.key(),
                    target: Target::Callback,
                    body: json!(status),
                })
                .await;
        }
        // A spec that is gone or unreadable has no markers to clear, and the next start says so.
        cleared.err().filter(|error| error.code == ErrorCode::Io).map_or(Ok(Outcome::Done), Err)
    }
}
