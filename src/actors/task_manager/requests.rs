//! Turns requests into inputs for the queue, and answers them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::manager::Manager;
use crate::actors::call::{Reply, answer};
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::options::RunOptions;
use crate::domain::queue::{Chore, Draft, QueueInput, TaskCommand};
use crate::domain::run::Command;
use crate::domain::run::Run;
use crate::domain::spec::{Spec, SpecLocation, TaskId, TaskStatus};
use crate::domain::status::Status;
use crate::domain::text::listed;
use crate::domain::undo::UndoPlan;

/// Something to change. Each is answered with the status after it.
#[derive(Debug, Clone)]
pub enum Action {
    Run(RunOptions),
    Command(Command),
    /// A command about a task, with what the person has said of which task they mean.
    Steer(Command, TaskScope),
    Dequeue(String),
    Draft(Draft),
    SetTaskStatus {
        spec: String,
        task: TaskId,
        status: TaskStatus,
    },
    /// Without a spec, it is about that of the current run or the last.
    Undo {
        spec: Option<String>,
        task: TaskId,
    },
    Clean,
    /// Without a spec, it is about that of the current run or the last.
    Verify(Option<String>),
    /// Interrupts the run, and starts nothing more.
    Close,
}

/// Says which spec's task a command is about, and which question it answers.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskScope {
    /// The spec's name, folder or task file. By default it is that of the current run.
    pub spec: Option<String>,
    /// As [`Need::question`](crate::Need::question) gives it. If the task no longer waits on that
    /// question, the command is refused.
    pub question: Option<String>,
}

/// An action that is applied once, even if it is sent again after a restart of the actor.
#[derive(Debug, Clone)]
pub struct ActionRequest {
    action: Box<Action>,
    door: Door,
    is_applied: Arc<AtomicBool>,
}

impl ActionRequest {
    pub fn new(action: Action, door: Door) -> Self {
        Self { action: action.into(), door, is_applied: Arc::default() }
    }

    pub(super) fn mark_applied(&self) {
        self.is_applied.store(true, SeqCst);
    }

    /// Whether it takes effect at once, even if the state cannot be saved.
    pub(super) fn is_urgent(&self) -> bool {
        matches!(*self.action, Action::Close | Action::Command(Command::Stop))
    }

    /// While a run is halting, a request would find a state that nobody is ever shown. And the
    /// answer to a command shows the halt that it led to.
    fn waits_for_halt(&self) -> bool {
        match self.is_applied.load(SeqCst) {
            true => matches!(
                *self.action,
                Action::Command(_) | Action::Steer(..) | Action::SetTaskStatus { .. }
            ),
            false => !self.is_urgent(),
        }
    }
}

impl Manager {
    pub async fn status_of(&mut self, wanted: Option<&str>) -> Result<Status> {
        if !self.queue.is_running() {
            self.reload_spec().await;
        }
        let (parser, run) = (&self.arguments.parser, self.queue.run.as_ref());
        let location = match (wanted, run) {
            (None, Some(_)) => None,
            (None, None) => parser.find(None).await.ok(),
            (Some(_), _) => Some(self.find(wanted).await?),
        };
        match location.filter(|location| run.is_none_or(|run| run.location != *location)) {
            Some(other) => Ok(self.queue.status_of_other(&*parser.load(&other).await?)),
            None => Ok(self.status()),
        }
    }

    pub(super) fn next_request(&mut self) -> Option<(ActionRequest, Reply<Status>)> {
        let is_halting = self.queue.is_halting();
        let place =
            self.requests.iter().position(|(it, _)| !(is_halting && it.waits_for_halt()))?;
        self.requests.remove(place)
    }

    /// A request comes by twice: to be applied and saved, and then to be answered.
    pub(super) async fn on_request(&mut self, request: ActionRequest, reply: Reply<Status>) {
        if request.is_applied.load(SeqCst) {
            return answer(reply, Ok(self.status()));
        }
        if !self.queue.is_running() {
            self.reload_spec().await;
        }
        let mut next = self.queue.clone();
        let applied = self.input_for(&request).await.and_then(|(input, spec)| {
            let announcements =
                input.map(|input| next.apply(input, &self.context(&spec))).transpose()?;
            Ok((announcements.unwrap_or_default(), spec))
        });
        match applied {
            Ok((announcements, spec)) => {
                self.save(next, spec, announcements, Some((request, reply)))
            }
            Err(error) => answer(reply, Err(error)),
        }
    }

    /// The input, if the request changes the queue, and the spec that it is about.
    async fn input_for(&self, request: &ActionRequest) -> Result<(Option<QueueInput>, Arc<Spec>)> {
        let (door, current) = (request.door, Arc::clone(&self.spec));
        let (input, spec) = match (*request.action).clone() {
            Action::Close => (QueueInput::Close, current),
            Action::Run(options) => {
                let spec = self.spec_named(options.spec.as_deref()).await?;
                (QueueInput::Start(options), spec)
            }
            Action::Command(command) if let Some(run) = self.queue.parked_run_for(&command) => (
                QueueInput::Command(command, door),
                self.arguments.parser.load(&run.location).await?,
            ),
            Action::Command(command) => (QueueInput::Command(command, door), current),
            Action::Steer(command, TaskScope { spec, question }) => {
                let location = self.spec_of_task(&command, spec.as_deref()).await?;
                // The open run's spec may be half-written, or gone.
                let spec = match self.queue.open_run().is_some_and(|run| run.location == location) {
                    true => current,
                    false => self.arguments.parser.load(&location).await?,
                };
                let place = self.arguments.executor.checkouts.branches.place_of(&location)?;
                (
                    QueueInput::TaskCommand(
                        TaskCommand { location, command, door, question, place }.into(),
                    ),
                    spec,
                )
            }
            Action::Dequeue(name) => (QueueInput::Dequeue(name), current),
            Action::Draft(draft) => {
                if !self.queue.backlog.drafts.contains(&draft) {
                    self.arguments.drafter.check(&draft)?;
                }
                (QueueInput::Draft(draft), current)
            }
            Action::Clean => (QueueInput::Chore(Chore::Clean), current),
            Action::Verify(spec) => {
                let location =
                    self.spec_named_or_last(spec.as_deref()).await?.source.location.clone();
                (QueueInput::Chore(Chore::Verify { location }), current)
            }
            Action::Undo { spec, task } => {
                (QueueInput::Chore(self.undo_of(spec.as_deref(), task).await?), current)
            }
            Action::SetTaskStatus { spec, task, status } => {
                return self.set_task_status(&spec, task, status, door).await;
            }
        };
        Ok((Some(input), spec))
    }

