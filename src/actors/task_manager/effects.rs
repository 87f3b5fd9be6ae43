//! Starts the effect that the saved state names, and takes in its end.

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
use crate::domain::job::Job;
use crate::domain::queue::{ChoreOutcome, Draft, QueueInput};
use crate::domain::run::{Run, RunEffect, RunInput, RunOutcome, RunStep};
use crate::domain::spec::Spec;

/// How long a commit, with its hooks, may still take once the run is stopping.
const TIME_TO_COMMIT: Duration = Duration::from_secs(5);

/// The effect in progress. Nothing else starts until it has ended.
pub(super) struct InFlight {
    purpose: Purpose,
    cancel: CancellationToken,
    /// Cuts a landing short. Unlike after `cancel`, its outcome still counts.
    hurry: Option<CancellationToken>,
    timer: Option<AbortOnDropHandle<()>>,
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
    Job(Option<Result<Box<Advanced>>>, Usage),
    Draft(String, Result<Arc<Spec>>),
}

impl Manager {
    /// Says whether there was one to start.
    pub(super) fn start_effect(&mut self) -> bool {
        let run = self.queue.run.clone().filter(|run| run.halt().is_none());
        self.job_links.retain(|link| run.as_ref().is_some_and(|run| run.jobs.contains(&link.job)));
        let effect = run.as_ref().and_then(|run| run.effect(&self.context(&self.spec)));
        let (cancel, mut hurry, mut timer) = (CancellationToken::new(), None, None);
        let mut purpose = Purpose::Step(run.as_ref().and_then(Run::step));
        match (run.as_ref().zip(effect), self.queue.next_draft(self.arguments.mode).cloned()) {
            _ if let Some(chore) = self.queue.next_chore() => {
                purpose = Purpose::Chore;
                self.start_chore(chore.clone(), cancel.clone());
            }
            (Some((run, RunEffect::AdvanceJob(job))), _) => {
                timer = self.watch_time_budget(run, &job);
                self.advance_job(run, *job, cancel.clone());
            }
            (Some((run, landing @ RunEffect::Land(_))), _) => {
                self.perform(run, landing, hurry.insert(cancel.child_token()).clone());
            }
            (Some((run, effect)), _) => self.perform(run, effect, cancel.clone()),
            (None, Some(draft)) => {
                purpose = Purpose::Draft;
                self.draft(draft, cancel.clone());
            }
            (None, None) => return false,
        }
        self.in_flight = Some(InFlight { purpose, cancel, hurry, timer });
        true
    }

    fn perform(&self, run: &Run, effect: RunEffect, cancel: CancellationToken) {
        let (executor, location, span) =
            (self.arguments.executor.clone(), run.location.clone(), span_of(run));
        self.in_worker(cancel, |cancel| async move {
            let outcome =
                without_panic(executor.perform(effect, &location, &cancel)).instrument(span).await;
            EffectEnd::Run(outcome, executor.parser.load(&location).await.ok())
        });
    }

    fn advance_job(&mut self, run: &Run, job: Job, cancel: CancellationToken) {
        let place = self.job_links.iter().position(|link| link.job == job).unwrap_or_else(|| {
            self.job_links.push(JobLink::new(job, &span_of(run)));
            self.job_links.len() - 1
        });
        let (meter, myself) = (Meter::default(), self.myself.clone());
        let step =
            Advance { run: run.view(), spec: Arc::clone(&self.spec), meter: meter.clone(), cancel };
        let advanced = self.job_links[place].advance(&self.arguments.jobs, step);
        self.arguments.workers.spawn(Owner::TaskManager, async move {
            let end = EffectEnd::Job(advanced.await, meter.read());
            let _ = myself.send_message(TaskMessage::EffectEnded(end.into()));
        });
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
        let report =
            move |end: EffectEnd| drop(myself.send_message(TaskMessage::EffectEnded(end.into())));
        self.arguments
            .workers
            .run(&self.myself, Owner::TaskManager, cancel, |cancel| work(cancel).map(report));
    }

    fn watch_time_budget(&self, run: &Run, job: &Job) -> Option<AbortOnDropHandle<()>> {
        let left =
            run.time_left(&self.arguments.settings.budget).filter(|_| job.stage.spends_budget())?;
        let myself = self.myself.clone();
        Some(AbortOnDropHandle::new(tokio::spawn(async move {
            // The run counts whole milliseconds.
            tokio::time::sleep(left + Duration::from_millis(2)).await;
            let _ = myself.send_message(TaskMessage::TimeUp);
        })))
    }

    fn is_wanted(&self, InFlight { purpose, cancel, .. }: &InFlight) -> bool {
        match purpose {
            Purpose::Chore => !self.queue.is_closing,
            Purpose::Step(step) => {
                !cancel.is_cancelled() && *step == self.queue.run.as_ref().and_then(Run::step)
            }
            // A draft starts again after the halt, which a caller is waiting for.
            Purpose::Draft => !self.queue.is_closing && !self.queue.is_halting(),
        }
    }

    pub(super) fn cancel_unwanted_effect(&mut self) {
        if self.queue.run.as_ref().is_some_and(Run::is_stopping)
            && let Some(in_flight) = &mut self.in_flight
            && let Some(hurry) = in_flight.hurry.take()
        {
            in_flight.timer = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                tokio::time::sleep(TIME_TO_COMMIT).await;
                hurry.cancel();
            })));
        }
        if let Some(unwanted) = self.in_flight.as_ref().filter(|it| !self.is_wanted(it)) {
            unwanted.cancel.cancel();
        }
    }

    pub(super) fn on_effect_ended(&mut self, end: EffectEnd) -> Result<()> {
        let is_wanted = self.in_flight.take().is_some_and(|it| self.is_wanted(&it));
        let input = match end {
            EffectEnd::Chore(outcome) => return self.on_chore_ended(outcome),
            EffectEnd::Draft(name, drafted) => {
                let location = drafted.clone().map(|spec| spec.source.location.clone());
                self.drafted = Some((name, drafted));
                return self.tell(QueueInput::Drafted(location));
            }
            EffectEnd::Run(outcome, spec) => {
                self.spec = spec.unwrap_or_else(|| Arc::clone(&self.spec));
                if is_wanted { RunInput::Done(outcome) } else { RunInput::Spent(Usage::default()) }
            }
            EffectEnd::Job(advanced, usage) => {
                self.on_job_step_ended(advanced.transpose()?, usage, is_wanted)
            }
        };
        self.tell_run(input)
    }

    fn on_job_step_ended(
        &mut self,
        advanced: Option<Box<Advanced>>,
        usage: Usage,
        is_wanted: bool,
    ) -> RunInput {
        let Some(Advanced { job, output, spec }) = advanced.map(|it| *it) else {
            self.job_links.clear();
            return RunInput::Lost(usage);
        };
        self.spec = spec;
        if let Some(link) = self.job_links.iter_mut().find(|link| link.job.id == job.id) {
            link.job = job.clone();
        }
        if is_wanted { RunInput::JobAdvanced(job.into(), output) } else { RunInput::Spent(usage) }
    }
}

fn span_of(run: &Run) -> Span {
    tracing::info_span!(parent: None, "run", id = %run.run_id, spec = run.current_spec)
}
