//! Finds out which backend works on this machine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::argv::os_strings;
use super::container::{ContainerEngine, EngineKind};
use super::limits::{LimitEnforcer, ResourceLimits};
use super::scratch::ScratchDir;
use super::view::FilesystemView;
use super::{SandboxReport, bubblewrap};
use crate::adapters::process::{Launcher, ProcessSpec, ignore_lines};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::settings::{SandboxBackend, SandboxMode, SandboxSettings};
use crate::domain::text::listed;

const PROBE_DEADLINE: Duration = Duration::from_secs(20);
const SETUP_HINT: &str = "Install bubblewrap and allow it user namespaces, or set \
                              `sandbox.image` to use Docker or Podman.";

#[derive(Debug)]
pub enum Backend {
    Unconfined,
    Bubblewrap { program: PathBuf, enforcer: LimitEnforcer },
    Container(ContainerEngine),
}

/// Returns the backend that the settings and this machine allow, and a report for the user.
pub async fn probe(
    settings: &SandboxSettings,
    root: &Path,
    launcher: &Launcher,
) -> Result<(Backend, SandboxReport)> {
    let mut report = SandboxReport::default();
    if settings.mode == SandboxMode::Off {
        return Ok((Backend::Unconfined, report));
    }
    let limits = ResourceLimits::configured(settings).or_defaults();
    let (kinds, tries_bubblewrap): (&[EngineKind], _) = match settings.backend {
        SandboxBackend::Auto if settings.image.is_some() => {
            (&[EngineKind::Docker, EngineKind::Podman], true)
        }
        SandboxBackend::Auto | SandboxBackend::Bubblewrap => (&[], true),
        SandboxBackend::Docker => (&[EngineKind::Docker], false),
        SandboxBackend::Podman => (&[EngineKind::Podman], false),
    };

    let mut problems = Vec::new();
    for &kind in kinds {
        let found = match &settings.image {
            Some(image) => ContainerEngine::find(kind, image, root, launcher).await,
            None => Err(format!("{} needs `sandbox.image`", kind.name())),
        };
        match found {
            Ok(engine) => {
                report.backend = Some(kind.name());
                return Ok((Backend::Container(engine), report));
            }
            Err(problem) => problems.push(problem),
        }
    }
    if tries_bubblewrap {
        match find_bubblewrap(launcher).await {
            Ok(program) => {
                let enforcer = LimitEnforcer::find(limits, launcher).await;
                let report = bubblewrap_report(settings, &enforcer, &problems);
                return Ok((Backend::Bubblewrap { program, enforcer }, report));
            }
            Err(problem) => problems.push(problem),
        }
    }

    let problems = problems.join("; ");
    if settings.mode == SandboxMode::Require {
        let message = format!("a sandbox is required, and none works: {problems}");
        return Err(Error::new(ErrorCode::Sandbox, message, SETUP_HINT));
    }
    report.warnings.push(format!(
        "Suites and checks run without a sandbox: {problems}. {SETUP_HINT} \
         `sandbox.mode = \"off\"` silences this warning."
    ));
    Ok((Backend::Unconfined, report))
}

fn bubblewrap_report(
    settings: &SandboxSettings,
    enforcer: &LimitEnforcer,
    problems: &[String],
) -> SandboxReport {
    let unenforced = |limits: ResourceLimits| -> Vec<String> {
        let resources = limits.resources().filter(|resource| !enforcer.enforces(*resource));
        resources.map(|resource| resource.to_string()).collect()
    };
    let configured = ResourceLimits::configured(settings);
    let mut warnings = Vec::new();
    if !problems.is_empty() {
        warnings
            .push(format!("Using bubblewrap instead of `sandbox.image`: {}.", problems.join("; ")));
    }
    // The user does not rely on default limits, so only `doctor` reports that they are not
    // enforced.
    if let asked_for @ [_, ..] = &unenforced(configured)[..] {
        warnings.push(format!(
            "Not enforced, because no cgroup is available: {}.",
            listed(asked_for, 3)
        ));
    }
    let unenforced = unenforced(configured.or_defaults());
    SandboxReport { backend: Some("bubblewrap"), warnings, unenforced }
}

/// Finds bubblewrap and tries it, since containers and security profiles often deny namespaces.
async fn find_bubblewrap(launcher: &Launcher) -> Result<PathBuf, String> {
    let mut spec = ProcessSpec::new(["bwrap"], "/", PROBE_DEADLINE);
    let program = launcher.locate(&spec).map_err(|_| "bubblewrap is not installed")?;
    let prefix = bubblewrap::prefix(
        &program,
        &FilesystemView::default(),
        false,
        &spec.dir,
        &mut ScratchDir::default(),
    );
    spec.argv = prefix.map_err(|cause| cause.to_string())?;
    spec.argv.extend(os_strings!["/bin/sh", "-c", ":"]);
    match launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await {
        Ok(finished) if finished.ending.is_success() => Ok(program),
        Ok(finished) => Err(format!("bubblewrap does not work here: {}", finished.error_summary())),
        Err(cause) => Err(cause.to_string()),
    }
}