    /// The spec that `wanted` names; by default, that of the open run.
    async fn spec_named(&self, wanted: Option<&str>) -> Result<Arc<Spec>> {
        let parser = &self.arguments.parser;
        match (wanted, self.queue.open_run()) {
            (None, Some(run)) => parser.load(&run.location).await,
            _ => parser.load(&self.find(wanted).await?).await,
        }
    }

    /// The spec of the task that `command` names.
    async fn spec_of_task(&self, command: &Command, wanted: Option<&str>) -> Result<SpecLocation> {
        let (Some(task), None) = (command.task(), wanted) else { return self.find(wanted).await };
        if let Some(run) = self.queue.open_run() {
            return Ok(run.location.clone());
        }
        let last = self.queue.run.as_ref().map(|run| &run.location);
        let in_last = last.zip(self.spec.task(task));
        let mut waiting: Vec<_> =
            self.queue.parked_runs_for(command).map(|it| &it.location).collect();
        match (waiting.as_slice(), in_last) {
            ([], Some((last, _))) if matches!(command, Command::Retry { .. }) => {
                return Ok(last.clone());
            }
            ([], _) => return self.find(None).await.or_else(|error| last.cloned().ok_or(error)),
            (_, Some((last, task))) if task.status != TaskStatus::Completed => waiting.push(last),
            _ => {}
        }
        let [only] = waiting[..] else {
            let specs = listed(waiting.iter().map(|it| &it.name), 10);
            let message = format!("several specs have an open task {task}: {specs}");
            return Err(Error::new(ErrorCode::InvalidRequest, message, "Name one with --spec."));
        };
        Ok(only.clone())
    }

    async fn find(&self, wanted: Option<&str>) -> Result<SpecLocation> {
        self.queue.resolve(wanted, self.arguments.parser.find(wanted).await)
    }

    async fn spec_named_or_last(&self, wanted: Option<&str>) -> Result<Arc<Spec>> {
        match (wanted, &self.queue.run) {
            (None, Some(last)) => self.arguments.parser.load(&last.location).await,
            _ => self.spec_named(wanted).await,
        }
    }

    async fn undo_of(&self, wanted: Option<&str>, task: TaskId) -> Result<Chore> {
        let spec = self.spec_named_or_last(wanted).await?;
        let chore = Chore::Undo { location: spec.source.location.clone(), task: task.clone() };
        let holds_it =
            |run: &Run| run.location == spec.source.location && run.held_task(&task).is_some();
        if self.queue.backlog.chore.as_ref() != Some(&chore)
            && !self.queue.unfinished_runs().any(holds_it)
        {
            UndoPlan::check_ticked(&spec, &task)?;
        }
        Ok(chore)
    }

    async fn set_task_status(
        &self,
        wanted: &str,
        task: TaskId,
        status: TaskStatus,
        door: Door,
    ) -> Result<(Option<QueueInput>, Arc<Spec>)> {
        let (parser, spec) = (&self.arguments.parser, self.spec_named(Some(wanted)).await?);
        if spec.known_task(&task)?.status == status {
            return Ok((None, spec));
        }
        let Some(marker) = self.queue.marker_for(&spec, &task, status)? else {
            return Ok((Some(QueueInput::Command(Command::Accept(task), door)), spec));
        };
        parser.mark(&spec.source.location, &[(task, marker)]).await?;
        Ok((None, parser.load(&spec.source.location).await?))
    }

    pub async fn wait_for_draft(&mut self, name: String, reply: Reply<Spec>) {
        self.waiting_for_drafts.retain(|(_, reply)| !reply.is_closed());
        if self.is_drafting(&name) {
            return self.waiting_for_drafts.push((name, reply));
        }
        let last = self.drafted.clone().filter(|(last, _)| *last == name);
        let drafted = match last {
            Some((_, drafted)) => drafted,
            None => self.spec_named(Some(&name)).await,
        };
        answer(reply, drafted.map(Arc::unwrap_or_clone));
    }

    pub(super) fn answer_those_waiting_for_draft(&mut self) {
        let Some((name, drafted)) =
            self.drafted.as_ref().filter(|(name, _)| !self.is_drafting(name))
        else {
            return;
        };
        for (_, reply) in self.waiting_for_drafts.extract_if(.., |(wanted, _)| wanted == name) {
            answer(reply, drafted.clone().map(Arc::unwrap_or_clone));
        }
    }

    fn is_drafting(&self, name: &str) -> bool {
        self.queue.backlog.drafts.iter().any(|draft| draft.name == name)
    }
}
