//! The description of one child.

use std::fmt;
use std::future::ready;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use ractor::{Actor, ActorProcessingErr, Message};

use super::builder::SupervisorBuilder;
use super::child_list::ChildList;
use super::handle::Handle;
use super::incarnation::{Ancestors, Incarnation};
use super::policy::{Restart, Shutdown};
use super::pool::{Pool, PoolTemplate};

/// What a start function returns: an actor that takes messages of type `M`, and its arguments.
#[diagnostic::on_unimplemented(
    message = "E0018: this start function does not yield an actor",
    label = "it returns `{Self}`",
    note = "return `(actor, arguments)`, where the actor takes the handle's message type"
)]
pub trait Startable<M> {
    /// The actor to start.
    type Actor: Actor<Msg = M>;

    /// The actor, and the arguments for its `pre_start`.
    fn into_parts(self) -> (Self::Actor, <Self::Actor as Actor>::Arguments);
}

#[diagnostic::do_not_recommend]
impl<A: Actor> Startable<A::Msg> for (A, A::Arguments) {
    type Actor = A;

    fn into_parts(self) -> Self {
        self
    }
}

/// How to start, restart and stop one child.
///
/// By default, a child is [permanent](Restart::Permanent) and has five seconds to stop.
#[must_use]
pub struct ChildSpec {
    pub(super) name: String,
    pub(super) restart: Restart,
    pub(super) shutdown: Shutdown,
    pub(super) source: ChildSource,
}

pub(super) enum ChildSource {
    Actor(Arc<dyn Start>),
    Supervisor(Box<SupervisorBuilder>),
    Template(PoolTemplate),
}

impl ChildSpec {
    /// An actor, reached through `handle`. `start` is called for every start and restart.
    pub fn new<M: Message, S: Startable<M>>(
        name: impl Into<String>,
        handle: &Handle<M>,
        start: impl Fn() -> S + Send + Sync + 'static,
    ) -> Self {
        let start = start_of(handle.clone(), move || Some(start().into_parts()));
        Self::with_defaults(name.into(), ChildSource::Actor(start))
    }

    /// A nested supervisor, under its own name. It has no shutdown timeout of its own, and waits
    /// for its children.
    pub fn supervisor(builder: SupervisorBuilder) -> Self {
        Self::with_defaults(builder.name.clone(), ChildSource::Supervisor(Box::new(builder)))
            .shutdown(Shutdown::Infinity)
    }

    /// The template for the children of a `simple_one_for_one` supervisor, which `pool` starts.
    ///
    /// They are named `NAME-1`, `NAME-2` and so on. Those of a [`Pool::temporary`] are temporary.
    pub fn template<A: Actor>(name: impl Into<String>, pool: &Pool<A>) -> Self {
        let template = pool.template();
        let restart = if template.can_restart { Restart::Permanent } else { Restart::Temporary };
        Self::with_defaults(name.into(), ChildSource::Template(template)).restart(restart)
    }

    /// Sets after which exits the child is restarted.
    pub fn restart(self, restart: Restart) -> Self {
        Self { restart, ..self }
    }

    /// Sets how the child is stopped.
    pub fn shutdown(self, shutdown: Shutdown) -> Self {
        Self { shutdown, ..self }
    }

    fn with_defaults(name: String, source: ChildSource) -> Self {
        Self { name, restart: Restart::default(), shutdown: Shutdown::default(), source }
    }
}

impl fmt::Debug for ChildSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChildSpec")
            .field("name", &self.name)
            .field("restart", &self.restart)
            .field("shutdown", &self.shutdown)
            .finish_non_exhaustive()
    }
}

/// The outcome of starting a child, once it is known.
pub(super) type Starting<'a> = BoxFuture<'a, Result<Incarnation, ActorProcessingErr>>;

/// A child with its types erased, as its supervisor sees it.
pub(super) trait Start: Send + Sync {
    /// Starts an incarnation, and points the child's handle at it.
    fn start<'a>(&'a self, ancestors: &'a Ancestors) -> Starting<'a>;

    /// Tells the child's handle, and every handle below it, that no restart will follow.
    fn retire(&self);

    /// The child's own children, if it is a supervisor.
    fn child_list(&self) -> Option<ChildList> {
        None
    }
}

/// `make` returns `None` when its arguments could be used only once, and have been.
pub(super) fn start_of<A: Actor>(
    handle: Handle<A::Msg>,
    make: impl Fn() -> Option<(A, A::Arguments)> + Send + Sync + 'static,
) -> Arc<dyn Start> {
    Arc::new(ActorStart { handle, make: Box::new(make) })
}

type Parts<A> = (A, <A as Actor>::Arguments);

struct ActorStart<A: Actor> {
    handle: Handle<A::Msg>,
    make: Box<dyn Fn() -> Option<Parts<A>> + Send + Sync>,
}

impl<A: Actor> Start for ActorStart<A> {
    fn start<'a>(&'a self, ancestors: &'a Ancestors) -> Starting<'a> {
        Box::pin(async move {
            let (actor, arguments) = catch_unwind(AssertUnwindSafe(&self.make))
                .map_err(|_| "its start function panicked")?
                .ok_or("its supervisor died while starting it, and its arguments are lost")?;
            let (actor, incarnation) =
                Incarnation::spawn(actor, arguments, ancestors, ready(())).await?;
            self.handle.point_to(actor);
            Ok(incarnation)
        })
    }

    fn retire(&self) {
        self.handle.retire();
    }
}
