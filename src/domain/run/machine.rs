//! The transition function, and the steps between tasks.

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::domain::agent::Usage;
use crate::domain::decision::Severity;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::log::LogType;
use crate::domain::report::Tick;
use crate::domain::risk::SensitivePaths;
use crate::domain::settings::Settings;
use crate::domain::spec::{Spec, Task, TaskId, TaskKind};
use crate::domain::status::Status;
use crate::domain::text::{counted, listed};

/// Crashes in a row, with no act coming to its end, after which the task is held to blame.
pub(super) const MAX_CRASHES: u32 = 5;

/// What a run does once a person has answered it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pace {
    #[default]
    GoOn,
    /// The process is here for one request: it does the bookkeeping, and the next run goes on.
    Hold,
}

/// All that a transition may look at besides the run.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The spec as it was last read.
    pub spec: &'a Spec,
    pub settings: &'a Settings,
    pub sensitive: &'a SensitivePaths,
    pub pace: Pace,
    pub now: Timestamp,
}

/// One transition under way. The job is lifted out of the run, so that rules can hold both.
pub(super) struct Step<'a> {
    pub run: &'a mut Run,
    pub context: Context<'a>,
    pub notes: Vec<Note>,
}

impl Run {
    /// Takes `input` to the next state, and returns what to announce.
    ///
    /// An error means that the input does not fit the state, which is then unchanged.
    pub fn apply(&mut self, input: Input, context: Context<'_>) -> Result<Vec<Note>> {
        let mut next = self.clone();
        let mut step = Step { run: &mut next, context, notes: Vec::new() };
        step.count_time();
        match input {
            Input::Done(outcome, usage) => step.on_done(outcome, usage)?,
            Input::Spent(usage) => step.spend(usage),
            Input::Lost => step.interrupt(),
            Input::Crashed => step.on_crash(),
            Input::Unsaved(error) => step.on_unsaved(error),
            Input::Command(command, door) => step.on_command(command, door)?,
        }
        step.come_to_rest_if_due();
        let notes = step.notes;
        next.current_task = next.job.as_ref().map(|job| job.task.clone());
        next.clock = next.halt().is_none().then_some(context.now);
        if matches!(next.motion, Motion::Parking(_)) && !matches!(self.motion, Motion::Parking(_)) {
            next.serial += 1;
        }
        *self = next;
        Ok(notes)
    }
}

