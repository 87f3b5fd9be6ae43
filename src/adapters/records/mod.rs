//! What a run leaves for people to read: the execution log, transcripts and the four records.

mod log_files;
mod log_reader;
mod log_writer;
mod memory;
#[cfg(test)]
pub mod tests;
mod transcripts;

pub use self::log_reader::{Follower, entries, query};
pub use self::log_writer::LogWriter;
pub use self::memory::{HealingRecords, InsightGraph, Rationales};
pub use self::transcripts::Transcripts;
