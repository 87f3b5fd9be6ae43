//! The actors, their messages and the root tree. Only this layer changes a project's files.
//!
//! It decides nothing: it performs the effects that the state machines in `domain` name, and
//! reports their outcomes back.

pub mod agent_runner;
pub mod call;
mod checkout_opener;
pub mod checkouts;
pub mod events;
pub mod guard;
pub mod job;
mod lanes;
pub mod log;
pub mod parser;
pub mod project;
pub mod ralph_loop;
pub mod recorder;
pub mod reliable;
pub mod reporter;
pub mod serial;
pub mod setup;
mod suite_turns;
pub mod task_manager;
pub mod test_runner;
pub mod tree;
pub mod workers;
