//! Runs suites and checks in a sandbox, since they execute unreviewed code.
//!
//! [`rules`] decides what a command sees, as a [`view`]; [`bubblewrap`], [`seatbelt`] or a
//! [`container`] engine builds it; [`limits`] bounds what the command uses.

mod argv;
mod bubblewrap;
mod container;
mod credentials;
mod environment;
mod explain;
mod job;
mod limits;
mod naming;
mod placeholders;
mod probe;
mod rules;
mod scratch;
mod seatbelt;
#[cfg(test)]
mod tests;
mod toolchains;
mod view;

use std::cell::LazyCell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use self::environment::Environment;
use self::explain::FailureExplainer;
use self::job::SandboxJob;
use self::limits::ResourceLimits;
use self::placeholders::Placeholders;
use self::probe::Backend;
use self::rules::SandboxRules;
use super::layout::CheckoutDir;
use super::process::{Ending, Finished, LaunchError, Launcher, OnLine, ProcessSpec};
use crate::domain::error::Result;
use crate::domain::settings::SandboxSettings;

/// What one command may access, besides the system and its toolchains. All paths are absolute.
#[derive(Debug, Clone, Default)]
pub struct SandboxAccess {
    /// The project root, or a copy of it. Writable, except for `.git`, `.kiro` and our
    /// configuration.
    pub project: PathBuf,
    /// Created as folders where they are absent.
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub network: bool,
}

/// The result of probing for a backend.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SandboxReport {
    /// `None` when commands run without a sandbox.
    pub backend: Option<&'static str>,
    /// Warnings about settings that the sandbox cannot honour.
    pub warnings: Vec<String>,
    /// The settings whose limits, given or default, the backend cannot enforce.
    pub unenforced: Vec<String>,
}

/// Runs commands in the sandbox. Clones share one probe.
#[derive(Clone)]
pub struct Sandbox(Arc<SandboxInner>);

struct SandboxInner {
    settings: SandboxSettings,
    rules: SandboxRules,
    probed: OnceCell<SandboxProbe>,
}

struct SandboxProbe {
    backend: Backend,
    report: SandboxReport,
    environment: Environment,
}

impl Sandbox {
    pub fn new(settings: &SandboxSettings, checkout: &CheckoutDir, config_file: &Path) -> Self {
        let rules = SandboxRules {
            root: checkout.path().to_owned(),
            config_file: checkout.join(config_file),
            writable: settings.writable.clone(),
        };
        Self(Arc::new(SandboxInner { settings: settings.clone(), rules, probed: OnceCell::new() }))
    }

    /// A disabled sandbox.
    #[cfg(test)]
    pub fn off() -> Self {
        let mode = crate::domain::settings::SandboxMode::Off;
        let settings = SandboxSettings { mode, ..SandboxSettings::default() };
        Self(Arc::new(SandboxInner {
            settings,
            rules: SandboxRules::default(),
            probed: OnceCell::new(),
        }))
    }

    /// Removes placeholders that a crash left in the project. Call it at start-up, before anything
    /// reads the project's files.
    pub fn sweep(checkout: &CheckoutDir) {
        Placeholders::sweep(checkout.path());
    }

    /// Finds the backend, on the first call that succeeds. Fails if one is required and none works.
    pub async fn probe(&self, launcher: &Launcher) -> Result<SandboxReport> {
        Ok(self.probed(launcher).await?.report.clone())
    }

    async fn probed(&self, launcher: &Launcher) -> Result<&SandboxProbe> {
        let SandboxInner { settings, rules, probed } = &*self.0;
        let probe = || async {
            let (backend, report) = probe::probe(settings, &rules.root, launcher).await?;
            Ok(SandboxProbe { backend, report, environment: Environment(launcher.environment()) })
        };
        probed.get_or_try_init(probe).await
    }

    /// As [`Launcher::run`]. Inherited variables that hold credentials are removed, but not those
    /// that `spec` sets. A limit that was reached is named in the last line of stderr.
    pub async fn run(
        &self,
        launcher: &Launcher,
        spec: ProcessSpec,
        access: &SandboxAccess,
        cancel: &CancellationToken,
        on_line: OnLine<'_>,
    ) -> Result<Finished, LaunchError> {
        let failed = |cause| LaunchError::Io(spec.program(), cause);
        let backend = match cancel.run_until_cancelled(self.probed(launcher)).await {
            Some(probed) => &probed.map_err(|cause| failed(io::Error::other(cause)))?.backend,
            None => {
                let (stdout, stderr) = (String::new(), String::new());
                return Ok(Finished { ending: Ending::Cancelled, stdout, stderr });
            }
        };
        let job = SandboxJob { launcher, rules: &self.0.rules, access, cancel, on_line };
        let limits = || ResourceLimits::configured(&self.0.settings).or_defaults();
        match backend {
            Backend::Unconfined => launcher.run(spec, cancel, job.on_line).await,
            Backend::Bubblewrap { program, enforcer } => {
                let applied = enforcer.enforce(limits()).map_err(failed)?;
                job.in_bubblewrap(spec, program, &applied).await
            }
            Backend::Seatbelt(program) => job.in_seatbelt(spec, program).await,
            Backend::Container(engine) => job.in_container(spec, engine, limits()).await,
        }
    }

    /// Whether the probe has found a backend.
    pub fn confines(&self) -> bool {
        self.0.probed.get().is_some_and(|probed| !matches!(probed.backend, Backend::Unconfined))
    }

    /// Returns a hint that names the setting to change, if `output` shows a sandbox-caused failure.
    pub fn explain(&self, output: &str, access: &SandboxAccess) -> Option<String> {
        let SandboxProbe { backend, environment, .. } = self.0.probed.get()?;
        if matches!(backend, Backend::Unconfined) {
            return None;
        }
        let built = LazyCell::new(|| match backend {
            Backend::Container(_) => self.0.rules.container_view(access, environment),
            _ => self.0.rules.host_view(access, environment, None),
        });
        let view = &|| &*built;
        let (home, is_listening) = (environment.path("HOME"), &explain::is_listening);
        let explainer =
            FailureExplainer { view, network: access.network, home: home.as_deref(), is_listening };
        match backend {
            Backend::Seatbelt(_) => explainer.explain_denial(output),
            _ => explainer.explain(output),
        }
    }
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sandbox").field("settings", &self.0.settings).finish_non_exhaustive()
    }
}
