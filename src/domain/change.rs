//! What differs between two states of a project's files.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    /// A new folder with no file in it.
    FolderAdded,
}

/// One changed path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the project root.
    pub path: PathBuf,
    pub kind: ChangeKind,
}

/// One changed path with its text. A side that is absent, binary or too large is `None`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    pub path: PathBuf,
    pub kind: ChangeKind,
    pub before: Option<Arc<str>>,
    pub after: Option<Arc<str>>,
}
