//! The first tier: the real `specorch` program, with shell scripts for agents.

mod commands;
mod honesty;
mod http;
#[cfg(target_os = "linux")]
mod processes;
mod running;
mod service;
mod specs;
mod suites;
#[path = "../support/mod.rs"]
mod support;
mod tdd;
mod ui;
