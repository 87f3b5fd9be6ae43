//! Finds, reads and writes a project's spec files.

mod approvals;
mod carry;
mod create;
mod lanes;
mod locate;
mod read;
mod store;
#[cfg(test)]
mod tests;
mod write;

pub use self::approvals::unapproved;
pub use self::carry::{Carry, CarryRecord, all_files};
pub use self::create::{draft, place_for};
pub use self::lanes::LaneSpec;
pub use self::locate::{find, list};
pub use self::read::read;
pub use self::store::{Reconciled, SpecStore};
