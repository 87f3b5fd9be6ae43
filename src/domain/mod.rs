//! The pure rules. Nothing here does I/O, reads a clock or knows of tokio.

pub mod agent;
pub mod analysis;
pub mod change;
pub mod checks;
pub mod decision;
pub mod diagnostic;
pub mod error;
pub mod event;
pub mod evidence;
pub mod failure;
pub mod gate;
pub mod healing;
pub mod id;
pub mod job;
pub mod log;
pub mod managed;
pub mod memory;
pub mod options;
pub mod prompt;
pub mod queue;
pub mod report;
pub mod risk;
pub mod run;
pub mod schedule;
pub mod secrets;
pub mod settings;
pub mod snapshot;
pub mod spec;
pub mod status;
pub mod suite;
pub mod test_source;
#[cfg(test)]
pub mod testing;
pub mod text;
