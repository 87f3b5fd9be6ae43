//! A spec: its model, and how it is read and edited.

mod edit;
mod model;

pub use edit::{EditNature, SpecEdit};
pub use model::*;
