//! The `workers` supervisor. Its children are the job actors, and a worker for each other slow
//! operation, so that no handler waits for a process or the network.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::supervision::{ChildSpec, Pool, Strategy, Supervisor};

/// Far longer than cancelled work needs to see its processes dead.
const DRAIN_DEADLINE: Duration = Duration::from_secs(30);

/// The actors that start slow work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Events,
    TestRunner,
    RalphLoop,
    Job,
    TaskManager,
}

impl Owner {
    pub const ALL: [Self; 5] =
        [Self::TaskManager, Self::Job, Self::RalphLoop, Self::TestRunner, Self::Events];
}

/// The way to the `workers` supervisor.
#[derive(Debug, Clone)]
pub struct Workers {
    pool: Pool<Worker>,
    /// Each owner's work, which outlives a killed worker for as long as its processes do.
    work: Arc<[TaskTracker; Owner::ALL.len()]>,
}

impl Workers {
    pub fn new() -> Self {
        Self { pool: Pool::temporary(|| Worker), work: Arc::default() }
    }

    /// The supervisor, as a child for the root.
    pub fn child_spec(&self) -> ChildSpec {
        let supervisor = Supervisor::builder("workers")
            .strategy(Strategy::SimpleOneForOne)
            .child(ChildSpec::template("worker", &self.pool));
        ChildSpec::supervisor(supervisor)
    }

    /// A pool of actors of another kind under the same supervisor.
    pub fn pool_of<A: Actor>(&self, name: &'static str, actor: fn() -> A) -> Pool<A> {
        self.pool.sibling(name, actor)
    }

    /// Starts `work` with no worker. It must end by itself, or when its owner cancels it.
    pub fn spawn(&self, owner: Owner, work: impl Future<Output = ()> + Send + 'static) {
        // Boxed, so that all callers share one copy of tokio's code for a task.
        self.work[owner as usize].spawn(work.boxed());
    }

    /// Starts `work` under a worker, and returns at once.
    ///
    /// Its token is cancelled with `cancel`, and when `requester` or the worker dies. The work is
    /// never dropped half-way: it is asked to end, so it always gets to reply.
    pub fn run<Work: Future<Output = ()> + Send + 'static>(
        &self,
        requester: &ActorCell,
        owner: Owner,
        cancel: CancellationToken,
        work: impl FnOnce(CancellationToken) -> Work,
    ) {
        let (pool, requester, cancel) =
            (self.pool.clone(), requester.clone(), cancel.child_token());
        let work = work(cancel.clone()).boxed();
        self.spawn(owner, async move {
            let supervised = async {
                let worker =
                    cancel.run_until_cancelled(pool.start_child(cancel.clone().drop_guard())).await;
                work.await;
                if let Some(Ok(worker)) = worker {
                    let _ = worker.send(WorkEnded);
                }
            };
            let watch_requester = async {
                let _ = requester.wait(None).await;
                cancel.cancel();
                std::future::pending().await
            };
            tokio::select! {
                () = supervised => {}
                () = watch_requester => {}
            }
        });
    }

    /// Waits for the work of an owner that has died, so that its successor never overlaps it.
    pub async fn drain(&self, owner: Owner) {
        drain(&self.work[owner as usize]).await;
    }
}

/// Waits for `work`, which has been cancelled.
pub async fn drain(work: &TaskTracker) {
    work.close();
    if tokio::time::timeout(DRAIN_DEADLINE, work.wait()).await.is_err() {
        tracing::warn!("cancelled work has not ended");
    }
}

/// The work's place in the tree: when this actor ends, for any reason, the work is cancelled.
struct Worker;

struct WorkEnded;

impl Actor for Worker {
    type Msg = WorkEnded;
    type State = DropGuard;
    type Arguments = DropGuard;

    async fn pre_start(
        &self,
        _: ActorRef<WorkEnded>,
        work: DropGuard,
    ) -> Result<DropGuard, ActorProcessingErr> {
        Ok(work)
    }

    async fn handle(
        &self,
        myself: ActorRef<WorkEnded>,
        _: WorkEnded,
        _: &mut DropGuard,
    ) -> Result<(), ActorProcessingErr> {
        myself.stop(None);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;
    use crate::supervision::Tree;

    /// Running work that says when it has been cancelled, and the actor that asked for it.
    async fn running_work() -> (Tree, Workers, ActorCell, oneshot::Receiver<()>) {
        let workers = Workers::new();
        let root = Supervisor::builder("root").child(workers.child_spec()).build().unwrap();
        let tree = root.start().await.unwrap();
        let (requester, _) =
            Actor::spawn(None, Worker, CancellationToken::new().drop_guard()).await.unwrap();
        let ((started, has_started), (ended, has_ended)) = (oneshot::channel(), oneshot::channel());
        workers.run(
            &requester.get_cell(),
            Owner::TaskManager,
            CancellationToken::new(),
            |cancel| async move {
                started.send(()).unwrap();
                cancel.cancelled().await;
                tokio::time::sleep(Duration::from_secs(1)).await;
                ended.send(()).unwrap();
            },
        );
        has_started.await.unwrap();
        (tree, workers, requester.get_cell(), has_ended)
    }

    #[tokio::test(start_paused = true)]
    async fn work_ends_with_its_requester_and_is_awaited() {
        let (_tree, workers, requester, mut has_ended) = running_work().await;
        requester.kill();
        workers.drain(Owner::TaskManager).await;
        assert_eq!(has_ended.try_recv(), Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn work_ends_with_the_workers_supervisor() {
        let (tree, workers, _requester, mut has_ended) = running_work().await;
        tree.kill("workers").unwrap();
        workers.drain(Owner::TaskManager).await;
        assert_eq!(has_ended.try_recv(), Ok(()));
    }
}
