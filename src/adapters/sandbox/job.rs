//! Runs one command in a backend.

use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::container::{Container, Engine};
use super::environment::Environment;
use super::limits::{Enforced, Limits};
use super::placeholders::Placeholders;
use super::rules::Rules;
use super::scratch::Scratch;
use super::{Confinement, bubblewrap, credentials, owner, toolchains};
use crate::adapters::process::{Ending, Finished, LaunchError, Launcher, OnLine, ProcessSpec};

/// What running a command needs, whichever the backend.
pub struct Job<'a, 'b> {
    pub launcher: &'a Launcher,
    pub rules: &'a Rules,
    pub confinement: &'a Confinement,
    pub cancel: &'a CancellationToken,
    pub on_line: OnLine<'b>,
}

impl Job<'_, '_> {
    pub async fn in_bubblewrap(
        self,
        mut spec: ProcessSpec,
        bwrap: &Path,
        enforced: &Enforced,
    ) -> Result<Finished, LaunchError> {
        let (name, dir, program) = (spec.program(), spec.real_dir()?, self.launcher.locate(&spec)?);
        let failed = |cause| LaunchError::Io(name.clone(), cause);
        let (_placeholders, mut scratch) =
            (Placeholders::hold(&self.confinement.project), Scratch::default());
        let environment = Environment(self.launcher.environment_of(&spec));
        toolchains::create_cache_for(&program, &environment);
        let view = self.rules.host_view(self.confinement, &environment, Some(&program));
        let prefix = bubblewrap::prefix(bwrap, &view, self.confinement.network, &dir, &mut scratch);

        // Removed before bubblewrap starts: its own environment can be read from inside.
        for variable in credentials::secret_variables(&environment, self.launcher.redactor()) {
            spec.env.entry(variable.clone()).or_insert(None);
        }
        let wrappers = enforced.prefix.iter().cloned().chain(prefix.map_err(failed)?);
        spec.argv.splice(..1, wrappers.chain([program.into()]));
        let mut finished = self.launcher.run(spec, self.cancel, self.on_line).await?;
        if let Some(said) = bubblewrap::own_failure(&finished) {
            return Err(failed(io::Error::other(said.to_owned())));
        }
        for setting in enforced.reached() {
            finished.stderr += &format!("\nspecorch: the command reached the limit `{setting}`\n");
        }
        Ok(finished)
    }

    pub async fn in_container(
        self,
        mut spec: ProcessSpec,
        engine: &Engine,
        limits: Limits,
    ) -> Result<Finished, LaunchError> {
        let (name, dir) = (owner::new_name(), spec.real_dir()?);
        let (_placeholders, mut scratch) =
            (Placeholders::hold(&self.confinement.project), Scratch::default());
        let environment = Environment(self.launcher.environment_of(&spec));
        let view = self.rules.container_view(self.confinement, &environment);
        let network = self.confinement.network;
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
