//! The end of a task: its tick, its records, its commit and its evidence; or giving it up.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{Performer, Reference};
use crate::actors::guard;
use crate::actors::log::LogMessage;
use crate::actors::parser;
use crate::actors::ralph_loop::RalphMessage;
use crate::actors::team::{QUICK, ask};
use crate::actors::test_runner::TestRunnerMessage;
use crate::adapters::files::AsideKind;
use crate::adapters::run_files;
use crate::adapters::webhooks::Delivery;
use crate::adapters::workspace::{Commit, Committed, Repeat};
use crate::domain::change::{is_lockfile, is_manifest};
use crate::domain::commit;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::gate::RegistryChange;
use crate::domain::run::{Chore, Job, Leaving, Outcome, Work, known_task};
use crate::domain::spec::{Task, TaskId, TaskStatus};

/// What came of ticking some boxes and committing them.
enum Sealed {
    Done { commit: Option<String> },
    Refused(String),
}

impl Performer<'_> {
    pub(super) async fn finish(&self, job: &Job, work: &Work) -> Result<Outcome> {
        if work.accepted_through.is_none() {
            self.settle(&work.approval.registry).await?;
        }
        self.write_records(job).await;
        let paths = self.paths_to_commit(job, work).await?;
        let outcome = self.tick(job, work, paths).await?;
        if matches!(outcome, Outcome::Ticked { .. }) {
            Reference::remove(self.project()).await?;
        }
        Ok(outcome)
    }

    pub(super) async fn settle(&self, change: &RegistryChange) -> Result<()> {
        ask(&self.team.test_runner, QUICK, |reply| TestRunnerMessage::Settle(change.clone(), reply))
            .await
    }

    async fn paths_to_commit(&self, job: &Job, work: &Work) -> Result<BTreeSet<PathBuf>> {
        let project = self.project();
        let mut paths = job.touched.clone();
        paths.extend(work.changes.iter().flatten().map(|change| change.path.clone()));
        let has_manifest = paths.iter().any(|path| is_manifest(path));
        if (work.changes.is_none() || has_manifest)
            && let Some(reference) = self.reference(job).await?
        {
            if work.changes.is_none() {
                paths.extend(
                    self.changes_of(job, &reference).await?.into_iter().map(|change| change.path),
                );
            }
            // The suite writes the lock file, but it belongs with the manifest that the task changed.
            let since = project.workspace.changes(&reference.files).await?;
            paths.extend(
                since.into_iter().map(|change| change.path).filter(|path| is_lockfile(path)),
            );
        }
        if !job.rationales.is_empty() {
            paths.extend(project.record_files().map(PathBuf::from));
        }
        if !project.settings.gate.data_plane_command.is_empty() {
            paths.insert(self.data_plane_file());
        }
        if self.run.options.tdd || work.approval.registry != RegistryChange::default() {
            paths.insert(project.settings.gate.registry.clone());
        }
        Ok(paths)
    }

    async fn tick(&self, job: &Job, work: &Work, paths: BTreeSet<PathBuf>) -> Result<Outcome> {
        let spec = self.spec().await?;
        let schedule = self.run.schedule(&spec).after(&job.task);
        // A task that gained children has its work committed, and closes with the last of them.
        let closes = !schedule.has_open_children(&job.task);
        let parents = schedule.closing();
        drop(spec);
        let mut tick = job.tick(work, Timestamp::now());
        let message =
            commit::for_task(&self.run.current_spec, job.kind, &tick, work.review.as_ref());
        let ticked: Vec<TaskId> =
            closes.then(|| job.task.clone()).into_iter().chain(parents.clone()).collect();
        if !closes {
            parser::clear_markers(self.team, &self.run.location).await?;
        }
        match self.seal(&ticked, &job.key, &message, paths).await? {
            Sealed::Refused(output) => Ok(Outcome::CommitRefused(output)),
            Sealed::Done { commit } => {
                tick.commit = commit;
                run_files::record_tick(&self.project().state, &self.run.location, &tick)?;
                Ok(Outcome::Ticked { tick: closes.then(|| tick.into()), parents })
            }
        }
    }

    /// Ticks `tasks` and commits them with `paths`. Without the commit, the ticks are taken back.
    async fn seal(
        &self,
        tasks: &[TaskId],
        key: &str,
        message: &str,
        mut paths: BTreeSet<PathBuf>,
    ) -> Result<Sealed> {
        let (project, location) = (self.project(), &self.run.location);
        let all = |status| tasks.iter().map(|task| (task.clone(), status)).collect::<Vec<_>>();
        let is_ticked = |task: &Task| task.status == TaskStatus::Completed;
        let was_ticked =
            self.spec().await?.tasks.iter().any(|task| tasks.contains(&task.id) && is_ticked(task));
        parser::mark(self.team, location, &all(TaskStatus::Completed)).await?;
        if !self.commits() {
            return Ok(Sealed::Done { commit: None });
        }
        paths.insert(location.tasks_file.clone());
        let commit = Commit {
            key: key.to_owned(),
            message: project.redactor.redact(message).into_owned(),
            paths: paths.into_iter().filter(|path| path.is_relative()).collect(),
            repeat: if was_ticked { Repeat::Possible } else { Repeat::No },
        };
        let unsealed = match project.workspace.commit(commit, &self.cancel).await {
            Ok(Committed::Made(hash)) => return Ok(Sealed::Done { commit: Some(hash) }),
            Ok(Committed::Nothing) => return Ok(Sealed::Done { commit: None }),
            // The commit may have been made, which the repeat finds out by the ticks.
            Err(error) if error.code == ErrorCode::Stopped => return Err(error),
            Ok(Committed::Refused(output)) => Ok(Sealed::Refused(output)),
            Err(error) => Err(error),
        };
        parser::mark(self.team, location, &all(TaskStatus::NotStarted)).await?;
        unsealed
    }

    pub(super) async fn do_chore(&self, chore: &Chore) -> Result<Outcome> {
        parser::clear_markers(self.team, &self.run.location).await?;
        let outcome = match chore {
            Chore::Accept { task, door } => {
                let (spec, key) =
                    (self.spec().await?, format!("{}-accept-{task}", self.run.run_id));
                let job =
                    Job::new(key, known_task(&spec, task)?, Default::default(), Timestamp::now());
                self.tick(&job, &Work::accepted(*door), BTreeSet::new()).await?
            }
            Chore::Close(parents) => {
                let message = commit::for_closing(&self.run.current_spec, parents);
                match self
                    .seal(parents, &format!("{}-close", self.run.key()), &message, BTreeSet::new())
                    .await?
                {
                    Sealed::Done { .. } => Outcome::Ticked { tick: None, parents: parents.clone() },
                    Sealed::Refused(output) => Outcome::CommitRefused(output),
                }
            }
        };
        match outcome {
            Outcome::CommitRefused(output) => {
                let message = format!("a git hook refused the commit of a tick: {output}");
                Err(Error::new(ErrorCode::Git, message, "Mend what it names, then ask again."))
            }
            outcome => Ok(outcome),
        }
    }

    /// Sets the task's work aside, so that the next task starts from a tree that was judged.
    pub(super) async fn leave(&self, job: &Job, leaving: Leaving) -> Result<Outcome> {
        self.clear_markers_if_any().await?;
        self.write_records(job).await;
        let mut undone = None;
        if let Some(reference) =
            self.reference(job).await?.filter(|_| leaving != Leaving::TickedByHand)
        {
            let (project, before) =
                (self.project(), reference.before_red.as_ref().unwrap_or(&reference.files));
            let is_the_tasks = |path: &PathBuf| match *path == project.settings.gate.registry {
                true => reference.before_red.is_some(),
                false => job.touched.contains(path) && !self.is_kept_by_us(path, &reference),
            };
            let changed =
                project.workspace.changes(before).await?.into_iter().map(|change| change.path);
            undone = guard::undo(
                self.team,
                before,
                &changed.filter(is_the_tasks).collect::<Vec<_>>(),
                AsideKind::Task(job.task.clone()),
            )
            .await?;
        }
        Reference::remove(self.project()).await?;
        Ok(Outcome::Undone(undone))
    }

    /// A record that cannot be written is worth a warning, and not the night's work.
    pub(super) async fn write_records(&self, job: &Job) {
        if job.rationales.is_empty() {
            return;
        }
        let (healings, rationales) = (&job.healings, &job.rationales);
        let logged =
            ask(&self.team.log, QUICK, |reply| LogMessage::Healings(healings.clone(), reply)).await;
        let remember = |reply| RalphMessage::Remember(healings.clone(), rationales.clone(), reply);
        if let Err(error) = logged.and(ask(&self.team.ralph_loop, QUICK, remember).await) {
            self.team.reporter.notice(&format!("Warning: a record was not written: {error}"));
        }
        for healing in healings.iter().filter(|healing| healing.ended.is_some()) {
            self.team.deliver(Delivery::learning(healing)).await;
        }
    }
}
