//! Runs a spec's task list through a coding agent, and ticks a task only on test evidence.
#![allow(dead_code, unused_imports)]

mod actors;
mod adapters;
mod domain;
pub mod supervision;

pub use adapters::process::{GUARDIAN_COMMAND, guardian_main};
