//! The first tier: the real `specorch` program, with shell scripts for agents.

mod agents;
mod checks;
mod commands;
mod correction;
mod coverage;
mod embedding;
mod embedding_service;
mod git;
mod honesty;
mod http;
mod landing;
mod lanes;
mod meanwhile;
mod morning;
mod night;
mod parents;
mod plans;
#[cfg(target_os = "linux")]
mod processes;
mod prompts;
mod queue;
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
mod sync;
mod tdd;
mod ui;
