//! Runs suites in small projects. Those that need more than Rust and a shell are the second tier.

mod command;
mod detection;
mod fixture;
mod go;
mod javascript;
mod preparation;
mod properties;
mod python;
mod rust;
