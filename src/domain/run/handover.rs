//! What of a run goes from one machine to the next, and the answers that people leave for it.

use serde::{Deserialize, Serialize};

use super::machine::RunTransition;
use super::sync::SyncState;
use super::{Command, Halt, Phase, Run, RunContext};
use crate::domain::decision::{Answer, Door};
use crate::domain::error::{Error, Result};
use crate::domain::id::{Key, RunId, TaskId};
use crate::domain::job::Job;
use crate::domain::options::RunOptions;

/// What a person has told a run from another machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RemoteAnswer {
    pub key: Key,
    pub command: Response,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Decide { id: String, answer: Answer, note: Option<String> },
    Retry { task: TaskId, note: Option<String> },
    Skip(TaskId),
    Accept(TaskId),
}

impl From<Response> for Command {
    fn from(command: Response) -> Self {
        match command {
            Response::Decide { id, answer, note } => Self::Decide { id, answer, note },
            Response::Retry { task, note } => Self::Retry { task, note },
            Response::Skip(task) => Self::Skip(task),
            Response::Accept(task) => Self::Accept(task),
        }
    }
}

impl Run {
    /// The run without all that is tied to this machine's files, such as the tasks under way.
    pub(super) fn for_other_machines(&self) -> Self {
        let mut run = self.clone().settled();
        for aside in &mut run.set_aside {
            // Its question can only be answered here, so elsewhere it is as blocked as before.
            let is_asking = |job: &Job| job.task == aside.task && job.stage.needs_person();
            aside.retry.take_if(|_| self.jobs.iter().any(is_asking));
            (aside.undone, aside.lane_refs) = Default::default();
        }
        run.jobs = self.jobs.iter().filter_map(Job::as_bare_question).collect();
        run.pause_unless_waiting();
        let SyncState { answered, dropped, .. } = self.sync.clone();
        Self {
            current_task: run.jobs.first().map(|job| job.task.clone()),
            options: RunOptions { spec: None, sync: None, ..run.options.clone() },
            sync: SyncState { answered, dropped, ..SyncState::default() },
            has_begun: true,
            pause_requested: false,
            uncommitted: Vec::new(),
            worktree: None,
            spec_files: Default::default(),
            must_commit_spec: false,
            ..run
        }
    }

    /// Takes in what a later state of the same run has used, so that a machine that vanishes
    /// cannot spend the budget twice.
    pub fn catch_up_on_spending(&mut self, later: &Self) {
        if self.run_id == later.run_id {
            (self.usage, self.active_ms) = (later.usage, later.active_ms);
            self.serial = self.serial.max(later.serial);
            self.ralph_loop_attempts = later.ralph_loop_attempts.clone();
        }
    }

    /// Takes `command` or refuses it, as the run would, but does none of the work that it calls for.
    pub fn anticipate(&mut self, command: Response, context: &RunContext<'_>) -> Result<()> {
        if self.is_over() {
            let message = format!("the run of {} has completed", self.current_spec);
            return Err(Error::conflict(
                message,
                "Start another with `specorch run --sync REMOTE`.",
            ));
        }
        if let Some(task) = self.task_of(&command).filter(|task| self.has_answer_for(task)) {
            let message = format!("task {task} has an answer already");
            return Err(Error::conflict(message, "The next run carries that out."));
        }
        let mut next = RunTransition { run: self.clone(), context, announcements: Vec::new() };
        next.take_answer(command)?;
        *self = next.run;
        self.sync.dropped.clear();
        Ok(())
    }

    fn task_of<'a>(&'a self, command: &'a Response) -> Option<&'a TaskId> {
        match command {
            Response::Decide { id, .. } => self.held_decision(id).map(|it| &it.task_id),
            Response::Retry { task, .. } | Response::Skip(task) | Response::Accept(task) => {
                Some(task)
            }
        }
    }

    /// Whether an anticipated answer has left work to do on `task`.
    fn has_answer_for(&self, task: &TaskId) -> bool {
        self.jobs.iter().any(|job| job.task == *task && !job.stage.needs_person())
            || self.held.iter().any(|held| held.objected() == Some(task))
    }

