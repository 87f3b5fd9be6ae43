//! Finds, reads and writes a project's spec files.

mod create;
mod locate;
mod read;
mod store;
#[cfg(test)]
mod tests;

pub use self::create::{draft, place_for};
pub use self::locate::{find, list};
pub use self::read::read;
pub use self::store::{Reconciled, SpecStore};
