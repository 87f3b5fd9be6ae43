//! The effects that take a job into its lane and out of it, with its spec.

use std::path::PathBuf;

use super::Advance;
use super::executor::{JobExecutor, JobServices};
use crate::actors::lanes::ReadyLane;
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::blocking;
use crate::adapters::files::AsideKind;
use crate::adapters::worktree::Worktree;
use crate::domain::change::{ChangeKind, declares_dependencies, is_lockfile};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::job::{JobOutcome, LeaveRequest, Left};
use crate::domain::lane::Lane;
use crate::domain::managed::ManagedFiles;
use crate::domain::spec::FileEdit;

pub async fn enter(services: &JobServices, lane: Lane, step: &Advance) -> Result<JobOutcome> {
    let location = &step.run.location;
    if location.tasks_file.is_absolute() {
        let message = format!(
            "{} is outside the project, so no lane can hold it",
            location.tasks_file.display()
        );
        let hint = "Move the spec into the project, or leave out --jobs.";
        return Err(Error::new(ErrorCode::InvalidRequest, message, hint));
    }
    let files = services.checkouts.of(location).await?.files;
    files.check_branch(step.run.head.as_ref()).await?;
    let tip = files.head().await?.ok_or_else(|| {
        let message = "the repository has no commit for a lane to start from";
        Error::new(ErrorCode::Git, message, "Commit the project, then run again.")
    })?;
    if services.checkouts.lanes.checkout(lane).await?.is_none() {
        services.reporter.notice(&format!("Making a worktree for lane {lane}"));
    }
    let ReadyLane { checkout, moved, rescued } =
        services.checkouts.lanes.prepare(lane, tip, &step.cancel).await?;
    rescued.iter().for_each(|notice| services.reporter.notice(notice));
    services.parser.in_checkout(&checkout).copy_to_lane(location, &step.run.under_way).await?;
    let folder = checkout.path().to_owned();
    // Its next baseline is then its own, which fetches the dependencies before the agent needs them.
    if moved.iter().any(|path| declares_dependencies(path) || is_lockfile(path)) {
        let _ = services.test_runner.send(TestRunnerMessage::Outdated(folder.clone()));
    }
    Ok(JobOutcome::Entered(folder))
}

impl JobExecutor {
    pub async fn leave(&self, request: LeaveRequest) -> Result<JobOutcome> {
        let LeaveRequest { changeset, keep_as, hints } = request;
        let (files, managed) = (&self.checkout.files, self.managed_files());
        if let Some(stale) = self.stale_paths(&changeset).await {
            return Ok(JobOutcome::Stale(stale));
        }
        let before = match self.intact_reference().await? {
            Some(reference) => reference.before_task(),
            None => files.last_commit().await?,
        };
        let is_its_own =
            |path: &PathBuf| changeset.files.contains(path) || changeset.left_out.contains(path);
        let mut changes = files.changes(&before).await?;
        changes.retain(|it| is_its_own(&it.path) && !managed.is_never_work(&it.path));
        let changed = changes.iter().map(|change| change.path.clone()).collect();
        let message = format!("Work on task {} that has not landed", self.key.task);
        let paths = files.keep_work(keep_as.clone(), before, changed, message).await?;
        let mut left =
            Left { work: (!paths.is_empty()).then_some(keep_as), paths, ..Left::default() };

        let folders = changes.extract_if(.., |it| it.kind == ChangeKind::FolderAdded);
        left.empty_folders = folders.map(|change| change.path).collect();
        let mut others: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        others.retain(|path| !left.paths.contains(path));
        left.is_whole = others.iter().all(|path| !changeset.files.contains(path));
        left.paths.extend(left.empty_folders.iter().cloned());
        left.aside = files.copy_aside(others, AsideKind::Task(self.key.task.clone())).await?;
        left.spec_edits = self.spec_edits(&hints).await?;
        self.with_lane(Worktree::vacate).await.map(|()| JobOutcome::Left(left.into()))
    }

    /// Does `work` on the job's lane, if it is in one.
    pub async fn with_lane(&self, work: fn(&Worktree) -> Result<()>) -> Result<()> {
        let Some(lane) = self.checkout.lane_worktree().cloned() else { return Ok(()) };
        blocking(move || work(&lane)).await
    }

    /// What the job has changed in its lane's spec, without its `hints`.
    pub async fn spec_edits(&self, hints: &[String]) -> Result<Vec<FileEdit>> {
        let (parser, location) = (&self.services.parser, &self.key.location);
        if self.spec().await.is_ok() {
            parser.remove_hints(location, &self.key.task, hints).await?;
        }
        parser.edits_in_lane(location).await
    }

    pub async fn hand_over(&self, edits: &[FileEdit]) -> Result<()> {
        let notices = self.services.parser.take_over(&self.key.location, edits).await?;
        notices.iter().for_each(|notice| self.services.reporter.notice(notice));
        Ok(())
    }

    pub fn managed_files(&self) -> ManagedFiles {
        ManagedFiles::new(&self.services.settings, &self.step.spec.source)
    }
}
