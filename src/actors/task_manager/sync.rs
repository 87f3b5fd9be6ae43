//! Takes up a run from its remote, and pushes it there.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::effects::cancel_after;
use super::executor::RunExecutor;
use super::lease::Leaseholder;
use super::place::name_of;
use crate::adapters::blocking;
use crate::adapters::branches::SpecBranch;
use crate::adapters::files::AsideKind;
use crate::adapters::spec_files::CarryRecord;
use crate::adapters::sync::{
    BranchMove, DroppedWork, Parcel, RemoteState, restore_merged_evidence, restore_records,
};
use crate::domain::branch::{BranchName, Head};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::{
    Handover, LeaseRequest, Run, StartingPoint, SyncEffect, SyncOutcome, SyncTarget, Urgency,
};
use crate::domain::spec::SpecLocation;
use crate::domain::text::{counted, listed, shell_word};

/// Together with the end of an agent or a commit, they stay within the 20 s that SIGTERM allows.
const TIME_TO_HAND_OVER: Duration = Duration::from_secs(7);
const TIME_TO_LET_GO: Duration = Duration::from_secs(3);

/// What a push does with the lease.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LeaseUse {
    Keep,
    Release,
}

impl RunExecutor {
    pub(super) async fn sync(
        &self,
        effect: SyncEffect,
        location: &SpecLocation,
        cancel: &CancellationToken,
    ) -> Result<SyncOutcome> {
        match effect {
            SyncEffect::TakeLease(request) => self.take_up(request, location, cancel).await,
            SyncEffect::Undo(task) => {
                self.undo(location, &task, cancel).await.map(SyncOutcome::Undone)
            }
            SyncEffect::Push(handover) => self.push(handover, LeaseUse::Keep, cancel).await,
            SyncEffect::Release(handover, urgency) => self.release(handover, urgency, cancel).await,
        }
    }

    async fn take_up(
        &self,
        request: LeaseRequest,
        location: &SpecLocation,
        cancel: &CancellationToken,
    ) -> Result<SyncOutcome> {
        let branch = name_of(&request.branch, location, &self.checkouts.branches.of(location)?);
        let target = SyncTarget { remote: request.remote.clone(), branch };
        let holder = self.leaseholder(&target).await?;
        let state = self.take_lease(&holder, cancel).await?;
        let answers = state.record.answers.clone();
        match self.catch_up(&holder, state, request, location, cancel).await {
            Ok(start) => Ok(SyncOutcome::Leased { target, start, answers }),
            Err(error) => {
                self.let_go(&holder, None).await;
                Err(error)
            }
        }
    }

    async fn catch_up(
        &self,
        holder: &Arc<Leaseholder>,
        mut state: RemoteState,
        request: LeaseRequest,
        location: &SpecLocation,
        cancel: &CancellationToken,
    ) -> Result<StartingPoint> {
        let (branch, base) = (&holder.state_ref.target.branch, state.record.base.clone());
        let project = &holder.state_ref.project;
        let is_about_spec = state.record.is_about(project, location);
        let fetch = move |it: &Leaseholder, cancel: &CancellationToken| {
            let Some(tip) = it.state_ref.fetch_branch(cancel)? else { return Ok(None) };
            let base = it.state_ref.fetch_base(base.as_ref(), &tip, cancel)?;
            Ok(Some((BranchMove::plan(&it.state_ref, tip)?, base)))
        };
        // Whoever deletes the branch wants to start afresh.
        let Some((moving, base)) = self.insist(holder, cancel, fetch).await?.0 else {
            if is_about_spec {
                self.recall_deleted_branch(location, branch.clone(), state).await?;
            }
            return Ok(StartingPoint::Own);
        };
        state.record.base = base;
        let record = &state.record;
        if record.open_run().is_some() && !is_about_spec {
            let message =
                format!("{branch} has an unfinished run of {}", record.spec_name(project));
            let deletion = shell_word(&format!(":{}", holder.state_ref.name()));
            let hint = format!(
                "Finish that one, or give another --branch=NAME. If it is this spec, since moved, \
                 `git push REMOTE {deletion}` forgets that run."
            );
            return Err(Error::conflict(message, hint));
        }
        let dropped = moving.as_ref().map(|it| it.dropped.clone()).unwrap_or_default();
        let is_of_another = record.writer.as_ref().is_some_and(|it| *it != holder.us.id);
        let is_superseded = request.is_new || is_of_another || !dropped.is_empty();
        if is_superseded {
            self.clear_checkout(location, branch, request.leftovers, moving.is_some()).await?;
        }
        if let Some(moving) = moving {
            let cancel = cancel.clone();
            if let Some(DroppedWork { name, subjects }) =
                self.with_git(move |git| moving.apply(git, &cancel)).await?
            {
                self.reporter.notice(&format!(
                    "The remote has gone on without {}, now on {name}: {}",
                    counted(dropped.len(), "commit"),
                    listed(subjects, 5)
                ));
            }
        }
        if !is_superseded {
            return Ok(StartingPoint::Own);
        }
        let theirs = record.open_run().cloned().map(Box::new);
        if is_about_spec {
            self.remember_branch(location, branch, &state).await?;
            let (files, at) = (self.state.clone(), location.clone());
            let dir = self.checkouts.branches.dir_to_read(location)?;
            self.with_git(move |git| {
                CarryRecord::forget(files.layout(), &at.tasks_file)?;
                restore_records(git, &state, (&files, &dir), &at, &dropped)
            })
            .await?;
        }
        // A new run may have a person's note, and has nothing else to forget.
        let is_own = theirs.is_none() && request.is_new;
        Ok(if is_own { StartingPoint::Own } else { StartingPoint::Remote(theirs) })
    }

