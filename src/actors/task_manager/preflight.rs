//! Finds out what a run needs to know before it starts.

use std::path::PathBuf;

use super::executor::RunExecutor;
use crate::adapters::checkout::Checkout;
use crate::adapters::run_files::SuiteOutput;
use crate::adapters::{blocking, prompts, spec_files};
use crate::domain::agent::Role;
use crate::domain::error::Result;
use crate::domain::job::Reference;
use crate::domain::options::RunOptions;
use crate::domain::run::{Orphan, Preflight, RunOutcome, Tools};
use crate::domain::spec::{SpecLocation, SpecSource};

impl RunExecutor {
    pub(super) async fn preflight(
        &self,
        location: &SpecLocation,
        options: &RunOptions,
    ) -> Result<RunOutcome> {
        let checkout = self.checkouts.of(location).await?;
        if let Some(worktree) = &checkout.worktree {
            self.carry_spec(
                location,
                worktree,
                checkout.files.branch().await?.as_ref().and_then(|it| it.branch()),
            )
            .await?;
        }
        let spec = self.parser.load(location).await?;
        self.parser.begin_run(location).await?;
        let has_spec = |reference: &Reference| {
            let location = &reference.attempt.spec.location;
            self.checkouts
                .branches
                .dir_of(location)
                .is_ok_and(|dir| dir.join(&location.tasks_file).exists())
        };
        let orphan = |it: Reference| Orphan {
            key: it.key(),
            touched: it.touched,
            head: it.attempt.git.map(|git| git.head),
        };
        let with_tests = self.ticks(location).await?.into_iter().filter(|tick| tick.added_tests);
        Ok(RunOutcome::Checked(Box::new(Preflight {
            orphan: self.references.peek().await?.filter(has_spec).map(orphan),
            tools: self.tools(&checkout, &spec.source, options).await,
            tasks_with_tests: with_tests.map(|tick| tick.id).collect(),
        })))
    }

    async fn tools(
        &self,
        checkout: &Checkout,
        spec: &SpecSource,
        options: &RunOptions,
    ) -> Result<Tools> {
        let Checkout { dir, files, sandbox, .. } = checkout;
        let agent = self.agents.examine(options.agent, dir).await?;
        for role in Role::ALL {
            prompts::template(dir, role)?;
        }
        let mut tools = Tools {
            agent: agent.name,
            agent_reports_cost: agent.reports_cost,
            warnings: agent.warnings,
            has_git: files.has_git(),
            ..Tools::default()
        };
        if !options.no_commit && files.has_git() {
            files.check_identity().await?;
            let own = spec_files::all_files(dir, spec);
            tools.modified = self.modified_files(checkout).await?;
            tools.spec_files = files.untracked(own.iter().cloned().collect()).await?;
            // In a worktree, changes to the spec are the user's edits that were carried over.
            let is_carried = |path: &mut PathBuf| {
                let is_in_folder = spec.location.folder().is_some_and(|it| path.starts_with(it));
                checkout.worktree.is_some() && (own.contains(path) || is_in_folder)
            };
            tools.spec_files.extend(tools.modified.extract_if(.., is_carried));
        }
        let launcher = self.agents.launcher.with_variables(checkout.variables.clone());
        tools.warnings.extend(sandbox.probe(&launcher).await?.warnings);
        if options.pr {
            tools.warnings.extend(self.check_forge(&spec.location).await?);
        }
        Ok(tools)
    }

    /// The tracked files with uncommitted changes, but for those that the suite has rewritten.
    pub(super) async fn modified_files(&self, checkout: &Checkout) -> Result<Vec<PathBuf>> {
        let (mut modified, state) = (checkout.files.modified_tracked().await?, self.state.clone());
        let output = blocking(move || SuiteOutput::read(&state)).await?;
        modified.retain(|path| !output.contains(&checkout.join(path)));
        Ok(modified)
    }
}
