//! The queue's transition function.

use super::{Chore, ChoreOutcome, Cleaned, Draft, QueuedRun, RunQueue, TaskCommand, UnstartedRun};
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::id::{RunId, TaskId};
use crate::domain::job::Marker;
use crate::domain::log::LogType;
use crate::domain::options::RunOptions;
use crate::domain::run::{Command, Halt, Mode, Run, RunContext, RunInput};
use crate::domain::spec::{Spec, SpecLocation, TaskStatus};
use crate::domain::text::shell_word;

const MAX_QUEUED: usize = 100;
const MAX_DESCRIPTION_BYTES: usize = 100_000;

/// Everything that can happen to the queue.
#[derive(Debug, Clone)]
pub enum QueueInput {
    /// Something has happened to the current run.
    Run(RunInput),
    /// Run the context's spec now, or queue it.
    Start(RunOptions),
    /// A command for the open run. With none, `Accept` is about the context's spec.
    Command(Command, Door),
    /// It is about the context's spec.
    TaskCommand(Box<TaskCommand>),
    /// Take the spec with this name out of the queue.
    Dequeue(String),
    Draft(Draft),
    /// The first draft has ended, with the spec that it made.
    Drafted(Result<SpecLocation>),
    Chore(Chore),
    /// The chore has ended; with `None`, it failed.
    ChoreEnded(Option<ChoreOutcome>),
    /// Resume the interrupted run or start the next one. See [`RunQueue::has_next`].
    Next,
    /// The state cannot be saved, so nothing more may start.
    Unsaved(Error),
    /// Interrupt the run, and start nothing more.
    Close,
}

pub(super) type Announcements = Result<Vec<Announcement>>;

impl RunQueue {
    /// Takes `input` to the next state, and returns what to announce.
    ///
    /// An error means that the input does not fit the state, which is then unchanged.
    pub fn apply(&mut self, input: QueueInput, context: &RunContext<'_>) -> Announcements {
        let mut next = self.clone();
        let announcements = match input {
            QueueInput::Start(_)
            | QueueInput::Command(..)
            | QueueInput::TaskCommand(..)
            | QueueInput::Draft(_)
            | QueueInput::Chore(_)
                if self.is_closing =>
            {
                Err(Error::new(
                    ErrorCode::NoService,
                    "the orchestrator is shutting down",
                    "Start it again.",
                ))
            }
            QueueInput::Run(input) => next.tell_run(input, context),
            QueueInput::Start(options) => {
                next.start(options.with_settings(&context.settings.run), context)
            }
            QueueInput::Command(command, door) => next.on_command(command, door, context),
            QueueInput::TaskCommand(command) => next.on_task_command(*command, context),
            QueueInput::Dequeue(name) => next.dequeue(&name, context.mode),
            QueueInput::Draft(draft) => next.add_draft(draft, context.mode).map(|()| Vec::new()),
            QueueInput::Drafted(drafted) => Ok(next.on_drafted(drafted, context)),
            QueueInput::Chore(chore) => next.add_chore(chore).map(|()| Vec::new()),
            QueueInput::ChoreEnded(outcome) => next.on_chore_ended(outcome, context),
            QueueInput::Next => next.start_next(context),
            QueueInput::Unsaved(error) => {
                next.is_active = false;
                next.tell_run(RunInput::Unsaved(error), context)
            }
            QueueInput::Close => {
                next.is_closing = true;
                next.command_run(Command::Interrupt, context)
            }
        }?;
        next.backlog.is_paused &= !next.backlog.is_empty();
        *self = next;
        Ok(announcements)
    }

    /// Whether [`QueueInput::Next`] has something to start.
    pub fn has_next(&self, mode: Mode) -> bool {
        let backlog = &self.backlog;
        let is_due = !backlog.is_paused && backlog.drafts.is_empty() && !backlog.runs.is_empty();
        mode.has_queue()
            && self.is_active
            && !self.is_closing
            && (self.is_interrupted() || (self.has_room() && is_due))
    }

