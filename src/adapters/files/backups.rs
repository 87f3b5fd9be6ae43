//! Copies of files from before we changed them, and of whatever we undid.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{ignored_dir, read, replace, retrying};
use crate::adapters::layout::Layout;
use crate::domain::error::Result;

/// For each file, so that one that changes often does not push out the others.
pub(super) const MAX_BACKUPS: usize = 10;
pub(super) const MAX_ASIDES: usize = 50;
const MAX_LABEL_CHARS: usize = 40;

/// The folders `backups` and `aside` under `.kiro/state`.
#[derive(Debug, Clone)]
pub struct Backups {
    layout: Layout,
}

impl Backups {
    pub fn new(layout: &Layout) -> Self {
        Self { layout: layout.clone() }
    }

    /// Copies the file, if there is one, to `backups/PATH/NUMBER-NAME`.
    pub fn save(&self, path: &Path) -> Result<()> {
        match read(&self.layout.root().join(path))? {
            Some(content) => self.keep(path, &content),
            None => Ok(()),
        }
    }

    /// Writes content that is about to be undone to a new folder, and returns that folder.
    pub fn set_aside(
        &self,
        label: &str,
        files: &[(impl AsRef<Path>, impl AsRef<[u8]>)],
    ) -> Result<PathBuf> {
        let folder = self.new_aside(label)?;
        for (path, content) in files {
            replace(&folder.join(self.contained(path.as_ref())), content.as_ref())?;
        }
        Ok(folder)
    }

    /// Creates the empty folder `aside/NUMBER-LABEL`.
    pub fn new_aside(&self, label: &str) -> Result<PathBuf> {
        let is_safe = |c: char| c.is_ascii_alphanumeric() || c == '.';
        let label: String =
            label.chars().take(MAX_LABEL_CHARS).map(|c| if is_safe(c) { c } else { '-' }).collect();
        ignored_dir(&self.layout.state_dir())?;
        let series = Series::read(self.layout.state_dir().join("aside"));
        let folder = series.next(&label);
        retrying("create", &folder, || fs::create_dir_all(&folder))?;
        series.keep_newest(MAX_ASIDES - 1);
        Ok(folder)
    }

    pub(super) fn keep(&self, path: &Path, content: &[u8]) -> Result<()> {
        ignored_dir(&self.layout.state_dir())?;
        let folder = self.layout.state_dir().join("backups").join(self.contained(path));
        let series = Series::read(folder);
        if let Some((_, newest)) = series.members.last()
            && read(newest)?.as_deref() == Some(content)
        {
            return Ok(());
        }
        replace(&series.next(&path.file_name().unwrap_or_default().to_string_lossy()), content)?;
        series.keep_newest(MAX_BACKUPS - 1);
        Ok(())
    }

    /// `path` in a form that stays inside any folder that it is joined to.
    fn contained(&self, path: &Path) -> PathBuf {
        let parts = self.layout.relative(path).components();
        parts.filter(|part| matches!(part, Component::Normal(_))).collect()
    }
}

/// The entries of a folder that are named `NUMBER-...`, oldest first.
struct Series {
    folder: PathBuf,
    members: Vec<(u64, PathBuf)>,
}

impl Series {
    fn read(folder: PathBuf) -> Self {
        let numbered = |entry: fs::DirEntry| {
            let number = entry.file_name().to_str()?.split_once('-')?.0.parse().ok()?;
            Some((number, entry.path()))
        };
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let mut members: Vec<_> = entries.filter_map(numbered).collect();
        members.sort();
        Self { folder, members }
    }

    fn next(&self, name: &str) -> PathBuf {
        let number = self.members.last().map_or(1, |(last, _)| last.saturating_add(1));
        self.folder.join(format!("{number:04}-{name}"))
    }

    /// One that cannot be removed is tried again the next time.
    fn keep_newest(&self, count: usize) {
        for (_, path) in self.members.iter().rev().skip(count) {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }
}
