//! The outside world: agents, test runners, processes, the sandbox, git, files and webhooks.

pub mod agents;
pub mod config;
pub mod files;
pub mod layout;
pub mod lock;
pub mod process;
pub mod prompts;
pub mod records;
pub mod registry;
pub mod run_files;
pub mod sandbox;
pub mod spec_files;
pub mod state_dir;
pub mod suites;
pub mod webhooks;
pub mod workspace;
