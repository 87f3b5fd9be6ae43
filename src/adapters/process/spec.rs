//! The description of a command to run, and its result.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;
use std::{fmt, io};

use super::countdown::Countdown;
use crate::domain::text::one_line;

/// One command. It never passes through a shell.
#[derive(Debug, Clone)]
pub struct ProcessSpec {
    /// The program and its arguments. A relative path such as `./agent.sh` starts from `dir`.
    pub argv: Vec<OsString>,
    pub dir: PathBuf,
    /// Changes to the launcher's environment; `None` removes a variable.
    pub env: BTreeMap<OsString, Option<OsString>>,
    pub deadline: Duration,
    pub(super) idle: Option<Duration>,
    pub(super) countdown: Countdown,
    pub(super) is_interrupted_first: bool,
    pub(super) transcript: Option<PathBuf>,
    pub(super) stdio: StdioMode,
}

/// How a command's standard streams are connected.
#[derive(Debug, Clone)]
pub(super) enum StdioMode {
    /// It reads nothing, and we read its output.
    NoInput,
    /// It reads these bytes, and we read its output.
    Bytes(Vec<u8>),
    /// It reads what the caller writes, and we read its output.
    Piped,
    /// It shares our own three streams.
    Inherited,
}

impl ProcessSpec {
    /// A command with nothing on its stdin.
    pub fn new(
        argv: impl IntoIterator<Item = impl AsRef<OsStr>>,
        dir: impl Into<PathBuf>,
        deadline: Duration,
    ) -> Self {
        Self {
            argv: argv.into_iter().map(|arg| arg.as_ref().to_owned()).collect(),
            dir: dir.into(),
            env: BTreeMap::new(),
            deadline,
            idle: None,
            countdown: Countdown::default(),
            is_interrupted_first: false,
            transcript: None,
            stdio: StdioMode::NoInput,
        }
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().to_owned(), Some(value.as_ref().to_owned()));
        self
    }

    pub fn unset(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().to_owned(), None);
        self
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdio: StdioMode::Bytes(bytes.into()), ..self }
    }

    /// Gives the command our own stdin, stdout and stderr, so that nothing is captured.
    pub fn attached(self) -> Self {
        Self { stdio: StdioMode::Inherited, ..self }
    }

    /// Ends the command when it has printed nothing for this long.
    pub fn idle(self, limit: impl Into<Option<Duration>>) -> Self {
        Self { idle: limit.into(), ..self }
    }

    /// Ends the command, as [`Ending::StoppedByReader`], when `countdown` runs out.
    pub fn countdown(self, countdown: &Countdown) -> Self {
        Self { countdown: countdown.clone(), ..self }
    }

    /// Sends SIGINT before ending the command, for one that then prints a last report.
    pub fn interrupted_first(self, is_interrupted_first: bool) -> Self {
        Self { is_interrupted_first, ..self }
    }

    /// Appends the redacted output to this file, under a size cap.
    pub fn transcript(self, path: impl Into<Option<PathBuf>>) -> Self {
        Self { transcript: path.into(), ..self }
    }

    /// `dir` without symbolic links.
    pub fn real_dir(&self) -> Result<PathBuf, LaunchError> {
        self.dir.canonicalize().map_err(|cause| {
            let cause = format!("cannot enter {}: {cause}", self.dir.display());
            LaunchError::Io(self.program(), io::Error::other(cause))
        })
    }

    /// The program's name, for messages.
    pub fn program(&self) -> String {
        self.argv.first().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
    }
}

/// One of a command's two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Why a command is no longer running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    /// It exceeded its timeout.
    TimedOut,
    /// It exceeded its idle timeout.
    IdleTimeout,
    Cancelled,
    /// The reader of its output stopped it.
    StoppedByReader,
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Exited(code),
            None => Self::Signalled(status.signal().unwrap_or_default()),
        }
    }
}

/// Formatted to follow the command's name, as in "git exited with code 1".
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::IdleTimeout => f.write_str("printed nothing for too long"),
            Self::Cancelled => f.write_str("was stopped"),
            Self::StoppedByReader => f.write_str("was ended early"),
        }
    }
}

/// The result of a finished command.
#[derive(Debug, Clone)]
pub struct Finished {
    pub ending: Ending,
    /// The head and tail, redacted.
    pub stdout: String,
    /// The head and tail, redacted.
    pub stderr: String,
}

impl Finished {
    /// A one-line reason for a failure: the first line of stderr, or else how the command ended.
    pub fn error_summary(&self) -> String {
        let first_line = self.stderr.lines().find(|line| !line.trim().is_empty());
        first_line.map_or_else(|| format!("it {}", self.ending), |line| one_line(line, 200))
    }
}

/// Why a command did not start. Each variant holds the program's name.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("the program `{0}` was not found")]
    NotFound(String),
    #[error("cannot start `{0}`: {1}")]
    Io(String, io::Error),
}

impl LaunchError {
    pub(super) fn new(spec: &ProcessSpec, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::NotFound => Self::NotFound(spec.program()),
            _ => Self::Io(spec.program(), cause),
        }
    }
}
