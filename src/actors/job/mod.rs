//! JobActor: one job, as a temporary child of `workers`.
//!
//! It holds the [`Job`], has its next effect performed, and applies the outcome. The task manager
//! saves each new state before it asks for the next step, so a killed job actor loses one effect
//! at most, and is replaced from the saved state.

mod attempt;
mod executor;
mod lane;
mod merge;
mod verify;

use std::sync::Arc;

use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use tracing::{Instrument, Span};

pub use self::executor::JobServices;
use super::agent_runner::Meter;
use super::call::{Reply, answer};
use super::workers::{Owner, Workers};
use crate::domain::error::{Error, Result};
use crate::domain::job::{Job, JobContext, JobInput, JobOutcome, JobOutput, RunView};
use crate::domain::spec::Spec;

pub struct JobActor;

pub enum JobMessage {
    /// Performs the job's next effect, and answers with the state after it.
    Advance(Box<Advance>, Reply<Box<Advanced>>),
    /// From the effect, with the spec as it is afterwards.
    Done(Box<Advance>, Result<JobOutcome>, Reply<Box<Advanced>>),
}

/// A request for one step.
#[derive(Clone)]
pub struct Advance {
    pub run: RunView,
    /// The spec as it was last read.
    pub spec: Arc<Spec>,
    pub meter: Meter,
    pub cancel: CancellationToken,
}

pub struct Advanced {
    pub job: Job,
    pub output: JobOutput,
    pub spec: Arc<Spec>,
}

pub struct JobArguments {
    pub job: Job,
    pub services: JobServices,
    pub workers: Workers,
    /// Its effects, which outlive a killed actor for as long as their processes do.
    pub effects: TaskTracker,
    /// The actor stops when this is cancelled.
    pub lifetime: CancellationToken,
    pub span: Span,
}

pub struct JobState {
    arguments: JobArguments,
    /// Cancels the effect in progress if the actor ends.
    effect: Option<DropGuard>,
    _lifetime: AbortOnDropHandle<()>,
}

impl JobState {
    fn context<'a>(services: &'a JobServices, step: &'a Advance) -> JobContext<'a> {
        let (settings, sensitive) = (&*services.settings, &*services.sensitive);
        JobContext { run: &step.run, spec: &step.spec, settings, sensitive, now: Timestamp::now() }
    }

    fn advance(
        &mut self,
        myself: ActorRef<JobMessage>,
        mut step: Box<Advance>,
        reply: Reply<Box<Advanced>>,
    ) {
        let JobArguments { job, services, workers, effects, span, .. } = &self.arguments;
        let Some(effect) = job.effect(&Self::context(services, &step)) else {
            return answer(reply, Err(Error::internal(format!("{:?} has no effect", job.stage))));
        };
        step.cancel = step.cancel.child_token();
        self.effect = Some(step.cancel.clone().drop_guard());
        let span = tracing::info_span!(parent: span, "attempt", number = job.attempt);
        let (services, job) = (services.clone(), job.clone());
        let perform = async move {
            let performed = executor::perform(&services, &job, &step, effect).await;
            let (outcome, spec) = performed.unwrap_or_else(|error| (Err(error), None));
            // A spec that cannot be read stays as it was: the effect that needs it says why.
            step.spec = spec.unwrap_or(step.spec);
            let _ = myself.send_message(JobMessage::Done(step, outcome, reply));
        };
        workers.spawn(Owner::Job, effects.track_future(perform.instrument(span)));
    }

    fn apply(&mut self, step: Advance, outcome: Result<JobOutcome>) -> Result<Box<Advanced>> {
        self.effect = None;
        let JobArguments { job, services, span, .. } = &mut self.arguments;
        step.meter.calls().into_iter().for_each(|call| job.calls.record(call));
        let output =
            job.apply(JobInput::Done(outcome, step.meter.read()), &Self::context(services, &step))?;
        tracing::debug!(parent: &*span, error = output.error.as_ref().map(tracing::field::display), "an effect has ended");
        Ok(Advanced { job: job.clone(), output, spec: step.spec }.into())
    }
}

impl Actor for JobActor {
    type Msg = JobMessage;
    type State = JobState;
    type Arguments = JobArguments;

    async fn pre_start(
        &self,
        myself: ActorRef<JobMessage>,
        arguments: JobArguments,
    ) -> Result<JobState, ActorProcessingErr> {
        let lifetime = arguments.lifetime.clone();
        let stop = tokio::spawn(async move {
            lifetime.cancelled().await;
            myself.stop(None);
        });
        Ok(JobState { arguments, effect: None, _lifetime: AbortOnDropHandle::new(stop) })
    }

    async fn handle(
        &self,
        myself: ActorRef<JobMessage>,
        message: JobMessage,
        state: &mut JobState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            JobMessage::Advance(step, reply) => state.advance(myself, step, reply),
            JobMessage::Done(step, outcome, reply) => answer(reply, state.apply(*step, outcome)),
        }
        Ok(())
    }
}
