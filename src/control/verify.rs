//! Tests and gates with no run. They take no lock, since a commit hook or an agent may call them
//! while a run holds the project.

use std::path::Path;

use crate::actors::project::{HostParts, Project};
use crate::actors::test_runner::{GateRunner, TestProgress};
use crate::adapters::config;
use crate::adapters::layout::Layout;
use crate::adapters::process;
use crate::adapters::run_files::TestedWork;
use crate::domain::error::Result;
use crate::domain::spec::SpecLocation;

/// What runs tests and gates for the `specorch` program: where `spec` is run, or else in the
/// user's checkout.
pub async fn gate_runner(
    layout: &Layout,
    config_file: Option<&Path>,
    spec: Option<&SpecLocation>,
    on_progress: impl Fn(TestProgress) + Send + Sync + 'static,
) -> Result<GateRunner> {
    let config = config::load(layout, config_file)?;
    let host = HostParts { guardian: process::own_program().ok(), ..HostParts::default() };
    let project = Project::new(layout.clone(), config.settings, &config.path, host).await?;
    let checkouts = project.checkouts().await?;
    let checkout = match spec {
        Some(location) => checkouts.to_read(location).await?,
        None => checkouts.main,
    };
    let mut runner = project.gate_services().in_checkout(checkout, on_progress);
    if process::was_started_by_run(std::process::id(), layout.project_dir()) {
        runner.tested_work = TestedWork::Attempt;
    }
    Ok(runner)
}
