//! The history of failures: their classification, their signatures, and the files that record them.
//!
//! Each file is changed by an idempotent upsert on its text, so a write can be repeated after a
//! crash.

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

/// A 16-digit hex hash of `text`, for places where only plain characters are safe.
pub fn fingerprint(text: &str) -> String {
    Sha256::digest(text).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}
