//! Runs suites in small projects. Tests that need more than Rust and a shell are `#[ignore]`d.

mod command;
mod detection;
mod fixture;
mod go;
mod javascript;
mod preparation;
mod properties;
mod python;
mod rust;
