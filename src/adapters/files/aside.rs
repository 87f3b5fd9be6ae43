//! The folders under `.kiro/state/aside`, which keep whatever we undid.
//!
//! Most of them hold the only copy of someone's work, and only a person removes those.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::series::{Series, contained};
use super::{ignored_dir, replace, retrying};
use crate::adapters::layout::Layout;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::TaskId;

/// How many folders without anyone's work in them are kept.
pub(super) const MAX_DISPOSABLE: usize = 50;
/// With this many folders nothing more is undone, since none can be removed to make room.
pub(super) const MAX_FOLDERS: usize = 10_000;
const MAX_LABEL_CHARS: usize = 40;

/// What a folder holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AsideKind {
    /// The work on a task that was skipped, deferred or dropped.
    Task(TaskId),
    /// Changes that were forbidden or rejected.
    Undone,
    Tests,
    Spec,
    Draft,
    /// What was found in a lane with no job.
    Lane,
    /// Unfinished work of a run that another machine has carried on.
    Superseded,
    Corrupt,
    /// Uncommitted changes that an agent may have discarded.
    Overwritten,
    /// Files as git has them too.
    Committed,
    /// A task file that differs from the real one only in its checkboxes.
    Boxes,
    /// What an attempt wrote over our own state files.
    State,
}

impl AsideKind {
    const DISPOSABLE: [Self; 3] = [Self::Boxes, Self::State, Self::Committed];

    fn label(&self) -> String {
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
        match self {
            Self::Task(id) => {
                return format!("task-{id}").chars().take(MAX_LABEL_CHARS).map(safe).collect();
            }
            Self::Undone => "undone",
            Self::Tests => "tests",
            Self::Spec => "spec",
            Self::Draft => "draft",
            Self::Lane => "lane",
            Self::Superseded => "superseded",
            Self::Corrupt => "corrupt",
            Self::Overwritten => "overwritten",
            Self::Committed => "committed",
            Self::Boxes => "boxes",
            Self::State => "state",
        }
        .to_owned()
    }
}

/// One folder, `aside/NUMBER-LABEL`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Aside {
    path: PathBuf,
    /// Its path from the project's folder, for messages.
    pub name: PathBuf,
}

impl Aside {
    /// Creates an empty one.
    pub fn create(layout: &Layout, kind: &AsideKind) -> Result<Self> {
        // Two lanes must not both take the next number.
        static NUMBERING: Mutex<()> = Mutex::new(());
        let _numbering = NUMBERING.lock().unwrap_or_else(PoisonError::into_inner);
        ignored_dir(&layout.state_dir())?;
        let parent = layout.state_dir().join("aside");
        let series = Series::read(parent.clone());
        if series.members.len() >= MAX_FOLDERS {
            let message = format!("{} is at its limit of {MAX_FOLDERS} folders", parent.display());
            let hint = "Delete the folders there that you no longer need, then run again.";
            return Err(Error::new(ErrorCode::Io, message, hint));
        }
        let path = series.next(&kind.label());
        retrying("create", &path, || fs::create_dir_all(&path))?;
        if AsideKind::DISPOSABLE.contains(kind) {
            series.keep_newest(MAX_DISPOSABLE - 1, is_disposable);
        }
        Ok(Self { name: layout.relative(&path).to_owned(), path })
    }

    /// Creates one that holds `content` as `file`.
    pub fn holding(layout: &Layout, kind: &AsideKind, file: &Path, content: &[u8]) -> Result<Self> {
        let aside = Self::create(layout, kind)?;
        replace(&aside.join(file), content)?;
        Ok(aside)
    }

    /// Where `file` is kept in it.
    pub fn join(&self, file: impl AsRef<Path>) -> PathBuf {
        self.path.join(contained(file.as_ref()))
    }
}

fn is_disposable(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let label = name.split_once('-').map(|(_, label)| label);
    AsideKind::DISPOSABLE.iter().any(|kind| label == Some(&kind.label()))
}