    /// The marker to write for a person's request to move a task to `status`. `None` means that
    /// the request is to accept the task.
    pub fn marker_for(
        &self,
        spec: &Spec,
        task: &TaskId,
        status: TaskStatus,
    ) -> Result<Option<Marker>> {
        let current = spec.known_task(task)?.status;
        if !current.can_move_to(status) {
            let message = format!("task {task} cannot go from {current:?} to {status:?}");
            let hint = "A task goes from not started through queued and in progress to completed, \
                        or back to the start.";
            return Err(Error::conflict(message, hint));
        }
        let marker = Marker::of(status);
        let is_elsewhere = |run: &Run| marker.is_none() && run.location != spec.source.location;
        match self.open_run().filter(|run| run.halt().is_none() || is_elsewhere(run)) {
            Some(run) => Err(in_the_way(run)),
            None => Ok(marker),
        }
    }

    fn is_interrupted(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.halt() == Some(&Halt::Interrupted))
    }

    pub(super) fn tell_run(&mut self, input: RunInput, context: &RunContext<'_>) -> Announcements {
        let Some(run) = &mut self.run else { return Ok(Vec::new()) };
        let (was_pausing, was_over) = (run.pause_requested, run.is_over());
        let mut announcements = run.apply(input, context)?;
        let has_backlog = context.mode.has_queue() && !self.backlog.is_empty();
        if let Some(Halt::Failed(error)) = run.halt().filter(|_| run.is_over() && !was_over)
            && (run.was_queued || has_backlog)
        {
            let (location, options) = (run.location.clone(), run.options.clone());
            self.backlog.unstarted.push(UnstartedRun { location, options, error: error.clone() });
        }
        if was_pausing && run.lets_queue_advance() && has_backlog {
            self.backlog.is_paused = true;
            announcements
                .push(Announcement::notice("The queue is paused; continue with `specorch resume`"));
        }
        Ok(announcements)
    }

    pub(super) fn command_run(
        &mut self,
        command: Command,
        context: &RunContext<'_>,
    ) -> Announcements {
        self.tell_run(RunInput::Command(command, Door::Library), context)
    }

    pub(super) fn start(&mut self, options: RunOptions, context: &RunContext<'_>) -> Announcements {
        options.check()?;
        let location = context.spec.source.location.clone();
        let resumed = self.unfinished_runs().find(|run| run.location == location);
        // A worktree's spec is checked once the user's edits are carried over.
        if !options.worktree && resumed.is_none_or(|run| run.worktree.is_none()) {
            context.spec.runnable()?;
            if options.sync.is_none() {
                let passed = resumed.map(Run::passed_tasks).unwrap_or_default();
                options.check_against(context.spec, &passed)?;
            }
        }
        let must_wait = context.mode.has_queue() && self.is_occupied();
        self.is_active = true;
        match self.open_run() {
            Some(run) if run.location == location => {
                self.backlog.is_paused = false;
                self.command_run(Command::Start(options), context)
            }
            _ if must_wait => {
                self.backlog.add_run(location, options);
                self.check_size().map(|()| Vec::new())
            }
            Some(run) if !run.can_give_way() => Err(in_the_way(run)),
            _ => self.begin(location, options, context),
        }
    }

    /// Whether another spec must wait its turn. A run that an earlier process left paused gives
    /// way, as nobody is there to resume it.
    fn is_occupied(&self) -> bool {
        let is_in_the_way = |run: &Run| {
            let is_paused_here = run.halt() == Some(&Halt::Paused) && run.is_introduced;
            !run.can_give_way() || is_paused_here || (self.is_interrupted() && run.is_detached)
        };
        let has_others_ahead = self.is_active && self.has_room() && !self.backlog.runs.is_empty();
        self.open_run().is_some_and(is_in_the_way) || self.backlog.is_paused || has_others_ahead
    }

    pub(super) fn has_room(&self) -> bool {
        self.run.as_ref().is_none_or(Run::lets_queue_advance)
    }

    fn start_next(&mut self, context: &RunContext<'_>) -> Announcements {
        match self.backlog.runs.first().cloned() {
            _ if !self.has_next(context.mode) => Ok(Vec::new()),
            Some(next) if !self.is_interrupted() => {
                let QueuedRun { location, options, .. } = next;
                let before = self.clone();
                let begun = self.begin(location.clone(), options.clone(), context);
                self.run.iter_mut().for_each(|run| run.was_queued = true);
                Ok(begun.unwrap_or_else(|error| {
                    let notice = format!("{} cannot start: {error}", location.name);
                    *self = before;
                    self.backlog.take_runs(&location.name);
                    self.backlog.unstarted.push(UnstartedRun { location, options, error });
                    vec![Announcement::notice(&notice)]
                }))
            }
            _ => self.command_run(Command::Recover, context),
        }
    }

    /// Puts a new run in the place of the current one, which is queued again if it has not ended.
    fn begin(
        &mut self,
        location: SpecLocation,
        options: RunOptions,
        context: &RunContext<'_>,
    ) -> Announcements {
        let queued = self.backlog.runs.extract_if(.., |queued| queued.location == location).next();
        self.backlog.unstarted.retain(|it| it.location != location);
        let notice = self.open_run().cloned().and_then(|run| self.suspend(run));
        // A new run finds the manual tasks again, and is free of the last one's options.
        let is_needed =
            |run: &Run| run.has_something_to_keep() || run.halt() != Some(&Halt::NeedsPerson);
        let parked = self.unpark(&location).filter(is_needed);
        match queued.and_then(|queued| queued.suspended).map(|run| *run).or(parked) {
            Some(run) => self.run = Some(run),
            None => self.replace_run(location, options.clone(), context),
        }
        Ok(notice.into_iter().chain(self.command_run(Command::Start(options), context)?).collect())
    }

    /// Queues a run that gives way, if a service or a host took it on and it has not ended.
    /// Otherwise it is parked, if it still needs a person.
    fn suspend(&mut self, run: Run) -> Option<Announcement> {
        let spec = run.current_spec.clone();
        let message = if run.returns_to_queue() {
            self.backlog.requeue(run);
            format!("{spec} is not finished, and returns to the queue")
        } else if run.has_something_to_keep() || run.manual_tasks().next().is_some() {
            self.backlog.parked.push(run);
            format!("{spec} still needs a person; see `specorch status {}`", shell_word(&spec))
        } else if run.halt()? == &Halt::NeedsPerson {
            return None;
        } else {
            format!("{spec} is not finished, and is not queued; run it again to continue")
        };
        Some(Announcement::notice(&message))
    }

    pub(super) fn unpark(&mut self, location: &SpecLocation) -> Option<Run> {
        self.backlog.parked.extract_if(.., |run| run.location == *location).next()
    }

    pub(super) fn replace_run(
        &mut self,
        location: SpecLocation,
        options: RunOptions,
        context: &RunContext<'_>,
    ) {
        let id = RunId::new(context.now, self.run.as_ref().map(|run| &run.run_id));
        self.run = Some(Run::new(id, location, options, context.now));
    }

    pub(super) fn add_chore(&mut self, chore: Chore) -> Result<()> {
        if let Some(run) = self.run.as_ref().filter(|run| run.halt().is_none()) {
            let hint = "Wait for it, or hold it with `specorch pause` or `specorch stop` first.";
            return Err(Error::conflict(format!("{} is running", run.current_spec), hint));
        }
        if self.backlog.chore.as_ref().is_some_and(|other| *other != chore) {
            return Err(Error::conflict(
                "an undo, a clean or a verification is under way",
                "Try again in a moment.",
            ));
        }
        self.backlog.chore = Some(chore);
        Ok(())
    }

    fn on_chore_ended(
        &mut self,
        outcome: Option<ChoreOutcome>,
        context: &RunContext<'_>,
    ) -> Announcements {
        Ok(match (self.backlog.chore.take(), outcome) {
            (Some(Chore::Undo { location, task }), Some(ChoreOutcome::Undone(opened))) => {
                let suspended =
                    self.backlog.runs.iter_mut().filter_map(|it| it.suspended.as_deref_mut());
                let runs = suspended.chain(&mut self.backlog.parked);
                runs.filter(|run| run.location == location).for_each(|run| run.reopen(&opened));
                if self.run.as_ref().is_some_and(|run| run.location == location) {
                    self.tell_run(RunInput::Undone(opened), context)?;
                }
                let notice = Announcement::notice("A person undid it, so it is open again");
                vec![notice.logged_as(LogType::ChangesUndone).about(&task)]
            }
            (_, Some(ChoreOutcome::Verified(it))) => {
                vec![Announcement::notice(&format!("Verified {}: {}", it.spec, it.tally()))]
            }
            (_, Some(ChoreOutcome::Cleaned(Cleaned { removed, .. }))) => {
                for run in self.run.iter_mut() {
                    run.worktree
                        .take_if(|folder| removed.iter().any(|top| folder.starts_with(top)));
                }
                Vec::new()
            }
            _ => Vec::new(),
        })
    }

    fn add_draft(&mut self, draft: Draft, mode: Mode) -> Result<()> {
        if let Some(run) = self.run.as_ref().filter(|_| mode == Mode::Foreground) {
            return Err(in_the_way(run));
        }
        self.is_active = true;
        if self.backlog.drafts.contains(&draft) {
            return Ok(());
        }
        if self.backlog.drafts.iter().any(|queued| queued.name == draft.name) {
            let message = format!("{} is being drafted already", draft.name);
            return Err(Error::conflict(message, "Choose another name."));
        }
        if draft.description.trim().is_empty() || draft.description.len() > MAX_DESCRIPTION_BYTES {
            let message =
                format!("a description must have between 1 and {MAX_DESCRIPTION_BYTES} bytes");
            let hint = "Say what is to be built, in a few paragraphs.";
            return Err(Error::new(ErrorCode::InvalidRequest, message, hint));
        }
        self.backlog.drafts.push(draft);
        self.check_size()
    }

    fn on_drafted(
        &mut self,
        drafted: Result<SpecLocation>,
        context: &RunContext<'_>,
    ) -> Vec<Announcement> {
        // A service drafts it again at its next start; a command has had its chance.
        let is_interrupted = context.mode != Mode::OneRequest
            && drafted.as_ref().is_err_and(|error| error.code == ErrorCode::Stopped);
        if is_interrupted || self.backlog.drafts.is_empty() {
            return Vec::new();
        }
        let Draft { name: spec, then_run, .. } = self.backlog.drafts.remove(0);
        vec![match drafted {
            Ok(location) => {
                if let Some(options) = then_run {
                    self.backlog.add_run(location, options.with_settings(&context.settings.run));
                }
                Announcement::new(&format!("Drafted {spec}"), EventDetails::SpecDrafted { spec })
            }
            Err(error) => {
                let message = error.message.clone();
                Announcement::new(&message, EventDetails::DraftFailed { spec, error: error.into() })
            }
        }]
    }

    fn check_size(&self) -> Result<()> {
        if self.backlog.runs.len() + self.backlog.drafts.len() <= MAX_QUEUED {
            return Ok(());
        }
        let message = format!("the queue is full, at its limit of {MAX_QUEUED} specs");
        Err(Error::conflict(message, "Try again when some have run."))
    }
}

pub(super) fn in_the_way(run: &Run) -> Error {
    let spec = &run.current_spec;
    match &run.current_task {
        Some(task) if run.halt().is_some() => {
            let message =
                format!("task {task} of {spec} is in progress, with its work in the tree");
            Error::conflict(message, format!("Finish {spec} first, or skip that task."))
        }
        _ => Error::new(
            ErrorCode::ProjectLocked,
            format!("a run of {spec} holds the project"),
            "Wait for it, or hold it with `specorch pause` or `specorch stop`.",
        ),
    }
}
