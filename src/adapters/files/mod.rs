//! Replaces files whole or not at all.
