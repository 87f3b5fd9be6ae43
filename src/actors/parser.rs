//! ParserActor: reads spec files, and is their only writer.

use std::path::PathBuf;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio_util::task::TaskTracker;

use super::call::{QUICK, Reply, ask};
use super::serial::Serial;
use crate::adapters::branches::Branches;
use crate::adapters::spec_files::{self, Carry, Reconciled, SpecStore};
use crate::adapters::state_dir::StateDir;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::job::Marker;
use crate::domain::run::Ticks;
use crate::domain::settings::MarkerStyle;
use crate::domain::spec::{Author, Spec, SpecEdit, SpecLocation, SpecSource, TaskId};
use crate::supervision::Handle;

pub struct ParserActor;

/// Each is safe to repeat. [`Parser`] has a method for each.
pub enum ParserMessage {
    Find(Option<String>, Reply<SpecLocation>),
    Load(SpecLocation, Reply<Arc<Spec>>),
    Recall(SpecSource, Reply<Arc<Spec>>),
    BeginRun(SpecLocation, Reply<()>),
    Mark(SpecLocation, Vec<(TaskId, Marker)>, Reply<()>),
    Tick(SpecLocation, Ticks, Reply<()>),
    ClearMarkers(SpecLocation, Reply<()>),
    Reconcile(SpecSource, Reply<Reconciled>),
    Restore(SpecSource, Reply<Option<PathBuf>>),
    Correct(SpecLocation, SpecEdit, Reply<()>),
    RemoveHints(SpecLocation, TaskId, Vec<String>, Reply<()>),
    Carry(Box<Carry>, Reply<Vec<String>>),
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

pub type Parser = Handle<ParserMessage>;

impl Parser {
    /// The spec that a name, folder or task file refers to.
    pub(crate) async fn find(&self, wanted: Option<&str>) -> Result<SpecLocation> {
        ask(self, QUICK, |reply| ParserMessage::Find(wanted.map(str::to_owned), reply)).await
    }

    pub(crate) async fn load(&self, location: &SpecLocation) -> Result<Arc<Spec>> {
        ask(self, QUICK, |reply| ParserMessage::Load(location.clone(), reply)).await
    }

    /// The spec as it was when it had this text.
    pub(crate) async fn recall(&self, source: &SpecSource) -> Result<Arc<Spec>> {
        ask(self, QUICK, |reply| ParserMessage::Recall(source.clone(), reply)).await
    }

    /// The next change is the first of a run, and gets the run's backup.
    pub(crate) async fn begin_run(&self, location: &SpecLocation) -> Result<()> {
        ask(self, QUICK, |reply| ParserMessage::BeginRun(location.clone(), reply)).await
    }

    pub(crate) async fn mark(
        &self,
        location: &SpecLocation,
        markers: &[(TaskId, Marker)],
    ) -> Result<()> {
        ask(self, QUICK, |reply| ParserMessage::Mark(location.clone(), markers.to_vec(), reply))
            .await
    }

    pub(crate) async fn tick(&self, location: &SpecLocation, ticks: &Ticks) -> Result<()> {
        ask(self, QUICK, |reply| ParserMessage::Tick(location.clone(), ticks.clone(), reply)).await
    }

    /// Leaves no task queued or in progress. A spec that is gone or invalid has no markers, and
    /// whatever needs it next reports that.
    pub(crate) async fn clear_markers(&self, location: &SpecLocation) -> Result<()> {
        match ask(self, QUICK, |reply| ParserMessage::ClearMarkers(location.clone(), reply)).await {
            Err(error) if error.code == ErrorCode::Io => Err(error),
            _ => Ok(()),
        }
    }

    /// Restores the boxes that have changed since the spec had this text, and reports the rest.
    pub(crate) async fn reconcile(&self, before: &SpecSource) -> Result<Reconciled> {
        ask(self, QUICK, |reply| ParserMessage::Reconcile(before.clone(), reply)).await
    }

    /// Gives the spec this text again, and says where the text that it had is kept.
    pub(crate) async fn restore(&self, before: &SpecSource) -> Result<Option<PathBuf>> {
        ask(self, QUICK, |reply| ParserMessage::Restore(before.clone(), reply)).await
    }

