//! The first tier: the real `specorch` program, with shell scripts for agents.

mod running;
mod suites;
#[path = "../support/mod.rs"]
mod support;
