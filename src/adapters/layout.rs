//! The two kinds of folder: the project, which holds the state, and a checkout, which holds code.

use std::path::{Path, PathBuf};

use crate::domain::error::{Error, ErrorCode, Result};

/// The configuration file, relative to the project root.
pub const CONFIG_FILE: &str = "specorch.toml";
/// The folder of the run's state, relative to the project root.
pub const STATE_DIR: &str = ".kiro/state";
/// The folder of logs and transcripts, relative to the project root.
pub const LOGS_DIR: &str = ".kiro/logs";
/// The folder of the project's own prompt templates, relative to a checkout.
pub const PROMPTS_DIR: &str = ".kiro/prompts";
/// The folder of steering files, relative to a checkout.
pub const STEERING_DIR: &str = ".kiro/steering";

/// Where a project keeps its own files: the configuration, the state and the logs.
///
/// It leads to no source file. Code that reads or writes those takes a [`CheckoutDir`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    root: PathBuf,
}

/// The project's folder in one working tree. It is absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckoutDir(PathBuf);

impl CheckoutDir {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.join(path)
    }

    /// `path` as a user would name it: relative to the checkout when it is inside.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.0).unwrap_or(path)
    }
}

impl Layout {
    /// `root` must be absolute: child processes start in other folders.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The project in the folder `root`, which must exist.
    pub fn open(root: &Path) -> Result<Self> {
        let found = root.canonicalize().ok().filter(|root| root.is_dir());
        let refusal = |problem: &str| {
            Error::new(
                ErrorCode::InvalidRequest,
                format!("{} {problem}", root.display()),
                "Name the project's folder with -C DIR.",
            )
        };
        match found {
            None => Err(refusal("is not a folder")),
            Some(root) if root.to_str().is_none() => Err(refusal("has a path that is not UTF-8")),
            Some(root) => Ok(Self::new(root)),
        }
    }

    /// The nearest folder from `start` upward that is marked as a project, or else `start`.
    ///
    /// In `home` only our own file counts: `~/.kiro` holds Kiro's settings, and `~/.git` dotfiles.
    pub fn nearest_root<'a>(start: &'a Path, home: Option<&Path>) -> &'a Path {
        let is_marked = |dir: &&Path| {
            let is_home = home.is_some_and(|home| home.starts_with(dir));
            let marks: &[&str] =
                if is_home { &[CONFIG_FILE] } else { &[CONFIG_FILE, ".kiro", ".git"] };
            marks.iter().any(|mark| dir.join(mark).exists())
        };
        start.ancestors().find(is_marked).unwrap_or(start)
    }

    /// The folder that identifies the project, as for its lock and its socket.
    pub fn project_dir(&self) -> &Path {
        &self.root
    }

    /// The working tree that the user works in.
    pub fn main_checkout(&self) -> CheckoutDir {
        CheckoutDir::new(&self.root)
    }

    pub fn config_file(&self) -> PathBuf {
        self.root.join(CONFIG_FILE)
    }

    pub fn state_dir(&self) -> PathBuf {
        self.root.join(STATE_DIR)
    }

    pub fn logs_dir(&self) -> PathBuf {
        self.root.join(LOGS_DIR)
    }

    /// `path` as a user would name it: relative to the project when it is inside.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}
