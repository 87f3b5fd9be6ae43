//! The actors, their messages and the root tree. Only this layer changes a project's files.

pub mod courier;
pub mod events;
pub mod log;
pub mod test_runner;
pub mod workers;
