//! What a person's commands do to a run, and when they are refused.

use super::asking::Reply;
use super::attempt::try_again;
use super::machine::Step;
use super::*;
use crate::domain::decision::{Answer, Door};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::healing::HealingOutcome;
use crate::domain::log::LogType;
use crate::domain::spec::{Spec, Task, TaskId, TaskStatus};
use crate::domain::text::{head_and_tail, one_line, plain};

const MAX_NOTE_BYTES: usize = 16_000;

impl Step<'_> {
    pub fn on_command(&mut self, command: Command, door: Door) -> Result<()> {
        let bounded = |note: Option<String>| {
            note.map(|note| plain(&head_and_tail(&note, MAX_NOTE_BYTES)))
                .filter(|note| !note.trim().is_empty())
        };
        match command {
            Command::Start(options) => self.start(options),
            Command::Resume => self.resume(),
            Command::Pause => self.pause(),
            Command::Stop => self.stop(Halt::Stopped),
            Command::Interrupt if self.run.halt().is_some() => Ok(()),
            Command::Interrupt => self.stop(Halt::Interrupted),
            Command::Decide { id, answer, note } => {
                self.decide(&id, Reply { answer, note: bounded(note), door })
            }
            Command::Retry { task, note } => self.retry(&task, bounded(note), door),
            Command::Skip(task) => self.skip_by_person(&task, door),
            Command::Accept(task) => self.accept(&task, door),
        }
    }

    fn start(&mut self, options: RunOptions) -> Result<()> {
        if self.run.halt().is_none() {
            let message = format!("{} is running already", self.run.current_spec);
            return Err(Error::new(
                ErrorCode::ProjectLocked,
                message,
                "Follow it with `specorch watch`.",
            ));
        }
        let under_way = self.run.job.as_ref().filter(|job| !job.is_untouched());
        if let (Some(job), Some(only)) = (under_way, &options.task) {
            let spec = self.context.spec;
            let is_inside = |task: &Task| spec.ancestors(task).any(|parent| parent.id == *only);
            if job.task != *only && !spec.task(&job.task).is_some_and(is_inside) {
                let message =
                    format!("task {} is under way, so task {only} cannot start", job.task);
                return Err(Error::conflict(
                    message,
                    "Run without --task to finish it, or skip it first.",
                ));
            }
        }
        // What an earlier start allowed stays allowed: the failures and changes are still there.
        let allow_red_baseline = options.allow_red_baseline || self.run.options.allow_red_baseline;
        let no_commit = options.no_commit || self.run.options.no_commit;
        self.run.is_introduced = false;
        self.run.options = RunOptions { allow_red_baseline, no_commit, ..options };
        self.run.motion = Motion::Starting;
        Ok(())
    }

    fn resume(&mut self) -> Result<()> {
        match self.run.motion {
            Motion::Halted(_) => self.run.motion = Motion::Starting,
            Motion::Starting | Motion::Running => self.run.pause_requested = false,
            Motion::Halting(_) | Motion::Parking(_) => return Err(coming_to_rest()),
        }
        Ok(())
    }

    fn pause(&mut self) -> Result<()> {
        match self.run.motion {
            Motion::Halted(Halt::Paused) => {}
            Motion::Halted(_) => {
                return Err(Error::conflict("nothing is running", "See `specorch status`."));
            }
            _ => self.run.pause_requested = true,
        }
        Ok(())
    }

    fn stop(&mut self, halt: Halt) -> Result<()> {
        match self.run.motion {
            Motion::Starting | Motion::Running | Motion::Halted(Halt::Paused) => {
                self.interrupt();
                self.run.motion = Motion::Halting(halt);
            }
            Motion::Halting(Halt::Paused) => self.run.motion = Motion::Halting(halt),
            Motion::Parking(Halt::Paused) => self.run.motion = Motion::Parking(halt),
            Motion::Halting(_) | Motion::Parking(_) | Motion::Halted(_) => {}
        }
        Ok(())
    }

    fn decide(&mut self, id: &str, reply: Reply) -> Result<()> {
        let waiting = self.run.job.as_ref().map(|job| job.stage.clone());
        let (decision, pending) = match waiting {
            Some(Stage::Waiting { decision, pending }) if decision.id == id => (decision, pending),
            _ => return Err(self.no_such_decision(id)),
        };
        if reply.answer == Answer::Modify && reply.note.is_none() {
            let hint = "Say what to change, with --note TEXT.";
            return Err(Error::new(
                ErrorCode::InvalidRequest,
                "modify needs a note for the agent",
                hint,
            ));
        }
        self.steer(&decision.task_id, |step, job| step.answer(job, &decision, pending, reply))
    }

    fn no_such_decision(&self, id: &str) -> Error {
        let hint = match self.run.pending_decision() {
            Some(pending) => format!("The pending decision is {}.", pending.id),
            None => "No decision is pending; see `specorch status`.".to_owned(),
        };
        let serial = id
            .strip_prefix(&format!("{}-", self.run.run_id))
            .and_then(|rest| rest.parse::<u32>().ok());
        if serial.is_some_and(|serial| serial <= self.run.serial) {
            return Error::conflict(format!("decision {id} is no longer pending"), hint);
        }
        Error::new(ErrorCode::NotFound, format!("there is no decision {}", one_line(id, 80)), hint)
    }

    fn retry(&mut self, task: &TaskId, note: Option<String>, door: Door) -> Result<()> {
        open_task(self.context.spec, task)?;
        if self.run.skipped_tasks.contains(task)
            || (self.run.deferred_tasks.contains(task) && !self.is_current(task))
        {
            self.run.skipped_tasks.retain(|id| id != task);
            self.run.deferred_tasks.retain(|id| id != task);
            self.run.ralph_loop_attempts.remove(task);
            self.note(LogType::TaskRetried, task, "A person put it back in the run");
            return Ok(());
        }
        let is_blocked = |job: &Job| job.task == *task && matches!(job.stage, Stage::Blocked(_));
        if !self.run.job.as_ref().is_some_and(is_blocked) {
            return Err(Error::conflict(
                format!("task {task} is not blocked"),
                "See `specorch status`.",
            ));
        }
        self.steer(task, |step, job| {
            step.run.ralph_loop_attempts.remove(task);
            step.note(LogType::TaskRetried, task, "A person asked for another try");
            // The records of the earlier tries were written when the run came to rest.
            job.healings.clear();
            job.rationales.clear();
            step.record_choice(
                job,
                "The task was blocked.",
                "retry",
                &["skip", "accept"],
                note.as_deref(),
                door,
            );
            job.feedback.note = note.or(job.feedback.note.take());
            job.is_researched = false;
            job.crashes = 0;
            try_again(job)
        })
    }

    fn skip_by_person(&mut self, task: &TaskId, door: Door) -> Result<()> {
        if !self.is_current(task) {
            open_task(self.context.spec, task)?;
            self.skip(task);
            return Ok(());
        }
        self.steer(task, |step, job| {
            step.record_choice(job, "The task was open.", "skip", &["retry", "accept"], None, door);
            step.close_healing(job, HealingOutcome::Failed);
            match job.stage {
                Stage::Waiting { pending: Pending::SpecChange(_), .. } => {
                    Stage::Undo { target: UndoTarget::Spec, then: AfterUndo::Skip }
                }
                _ => Stage::Leave(Leaving::Skipped),
            }
        })
    }

    pub fn skip(&mut self, task: &TaskId) {
        self.run.deferred_tasks.retain(|id| id != task);
        if !self.run.skipped_tasks.contains(task) {
            self.run.skipped_tasks.push(task.clone());
            self.note(LogType::TaskSkipped, task, "Skipped by a person; it stays open");
        }
    }

    fn accept(&mut self, task: &TaskId, door: Door) -> Result<()> {
        let job = self.run.job.as_ref();
        if job.is_some_and(|job| {
            matches!(job.stage, Stage::Waiting { pending: Pending::SpecChange(_), .. })
        }) {
            return Err(Error::conflict(
                "a change to the spec waits for a decision",
                "Answer that first: a commit would take the change along.",
            ));
        }
        if job.is_some_and(|job| job.task == *task && self.task_of(job).is_none()) {
            let message =
                format!("the spec no longer has task {task} as it was when its work was done");
            return Err(Error::conflict(
                message,
                "Put the task back, or skip it to set that work aside.",
            ));
        }
        if self.is_current(task) {
            return self.steer(task, |step, job| {
                step.record_choice(
                    job,
                    "The task was open.",
                    "accept",
                    &["retry", "skip"],
                    None,
                    door,
                );
                step.finish(job, Work::accepted(door).into())
            });
        }
        open_task(self.context.spec, task)?;
        if self.run.schedule(self.context.spec).has_open_children(task) {
            let message = format!("task {task} has open children");
            return Err(Error::conflict(
                message,
                "Accept or finish them, and it closes with the last.",
            ));
        }
        if !self
            .run
            .chores
            .iter()
            .any(|chore| matches!(chore, Chore::Accept { task: other, .. } if other == task))
        {
            self.run.chores.push(Chore::Accept { task: task.clone(), door });
        }
        if let Motion::Halted(halt) | Motion::Parking(halt) = &self.run.motion {
            self.run.motion = Motion::Halting(halt.clone());
        }
        Ok(())
    }

    fn is_current(&self, task: &TaskId) -> bool {
        self.run.job.as_ref().is_some_and(|job| job.task == *task)
    }

    /// Moves the job to the stage that `change` gives, which only a run at rest allows.
    fn steer(
        &mut self,
        task: &TaskId,
        change: impl FnOnce(&mut Self, &mut Job) -> Stage,
    ) -> Result<()> {
        let Some(mut job) = self.run.job.take_if(|_| matches!(self.run.motion, Motion::Halted(_)))
        else {
            let message = format!("task {task} is being worked on");
            return Err(Error::conflict(message, "End the attempt with `specorch stop` first."));
        };
        let stage = change(self, &mut job);
        if stage != job.stage {
            self.run.motion = match self.context.pace {
                Pace::GoOn => Motion::Starting,
                Pace::Hold => Motion::Halting(Halt::Paused),
            };
        }
        self.run.job = Some(Job { stage, ..job });
        Ok(())
    }
}

/// The task with this id, or an error that says there is none.
pub fn known_task<'a>(spec: &'a Spec, id: &TaskId) -> Result<&'a Task> {
    spec.task(id).ok_or_else(|| {
        let message = format!("{} has no task {}", spec.feature_name, one_line(id.as_str(), 80));
        Error::new(ErrorCode::NotFound, message, "`specorch check` lists the tasks and their ids.")
    })
}

fn open_task(spec: &Spec, id: &TaskId) -> Result<()> {
    if known_task(spec, id)?.status == TaskStatus::Completed {
        return Err(Error::conflict(
            format!("task {id} is completed already"),
            "Untick it to have it done again.",
        ));
    }
    Ok(())
}

fn coming_to_rest() -> Error {
    Error::conflict("the run is coming to rest", "Ask again in a moment.")
}
