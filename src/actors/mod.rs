//! The actors, their messages and the root tree. Only this layer changes a project's files.

pub mod agent_calls;
pub mod events;
pub mod guard;
pub mod log;
pub mod parser;
pub mod project;
pub mod ralph_loop;
pub mod reliable;
pub mod reporter;
pub mod setup;
pub mod task_manager;
pub mod team;
pub mod test_runner;
pub mod tree;
pub mod workers;
