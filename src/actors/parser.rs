//! ParserActor: reads spec files, and is their only writer.

use std::path::PathBuf;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::team::{QUICK, Reply, Team, ask};
use crate::adapters::spec_files::{self, Reconciled, SpecStore};
use crate::domain::error::Result;
use crate::domain::spec::{Author, Spec, SpecEdit, SpecLocation, SpecSource, TaskId, TaskStatus};

pub struct ParserActor;

/// Each is safe to repeat.
pub enum ParserMessage {
    /// The spec that a name, folder or task file stands for.
    Find(Option<String>, Reply<SpecLocation>),
    Load(SpecLocation, Reply<Arc<Spec>>),
    /// The spec as it was when it had this text.
    Recall(SpecSource, Reply<Arc<Spec>>),
    /// The next change is the first of a run, and gets the run's backup.
    BeginRun(SpecLocation, Reply<()>),
    Mark(SpecLocation, Vec<(TaskId, TaskStatus)>, Reply<Arc<Spec>>),
    /// Leaves no task queued or in progress.
    ClearMarkers(SpecLocation, Reply<()>),
    /// Puts back the boxes that have changed since the spec had this text, and weighs the rest.
    Reconcile(SpecSource, Reply<Reconciled>),
    /// Gives the spec this text again, and says where what it had is kept.
    Restore(SpecSource, Reply<Option<PathBuf>>),
    Correct(SpecLocation, SpecEdit, Reply<()>),
    /// The text without anything that an agent wrote.
    UserText(SpecSource, Reply<String>),
    Create(String, SpecTexts, Author, Reply<Spec>),
}

/// The three files of a new spec.
#[derive(Debug, Clone)]
pub struct SpecTexts {
    pub requirements: String,
    pub design: String,
    pub tasks: String,
}

pub async fn find(team: &Team, wanted: Option<&str>) -> Result<SpecLocation> {
    ask(&team.parser, QUICK, |reply| ParserMessage::Find(wanted.map(str::to_owned), reply)).await
}

pub async fn load(team: &Team, location: &SpecLocation) -> Result<Arc<Spec>> {
    ask(&team.parser, QUICK, |reply| ParserMessage::Load(location.clone(), reply)).await
}

pub async fn mark(
    team: &Team,
    location: &SpecLocation,
    markers: &[(TaskId, TaskStatus)],
) -> Result<Arc<Spec>> {
    ask(&team.parser, QUICK, |reply| ParserMessage::Mark(location.clone(), markers.to_vec(), reply))
        .await
}

pub async fn clear_markers(team: &Team, location: &SpecLocation) -> Result<()> {
    ask(&team.parser, QUICK, |reply| ParserMessage::ClearMarkers(location.clone(), reply)).await
}

pub struct ParserState {
    team: Team,
    store: SpecStore,
}

impl Actor for ParserActor {
    type Msg = ParserMessage;
    type State = ParserState;
    type Arguments = Team;

    async fn pre_start(
        &self,
        _: ActorRef<ParserMessage>,
        team: Team,
    ) -> Result<ParserState, ActorProcessingErr> {
        let project = &team.project;
        let store = SpecStore::new(
            project.checkout.clone(),
            project.state.clone(),
            project.settings.spec.markers,
        );
        Ok(ParserState { team, store })
    }

    async fn handle(
        &self,
        _: ActorRef<ParserMessage>,
        message: ParserMessage,
        state: &mut ParserState,
    ) -> Result<(), ActorProcessingErr> {
        use ParserMessage::*;
        let ParserState { team, store } = state;
        match message {
            Find(wanted, reply) => {
                answer(reply, spec_files::find(&team.project.checkout, wanted.as_deref()))
            }
            Load(location, reply) => answer(reply, store.load(&location)),
            Recall(source, reply) => {
                let unchanged =
                    store.load(&source.location).ok().filter(|spec| spec.source == source);
                answer(reply, Ok(unchanged.unwrap_or_else(|| Spec::parse(source).into())));
            }
            BeginRun(location, reply) => {
                store.begin_run(&location);
                answer(reply, Ok(()));
            }
            Mark(location, markers, reply) => answer(reply, store.set_markers(&location, &markers)),
            ClearMarkers(location, reply) => {
                answer(reply, store.clear_markers(&location).map(drop))
            }
            Reconcile(before, reply) => answer(reply, store.reconcile(&before)),
            Restore(before, reply) => answer(reply, store.restore(&before)),
            Correct(location, edit, reply) => {
                answer(reply, store.apply(&location, &edit).map(drop))
            }
            UserText(source, reply) => answer(reply, store.user_text(&source)),
            Create(name, SpecTexts { requirements, design, tasks }, author, reply) => answer(
                reply,
                store
                    .create(&name, &requirements, &design, &tasks, author)
                    .map(Arc::unwrap_or_clone),
            ),
        }
        Ok(())
    }
}

/// A caller that has stopped waiting is no reason to crash.
fn answer<T>(reply: Reply<T>, result: Result<T>) {
    let _ = reply.send(result);
}
