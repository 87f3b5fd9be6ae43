//! The coding agents, behind one trait.
//!
//! Each adapter translates a role's [`access`] into its program's flags, and its program's events
//! into one [`tracker`], from which the outcome follows by the same rules for all.

mod access;
mod acp;
mod arguments;
mod call;
mod command;
mod headless;
mod json;
mod program;
mod reported_error;
mod selection;
#[cfg(test)]
mod tests;
mod tracker;

pub use call::{Activity, Agent, AgentCall};
pub use selection::{Installation, first_installed, select, survey};
