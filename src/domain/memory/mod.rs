//! What is remembered of failures: their class, their signature, and the text of the records.
//!
//! Each record is changed by an upsert, from its present text to its next, so a write can be
//! repeated after a crash.

mod classify;
pub mod devlog;
mod entry;
pub mod insights;
mod outline;
pub mod rationales;
mod signature;
pub mod telemetry;
#[cfg(test)]
pub mod tests;

use sha2::{Digest, Sha256};

pub use self::classify::classify;
pub use self::signature::signature;

/// Sixteen hex digits that stand for `text` where only plain characters are safe.
pub fn fingerprint(text: &str) -> String {
    Sha256::digest(text).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}
