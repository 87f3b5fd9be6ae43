//! Which run a person's command is for.

use super::machine::{Announcements, in_the_way};
use super::{Chore, RunQueue};
use crate::domain::decision::{Answer, Door};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::Announcement;
use crate::domain::id::TaskId;
use crate::domain::options::RunOptions;
use crate::domain::run::{Command, Halt, Mode, Phase, Run, RunContext, RunInput, open_task};
use crate::domain::spec::{Spec, SpecLocation};
use crate::domain::text::{listed, one_line};

/// A command about a task of one spec, whichever spec's run is open.
#[derive(Debug, Clone)]
pub struct TaskCommand {
    pub location: SpecLocation,
    pub command: Command,
    pub door: Door,
    /// The question that it answers, if it names one.
    pub question: Option<String>,
    /// The options that lead a new run to the branch and the worktree that have the spec's ticks.
    pub place: RunOptions,
}

impl RunQueue {
    pub(super) fn on_command(
        &mut self,
        command: Command,
        door: Door,
        context: &RunContext<'_>,
    ) -> Announcements {
        let location = &context.spec.source.location;
        if command == Command::Resume && context.mode.has_queue() {
            for run in std::mem::take(&mut self.backlog.unstarted) {
                self.backlog.add_run(run.location, run.options);
            }
        }
        let is_between_runs = !self.backlog.is_empty() && self.has_room();
        match command {
            _ if self.parked_run_for(&command).is_some_and(|run| run.location == *location) => {
                self.switch_to(context)?;
                return self.on_command(command, door, context);
            }
            Command::Decide { .. } if self.open_run().is_some() => {
                return self.decide(command, door, context);
            }
            Command::Pause | Command::Stop | Command::Resume if is_between_runs => {
                self.backlog.is_paused = command != Command::Resume;
                self.is_active |= command == Command::Resume;
                return Ok(Vec::new());
            }
            Command::Resume if self.open_run().is_some() => self.is_active = true,
            _ if self.open_run().is_some() => {}
            Command::Stop => return Ok(Vec::new()),
            // This run never starts, and so leaves no state behind.
            Command::Accept(_) => {
                context.spec.runnable()?;
                self.replace_run(location.clone(), RunOptions::default(), context);
            }
            Command::Decide { .. } => {
                let hint = "See `specorch status`.";
                return Err(Error::new(ErrorCode::NotFound, "no decision is pending", hint));
            }
            _ => {
                let hint = "Start one with `specorch run`.";
                return Err(Error::conflict("no run is in progress", hint));
            }
        }
        self.tell_run(RunInput::Command(command, door), context)
    }

    pub(super) fn on_task_command(
        &mut self,
        TaskCommand { location, command, door, question, place }: TaskCommand,
        context: &RunContext<'_>,
    ) -> Announcements {
        if let Some((task, question)) = command.task().zip(question) {
            check_is_asked(self.run_of(&location), context.spec, task, &question)?;
        }
        let is_parked = self.backlog.parked.iter().any(|run| run.location == location);
        match command {
            _ if self.open_run().is_some_and(|run| run.location == location) => {}
            Command::Retry { task, note } if !is_parked => {
                return self.run_task(task, note, place, context);
            }
            _ => self.switch_to(context)?,
        }
        self.on_command(command, door, context)
    }

    /// Has the open run give way to the parked run of the context's spec, which is not started.
    fn switch_to(&mut self, context: &RunContext<'_>) -> Result<()> {
        if let Some(run) = self.open_run().filter(|run| !run.can_give_way()) {
            return Err(in_the_way(run));
        }
        let parked = self.unpark(&context.spec.source.location);
        // An answer about one spec ends no other's run, and lifts no hold on the queue.
        if let Some(run) = self.open_run().cloned() {
            let is_holding = !run.lets_queue_advance() && run.halt() != Some(&Halt::Interrupted);
            self.backlog.is_paused |= is_holding;
            match run.returns_to_queue() {
                true => self.backlog.requeue(run),
                false => self.backlog.parked.push(run),
            }
        }
        self.run = parked.or(self.run.take().filter(Run::is_over));
        Ok(())
    }

