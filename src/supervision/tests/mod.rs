//! OTP's rules, tried on scripted children. Time is paused, so every duration is exact.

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

/// Paused time moves only when no task can, so this returns once the tree has come to rest.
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

enum Message {
    End(End),
    Identify(RpcReplyPort<ActorId>),
    /// Keeps the port in the script, where it outlives the actor.
    Park(RpcReplyPort<ActorId>),
    Busy(Duration),
}

/// What a test has arranged for one child.
#[derive(Default)]
struct Script {
    handle: Handle<Message>,
    failing_starts: u32,
    start_takes: Duration,
    stop_takes: Duration,
    parked: Vec<RpcReplyPort<ActorId>>,
}

/// The scripts of a test's children, and the journal of what those did.
#[derive(Clone, Default)]
struct Stage {
    scripts: Arc<Mutex<BTreeMap<&'static str, Script>>>,
    journal: Arc<Mutex<Vec<String>>>,
}

impl Stage {
    fn script<R>(&self, name: &'static str, edit: impl FnOnce(&mut Script) -> R) -> R {
        edit(self.scripts.lock().unwrap().entry(name).or_default())
    }

    fn handle(&self, name: &'static str) -> Handle<Message> {
        self.script(name, |script| script.handle.clone())
    }

    fn role(&self, name: &'static str) -> Role {
        Role { stage: self.clone(), name }
    }

    fn child(&self, name: &'static str) -> ChildSpec {
        let role = self.role(name);
        ChildSpec::new(name, &self.handle(name), move || (Scripted, role.clone()))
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
        self.handle(name).send(Message::End(end)).unwrap();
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
struct Role {
    stage: Stage,
    name: &'static str,
}

impl Role {
    fn note(&self, what: &str) {
        self.stage.journal.lock().unwrap().push(format!("{what} {}", self.name));
    }

    async fn take(&self, time: impl FnOnce(&mut Script) -> Duration) {
        let time = self.stage.script(self.name, time);
        if !time.is_zero() {
            sleep(time).await;
        }
    }
}

struct Playing(Role);

impl Drop for Playing {
    fn drop(&mut self) {
        self.0.note("drop");
    }
}

struct Scripted;

impl Actor for Scripted {
    type Msg = Message;
    type State = Playing;
    type Arguments = Role;

    async fn pre_start(
        &self,
        _: ActorRef<Message>,
        role: Role,
    ) -> Result<Playing, ActorProcessingErr> {
        role.take(|script| script.start_takes).await;
        let fails = role.stage.script(role.name, |script| {
            let left = script.failing_starts;
            script.failing_starts = left.saturating_sub(1);
            left > 0
        });
        role.note(if fails { "refuse" } else { "start" });
        if fails { Err("will not start".into()) } else { Ok(Playing(role)) }
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        Playing(role): &mut Playing,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::End(End::Stop(reason)) => myself.stop(reason.map(str::to_owned)),
            Message::End(End::Drain) => myself.drain()?,
            Message::End(End::Error) => return Err("an error".into()),
            Message::End(End::Panic) => panic!("a panic"),
            Message::End(End::Kill) => myself.kill(),
            Message::Identify(reply) => drop(reply.send(myself.get_id())),
            Message::Park(reply) => {
                role.stage.script(role.name, |script| script.parked.push(reply))
            }
            Message::Busy(time) => sleep(time).await,
        }
        Ok(())
    }

    async fn post_stop(
        &self,
        _: ActorRef<Message>,
        Playing(role): &mut Playing,
    ) -> Result<(), ActorProcessingErr> {
        role.take(|script| script.stop_takes).await;
        role.note("stop");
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

/// What became of each child between two calls of [`Stage::ids`].
fn fates<const N: usize>(
    before: [Option<ActorId>; N],
    after: [Option<ActorId>; N],
) -> [&'static str; N] {
    std::array::from_fn(|at| match after[at] {
        None => "down",
        id if id == before[at] => "same",
        Some(_) => "new",
    })
}
