//! The contents of `specorch.toml`.

mod model;

pub use model::*;
