//! Keeps a run on a git remote: its branch, and a ref beside it with its state and its lease.
//!
//! Every call here blocks.

mod identity;
mod incoming;
mod outgoing;
mod state_ref;

pub use self::identity::{holder, random_key};
pub use self::incoming::{BranchMove, DroppedWork, restore_merged_evidence, restore_records};
pub use self::outgoing::Parcel;
pub use self::state_ref::{RemoteState, StateRef};
