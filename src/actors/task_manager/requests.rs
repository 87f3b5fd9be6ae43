//! Turns requests into commands for the run, or into places in the queue.

use std::sync::atomic::Ordering;

use jiff::Timestamp;

use super::manager::Manager;
use super::queue::{Draft, QueuedRun};
use super::{Purpose, Request, drafting};
use crate::actors::parser;
use crate::actors::team::Reply;
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::{Command, Halt, Input, Motion, Run, RunOptions, known_task};
use crate::domain::spec::{Spec, SpecLocation, TaskId, TaskStatus};
use crate::domain::status::Status;

impl Manager {
    /// The run that is not over yet.
    fn open_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| !run.is_over())
    }

    pub async fn status_of(&mut self, wanted: Option<&str>) -> Result<Status> {
        if !self.is_moving() {
            self.refresh_spec().await;
        }
        let location = match (wanted, &self.run) {
            (None, Some(run)) => run.location.clone(),
            (None, None) => match parser::find(self.team(), None).await {
                Ok(location) => location,
                Err(_) => return Ok(self.status()),
            },
            (Some(_), _) => parser::find(self.team(), wanted).await?,
        };
        if self.run.as_ref().is_some_and(|run| run.location == location) {
            return Ok(self.status());
        }
        let spec = parser::load(self.team(), &location).await?;
        Ok(Status { queue: self.queue.names(), ..Status::of_spec(&spec) })
    }

    fn status(&self) -> Status {
        let status =
            self.run.as_ref().map(|run| Status::of_run(run, &self.spec)).unwrap_or_default();
        Status { queue: self.queue.names(), ..status }
    }

    /// A rest is moments away, and a request would find a state that nobody is ever shown.
    pub(super) fn must_hold_requests(&self) -> bool {
        self.run
            .as_ref()
            .is_some_and(|run| matches!(run.motion, Motion::Halting(_) | Motion::Parking(_)))
    }

    /// Every `await` comes before the change, so that a request that is sent again after a kill
    /// has either been answered or has done nothing.
    pub async fn on_request(&mut self, request: Request, reply: Reply<Status>) {
        let is_urgent = matches!(request, Request::Close | Request::Command(Command::Stop, _));
        if self.must_hold_requests() && !is_urgent {
            self.held.retain(|(_, reply)| !reply.is_closed());
            return self.held.push_back((request, reply));
        }
        if !self.is_moving() {
            self.refresh_spec().await;
        }
        let awaits_rest = matches!(request, Request::Command(..) | Request::SetTaskStatus { .. });
        let done = match request {
            Request::Close => self.close(),
            Request::Settle => Ok(()),
            _ if self.is_closing() => Err(Error::new(
                ErrorCode::NoService,
                "the orchestrator is shutting down",
                "Start it again.",
            )),
            Request::Run(options, door) => self.start(options, door).await,
            Request::Command(command, door) => self.command(command, door).await,
            Request::Draft(draft) => self.queue_draft(draft),
            Request::SetTaskStatus { spec, task, status, door } => {
                self.set_task_status(Some(&spec), task, status, door).await
            }
        };
        if done.is_ok() && awaits_rest && self.must_hold_requests() {
            return self.held.push_back((Request::Settle, reply));
        }
        let _ = reply.send(done.map(|()| self.status()));
    }

    fn close(&mut self) -> Result<()> {
        self.arguments.is_closing.store(true, Ordering::Relaxed);
        if !self.is_moving() {
            return Ok(());
        }
        self.apply(Input::Command(Command::Interrupt, Door::Library))
    }

    /// The spec that `wanted` names; by default, that of the open run.
    async fn locate(&self, wanted: Option<&str>) -> Result<SpecLocation> {
        match (wanted, self.open_run()) {
            (None, Some(run)) => Ok(run.location.clone()),
            _ => parser::find(self.team(), wanted).await,
        }
    }

    async fn start(&mut self, options: RunOptions, door: Door) -> Result<()> {
        let location = self.locate(options.spec.as_deref()).await?;
        let spec = parser::load(self.team(), &location).await?;
        spec.runnable()?;
        let resumed = self.open_run().filter(|run| run.location == location);
        options.check_against(&spec, resumed.map_or(&[], |run| &run.skipped_tasks))?;
        self.is_invited = true;
        let next = QueuedRun { location, options };
        match self.open_run() {
            Some(run) if run.location == next.location => {
                self.apply(Input::Command(Command::Start(next.options), door))
            }
            Some(run) if !run.can_give_way() || Self::is_held_by_a_pause(run) => {
                match self.arguments.purpose {
                    Purpose::Host | Purpose::Service => self
                        .queue
                        .update(&self.arguments.team.project.state, |queue| queue.add_run(next)),
                    Purpose::OneRun | Purpose::OneRequest => Err(in_the_way(run)),
                }
            }
            _ => {
                self.spec = spec;
                self.begin(next, door)
            }
        }
    }

    /// A pause that an earlier process left holds nothing: nobody is there to end it.
    fn is_held_by_a_pause(run: &Run) -> bool {
        run.halt() == Some(&Halt::Paused) && run.is_introduced
    }

    async fn command(&mut self, command: Command, door: Door) -> Result<()> {
        if self.open_run().is_none() {
            match &command {
                Command::Accept(task) => {
                    return self.accept_outside_a_run(None, task.clone(), door).await;
                }
                Command::Stop => return Ok(()),
                Command::Resume if !self.queue.runs.is_empty() => {
                    self.run = None;
                    self.is_invited = true;
                    return Ok(());
                }
                _ => return Err(no_run(&command)),
            }
        }
        self.apply(Input::Command(command, door))
    }

    /// Uses a run that never begins, and so leaves no state behind.
    async fn accept_outside_a_run(
        &mut self,
        spec: Option<&str>,
        task: TaskId,
        door: Door,
    ) -> Result<()> {
        let location = self.locate(spec).await?;
        let spec = parser::load(self.team(), &location).await?;
        spec.runnable()?;
        let run = Run::new(location, RunOptions::default(), Timestamp::now());
        let previous = (self.run.replace(run), std::mem::replace(&mut self.spec, spec));
        self.apply(Input::Command(Command::Accept(task), door))
            .inspect_err(|_| (self.run, self.spec) = previous)
    }

    async fn set_task_status(
        &mut self,
        wanted: Option<&str>,
        task: TaskId,
        status: TaskStatus,
        door: Door,
    ) -> Result<()> {
        let location = self.locate(wanted).await?;
        let spec = parser::load(self.team(), &location).await?;
        let current = known_task(&spec, &task)?.status;
        if current == status {
            return Ok(());
        }
        if !current.can_move_to(status) {
            let message = format!("task {task} cannot go from {current:?} to {status:?}");
            let hint = "A task goes from not started through queued and in progress to completed, or back to the start.";
            return Err(Error::conflict(message, hint));
        }
        match self.open_run() {
            Some(run) if run.halt().is_none() => Err(in_the_way(run)),
            _ if status != TaskStatus::Completed => {
                parser::mark(self.team(), &location, &[(task, status)]).await?;
                self.refresh_spec().await;
                Ok(())
            }
            Some(run) if run.location != location => Err(in_the_way(run)),
            Some(_) => self.apply(Input::Command(Command::Accept(task), door)),
            None => self.accept_outside_a_run(wanted, task, door).await,
        }
    }

    fn queue_draft(&mut self, draft: Draft) -> Result<()> {
        if let Some(run) = self.run.as_ref().filter(|_| self.arguments.purpose == Purpose::OneRun) {
            return Err(in_the_way(run));
        }
        let project = &self.arguments.team.project;
        if !self.queue.drafts.contains(&draft) {
            let is_queued = self.queue.drafts.iter().any(|queued| queued.name == draft.name);
            drafting::check(project, &draft, is_queued)?;
            self.queue.update(&project.state, |queue| queue.drafts.push(draft))?;
        }
        self.is_invited = true;
        Ok(())
    }

    pub async fn await_draft(&mut self, name: String, reply: Reply<Spec>) {
        if self.queue.drafts.iter().any(|draft| draft.name == name) {
            self.awaiting_drafts.retain(|(_, reply)| !reply.is_closed());
            return self.awaiting_drafts.push((name, reply));
        }
        let drafted = async {
            parser::load(self.team(), &parser::find(self.team(), Some(&name)).await?).await
        };
        let _ = reply.send(drafted.await.map(|spec| Spec::clone(&spec)));
    }
}

fn in_the_way(run: &Run) -> Error {
    let spec = &run.current_spec;
    match &run.current_task {
        Some(task) if run.halt().is_some() => {
            let message = format!("task {task} of {spec} is under way, with its work in the tree");
            Error::conflict(message, format!("Finish {spec} first, or skip that task."))
        }
        _ => Error::new(
            ErrorCode::ProjectLocked,
            format!("a run of {spec} holds the project"),
            "Wait for it, or end it with `specorch stop`.",
        ),
    }
}

fn no_run(command: &Command) -> Error {
    match command {
        Command::Decide { .. } => {
            Error::new(ErrorCode::NotFound, "no decision is pending", "See `specorch status`.")
        }
        _ => Error::conflict("no run is under way", "Start one with `specorch run`."),
    }
}
