//! The coding agents, behind one trait.

mod call;

pub use call::{Activity, Agent, AgentCall};
