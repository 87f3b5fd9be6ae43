//! Which branch and which checkout a run works in.

use std::path::PathBuf;

use super::Run;
use super::machine::RunTransition;
use crate::domain::branch::{Branch, BranchName, Head};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::options::RunOptions;

/// Where a run asks to work.
#[derive(Debug, Clone, PartialEq)]
pub struct PlaceRequest {
    pub branch: Branch,
    pub in_worktree: bool,
    /// The run is on its branch already. If the checkout is not, a person has switched it.
    pub is_settled: bool,
    /// A task is under way, with its work in the checkout.
    pub has_open_work: bool,
    /// Uncommitted changes would stop the run, so no branch is switched to for it.
    pub needs_clean_tree: bool,
}

/// Where a run works.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Place {
    /// `None` without git.
    pub head: Option<Head>,
    pub worktree: Option<PathBuf>,
    /// Whether the branch is one of ours, and not one that the user has named.
    pub is_ours: bool,
}

impl Run {
    pub(super) fn place_request(&self) -> PlaceRequest {
        let RunOptions { branch, worktree, allow_dirty, no_commit, .. } = &self.options;
        let own = self.own_branch();
        let named = own.map(|name| Branch::Named(name.to_string())).unwrap_or_default();
        let branch = branch.clone().or(&named);
        PlaceRequest {
            is_settled: own.is_some() && branch == named,
            branch,
            in_worktree: *worktree,
            has_open_work: self.jobs.iter().any(|job| job.has_reference),
            needs_clean_tree: !(self.has_begun || *allow_dirty || *no_commit),
        }
    }

    /// The branch that the run was asked to use, once it is on it.
    pub fn own_branch(&self) -> Option<&BranchName> {
        self.head.as_ref()?.branch().filter(|_| self.is_on_own_branch)
    }

    /// `options`, with the place that earlier starts have asked for.
    pub(super) fn keeping_place(&self, options: RunOptions) -> Result<RunOptions> {
        let (branch, earlier) = (options.branch.clone().or(&self.options.branch), &self.options);
        let (worktree, pr) = (options.worktree || earlier.worktree, options.pr || earlier.pr);
        let sync = options.sync.clone().or_else(|| earlier.sync.clone());
        if (options.no_commit || earlier.no_commit) && (worktree || pr || sync.is_some()) {
            let message = "--worktree, --overnight, --pr and --sync deliver their work as commits";
            let hint = "Leave out --no-commit, or finish the run that has it first.";
            return Err(Error::new(ErrorCode::InvalidRequest, message, hint));
        }
        let is_other_checkout = worktree && self.worktree.is_none();
        if let Some(job) = self.jobs.iter().find(|job| job.has_reference && is_other_checkout) {
            let message =
                format!("task {} is in progress, with its work in another checkout", job.task);
            let hint = "Run with the options that it had to finish it, or skip it first.";
            return Err(Error::conflict(message, hint));
        }
        Ok(RunOptions { branch, worktree, pr, sync, ..options })
    }
}

impl RunTransition<'_> {
    pub fn on_placed(&mut self, Place { head, worktree, is_ours }: Place) {
        let run = &mut self.run;
        run.is_on_own_branch = run.options.branch != Branch::Current;
        if run.is_on_own_branch || run.head.is_none() {
            run.head = head;
        }
        (run.worktree, run.is_branch_ours, run.is_placed) = (worktree, is_ours, true);
    }
}
