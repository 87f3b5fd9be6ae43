//! Reads `specorch.toml`.
