//! The effects that take a job into its lane, out of it, and into the run's checkout.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::Advance;
use super::executor::{JobExecutor, JobServices};
use crate::actors::guard;
use crate::actors::lanes::ReadyLane;
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::files::AsideKind;
use crate::adapters::worktree::Worktree;
use crate::adapters::{blocking, lockfiles};
use crate::domain::change::{ChangeKind, declares_dependencies, is_lockfile};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::{CommitId, Revision};
use crate::domain::job::{JobOutcome, LeaveRequest, Left, MergeRequest};
use crate::domain::lane::Lane;
use crate::domain::managed::ManagedFiles;
use crate::domain::prompt::both_sides;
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
        let LeaveRequest { paths, keep_as, expected, hints } = request;
        let (files, managed) = (&self.checkout.files, self.managed_files());
        if let Some(expected) = &expected
            && let Some(stale) = self.stale_paths(expected).await
        {
            return Ok(JobOutcome::Stale(stale));
        }
        let before = match self.intact_reference().await? {
            Some(reference) => reference.before_task(),
            None => files.last_commit().await?,
        };
        let mut changes = files.changes(&before).await?;
        changes.retain(|it| paths.contains(&it.path) && !managed.is_never_work(&it.path));
        let changed: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let mut left = Left::default();
        if let Some(name) = keep_as {
            let message = format!("Work on task {} that has not landed", self.key.task);
            left.paths = files.keep_work(name.clone(), before, changed.clone(), message).await?;
            left.work = (!left.paths.is_empty()).then_some(name);
        }
        if !self.checkout.is_lane {
            self.services.parser.clear_markers(&self.key.location).await?;
            // With no new ref, these may be a person's edits from during a halt.
            let kind = if left.work.is_some() { AsideKind::Committed } else { AsideKind::Undone };
            left.aside =
                guard::undo(files, before, &changed, kind).await?.filter(|_| left.work.is_none());
            return self.services.references.remove().await.map(|()| JobOutcome::Left(left.into()));
        }

        let folders = changes.extract_if(.., |it| it.kind == ChangeKind::FolderAdded);
        left.empty_folders = folders.map(|change| change.path).collect();
        let mut others: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        others.retain(|path| !left.paths.contains(path));
        left.is_whole =
            expected.is_none_or(|it| others.iter().all(|path| !it.files.contains(path)));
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

    pub async fn merge(&self, request: MergeRequest) -> Result<JobOutcome> {
        let MergeRequest { work, empty_folders, on_conflict, shown_since } = request;
        let (mut restored, mut outdated) = match work.clone() {
            Some(work) => {
                self.checkout.files.merge_work(work, self.managed_files(), on_conflict).await?
            }
            None => Default::default(),
        };
        let own_conflicts = restored.conflicts.clone();
        if own_conflicts.is_empty() {
            outdated = self.regenerate(outdated, &mut restored.paths).await?;
            for folder in empty_folders {
                let path = self.checkout.join(&folder);
                match fs::create_dir_all(path) {
                    Ok(()) => restored.paths.push(folder),
                    Err(_) => restored.conflicts.push(folder),
                }
            }
        }
        let sides = match shown_since {
            Some(base) => self.describe_sides(base, work, own_conflicts, &outdated).await?,
            None => String::new(),
        };
        restored.conflicts.extend(outdated);
        Ok(JobOutcome::Merged(restored, sides))
    }

    /// Gives the lock files that could not be regenerated, and adds the others to `done`.
    async fn regenerate(
        &self,
        paths: Vec<PathBuf>,
        done: &mut Vec<PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        let Some(git) = self.checkout.files.git() else { return Ok(paths) };
        let mut failed = Vec::new();
        for path in paths {
            let file = self.checkout.join(&path);
            if lockfiles::regenerate(&git.launcher, &file, &self.step.cancel).await? {
                self.services.reporter.notice(&format!("Regenerated {}", path.display()));
                done.push(path);
            } else {
                failed.push(path);
            }
        }
        Ok(failed)
    }

    async fn describe_sides(
        &self,
        base: CommitId,
        work: Option<Revision>,
        conflicts: Vec<PathBuf>,
        outdated: &[PathBuf],
    ) -> Result<String> {
        let Some(git) = self.checkout.files.git().cloned() else { return Ok(String::new()) };
        let (managed, paths) = (self.managed_files(), conflicts.clone());
        let (landed, own) = blocking(move || {
            let range = format!("{base}..HEAD");
            // With no conflict to point at, any of their code may be the cause.
            let mut theirs: BTreeSet<_> = paths.iter().cloned().collect();
            if theirs.is_empty() {
                theirs.extend(git.paths(&[
                    "diff",
                    "--name-only",
                    "--relative",
                    "-z",
                    &range,
                    "--",
                ])?);
                theirs.retain(|path| !managed.contains(path) && !is_lockfile(path));
            }
            let own = work.map(|work| git.patches(&format!("{work}^!"), &paths)).transpose()?;
            Ok((git.patches(&range, &theirs)?, own.unwrap_or_default()))
        })
        .await?;
        let text = both_sides(&conflicts, outdated, &landed, &own);
        Ok(self.services.guard.redactor.redact(&text).into_owned())
    }

    pub fn managed_files(&self) -> ManagedFiles {
        ManagedFiles::new(&self.services.settings, &self.step.spec.source)
    }
}
