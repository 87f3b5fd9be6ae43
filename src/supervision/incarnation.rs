//! One incarnation of a child: from its spawn until it has exited and its state is dropped.
//!
//! Ractor's exit event carries the dead actor's state, with whatever locks and processes that
//! holds. Were children linked to their supervisor, the event would sit in the supervisor's queue
//! while it starts the successor. So each child is linked to a [`Monitor`] of its own, which keeps
//! the reason and drops the rest.

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::policy::{ExitReason, SHUTDOWN, Shutdown};

/// The supervisors above an actor. None of them counts as ended until the actor has ended.
#[derive(Clone, Default)]
pub(super) struct Ancestors(Vec<TaskTracker>);

impl Ancestors {
    /// The ancestors of a new supervisor's children.
    pub fn descend(&self) -> Self {
        let descendants = TaskTracker::new();
        // A closed tracker still takes tokens; closing only lets `wait` return once it is empty.
        descendants.close();
        Self(self.0.iter().cloned().chain([descendants]).collect())
    }

    /// Returns when everything below the nearest supervisor has ended.
    pub async fn ended(self) {
        if let Some(descendants) = self.0.last() {
            descendants.wait().await;
        }
    }

    fn register(&self) -> Vec<TaskTrackerToken> {
        self.0.iter().map(TaskTracker::token).collect()
    }
}

/// Owns a running actor: dropping this kills it, so no child outlives a killed supervisor.
pub(super) struct Incarnation {
    actor: KillOnDrop,
    exit: watch::Receiver<Option<ExitReason>>,
}

impl Incarnation {
    /// Spawns the actor, and returns after its `pre_start`. Its exit is reported only after
    /// `cleanup` completes.
    pub async fn spawn<A: Actor>(
        actor: A,
        arguments: A::Arguments,
        ancestors: &Ancestors,
        cleanup: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(ActorRef<A::Msg>, Self), ActorProcessingErr> {
        let (report, reason) = oneshot::channel();
        let (monitor, _) = Actor::spawn(None, Monitor, report).await.map_err(cause_of)?;
        let monitor = KillOnDrop(monitor.get_cell());
        let (actor, task) = Actor::spawn_linked(None, actor, arguments, monitor.0.clone())
            .await
            .map_err(cause_of)?;

        let (announce, exit) = watch::channel(None);
        let registration = ancestors.register();
        tokio::spawn(async move {
            let _ = task.await;
            let reason = reason.await.unwrap_or(ExitReason::Killed);
            cleanup.await;
            drop((monitor, registration));
            announce.send_replace(Some(reason));
        });
        let incarnation = Self { actor: KillOnDrop(actor.get_cell()), exit };
        Ok((actor, incarnation))
    }

    pub fn cell(&self) -> &ActorCell {
        &self.actor.0
    }

    /// Resolves when the actor has ended and its state has been dropped.
    pub fn exit(&self) -> impl Future<Output = ExitReason> + Send + use<> {
        let mut exit = self.exit.clone();
        async move {
            let reason = exit.wait_for(Option::is_some).await;
            reason.ok().and_then(|reason| reason.clone()).unwrap_or(ExitReason::Killed)
        }
    }

    pub async fn stop(self, shutdown: Shutdown) -> ExitReason {
        let ask = || self.cell().stop(Some(SHUTDOWN.to_owned()));
        match shutdown {
            Shutdown::Infinity => ask(),
            Shutdown::BrutalKill => self.cell().kill(),
            Shutdown::Timeout(patience) => {
                ask();
                if timeout(patience, self.exit()).await.is_err() {
                    self.cell().kill();
                }
            }
        }
        self.exit().await
    }
}

fn cause_of(error: SpawnErr) -> ActorProcessingErr {
    match error {
        SpawnErr::StartupFailed(cause) => cause,
        other => other.into(),
    }
}

struct KillOnDrop(ActorCell);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.kill();
    }
}

/// Reports why the one actor that is linked to it ended.
struct Monitor;

impl Actor for Monitor {
    type Msg = ();
    type State = Option<oneshot::Sender<ExitReason>>;
    type Arguments = oneshot::Sender<ExitReason>;

    async fn pre_start(
        &self,
        _: ActorRef<()>,
        report: Self::Arguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(Some(report))
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<()>,
        event: SupervisionEvent,
        report: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let reason = match event {
            SupervisionEvent::ActorTerminated(_, state, reason) => {
                drop(state);
                ExitReason::of_termination(reason.as_deref())
            }
            SupervisionEvent::ActorFailed(_, error) => ExitReason::Failed(error.to_string()),
            _ => return Ok(()),
        };
        if let Some(report) = report.take() {
            let _ = report.send(reason);
        }
        Ok(())
    }
}
