//! When a task can be undone, and what is said if it cannot.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::error::{Error, Result};
use super::evidence::Evidence;
use super::id::TaskId;
use super::report::{EvidenceRecord, History, LatestResults, follow_tasks};
use super::spec::{Spec, Task, TaskKind, TaskStatus};
use super::text::{listed, one_line};

/// One task that a person wants to take back.
#[derive(Debug, Clone)]
pub struct UndoPlan {
    pub tick: EvidenceRecord,
    /// The task, and its parents that are ticked.
    pub opens: Vec<TaskId>,
    /// The evidence of every other ticked or held task.
    others: Vec<EvidenceRecord>,
}

/// A commit after the task's, with a change to one of its files.
#[derive(Debug, Clone)]
pub struct LaterCommit {
    pub hash: String,
    pub message: String,
}

impl UndoPlan {
    pub fn new(
        spec: &Spec,
        id: &TaskId,
        history: &History,
        results: &LatestResults,
    ) -> Result<Self> {
        let task = spec.known_task(id)?;
        let records = follow_tasks(spec, &history.records).into_iter();
        let records = records
            .filter(|it| !it.is_undone || it.id == *id)
            .map(|it| history.with_current_names(it, results));
        let mut latest: HashMap<_, _> = records.map(|it| (it.id.clone(), it)).collect();
        let Some(tick) = latest.remove(id).filter(|tick| tick.commit.is_some()) else {
            let message = format!("task {id} has no commit of its own to undo");
            let hint =
                "`specorch report` lists the tasks that have one. A parent opens with its child.";
            return Err(Error::conflict(message, hint));
        };
        let is_ticked = |status| status == TaskStatus::Completed;
        let parents = spec.ancestors(task).filter(|parent| is_ticked(parent.status));
        // A checkpoint rests on the whole suite, and so on no test in particular.
        let is_held =
            |it: &Task| latest.get(&it.id).is_some_and(|record| record.held_for.is_some());
        let others = spec.tasks.iter().filter(|it| is_ticked(it.status) || is_held(it));
        let others: Vec<_> = others.filter(|it| it.kind != TaskKind::Checkpoint).collect();
        Ok(Self {
            tick,
            opens: [task].into_iter().chain(parents).map(|task| task.id.clone()).collect(),
            others: others.into_iter().filter_map(|task| latest.remove(&task.id)).collect(),
        })
    }

    /// Fails unless the task is ticked.
    pub fn check_ticked(spec: &Spec, id: &TaskId) -> Result<()> {
        match spec.known_task(id)?.status {
            TaskStatus::Completed => Ok(()),
            _ => Err(Error::conflict(
                format!("task {id} is not ticked here, so there is nothing to undo"),
                "If its run was on another branch, switch to that. `specorch skip` sets aside the \
                 work on a task that is under way.",
            )),
        }
    }

    pub fn not_on_branch(&self) -> Error {
        let message = format!("the commit of task {} is not on this branch", self.tick.id);
        Error::conflict(
            message,
            "Switch to a branch that has it. A squashed commit must be undone by hand.",
        )
    }

    /// The error for `later` commits whose changes to `paths` would be lost.
    pub fn conflict(&self, paths: &[PathBuf], later: &[LaterCommit]) -> Error {
        let name = |commit: &LaterCommit| {
            let is_its = |tick: &&EvidenceRecord| {
                let key = tick.job.as_ref().map(|job| format!(": {}", job.commit_key()));
                tick.commit.as_ref().is_some_and(|hash| hash.to_string() == commit.hash)
                    || key
                        .is_some_and(|key| commit.message.lines().any(|line| line.ends_with(&key)))
            };
            let subject = one_line(commit.message.lines().next().unwrap_or_default(), 60);
            let task = self.others.iter().find(is_its).map(|tick| format!("task {}", tick.id));
            task.unwrap_or_else(|| format!("commit {:.8} ({subject})", commit.hash))
        };
        let paths = listed(paths.iter().map(|path| path.display()), 5);
        let later = listed(later.iter().map(name), 20);
        self.refusal(&format!("later work on {paths} conflicts: {later}"))
    }

    /// Whether other ticks rest on tests, which the undo could break.
    pub fn needs_tests(&self) -> bool {
        self.others.iter().any(|other| self.tests_of(other).next().is_some())
    }

    /// Fails if another tick rests on one of the tests that no longer pass after the undo.
    pub fn check_tests(&self, lost: &BTreeSet<String>) -> Result<()> {
        let is_broken = |other: &&EvidenceRecord| self.tests_of(other).any(|it| lost.contains(it));
        let broken = self.others.iter().rev().filter(is_broken).map(|it| format!("task {}", it.id));
        match listed(broken, 20) {
            tasks if tasks.is_empty() => Ok(()),
            tasks => {
                Err(self
                    .refusal(&format!("the tests of other tasks would fail without it: {tasks}")))
            }
        }
    }

    fn tests_of<'a>(&'a self, other: &'a EvidenceRecord) -> impl Iterator<Item = &'a String> {
        let tests = other.tests.iter().filter(|_| other.evidence != Evidence::Red);
        tests.filter(|test| !self.tick.tests.contains(test)).map(|test| &test.test)
    }

    fn refusal(&self, cause: &str) -> Error {
        let message = format!("task {} cannot be undone, as {cause}", self.tick.id);
        Error::conflict(message, "Nothing was changed. Undo those first, in that order.")
    }
}
