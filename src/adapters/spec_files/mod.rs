//! A project's spec files: finding them, reading them, and the only code that writes them.

mod locate;
mod read;

pub use self::locate::{find, list};
pub use self::read::read;
