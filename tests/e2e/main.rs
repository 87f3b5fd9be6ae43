//! The first tier: the real `specorch` program, with shell scripts for agents.

mod commands;
mod correction;
mod embedding;
mod honesty;
mod http;
mod meanwhile;
#[cfg(target_os = "linux")]
mod processes;
mod recovery;
mod released_api;
mod repository;
mod running;
mod service;
mod specs;
mod stored_formats;
mod suites;
#[path = "../support/mod.rs"]
mod support;
mod tdd;
mod ui;
