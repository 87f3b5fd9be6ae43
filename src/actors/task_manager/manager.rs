//! Drives the run: apply, save, announce, and have the next act performed.

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use jiff::Timestamp;
use ractor::ActorRef;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::acts::Performer;
use super::queue::{Queue, QueuedRun};
use super::{Purpose, Request, Rest, TaskArguments, TaskMessage, drafting};
use crate::actors::agent_calls::Meter;
use crate::actors::team::{Reply, Team};
use crate::actors::workers::Owner;
use crate::actors::{guard, parser};
use crate::adapters::run_files::{self, STATE_FILE};
use crate::adapters::state_dir::Stored;
use crate::domain::agent::Usage;
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::log::LogType;
use crate::domain::run::{Command, Context, Halt, Input, Note, Outcome, Pace, Run};
use crate::domain::spec::Spec;
use crate::domain::status::Status;

pub struct Manager {
    pub(super) myself: ActorRef<TaskMessage>,
    pub(super) arguments: TaskArguments,
    /// The current run, or the last one.
    pub(super) run: Option<Run>,
    /// The run's spec, as it was last read.
    pub(super) spec: Arc<Spec>,
    pub(super) queue: Queue,
    /// Requests that came while the run was coming to rest.
    pub(super) held: VecDeque<(Request, Reply<Status>)>,
    pub(super) awaiting_drafts: Vec<(String, Reply<Spec>)>,
    awaiting_rest: Vec<(Rest, Reply<Status>)>,
    flight: Option<Flight>,
    /// Only a service, or a run that has been asked for, takes up what an earlier process left.
    pub(super) is_invited: bool,
}

/// The one thing that a worker is doing for us. Nothing else starts until it has ended.
struct Flight {
    /// The run as it named the act; `None` for a draft.
    run: Option<Arc<Run>>,
    cancel: CancellationToken,
    _time_budget: Option<AbortOnDropHandle<()>>,
}

pub enum Finished {
    Act { outcome: Result<Outcome>, usage: Usage, spec: Option<Arc<Spec>> },
    Draft(Result<Spec>),
}

impl Manager {
    /// Rebuilds the manager from disk, once the jobs of its last incarnation have ended.
    pub async fn recover(myself: ActorRef<TaskMessage>, arguments: TaskArguments) -> Result<Self> {
        let team = arguments.team.clone();
        team.workers.drain(Owner::TaskManager).await;
        let is_restart = arguments.has_started_before.swap(true, Ordering::Relaxed);
        let state = &team.project.state;
        if is_restart {
            // The lost act may have been an agent's, and what we wrote is the truth.
            guard::restore_state(&team)?;
        }
        let run = match state.read_json::<Run>(STATE_FILE)? {
            Stored::Found(run) => Some(run),
            Stored::Missing => run_files::last_completed(state)?,
            Stored::Corrupt { kept_as } => {
                let kept_as = team.project.layout.relative(&kept_as).display().to_string();
                team.reporter.notice(&format!("Warning: the state file is corrupt. It is kept as {kept_as}, and the run starts afresh"));
                None
            }
        };
        let (queue, warning) = Queue::load(state)?;
        warning.inspect(|warning| team.reporter.notice(warning));
        let mut manager = Self {
            is_invited: arguments.purpose == Purpose::Service || is_restart,
            myself,
            arguments,
            run,
            spec: Arc::default(),
            queue,
            held: VecDeque::new(),
            awaiting_drafts: Vec::new(),
            awaiting_rest: Vec::new(),
            flight: None,
        };
        manager.refresh_spec().await;
        if manager.is_moving() {
            manager.apply(if is_restart { Input::Lost } else { Input::Crashed })?;
        }
        Ok(manager)
    }

    pub(super) fn team(&self) -> &Team {
        &self.arguments.team
    }

