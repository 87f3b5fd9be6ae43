//! Tests and gates with no run. They take no lock, since a commit hook or an agent may call them
//! while a run holds the project.

use std::path::Path;

use crate::actors::project::{HostParts, Project};
use crate::actors::test_runner::{GateRunner, TestProgress};
use crate::adapters::config;
use crate::adapters::layout::Layout;
use crate::adapters::process;
use crate::domain::error::Result;

/// What runs the project's tests and gates, for the `specorch` program.
pub async fn gate_runner(
    layout: &Layout,
    config_file: Option<&Path>,
    on_progress: impl Fn(TestProgress) + Send + Sync + 'static,
) -> Result<GateRunner> {
    let config = config::load(layout, config_file)?;
    let host = HostParts { guardian: process::own_program().ok(), ..HostParts::default() };
    let project = Project::new(layout.clone(), config.settings, &config.path, host)?;
    let checkout = project.checkouts().await?.main;
    Ok(project.gate_services().in_checkout(checkout, on_progress))
}
