//! Drives the `git` program. Every call here blocks, so it belongs on a blocking thread.

mod branches;
mod credentials;
mod history;
mod hooks;
mod merged;
mod objects;
mod patches;
mod push;
mod remote;
mod revert;
mod submodules;
mod trace;
mod worktrees;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

pub use self::credentials::configured_credentials;
pub use self::hooks::{HookTrial, hook_output};
pub use self::objects::FileVersion;
pub use self::patches::Patches;
pub use self::remote::{AtomicPush, Remote, is_remote_name, wants_login};
pub use self::revert::{Revert, RevertPlan};
pub use self::trace::GitTrace;
use crate::adapters::process::{
    Ending, Finished, Guard, LaunchError, Launcher, Output, ProcessSpec, ignore_lines,
};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::Key;
use crate::domain::text::one_line;

/// Marks a commit as ours.
pub const KEY_TRAILER: &str = "Specorch-Key:";
pub const MAX_BATCH_BYTES: usize = 2 << 20;
/// Overrides the user's `submodule.recurse`, where we move submodules ourselves or not at all.
pub const NO_RECURSION: &str = "--no-recurse-submodules";
/// For a command that runs hooks or filters, which may run a whole suite or download files.
pub const LONG_DEADLINE: Duration = Duration::from_secs(10 * 60);
const DEADLINE: Duration = Duration::from_secs(120);
const MAX_LISTING_BYTES: usize = 512 << 20;
/// Most are set when we are called from a hook. They would point git away from the folder that it
/// runs in, or `git config` away from the settings that the other commands use.
const INHERITED: [&str; 5] =
    ["GIT_CONFIG", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"];

/// Runs git in one folder.
#[derive(Clone)]
pub struct Git {
    pub launcher: Launcher,
    pub root: PathBuf,
    runtime: Handle,
}

impl Git {
    pub fn new(launcher: Launcher, root: &Path) -> Self {
        Self { launcher, root: root.to_owned(), runtime: Handle::current() }
    }

    /// The same git in `folder`, which may be relative to this one's.
    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        Self { root: self.root.join(folder), ..self.clone() }
    }

    /// The same git in the root of its working tree.
    pub fn at_top(&self) -> Result<Self> {
        Ok(self.at(self.text(&["rev-parse", "--show-toplevel"])?))
    }

    pub fn command(&self, arguments: &[&str]) -> ProcessSpec {
        let spec = ProcessSpec::new(["git"].iter().chain(arguments), &self.root, DEADLINE);
        INHERITED.iter().fold(spec, ProcessSpec::unset)
    }

    /// A command with `settings`, each `NAME=VALUE`, in place of the user's.
    pub fn command_with(&self, settings: &[&str], arguments: &[&str]) -> ProcessSpec {
        let options = settings.iter().flat_map(|setting| ["-c", setting]);
        self.command(&options.chain(arguments.iter().copied()).collect::<Vec<_>>())
    }

    /// `paths` must not be empty, which git would take to mean all.
    pub fn on_paths(&self, arguments: &[&str], paths: &[PathBuf]) -> ProcessSpec {
        let from_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        self.command(&[arguments, &from_stdin].concat()).stdin(nul_separated(":(literal)", paths))
    }

    /// Runs a command that starts no hook, whatever its exit code.
    pub fn try_output(&self, spec: ProcessSpec, max_bytes: usize) -> Result<Output> {
        let spec = spec.env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0");
        let (spec, never) = (spec.env("GIT_NO_REPLACE_OBJECTS", "1"), CancellationToken::new());
        let output = self.launcher.output(spec, max_bytes, Guard::GroupOnly, &never);
        self.runtime.block_on(output).map_err(not_started)
    }

    pub fn output(&self, spec: ProcessSpec) -> Result<Vec<u8>> {
        let action = action_of(&spec);
        let output = self.try_output(spec, MAX_LISTING_BYTES)?;
        match output.ending.is_success() {
            true => Ok(output.stdout),
            false => Err(failed(&action, output.ending, &output.stderr)),
        }
    }

    /// A command's output, without its last line break.
    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        self.output(self.command(arguments)).map(|output| trimmed(&output))
    }

    /// As [`Self::text`], for a command that fails to say "there is none".
    pub fn query(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.try_output(self.command(arguments), MAX_LISTING_BYTES)?;
        Ok(output.ending.is_success().then(|| trimmed(&output.stdout)))
    }

    /// The paths that a command lists with `-z`.
    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let listed = self.output(self.command(arguments))?;
        Ok(records(&listed).map(|path| as_path(path).to_owned()).collect())
    }

    /// Runs a command that may start the project's own programs, whatever its exit code.
    pub fn try_run(&self, mut spec: ProcessSpec, cancel: &CancellationToken) -> Result<Finished> {
        spec.deadline = LONG_DEADLINE;
        let finished = self.runtime.block_on(self.launcher.run(spec, cancel, &mut ignore_lines));
        match finished.map_err(not_started)? {
            Finished { ending: Ending::Cancelled, .. } => Err(Error::cancelled()),
            finished => Ok(finished),
        }
    }

    /// As [`Self::try_run`], for a command that must succeed.
    pub fn run(&self, spec: ProcessSpec, cancel: &CancellationToken) -> Result<()> {
        let action = action_of(&spec);
        let Finished { ending, stdout, stderr } = self.try_run(spec, cancel)?;
        match ending.is_success() {
            true => Ok(()),
            false => Err(failed(&action, ending, &format!("{stdout}\n{stderr}"))),
        }
    }
}

fn action_of(spec: &ProcessSpec) -> String {
    let mut after_settings = spec.argv.iter().skip(1).step_by(2).filter(|it| *it != "-c");
    after_settings.next().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches('\n').to_owned()
}

pub fn failed(action: &str, ending: Ending, stderr: &str) -> Error {
    Error::new(
        ErrorCode::Git,
        format!("`git {action}` {ending}: {}", one_line(stderr, 800)),
        "Fix what git reports, then run the command again.",
    )
}

fn not_started(cause: LaunchError) -> Error {
    let hint = "The project is in a git repository. Install git, then run the command again.";
    Error::new(ErrorCode::Git, cause.to_string(), hint).with_source(cause)
}

pub fn key_trailer(key: &Key) -> String {
    format!("{KEY_TRAILER} {}", one_line(key.as_str(), usize::MAX))
}

/// The parts of output that NULs separate.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Input for a command with `-z`: each path after `lead`.
pub fn nul_separated<'a>(lead: &str, paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    let record = |path: &PathBuf| [lead.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat();
    paths.into_iter().flat_map(record).collect()
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
