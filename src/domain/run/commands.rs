//! What a person's commands do to a run, and when they are refused.

use super::machine::RunTransition;
use super::*;
use crate::domain::decision::{Answer, Door};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::TaskId;
use crate::domain::job::{DecisionReply, Job, JobInput, Stage};
use crate::domain::log::LogType;
use crate::domain::options::RunOptions;
use crate::domain::spec::{Spec, Task, TaskStatus};
use crate::domain::text::{head_and_tail, one_line, plain};

const MAX_NOTE_BYTES: usize = 16_000;

/// What can be asked of a run.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// Start, or continue with these options.
    Start(RunOptions),
    Resume,
    Pause,
    Stop,
    /// As `Stop`, because the process is about to end.
    Interrupt,
    /// As `Resume`, after an interruption: a pause that was asked for still applies.
    Recover,
    Decide {
        id: String,
        answer: Answer,
        note: Option<String>,
    },
    Retry {
        task: TaskId,
        note: Option<String>,
    },
    Skip(TaskId),
    Accept(TaskId),
}

impl RunTransition<'_> {
    pub fn on_command(&mut self, command: Command, door: Door) -> Result<()> {
        let bounded = |note: Option<String>| {
            note.map(|note| plain(&head_and_tail(&note, MAX_NOTE_BYTES)))
                .filter(|note| !note.trim().is_empty())
        };
        match command {
            Command::Start(options) => self.start(options),
            Command::Resume => {
                self.run.pause_requested = false;
                self.resume()
            }
            Command::Recover => self.resume(),
            Command::Pause => self.pause(),
            Command::Stop => self.stop(Halt::Stopped),
            Command::Interrupt if self.run.halt().is_some() => Ok(()),
            Command::Interrupt => self.stop(Halt::Interrupted),
            Command::Decide { id, answer, note } => {
                self.decide(&id, DecisionReply { answer, note: bounded(note), door })
            }
            Command::Retry { task, note } => self.retry(&task, bounded(note), door),
            Command::Skip(task) if self.job_for(&task).is_some() => {
                self.steer(&task, JobInput::Skip(door))
            }
            Command::Skip(task) => open_task(self.context.spec, &task).map(|_| self.skip(&task)),
            Command::Accept(task) => self.accept(&task, door),
        }
    }

    fn start(&mut self, options: RunOptions) -> Result<()> {
        if self.run.halt().is_none() {
            let message = format!("{} is running already", self.run.current_spec);
            let hint = "Follow it with `specorch watch`.";
            return Err(Error::new(ErrorCode::ProjectLocked, message, hint));
        }
        let in_progress = self.run.current_job().filter(|job| !job.has_no_work());
        if let (Some(job), Some(only)) = (in_progress, &options.task) {
            let spec = self.context.spec;
            let is_inside = |task: &Task| spec.ancestors(task).any(|parent| parent.id == *only);
            if job.task != *only && !spec.task(&job.task).is_some_and(is_inside) {
                let message =
                    format!("task {} is in progress, so task {only} cannot start", job.task);
                let hint = "Run without --task to finish it, or skip it first.";
                return Err(Error::conflict(message, hint));
            }
        }
        let options = self.run.keeping_place(options)?;
        // What an earlier start allowed stays allowed: the failures and changes are still there.
        let allow_red_baseline = options.allow_red_baseline || self.run.options.allow_red_baseline;
        let no_commit = options.no_commit || self.run.options.no_commit;
        self.run.options = RunOptions { allow_red_baseline, no_commit, ..options };
        (self.run.is_introduced, self.run.pause_requested) = (false, false);
        self.run.is_placed = false;
        self.run.is_detached |= self.context.mode.has_queue();
        self.run.phase = Phase::Starting;
        Ok(())
    }

    fn resume(&mut self) -> Result<()> {
        match self.run.phase {
            Phase::Halted(_) => self.run.phase = Phase::Starting,
            Phase::Starting | Phase::Running => {}
            Phase::Halting(_) | Phase::Finalizing(_) => {
                return Err(Error::conflict("the run is halting", "Try again in a moment."));
            }
        }
        Ok(())
    }

    fn pause(&mut self) -> Result<()> {
        match self.run.phase {
            Phase::Halted(Halt::Paused) => {}
            Phase::Halted(_) => {
                return Err(Error::conflict("nothing is running", "See `specorch status`."));
            }
            _ => self.run.pause_requested = true,
        }
        Ok(())
    }

    fn stop(&mut self, halt: Halt) -> Result<()> {
        let is_a_persons = halt == Halt::Stopped;
        match self.run.phase {
            // A push may hang for minutes. The next start repeats it.
            Phase::Halting(_) if self.run.step() == Some(RunStep::Publish) => {
                self.run.has_begun = true;
                self.run.phase = Phase::Halting(halt);
            }
            Phase::Starting | Phase::Running | Phase::Halted(Halt::Paused) => {
                self.tell_active_job(JobInput::Interrupted)?;
                self.run.phase = Phase::Halting(halt);
            }
            // A service would resume an interrupted run by itself.
            Phase::Halting(Halt::Paused | Halt::Interrupted) | Phase::Halted(Halt::Interrupted)
                if is_a_persons =>
            {
                self.run.phase = Phase::Halting(halt);
            }
            Phase::Finalizing(Halt::Paused | Halt::Interrupted) if is_a_persons => {
                self.run.phase = Phase::Finalizing(halt);
            }
            // It is halting anyway, but the queue must not continue.
            Phase::Halting(_) | Phase::Finalizing(_) => self.run.pause_requested |= is_a_persons,
            Phase::Halted(_) => {}
        }
        Ok(())
    }

    fn decide(&mut self, id: &str, reply: DecisionReply) -> Result<()> {
        let Some(decision) = self.run.pending_decision().filter(|decision| decision.id == id)
        else {
            return Err(self.no_such_decision(id));
        };
        if reply.answer == Answer::Modify && reply.note.is_none() {
            let hint = "Say what to change, with --note TEXT.";
            return Err(Error::new(
                ErrorCode::InvalidRequest,
                "modify needs a note for the agent",
                hint,
            ));
        }
        self.steer(&decision.task_id.clone(), JobInput::Decide(reply))
    }

    fn no_such_decision(&self, id: &str) -> Error {
        let hint = match self.run.pending_decision() {
            Some(pending) => format!("The pending decision is {}.", pending.id),
            None => "No decision is pending; see `specorch status`.".to_owned(),
        };
        if self.run.run_id.serial_in(id).is_some_and(|serial| serial <= self.run.serial) {
            return Error::conflict(format!("decision {id} is no longer pending"), hint);
        }
        Error::new(ErrorCode::NotFound, format!("there is no decision {}", one_line(id, 80)), hint)
    }

    fn retry(&mut self, task: &TaskId, note: Option<String>, door: Door) -> Result<()> {
        open_task(self.context.spec, task)?;
        let (run, job) = (&self.run, self.job_for(task));
        if run.skipped_tasks.contains(task) || (run.deferred_tasks.contains(task) && job.is_none())
        {
            self.run.skipped_tasks.retain(|id| id != task);
            self.run.deferred_tasks.retain(|id| id != task);
            self.run.ralph_loop_attempts.remove(task);
            self.log(LogType::TaskRetried, task, "A person put it back in the run");
            return Ok(());
        }
        if !job.is_some_and(|job| matches!(job.stage, Stage::Blocked(_))) {
            return Err(Error::conflict(
                format!("task {task} is not blocked"),
                "See `specorch status`.",
            ));
        }
        self.steer(task, JobInput::Retry { note, door })
    }

    fn accept(&mut self, task: &TaskId, door: Door) -> Result<()> {
        let spec = self.context.spec;
        if self.run.jobs.iter().any(Job::is_waiting_on_spec_change) {
            let hint = "Answer that first: a commit would include the change.";
            return Err(Error::conflict("a change to the spec waits for a decision", hint));
        }
        if let Some(job) = self.job_for(task) {
            if job.task_in(spec).is_none() {
                let message =
                    format!("task {task} has been removed or renumbered since its work was done");
                let hint = "Put the task back, or skip it to set that work aside.";
                return Err(Error::conflict(message, hint));
            }
            return self.steer(task, JobInput::Accept(door));
        }
        let task = open_task(spec, task)?;
        if self.run.schedule(spec).has_open_children(&task.id) {
            let hint = "Accept or finish them, and it closes with the last.";
            return Err(Error::conflict(format!("task {} has open children", task.id), hint));
        }
        if !self.run.jobs.iter().any(|job| job.task == task.id) {
            let id = self.run.next_job_id();
            self.run.jobs.push(Job::accept_only(id, task, door, self.context.now));
        }
        if let Phase::Halted(halt) | Phase::Finalizing(halt) = &self.run.phase {
            self.run.phase = Phase::Halting(halt.clone());
        }
        Ok(())
    }

    fn job_for(&self, task: &TaskId) -> Option<&Job> {
        self.run.jobs.iter().find(|job| job.task == *task && !job.is_accept_only)
    }

    /// Passes a command to the job of `task`, which only a halted run allows.
    fn steer(&mut self, task: &TaskId, input: JobInput) -> Result<()> {
        let Some(job) = self.job_for(task).filter(|_| self.run.halt().is_some()) else {
            let message = format!("task {task} is being worked on");
            return Err(Error::conflict(message, "End the attempt with `specorch stop` first."));
        };
        let (id, before) = (job.id.clone(), job.stage.clone());
        self.tell_job(&id, input)?;
        if self.run.job(&id).is_none_or(|job| job.stage != before) {
            self.run.phase = match self.context.mode {
                Mode::OneRequest => Phase::Halting(Halt::Paused),
                _ => Phase::Starting,
            };
        }
        Ok(())
    }
}

fn open_task<'a>(spec: &'a Spec, id: &TaskId) -> Result<&'a Task> {
    let task = spec.known_task(id)?;
    if task.status == TaskStatus::Completed {
        let hint = "Untick it to have it done again.";
        return Err(Error::conflict(format!("task {id} is completed already"), hint));
    }
    Ok(task)
}