    /// Keeps the evidence of what was merged. A clone that has the branch has its own.
    async fn recall_deleted_branch(
        &self,
        location: &SpecLocation,
        branch: BranchName,
        state: RemoteState,
    ) -> Result<()> {
        let (files, at, reporter) = (self.state.clone(), location.clone(), self.reporter.clone());
        self.with_git(move |git| {
            if !git.has_branch(&branch)? {
                return restore_merged_evidence(git, &state, &files, &at);
            }
            reporter.notice(&format!(
                "Warning: the remote no longer has {branch}, so this clone's is pushed again. \
                 If it was merged, bring your copy of its base up to date"
            ));
            Ok(())
        })
        .await
    }

    /// Sets aside what this machine has done on tasks that the remote's run has no part of.
    async fn clear_checkout(
        &self,
        location: &SpecLocation,
        branch: &BranchName,
        mut paths: BTreeSet<PathBuf>,
        is_moving: bool,
    ) -> Result<()> {
        let checkout = self.checkouts.to_read(location).await?;
        self.close_lanes(&[]).await;
        let reference = self.references.peek().await?.filter(|it| it.key().location == *location);
        let files = &checkout.files;
        if files.branch().await? == Some(Head::Branch(branch.clone())) {
            paths.extend(reference.iter().flat_map(|it| it.touched.clone()));
            // They wait for the next commit, and the remote's may have changed them too.
            paths.extend(self.settings.memory.files().into_iter().filter(|_| is_moving).cloned());
            let committed = files.last_commit().await?;
            let changed = files.changes(&committed).await?.into_iter().map(|it| it.path);
            let changed: Vec<_> = changed.filter(|path| paths.contains(path)).collect();
            if !changed.is_empty() {
                let aside = files.undo(&committed, &changed, AsideKind::Superseded).await?;
                let (changed, aside) =
                    (listed(changed.iter().map(|it| it.display()), 10), aside.name);
                self.reporter.notice(&format!(
                    "The run goes on from the remote. Changes to {changed} are kept in {}",
                    aside.display()
                ));
            }
        }
        if reference.is_some() { self.references.remove().await } else { Ok(()) }
    }

    async fn remember_branch(
        &self,
        location: &SpecLocation,
        name: &BranchName,
        state: &RemoteState,
    ) -> Result<()> {
        if self.checkouts.branches.of(location)?.iter().any(|it| it.name == *name) {
            return Ok(());
        }
        let branch = SpecBranch {
            tasks_file: location.tasks_file.clone(),
            name: name.clone(),
            base: state.record.base.clone(),
            is_ours: state.record.is_branch_ours,
            worktree: None,
            is_current: true,
        };
        self.set_current(location, Some(branch)).await
    }

    async fn push(
        &self,
        handover: Handover,
        lease: LeaseUse,
        cancel: &CancellationToken,
    ) -> Result<SyncOutcome> {
        let (holder, changes) = (self.leaseholder(&handover.target).await?, handover.changes);
        let files = self.state.clone();
        let push = move |it: &Leaseholder, cancel: &CancellationToken| {
            let parcel = Parcel::gather(&it.state_ref, &files, handover.clone(), cancel)?;
            let pushed = it.state_ref.update(parcel.tip.as_ref(), cancel, |state| {
                it.renew(state, None)?;
                parcel.put_into(state, &it.us);
                if lease == LeaseUse::Release {
                    state.record.release();
                }
                Ok(())
            });
            Ok((pushed?.record.answers, parcel.withheld()))
        };
        let ((answers, withheld), _) = self.insist(&holder, cancel, push).await?;
        Ok(SyncOutcome::Pushed { changes, answers, withheld })
    }

    async fn release(
        &self,
        handover: Handover,
        urgency: Urgency,
        cancel: &CancellationToken,
    ) -> Result<SyncOutcome> {
        let (holder, run) = (self.leaseholder(&handover.target).await?, handover.run.clone());
        let limited = cancel.child_token();
        let _timer =
            (urgency == Urgency::Hurried).then(|| cancel_after(TIME_TO_HAND_OVER, &limited));
        let error = match self.push(handover, LeaseUse::Release, &limited).await {
            Err(error) if !cancel.is_cancelled() && error.code != ErrorCode::ProjectLocked => error,
            ended => return ended,
        };
        let (message, hint) = ("the push did not end in time", "Run again here to repeat it.");
        let is_late = limited.is_cancelled();
        let error = if is_late { Error::new(ErrorCode::Timeout, message, hint) } else { error };
        let mut cause = error.clone();
        self.guard.redactor.redact_in_place(&mut cause.message);
        self.let_go(&holder, Some((run, cause))).await;
        Err(error)
    }

    /// Tries once to free the lease, which would otherwise have to lapse. Of a run that is
    /// `unpushed`, it leaves what that has spent and why the push failed.
    async fn let_go(&self, holder: &Arc<Leaseholder>, unpushed: Option<(Run, Error)>) {
        let (run, failure) = unpushed.unzip();
        let (it, cancel) = (Arc::clone(holder), CancellationToken::new());
        let _timer = cancel_after(TIME_TO_LET_GO, &cancel);
        let released = blocking(move || {
            it.state_ref.update(None, &cancel, |state| {
                it.renew(state, run.as_ref())?;
                state.record.failed_push = failure.clone();
                state.record.release();
                Ok(())
            })
        });
        if let Err(error) = released.await {
            tracing::warn!(%error, "the lease is left to lapse");
        }
    }
}
