//! Pushes a run's branch, and shows its report in a pull request.

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::adapters::blocking;
use crate::adapters::branches::SpecBranch;
use crate::adapters::forge::Forge;
use crate::adapters::reports::{ProjectRecords, SummaryScope};
use crate::domain::branch::{BranchName, Head};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::pull_request::PullRequest;
use crate::domain::spec::SpecLocation;
use crate::domain::text::counted;

impl RunExecutor {
    /// Gives the pull request's address, unless the branch has no commit to show.
    pub(super) async fn publish(
        &self,
        location: &SpecLocation,
        branch: BranchName,
        synced: Option<String>,
        cancel: &CancellationToken,
    ) -> Result<Option<String>> {
        let checkout = self.checkouts.of(location).await?;
        let Some(git) = checkout.files.git().cloned() else { return Ok(None) };
        // After a person's switch the files are not the branch's, and neither is their report.
        checkout.files.check_branch(Some(&Head::Branch(branch.clone()))).await?;
        let base = self.checkouts.branches.current(location)?.and_then(|it| it.base);
        self.reporter.flush().await?;
        let (location, layout) = (location.clone(), self.state.layout().clone());
        let (choice, cancel) = (self.settings.git.forge, cancel.clone());
        blocking(move || {
            if let Some(base) = &base
                && git.is_merged(&branch, &base.as_ref_name())?
            {
                return Ok(None);
            }
            let forge = Forge::new(&git, &branch, base.as_ref(), choice, &cancel)?;
            check_not_default(&forge, &branch)?;
            let report =
                ProjectRecords::open(&layout)?.report(&location, SummaryScope::Spec(&location))?;
            forge.publish(PullRequest { branch, base, report }, synced.as_deref()).map(Some)
        })
        .await
    }

    /// What the user should know of the pull request beforehand. The work is worth doing even if
    /// there can be none.
    pub(super) async fn check_forge(&self, location: &SpecLocation) -> Result<Option<String>> {
        let Some(SpecBranch { name, base, .. }) = self.checkouts.branches.current(location)? else {
            return Ok(None);
        };
        let choice = self.settings.git.forge;
        self.with_git(move |git| {
            let never = CancellationToken::new();
            let forge = Forge::new(git, &name, base.as_ref(), choice, &never);
            forge.as_ref().map_or(Ok(()), |forge| check_not_default(forge, &name))?;
            let forge = match forge.and_then(|forge| forge.check_client().map(|()| forge)) {
                Ok(forge) => forge,
                Err(error) => return Ok(Some(format!("Warning: --pr will fail, as {error}"))),
            };
            let unpushed = forge.unpushed_commits_of_user(&name)?;
            let commits = counted(unpushed, "commit");
            Ok((unpushed > 0).then(|| format!("Warning: --pr will also push {commits} of yours")))
        })
        .await
    }
}

fn check_not_default(forge: &Forge<'_>, branch: &BranchName) -> Result<()> {
    if !forge.is_default_branch(branch)? {
        return Ok(());
    }
    let message = format!("--pr would push to {branch}, the branch that pull requests go into");
    Err(Error::new(ErrorCode::InvalidRequest, message, "Name another with --branch=NAME."))
}
