//! The task manager's loop: apply, save, announce, and start the next effect.
//!
//! One transition is saved at a time, off the actor's thread. What comes in meanwhile waits, and
//! the status is that of the last saved state.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use jiff::Timestamp;
use ractor::ActorRef;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::effects::{EffectEnd, InFlight};
use super::job_link::JobLink;
use super::requests::ActionRequest;
use super::{TaskArguments, TaskMessage, Until};
use crate::actors::call::{Reply, answer};
use crate::actors::workers::Owner;
use crate::adapters::awake::stay_awake;
use crate::adapters::{blocking, run_files};
use crate::domain::agent::Usage;
use crate::domain::error::{Error, Result};
use crate::domain::event::Announcement;
use crate::domain::lane::Lane;
use crate::domain::queue::{ChoreOutcome, QueueInput, RunQueue};
use crate::domain::run::Phase;
use crate::domain::run::{Mode, RunContext, RunInput};
use crate::domain::spec::Spec;
use crate::domain::status::Status;

pub struct Manager {
    pub(super) myself: ActorRef<TaskMessage>,
    pub(super) arguments: TaskArguments,
    /// The state that was last saved.
    pub(super) queue: RunQueue,
    /// Its run's spec, as it was last read.
    pub(super) spec: Arc<Spec>,
    pub(super) is_saving: bool,
    /// One for each lane, and under `None` one for everything else.
    pub(super) in_flight: HashMap<Option<Lane>, InFlight>,
    pub(super) job_links: Vec<JobLink>,
    pub(super) ended: VecDeque<(Option<Lane>, EffectEnd)>,
    pub(super) is_time_up: bool,
    pub(super) lost_lease: Option<Error>,
    /// Keeps the run's lease renewed until it is dropped.
    pub(super) renewing: Option<DropGuard>,
    /// Keeps the machine awake until it is dropped.
    awake: Option<DropGuard>,
    started: Instant,
    pub(super) requests: VecDeque<(ActionRequest, Reply<Status>)>,
    pub(super) waiting: Vec<(Until, Reply<Status>)>,
    pub(super) waiting_for_drafts: Vec<(String, Reply<Spec>)>,
    /// The last draft that ended, by its name.
    pub(super) drafted: Option<(String, Result<Arc<Spec>>)>,
    pub(super) waiting_for_chore: Vec<Reply<ChoreOutcome>>,
    pub(super) last_chore: Option<Result<ChoreOutcome>>,
}

/// A transition whose save has ended.
pub struct Saved {
    queue: RunQueue,
    spec: Arc<Spec>,
    request: Option<(ActionRequest, Reply<Status>)>,
    result: Result<()>,
}

impl Manager {
    /// Rebuilds the manager from disk, once the work of its last incarnation has ended.
    pub async fn recover(myself: ActorRef<TaskMessage>, arguments: TaskArguments) -> Result<Self> {
        let TaskArguments { workers, reporter, process, state, .. } = arguments.clone();
        workers.drain(Owner::TaskManager).await;
        workers.drain(Owner::Job).await;
        let is_restart = process.has_started.swap(true, SeqCst);
        if is_restart {
            // The lost effect may have been an agent's call, and what we wrote is the truth.
            reporter.undone(arguments.executor.guard.restore_state().await?);
        }
        let (mut queue, corrupt) = blocking(move || run_files::load(&state)).await?;
        for kept_as in corrupt {
            let kept_as = arguments.state.layout().relative(&kept_as).display();
            reporter.notice(&format!(
                "Warning: the state file is corrupt. It is kept as {kept_as}, and the run starts afresh"
            ));
        }
        queue.is_active = arguments.mode == Mode::Service || process.is_active.load(SeqCst);
        queue.is_closing = process.is_closing.load(SeqCst);
        let mut manager = Self {
            myself,
            arguments,
            queue,
            spec: Arc::default(),
            is_saving: false,
            in_flight: HashMap::new(),
            job_links: Vec::new(),
            ended: VecDeque::new(),
            is_time_up: false,
            lost_lease: None,
            renewing: None,
            awake: None,
            started: Instant::now(),
            requests: VecDeque::new(),
            waiting: Vec::new(),
            waiting_for_drafts: Vec::new(),
            drafted: None,
            waiting_for_chore: Vec::new(),
            last_chore: None,
        };
        manager.reload_spec().await;
        if manager.queue.is_running() {
            manager.tell_run(if is_restart { RunInput::Lost } else { RunInput::Crashed })?;
        }
        Ok(manager)
    }

    pub(super) fn context<'a>(&'a self, spec: &'a Spec) -> RunContext<'a> {
        let TaskArguments { settings, sensitive, mode, .. } = &self.arguments;
        RunContext {
            spec,
            settings,
            sensitive,
            mode: *mode,
            now: Timestamp::now(),
            uptime: self.started.elapsed(),
        }
    }

    /// The status of the current run or the last, with its time up to this moment.
    pub(super) fn status(&self) -> Status {
        let status = self.queue.status(&self.spec, self.arguments.mode);
        let active_ms = self.queue.run.as_ref().map(|run| run.active_ms_at(self.started.elapsed()));
        Status { active_ms: active_ms.unwrap_or(0), ..status }
    }

    /// A spec that cannot be read stays as it was: the effect that needs it says why.
    pub(super) async fn reload_spec(&mut self) {
        if let Some(run) = &self.queue.run
            && let Ok(spec) = self.arguments.parser.load(&run.location).await
        {
            self.spec = spec;
        }
    }

