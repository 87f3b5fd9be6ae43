//! Where things lie in a project.

use std::path::{Path, PathBuf};

use crate::domain::error::{Error, ErrorCode, Result};

/// The configuration file, relative to the project root.
pub const CONFIG_FILE: &str = "specorch.toml";
/// The file that takes self-healing entries, relative to the project root.
pub const DEVLOG_FILE: &str = "DEVLOG.md";
/// The folder of the run's state, relative to the project root.
pub const STATE_DIR: &str = ".kiro/state";
/// The folder of logs and transcripts, relative to the project root.
pub const LOGS_DIR: &str = ".kiro/logs";

/// The paths of one project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    root: PathBuf,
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
    pub fn nearest_root(start: &Path) -> &Path {
        let is_marked =
            |dir: &&Path| [CONFIG_FILE, ".kiro", ".git"].iter().any(|mark| dir.join(mark).exists());
        start.ancestors().find(is_marked).unwrap_or(start)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn state_dir(&self) -> PathBuf {
        self.root.join(STATE_DIR)
    }

    pub fn logs_dir(&self) -> PathBuf {
        self.root.join(LOGS_DIR)
    }

    /// `path` as a user would name it: relative to the root when it lies inside.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}
