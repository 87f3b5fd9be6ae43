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
use crate::adapters::process::ledger::{self, LedgerEntry};
use crate::adapters::process::pipes::OutputPipes;
use crate::adapters::process::process_set::ProcessSet;
use crate::adapters::process::protocol::OrphanPolicy;
use crate::adapters::process::running::RunningCommand;
use crate::adapters::process::spec::{LaunchError, ProcessSpec, StdioMode};
use crate::adapters::process::tree::ProcessTree;
use crate::adapters::process::{GUARDIAN_COMMAND, LAUNCH_ID_VARIABLE, RUN_VARIABLE, guardian};

/// The HTTP token. It is removed, since a child could use it to accept its own task.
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

    /// The base environment of every child.
    pub fn environment(&self) -> BTreeMap<OsString, OsString> {
        match &self.environment {
            Some(environment) => BTreeMap::clone(environment),
            None => std::env::vars_os().collect(),
        }
    }

    /// The command's environment, without `PWD` and the run and launch variables.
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

    /// Resolves the command's program to a file.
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
        orphans: OrphanPolicy,
    ) -> Result<(RunningCommand, OutputPipes), LaunchError> {
        let dir = spec.real_dir()?;
        let program = self.locate(spec)?;
        let started = self.spawn(spec, &program, &dir, guard, orphans).await;
        started.map_err(|cause| LaunchError::new(spec, cause))
    }

    async fn spawn(
        &self,
        spec: &ProcessSpec,
        program: &Path,
        dir: &Path,
        guard: Guard,
        orphans: OrphanPolicy,
    ) -> io::Result<(RunningCommand, OutputPipes)> {
        let guardian = self.guardian.as_deref().filter(|_| guard == Guard::Full);
        let mut command = Command::new(guardian.map_or(program, PathBuf::as_path));
        if guardian.is_some() {
            command.arg0(guardian::NAME).arg(GUARDIAN_COMMAND).arg(program);
        }
        let launch_id = ledger::new_launch_id()?;
        command.args(spec.argv.iter().skip(1)).current_dir(dir);
        command
            .env_clear()
            .envs(self.environment_of(spec))
            .env("PWD", dir)
            .env(LAUNCH_ID_VARIABLE, &launch_id);
        command.env(RUN_VARIABLE, self.root.as_deref().map_or(dir, PathBuf::as_path));

        let (stdin, child_stdin) = open_stdin(&spec.stdio)?;
        let pipes = if matches!(spec.stdio, StdioMode::Inherited) {
            OutputPipes::default()
        } else {
            let (pipes, stdout, stderr) = OutputPipes::new(spec.idle)?;
            command.stdout(stdout).stderr(stderr);
            pipes
        };

        let process_set = ProcessSet::with_launch_id(&launch_id);
        let tree = if guardian.is_some() {
            ProcessTree::guarded(
                command,
                child_stdin,
                orphans,
                process_set,
                self.open_entry(&launch_id),
            )?
        } else {
            command.stdin(child_stdin);
            match guard {
                Guard::Full => {
                    ProcessTree::unguarded(command, process_set, self.open_entry(&launch_id))
                        .await?
                }
                Guard::GroupOnly => ProcessTree::group_only(command, process_set).await?,
            }
        };
        Ok((RunningCommand { tree, stdin, orphans, skip_grace: self.skip_grace.clone() }, pipes))
    }

    /// Opens the launch's ledger entry. The ledger is only a fallback, so a failure is not fatal.
    fn open_entry(&self, launch_id: &str) -> Option<LedgerEntry> {
        let dir = self.ledger_dir.as_deref()?;
        let warn = |cause: &io::Error| tracing::warn!("cannot write in {}: {cause}", dir.display());
        LedgerEntry::open(dir, launch_id).inspect_err(warn).ok()
    }
}

/// Opens the command's stdin. Returns our end, if we write to it, and the command's end.
fn open_stdin(stdio: &StdioMode) -> io::Result<(Option<Sender>, OwnedFd)> {
    match stdio {
        StdioMode::NoInput => Ok((None, File::open("/dev/null")?.into())),
        StdioMode::Inherited => Ok((None, io::stdin().as_fd().try_clone_to_owned()?)),
        StdioMode::Bytes(_) | StdioMode::Piped => {
            let (sender, receiver) = pipe()?;
            Ok((Some(sender), receiver.into_blocking_fd()?))
        }
    }
}
