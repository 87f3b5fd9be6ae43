//! Judges an attempt: by its tests first, and then by its review.

mod review;
mod verdict;

pub use review::*;
pub use verdict::*;
