//! Runs one command in a backend.

use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::container::{Container, ContainerEngine};
use super::environment::Environment;
use super::limits::{AppliedLimits, ResourceLimits};
use super::placeholders::Placeholders;
use super::rules::SandboxRules;
use super::scratch::ScratchDir;
use super::view::FilesystemView;
use super::{SandboxAccess, bubblewrap, credentials, naming, seatbelt, toolchains};
use crate::adapters::process::{Ending, Finished, LaunchError, Launcher, OnLine, ProcessSpec};

/// The inputs for running one command in any backend.
pub struct SandboxJob<'a, 'b> {
    pub launcher: &'a Launcher,
    pub rules: &'a SandboxRules,
    pub access: &'a SandboxAccess,
    pub cancel: &'a CancellationToken,
    pub on_line: OnLine<'b>,
}

impl SandboxJob<'_, '_> {
    pub async fn in_bubblewrap(
        self,
        mut spec: ProcessSpec,
        bwrap: &Path,
        applied: &AppliedLimits,
    ) -> Result<Finished, LaunchError> {
        let (name, dir, program) = (spec.program(), spec.real_dir()?, self.launcher.locate(&spec)?);
        let failed = |cause| LaunchError::Io(name.clone(), cause);
        let (_placeholders, mut scratch) =
            (Placeholders::hold(&self.access.project), ScratchDir::default());
        let (_, view) = self.prepare_host(&mut spec, &program);
        let prefix = bubblewrap::prefix(bwrap, &view, self.access.network, &dir, &mut scratch);
        let wrappers = applied.prefix.iter().cloned().chain(prefix.map_err(failed)?);
        spec.argv.splice(..1, wrappers.chain([program.into()]));
        let mut finished = self.launcher.run(spec, self.cancel, self.on_line).await?;
        if let Some(stderr) = bubblewrap::setup_error(&finished) {
            return Err(failed(io::Error::other(stderr.to_owned())));
        }
        for setting in applied.reached() {
            finished.stderr += &format!("\nspecorch: the command reached the limit `{setting}`\n");
        }
        Ok(finished)
    }

    pub async fn in_seatbelt(
        self,
        mut spec: ProcessSpec,
        sandbox_exec: &Path,
    ) -> Result<Finished, LaunchError> {
        let (name, program) = (spec.program(), self.launcher.locate(&spec)?);
        let failed = |cause| LaunchError::Io(name.clone(), cause);
        let (_placeholders, mut scratch) =
            (Placeholders::hold(&self.access.project), ScratchDir::default());
        let (environment, mut view) = self.prepare_host(&mut spec, &program);
        for variable in ["HOME", "TMPDIR"] {
            let real = environment.path(variable).and_then(|path| path.canonicalize().ok());
            if real.as_ref().is_some_and(|real| !view.is_private(real)) {
                continue;
            }
            let stand_in = scratch.empty_dir().map_err(failed)?;
            if let Some(home) = real.filter(|_| variable == "HOME") {
                seatbelt::fill_home(&view, &home, &stand_in).map_err(failed)?;
            }
            view.allow_writing(&stand_in);
            spec = spec.env(variable, stand_in);
        }
        let prefix = seatbelt::prefix(sandbox_exec, &view, self.access.network);
        spec.argv.splice(..1, prefix.into_iter().chain([program.into()]));
        self.launcher.run(spec, self.cancel, self.on_line).await
    }

    /// What `program` is to see of this machine. The secrets are taken out of `spec` here, since
    /// the wrapper's own environment can be read from inside.
    fn prepare_host(
        &self,
        spec: &mut ProcessSpec,
        program: &Path,
    ) -> (Environment, FilesystemView) {
        let environment = Environment(self.launcher.environment_of(spec));
        toolchains::create_cache_for(program, &environment);
        for variable in credentials::secret_variables(&environment, self.launcher.redactor()) {
            spec.env.entry(variable.clone()).or_insert(None);
        }
        let view = self.rules.host_view(self.access, &environment, Some(program));
        (environment, view)
    }

    pub async fn in_container(
        self,
        mut spec: ProcessSpec,
        engine: &ContainerEngine,
        limits: ResourceLimits,
    ) -> Result<Finished, LaunchError> {
        let (name, dir) = (naming::new_name(), spec.real_dir()?);
        let (_placeholders, mut scratch) =
            (Placeholders::hold(&self.access.project), ScratchDir::default());
        let environment = Environment(self.launcher.environment_of(&spec));
        let view = self.rules.container_view(self.access, &environment);
        let network = self.access.network;
        let container = Container { name: &name, view: &view, network, dir: &dir, limits };
        let prefix = engine.prefix(&container, &spec, &environment, &mut scratch);
        let prefix = prefix.map_err(|cause| LaunchError::Io(spec.program(), cause))?;
        spec.argv.splice(..0, prefix);

        let finished = self.launcher.run(spec, self.cancel, self.on_line).await?;
        // The client may have been killed before it could remove its container.
        if !matches!(finished.ending, Ending::Exited(0..128)) {
            engine.remove(self.launcher, &name).await;
        }
        Ok(finished)
    }
}
