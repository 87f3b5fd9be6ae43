//! The coding agents, behind one trait.
//!
//! Each adapter translates a role's [`access`] into its program's flags, and feeds the program's
//! events to a [`tracker`], which derives the outcome by the same rules for every agent.

mod access;
#[cfg(feature = "acp")]
mod acp;
mod arguments;
mod call;
mod command;
mod command_rules;
mod headless;
mod json;
mod program;
mod reported_error;
mod selection;
mod source;
#[cfg(test)]
mod tests;
mod tracker;
mod transcript;

pub use call::{Activity, Agent, AgentCall};
pub use selection::{Installation, first_installed, list_installations};
pub use source::{AgentSource, AgentSummary, Pauses, WrapAgent};
pub use transcript::read_transcript;