    pub(super) fn is_moving(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.halt().is_none())
    }

    pub(super) fn is_closing(&self) -> bool {
        self.arguments.is_closing.load(Ordering::Relaxed)
    }

    fn pace(&self) -> Pace {
        if self.arguments.purpose == Purpose::OneRequest { Pace::Hold } else { Pace::GoOn }
    }

    /// A spec that cannot be read stays as it was: the act that needs it says why.
    pub(super) async fn refresh_spec(&mut self) {
        if let Some(run) = &self.run
            && let Ok(spec) = parser::load(self.team(), &run.location).await
        {
            self.spec = spec;
        }
    }

    /// Takes the run to its next state, and saves that before anyone hears of it.
    ///
    /// There is no `await` in here, so a kill falls either before all of it or after.
    pub(super) fn apply(&mut self, input: Input) -> Result<()> {
        let pace = self.pace();
        let Some(run) = &mut self.run else { return Ok(()) };
        let (project, reporter) = (&self.arguments.team.project, &self.arguments.team.reporter);
        let (settings, sensitive) = (&project.settings, &project.sensitive);
        let context =
            Context { spec: &self.spec, settings, sensitive, pace, now: Timestamp::now() };
        let mut notes = run.apply(input, context)?;
        if let Err(error) = run_files::save(&project.state, run) {
            notes = run.apply(Input::Unsaved(error), context)?;
        }
        reporter.move_to(run.current_task.clone(), run.schedule(&self.spec).progress());
        notes.into_iter().for_each(|note| reporter.announce(note));
        Ok(())
    }

    pub fn on_time_up(&mut self) -> Result<()> {
        self.apply(Input::Spent(Usage::default()))
    }

    pub fn on_finished(&mut self, finished: Finished) -> Result<()> {
        let flight = self.flight.take();
        match finished {
            Finished::Draft(drafted) => self.on_drafted(drafted),
            Finished::Act { outcome, usage, spec } => {
                self.spec = spec.unwrap_or_else(|| Arc::clone(&self.spec));
                let is_current = flight.is_some_and(|flight| self.is_current(&flight));
                self.apply(if is_current {
                    Input::Done(outcome, usage)
                } else {
                    Input::Spent(usage)
                })
            }
        }
    }

    /// Whether what is in flight is still wanted.
    fn is_current(&self, flight: &Flight) -> bool {
        let Some(named) = &flight.run else { return !self.is_closing() };
        let acts = named.act().zip(self.run.as_ref().and_then(Run::act));
        !flight.cancel.is_cancelled()
            && acts.is_some_and(|(named, current)| named.is_same_as(&current))
    }

    /// Starts whatever is due, and answers those who wait for a rest if nothing is.
    pub async fn carry_on(&mut self) {
        while !self.must_hold_requests()
            && let Some((request, reply)) = self.held.pop_front()
        {
            self.on_request(request, reply).await;
        }
        if let Some(flight) = &self.flight {
            if !self.is_current(flight) {
                flight.cancel.cancel();
            }
            return;
        }
        if !self.is_moving()
            && let Err(error) = self.take_up_next()
        {
            self.team().reporter.notice(&format!("The queue cannot go on: {error}"));
        }
        match self.run.clone().filter(|run| run.act().is_some()) {
            Some(run) => self.perform(Arc::new(run)),
            None if self.may_draft() => self.draft(),
            None => self.answer_those_awaiting_rest().await,
        }
    }

    fn take_up_next(&mut self) -> Result<()> {
        let takes_more = matches!(self.arguments.purpose, Purpose::Host | Purpose::Service);
        if !takes_more || !self.is_invited || self.is_closing() {
            return Ok(());
        }
        if self
            .run
            .as_ref()
            .is_some_and(|run| run.halt() == Some(&Halt::Interrupted) && !run.is_over())
        {
            return self.apply(Input::Command(Command::Resume, Door::Library));
        }
        let has_room = self.run.as_ref().is_none_or(Run::lets_queue_advance);
        match self.queue.runs.first().cloned().filter(|_| has_room && self.queue.drafts.is_empty())
        {
            Some(next) => self.begin(next, Door::Library),
            None => Ok(()),
        }
    }

    /// Puts a new run in the place of the last. It leaves the queue only once it is saved.
    pub(super) fn begin(
        &mut self,
        QueuedRun { location, options }: QueuedRun,
        door: Door,
    ) -> Result<()> {
        self.run = Some(Run::new(location.clone(), options.clone(), Timestamp::now()));
        if self.spec.source.location != location {
            self.spec = Arc::default();
        }
        self.apply(Input::Command(Command::Start(options), door))?;
        if self.queue.runs.iter().any(|queued| queued.location == location) {
            let state = &self.arguments.team.project.state;
            self.queue
                .update(state, |queue| queue.runs.retain(|queued| queued.location != location))?;
        }
        Ok(())
    }

    fn perform(&mut self, run: Arc<Run>) {
        let (team, pace, named) = (self.team().clone(), self.pace(), Arc::clone(&run));
        let spends = run.job.as_ref().is_some_and(|job| job.stage.spends_budget());
        let time_left = run.time_left(&team.project.settings.budget).filter(|_| spends);
        let myself = self.myself.clone();
        let time_budget = time_left.map(|left| {
            AbortOnDropHandle::new(tokio::spawn(async move {
                tokio::time::sleep(left + std::time::Duration::from_millis(2)).await;
                let _ = myself.send_message(TaskMessage::TimeUp);
            }))
        });
        let cancel = self.start_job(|cancel| async move {
            let meter = Meter::default();
            let performer =
                Performer { team: &team, run: &run, pace, meter: meter.clone(), cancel };
            let outcome = without_panic(performer.perform()).await;
            let spec = parser::load(&team, &run.location).await.ok();
            Finished::Act { outcome, usage: meter.read(), spec }
        });
        self.flight = Some(Flight { run: Some(named), cancel, _time_budget: time_budget });
    }

    fn may_draft(&self) -> bool {
        self.arguments.purpose != Purpose::OneRun
            && self.is_invited
            && !self.is_closing()
            && !self.queue.drafts.is_empty()
    }

    fn draft(&mut self) {
        let (team, Some(draft)) = (self.team().clone(), self.queue.drafts.first().cloned()) else {
            return;
        };
        let cancel = self.start_job(|cancel| async move {
            let drafted = without_panic(drafting::write(&team, &draft, cancel)).await;
            if let Err(error) = &drafted {
                drafting::report_failure(&team, &draft, error).await;
            }
            Finished::Draft(drafted)
        });
        self.flight = Some(Flight { run: None, cancel, _time_budget: None });
    }

    fn start_job<Job: Future<Output = Finished> + Send + 'static>(
        &self,
        job: impl FnOnce(CancellationToken) -> Job,
    ) -> CancellationToken {
        let (cancel, myself) = (CancellationToken::new(), self.myself.clone());
        self.team().workers.run(&self.myself, Owner::TaskManager, cancel.clone(), |cancel| {
            job(cancel).map(move |finished| {
                drop(myself.send_message(TaskMessage::Finished(finished.into())))
            })
        });
        cancel
    }

    fn on_drafted(&mut self, drafted: Result<Spec>) -> Result<()> {
        // A service drafts it again at its next start; a command has had its chance.
        let is_interrupted = self.arguments.purpose != Purpose::OneRequest
            && drafted.as_ref().is_err_and(|error| error.code == ErrorCode::Stopped);
        let Some(draft) = self.queue.drafts.first().cloned().filter(|_| !is_interrupted) else {
            return Ok(());
        };
        let team = &self.arguments.team;
        self.queue.update(&team.project.state, |queue| {
            queue.drafts.remove(0);
            if let (Ok(spec), Some(options)) = (&drafted, draft.then_run) {
                queue.add_run(QueuedRun { location: spec.source.location.clone(), options });
            }
        })?;
        let note = match &drafted {
            Ok(_) => Note::new(LogType::SpecUpdated, None, &format!("Drafted {}", draft.name))
                .with(json!({"spec": draft.name})),
            Err(error) => Note::new(LogType::Notice, None, &error.message)
                .with(json!({"spec": draft.name, "error": error})),
        };
        team.reporter.announce(note);
        for (_, reply) in self.awaiting_drafts.extract_if(.., |(name, _)| *name == draft.name) {
            let _ = reply.send(drafted.clone());
        }
        Ok(())
    }

    pub fn await_rest(&mut self, rest: Rest, reply: Reply<Status>) {
        self.awaiting_rest.retain(|(_, reply)| !reply.is_closed());
        self.awaiting_rest.push((rest, reply));
    }

    async fn answer_those_awaiting_rest(&mut self) {
        let is_paused = !self.is_closing()
            && self
                .run
                .as_ref()
                .is_some_and(|run| run.halt() == Some(&Halt::Paused) && !run.is_over());
        let due: Vec<_> = self
            .awaiting_rest
            .extract_if(.., |(rest, _)| *rest == Rest::Any || !is_paused)
            .collect();
        for (_, reply) in due {
            let _ = reply.send(self.status_of(None).await);
        }
    }
}

/// A host's agent or test runner may panic; that ends the act, and not the run's bookkeeping.
async fn without_panic<T>(act: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(act)
        .catch_unwind()
        .await
        .unwrap_or_else(|_| Err(Error::internal("a worker panicked")))
}
