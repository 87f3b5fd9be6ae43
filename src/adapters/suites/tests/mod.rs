//! Runs suites in small projects. Tests that need more than Rust and a shell are `#[ignore]`d.

mod command;
mod described;
mod detection;
mod dotnet;
mod fixture;
mod go;
mod javascript;
mod javascript_described;
mod jvm;
mod php;
mod preparation;
mod properties;
mod python;
mod ruby;
mod rust;
