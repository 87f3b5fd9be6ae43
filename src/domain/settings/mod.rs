//! The contents of `specorch.toml`.
//!
//! `keys` lists every key once. The reader validates a file against that list, so that it can
//! report every error with its line. The JSON Schema is generated from the same list.

mod agent;
mod fault;
mod keys;
mod model;
mod parse;
mod reader;
mod rules;
mod scalars;
mod schema;
mod shape;
#[cfg(test)]
mod tests;

pub use agent::*;
pub use model::*;
pub use parse::{MAX_FILE_BYTES, parse};
pub use scalars::size;
pub use schema::schema;

/// A `specorch.toml` that explains every key and changes no default.
pub const ANNOTATED_DEFAULTS: &str = include_str!("../../../config/specorch.toml");
