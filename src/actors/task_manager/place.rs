//! Puts a run on its branch, in the user's checkout or in a worktree.

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::adapters::blocking;
use crate::adapters::branches::SpecBranch;
use crate::adapters::git::Git;
use crate::adapters::spec_files::CarryRecord;
use crate::adapters::worktree::Worktree;
use crate::domain::branch::{Branch, BranchName, Head};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::managed::ManagedFiles;
use crate::domain::run::{Place, PlaceRequest, dirty_tree};
use crate::domain::spec::SpecLocation;
use crate::domain::text::counted;

/// The name of a run's own branch, given those that its spec is `known` to have run on.
pub(super) fn name_of(
    branch: &Branch,
    location: &SpecLocation,
    known: &[SpecBranch],
) -> BranchName {
    match (branch, known.first()) {
        (Branch::Named(name), _) => name.as_str().into(),
        (_, Some(last)) => last.name.clone(),
        (_, None) => BranchName::for_spec(&location.name),
    }
}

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
        if request.branch == Branch::Current {
            return self.stay(location, known).await;
        }
        let name = name_of(&request.branch, location, &known);
        let mut branch = self.describe_branch(location, name, known, &request, cancel).await?;
        let head = Head::Branch(branch.name.clone());
        let is_ours = branch.is_ours || branch.name == BranchName::for_spec(&location.name);
        if request.in_worktree {
            branch.worktree = Some(self.prepare_worktree(location, &branch, cancel).await?);
        } else if !request.is_settled {
            self.switch(location, &branch, request.needs_clean_tree, cancel).await?;
            branch.worktree = None;
        }
        if !request.is_settled && !request.has_open_work {
            self.follow_base(&branch, cancel).await?;
        }
        // Later edits wait for the preflight: an open attempt must be inspected without them.
        let lacks_spec = |it: &&Worktree| !it.dir().join(&location.tasks_file).exists();
        if let Some(worktree) = branch.worktree.as_ref().filter(lacks_spec) {
            self.carry_spec(location, worktree, Some(&branch.name)).await?;
        }
        self.set_current(location, Some(branch)).await?;
        let checkout = self.checkouts.of(location).await?;
        if !self.is_inspection_due(&head).await? {
            checkout.files.check_branch(Some(&head)).await?;
        }
        Ok(Place {
            head: Some(head),
            is_ours,
            worktree: checkout.worktree.map(|it| it.dir().path().to_owned()),
        })
    }

    /// Does some work with git in the user's checkout.
    pub(super) async fn with_git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Git) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let git = self.checkouts.main.files.git().cloned().ok_or_else(|| {
            let message = "--branch, --worktree, --pr and --sync need a git repository";
            Error::new(
                ErrorCode::Git,
                message,
                "Run `git init` and commit the project, or leave them out.",
            )
        })?;
        blocking(move || work(&git)).await
    }

    /// A crash may have cut a call short in which the agent had switched. Its job puts that back.
    pub(super) async fn is_inspection_due(&self, head: &Head) -> Result<bool> {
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
                .with_git(move |git| Ok(git.has_branch(&name)? && !git.is_merged(&name, "HEAD")?))
                .await
                .unwrap_or(false)
            {
                self.reporter.notice(&warning);
            }
        }
        self.set_current(location, None).await?;
        Ok(Place { head: self.checkouts.main.files.branch().await?, ..Place::default() })
    }

    async fn describe_branch(
        &self,
        location: &SpecLocation,
        name: BranchName,
        known: Vec<SpecBranch>,
        request: &PlaceRequest,
        cancel: &CancellationToken,
    ) -> Result<SpecBranch> {
        let (tasks_file, cancel) = (location.tasks_file.clone(), cancel.clone());
        let must_keep_worktree = request.in_worktree && request.has_open_work;
        self.with_git(move |git| {
            git.check_branch_name(&name)?;
            // The work under way goes along to the new branch, and so does a renamed one's worktree.
            let goes_along = |other: &&SpecBranch| {
                let Some(worktree) = other.worktree.as_ref().filter(|it| it.is_ready()) else {
                    return false;
                };
                let head = git.at(worktree.top()).current_head();
                must_keep_worktree && other.is_current
                    || head.is_ok_and(|head| head.branch() == Some(&name))
            };
            let exists = git.has_branch(&name)?;
            if let Some(other) = known.iter().find(goes_along).filter(|it| it.name != name) {
                let folder = other.worktree.as_ref().map(Worktree::top);
                folder.into_iter().try_for_each(|it| git.at(it).switch_to(&name, &cancel))?;
                return Ok(SpecBranch {
                    name,
                    is_ours: !exists,
                    is_current: true,
                    ..other.clone()
                });
            }
            let known = known.into_iter().find(|branch| branch.name == name);
            if let Some(known) = known.clone().filter(|_| exists) {
                return Ok(SpecBranch { is_current: true, ..known });
            }
            if known.is_none() && !exists {
                git.copy_remote_branch(&name)?;
            }
            Ok(SpecBranch {
                tasks_file,
                base: git.current_head()?.branch().filter(|it| **it != name).cloned(),
                is_ours: !git.has_branch(&name)?,
                name,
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

    /// A branch of ours that has been merged goes on from its base. Any other is the user's to move.
    async fn follow_base(&self, branch: &SpecBranch, cancel: &CancellationToken) -> Result<()> {
        let SpecBranch { tasks_file, name, base: Some(base), worktree, is_ours: true, .. } =
            branch.clone()
        else {
            return Ok(());
        };
        let (layout, cancel) = (self.state.layout().clone(), cancel.clone());
        let notice = self.with_git(move |git| {
            let dir = worktree.map_or_else(|| layout.main_checkout(), |it| it.dir());
            let git = git.at(dir.path());
            let behind = git.count_commits(&[&base.as_ref_name(), "--not", &name.as_ref_name()])?;
            if behind == 0 || git.current_head()?.branch() != Some(&name) {
                return Ok(None);
            }
            if git.is_merged(&name, &base.as_ref_name())? && git.catch_up(&base, &cancel).is_ok() {
                CarryRecord::forget_files(&layout, &tasks_file, &dir, |path| git.tracks(path))?;
                return Ok(Some(format!(
                    "{base} has all the work on {name}, which goes on from there"
                )));
            }
            Ok(Some(format!(
                "Warning: {name} lacks {} of {base}. To build on that, merge it in {}",
                counted(behind, "commit"),
                git.root.display()
            )))
        });
        notice.await?.iter().for_each(|notice| self.reporter.notice(notice));
        Ok(())
    }

    pub(super) async fn set_current(
        &self,
        location: &SpecLocation,
        branch: Option<SpecBranch>,
    ) -> Result<()> {
        let (branches, location) = (self.checkouts.branches.clone(), location.clone());
        blocking(move || branches.set_current(&location, branch)).await
    }
}
