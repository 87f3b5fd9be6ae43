//! Children that are started on demand, under `simple_one_for_one`.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ractor::Actor;

use super::child_spec::{Start, start_of};
use super::error::StartError;
use super::handle::Handle;
use super::supervisor::SupervisorMessage;

/// Covers the wait for a supervisor that is restarting, and the child's `pre_start`.
const START_DEADLINE: Duration = Duration::from_secs(60);

type MakeStart<A> =
    dyn Fn(Handle<<A as Actor>::Msg>, <A as Actor>::Arguments) -> Arc<dyn Start> + Send + Sync;

/// Starts actors of type `A` under the supervisor that has it as its
/// [template](super::ChildSpec::template).
///
/// Like a [`Handle`], a pool is made before the tree and outlives restarts of its supervisor.
/// The children do not: a restarted supervisor begins with none.
pub struct Pool<A: Actor> {
    template: PoolTemplate,
    make_start: Arc<MakeStart<A>>,
    name: Option<&'static str>,
}

/// What a supervisor needs to know of its pool.
#[derive(Debug, Clone)]
pub(super) struct PoolTemplate {
    pub supervisor: Handle<SupervisorMessage>,
    pub can_restart: bool,
}

impl<A: Actor> Pool<A> {
    /// A pool whose children can be restarted, each with a copy of its first arguments.
    pub fn new(actor: impl Fn() -> A + Clone + Send + Sync + 'static) -> Self
    where
        A::Arguments: Clone + Sync,
    {
        Self {
            template: PoolTemplate { supervisor: Handle::new(), can_restart: true },
            name: None,
            make_start: Arc::new(move |handle, arguments: A::Arguments| {
                let actor = actor.clone();
                start_of(handle, move || Some((actor(), arguments.clone())))
            }),
        }
    }

    /// A pool whose children are never restarted, so their arguments need not be `Clone`.
    pub fn temporary(actor: impl Fn() -> A + Clone + Send + Sync + 'static) -> Self {
        Self {
            template: PoolTemplate { supervisor: Handle::new(), can_restart: false },
            name: None,
            make_start: Arc::new(move |handle, arguments: A::Arguments| {
                let actor = actor.clone();
                let unused = Mutex::new(Some(arguments));
                start_of(handle, move || {
                    let arguments = unused.lock().unwrap_or_else(PoisonError::into_inner).take()?;
                    Some((actor(), arguments))
                })
            }),
        }
    }

    /// A temporary pool of another kind of actor under the same supervisor, named `name`.
    pub(crate) fn sibling<B: Actor>(
        &self,
        name: &'static str,
        actor: impl Fn() -> B + Clone + Send + Sync + 'static,
    ) -> Pool<B> {
        Pool { template: self.template(), name: Some(name), ..Pool::temporary(actor) }
    }

    /// Starts a child, and returns once its `pre_start` has.
    ///
    /// Waits up to a minute for a supervisor that is starting. A child that fails to start here
    /// is not tried again, and costs the supervisor no restart.
    pub async fn start_child(&self, arguments: A::Arguments) -> Result<Handle<A::Msg>, StartError> {
        let handle = Handle::new();
        let start = (self.make_start)(handle.clone(), arguments);
        let add = |reply| SupervisorMessage::Add(Arc::clone(&start), self.name, reply);
        self.template.supervisor.call(add, START_DEADLINE).await??;
        Ok(handle)
    }

    pub(super) fn template(&self) -> PoolTemplate {
        self.template.clone()
    }
}

impl<A: Actor> Clone for Pool<A> {
    fn clone(&self) -> Self {
        Self {
            template: self.template(),
            name: self.name,
            make_start: Arc::clone(&self.make_start),
        }
    }
}

impl<A: Actor> fmt::Debug for Pool<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("supervisor", &self.template.supervisor).finish()
    }
}
