//! What a person's commands do to a run, and when they are refused.

use super::blocked::SetAsideTask;
use super::held::HeldTask;
use super::machine::RunTransition;
use super::*;
use crate::domain::decision::{Answer, Door};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::TaskId;
use crate::domain::job::{DecisionReply, Job, JobInput, Obstacle, Stage};
use crate::domain::log::LogType;
use crate::domain::options::RunOptions;
use crate::domain::spec::{Spec, Task, TaskKind, TaskStatus};
use crate::domain::text::{head_and_tail, listed, one_line, plain};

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
    /// Advice for every later prompt.
    Note(String),
}

impl Command {
    /// The task that it is about, if it names one.
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Retry { task, .. } | Self::Skip(task) | Self::Accept(task) => Some(task),
            _ => None,
        }
    }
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
            Command::Skip(task) => self.skip_open(&task),
            Command::Accept(task) => self.accept(&task, door),
            Command::Note(text) => self.note(&text),
        }
    }

    fn start(&mut self, options: RunOptions) -> Result<()> {
        if self.run.halt().is_none() {
            let message = format!("{} is running already", self.run.current_spec);
            let hint = "Follow it with `specorch watch`.";
            return Err(Error::new(ErrorCode::ProjectLocked, message, hint));
        }
        let in_progress = self.run.jobs.iter().filter(|it| !it.is_accept_only && !it.has_no_work());
        for (job, only) in in_progress.filter_map(|job| Some((job, options.task.as_ref()?))) {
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
        self.run.options.check()?;
        (self.run.is_introduced, self.run.pause_requested) = (false, false);
        (self.run.is_placed, self.run.sync.leased) = (false, None);
        self.run.is_detached |= self.context.mode.has_queue();
        self.restart();
        Ok(())
    }

    pub(super) fn restart(&mut self) {
        (self.run.phase, self.run.must_notify) = (Phase::Starting, true);
        // A task that is back in the run need not wait for a manual one that came up without it.
        if !self.run.set_aside.is_empty()
            && let Some(next) = self.run.schedule(self.context.spec).next()
        {
            let must_wait = |job: &Job| job.only_waits_as_manual() && job.task != next.id;
            self.run.jobs.retain(|job| !must_wait(job));
        }
    }

    fn resume(&mut self) -> Result<()> {
        match self.run.phase {
            Phase::Halted(_) => self.restart(),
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
        self.run.sync.hurry();
        match self.run.phase {
            // A push may hang for minutes. The next start repeats it.
            Phase::Halting(_) if self.run.is_publishing() => {
                self.run.has_begun = true;
                self.run.phase = Phase::Halting(halt);
            }
            Phase::Starting | Phase::Running | Phase::Halted(Halt::Paused) => {
                self.tell_working_jobs(&JobInput::Interrupted)?;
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
        let pending = self.run.pending_decisions().find(|decision| decision.id == id);
        let Some(decision) = pending.or(self.run.held_decision(id)).cloned() else {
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
        // No further attempt at this task will read it.
        if let (Answer::Proceed, Some(note)) = (reply.answer, &reply.note) {
            self.note(&format!("On agreeing to task {}: {note}", decision.task_id))?;
        }
        match self.run.held_task(&decision.task_id) {
            Some(_) => self.answer_held(&decision, reply),
            None => self.steer(&decision.task_id, JobInput::Decide(reply)),
        }
    }

    fn no_such_decision(&self, id: &str) -> Error {
        let held = self.run.held.iter().find_map(HeldTask::decision);
        let hint = match self.run.pending_decision().or(held) {
            Some(pending) => format!("The pending decision is {}.", pending.id),
            None => "No decision is pending; see `specorch status`.".to_owned(),
        };
        if self.run.run_id.serial_in(id).is_some_and(|serial| serial <= self.run.serial) {
            return Error::conflict(format!("decision {id} is no longer pending"), hint);
        }
        Error::new(ErrorCode::NotFound, format!("there is no decision {}", one_line(id, 80)), hint)
    }

    fn retry(&mut self, task: &TaskId, note: Option<String>, door: Door) -> Result<()> {
        let open = open_task(self.context.spec, task)?;
        self.refuse_if_held(task)?;
        if open.kind != TaskKind::Manual
            && self.run.deferred_tasks.contains(task)
            && self.job_for(task).is_none_or(Job::only_waits_as_manual)
        {
            self.give_back(open, note.clone());
        }
        let was_set_aside = self.job_for(task).is_none() && self.bring_back(task, note.clone());
        let (run, job) = (&self.run, self.job_for(task));
        if was_set_aside
            || run.skipped_tasks.contains(task)
            || (run.deferred_tasks.contains(task) && job.is_none())
        {
            self.run.skipped_tasks.retain(|id| id != task);
            self.run.deferred_tasks.retain(|id| id != task);
            self.run.ralph_loop_attempts.remove(task);
            self.log(LogType::TaskRetried, task, "A person put it back in the run");
            if was_set_aside {
                self.go_on(task);
            }
            return Ok(());
        }
        if !job.is_some_and(|job| matches!(job.stage, Stage::Blocked(_))) {
            let hint = match listed(self.run.blocked_tasks(), 20) {
                none if none.is_empty() => "See `specorch status`.".to_owned(),
                blocked => format!("It runs once all that it needs is done. Blocked: {blocked}."),
            };
            return Err(Error::conflict(format!("task {task} is not blocked"), hint));
        }
        self.steer(task, JobInput::Retry { note, door })
    }

    fn skip_open(&mut self, task: &TaskId) -> Result<()> {
        open_task(self.context.spec, task)?;
        self.refuse_if_held(task)?;
        let was_blocked = self.run.blocked_tasks().contains(task);
        self.skip(task);
        if was_blocked {
            self.go_on(task);
        }
        Ok(())
    }

    fn refuse_if_held(&self, task: &TaskId) -> Result<()> {
        let Some(decision) = self.run.held_task(task).and_then(HeldTask::decision) else {
            return Ok(());
        };
        let hint =
            format!("Answer with `specorch decide {} proceed`, or with reject.", decision.id);
        Err(Error::conflict(format!("task {task} is held, with its work committed"), hint))
    }

    fn note(&mut self, text: &str) -> Result<()> {
        let text = plain(text).trim().to_owned();
        let bytes: usize = self.run.advice.iter().chain([&text]).map(String::len).sum();
        if text.is_empty() {
            let hint = "Say what the agent should know.";
            return Err(Error::new(ErrorCode::InvalidRequest, "the note is empty", hint));
        } else if bytes > MAX_NOTE_BYTES {
            let message = format!("a run's notes may have {MAX_NOTE_BYTES} bytes in all");
            let hint = "Put the advice in a file of the project, and name that in a short note.";
            return Err(Error::new(ErrorCode::TooLarge, message, hint));
        } else if !self.run.advice.contains(&text) {
            self.notice(&format!("Every later prompt gets this note: {text}"));
            self.run.advice.push(text);
        }
        Ok(())
    }

    pub(super) fn accept(&mut self, task: &TaskId, door: Door) -> Result<()> {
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
        let set_aside = self.run.set_aside_task(&task.id).cloned();
        let has_own_work = set_aside.is_some() || self.run.held_task(&task.id).is_some();
        if self.run.schedule(spec).waits_for_children(&task.id) && !has_own_work {
            let hint = "Accept or finish them, and it closes with the last.";
            return Err(Error::conflict(format!("task {} has open children", task.id), hint));
        }
        if let Some(earlier) = &set_aside {
            self.check_can_restore(earlier)?;
            if let Some(Obstacle::Failure(failure)) = &earlier.obstacle {
                let cause = one_line(&failure.message, 400);
                let warning = format!("Warning: its work is taken as it failed: {cause}");
                self.log(LogType::Notice, &task.id, &warning);
            }
        }
        if !self.run.jobs.iter().any(|job| job.task == task.id) {
            let mut job = Job::accept_only(self.run.next_job_id(), task, door, self.context.now);
            if let Some(work) = set_aside.as_ref().and_then(|it| it.work.clone()) {
                (job.stage, job.work) = (Stage::Restore(Some(door)), Some(work));
            }
            job.lane_refs = set_aside.map(|it| it.lane_refs).unwrap_or_default();
            self.run.jobs.push(job);
        }
        if has_own_work {
            self.go_on(&task.id);
        }
        if let Phase::Halted(halt) | Phase::Finalizing(halt) = &self.run.phase {
            self.run.phase = Phase::Halting(halt.clone());
        }
        Ok(())
    }

    fn check_can_restore(&self, earlier: &SetAsideTask) -> Result<()> {
        let task = &earlier.task;
        if earlier.is_withheld {
            let message = format!("the work on task {task} may hold a secret, so it is not pushed");
            let hint = "Retry it with a note, or commit a clean version and tick the box yourself.";
            return Err(Error::conflict(message, hint));
        }
        if let (None, Some(undone), None) = (&earlier.work, &earlier.undone, &self.run.head) {
            let message = format!("the work on task {task} is out of the tree. {undone}");
            return Err(Error::conflict(
                message,
                "Copy it back and tick the box yourself, or retry.",
            ));
        }
        if !earlier.left_out.is_empty() {
            let files = listed(earlier.left_out.iter().map(|it| it.display()), 10);
            let message = format!(
                "the work on task {task} cannot be restored whole, as its ref lacks {files}"
            );
            let hint = "Retry it; or copy the work from .kiro/state/aside in the checkout that did \
                        it, commit that and tick the box yourself.";
            return Err(Error::conflict(message, hint));
        }
        let is_at_work = |job: &&Job| {
            job.is_in_checkout()
                && (job.has_reference || self.run.halt().is_none() && job.task != *task)
        };
        match self.run.jobs.iter().find(is_at_work) {
            Some(job) if earlier.work.is_some() => Err(Error::conflict(
                format!("task {} has its work in the tree, where that of {task} must go", job.task),
                "Try again once it is done; `specorch pause` holds the run there.",
            )),
            _ => Ok(()),
        }
    }

    /// Lets a run that has waited for a person continue, once `answered` is the last of its blocked
    /// and held tasks. Some answers need a halted run, so an earlier start would refuse them.
    fn go_on(&mut self, answered: &TaskId) {
        // After a conflict, work that was to be accepted did not fit.
        let is_waiting = match self.run.halt() {
            Some(Halt::Failed(error)) => error.code == ErrorCode::Conflict,
            halt => halt == Some(&Halt::NeedsPerson),
        };
        if !is_waiting {
            return;
        }
        match self.run.awaits_answer_besides(answered) {
            true => self.run.phase = Phase::Halted(Halt::NeedsPerson),
            false => self.continue_after_answer(),
        }
    }

    fn continue_after_answer(&mut self) {
        match self.context.mode {
            Mode::OneRequest => self.run.phase = Phase::Halting(Halt::Paused),
            _ => self.restart(),
        }
    }

    fn job_for(&self, task: &TaskId) -> Option<&Job> {
        self.run.jobs.iter().find(|job| job.task == *task && !job.is_accept_only)
    }

    /// Passes a command to the job of `task`, which must not be at work.
    fn steer(&mut self, task: &TaskId, input: JobInput) -> Result<()> {
        let is_halted = self.run.halt().is_some();
        let is_at_rest =
            |job: &&Job| is_halted || (self.run.has_lanes() && job.stage.needs_person());
        let Some(job) = self.job_for(task).filter(is_at_rest) else {
            let message = format!("task {task} is being worked on");
            return Err(Error::conflict(message, "End the attempt with `specorch stop` first."));
        };
        let (id, before, was_manual) =
            (job.id.clone(), (job.stage.clone(), job.is_bookkeeping()), job.only_waits_as_manual());
        self.tell_job(&id, input)?;
        if !is_halted
            || self
                .run
                .job(&id)
                .is_some_and(|job| (job.stage.clone(), job.is_bookkeeping()) == before)
        {
            return Ok(());
        }
        // A manual task is one item of the list, and the others can be answered only in a halt.
        let is_bookkeeping = self.run.job(&id).is_none_or(Job::is_bookkeeping);
        match was_manual && is_bookkeeping && self.run.awaits_answer_besides(task) {
            true => self.run.phase = Phase::Halting(Halt::NeedsPerson),
            false => self.continue_after_answer(),
        }
        Ok(())
    }
}

pub fn open_task<'a>(spec: &'a Spec, id: &TaskId) -> Result<&'a Task> {
    let task = spec.known_task(id)?;
    if task.status == TaskStatus::Completed {
        let hint = "Untick it to have it done again.";
        return Err(Error::conflict(format!("task {id} is completed already"), hint));
    }
    Ok(task)
}
