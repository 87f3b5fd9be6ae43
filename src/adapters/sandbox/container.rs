//! Docker and Podman.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{getgid, getuid};
use tokio_util::sync::CancellationToken;

use super::argv::{Argv, words};
use super::environment::Environment;
use super::limits::Limits;
use super::scratch::Scratch;
use super::view::{Access, View};
use super::{owner, toolchains};
use crate::adapters::process::{Launcher, ProcessSpec, RUN_MARK, ignore_lines};

const ENGINE_DEADLINE: Duration = Duration::from_secs(20);

/// A container outlives its client. So the client runs under a shell that removes the container
/// when the guardian ends the tree, which also works after our own death.
const REMOVE_WHEN_TERMINATED: &str = r#"name=$1; shift
trap 'exec "$1" rm --force "$name" >/dev/null 2>&1' TERM
exec 3<&0
"$@" <&3 3<&- &
wait $!"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Brand {
    Docker,
    Podman,
}

impl Brand {
    pub fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

/// An engine that answers and has the image.
#[derive(Debug)]
pub struct Engine {
    pub brand: Brand,
    program: PathBuf,
    image: String,
    /// Tells this project's containers from all others.
    label: OsString,
}

/// One command's place in a container.
pub struct Container<'a> {
    pub name: &'a str,
    pub view: &'a View,
    pub network: bool,
    pub dir: &'a Path,
    pub limits: Limits,
}

impl Engine {
    /// Also removes the containers that a crash left. The error says what is missing.
    pub async fn find(
        brand: Brand,
        image: &str,
        root: &Path,
        launcher: &Launcher,
    ) -> Result<Self, String> {
        let program = launcher.locate(&ProcessSpec::new([brand.name()], "/", ENGINE_DEADLINE));
        let program = program.map_err(|cause| cause.to_string())?;
        let mut label = OsString::from("specorch.project=");
        label.push(root);
        let engine = Self { brand, program, image: image.to_owned(), label };
        let inspect = words!["image", "inspect", "--format", "{{.Id}}", "--", image];
        engine.ask(launcher, inspect).await.map_err(|cause| {
            format!(
                "{} cannot use the image {image}, which must be pulled first: {cause}",
                brand.name()
            )
        })?;

        let mut filter = OsString::from("label=");
        filter.push(&engine.label);
        let list = words!["ps", "--all", "--filter", filter, "--format", "{{.Names}}"];
        let names = engine.ask(launcher, list).await.unwrap_or_default();
        for name in names.lines().filter(|name| owner::is_stale(name)) {
            engine.remove(launcher, name).await;
        }
        Ok(engine)
    }

    pub async fn remove(&self, launcher: &Launcher, name: &str) {
        let _ = self.ask(launcher, words!["rm", "--force", name]).await;
    }

    async fn ask(
        &self,
        launcher: &Launcher,
        args: impl IntoIterator<Item = OsString>,
    ) -> Result<String, String> {
        let argv = words![self.program].into_iter().chain(args);
        let spec = ProcessSpec::new(argv, "/", ENGINE_DEADLINE);
        match launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await {
            Ok(finished) if finished.ending.is_success() => Ok(finished.stdout),
            Ok(finished) => Err(finished.complaint()),
            Err(cause) => Err(cause.to_string()),
        }
    }

    /// Everything up to the confined command. Only the variables that `spec` sets go in.
    pub fn prefix(
        &self,
        container: &Container,
        spec: &ProcessSpec,
        environment: &Environment,
        scratch: &mut Scratch,
    ) -> io::Result<Argv> {
        let name = container.name;
        let mut argv = Argv::from(words!["/bin/sh", "-c", REMOVE_WHEN_TERMINATED, "sh", name]);
        argv.extend(words![self.program, "run", "--rm", "--init", "--interactive", "--pull=never"]);
        argv.extend(words!["--name", name, "--label", self.label]);
        argv.extend(words!["--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"]);
        argv.push(if container.network { "--network=host" } else { "--network=none" }.into());
        argv.push(match self.brand {
            Brand::Podman if !getuid().is_root() => "--userns=keep-id".into(),
            _ => format!("--user={}:{}", getuid().as_raw(), getgid().as_raw()).into(),
        });
        argv.extend(container.limits.container_flags());
        argv.extend(words!["--tmpfs=/tmp:exec,mode=1777", "--workdir", container.dir]);

        for (path, access) in container.view.entries() {
            let source = match access {
                Access::Private | Access::Link(_) => continue,
                Access::Read | Access::Protected | Access::Write => path.to_owned(),
                Access::Sealed if path.is_dir() => scratch.empty_dir()?,
                Access::Sealed => scratch.file("")?,
                Access::Replaced(text) => scratch.file(text)?,
            };
            argv.extend(words!["--mount", mount(&source, path, access)]);
        }

        argv.extend(words!["--env", "HOME=/tmp", "--env", RUN_MARK]);
        let stores = [
            ("CARGO_HOME=", toolchains::cargo_home(environment)),
            ("GOMODCACHE=", toolchains::go_modules(environment)),
        ];
        for (assignment, dir) in stores {
            if let Some(dir) = dir.and_then(|dir| dir.canonicalize().ok()) {
                argv.extend(words!["--env", OsString::from_iter(words![assignment, dir])]);
            }
        }
        // Given by name alone, a value stays out of the process list. The image has its own PATH.
        for (name, _) in spec.env.iter().filter(|(name, value)| value.is_some() && *name != "PATH")
        {
            argv.extend(words!["--env", name]);
        }
        argv.extend(words!["--", self.image]);
        Ok(argv)
    }
}

/// The value of `--mount`, which is a line of CSV.
fn mount(source: &Path, target: &Path, access: &Access) -> OsString {
    let mut line = b"type=bind".to_vec();
    for (key, path) in [("source", source), ("target", target)] {
        let parts: Vec<_> = path.as_os_str().as_bytes().split(|&byte| byte == b'"').collect();
        line.extend([b",\"", key.as_bytes(), b"=", &parts.join(&b"\"\""[..]), b"\""].concat());
    }
    if *access != Access::Write {
        line.extend(b",readonly");
    }
    OsString::from_vec(line)
}
