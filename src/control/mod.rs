//! The public handle, and the servers that translate into its typed requests.

mod builder;
pub mod disk;
#[cfg(feature = "http")]
pub mod http;
mod orchestrator;
mod reading;
mod request;
pub mod setup;
pub mod socket;
pub mod spec_list;
pub mod synced;
pub mod tasks;
pub mod verify;
mod views;

pub use builder::Builder;
pub(crate) use builder::{OnFailure, Started};
pub use orchestrator::Orchestrator;
pub use request::*;
pub use views::*;
