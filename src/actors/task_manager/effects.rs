//! Starts the effects that the saved state names, and takes in their ends.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, Span};

use super::TaskMessage;
use super::job_link::JobLink;
use super::manager::Manager;
use crate::actors::agent_runner::Meter;
use crate::actors::call::without_panic;
use crate::actors::job::{Advance, Advanced};
use crate::actors::workers::Owner;
use crate::domain::agent::Usage;
use crate::domain::error::Result;
use crate::domain::id::JobId;
use crate::domain::job::Job;
use crate::domain::lane::Lane;
use crate::domain::queue::{ChoreOutcome, Draft, QueueInput};
use crate::domain::run::{Phase, Run, RunEffect, RunInput, RunOutcome, RunStep};
use crate::domain::spec::Spec;

/// How long a commit, with its hooks, may still take once the run is stopping.
const TIME_TO_COMMIT: Duration = Duration::from_secs(5);

/// An effect in progress. Nothing else starts in its working tree until it has ended.
pub(super) struct InFlight {
    purpose: Purpose,
    cancel: CancellationToken,
    /// Cuts a landing short. Unlike after `cancel`, its outcome still counts.
    hurry: Option<CancellationToken>,
    timer: Option<AbortOnDropHandle<()>>,
    /// What a step of the run itself has used.
    meter: Meter,
}

impl InFlight {
    fn new(purpose: Purpose) -> Self {
        Self {
            purpose,
            cancel: CancellationToken::new(),
            hurry: None,
            timer: None,
            meter: Meter::default(),
        }
    }

    fn job(&self) -> Option<&Job> {
        if let Purpose::Step(Some(RunStep::Job(job))) = &self.purpose { Some(job) } else { None }
    }
}

enum Purpose {
    Step(Option<RunStep>),
    Draft,
    Chore,
}

pub enum EffectEnd {
    Chore(Result<ChoreOutcome>),
    /// With the spec as it is afterwards, if it can be read.
    Run(Result<RunOutcome>, Option<Arc<Spec>>),
    /// With `None` if the job's actor died, and what the effect used.
    Job(JobId, Option<Result<Box<Advanced>>>, Usage),
    Draft(String, Result<Arc<Spec>>),
}

impl Manager {
    pub(super) fn start_effects(&mut self) {
        let run = self.queue.run.clone().filter(|run| run.halt().is_none());
        let is_busy = |job: &Job| {
            self.in_flight.values().any(|it| it.job().is_some_and(|it| it.id == job.id))
        };
        let is_current = |job: &Job| run.as_ref().is_some_and(|run| run.jobs.contains(job));
        self.job_links.retain(|link| is_current(&link.job) || is_busy(&link.job));
        for (run, job) in run.iter().flat_map(|run| run.jobs_in_lanes().map(move |job| (run, job)))
        {
            if !self.in_flight.contains_key(&job.worktree()) {
                self.advance_job(run, job.clone());
            }
        }
        // A halt, and whatever follows it, must find the lanes at rest.
        let is_at_work = run.as_ref().is_some_and(|run| {
            run.phase == Phase::Running || matches!(run.step(), Some(RunStep::Job(_)))
        });
        if self.in_flight.is_empty() || (is_at_work && !self.in_flight.contains_key(&None)) {
            self.start_own_effect(run.as_ref());
        }
    }

    /// Starts the effect, if there is one, that is in no lane.
    fn start_own_effect(&mut self, run: Option<&Run>) {
        let effect = run.and_then(|run| run.effect(&self.context(&self.spec)));
        let mut it = InFlight::new(Purpose::Step(run.and_then(Run::step)));
        match (run.zip(effect), self.queue.next_draft(self.arguments.mode).cloned()) {
            _ if let Some(chore) = self.queue.next_chore() => {
                it.purpose = Purpose::Chore;
                self.start_chore(chore.clone(), it.cancel.clone());
            }
            (Some((run, RunEffect::AdvanceJob(job))), _) => return self.advance_job(run, *job),
            (Some((run, effect)), _) => {
                it.hurry = matches!(effect, RunEffect::Land(_)).then(|| it.cancel.child_token());
                it.timer = run.must_plan.then(|| self.watch_time_budget(run)).flatten();
                self.perform(run, effect, &it);
            }
            (None, Some(draft)) => {
                it.purpose = Purpose::Draft;
                self.draft(draft, it.cancel.clone());
            }
            (None, None) => return,
        }
        self.in_flight.insert(None, it);
    }

    fn perform(&self, run: &Run, effect: RunEffect, in_flight: &InFlight) {
        let (executor, location, span) =
            (self.arguments.executor.clone(), run.location.clone(), span_of(run));
        let InFlight { cancel, hurry, meter, .. } = in_flight;
        let meter = meter.clone();
        self.in_worker(hurry.as_ref().unwrap_or(cancel).clone(), |cancel| async move {
            let performed = executor.perform(effect, &location, &meter, &cancel);
            let outcome = without_panic(performed).instrument(span).await;
            EffectEnd::Run(outcome, executor.parser.load(&location).await.ok())
        });
    }

