//! The task manager's connection to one job's actor.

use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use tracing::Span;

use crate::actors::call::SLOW;
use crate::actors::job::{Advance, Advanced, JobActor, JobArguments, JobMessage, JobServices};
use crate::actors::workers::{Workers, drain};
use crate::domain::error::Result;
use crate::domain::job::Job;
use crate::supervision::{Handle, Pool};

/// Starts job actors.
#[derive(Clone)]
pub struct JobSpawner {
    pool: Pool<JobActor>,
    services: JobServices,
    workers: Workers,
}

impl JobSpawner {
    pub fn new(services: JobServices, workers: Workers) -> Self {
        Self { pool: workers.pool_of("job", || JobActor), services, workers }
    }
}

/// Dropping it stops the actor.
pub(super) struct JobLink {
    /// The state that the actor holds. If the run's differs, the actor is replaced.
    pub job: Job,
    actor: Arc<OnceCell<Handle<JobMessage>>>,
    effects: TaskTracker,
    span: Span,
    lifetime: DropGuard,
}

impl JobLink {
    pub fn new(job: Job, run: &Span) -> Self {
        let span = tracing::info_span!(parent: run, "job", id = %job.id, task = %job.task);
        Self {
            job,
            actor: Arc::default(),
            effects: TaskTracker::new(),
            span,
            lifetime: CancellationToken::new().drop_guard(),
        }
    }

    /// Has the actor perform one step, and starts it first if need be. Gives `None` if the actor
    /// has died, once its effect has ended too.
    pub fn advance(
        &self,
        spawner: &JobSpawner,
        step: Advance,
    ) -> impl Future<Output = Option<Result<Box<Advanced>>>> + use<> {
        let JobSpawner { pool, services, workers } = spawner.clone();
        let (job, span, lifetime) =
            (self.job.clone(), self.span.clone(), self.lifetime.token().clone());
        let (actor, effects) = (Arc::clone(&self.actor), self.effects.clone());
        async move {
            let arguments =
                JobArguments { job, services, workers, effects: effects.clone(), lifetime, span };
            let start = actor.get_or_try_init(|| pool.start_child(arguments));
            let actor = step.cancel.run_until_cancelled(start).await?.ok()?;
            let advanced =
                actor.call(|reply| JobMessage::Advance(step.clone().into(), reply), SLOW).await;
            if advanced.is_err() {
                step.cancel.cancel();
                drain(&effects).await;
            }
            advanced.ok()
        }
    }
}
