//! What the handle can tell from a project's records.

use super::spec_list::SpecList;
use super::tasks::{Archive, MAX_REPLY_BYTES, TaskDetail};
use super::{Orchestrator, disk};
use crate::actors::call::{QUICK, ask};
use crate::actors::log::LogMessage;
use crate::adapters::blocking;
use crate::adapters::reports::ProjectRecords;
use crate::domain::error::Result;
use crate::domain::log::{LogEntry, LogQuery};
use crate::domain::report::{Report, Summary};
use crate::domain::spec::TaskId;
use crate::domain::status::Status;
use crate::domain::task_diff::TaskDiff;
use crate::domain::timeline::Timeline;

impl Orchestrator {
    pub(crate) async fn spec_list(&self) -> Result<SpecList> {
        let layout = self.layout().clone();
        blocking(move || Ok(SpecList::read(&layout))).await
    }

    /// The evidence of a spec; by default, of the current run's or the last one's.
    pub async fn report(&self, spec: Option<&str>) -> Result<Report> {
        self.read(spec, |it, spec, live| disk::report(&it.layout, spec, live)).await
    }

    /// What needs a person and what deserves a look, in one spec; by default, in all that have
    /// lately run or wait for a person.
    pub async fn summary(&self, spec: Option<&str>) -> Result<Summary> {
        self.read(spec, |it, spec, live| disk::summary(&it.layout, spec, live)).await
    }

    /// The attempts and waits of the run with this id. By default they are those of the latest
    /// run, and of the runs that led up to it with no break of over an hour.
    pub async fn timeline(&self, run: Option<&str>) -> Result<Timeline> {
        self.read(run, |it, run, live| {
            ProjectRecords::open(&it.layout)?.with_time_of(live).timeline(run)
        })
        .await
    }

    /// A task's change, whether it has landed, is held, is set aside or is under way. Its patches
    /// are cut to about 1 MiB.
    ///
    /// `spec` is by default that of the current run, or else of the last.
    pub async fn diff(&self, spec: Option<&str>, task: impl Into<TaskId>) -> Result<TaskDiff> {
        let task = task.into();
        self.read(spec, move |it, spec, _| it.tasks_of(spec)?.diff(&task, MAX_REPLY_BYTES)).await
    }

    /// As [`Self::diff`], with the task's attempts and what the agent did in them.
    pub async fn task(&self, spec: Option<&str>, task: impl Into<TaskId>) -> Result<TaskDetail> {
        let task = task.into();
        self.read(spec, move |archive, spec, _| {
            let tasks = archive.tasks_of(spec)?;
            tasks.detail(&task, &tasks.attempts()?, MAX_REPLY_BYTES)
        })
        .await
    }

    /// The latest entries of the execution log that match, oldest first.
    pub async fn logs(&self, query: LogQuery) -> Result<Vec<LogEntry>> {
        self.actors().reporter.flush().await?;
        ask(&self.actors().log, QUICK, |reply| LogMessage::Query(query.clone(), reply)).await
    }

    /// The files can be read whatever state the actors are in.
    async fn read<T: Send + 'static>(
        &self,
        name: Option<&str>,
        read: impl FnOnce(&Archive, Option<&str>, &Status) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (archive, name) = (self.archive().clone(), name.map(str::to_owned));
        let live = self.status().await.unwrap_or_default();
        let _ = self.actors().reporter.flush().await;
        blocking(move || read(&archive, name.as_deref(), &live)).await
    }
}
