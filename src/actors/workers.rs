//! Slow acts run in temporary children, so that no handler waits for a process or the network.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::supervision::{ChildSpec, Pool, Strategy, Supervisor};

/// Far longer than a cancelled job needs to see its processes dead.
const DRAIN_DEADLINE: Duration = Duration::from_secs(30);

/// The actors that start jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Events,
    TestRunner,
    RalphLoop,
    TaskManager,
}

/// The way to the `workers` supervisor.
#[derive(Debug, Clone)]
pub struct Workers {
    pool: Pool<Worker>,
    /// Each owner's jobs. A job outlives its killed worker for as long as its processes do.
    jobs: Arc<[TaskTracker; 4]>,
}

impl Workers {
    pub fn new() -> Self {
        Self { pool: Pool::temporary(|| Worker), jobs: Arc::default() }
    }

    /// The supervisor, as a child for the root.
    pub fn child_spec(&self) -> ChildSpec {
        let supervisor = Supervisor::builder("workers")
            .strategy(Strategy::SimpleOneForOne)
            .child(ChildSpec::template("job", &self.pool));
        ChildSpec::supervisor(supervisor)
    }

    /// Starts `job`, and returns at once.
    ///
    /// The job's token is cancelled with `cancel`, and when `requester` or the worker dies. The
    /// job is never dropped half-way: it is asked to end, so it always gets to reply.
    pub fn run<Job: Future<Output = ()> + Send + 'static>(
        &self,
        requester: &ActorCell,
        owner: Owner,
        cancel: CancellationToken,
        job: impl FnOnce(CancellationToken) -> Job,
    ) {
        let (pool, requester, cancel) =
            (self.pool.clone(), requester.clone(), cancel.child_token());
        let job = job(cancel.clone());
        self.jobs[owner as usize].spawn(async move {
            let supervised = async {
                let worker =
                    cancel.run_until_cancelled(pool.start_child(cancel.clone().drop_guard())).await;
                job.await;
                if let Some(Ok(worker)) = worker {
                    let _ = worker.send(JobEnded);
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

    /// Waits for the jobs of an owner that has died, so that its successor never overlaps them.
    pub async fn drain(&self, owner: Owner) {
        let jobs = &self.jobs[owner as usize];
        jobs.close();
        if tokio::time::timeout(DRAIN_DEADLINE, jobs.wait()).await.is_err() {
            tracing::warn!(?owner, "a cancelled job has not ended");
        }
    }
}

/// A job's place in the tree: when this actor ends, for any reason, the job is cancelled.
struct Worker;

struct JobEnded;

impl Actor for Worker {
    type Msg = JobEnded;
    type State = DropGuard;
    type Arguments = DropGuard;

    async fn pre_start(
        &self,
        _: ActorRef<JobEnded>,
        job: DropGuard,
    ) -> Result<DropGuard, ActorProcessingErr> {
        Ok(job)
    }

    async fn handle(
        &self,
        myself: ActorRef<JobEnded>,
        _: JobEnded,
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

    /// A running job that says when it has been cancelled, and the actor that asked for it.
    async fn running_job() -> (Tree, Workers, ActorCell, oneshot::Receiver<()>) {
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
    async fn a_job_ends_with_its_requester_and_is_awaited() {
        let (_tree, workers, requester, mut has_ended) = running_job().await;
        requester.kill();
        workers.drain(Owner::TaskManager).await;
        assert_eq!(has_ended.try_recv(), Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_ends_with_the_workers_supervisor() {
        let (tree, workers, _requester, mut has_ended) = running_job().await;
        tree.kill("workers").unwrap();
        workers.drain(Owner::TaskManager).await;
        assert_eq!(has_ended.try_recv(), Ok(()));
    }
}
