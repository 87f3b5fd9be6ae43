//! ParserActor: reads spec files, and is their only writer.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio_util::task::TaskTracker;

use super::call::{QUICK, Reply, answer, ask};
use super::serial::Serial;
use crate::adapters::branches::Branches;
use crate::adapters::checkout::Checkout;
use crate::adapters::layout::CheckoutDir;
use crate::adapters::spec_files::{self, Carry, LaneSpec, Reconciled, SpecStore};
use crate::adapters::state_dir::StateDir;
use crate::adapters::worktree::Worktree;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::job::Marker;
use crate::domain::run::Ticks;
use crate::domain::settings::MarkerStyle;
use crate::domain::spec::{Author, FileEdit, Spec, SpecEdit, SpecLocation, SpecSource, TaskId};
use crate::supervision::Handle;

pub struct ParserActor;

pub struct ParserMessage {
    /// The lane whose copy of the spec is meant, if it is not the run's own.
    lane: Option<Worktree>,
    request: SpecRequest,
}

/// Each is safe to repeat. [`Parser`] has a method for each.
enum SpecRequest {
    Find(Option<String>, Reply<SpecLocation>),
    Load(SpecLocation, Reply<Arc<Spec>>),
    Recall(SpecSource, Reply<Arc<Spec>>),
    BeginRun(SpecLocation, Reply<()>),
    Keep(SpecLocation, Vec<(TaskId, bool)>, Reply<()>),
    Mark(SpecLocation, Vec<(TaskId, Marker)>, Reply<()>),
    Tick(SpecLocation, Ticks, Reply<()>),
    ClearMarkers(SpecLocation, Reply<()>),
    Reconcile(SpecSource, Reply<Reconciled>),
    Restore(SpecSource, Reply<Option<PathBuf>>),
    Correct(SpecLocation, SpecEdit, Reply<()>),
    RemoveHints(SpecLocation, TaskId, Vec<String>, Reply<()>),
    Carry(Box<Carry>, Reply<Vec<String>>),
    CopyToLane(SpecLocation, Vec<TaskId>, Reply<()>),
    RefreshLane(SpecLocation, Reply<Vec<String>>),
    EditsInLane(SpecLocation, Reply<Vec<FileEdit>>),
    TakeOver(SpecLocation, Vec<FileEdit>, Reply<Vec<String>>),
    UserText(SpecSource, Reply<String>),
    Create(String, SpecTexts, Author, Reply<Arc<Spec>>),
}

/// The three files of a new spec.
#[derive(Debug, Clone)]
pub struct SpecTexts {
    pub requirements: String,
    pub design: String,
    pub tasks: String,
}

/// The way to the actor, for the specs in one checkout.
#[derive(Clone)]
pub struct Parser {
    pub handle: Handle<ParserMessage>,
    lane: Option<Worktree>,
}

impl Parser {
    /// For the checkout in which each spec is run.
    pub fn new(handle: Handle<ParserMessage>) -> Self {
        Self { handle, lane: None }
    }

    pub fn in_checkout(&self, checkout: &Checkout) -> Self {
        let lane = checkout.lane_worktree().cloned();
        Self { handle: self.handle.clone(), lane }
    }

    async fn ask<T>(&self, request: impl Fn(Reply<T>) -> SpecRequest) -> Result<T> {
        let message = |reply| ParserMessage { lane: self.lane.clone(), request: request(reply) };
        ask(&self.handle, QUICK, message).await
    }

    /// The spec that a name, folder or task file refers to.
    pub async fn find(&self, wanted: Option<&str>) -> Result<SpecLocation> {
        self.ask(|reply| SpecRequest::Find(wanted.map(str::to_owned), reply)).await
    }

    pub async fn load(&self, location: &SpecLocation) -> Result<Arc<Spec>> {
        self.ask(|reply| SpecRequest::Load(location.clone(), reply)).await
    }

    /// The spec as it was when it had this text.
    pub async fn recall(&self, source: &SpecSource) -> Result<Arc<Spec>> {
        self.ask(|reply| SpecRequest::Recall(source.clone(), reply)).await
    }

    /// The next change is the first of a run, and gets the run's backup.
    pub async fn begin_run(&self, location: &SpecLocation) -> Result<()> {
        self.ask(|reply| SpecRequest::BeginRun(location.clone(), reply)).await
    }

    /// Sets what we keep of the tasks that have no mark, each with whether it is done.
    pub async fn keep(&self, location: &SpecLocation, tasks: &[(TaskId, bool)]) -> Result<()> {
        self.ask(|reply| SpecRequest::Keep(location.clone(), tasks.to_vec(), reply)).await
    }

    pub async fn mark(&self, location: &SpecLocation, markers: &[(TaskId, Marker)]) -> Result<()> {
        self.ask(|reply| SpecRequest::Mark(location.clone(), markers.to_vec(), reply)).await
    }

