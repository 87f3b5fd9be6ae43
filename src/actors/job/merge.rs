//! The effects that bring a job's work into a working tree, and out of the run's checkout again.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::executor::JobExecutor;
use crate::actors::guard;
use crate::adapters::files::AsideKind;
use crate::adapters::workspace::MergedWork;
use crate::adapters::{blocking, lockfiles};
use crate::domain::change::is_lockfile;
use crate::domain::error::Result;
use crate::domain::id::{CommitId, Revision};
use crate::domain::job::{JobOutcome, MergeResult, OnConflict, Restored, WorkToMerge};
use crate::domain::prompt::Sides;
use crate::domain::snapshot::Snapshot;

impl JobExecutor {
    pub async fn merge(&self, request: WorkToMerge) -> Result<JobOutcome> {
        let WorkToMerge { work, base, empty_folders, on_conflict } = request;
        let files = &self.checkout.files;
        let MergedWork { restored, mut outdated, ignored } = match work.clone() {
            Some(work) => files.merge_work(work, self.managed_files(), on_conflict).await?,
            None => MergedWork::default(),
        };
        let Restored { mut paths, conflicts } = restored;
        if conflicts.is_empty() {
            outdated = self.regenerate(outdated, &mut paths).await?;
            // One that a file stands in the way of is missed by the gate, if it is needed.
            let is_made = |folder: &PathBuf| fs::create_dir_all(self.checkout.join(folder)).is_ok();
            paths.extend(empty_folders.into_iter().filter(is_made));
        }
        let sides = Sides { conflicts, ignored, lockfiles: outdated, ..Sides::default() };
        let conflicts = [&sides.conflicts[..], &sides.ignored, &sides.lockfiles].concat();
        let mut result = MergeResult { paths, conflicts, ..MergeResult::default() };
        if on_conflict == OnConflict::RestoreTheRest {
            result.sides = self.describe(sides, base, work).await?;
            return Ok(JobOutcome::Merged(result.into()));
        }
        if !sides.conflicts.is_empty() {
            result.uncommitted = self.uncommitted().await?;
            result.uncommitted.retain(|path| sides.conflicts.contains(path));
        }
        result.tree = Some(files.snapshot().await?);
        Ok(JobOutcome::Merged(result.into()))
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

    /// Adds to `sides` what has landed since `base`, and the part of `work` that is not in the tree.
    async fn describe(
        &self,
        mut sides: Sides,
        base: Option<CommitId>,
        work: Option<Revision>,
    ) -> Result<String> {
        let (Some(git), Some(base)) = (self.checkout.files.git().cloned(), base) else {
            return Ok(String::new());
        };
        let (managed, range) = (self.managed_files(), format!("{base}..HEAD"));
        let text = blocking(move || {
            sides.landed = git.patches(&range, &sides.conflicts)?;
            // With no such change to point at, any of their files may be the cause.
            if sides.landed.is_empty() {
                let mut theirs =
                    git.paths(&["diff", "--name-only", "--relative", "-z", &range, "--"])?;
                theirs.retain(|path| !managed.contains(path) && !is_lockfile(path));
                sides.landed = git.patches(&range, &theirs)?;
            }
            if let Some(work) = work {
                sides.own = git
                    .patches(&format!("{work}^!"), sides.conflicts.iter().chain(&sides.ignored))?;
            }
            Ok(sides.describe())
        });
        Ok(self.services.guard.redactor.redact(&text.await?).into_owned())
    }

    /// Puts `paths` back as they were before the merge that left the tree `merged`.
    pub async fn withdraw(
        &self,
        paths: &BTreeSet<PathBuf>,
        merged: Option<Snapshot>,
    ) -> Result<JobOutcome> {
        let (files, managed, mut undone) = (&self.checkout.files, self.managed_files(), None);
        self.services.parser.clear_markers(&self.key.location).await?;
        if let Some(reference) = self.intact_reference().await? {
            let mut changed =
                reference.paths_to_restore(files.changes(&reference.files).await?, paths, &managed);
            // What a person has committed meanwhile is theirs.
            if reference.attempt.git.and_then(|git| git.commit) != files.head().await? {
                let uncommitted = self.uncommitted().await?;
                changed.retain(|path| uncommitted.contains(path));
            }
            let since_merge = match merged {
                Some(merged) => files.changes(&merged).await.ok(),
                None => None,
            };
            let is_on_the_ref =
                since_merge.is_some_and(|it| it.iter().all(|it| !changed.contains(&it.path)));
            let kind = if is_on_the_ref { AsideKind::Committed } else { AsideKind::Undone };
            undone = guard::undo(files, reference.files, &changed, kind)
                .await?
                .filter(|_| !is_on_the_ref);
        }
        self.services.references.remove().await.map(|()| JobOutcome::Undone(undone))
    }

    async fn uncommitted(&self) -> Result<Vec<PathBuf>> {
        let files = &self.checkout.files;
        let changes = files.changes(&files.last_commit().await?).await?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }
}
