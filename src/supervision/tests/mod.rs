//! Tests of OTP's rules on scripted children. Time is paused, so every duration is exact.

mod budget;
mod handles;
mod nesting;
mod pools;
mod restarts;
mod start_and_stop;
mod validation;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, RpcReplyPort};
use tokio::time::{Instant, sleep};

use super::*;

const DEADLINE: Duration = Duration::from_secs(600);

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Waits until the tree is idle: paused time advances only when no task can run.
async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

/// The ways in which a test can end a child.
#[derive(Debug, Clone, Copy)]
enum End {
    Stop(Option<&'static str>),
    Drain,
    Error,
    Panic,
    Kill,
}

enum ScriptedMessage {
    End(End),
    Identify(RpcReplyPort<ActorId>),
    /// Keeps the port in the script, where it outlives the actor.
    Park(RpcReplyPort<ActorId>),
    Busy(Duration),
}

/// The scripted behaviour of one child.
#[derive(Default)]
struct Script {
    handle: Handle<ScriptedMessage>,
    failing_starts: u32,
    start_takes: Duration,
    stop_takes: Duration,
    parked: Vec<RpcReplyPort<ActorId>>,
}

/// The scripts of a test's children, and a journal of what they did.
#[derive(Clone, Default)]
struct ScriptedChildren {
    scripts: Arc<Mutex<BTreeMap<&'static str, Script>>>,
    journal: Arc<Mutex<Vec<String>>>,
}

impl ScriptedChildren {
    fn script<R>(&self, name: &'static str, edit: impl FnOnce(&mut Script) -> R) -> R {
        edit(self.scripts.lock().unwrap().entry(name).or_default())
    }

    fn handle(&self, name: &'static str) -> Handle<ScriptedMessage> {
        self.script(name, |script| script.handle.clone())
    }

    fn args(&self, name: &'static str) -> ScriptedArgs {
        ScriptedArgs { fixture: self.clone(), name }
    }

    fn child(&self, name: &'static str) -> ChildSpec {
        let args = self.args(name);
        ChildSpec::new(name, &self.handle(name), move || (Scripted, args.clone()))
    }

    /// A supervisor of permanent children, with restarts to spare.
    fn supervisor(&self, name: &str, children: &[&'static str]) -> SupervisorBuilder {
        let builder = Supervisor::builder(name).limits(100, 5);
        children.iter().fold(builder, |builder, name| builder.child(self.child(name)))
    }

    /// Starts the tree, and leaves the journal empty.
    async fn start(&self, builder: SupervisorBuilder) -> Tree {
        let tree = builder.build().unwrap().start().await.unwrap();
        self.journal();
        tree
    }

    async fn end(&self, name: &'static str, end: End) {
        self.handle(name).send(ScriptedMessage::End(end)).unwrap();
        settle().await;
    }

    /// The actors that the handles of `names` lead to.
    fn ids<const N: usize>(&self, names: [&'static str; N]) -> [Option<ActorId>; N] {
        names.map(|name| self.handle(name).current().map(|actor| actor.get_id()))
    }

    /// What has happened since the last call. A child that was asked to stop notes `stop`; any
    /// child notes `drop` when its state is gone.
    fn journal(&self) -> String {
        std::mem::take(&mut *self.journal.lock().unwrap()).join(", ")
    }
}

#[derive(Clone)]
struct ScriptedArgs {
    fixture: ScriptedChildren,
    name: &'static str,
}

impl ScriptedArgs {
    fn note(&self, what: &str) {
        self.fixture.journal.lock().unwrap().push(format!("{what} {}", self.name));
    }

    async fn take(&self, time: impl FnOnce(&mut Script) -> Duration) {
        let time = self.fixture.script(self.name, time);
        if !time.is_zero() {
            sleep(time).await;
        }
    }
}

struct ScriptedState(ScriptedArgs);

impl Drop for ScriptedState {
    fn drop(&mut self) {
        self.0.note("drop");
    }
}

struct Scripted;

impl Actor for Scripted {
    type Msg = ScriptedMessage;
    type State = ScriptedState;
    type Arguments = ScriptedArgs;

    async fn pre_start(
        &self,
        _: ActorRef<ScriptedMessage>,
        args: ScriptedArgs,
    ) -> Result<ScriptedState, ActorProcessingErr> {
        args.take(|script| script.start_takes).await;
        let fails = args.fixture.script(args.name, |script| {
            let left = script.failing_starts;
            script.failing_starts = left.saturating_sub(1);
            left > 0
        });
        args.note(if fails { "refuse" } else { "start" });
        if fails { Err("will not start".into()) } else { Ok(ScriptedState(args)) }
    }

    async fn handle(
        &self,
        myself: ActorRef<ScriptedMessage>,
        message: ScriptedMessage,
        ScriptedState(args): &mut ScriptedState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            ScriptedMessage::End(End::Stop(reason)) => myself.stop(reason.map(str::to_owned)),
            ScriptedMessage::End(End::Drain) => myself.drain()?,
            ScriptedMessage::End(End::Error) => return Err("an error".into()),
            ScriptedMessage::End(End::Panic) => panic!("a panic"),
            ScriptedMessage::End(End::Kill) => myself.kill(),
            ScriptedMessage::Identify(reply) => drop(reply.send(myself.get_id())),
            ScriptedMessage::Park(reply) => {
                args.fixture.script(args.name, |script| script.parked.push(reply))
            }
            ScriptedMessage::Busy(time) => sleep(time).await,
        }
        Ok(())
    }

    async fn post_stop(
        &self,
        _: ActorRef<ScriptedMessage>,
        ScriptedState(args): &mut ScriptedState,
    ) -> Result<(), ActorProcessingErr> {
        args.take(|script| script.stop_takes).await;
        args.note("stop");
        Ok(())
    }
}

fn info(tree: &Tree, name: &str) -> ChildInfo {
    tree.children().into_iter().find(|child| child.name == name).unwrap()
}

fn names(children: &[ChildInfo]) -> Vec<&str> {
    children.iter().map(|child| child.name.as_str()).collect()
}

fn gave_up(child: &str, last_error: &str) -> Exit {
    Exit::GaveUp { child: child.into(), last_error: last_error.into() }
}

const ASKED_TO_STOP: Option<ExitReason> = Some(ExitReason::Shutdown(None));

/// What became of each child between two calls of [`ScriptedChildren::ids`].
fn changes<const N: usize>(
    before: [Option<ActorId>; N],
    after: [Option<ActorId>; N],
) -> [&'static str; N] {
    std::array::from_fn(|at| match after[at] {
        None => "down",
        id if id == before[at] => "same",
        Some(_) => "new",
    })
}