impl Step<'_> {
    pub fn note(&mut self, kind: LogType, task: &TaskId, message: &str) {
        self.notes.push(Note::new(kind, Some(task), message));
    }

    pub fn ask_at(&self) -> Severity {
        let configured = self.context.settings.decisions.ask_at;
        if self.run.options.unattended { configured.max(Severity::High) } else { configured }
    }

    fn count_time(&mut self) {
        let since = self.run.clock.map(|then| self.context.now.duration_since(then).as_millis());
        self.run.active_ms += since.and_then(|ms| u64::try_from(ms).ok()).unwrap_or(0);
    }

    fn spend(&mut self, usage: Usage) {
        self.run.usage += usage;
        if let Some(job) = &mut self.run.job {
            job.usage += usage;
        }
    }

    fn on_done(&mut self, outcome: Result<Outcome>, usage: Usage) -> Result<()> {
        self.spend(usage);
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => {
                self.on_error(error);
                return Ok(());
            }
        };
        match (self.run.act(), outcome) {
            (Some(Act::Start), Outcome::Done) => self.on_started(),
            (Some(Act::Start), Outcome::Orphaned(orphan)) => self.adopt(orphan),
            (Some(Act::Select), Outcome::Done) => self.select(),
            (Some(Act::Chore(_)), Outcome::Ticked { tick, parents }) => {
                self.run.chores.remove(0);
                self.on_ticked(tick.as_deref(), parents);
            }
            (Some(Act::Work(_)), outcome) => return self.on_work_done(outcome),
            (Some(Act::Park), Outcome::Done) => self.on_parked(),
            (act, outcome) => {
                return Err(Error::internal(format!("{outcome:?} cannot end {act:?}")));
            }
        }
        Ok(())
    }

    fn on_error(&mut self, error: Error) {
        let was_agent = self.run.job.as_ref().is_some_and(|job| job.stage == Stage::Agent);
        self.interrupt();
        if error.code == ErrorCode::Stopped {
            return;
        }
        if matches!(self.run.act(), Some(Act::Chore(_))) {
            // It would fail again at every start, and is asked for anew at little cost.
            self.run.chores.remove(0);
        }
        match self.run.motion {
            Motion::Parking(_) => {
                // Of a cause and the failure to tidy up after it, the cause is the one to tell.
                if !matches!(self.run.motion, Motion::Parking(Halt::Failed(_))) {
                    self.run.motion = Motion::Parking(Halt::Failed(error));
                }
                self.on_parked();
            }
            _ if was_agent => self.run.motion = Motion::Halting(Halt::Failed(error)),
            _ => self.run.motion = Motion::Parking(Halt::Failed(error)),
        }
    }

    fn on_unsaved(&mut self, error: Error) {
        match &self.run.motion {
            Motion::Halted(Halt::Failed(_)) => self.announce_end(),
            Motion::Halted(_) => {
                self.run.motion = Motion::Halted(Halt::Failed(error));
                self.announce_end();
            }
            _ => self.run.motion = Motion::Parking(Halt::Failed(error)),
        }
    }

    /// Every other act is simply repeated; an agent's half-done attempt is inspected first.
    pub fn interrupt(&mut self) {
        if let Some(job) = self.run.job.as_mut().filter(|job| job.stage == Stage::Agent) {
            job.stage = Stage::Inspect(CallEnd::Interrupted);
        }
    }

    fn on_crash(&mut self) {
        let was_working = matches!(self.run.act(), Some(Act::Work(_)));
        self.interrupt();
        if matches!(self.run.motion, Motion::Starting | Motion::Running) {
            self.run.motion = Motion::Halting(Halt::Interrupted);
        }
        if let Some(mut job) = self.run.job.take_if(|_| was_working) {
            job.crashes += 1;
            // The next start blocks it, after the tidying; this is for when the tidying crashes.
            if job.crashes > MAX_CRASHES {
                job.stage = self.block_for_crashes(&mut job);
            }
            self.run.job = Some(job);
        }
    }

    fn block_for_crashes(&mut self, job: &mut Job) -> Stage {
        let message = format!("specorch itself ended {} times in a row in this task", job.crashes);
        self.block(job, Failure::new(FailureSource::Agent, &message, ""))
    }

    fn on_started(&mut self) {
        self.run.motion = Motion::Running;
        self.announce_start();
        let Some(mut job) = self.run.job.take() else { return self.select() };
        if job.is_untouched() {
            // The options may have changed since it was chosen.
            return self.select();
        }
        if job.crashes >= MAX_CRASHES && !job.stage.needs_person() {
            job.stage = self.block_for_crashes(&mut job);
        }
        job.stage = match self.departure(&job) {
            Some(leaving) => Stage::Leave(leaving),
            None => self.reconsider(&mut job),
        };
        self.run.job = Some(job);
    }

    fn adopt(&mut self, orphan: Orphan) {
        let Some(task) = self.context.spec.task(&orphan.task) else { return self.on_started() };
        let job = Job::new(self.run.next_key(), task, orphan.half, self.context.now);
        let stage = Stage::Inspect(CallEnd::Interrupted);
        self.run.job = Some(Job { stage, touched: orphan.touched, has_reference: true, ..job });
        self.run.has_begun = true;
        self.note(LogType::Notice, &task.id, "An earlier run left this task under way; it goes on");
    }

    fn announce_start(&mut self) {
        let schedule = self.run.schedule(self.context.spec);
        let of_kind = |kind: TaskKind| -> Vec<&TaskId> {
            schedule.open().filter(|task| task.kind == kind).map(|task| &task.id).collect()
        };
        let (checkpoints, manual) = (of_kind(TaskKind::Checkpoint), of_kind(TaskKind::Manual));
        let open = schedule.open().count();
        let message = format!("Running {}: {} to do", self.run.current_spec, counted(open, "task"));
        let data = json!({
            "spec": self.run.current_spec, "open": open, "checkpoints": checkpoints, "manualTasks": manual,
        });
        self.notes.push(Note::new(LogType::ExecutionStarted, None, &message).with(data));

        if std::mem::replace(&mut self.run.is_introduced, true) {
            return;
        }

        let checkpoints_fate = if self.ask_at() > Severity::Medium {
            "will pass on green tests"
        } else {
            "will wait for you (--unattended passes them on green)"
        };
        let manual_fate = if self.run.options.unattended {
            "will be left open for you"
        } else {
            "will wait for you"
        };
        for (ids, noun, fate) in
            [(checkpoints, "checkpoint", checkpoints_fate), (manual, "manual task", manual_fate)]
        {
            if !ids.is_empty() {
                let message = format!(
                    "{} {fate}: {}",
                    counted(ids.len(), noun),
                    listed(ids.iter().map(|id| format!("task {id}")), 20)
                );
                self.notes.push(Note::new(LogType::Notice, None, &message));
            }
        }
    }

    /// Picks the next task, or ends the run.
    pub fn select(&mut self) {
        if !self.run.chores.is_empty() {
            return;
        }
        if let Err(error) = self.context.spec.runnable() {
            return self.on_error(error);
        }
        loop {
            let schedule = self.run.schedule(self.context.spec);
            let Some(task) = schedule.next() else { return self.wind_up() };
            if self.run.pause_requested {
                self.run.motion = Motion::Halting(Halt::Paused);
                return;
            }
            if task.kind != TaskKind::Manual || !self.run.options.unattended {
                return self.take_up(task);
            }
            self.defer(&task.id);
        }
    }

    fn take_up(&mut self, task: &Task) {
        let half = self.run.options.first_half(task);
        let mut job = Job::new(self.run.next_key(), task, half, self.context.now);
        self.note(LogType::TaskQueued, &task.id, &task.description);
        if task.kind == TaskKind::Manual || self.run.deferred_tasks.contains(&task.id) {
            let reason =
                self.run.reasons_for_deferral.get(&task.id).unwrap_or(&task.description).clone();
            job.stage = self.ask_for_hands(&mut job, &reason);
        }
        self.run.job = Some(job);
    }

    pub fn defer(&mut self, task: &TaskId) {
        if !self.run.deferred_tasks.contains(task) {
            self.run.deferred_tasks.push(task.clone());
            self.note(LogType::TaskSkipped, task, "Needs a person, so it is left for the end");
        }
    }

    fn wind_up(&mut self) {
        let schedule = self.run.schedule(self.context.spec);
        let left = schedule.open().find(|task| self.run.deferred_tasks.contains(&task.id));
        let closing = schedule.closing();
        match left {
            _ if !closing.is_empty() => self.run.chores.push(Chore::Close(closing)),
            Some(task) => self.take_up(task),
            None => self.run.motion = Motion::Halting(Halt::Completed),
        }
    }

    pub fn on_ticked(&mut self, tick: Option<&Tick>, parents: Vec<TaskId>) {
        if let Some(tick) = tick {
            let message = format!("{} ({})", tick.title, tick.evidence);
            let data = json!({
                "evidence": tick.evidence, "attempts": tick.attempts, "commit": tick.commit,
                "usage": tick.usage, "door": tick.door,
            });
            self.notes.push(Note::new(LogType::TaskCompleted, Some(&tick.id), &message).with(data));
            self.run.completed_tasks.push(tick.id.clone());
            self.run.deferred_tasks.retain(|id| *id != tick.id);
            self.run.skipped_tasks.retain(|id| *id != tick.id);
        }
        for parent in parents {
            self.note(LogType::TaskCompleted, &parent, "Closed with its last required child");
            self.run.completed_tasks.push(parent);
        }
    }

    /// Starts to halt when a person or a budget is in the way, and parks once all is tidy.
    fn come_to_rest_if_due(&mut self) {
        if let (Motion::Running, Some(job)) = (&self.run.motion, &self.run.job) {
            let spent = job
                .stage
                .spends_budget()
                .then(|| self.run.spent_budget(&self.context.settings.budget));
            if job.stage.needs_person() {
                self.run.has_begun = true;
                self.run.motion = Motion::Halting(Halt::NeedsPerson);
            } else if let Some(error) = spent.flatten() {
                self.interrupt();
                self.run.motion = Motion::Halting(Halt::Failed(error));
            }
        }
        if let (Motion::Halting(halt), None) = (&self.run.motion, self.run.act()) {
            let is_all_done = || {
                let schedule = self.run.schedule(self.context.spec);
                self.run.job.is_none() && schedule.counted().all(|(_, is_completed)| is_completed)
            };
            let is_complete = *halt == Halt::Paused
                && self.run.has_begun
                && self.context.spec.runnable().is_ok()
                && is_all_done();
            self.run.motion =
                Motion::Parking(if is_complete { Halt::Completed } else { halt.clone() });
        }
    }

    fn on_parked(&mut self) {
        let Motion::Parking(halt) = self.run.motion.clone() else { return };
        self.run.motion = Motion::Halted(halt.clone());
        self.run.pause_requested = false;
        self.run.is_baseline_current = false;
        if let Some(job) = &mut self.run.job {
            // While the run rests, anyone may change the files that the gate has seen.
            job.just_seen = None;
            if matches!(job.stage, Stage::Review { .. } | Stage::Show(_)) {
                job.stage = Stage::Gate;
            }
        }
        if !halt.is_an_end(self.context.pace) {
            let message = match (halt, self.context.pace) {
                (Halt::Paused, Pace::GoOn) => "Paused; `specorch resume` goes on",
                (Halt::Interrupted, _) => "The run was interrupted, and is ready to resume",
                _ => return,
            };
            return self.notes.push(Note::new(LogType::Notice, None, message));
        }
        self.announce_end();
    }

    fn announce_end(&mut self) {
        let status = Status::of_run(self.run, self.context.spec);
        let message = match &status.error {
            Some(error) => error.message.clone(),
            None => format!("Completed {}", self.run.current_spec),
        };
        self.notes.push(Note::new(LogType::ExecutionCompleted, None, &message).with(json!(status)));
    }
}