    pub async fn tick(&self, location: &SpecLocation, ticks: &Ticks) -> Result<()> {
        self.ask(|reply| SpecRequest::Tick(location.clone(), ticks.clone(), reply)).await
    }

    /// Leaves no task queued or in progress. A spec that is gone or invalid has no markers, and
    /// whatever needs it next reports that.
    pub async fn clear_markers(&self, location: &SpecLocation) -> Result<()> {
        match self.ask(|reply| SpecRequest::ClearMarkers(location.clone(), reply)).await {
            Err(error) if error.code == ErrorCode::Io => Err(error),
            _ => Ok(()),
        }
    }

    /// Restores the boxes that have changed since the spec had this text, and reports the rest.
    pub async fn reconcile(&self, before: &SpecSource) -> Result<Reconciled> {
        self.ask(|reply| SpecRequest::Reconcile(before.clone(), reply)).await
    }

    /// Gives the spec this text again, and says where the text that it had is kept.
    pub async fn restore(&self, before: &SpecSource) -> Result<Option<PathBuf>> {
        self.ask(|reply| SpecRequest::Restore(before.clone(), reply)).await
    }

    pub async fn correct(&self, location: &SpecLocation, edit: &SpecEdit) -> Result<()> {
        self.ask(|reply| SpecRequest::Correct(location.clone(), edit.clone(), reply)).await
    }

    /// Takes these clarifications of `task` out of the task list.
    pub async fn remove_hints(
        &self,
        location: &SpecLocation,
        task: &TaskId,
        hints: &[String],
    ) -> Result<()> {
        if hints.is_empty() {
            return Ok(());
        }
        self.ask(|reply| {
            SpecRequest::RemoveHints(location.clone(), task.clone(), hints.to_vec(), reply)
        })
        .await
    }

    /// Brings the user's spec into a worktree, and returns what they should know.
    pub async fn carry(&self, carry: &Carry) -> Result<Vec<String>> {
        self.ask(|reply| SpecRequest::Carry(carry.clone().into(), reply)).await
    }

    /// Gives this lane the run's spec, with the tasks `under_way` open.
    pub async fn copy_to_lane(&self, location: &SpecLocation, under_way: &[TaskId]) -> Result<()> {
        self.ask(|reply| SpecRequest::CopyToLane(location.clone(), under_way.to_vec(), reply)).await
    }

    /// Brings a person's edits into this lane's copy, and returns what they should know.
    pub async fn refresh_lane(&self, location: &SpecLocation) -> Result<Vec<String>> {
        self.ask(|reply| SpecRequest::RefreshLane(location.clone(), reply)).await
    }

    pub async fn edits_in_lane(&self, location: &SpecLocation) -> Result<Vec<FileEdit>> {
        self.ask(|reply| SpecRequest::EditsInLane(location.clone(), reply)).await
    }

    /// Makes a lane's edits in the run's copy, and returns what the user should know.
    pub async fn take_over(
        &self,
        location: &SpecLocation,
        edits: &[FileEdit],
    ) -> Result<Vec<String>> {
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        self.ask(|reply| SpecRequest::TakeOver(location.clone(), edits.to_vec(), reply)).await
    }

    /// The text without anything that an agent wrote.
    pub async fn user_text(&self, source: &SpecSource) -> Result<String> {
        self.ask(|reply| SpecRequest::UserText(source.clone(), reply)).await
    }

    pub async fn create(&self, name: &str, texts: &SpecTexts, author: Author) -> Result<Arc<Spec>> {
        self.ask(|reply| SpecRequest::Create(name.to_owned(), texts.clone(), author, reply)).await
    }
}

/// Give each incarnation a clone of the same arguments.
#[derive(Clone)]
pub struct ParserArguments {
    pub branches: Branches,
    pub state: StateDir,
    pub markers: MarkerStyle,
    pub writes: TaskTracker,
}

/// The stores, and which checkout the run's must work in for each spec.
pub struct Specs {
    store: SpecStore,
    /// By folder. There are no more than there can be lanes.
    lanes: HashMap<PathBuf, SpecStore>,
    /// The lane that the current request is about.
    lane: Option<Worktree>,
    arguments: ParserArguments,
}