    /// The run without the questions that have an anticipated answer.
    pub fn without_answered_questions(&self) -> Self {
        let mut run = self.clone();
        for job in run.jobs.extract_if(.., |job| !job.stage.needs_person()) {
            run.held.retain(|held| held.record.id != job.task);
            run.set_aside.retain(|aside| aside.task != job.task);
            run.deferred_tasks.retain(|task| *task != job.task);
        }
        run.held.retain(|held| held.objected().is_none());
        run.pause_unless_waiting();
        run
    }

    /// Shows why no later state of it is on the remote.
    pub fn halt_for_failed_push(&mut self, error: Error) {
        self.phase = Phase::Halted(Halt::Failed(error));
    }

    fn pause_unless_waiting(&mut self) {
        let is_waiting = self.has_held_or_blocked_tasks() || !self.jobs.is_empty();
        if self.halt() == Some(&Halt::NeedsPerson) && !is_waiting {
            self.phase = Phase::Halted(Halt::Paused);
        }
    }
}

impl RunTransition<'_> {
    /// Replaces the run with the remote's, or with a new one, and keeps what this start asked for.
    pub(super) fn adopt_remote(&mut self, theirs: Option<Run>) {
        let (own, now) = (self.run.clone(), self.context.now);
        let fresh = || {
            let id = RunId::new(now, Some(&own.run_id));
            Run::new(id, own.location.clone(), RunOptions::default(), now)
        };
        let theirs = theirs.unwrap_or_else(fresh);
        if theirs.options.pr && !own.options.pr {
            self.notice(
                "Warning: the run had --pr. Without it, no pull request is opened or updated",
            );
        }
        let allow_red_baseline =
            own.options.allow_red_baseline || theirs.options.allow_red_baseline;
        self.run = Run {
            options: RunOptions { allow_red_baseline, ..own.options },
            phase: Phase::Starting,
            // This machine may have refs that are named after jobs that nobody else has heard of.
            serial: theirs.serial.max(own.serial),
            // As for any new run, the checkout must be clean.
            has_begun: false,
            head: None,
            is_on_own_branch: false,
            is_detached: own.is_detached,
            was_queued: own.was_queued,
            pause_requested: own.pause_requested,
            must_notify: true,
            ..theirs
        };
    }

    pub(super) fn receive(&mut self, mut answers: Vec<RemoteAnswer>) {
        let sync = &mut self.run.sync;
        sync.answered.retain(|key| answers.iter().any(|it| it.key == *key));
        answers.retain(|it| !sync.answered.contains(&it.key));
        sync.answers = answers;
        self.take_answers();
    }

    /// At the start, all of them; later, those that need no halt.
    pub(super) fn take_answers(&mut self) {
        let (phase, is_placed) = (self.run.phase.clone(), self.run.is_placed);
        let is_due = |answer: &mut RemoteAnswer| match phase {
            Phase::Starting => is_placed,
            Phase::Running => matches!(answer.command, Response::Retry { .. }),
            _ => false,
        };
        let due: Vec<_> = self.run.sync.answers.extract_if(.., is_due).collect();
        if !due.is_empty() {
            self.run.sync.dropped.clear();
        }
        for answer in due {
            let before = self.run.clone();
            if let Err(error) = self.take_answer(answer.command) {
                self.run = before;
                self.drop_answer(&error);
            }
            self.run.sync.answered.push(answer.key);
            self.run.is_selection_due |= self.run.has_lanes();
        }
    }

    /// Whoever has answered reads no log of this machine's, so the reason travels with the run.
    pub(super) fn drop_answer(&mut self, error: &Error) {
        let reason = format!("{error}. {}", error.hint);
        self.notice(&format!("Warning: an answer is dropped, as {reason}"));
        self.run.sync.note_dropped(reason);
    }

    /// The run keeps its phase, and does what the answer calls for as its next steps.
    fn take_answer(&mut self, command: Response) -> Result<()> {
        let phase = self.run.phase.clone();
        if phase != Phase::Running {
            self.run.phase = Phase::Halted(Halt::NeedsPerson);
        }
        self.on_command(command.into(), Door::CommandLine)?;
        self.run.phase = phase;
        // With no commit there is nothing to undo.
        let uncommitted = self.run.held.iter().filter(|held| held.record.commit.is_none());
        for task in uncommitted.filter_map(|held| held.objected().cloned()).collect::<Vec<_>>() {
            self.run.reopen(&[task]);
        }
        Ok(())
    }
}
