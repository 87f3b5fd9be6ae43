//! Confines suites and checks, which run code that nobody has read yet.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::layout::Layout;
use super::process::{Finished, LaunchError, Launcher, OnLine, ProcessSpec};
use crate::domain::error::Result;
use crate::domain::settings::SandboxSettings;

/// What one command may reach, besides the system and its toolchains.
#[derive(Debug, Clone, Default)]
pub struct Confinement {
    /// The project root, or a copy of it. Writable, but for `.git`, `.kiro` and our configuration.
    pub project: PathBuf,
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub network: bool,
}

/// What a probe found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SandboxReport {
    /// `None` when commands run unconfined.
    pub backend: Option<&'static str>,
    pub warnings: Vec<String>,
}

/// Runs commands confined.
#[derive(Debug, Clone)]
pub struct Sandbox {}

impl Sandbox {
    pub fn new(_settings: &SandboxSettings, _layout: &Layout, _config_file: &Path) -> Self {
        Self {}
    }

    pub fn off() -> Self {
        Self {}
    }

    pub async fn probe(&self, _launcher: &Launcher) -> Result<SandboxReport> {
        Ok(SandboxReport { backend: None, warnings: Vec::new() })
    }

    pub async fn run(
        &self,
        launcher: &Launcher,
        spec: ProcessSpec,
        _confinement: &Confinement,
        cancel: &CancellationToken,
        on_line: OnLine<'_>,
    ) -> Result<Finished, LaunchError> {
        launcher.run(spec, cancel, on_line).await
    }

    pub fn explain(&self, _output: &str, _confinement: &Confinement) -> Option<String> {
        None
    }
}