impl Specs {
    fn answer(&mut self, request: SpecRequest) {
        use SpecRequest::*;
        let layout = self.arguments.state.layout();
        match request {
            Find(wanted, reply) => {
                answer(reply, spec_files::find(&layout.main_checkout(), wanted.as_deref()))
            }
            Load(at, reply) => answer(reply, self.reading(&at).and_then(|it| it.load(&at))),
            Recall(source, reply) => answer(reply, self.recall(source)),
            BeginRun(at, reply) => answer(reply, self.writing(&at).map(|it| it.begin_run())),
            Keep(at, tasks, reply) => {
                answer(reply, self.writing(&at).and_then(|it| it.keep(&at, &tasks)))
            }
            Mark(at, markers, reply) => {
                answer(reply, self.writing(&at).and_then(|it| it.mark(&at, &markers)))
            }
            Tick(at, ticks, reply) => {
                answer(reply, self.writing(&at).and_then(|it| it.tick(&at, &ticks)))
            }
            ClearMarkers(at, reply) => {
                answer(reply, self.writing(&at).and_then(|it| it.clear_markers(&at).map(drop)))
            }
            Reconcile(old, reply) => {
                answer(reply, self.writing(&old.location).and_then(|it| it.reconcile(&old)))
            }
            Restore(old, reply) => {
                answer(reply, self.writing(&old.location).and_then(|it| it.restore(&old)))
            }
            Correct(at, edit, reply) => {
                answer(reply, self.writing(&at).and_then(|it| it.apply(&at, &edit).map(drop)))
            }
            RemoveHints(at, task, hints, reply) => {
                answer(reply, self.writing(&at).and_then(|it| it.remove_hints(&at, &task, &hints)))
            }
            Carry(carry, reply) => answer(reply, carry.apply(layout)),
            CopyToLane(at, under_way, reply) => answer(reply, self.copy_to_lane(&at, &under_way)),
            RefreshLane(at, reply) => answer(reply, self.between(&at, |it, lane| it.refresh(lane))),
            EditsInLane(at, reply) => {
                answer(reply, self.between(&at, |it, lane| it.edits_in(lane)))
            }
            TakeOver(at, edits, reply) => {
                answer(reply, self.with_run_copy(&at, |it| it.take_over(&edits)))
            }
            UserText(source, reply) => answer(reply, self.store.user_text(&source)),
            Create(name, texts, author, reply) => answer(reply, self.create(&name, &texts, author)),
        }
    }

    /// For reading. If the user has deleted a worktree, their own files stand in for its.
    fn reading(&mut self, location: &SpecLocation) -> Result<&mut SpecStore> {
        Ok(self.store_in(self.arguments.branches.dir_to_read(location)?))
    }

    fn writing(&mut self, location: &SpecLocation) -> Result<&mut SpecStore> {
        Ok(self.store_in(self.arguments.branches.dir_of(location)?))
    }

    /// The lane's store, or else that of the run in `checkout`.
    fn store_in(&mut self, checkout: CheckoutDir) -> &mut SpecStore {
        let Some(lane) = self.lane.as_ref().map(Worktree::dir) else {
            self.store.move_to(checkout);
            return &mut self.store;
        };
        let ParserArguments { state, markers, .. } = &self.arguments;
        let store = self.lanes.entry(lane.path().to_owned());
        store.or_insert_with(|| SpecStore::new(lane, state.clone(), *markers))
    }

    /// Does `work` between the run's copy and the lane's. Without a lane there is none to do.
    fn between<T: Default>(
        &self,
        location: &SpecLocation,
        work: impl FnOnce(LaneSpec<'_>, &Worktree) -> Result<T>,
    ) -> Result<T> {
        let Some(lane) = &self.lane else { return Ok(T::default()) };
        self.with_run_copy(location, |spec| work(spec, lane))
    }

    fn with_run_copy<T>(
        &self,
        location: &SpecLocation,
        work: impl FnOnce(LaneSpec<'_>) -> Result<T>,
    ) -> Result<T> {
        let ParserArguments { branches, state, .. } = &self.arguments;
        let checkout = &branches.dir_of(location)?;
        work(LaneSpec { layout: state.layout(), location, checkout })
    }

    fn copy_to_lane(&mut self, location: &SpecLocation, under_way: &[TaskId]) -> Result<()> {
        self.store.move_to(self.arguments.branches.dir_of(location)?);
        let spec = self.store.load(location)?;
        self.between(location, |it, lane| it.copy_to(lane, &spec, under_way))
    }

    fn recall(&mut self, source: SpecSource) -> Result<Arc<Spec>> {
        let now = self.reading(&source.location)?.load(&source.location).ok();
        Ok(now.filter(|spec| spec.source == source).unwrap_or_else(|| Spec::parse(source).into()))
    }

    fn create(&mut self, name: &str, texts: &SpecTexts, author: Author) -> Result<Arc<Spec>> {
        self.store.move_to(self.arguments.state.layout().main_checkout());
        self.store.create(name, &texts.requirements, &texts.design, &texts.tasks, author)
    }
}

impl Actor for ParserActor {
    type Msg = ParserMessage;
    type State = Serial<Specs>;
    type Arguments = ParserArguments;

    async fn pre_start(
        &self,
        _: ActorRef<ParserMessage>,
        arguments: ParserArguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        let ParserArguments { state, markers, writes, .. } = arguments.clone();
        let store = SpecStore::new(state.layout().main_checkout(), state, markers);
        Ok(Serial::start(&writes, || Specs { store, lanes: HashMap::new(), lane: None, arguments })
            .await)
    }

    async fn handle(
        &self,
        _: ActorRef<ParserMessage>,
        message: ParserMessage,
        specs: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        specs.run(move |specs| {
            specs.lane = message.lane;
            specs.answer(message.request);
        });
        Ok(())
    }
}