    /// Does whatever is due, until it has to wait for a save or an effect.
    pub async fn proceed(&mut self) -> Result<()> {
        self.requests.retain(|(_, reply)| !reply.is_closed());
        self.waiting.retain(|(_, reply)| !reply.is_closed());
        while !self.is_saving {
            self.cancel_unwanted_effects();
            if let Some((lane, end)) = self.ended.pop_front() {
                self.on_effect_ended(lane, end)?;
            } else if std::mem::take(&mut self.is_time_up) {
                self.tell_run(RunInput::Spent(None, Usage::default()))?;
            } else if let Some(error) = self.lost_lease.take() {
                self.tell_run(RunInput::LeaseLost(error))?;
            } else if let Some((request, reply)) = self.next_request() {
                self.on_request(request, reply).await;
            } else if self.in_flight.is_empty() && self.queue.has_next(self.arguments.mode) {
                self.tell(QueueInput::Next)?;
            } else {
                self.start_effects();
                if self.in_flight.is_empty() {
                    self.answer_those_waiting().await;
                }
                break;
            }
        }
        self.stay_awake_while_running();
        self.renew_lease_while_held();
        Ok(())
    }

    fn stay_awake_while_running(&mut self) {
        let Some(run) = self.queue.run.as_ref().filter(|run| run.halt().is_none()) else {
            return self.awake = None;
        };
        if self.awake.is_some() || run.phase != Phase::Running {
            return;
        }
        let TaskArguments { executor, reporter, workers, state, .. } = self.arguments.clone();
        let (is_long, cancel) = (run.options.keep_going, CancellationToken::new());
        self.awake = Some(cancel.clone().drop_guard());
        workers.spawn(Owner::TaskManager, async move {
            let (launcher, dir) = (&executor.agent.agents.launcher, state.layout().project_dir());
            if let Some(refusal) = stay_awake(launcher, dir, &cancel).await.filter(|_| is_long) {
                reporter.notice(&format!("Warning: the machine is not kept awake: {refusal}"));
            }
        });
    }

    pub(super) fn tell_run(&mut self, input: RunInput) -> Result<()> {
        self.tell(QueueInput::Run(input))
    }

    pub(super) fn tell(&mut self, input: QueueInput) -> Result<()> {
        let mut next = self.queue.clone();
        let announcements = next.apply(input, &self.context(&self.spec))?;
        self.save(next, Arc::clone(&self.spec), announcements, None);
        Ok(())
    }

    /// Saves `queue`, and then announces it. Both happen even if this actor is killed meanwhile.
    pub(super) fn save(
        &mut self,
        queue: RunQueue,
        spec: Arc<Spec>,
        announcements: Vec<Announcement>,
        request: Option<(ActionRequest, Reply<Status>)>,
    ) {
        let is_its_spec = |spec: &Arc<Spec>| {
            queue.run.as_ref().is_some_and(|run| run.location == spec.source.location)
        };
        let spec = [spec, Arc::clone(&self.spec)].into_iter().find(is_its_spec).unwrap_or_default();
        let TaskArguments { state, reporter, process, workers, .. } = self.arguments.clone();
        process.is_active.fetch_or(queue.is_active, SeqCst);
        process.is_closing.fetch_or(queue.is_closing, SeqCst);
        let is_unchanged = (&queue.run, &queue.backlog) == (&self.queue.run, &self.queue.backlog);
        let myself = self.myself.clone();
        self.is_saving = true;
        workers.spawn(Owner::TaskManager, async move {
            let saved = queue.clone();
            let result =
                blocking(
                    move || if is_unchanged { Ok(()) } else { run_files::save(&state, &saved) },
                )
                .await;
            if result.is_ok() {
                queue
                    .run
                    .iter()
                    .for_each(|run| reporter.set_run(&run.run_id, run.schedule(&spec).progress()));
                announcements.into_iter().for_each(|announcement| reporter.announce(announcement));
                request.iter().for_each(|(request, _)| request.mark_applied());
            }
            let _ = myself
                .send_message(TaskMessage::Saved(Saved { queue, spec, request, result }.into()));
        });
    }

    pub fn on_saved(&mut self, Saved { mut queue, spec, request, result }: Saved) -> Result<()> {
        self.is_saving = false;
        match (result, request) {
            (Ok(()), request) => request.into_iter().for_each(|it| self.requests.push_front(it)),
            // What is not on disk is not acknowledged.
            (Err(error), Some((request, reply))) if !request.is_urgent() => {
                answer(reply, Err(error));
                return Ok(());
            }
            (Err(error), request) => {
                let announcements =
                    queue.apply(QueueInput::Unsaved(error), &self.context(&spec))?;
                announcements.into_iter().for_each(|it| self.arguments.reporter.announce(it));
                request.iter().for_each(|(request, _)| request.mark_applied());
                request.into_iter().for_each(|it| self.requests.push_front(it));
            }
        }
        (self.queue, self.spec) = (queue, spec);
        self.answer_those_waiting_for_draft();
        self.answer_those_waiting_for_chore();
        Ok(())
    }

    async fn answer_those_waiting(&mut self) {
        let is_paused = self.queue.is_paused(self.arguments.mode) && !self.queue.is_closing;
        let is_due = |(until, _): &mut (Until, _)| *until == Until::Idle || !is_paused;
        for (_, reply) in self.waiting.extract_if(.., is_due).collect::<Vec<_>>() {
            answer(reply, self.status_of(None).await);
        }
    }
}
