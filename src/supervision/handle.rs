//! The address of a child, which stays valid across restarts.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ractor::{ActorRef, ActorStatus, Message, RpcReplyPort};
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::time::timeout;

use super::error::{CallError, SendError};

/// Further calls wait their turn outside the mailbox, which ractor does not bound.
pub(super) const MAX_CALLS_IN_FLIGHT: usize = 1024;

/// A dying actor drops its reply ports just before its status changes. This covers the gap.
const EXIT_STATUS_DELAY: Duration = Duration::from_secs(1);

/// The address of a supervised actor that takes messages of type `M`.
///
/// An [`ActorRef`] dies with its actor, but a handle follows restarts. Create handles before the
/// tree, so that children can be given each other's.
pub struct Handle<M> {
    shared: Arc<HandleState<M>>,
}

struct HandleState<M> {
    slot: watch::Sender<Slot<M>>,
    calls: Semaphore,
}

struct Slot<M> {
    latest: Option<ActorRef<M>>,
    /// Whether `latest` will not be restarted.
    is_retired: bool,
}

impl<M> Slot<M> {
    fn running(&self) -> Option<&ActorRef<M>> {
        self.latest.as_ref().filter(|actor| takes_messages(actor))
    }
}

fn takes_messages<M>(actor: &ActorRef<M>) -> bool {
    actor.get_status() < ActorStatus::Draining
}

impl<M: Message> Handle<M> {
    /// A handle that points to no actor until a child that was given it starts.
    pub fn new() -> Self {
        let slot = watch::Sender::new(Slot { latest: None, is_retired: false });
        Self { shared: Arc::new(HandleState { slot, calls: Semaphore::new(MAX_CALLS_IN_FLIGHT) }) }
    }

    /// Sends the request that `make` builds around a reply port, and waits for the reply.
    ///
    /// The call waits for an actor that is starting. If the actor dies before it replies, its
    /// successor gets the request again, so the request must be safe to repeat. At most 1,024
    /// calls are in flight on a handle; the rest wait, and `deadline` covers that too.
    pub async fn call<R>(
        &self,
        make: impl Fn(RpcReplyPort<R>) -> M,
        deadline: Duration,
    ) -> Result<R, CallError> {
        timeout(deadline, self.call_until_answered(make))
            .await
            .unwrap_or(Err(CallError::Timeout(deadline)))
    }

    /// Puts `message` in the mailbox of the running actor. It is lost if that actor then dies.
    pub fn send(&self, message: M) -> Result<(), SendError> {
        self.current().ok_or(SendError)?.send_message(message).map_err(|_| SendError)
    }

    /// The actor that is running now, if one is.
    pub fn current(&self) -> Option<ActorRef<M>> {
        self.shared.slot.borrow().running().cloned()
    }

    async fn call_until_answered<R>(
        &self,
        make: impl Fn(RpcReplyPort<R>) -> M,
    ) -> Result<R, CallError> {
        let _permit = self.shared.calls.acquire().await.map_err(|_| CallError::Gone)?;
        loop {
            let actor = self.next_running().await?;
            let (port, reply) = oneshot::channel();
            // A message that cannot be sent drops its port, which is handled below.
            let _ = actor.send_message(make(port.into()));
            tokio::select! {
                biased;
                reply = reply => if let Ok(reply) = reply {
                    return Ok(reply);
                },
                // The port can outlive the actor, in a task that the actor handed it to.
                _ = actor.wait(None) => {}
            }
            if takes_messages(&actor) {
                let _ = actor.wait(Some(EXIT_STATUS_DELAY)).await;
            }
            if takes_messages(&actor) {
                return Err(CallError::Unanswered);
            }
        }
    }

    async fn next_running(&self) -> Result<ActorRef<M>, CallError> {
        let mut changes = self.shared.slot.subscribe();
        loop {
            {
                let slot = changes.borrow_and_update();
                if let Some(actor) = slot.running() {
                    return Ok(actor.clone());
                }
                if slot.is_retired {
                    return Err(CallError::Gone);
                }
            }
            changes.changed().await.map_err(|_| CallError::Gone)?;
        }
    }

    pub(super) fn point_to(&self, actor: ActorRef<M>) {
        self.shared.slot.send_replace(Slot { latest: Some(actor), is_retired: false });
    }

    /// Makes calls fail, instead of wait, once the running actor has ended.
    pub(super) fn retire(&self) {
        self.shared.slot.send_modify(|slot| slot.is_retired = true);
    }
}

impl<M: Message> Default for Handle<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M> Clone for Handle<M> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared) }
    }
}

impl<M> fmt::Debug for Handle<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let running = self.shared.slot.borrow().running().map(|actor| actor.get_id());
        f.debug_struct("Handle").field("running", &running).finish()
    }
}
