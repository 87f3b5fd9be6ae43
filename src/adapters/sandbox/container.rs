//! Docker and Podman.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{getgid, getuid};
use tokio_util::sync::CancellationToken;

use super::argv::{Argv, os_strings};
use super::environment::Environment;
use super::limits::{Resource, ResourceLimits, SHOW_LIMITS};
use super::scratch::ScratchDir;
use super::view::{FilesystemView, PathAccess};
use super::{naming, toolchains};
use crate::adapters::process::{Launcher, ProcessSpec, RUN_VARIABLE, ignore_lines};

const ENGINE_DEADLINE: Duration = Duration::from_secs(20);

/// A shell wrapper that removes the container when the guardian terminates the process tree. A
/// container would otherwise outlive its client. This also works after specorch has died.
const REMOVE_WHEN_TERMINATED: &str = r#"name=$1; shift
trap 'exec "$1" rm --force "$name" >/dev/null 2>&1' TERM
exec 3<&0
"$@" <&3 3<&- &
wait $!"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EngineKind {
    Docker,
    Podman,
}

impl EngineKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

/// A container engine that responds and has the image.
#[derive(Debug)]
pub struct ContainerEngine {
    pub kind: EngineKind,
    program: PathBuf,
    image: String,
    /// Distinguishes this project's containers from others.
    label: OsString,
}

/// The container settings for one command.
pub struct Container<'a> {
    pub name: &'a str,
    pub view: &'a FilesystemView,
    pub network: bool,
    pub dir: &'a Path,
    pub limits: ResourceLimits,
}

impl ContainerEngine {
    /// Finds a working engine and removes containers left by a crash. The error says what is
    /// missing.
    pub async fn find(
        kind: EngineKind,
        image: &str,
        root: &Path,
        launcher: &Launcher,
    ) -> Result<Self, String> {
        let program = launcher.locate(&ProcessSpec::new([kind.name()], "/", ENGINE_DEADLINE));
        let program = program.map_err(|cause| cause.to_string())?;
        let mut label = OsString::from("specorch.project=");
        label.push(root);
        let engine = Self { kind, program, image: image.to_owned(), label };
        let inspect = os_strings!["image", "inspect", "--format", "{{.Id}}", "--", image];
        engine.run_command(launcher, inspect).await.map_err(|cause| {
            format!(
                "{} cannot use the image {image}, which must be pulled first: {cause}",
                kind.name()
            )
        })?;

        let mut filter = OsString::from("label=");
        filter.push(&engine.label);
        let list = os_strings!["ps", "--all", "--filter", filter, "--format", "{{.Names}}"];
        let names = engine.run_command(launcher, list).await.unwrap_or_default();
        for name in names.lines().filter(|name| naming::is_stale(name)) {
            engine.remove(launcher, name).await;
        }
        Ok(engine)
    }

    /// The limits that a container is seen to get.
    pub async fn try_limits(&self, limits: ResourceLimits, launcher: &Launcher) -> Vec<Resource> {
        let run = os_strings!["run", "--rm", "--pull=never", "--network=none", "--entrypoint=sh"];
        let show = os_strings!["--", self.image, "-c", SHOW_LIMITS];
        let args = run.into_iter().chain(limits.container_flags()).chain(show);
        limits.shown_in(&self.run_command(launcher, args).await.unwrap_or_default())
    }

    pub async fn remove(&self, launcher: &Launcher, name: &str) {
        let _ = self.run_command(launcher, os_strings!["rm", "--force", name]).await;
    }

    async fn run_command(
        &self,
        launcher: &Launcher,
        args: impl IntoIterator<Item = OsString>,
    ) -> Result<String, String> {
        let argv = os_strings![self.program].into_iter().chain(args);
        let spec = ProcessSpec::new(argv, "/", ENGINE_DEADLINE);
        match launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await {
            Ok(finished) if finished.ending.is_success() => Ok(finished.stdout),
            Ok(finished) => Err(finished.error_summary()),
            Err(cause) => Err(cause.to_string()),
        }
    }

    /// The arguments that precede the sandboxed command. Only variables that `spec` sets are
    /// passed.
    pub fn prefix(
        &self,
        container: &Container,
        spec: &ProcessSpec,
        environment: &Environment,
        scratch: &mut ScratchDir,
    ) -> io::Result<Argv> {
        let name = container.name;
        let mut argv = Argv::from(os_strings!["/bin/sh", "-c", REMOVE_WHEN_TERMINATED, "sh", name]);
        argv.extend(os_strings![
            self.program,
            "run",
            "--rm",
            "--init",
            "--interactive",
            "--pull=never"
        ]);
        argv.extend(os_strings!["--name", name, "--label", self.label]);
        argv.extend(os_strings![
            "--cap-drop=ALL",
            "--security-opt=no-new-privileges",
            "--read-only"
        ]);
        argv.push(if container.network { "--network=host" } else { "--network=none" }.into());
        argv.push(match self.kind {
            EngineKind::Podman if !getuid().is_root() => "--userns=keep-id".into(),
            _ => format!("--user={}:{}", getuid().as_raw(), getgid().as_raw()).into(),
        });
        argv.extend(container.limits.container_flags());
        argv.extend(os_strings!["--tmpfs=/tmp:exec,mode=1777", "--workdir", container.dir]);

        for (path, access) in container.view.entries() {
            let source = match access {
                PathAccess::Private | PathAccess::Link(_) => continue,
                PathAccess::Read | PathAccess::Protected | PathAccess::Write => path.to_owned(),
                PathAccess::Masked if path.is_dir() => scratch.empty_dir()?,
                PathAccess::Masked => scratch.file("")?,
                PathAccess::Replaced(text) => scratch.file(text)?,
            };
            argv.extend(os_strings!["--mount", mount(&source, path, access)]);
        }

        argv.extend(os_strings!["--env", "HOME=/tmp", "--env", RUN_VARIABLE]);
        let stores = [
            ("CARGO_HOME=", toolchains::cargo_home(environment)),
            ("GOMODCACHE=", toolchains::go_modules(environment)),
        ];
        for (assignment, dir) in stores {
            if let Some(dir) = dir.and_then(|dir| dir.canonicalize().ok()) {
                argv.extend(os_strings![
                    "--env",
                    OsString::from_iter(os_strings![assignment, dir])
                ]);
            }
        }
        // Passing only the name keeps the value out of the process list. The image has its own
        // PATH.
        for (name, _) in spec.env.iter().filter(|(name, value)| value.is_some() && *name != "PATH")
        {
            argv.extend(os_strings!["--env", name]);
        }
        argv.extend(os_strings!["--", self.image]);
        Ok(argv)
    }
}

/// The value of `--mount`, which is a line of CSV.
fn mount(source: &Path, target: &Path, access: &PathAccess) -> OsString {
    let mut line = b"type=bind".to_vec();
    for (key, path) in [("source", source), ("target", target)] {
        let parts: Vec<_> = path.as_os_str().as_bytes().split(|&byte| byte == b'"').collect();
        line.extend([b",\"", key.as_bytes(), b"=", &parts.join(&b"\"\""[..]), b"\""].concat());
    }
    if *access != PathAccess::Write {
        line.extend(b",readonly");
    }
    OsString::from_vec(line)
}
