//! Finds out which backend works on this machine.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tokio_util::sync::CancellationToken;

use super::argv::{Argv, os_strings};
use super::container::{ContainerEngine, EngineKind};
use super::limits::{LimitEnforcer, Resource, ResourceLimits};
use super::scratch::ScratchDir;
use super::view::FilesystemView;
use super::{SandboxReport, bubblewrap, seatbelt};
use crate::adapters::process::{Launcher, ProcessSpec, ignore_lines};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::settings::{SandboxBackend, SandboxMode, SandboxSettings};
use crate::domain::text::listed;

const PROBE_DEADLINE: Duration = Duration::from_secs(20);
const SETUP_HINT: &str = match cfg!(target_os = "macos") {
    true => {
        "Start specorch outside any other sandbox, or set `sandbox.image` to use Docker or Podman."
    }
    false => {
        "Install bubblewrap and allow it user namespaces, or set `sandbox.image` to use Docker or Podman."
    }
};
/// Ubuntu sets it from 23.10 on.
const APPARMOR_SETTING: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

#[derive(Debug)]
pub enum Backend {
    Unconfined,
    Bubblewrap { program: PathBuf, enforcer: LimitEnforcer },
    Seatbelt(PathBuf),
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
    let own = if cfg!(target_os = "macos") {
        SandboxBackend::Seatbelt
    } else {
        SandboxBackend::Bubblewrap
    };
    let kinds = match (settings.backend, &settings.image) {
        (SandboxBackend::Auto, Some(_)) => {
            vec![SandboxBackend::Docker, SandboxBackend::Podman, own]
        }
        (SandboxBackend::Auto, None) => vec![own],
        (named, _) => vec![named],
    };
    let mut problems = Vec::new();
    for kind in kinds {
        match find(kind, settings, root, launcher).await {
            Ok(found) => {
                let report = found.report(settings, &problems);
                return Ok((found.backend, report));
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

/// A backend that works.
struct WorkingBackend {
    name: &'static str,
    backend: Backend,
    /// The limits that were seen to take hold.
    enforced: Vec<Resource>,
}

async fn find(
    kind: SandboxBackend,
    settings: &SandboxSettings,
    root: &Path,
    launcher: &Launcher,
) -> Result<WorkingBackend, String> {
    let (limits, view) =
        (ResourceLimits::configured(settings).or_defaults(), FilesystemView::default());
    let kind = match kind {
        SandboxBackend::Docker => EngineKind::Docker,
        SandboxBackend::Podman => EngineKind::Podman,
        SandboxBackend::Seatbelt => {
            let prefix = |program: &Path| Ok(seatbelt::prefix(program, &view, false));
            let backend =
                Backend::Seatbelt(try_out("Seatbelt", seatbelt::PROGRAM, prefix, launcher).await?);
            return Ok(WorkingBackend { name: "seatbelt", backend, enforced: Vec::new() });
        }
        SandboxBackend::Auto | SandboxBackend::Bubblewrap => {
            let prefix = |program: &Path| {
                bubblewrap::prefix(
                    program,
                    &view,
                    false,
                    Path::new("/"),
                    &mut ScratchDir::default(),
                )
            };
            let program =
                try_out("bubblewrap", "bwrap", prefix, launcher).await.map_err(|problem| {
                    let program =
                        launcher.locate(&ProcessSpec::new(["bwrap"], "/", PROBE_DEADLINE));
                    let cause = program
                        .ok()
                        .and_then(|it| apparmor_refusal(APPARMOR_SETTING.as_ref(), &it));
                    problem + &cause.unwrap_or_default()
                })?;
            let enforcer = LimitEnforcer::find(limits, launcher).await;
            let enforced = enforcer.resources();
            return Ok(WorkingBackend {
                name: "bubblewrap",
                backend: Backend::Bubblewrap { program, enforcer },
                enforced,
            });
        }
    };
    let image =
        settings.image.as_ref().ok_or_else(|| format!("{} needs `sandbox.image`", kind.name()))?;
    let engine = ContainerEngine::find(kind, image, root, launcher).await?;
    let enforced = engine.try_limits(limits, launcher).await;
    Ok(WorkingBackend { name: kind.name(), backend: Backend::Container(engine), enforced })
}

impl WorkingBackend {
    fn report(&self, settings: &SandboxSettings, problems: &[String]) -> SandboxReport {
        let unenforced = |limits: ResourceLimits| -> Vec<String> {
            let resources = limits.resources().filter(|resource| !self.enforced.contains(resource));
            resources.map(|resource| resource.to_string()).collect()
        };
        let (configured, name, mut warnings) =
            (ResourceLimits::configured(settings), self.name, Vec::new());
        if !problems.is_empty() && !matches!(self.backend, Backend::Container(_)) {
            warnings
                .push(format!("Using {name} instead of `sandbox.image`: {}.", problems.join("; ")));
        }
        // The user does not rely on default limits, so only `doctor` reports that they are not
        // enforced.
        if let asked_for @ [_, ..] = &unenforced(configured)[..] {
            warnings.push(format!(
                "Not enforced, because no cgroup is available: {}.",
                listed(asked_for, 3)
            ));
        }
        SandboxReport {
            backend: Some(name),
            warnings,
            unenforced: unenforced(configured.or_defaults()),
        }
    }
}

/// Finds a wrapper and tries it, since containers and security profiles often deny what it needs.
async fn try_out(
    name: &str,
    program: &str,
    prefix: impl Fn(&Path) -> io::Result<Argv>,
    launcher: &Launcher,
) -> Result<PathBuf, String> {
    let mut spec = ProcessSpec::new([program], "/", PROBE_DEADLINE);
    let program = launcher.locate(&spec).map_err(|_| format!("{name} is not installed"))?;
    spec.argv = prefix(&program).map_err(|cause| cause.to_string())?;
    spec.argv.extend(os_strings!["/bin/sh", "-c", ":"]);
    match launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await {
        Ok(finished) if finished.ending.is_success() => Ok(program),
        Ok(finished) => Err(format!("{name} does not work here: {}", finished.error_summary())),
        Err(cause) => Err(cause.to_string()),
    }
}

/// What to add to bubblewrap's failure, if the kernel's `setting` says that AppArmor is behind it.
pub(super) fn apparmor_refusal(setting: &Path, bwrap: &Path) -> Option<String> {
    fs::read_to_string(setting).ok().filter(|value| value.trim() == "1")?;
    let bwrap = bwrap.canonicalize().ok()?;
    Some(format!(
        ". AppArmor denies user namespaces to programs that have no profile, as Ubuntu does by \
         default. To allow them to this one, put `abi <abi/4.0>, profile bwrap \"{}\" \
         flags=(unconfined) {{ userns, }}` in /etc/apparmor.d/bwrap, and run `sudo apparmor_parser \
         -r /etc/apparmor.d/bwrap`",
        bwrap.display()
    ))
}
