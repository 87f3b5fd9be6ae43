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
use super::{SandboxAccess, bubblewrap, credentials, naming, toolchains};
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
        let environment = Environment(self.launcher.environment_of(&spec));
        toolchains::create_cache_for(&program, &environment);
        let view = self.rules.host_view(self.access, &environment, Some(&program));
        let prefix = bubblewrap::prefix(bwrap, &view, self.access.network, &dir, &mut scratch);

        // Removed before bubblewrap starts: its own environment can be read from inside.
        for variable in credentials::secret_variables(&environment, self.launcher.redactor()) {
            spec.env.entry(variable.clone()).or_insert(None);
        }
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
