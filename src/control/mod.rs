//! The public handle, and the doors that translate into its typed requests.

mod builder;
pub mod disk;
pub mod http;
mod orchestrator;
mod request;
pub mod setup;
pub mod socket;
pub mod verify;
mod views;

pub use builder::Builder;
pub use orchestrator::Orchestrator;
pub use request::*;
pub use views::*;
