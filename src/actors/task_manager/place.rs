//! Puts a run on its branch, in the user's checkout or in a worktree.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::adapters::blocking;
use crate::adapters::branches::SpecBranch;
use crate::adapters::git::Git;
use crate::adapters::spec_files::{self, Carry};
use crate::adapters::worktree::{Worktree, WorktreeSetup};
use crate::domain::branch::{Branch, BranchName, Head};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::managed::ManagedFiles;
use crate::domain::run::{Place, PlaceRequest, dirty_tree};
use crate::domain::spec::SpecLocation;

impl RunExecutor {
    pub(super) async fn place(
        &self,
        location: &SpecLocation,
        request: PlaceRequest,
        cancel: &CancellationToken,
    ) -> Result<Place> {
        let state = self.state.clone();
        blocking(move || {
            state.accept_foreign_changes();
            Ok(())
        })
        .await?;
        let known = self.checkouts.branches.of(location)?;
        let name = match &request.branch {
            Branch::Current => return self.stay(location, known).await,
            Branch::Own => known
                .first()
                .map_or_else(|| BranchName::for_spec(&location.name), |it| it.name.clone()),
            Branch::Named(name) => name.as_str().into(),
        };
        let mut branch = self.describe_branch(location, name, known).await?;
        let head = Head::Branch(branch.name.clone());
        if request.in_worktree {
            branch.worktree = Some(self.prepare_worktree(location, &branch, cancel).await?);
        } else if !request.is_settled {
            self.switch(location, &branch, request.needs_clean_tree, cancel).await?;
            branch.worktree = None;
        }
        self.set_current(location, Some(branch)).await?;
        let checkout = self.checkouts.of(location).await?;
        if !self.is_inspection_due(&head).await? {
            checkout.files.check_branch(Some(&head)).await?;
        }
        Ok(Place {
            head: Some(head),
            worktree: checkout.worktree.map(|it| it.dir().path().to_owned()),
        })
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
            Carry { location: location.clone(), worktree: worktree.clone(), common: common.await? };
        self.parser.carry(&carry).await?.iter().for_each(|notice| self.reporter.notice(notice));
        Ok(())
    }

    /// Does some work with git in the user's checkout.
    pub(super) async fn with_git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Git) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let git = self.checkouts.main.files.git().cloned().ok_or_else(|| {
            let message = "--branch, --worktree and --pr need a git repository";
            Error::new(
                ErrorCode::Git,
                message,
                "Run `git init` and commit the project, or leave them out.",
            )
        })?;
        blocking(move || work(&git)).await
    }

    /// A crash may have cut a call short in which the agent had switched. Its job puts that back.
    async fn is_inspection_due(&self, head: &Head) -> Result<bool> {
        let reference = self.references.peek().await?.filter(|it| it.at_halt.is_none());
        Ok(reference.and_then(|it| it.attempt.git).is_some_and(|git| git.head == *head))
    }

    async fn stay(&self, location: &SpecLocation, known: Vec<SpecBranch>) -> Result<Place> {
        if let Some(SpecBranch { name, worktree, .. }) = known.into_iter().find(|it| it.is_current)
        {
            let option = if worktree.is_some() { "--worktree" } else { "--branch" };
            let warning = format!(
                "Warning: this checkout lacks the work on {name}; `specorch run {option}` goes on there"
            );
            if self
                .with_git(move |git| Ok(git.has_branch(&name)? && !git.has_merged(&name)?))
                .await
                .unwrap_or(false)
            {
                self.reporter.notice(&warning);
            }
        }
        self.set_current(location, None).await?;
        Ok(Place { head: self.checkouts.main.files.branch().await?, worktree: None })
    }

    async fn describe_branch(
        &self,
        location: &SpecLocation,
        name: BranchName,
        known: Vec<SpecBranch>,
    ) -> Result<SpecBranch> {
        let tasks_file = location.tasks_file.clone();
        self.with_git(move |git| {
            git.check_branch_name(&name)?;
            let known = known.into_iter().find(|branch| branch.name == name);
            let base = match known.as_ref().filter(|_| git.has_branch(&name).unwrap_or(true)) {
                Some(known) => known.base.clone(),
                None => git.current_head()?.branch().filter(|it| **it != name).cloned(),
            };
            Ok(SpecBranch {
                tasks_file,
                name,
                base,
                worktree: known.and_then(|it| it.worktree),
                is_current: true,
            })
        })
        .await
    }

    async fn switch(
        &self,
        location: &SpecLocation,
        branch: &SpecBranch,
        needs_clean_tree: bool,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let (main, name) = (&self.checkouts.main, branch.name.clone());
        if let Some(worktree) = branch.worktree.as_ref().filter(|it| it.is_ready()) {
            let message =
                format!("{name} is checked out in the worktree {}", worktree.top().display());
            return Err(Error::new(
                ErrorCode::Git,
                message,
                "Go on there with --worktree, or remove it with `specorch clean`.",
            ));
        }
        if main.files.branch().await?.as_ref().and_then(Head::branch) == Some(&name) {
            return Ok(());
        }
        if needs_clean_tree {
            let managed =
                ManagedFiles::new(&self.settings, &self.parser.load(location).await?.source);
            let mut modified = self.modified_files(main).await?;
            modified.retain(|path| !managed.contains(path));
            if !modified.is_empty() {
                return Err(dirty_tree(&modified));
            }
        }
        let (cancel, deleted) = (cancel.clone(), branch.worktree.clone());
        self.with_git(move |git| {
            deleted.filter(|it| !it.top().exists()).map_or(Ok(()), |it| it.remove(git))?;
            git.switch_to(&name, &cancel)
        })
        .await
    }

    async fn prepare_worktree(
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
            return Err(Error::new(
                ErrorCode::InvalidRequest,
                message,
                "Move the spec into the project, or use --branch.",
            ));
        }
        let (name, known) = (branch.name.clone(), branch.worktree.clone());
        let worktree = self.with_git(move |git| {
            check_can_add(git, &name)?;
            known.filter(Worktree::is_ready).map_or_else(|| Worktree::for_branch(git, &name), Ok)
        });
        let worktree = worktree.await?;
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
        // Later edits wait for the preflight: an open attempt must be inspected without them.
        if !worktree.dir().join(&location.tasks_file).exists() {
            self.carry_spec(location, &worktree, Some(&branch.name)).await?;
        }
        Ok(worktree)
    }

    async fn set_current(&self, location: &SpecLocation, branch: Option<SpecBranch>) -> Result<()> {
        let (branches, location) = (self.checkouts.branches.clone(), location.clone());
        blocking(move || branches.set_current(&location, branch)).await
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
