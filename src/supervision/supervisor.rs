//! A checked description of a supervisor, and the actor that carries it out.

use std::fmt;
use std::sync::{Arc, OnceLock};

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, RpcReplyPort, SupervisionEvent};

use super::budget::RestartLimits;
use super::builder::SupervisorBuilder;
use super::child_list::{ChildIndex, ChildList};
use super::child_spec::{Start, Starting};
use super::children::{Children, GaveUp};
use super::error::StartError;
use super::incarnation::{Ancestors, Incarnation};
use super::policy::{ExitReason, Restart, SHUTDOWN, Shutdown, Strategy};
use super::tree::Tree;

/// A valid tree that has not been started.
pub struct Supervisor {
    blueprint: Arc<Blueprint>,
}

/// All that every incarnation of a supervisor starts from.
pub(super) struct Blueprint {
    pub name: String,
    pub strategy: Strategy,
    pub limits: RestartLimits,
    pub children: Vec<ChildPlan>,
    /// Present under `simple_one_for_one`, and only there.
    pub template: Option<Terms>,
    pub child_list: ChildList,
}

#[derive(Clone)]
pub(super) struct ChildPlan {
    pub terms: Terms,
    pub start: Arc<dyn Start>,
}

#[derive(Clone)]
pub(super) struct Terms {
    pub name: String,
    pub restart: Restart,
    pub shutdown: Shutdown,
}

impl Blueprint {
    pub fn retire(&self) {
        self.child_list.supervisor.retire();
        self.children.iter().for_each(|child| child.start.retire());
    }
}

impl Supervisor {
    /// Begins a description, with OTP's defaults: `one_for_one`, and one restart in five seconds.
    pub fn builder(name: impl Into<String>) -> SupervisorBuilder {
        SupervisorBuilder::new(name.into())
    }

    pub(super) fn new(blueprint: Blueprint) -> Self {
        Self { blueprint: Arc::new(blueprint) }
    }

    /// Starts the children in order, and returns when all are ready.
    ///
    /// If one fails to start, those before it are stopped in reverse, and nothing is retried.
    pub async fn start(self) -> Result<Tree, StartError> {
        let gave_up = Arc::default();
        match self.spawn(&Ancestors::default(), Rank::Root(Arc::clone(&gave_up))).await {
            Ok(root) => Ok(Tree::watch(self.blueprint, root, gave_up)),
            Err(error) => {
                self.blueprint.retire();
                Err(error.downcast().map_or_else(
                    |error| StartError::Failed {
                        child: self.blueprint.name.clone(),
                        error: error.to_string(),
                    },
                    |error| *error,
                ))
            }
        }
    }

    async fn spawn(
        &self,
        above: &Ancestors,
        rank: Rank,
    ) -> Result<Incarnation, ActorProcessingErr> {
        let below = above.descend();
        let actor = SupervisorActor { blueprint: Arc::clone(&self.blueprint), rank };
        let (actor, incarnation) =
            Incarnation::spawn(actor, below.clone(), above, below.ended()).await?;
        self.blueprint.child_list.supervisor.point_to(actor);
        Ok(incarnation)
    }
}

impl Start for Supervisor {
    fn start<'a>(&'a self, ancestors: &'a Ancestors) -> Starting<'a> {
        Box::pin(self.spawn(ancestors, Rank::Nested))
    }

    fn retire(&self) {
        self.blueprint.retire();
    }

    fn child_list(&self) -> Option<ChildList> {
        Some(self.blueprint.child_list.clone())
    }
}

impl fmt::Debug for Supervisor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supervisor").field("name", &self.blueprint.name).finish_non_exhaustive()
    }
}

pub(super) enum SupervisorMessage {
    Exited(ChildIndex, ActorId, ExitReason),
    /// Tries a failed restart again. It goes through the mailbox so that a stop can come first.
    Retry(ChildIndex),
    /// The name replaces the template's.
    Add(Arc<dyn Start>, Option<&'static str>, RpcReplyPort<Result<(), StartError>>),
    /// Stops the child of this name, and replies why it ended if there was one.
    Terminate(String, RpcReplyPort<Option<ExitReason>>),
}

enum Rank {
    /// Nothing will restart it. Holds the place where it says why it gave up.
    Root(Arc<OnceLock<GaveUp>>),
    Nested,
}

struct SupervisorActor {
    blueprint: Arc<Blueprint>,
    rank: Rank,
}

impl SupervisorActor {
    async fn stop_children(&self, children: &mut Children) {
        // First, so that a stopping child does not wait for a sibling that is gone for good.
        if let Rank::Root(_) = self.rank {
            self.blueprint.retire();
        }
        children.stop_all().await;
    }
}

impl Actor for SupervisorActor {
    type Msg = SupervisorMessage;
    type State = Children;
    type Arguments = Ancestors;

    async fn pre_start(
        &self,
        myself: ActorRef<SupervisorMessage>,
        ancestors: Ancestors,
    ) -> Result<Children, ActorProcessingErr> {
        let mut children = Children::new(Arc::clone(&self.blueprint), myself, ancestors);
        if let Err(error) = children.start_all().await {
            self.stop_children(&mut children).await;
            return Err(error.into());
        }
        Ok(children)
    }

    async fn handle(
        &self,
        myself: ActorRef<SupervisorMessage>,
        request: SupervisorMessage,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        let outcome = match request {
            SupervisorMessage::Exited(position, id, reason) => {
                children.on_exit(position, id, reason).await
            }
            SupervisorMessage::Retry(position) => children.retry(position).await,
            SupervisorMessage::Add(start, name, reply) => {
                let _ = reply.send(children.add(start, name).await);
                Ok(())
            }
            SupervisorMessage::Terminate(name, reply) => {
                let _ = reply.send(children.terminate(&name).await);
                Ok(())
            }
        };
        if let Err(gave_up) = outcome {
            let GaveUp { child, last_error } = &gave_up;
            tracing::error!(supervisor = self.blueprint.name, child, last_error, "giving up");
            myself.stop(Some(format!("{SHUTDOWN}: `{child}` failed too often: {last_error}")));
            if let Rank::Root(report) = &self.rank {
                let _ = report.set(gave_up);
            }
        }
        Ok(())
    }

    /// Children's exits come as [`SupervisorMessage::Exited`]. Ractor's default would stop the supervisor
    /// when a stranger that had linked itself to it ended.
    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<SupervisorMessage>,
        _: SupervisionEvent,
        _: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn post_stop(
        &self,
        _: ActorRef<SupervisorMessage>,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        self.stop_children(children).await;
        Ok(())
    }
}
