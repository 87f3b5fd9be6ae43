//! ParserActor: reads spec files, and is their only writer.

use std::path::PathBuf;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio_util::task::TaskTracker;

use super::call::{QUICK, Reply, ask};
use super::serial::Serial;
use crate::adapters::layout::CheckoutDir;
use crate::adapters::spec_files::{self, Reconciled, SpecStore};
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
    pub checkout: CheckoutDir,
    pub state: StateDir,
    pub markers: MarkerStyle,
    pub writes: TaskTracker,
}

impl Actor for ParserActor {
    type Msg = ParserMessage;
    type State = (CheckoutDir, Serial<SpecStore>);
    type Arguments = ParserArguments;

    async fn pre_start(
        &self,
        _: ActorRef<ParserMessage>,
        ParserArguments { checkout, state, markers, writes }: ParserArguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        let store =
            Serial::start(&writes, || SpecStore::new(checkout.clone(), state, markers)).await;
        Ok((checkout, store))
    }

    async fn handle(
        &self,
        _: ActorRef<ParserMessage>,
        message: ParserMessage,
        (checkout, store): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        use ParserMessage::*;
        match message {
            Find(wanted, reply) => {
                let checkout = checkout.clone();
                store.answer(reply, move |_| spec_files::find(&checkout, wanted.as_deref()));
            }
            Load(at, reply) => store.answer(reply, move |store| store.load(&at)),
            Recall(source, reply) => store.answer(reply, move |store| {
                let unchanged =
                    store.load(&source.location).ok().filter(|spec| spec.source == source);
                Ok(unchanged.unwrap_or_else(|| Spec::parse(source).into()))
            }),
            BeginRun(at, reply) => store.answer(reply, move |store| {
                store.begin_run(&at);
                Ok(())
            }),
            Mark(at, markers, reply) => store.answer(reply, move |store| store.mark(&at, &markers)),
            Tick(at, ticks, reply) => store.answer(reply, move |store| store.tick(&at, &ticks)),
            ClearMarkers(at, reply) => {
                store.answer(reply, move |store| store.clear_markers(&at).map(drop))
            }
            Reconcile(before, reply) => store.answer(reply, move |store| store.reconcile(&before)),
            Restore(before, reply) => store.answer(reply, move |store| store.restore(&before)),
            Correct(at, edit, reply) => {
                store.answer(reply, move |store| store.apply(&at, &edit).map(drop))
            }
            UserText(source, reply) => store.answer(reply, move |store| store.user_text(&source)),
            Create(name, SpecTexts { requirements, design, tasks }, author, reply) => {
                store.answer(reply, move |store| {
                    store.create(&name, &requirements, &design, &tasks, author)
                });
            }
        }
        Ok(())
    }
}
