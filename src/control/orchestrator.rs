//! The handle through which every interface talks to the actors.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use ractor::{ActorRef, Message};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::tasks::Archive;
use super::{ActorTree, disk};
use crate::actors::call::{QUICK, Reply, SLOW, ask};
use crate::actors::events::{EventMessage, Pace, Subscription};
use crate::actors::parser::SpecTexts;
use crate::actors::task_manager::{Action, ActionRequest, TaskMessage, TaskScope, Until};
use crate::actors::tree::{Handles, Root};
use crate::adapters::blocking;
use crate::adapters::layout::Layout;
use crate::adapters::lock::ProjectLock;
use crate::adapters::state_dir::StateDir;
use crate::domain::decision::{Answer, Door};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::Event;
use crate::domain::options::RunOptions;
use crate::domain::queue::{ChoreOutcome, Cleaned, Draft};
use crate::domain::run::Command;
use crate::domain::spec::{Author, Spec, TaskId, TaskStatus};
use crate::domain::status::Status;
use crate::domain::verification::Verification;
use crate::supervision::Tree;
use std::net::SocketAddr;
use tokio_util::task::TaskTracker;

/// How long a shutdown waits for webhook deliveries. The rest stay in the outbox.
const TIME_FOR_DELIVERIES: Duration = Duration::from_millis(2_500);
/// A notification is of little use at the next start, so it gets longer.
const TIME_FOR_NOTIFICATIONS: Duration = Duration::from_secs(8);

/// A running orchestrator of one project. Clones lead to the same one.
///
/// It installs no signal handler or global subscriber, and never exits the process. It runs until
/// [`shutdown`](Self::shutdown) is called, or its last clone is dropped.
#[derive(Clone)]
pub struct Orchestrator {
    shared: Arc<Shared>,
    door: Door,
    /// `None` in a server's clone, which must not keep the orchestrator alive.
    _close_on_drop: Option<Arc<DropGuard>>,
}

struct Shared {
    actors: Handles,
    tree: Tree,
    state: StateDir,
    archive: Archive,
    socket: OnceLock<PathBuf>,
    http_address: OnceLock<SocketAddr>,
    /// When the HTTP API last answered.
    last_visit: Mutex<Instant>,
    servers: TaskTracker,
    closing: CancellationToken,
    /// Set once the tree has ended and the lock is free.
    end: watch::Receiver<Option<Result<()>>>,
}

impl Orchestrator {
    pub(super) fn new(root: Root, lock: ProjectLock, state: StateDir, archive: Archive) -> Self {
        let (closing, (ended, end)) = (CancellationToken::new(), watch::channel(None));
        let (actors, tree) = (root.handles.clone(), root.tree.clone());
        let asked_to_close = closing.clone();
        tokio::spawn(async move {
            lock.record_holder();
            tokio::select! {
                _ = root.tree.wait() => asked_to_close.cancel(),
                () = asked_to_close.cancelled() => close(&root).await,
            }
            let outcome = root.ended().await;
            drop((root, lock));
            ended.send_replace(Some(outcome));
        });
        let _close_on_drop = Some(Arc::new(closing.clone().drop_guard()));
        let (socket, http_address, servers) = Default::default();
        let last_visit = Mutex::new(Instant::now());
        let shared = Shared {
            actors,
            tree,
            state,
            archive,
            socket,
            http_address,
            last_visit,
            servers,
            closing,
            end,
        };
        Self { shared: Arc::new(shared), door: Door::Library, _close_on_drop }
    }

    /// The same orchestrator, for requests that come through `door`.
    pub(crate) fn through(&self, door: Door) -> Self {
        Self { door, ..self.clone() }
    }

    /// As [`Self::through`], for a server that the orchestrator itself owns.
    pub(super) fn for_server(&self, door: Door) -> Self {
        Self { _close_on_drop: None, ..self.through(door) }
    }

    /// Runs `close` once the orchestrator has ended. A shutdown waits for it.
    pub(super) fn on_close(&self, close: impl Future<Output = ()> + Send + 'static) {
        let orchestrator = self.for_server(self.door);
        self.shared.servers.spawn(async move {
            let _ = orchestrator.closed().await;
            close.await;
        });
    }

    pub(crate) fn layout(&self) -> &Layout {
        self.shared.state.layout()
    }

    pub(super) fn state(&self) -> &StateDir {
        &self.shared.state
    }

    /// Has cancelled processes killed at once, with no time to end by themselves.
    pub(crate) fn skip_grace(&self) {
        self.shared.archive.launcher.skip_grace();
    }