    /// An objection to a held task takes its commit back.
    fn decide(&mut self, command: Command, door: Door, context: &RunContext<'_>) -> Announcements {
        if let (Command::Decide { id, answer: Answer::Reject | Answer::Modify, .. }, Some(run)) =
            (&command, &self.run)
            && let Some(decision) = run.held_decision(id)
        {
            let (location, task) = (run.location.clone(), decision.task_id.clone());
            self.add_chore(Chore::Undo { location, task })?;
        }
        self.tell_run(RunInput::Command(command, door), context)
    }

    /// Gives an open task a run of its own, as its spec has none. That is like the spec's last.
    fn run_task(
        &mut self,
        task: TaskId,
        note: Option<String>,
        place: RunOptions,
        context: &RunContext<'_>,
    ) -> Announcements {
        let location = &context.spec.source.location;
        open_task(context.spec, &task)?;
        if self.backlog.runs.iter().any(|queued| queued.location == *location) {
            let message = format!("{} is queued, and task {task} runs with it", location.name);
            return Err(Error::conflict(message, "See `specorch status`."));
        }
        let like = |run: &Run| {
            // What a person has accepted there may still fail.
            let allow_red_baseline = run.options.allow_red_baseline || run.has_accepted_work;
            RunOptions { allow_red_baseline, ..run.options.clone() }
        };
        let last = self.run_of(location).map_or(place, like);
        let options = RunOptions { task: Some(task), until: None, ..last };
        if context.mode == Mode::OneRequest {
            self.switch_to(context)?;
        }
        let mut announcements =
            self.start(options.with_settings(&context.settings.run), context)?;
        let Some(run) = self.run.as_mut().filter(|run| run.location == *location) else {
            let hint = "Retry without a note, or once the run that is under way has ended.";
            let refusal = Error::conflict("a note cannot wait in the queue", hint);
            return note.map_or(Ok(announcements), |_| Err(refusal));
        };
        if context.mode == Mode::OneRequest {
            run.phase = Phase::Halted(Halt::Paused);
        }
        if let Some(note) = note.filter(|note| !note.trim().is_empty()) {
            announcements.extend(self.command_run(Command::Note(note), context)?);
        }
        Ok(announcements)
    }

    pub(super) fn dequeue(&mut self, name: &str, mode: Mode) -> Announcements {
        let shown = one_line(name, 200);
        if self.next_draft(mode).is_some_and(|draft| draft.name == name) {
            let message = format!("{shown} is being drafted");
            return Err(Error::conflict(message, "Try again once it is written."));
        }
        let (before, backlog) = (self.backlog.clone(), &mut self.backlog);
        backlog.parked.retain(|run| run.location.name != name);
        backlog.take_runs(name);
        backlog.unstarted.retain(|run| run.location.name != name);
        backlog.drafts.retain(|draft| draft.name != name);
        if *backlog != before {
            // The status would go on showing why it could not start.
            self.run.take_if(|run| run.location.name == name && run.is_over() && !run.has_begun);
            return Ok(vec![Announcement::notice(&format!(
                "A person took {shown} out of the queue"
            ))]);
        }
        let hint = match listed(before.names(), 20) {
            none if none.is_empty() => "The queue is empty.".to_owned(),
            names => format!("The queue has: {names}."),
        };
        Err(Error::new(ErrorCode::NotFound, format!("{shown} is not in the queue"), hint))
    }
}

fn check_is_asked(run: Option<&Run>, spec: &Spec, task: &TaskId, question: &str) -> Result<()> {
    let mut run = run.cloned();
    run.iter_mut().for_each(|run| run.follow_renumbering(spec));
    let needs = run.map(|run| run.needs(spec)).unwrap_or_default();
    let mut of_task = needs.iter().filter(|need| need.task_id.as_ref() == Some(task));
    if of_task.any(|need| need.question.as_deref() == Some(question)) {
        return Ok(());
    }
    let task = one_line(task.as_str(), 80);
    let message = format!("that question about task {task} has been answered meanwhile");
    Err(Error::conflict(message, "Nothing was changed. See what the task needs now."))
}
