//! Turns a [`ProcessSpec`] into a running process.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use tokio::net::unix::pipe::{Sender, pipe};
use tokio::process::Command;

use super::{Guard, Launcher};
use crate::adapters::process::family::Family;
use crate::adapters::process::ledger::{self, Entry};
use crate::adapters::process::lifeline::Leftovers;
use crate::adapters::process::outlets::Outlets;
use crate::adapters::process::running::Running;
use crate::adapters::process::spec::{LaunchError, ProcessSpec, Wiring};
use crate::adapters::process::tree::Tree;
use crate::adapters::process::{GUARDIAN_COMMAND, LAUNCH_MARK, RUN_MARK, guardian};

/// The HTTP token, with which a child could accept its own task.
const TOKEN_VARIABLE: &str = "SPECORCH_TOKEN";
/// Where programs are looked for when the environment has no `PATH`.
const DEFAULT_PATH: &str = "/usr/bin:/bin";

impl Launcher {
    /// The value that children inherit for a variable.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        match &self.environment {
            Some(environment) => environment.get(OsStr::new(name)).cloned(),
            None => std::env::var_os(name),
        }
    }

    /// The variables from which every child's environment starts.
    pub fn environment(&self) -> BTreeMap<OsString, OsString> {
        match &self.environment {
            Some(environment) => BTreeMap::clone(environment),
            None => std::env::vars_os().collect(),
        }
    }

    /// The variables that the command would get, apart from `PWD` and our marks.
    pub fn environment_of(&self, spec: &ProcessSpec) -> BTreeMap<OsString, OsString> {
        let mut environment = self.environment();
        for (name, value) in &spec.env {
            match value {
                Some(value) => environment.insert(name.clone(), value.clone()),
                None => environment.remove(name),
            };
        }
        environment.remove(OsStr::new(TOKEN_VARIABLE));
        environment
    }

    /// The file that the command's program names.
    pub fn locate(&self, spec: &ProcessSpec) -> Result<PathBuf, LaunchError> {
        let name = spec.argv.first().map_or(Path::new(""), Path::new);
        let found = if name.as_os_str().as_encoded_bytes().contains(&b'/') {
            std::path::absolute(spec.dir.join(name)).ok().filter(|path| path.exists())
        } else {
            let set = spec.env.get(OsStr::new("PATH")).cloned();
            let path = set.unwrap_or_else(|| self.variable("PATH"));
            which::which_in(name, path.or(Some(DEFAULT_PATH.into())), &spec.dir).ok()
        };
        found.ok_or_else(|| LaunchError::NotFound(spec.program()))
    }

    pub(super) async fn start(
        &self,
        spec: &ProcessSpec,
        guard: Guard,
        leftovers: Leftovers,
    ) -> Result<(Running, Outlets), LaunchError> {
        let dir = spec.real_dir()?;
        let program = self.locate(spec)?;
        let started = self.spawn(spec, &program, &dir, guard, leftovers).await;
        started.map_err(|cause| LaunchError::new(spec, cause))
    }

    async fn spawn(
        &self,
        spec: &ProcessSpec,
        program: &Path,
        dir: &Path,
        guard: Guard,
        leftovers: Leftovers,
    ) -> io::Result<(Running, Outlets)> {
        let guardian = self.guardian.as_deref().filter(|_| guard == Guard::Full);
        let mut command = Command::new(guardian.map_or(program, PathBuf::as_path));
        if guardian.is_some() {
            command.arg0(guardian::NAME).arg(GUARDIAN_COMMAND).arg(program);
        }
        let mark = ledger::new_mark()?;
        command.args(spec.argv.iter().skip(1)).current_dir(dir);
        command.env_clear().envs(self.environment_of(spec)).env("PWD", dir).env(LAUNCH_MARK, &mark);
        command.env(RUN_MARK, self.root.as_deref().map_or(dir, PathBuf::as_path));

        let (stdin, their_stdin) = open_stdin(&spec.wiring)?;
        let outlets = if matches!(spec.wiring, Wiring::Attached) {
            Outlets::default()
        } else {
            let (outlets, stdout, stderr) = Outlets::new(spec.idle)?;
            command.stdout(stdout).stderr(stderr);
            outlets
        };

        let family = Family::marked(&mark);
        let tree = if guardian.is_some() {
            Tree::guarded(command, their_stdin, leftovers, family, self.open_entry(&mark))?
        } else {
            command.stdin(their_stdin);
            match guard {
                Guard::Full => Tree::unguarded(command, family, self.open_entry(&mark)).await?,
                Guard::GroupOnly => Tree::trusted(command, family).await?,
            }
        };
        Ok((Running { tree, stdin, leftovers, hurry: self.hurry.clone() }, outlets))
    }

    /// The ledger is the second line of defence, so a command may run without it.
    fn open_entry(&self, mark: &str) -> Option<Entry> {
        let dir = self.ledger_dir.as_deref()?;
        let warn = |cause: &io::Error| tracing::warn!("cannot write in {}: {cause}", dir.display());
        Entry::open(dir, mark).inspect_err(warn).ok()
    }
}

/// Our end, if we write to the command, and the command's end.
fn open_stdin(wiring: &Wiring) -> io::Result<(Option<Sender>, OwnedFd)> {
    match wiring {
        Wiring::Closed => Ok((None, File::open("/dev/null")?.into())),
        Wiring::Attached => Ok((None, io::stdin().as_fd().try_clone_to_owned()?)),
        Wiring::Fed(_) | Wiring::Open => {
            let (sender, receiver) = pipe()?;
            Ok((Some(sender), receiver.into_blocking_fd()?))
        }
    }
}