    pub(super) fn set_socket(&self, path: PathBuf) {
        let _ = self.shared.socket.set(path);
    }

    pub(crate) fn socket(&self) -> Option<&Path> {
        self.shared.socket.get().map(PathBuf::as_path)
    }

    pub(super) fn set_http_address(&self, address: SocketAddr) {
        let _ = self.shared.http_address.set(address);
    }

    /// Where the HTTP API listens, if it does. With port 0, this has the port that was chosen.
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.shared.http_address.get().copied()
    }

    pub(crate) fn last_visit(&self) -> MutexGuard<'_, Instant> {
        self.shared.last_visit.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn archive(&self) -> &Archive {
        &self.shared.archive
    }

    pub(super) fn actors(&self) -> &Handles {
        &self.shared.actors
    }

    /// Reads a spec, given by name, folder or task file. What is wrong in it is in its diagnostics.
    pub async fn load_spec(&self, spec: &str) -> Result<Spec> {
        let (found, layout) = (self.actors().parser.find(Some(spec)).await, self.layout().clone());
        let queue = blocking(move || disk::queue(&layout)).await.unwrap_or_default();
        let location = queue.resolve(Some(spec), found)?;
        self.actors().parser.load(&location).await.map(Arc::unwrap_or_clone)
    }

    /// Starts or resumes a run, or queues it behind the one in progress, and returns at once.
    pub async fn run(&self, options: RunOptions) -> Result<Status> {
        self.request(Action::Run(options)).await
    }

    /// Waits until the run and the queue have completed, or cannot continue without a person.
    /// A pause does not end the wait.
    pub async fn wait(&self) -> Result<Status> {
        self.wait_until(Until::Ended).await
    }

    pub(crate) async fn wait_until(&self, until: Until) -> Result<Status> {
        let status = self.ask_for_status(SLOW, |reply| TaskMessage::Wait(until, reply)).await?;
        self.actors().reporter.flush().await?;
        Ok(status)
    }

    /// The status of the current run, or else of the last.
    pub async fn status(&self) -> Result<Status> {
        self.ask_for_status(QUICK, |reply| TaskMessage::Status(None, reply)).await
    }

    /// The status of a spec, whether or not it is being run.
    pub async fn status_of(&self, spec: &str) -> Result<Status> {
        self.ask_for_status(QUICK, |reply| TaskMessage::Status(Some(spec.to_owned()), reply)).await
    }

    /// Holds the run after the current task, or the queue if that task is the last.
    pub async fn pause(&self) -> Result<Status> {
        self.command(Command::Pause).await
    }

    /// Continues a run or a queue that is paused, stopped or interrupted.
    pub async fn resume(&self) -> Result<Status> {
        self.command(Command::Resume).await
    }

    /// Ends the attempt now, at no cost in corrections, and returns once its processes are dead.
    pub async fn stop(&self) -> Result<Status> {
        self.command(Command::Stop).await
    }

    /// Answers a pending decision. [`Answer::Modify`] needs a note, which the agent is given.
    ///
    /// To reject or modify a held task is to [`undo`](Self::undo) its commit, with the same limits.
    pub async fn decide(&self, id: &str, answer: Answer, note: Option<&str>) -> Result<Status> {
        let (id, note) = (id.to_owned(), note.map(str::to_owned));
        let status = self.command(Command::Decide { id: id.clone(), answer, note }).await?;
        let is_still_open = status.decisions.iter().any(|decision| decision.id == id);
        if !is_still_open || !matches!(answer, Answer::Reject | Answer::Modify) {
            return Ok(status);
        }
        ask(&self.actors().task_manager, SLOW, TaskMessage::WaitForChore).await?;
        self.status().await
    }

    /// Adds advice to every later prompt of the run.
    pub async fn note(&self, text: &str) -> Result<Status> {
        self.command(Command::Note(text.to_owned())).await
    }

    /// Gives a blocked task all its corrections again, or puts a skipped one back in the run. A
    /// blocked task that was set aside starts from its work. An open task whose spec has no run
    /// gets one of its own.
    pub async fn retry(&self, task: impl Into<TaskId>, note: Option<&str>) -> Result<Status> {
        self.retry_in(TaskScope::default(), task, note).await
    }

    /// As [`Self::retry`], for a task of any spec.
    pub async fn retry_in(
        &self,
        scope: TaskScope,
        task: impl Into<TaskId>,
        note: Option<&str>,
    ) -> Result<Status> {
        let (task, note) = (task.into(), note.map(str::to_owned));
        self.request(Action::Steer(Command::Retry { task, note }, scope)).await
    }

    /// Leaves a task open, sets its work aside, and lets the run pass it.
    pub async fn skip(&self, task: impl Into<TaskId>) -> Result<Status> {
        self.skip_in(TaskScope::default(), task).await
    }

    /// As [`Self::skip`], for a task of any spec.
    pub async fn skip_in(&self, scope: TaskScope, task: impl Into<TaskId>) -> Result<Status> {
        self.request(Action::Steer(Command::Skip(task.into()), scope)).await
    }

    /// Ticks and commits a task on a person's word, with the evidence `accepted`.
    pub async fn accept(&self, task: impl Into<TaskId>) -> Result<Status> {
        self.accept_in(TaskScope::default(), task).await
    }

    /// As [`Self::accept`], for a task of any spec.
    pub async fn accept_in(&self, scope: TaskScope, task: impl Into<TaskId>) -> Result<Status> {
        self.request(Action::Steer(Command::Accept(task.into()), scope)).await
    }

    /// Takes the spec with this name out of the queue.
    pub async fn dequeue(&self, spec: &str) -> Result<Status> {
        self.request(Action::Dequeue(spec.to_owned())).await
    }

    /// Takes a ticked task's commit back with a new commit, and opens the task again. If later work
    /// conflicts, nothing changes, and the error names those tasks. No run may be at work.
    ///
    /// `spec` is by default that of the current run, or else of the last.
    pub async fn undo(&self, spec: Option<&str>, task: impl Into<TaskId>) -> Result<Status> {
        self.do_chore(Action::Undo { spec: spec.map(str::to_owned), task: task.into() }).await?;
        self.ask_for_status(QUICK, |reply| TaskMessage::Status(spec.map(str::to_owned), reply))
            .await
    }

    /// Removes the worktrees whose work is all on a branch, and logs and backups that are over
    /// 30 days old. No run may be at work.
    pub async fn clean(&self) -> Result<Cleaned> {
        match self.do_chore(Action::Clean).await? {
            ChoreOutcome::Cleaned(cleaned) => Ok(cleaned),
            _ => Err(overtaken()),
        }
    }

    /// Runs the suites now, with no agent, and says which ticks still hold. No run may be at work.
    ///
    /// `spec` is by default that of the current run, or else of the last.
    pub async fn verify(&self, spec: Option<&str>) -> Result<Verification> {
        match self.do_chore(Action::Verify(spec.map(str::to_owned))).await? {
            ChoreOutcome::Verified(verification) => Ok(verification),
            _ => Err(overtaken()),
        }
    }

    async fn do_chore(&self, action: Action) -> Result<ChoreOutcome> {
        self.request(action).await?;
        ask(&self.actors().task_manager, SLOW, TaskMessage::WaitForChore).await
    }

    /// Moves a task one step on, or back to the start, while nothing runs. The task file shows
    /// it when this returns. To complete a task is to [`accept`](Self::accept) it.
    pub async fn set_task_status(
        &self,
        spec: &str,
        task: impl Into<TaskId>,
        status: TaskStatus,
    ) -> Result<Status> {
        self.request(Action::SetTaskStatus { spec: spec.to_owned(), task: task.into(), status })
            .await
    }

    /// Every event from now on.
    pub async fn subscribe(&self) -> Result<Subscription> {
        self.subscribe_with(None, Pace::Immediate).await
    }

    /// Every event after the one whose [`seq`](Event::seq) is `seq`. If some of those are no
    /// longer kept, the first is a [`Gap`](crate::EventType::Gap).
    pub async fn subscribe_after(&self, seq: u64) -> Result<Subscription> {
        self.subscribe_with(Some(seq), Pace::Immediate).await
    }

    pub(crate) async fn subscribe_with(
        &self,
        after: Option<u64>,
        pace: Pace,
    ) -> Result<Subscription> {
        Ok(self
            .actors()
            .events
            .call(|reply| EventMessage::Subscribe { after, pace, reply }, QUICK)
            .await?)
    }

    /// Sends every event from now on to an actor of the host's, until either of the two ends.
    pub async fn forward_events<M: Message + From<Event>>(&self, actor: ActorRef<M>) -> Result<()> {
        let mut events = self.subscribe().await?;
        tokio::spawn(async move {
            let forward = async {
                while let Some(event) = events.next_event().await {
                    let _ = actor.send_message(Arc::unwrap_or_clone(event).into());
                }
            };
            tokio::select! {
                () = forward => {}
                _ = actor.wait(None) => {}
            }
        });
        Ok(())
    }

    /// The actors, and how often each has been restarted.
    pub fn tree(&self) -> ActorTree {
        ActorTree::of(&self.shared.tree)
    }

    /// Kills an actor, for its supervisor to restart.
    pub fn kill(&self, actor: &str) -> Result<()> {
        self.shared.tree.kill(actor).map_err(|cause| {
            Error::new(ErrorCode::NotFound, cause.to_string(), "`specorch tree` names the actors. Give a nested one by its path, as in workers/job-2.")
        })
    }

    /// Interrupts the run, resumably, stops the actors in order, and frees the project.
    pub async fn shutdown(&self) -> Result<()> {
        self.begin_shutdown();
        self.shared.servers.close();
        self.shared.servers.wait().await;
        self.closed().await
    }

    pub(crate) fn begin_shutdown(&self) {
        self.shared.closing.cancel();
    }

    /// Returns as soon as the orchestrator begins to end.
    pub(crate) async fn closing(&self) {
        self.shared.closing.cancelled().await;
    }

    /// Waits until the orchestrator has ended. An error means that an actor failed more often
    /// than its supervisor allows.
    pub async fn closed(&self) -> Result<()> {
        let mut end = self.shared.end.clone();
        let end = end.wait_for(Option::is_some).await;
        end.ok().and_then(|outcome| outcome.clone()).unwrap_or(Ok(()))
    }

    /// Creates a spec from its three texts, and queues its run if `run` is given.
    pub(crate) async fn create_spec(
        &self,
        name: &str,
        texts: SpecTexts,
        run: Option<RunOptions>,
    ) -> Result<Status> {
        let spec = self.actors().parser.create(name, &texts, Author::Person).await?;
        match run {
            Some(options) => {
                let run =
                    self.run(RunOptions { spec: Some(spec.feature_name.clone()), ..options }).await;
                run.map_err(|cause| Error {
                    message: format!("{name} was created, but is not run: {cause}"),
                    ..cause
                })
            }
            None => self.status().await,
        }
    }

    /// Queues a spec for the agent to write, when no task is being worked on.
    pub(crate) async fn queue_draft(&self, draft: Draft) -> Result<Status> {
        self.request(Action::Draft(draft)).await
    }

    /// Has the agent write a spec from a description, and returns it once it is valid.
    pub async fn draft_spec(&self, name: &str, description: &str) -> Result<Spec> {
        self.queue_draft(Draft {
            name: name.to_owned(),
            description: description.to_owned(),
            then_run: None,
        })
        .await?;
        ask(&self.actors().task_manager, SLOW, |reply| {
            TaskMessage::WaitForDraft(name.to_owned(), reply)
        })
        .await
    }

    async fn command(&self, command: Command) -> Result<Status> {
        self.request(Action::Command(command)).await
    }

    async fn request(&self, action: Action) -> Result<Status> {
        let request = ActionRequest::new(action, self.door);
        self.ask_for_status(QUICK, |reply| TaskMessage::Request(request.clone(), reply)).await
    }

    async fn ask_for_status(
        &self,
        deadline: Duration,
        message: impl Fn(Reply<Status>) -> TaskMessage,
    ) -> Result<Status> {
        match ask(&self.actors().task_manager, deadline, message).await {
            Ok(status) => Ok(Status { socket: self.shared.socket.get().cloned(), ..status }),
            // If the root gave up, that is the cause to report.
            Err(gone) if gone.code == ErrorCode::NoService => {
                let end = tokio::time::timeout(Duration::from_secs(10), self.closed()).await;
                Err(end.ok().and_then(Result::err).unwrap_or(gone))
            }
            Err(error) => Err(error),
        }
    }
}

fn overtaken() -> Error {
    Error::conflict("another request came between", "Try again.")
}

/// Halts the run, and lets the log and the webhooks catch up, before the actors stop.
async fn close(root: &Root) {
    let Handles { task_manager, events, reporter, .. } = &root.handles;
    let close = ActionRequest::new(Action::Close, Door::Library);
    let _ = ask(task_manager, QUICK, |reply| TaskMessage::Request(close.clone(), reply)).await;
    let _ = ask(task_manager, QUICK, |reply| TaskMessage::Wait(Until::Idle, reply)).await;
    let _ = reporter.flush().await;
    let time = if root.notifies { TIME_FOR_NOTIFICATIONS } else { TIME_FOR_DELIVERIES };
    let _ = events.call(EventMessage::AwaitDeliveries, time).await;
    root.tree.shutdown().await;
}

impl fmt::Debug for Orchestrator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Orchestrator")
            .field("root", &self.layout().project_dir())
            .finish_non_exhaustive()
    }
}
