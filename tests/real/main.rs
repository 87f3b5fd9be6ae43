//! The second tier: `specorch` with real agents, test runners, bubblewrap and Chromium.
//!
//! `.ci/run` installs those under `$SPECORCH_TOOLS`, and then runs these ignored tests.

mod agents;
mod browser;
mod dashboard;
mod honesty;
mod mock_model;
mod runners;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;