    pub(crate) async fn correct(&self, location: &SpecLocation, edit: &SpecEdit) -> Result<()> {
        ask(self, QUICK, |reply| ParserMessage::Correct(location.clone(), edit.clone(), reply))
            .await
    }

    /// Takes these clarifications of `task` out of the task list.
    pub(crate) async fn remove_hints(
        &self,
        location: &SpecLocation,
        task: &TaskId,
        hints: &[String],
    ) -> Result<()> {
        if hints.is_empty() {
            return Ok(());
        }
        ask(self, QUICK, |reply| {
            ParserMessage::RemoveHints(location.clone(), task.clone(), hints.to_vec(), reply)
        })
        .await
    }

    /// Brings the user's spec into a worktree, and returns what they should know.
    pub(crate) async fn carry(&self, carry: &Carry) -> Result<Vec<String>> {
        ask(self, QUICK, |reply| ParserMessage::Carry(carry.clone().into(), reply)).await
    }

    /// The text without anything that an agent wrote.
    pub(crate) async fn user_text(&self, source: &SpecSource) -> Result<String> {
        ask(self, QUICK, |reply| ParserMessage::UserText(source.clone(), reply)).await
    }

    pub(crate) async fn create(
        &self,
        name: &str,
        texts: &SpecTexts,
        author: Author,
    ) -> Result<Arc<Spec>> {
        ask(self, QUICK, |reply| {
            ParserMessage::Create(name.to_owned(), texts.clone(), author, reply)
        })
        .await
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

/// The store, and which checkout it must work in for each spec.
pub struct Specs {
    store: SpecStore,
    arguments: ParserArguments,
}

impl Specs {
    /// For reading. If the user has deleted a worktree, their own files stand in for its.
    fn reading(&mut self, location: &SpecLocation) -> Result<&mut SpecStore> {
        self.store.move_to(self.arguments.branches.dir_to_read(location)?);
        Ok(&mut self.store)
    }

    fn writing(&mut self, location: &SpecLocation) -> Result<&mut SpecStore> {
        self.store.move_to(self.arguments.branches.dir_of(location)?);
        Ok(&mut self.store)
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
        Ok(Serial::start(&writes, || Specs { store, arguments }).await)
    }

    async fn handle(
        &self,
        _: ActorRef<ParserMessage>,
        message: ParserMessage,
        specs: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        use ParserMessage::*;
        match message {
            Find(wanted, reply) => specs.answer(reply, move |it| {
                spec_files::find(&it.arguments.state.layout().main_checkout(), wanted.as_deref())
            }),
            Load(at, reply) => specs.answer(reply, move |it| it.reading(&at)?.load(&at)),
            Recall(source, reply) => specs.answer(reply, move |it| it.recall(source)),
            BeginRun(at, reply) => {
                specs.answer(reply, move |it| it.writing(&at).map(|store| store.begin_run(&at)))
            }
            Mark(at, markers, reply) => {
                specs.answer(reply, move |it| it.writing(&at)?.mark(&at, &markers))
            }
            Tick(at, ticks, reply) => {
                specs.answer(reply, move |it| it.writing(&at)?.tick(&at, &ticks))
            }
            ClearMarkers(at, reply) => {
                specs.answer(reply, move |it| it.writing(&at)?.clear_markers(&at).map(drop))
            }
            Reconcile(old, reply) => {
                specs.answer(reply, move |it| it.writing(&old.location)?.reconcile(&old))
            }
            Restore(old, reply) => {
                specs.answer(reply, move |it| it.writing(&old.location)?.restore(&old))
            }
            Correct(at, edit, reply) => {
                specs.answer(reply, move |it| it.writing(&at)?.apply(&at, &edit).map(drop))
            }
            RemoveHints(at, task, hints, reply) => {
                specs.answer(reply, move |it| it.writing(&at)?.remove_hints(&at, &task, &hints))
            }
            Carry(carry, reply) => specs.answer(reply, move |it| {
                carry.apply(it.arguments.state.layout(), it.arguments.markers)
            }),
            UserText(source, reply) => specs.answer(reply, move |it| it.store.user_text(&source)),
            Create(name, texts, author, reply) => {
                specs.answer(reply, move |it| it.create(&name, &texts, author))
            }
        }
        Ok(())
    }
}
