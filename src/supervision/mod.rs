//! OTP supervision for [`ractor`] actors.
//!
//! A [`Supervisor`] starts its children in order, restarts them by its [`Strategy`], stops them
//! in reverse, and gives up when they fail too often. Each child is reached through a typed
//! [`Handle`] that outlives restarts. Nothing is registered under a global name, so any number of
//! trees can share a process.
//!
//! ```
//! use std::time::Duration;
//!
//! use spec_orchestrator::supervision::ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
//! use spec_orchestrator::supervision::{ChildSpec, Exit, Handle, Supervisor};
//!
//! struct Counter;
//! struct Next(RpcReplyPort<u32>);
//!
//! impl Actor for Counter {
//!     type Msg = Next;
//!     type State = u32;
//!     type Arguments = u32;
//!
//!     async fn pre_start(&self, _: ActorRef<Next>, first: u32) -> Result<u32, ActorProcessingErr> {
//!         Ok(first)
//!     }
//!
//!     async fn handle(
//!         &self,
//!         _: ActorRef<Next>,
//!         Next(reply): Next,
//!         count: &mut u32,
//!     ) -> Result<(), ActorProcessingErr> {
//!         // A caller that has stopped waiting is no reason to crash.
//!         let _ = reply.send(*count);
//!         *count += 1;
//!         Ok(())
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let counter = Handle::new();
//! let supervisor = Supervisor::builder("root")
//!     .limits(3, 5)
//!     .child(ChildSpec::new("counter", &counter, || (Counter, 1)))
//!     .build()
//!     .expect("the tree is valid");
//! let tree = supervisor.start().await?;
//!
//! let deadline = Duration::from_secs(5);
//! assert_eq!(counter.call(Next, deadline).await?, 1);
//! assert_eq!(counter.call(Next, deadline).await?, 2);
//!
//! tree.kill("counter")?;
//! assert_eq!(counter.call(Next, deadline).await?, 1, "a new actor answers on the same handle");
//!
//! assert_eq!(tree.shutdown().await, Exit::Shutdown);
//! # Ok(())
//! # }
//! ```

mod budget;
mod builder;
mod child_list;
mod child_spec;
mod children;
mod error;
mod handle;
mod incarnation;
mod policy;
mod pool;
mod supervisor;
#[cfg(test)]
mod tests;
mod tree;

pub use builder::{ChildConfig, SupervisorBuilder, SupervisorConfig};
pub use child_list::{ChildInfo, ChildState};
pub use child_spec::{ChildSpec, Startable};
pub use error::{CallError, NoSuchChild, SendError, SpecError, SpecErrorKind, StartError};
pub use handle::Handle;
pub use policy::{ExitReason, Restart, Shutdown, Strategy};
pub use pool::Pool;
/// The version of the actor library that children must be written for.
pub use ractor;
pub use supervisor::Supervisor;
pub use tree::{Exit, Tree};
