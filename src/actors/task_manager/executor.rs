//! Performs a run's own effects, and reports what it saw.

use tokio_util::sync::CancellationToken;

use crate::actors::guard::ChangeGuard;
use crate::actors::parser::Parser;
use crate::actors::recorder::Recorder;
use crate::actors::reporter::Reporter;
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::agents::AgentSource;
use crate::adapters::checkout::Checkout;
use crate::adapters::run_files::{self, References};
use crate::adapters::state_dir::StateDir;
use crate::adapters::webhooks::{Delivery, WebhookKind};
use crate::adapters::{blocking, prompts};
use crate::domain::agent::Role;
use crate::domain::error::{Error, Result};
use crate::domain::job::ReferenceKey;
use crate::domain::options::RunOptions;
use crate::domain::report::EvidenceRecord;
use crate::domain::run::{Finalization, Orphan, Preflight, RunEffect, RunOutcome, Tools};
use crate::domain::spec::SpecLocation;
use crate::supervision::Handle;

#[derive(Clone)]
pub struct RunExecutor {
    /// Where candidates land.
    pub checkout: Checkout,
    pub state: StateDir,
    pub references: References,
    pub agents: AgentSource,
    pub parser: Parser,
    pub test_runner: Handle<TestRunnerMessage>,
    pub guard: ChangeGuard,
    pub recorder: Recorder,
    pub reporter: Reporter,
}

impl RunExecutor {
    pub(super) async fn perform(
        &self,
        effect: RunEffect,
        location: &SpecLocation,
        cancel: &CancellationToken,
    ) -> Result<RunOutcome> {
        match effect {
            RunEffect::Preflight(options) => self.preflight(location, &options).await,
            RunEffect::LoadSpec => self.parser.load(location).await.map(|_| RunOutcome::Done),
            RunEffect::Land(landing) => {
                let outcome = self.land(&landing, location, cancel).await;
                // Git's hooks are the project's code, and an attempt may have written them.
                self.reporter.undone(self.guard.restore_state().await?);
                outcome
            }
            RunEffect::Finalize(finalization) => self.finalize(*finalization, location).await,
            RunEffect::AdvanceJob(job) => {
                Err(Error::internal(format!("job {} has an actor", job.id)))
            }
        }
    }

    async fn preflight(&self, location: &SpecLocation, options: &RunOptions) -> Result<RunOutcome> {
        let state = self.state.clone();
        blocking(move || {
            state.accept_foreign_changes();
            Ok(())
        })
        .await?;
        self.parser.load(location).await?;
        self.parser.begin_run(location).await?;
        let orphan =
            self.references.peek().await?.map(|it| Orphan { key: it.key(), touched: it.touched });
        let with_tests = self.ticks(location).await?.into_iter().filter(|tick| tick.added_tests);
        Ok(RunOutcome::Checked(Box::new(Preflight {
            orphan: orphan.filter(|it| self.checkout.join(&it.key.location.tasks_file).exists()),
            tools: self.tools(options).await,
            tasks_with_tests: with_tests.map(|tick| tick.id).collect(),
        })))
    }

    async fn tools(&self, options: &RunOptions) -> Result<Tools> {
        let Checkout { dir, files, sandbox, .. } = &self.checkout;
        let agent = self.agents.select(options.agent, dir)?;
        for role in Role::ALL {
            prompts::template(dir, role)?;
        }
        let mut modified = Vec::new();
        if !options.no_commit {
            files.check_identity().await?;
            modified = files.modified_tracked().await?;
        }
        Ok(Tools {
            agent: agent.name().to_owned(),
            agent_reports_cost: agent.reports_cost(),
            has_git: files.has_git(),
            modified,
            sandbox_warnings: sandbox.probe(&self.agents.launcher).await?.warnings,
        })
    }

    pub(super) async fn ticks(&self, location: &SpecLocation) -> Result<Vec<EvidenceRecord>> {
        let (state, location) = (self.state.clone(), location.clone());
        blocking(move || run_files::ticks(&state, &location)).await
    }

    async fn finalize(
        &self,
        finalization: Finalization,
        location: &SpecLocation,
    ) -> Result<RunOutcome> {
        let Finalization { clears_markers, open_jobs, callback } = finalization;
        self.reporter.undone(self.guard.recover_read_only().await?);
        let cleared =
            if clears_markers { self.parser.clear_markers(location).await } else { Ok(()) };
        for (key, records) in &open_jobs {
            self.recorder.write(records).await;
            if let Err(error) = self.note_halt(key).await {
                tracing::warn!(%error, "what a person changes now will count as the task's");
            }
        }
        let _ = self.test_runner.send(TestRunnerMessage::EndRun(self.checkout.clone()));
        if let Some((key, status)) = callback {
            let (id, body) = (key.to_string(), serde_json::json!(status));
            self.recorder.deliver(Delivery { id, target: WebhookKind::Callback, body }).await;
        }
        cleared.map(|()| RunOutcome::Done)
    }

    async fn note_halt(&self, key: &ReferenceKey) -> Result<()> {
        let reference = self.references.peek_for(key).await?;
        let Some(mut reference) = reference.filter(|it| it.at_halt.is_none()) else {
            return Ok(());
        };
        reference.at_halt = Some(self.checkout.files.snapshot().await?);
        self.references.write(reference).await
    }
}