    fn advance_job(&mut self, run: &Run, job: Job) {
        let (id, lane) = (job.id.clone(), job.worktree());
        let mut it = InFlight::new(Purpose::Step(Some(RunStep::Job(job.clone().into()))));
        it.timer = job.spends_budget().then(|| self.watch_time_budget(run)).flatten();
        self.job_links.retain(|link| link.job.id != id || link.job == job);
        let place = self.job_links.iter().position(|link| link.job == job).unwrap_or_else(|| {
            self.job_links.push(JobLink::new(job, &span_of(run)));
            self.job_links.len() - 1
        });
        let (meter, cancel, myself) = (Meter::default(), it.cancel.clone(), self.myself.clone());
        let step =
            Advance { run: run.view(), spec: Arc::clone(&self.spec), meter: meter.clone(), cancel };
        let advanced = self.job_links[place].advance(&self.arguments.jobs, step);
        self.arguments.workers.spawn(Owner::TaskManager, async move {
            let end = EffectEnd::Job(id, advanced.await, meter.read());
            let _ = myself.send_message(TaskMessage::EffectEnded(lane, end.into()));
        });
        self.in_flight.insert(lane, it);
    }

    fn draft(&self, draft: Draft, cancel: CancellationToken) {
        let drafter = self.arguments.drafter.clone();
        self.in_worker(cancel, |cancel| async move {
            let drafted = drafter.write(&draft, cancel).await;
            EffectEnd::Draft(draft.name, drafted)
        });
    }

    pub(super) fn in_worker<Work: Future<Output = EffectEnd> + Send + 'static>(
        &self,
        cancel: CancellationToken,
        work: impl FnOnce(CancellationToken) -> Work,
    ) {
        let myself = self.myself.clone();
        let report = move |end: EffectEnd| {
            drop(myself.send_message(TaskMessage::EffectEnded(None, end.into())))
        };
        self.arguments
            .workers
            .run(&self.myself, Owner::TaskManager, cancel, |cancel| work(cancel).map(report));
    }

    fn watch_time_budget(&self, run: &Run) -> Option<AbortOnDropHandle<()>> {
        let left = run.time_left(&self.arguments.settings.budget)?;
        let myself = self.myself.clone();
        Some(AbortOnDropHandle::new(tokio::spawn(async move {
            // The run counts whole milliseconds.
            tokio::time::sleep(left + Duration::from_millis(2)).await;
            let _ = myself.send_message(TaskMessage::TimeUp);
        })))
    }

    fn is_wanted(&self, in_flight: &InFlight) -> bool {
        let run = self.queue.run.as_ref();
        match &in_flight.purpose {
            Purpose::Chore => !self.queue.is_closing,
            Purpose::Step(_) if in_flight.cancel.is_cancelled() => false,
            Purpose::Step(Some(RunStep::Job(job))) if job.worktree().is_some() => {
                run.is_some_and(|run| run.jobs_in_lanes().any(|it| *it == **job))
            }
            Purpose::Step(step) => *step == run.and_then(Run::step),
            // A draft starts again after the halt, which a caller is waiting for.
            Purpose::Draft => !self.queue.is_closing && !self.queue.is_halting(),
        }
    }

    pub(super) fn cancel_unwanted_effects(&mut self) {
        if self.queue.run.as_ref().is_some_and(Run::is_stopping)
            && let Some(in_flight) = self.in_flight.get_mut(&None)
            && let Some(hurry) = in_flight.hurry.take()
        {
            in_flight.timer = Some(cancel_after(TIME_TO_COMMIT, &hurry));
        }
        for unwanted in self.in_flight.values().filter(|it| !self.is_wanted(it)) {
            unwanted.cancel.cancel();
        }
    }

    pub(super) fn on_effect_ended(&mut self, lane: Option<Lane>, end: EffectEnd) -> Result<()> {
        let in_flight = self.in_flight.remove(&lane);
        let is_wanted = in_flight.as_ref().is_some_and(|it| self.is_wanted(it));
        let input = match end {
            EffectEnd::Chore(outcome) => return self.on_chore_ended(outcome),
            EffectEnd::Draft(name, drafted) => {
                let location = drafted.clone().map(|spec| spec.source.location.clone());
                self.drafted = Some((name, drafted));
                return self.tell(QueueInput::Drafted(location));
            }
            EffectEnd::Run(outcome, spec) => {
                self.spec = spec.unwrap_or_else(|| Arc::clone(&self.spec));
                let usage = in_flight.map(|it| it.meter.read()).unwrap_or_default();
                if is_wanted {
                    RunInput::Done(outcome, usage)
                } else {
                    RunInput::Spent(None, usage)
                }
            }
            EffectEnd::Job(id, None, usage) => {
                self.job_links.retain(|link| link.job.id != id);
                RunInput::JobLost(id, usage)
            }
            EffectEnd::Job(id, Some(advanced), usage) => {
                let Advanced { job, output, spec } = *advanced?;
                // A lane has a copy, which lacks the latest ticks.
                if lane.is_none() {
                    self.spec = spec;
                }
                if let Some(link) = self.job_links.iter_mut().find(|link| link.job.id == id) {
                    link.job = job.clone();
                }
                match is_wanted {
                    true => RunInput::JobAdvanced(job.into(), output),
                    false => RunInput::Spent(Some(id), usage),
                }
            }
        };
        self.tell_run(input)
    }
}

fn span_of(run: &Run) -> Span {
    tracing::info_span!(parent: None, "run", id = %run.run_id, spec = run.current_spec)
}

pub(super) fn cancel_after(time: Duration, token: &CancellationToken) -> AbortOnDropHandle<()> {
    let token = token.clone();
    AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(time).await;
        token.cancel();
    }))
}
