//! The first tier: the real `specorch` program, with shell scripts for agents.

mod honesty;
#[cfg(target_os = "linux")]
mod processes;
mod running;
mod suites;
#[path = "../support/mod.rs"]
mod support;
mod tdd;
