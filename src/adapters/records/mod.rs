//! The files that a run writes for users: the execution log, transcripts, `DEVLOG.md` and memory.

mod log_files;
mod log_reader;
mod log_writer;
mod memory;
mod old_files;
mod places;
mod runs;
#[cfg(test)]
pub mod tests;
mod transcripts;

pub use self::log_reader::{LogFollower, entries, query};
pub use self::log_writer::LogWriter;
pub use self::memory::{HealingRecords, InsightGraph, Rationales};
pub use self::old_files::remove_old_files;
pub use self::runs::LoggedRuns;
pub use self::transcripts::{Transcripts, open_transcript};
