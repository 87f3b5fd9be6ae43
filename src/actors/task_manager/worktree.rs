//! Makes a run's worktree ready, with the user's spec in it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::adapters::branches::SpecBranch;
use crate::adapters::git::Git;
use crate::adapters::spec_files::{self, Carry, CarryRecord};
use crate::adapters::worktree::{Worktree, WorktreeSetup};
use crate::domain::branch::BranchName;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::spec::SpecLocation;

impl RunExecutor {
    pub(super) async fn prepare_worktree(
        &self,
        location: &SpecLocation,
        branch: &SpecBranch,
        cancel: &CancellationToken,
    ) -> Result<Worktree> {
        if location.tasks_file.is_absolute() {
            let message = format!(
                "{} is outside the project, so no worktree can hold it",
                location.tasks_file.display()
            );
            let hint = "Move the spec into the project, or use --branch.";
            return Err(Error::new(ErrorCode::InvalidRequest, message, hint));
        }
        let worktree = self.choose_worktree(branch).await?;
        if !worktree.is_ready() {
            self.checkouts.close_worktree().await;
            self.reporter.notice(&format!("Making a worktree for {}", branch.name));
        }
        let (new, name, settings, cancel) =
            (worktree.clone(), branch.name.clone(), Arc::clone(&self.settings), cancel.clone());
        self.with_git(move |git| {
            WorktreeSetup { worktree: &new, git, settings: &settings, cancel: &cancel }
                .prepare(&name)
        })
        .await?;
        Ok(worktree)
    }

    /// Brings the user's spec, as it is now, into the worktree of `branch`.
    pub(super) async fn carry_spec(
        &self,
        location: &SpecLocation,
        worktree: &Worktree,
        branch: Option<&BranchName>,
    ) -> Result<()> {
        let (at, branch, user) =
            (location.clone(), branch.cloned(), self.checkouts.main.dir.clone());
        let common =
            self.with_git(move |git| match spec_files::read(&user, &at).ok().zip(branch) {
                Some((spec, branch)) => {
                    git.common_texts(&branch, spec_files::all_files(&user, &spec.source))
                }
                None => Ok(Default::default()),
            });
        let carry =
            Carry { location: location.clone(), worktree: worktree.dir(), common: common.await? };
        self.parser.carry(&carry).await?.iter().for_each(|notice| self.reporter.notice(notice));
        Ok(())
    }

    async fn choose_worktree(&self, branch: &SpecBranch) -> Result<Worktree> {
        let SpecBranch { tasks_file, name, worktree: known, .. } = branch.clone();
        let (layout, branches) = (self.state.layout().clone(), self.checkouts.branches.clone());
        self.with_git(move |git| {
            check_can_add(git, &name)?;
            let worktree = match known.filter(Worktree::is_ready) {
                Some(known) => known.reconnected(git)?,
                None => Worktree::for_branch(git, &name, &branches.worktrees_not_of(&name)?)?,
            };
            let has_its_spec = worktree.is_ready()
                || git.has_branch(&name)?
                    && CarryRecord::is_kept(&layout, &tasks_file, &worktree.dir())?;
            if !has_its_spec {
                CarryRecord::forget(&layout, &tasks_file)?;
            }
            Ok(worktree)
        })
        .await
    }
}

fn check_can_add(git: &Git, branch: &BranchName) -> Result<()> {
    let (message, hint) = if git.current_head()?.branch() == Some(branch) {
        (
            format!("{branch} is checked out here, so no worktree can have it"),
            "Switch to another branch, or name another with --branch=NAME.",
        )
    } else if git.commit_of("HEAD")?.is_none() {
        (
            "the repository has no commit for a worktree to start from".to_owned(),
            "Commit the project, then run again.",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorCode::Git, message, hint))
}
