//! The second tier: `specorch` with real agents, test runners, hooks, forges, bubblewrap and Chromium.
//!
//! `.ci/run` installs those under `$SPECORCH_TOOLS`, and then runs these ignored tests.

mod agents;
mod browser;
mod dashboard;
mod forges;
mod honesty;
mod hooks;
mod lanes;
mod mock_model;
mod mock_server;
mod plan_tools;
mod runners;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod tools;
mod worktrees;
