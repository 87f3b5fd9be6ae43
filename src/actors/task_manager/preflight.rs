//! Finds out what a run needs to know before it starts.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::adapters::checkout::Checkout;
use crate::adapters::disk_space;
use crate::adapters::git::HookTrial;
use crate::adapters::run_files::SuiteOutput;
use crate::adapters::{blocking, prompts, spec_files};
use crate::domain::agent::Role;
use crate::domain::error::ErrorCode;
use crate::domain::error::Result;
use crate::domain::id::JobId;
use crate::domain::job::Reference;
use crate::domain::options::RunOptions;
use crate::domain::report::{EvidenceRecord, done_on_branch, follow_tasks};
use crate::domain::run::{Commit, HookCheck, Messages, PreflightRequest};
use crate::domain::run::{Orphan, Preflight, RunOutcome, Tools};
use crate::domain::schedule::Schedule;
use crate::domain::spec::Spec;
use crate::domain::spec::{SpecLocation, SpecSource};

impl RunExecutor {
    pub(super) async fn preflight(
        &self,
        location: &SpecLocation,
        request: &PreflightRequest,
        cancel: &CancellationToken,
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
        self.parser.begin_run(location).await?;
        let spec = self.follow_branch(&checkout, location).await?;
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
        let mut records = follow_tasks(&spec, &self.ticks(location).await?);
        records.retain(|record| !record.is_undone);
        let with_tests = records.iter().filter(|tick| tick.added_tests);
        let tools = async {
            let mut tools = self.tools(&checkout, &spec.source, &request.options).await?;
            let mut warnings = self.look_around(&checkout, location)?;
            match self.try_hooks(&checkout, &spec, request, cancel).await {
                Ok(warning) => warnings.extend(warning),
                Err(error) if error.code == ErrorCode::Stopped => return Err(error),
                Err(refusal) => tools.hook_refusal = Some(refusal),
            }
            tools.warnings.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
            Ok(tools)
        };
        Ok(RunOutcome::Checked(Box::new(Preflight {
            orphan: self.references.peek().await?.filter(has_spec).map(orphan),
            tools: tools.await,
            tasks_with_tests: with_tests.map(|tick| tick.id.clone()).collect(),
            earlier: records.iter().map(Into::into).collect(),
            held: held_on_branch(&checkout, &records).await?,
        })))
    }

    /// The spec. A task with no mark in it does not come and go with a branch as a box does, so
    /// what we keep of those is first made to agree with the branch's commits.
    async fn follow_branch(
        &self,
        checkout: &Checkout,
        location: &SpecLocation,
    ) -> Result<Arc<Spec>> {
        let spec = self.parser.load(location).await?;
        let git = checkout.files.git().cloned().filter(|_| spec.unmarked_tasks().next().is_some());
        let Some(git) = git else { return Ok(spec) };
        let (commits, stored) =
            (blocking(move || git.own_commits()).await?, self.ticks(location).await?);
        self.parser.keep(location, &done_on_branch(&spec, &commits, &stored)).await?;
        self.parser.load(location).await
    }

    async fn tools(
        &self,
        checkout: &Checkout,
        spec: &SpecSource,
        options: &RunOptions,
    ) -> Result<Tools> {
        let Checkout { dir, files, sandbox, .. } = checkout;
        let agent = self.agent.agents.examine(options.agent, dir).await?;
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
        let launcher = self.agent.agents.launcher.with_variables(checkout.variables.clone());
        tools.warnings.extend(sandbox.probe(&launcher).await?.warnings);
        if options.pr {
            tools.warnings.extend(self.check_forge(&spec.location).await?);
        }
        Ok(tools)
    }

    /// Fails on a full disk, and gives the warnings about what may go wrong later.
    fn look_around(&self, checkout: &Checkout, location: &SpecLocation) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for folder in [checkout.path(), self.state.layout().project_dir()] {
            warnings.extend(disk_space::check(folder)?.filter(|_| warnings.is_empty()));
        }
        let unusable = self.notifier.channels().filter_map(|it| self.notifier.check(it).err());
        warnings.extend(unusable.map(|error| error.message));
        warnings.extend(spec_files::unapproved(&checkout.dir, location));
        Ok(warnings)
    }

    /// Meets now the refusal that would otherwise come with the first commit, or gives a warning.
    async fn try_hooks(
        &self,
        checkout: &Checkout,
        spec: &Spec,
        request: &PreflightRequest,
        cancel: &CancellationToken,
    ) -> Result<Option<String>> {
        let (hooks, cancel) = (request.hooks, cancel.clone());
        let Some(git) = checkout.files.git().cloned().filter(|_| hooks != HookCheck::None) else {
            return Ok(None);
        };
        let first = Schedule::new(spec, request.options.selection()).next();
        let message =
            Messages { settings: &self.settings.git, spec: &spec.feature_name }.sample(first);
        let tried = blocking(move || {
            if !git.has_commit_hooks()? {
                return Ok(None);
            }
            let trial = HookTrial::new(&git, &cancel)?;
            trial.check_message(&message)?;
            if hooks == HookCheck::All { trial.check_pre_commit() } else { Ok(None) }
        });
        tried.await
    }

    /// The tracked files with uncommitted changes, but for those that the suite has rewritten.
    pub(super) async fn modified_files(&self, checkout: &Checkout) -> Result<Vec<PathBuf>> {
        let (mut modified, state) = (checkout.files.modified_tracked().await?, self.state.clone());
        let output = blocking(move || SuiteOutput::read(&state)).await?;
        modified.retain(|path| !output.contains(&checkout.join(path)));
        Ok(modified)
    }
}

/// The records that wait for a yes, and whose commits are on the branch and not undone.
async fn held_on_branch(
    checkout: &Checkout,
    records: &[EvidenceRecord],
) -> Result<Vec<EvidenceRecord>> {
    let (files, mut held) = (&checkout.files, Vec::new());
    for record in records.iter().filter(|it| it.held_for.is_some() && files.has_git()) {
        let key = record.job.as_ref().map(JobId::commit_key);
        if let Some(commit) = files.find_on_branch(record.commit.clone(), key).await?
            && files.find_on_branch(None, Some(Commit::undo_key(&commit))).await?.is_none()
        {
            held.push(record.clone());
        }
    }
    Ok(held)
}
