//! Copies of a checkout's files from before we changed them.

use std::path::{Path, PathBuf};

use super::series::{Series, contained};
use super::{ignored_dir, read, replace};
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::domain::error::Result;

/// For each file, so that one that changes often does not push out the others.
pub(super) const MAX_BACKUPS: usize = 10;

/// The folder `.kiro/state/backups`.
#[derive(Debug, Clone)]
pub struct Backups {
    state_dir: PathBuf,
    checkout: CheckoutDir,
}

impl Backups {
    pub fn new(layout: &Layout, checkout: &CheckoutDir) -> Self {
        Self { state_dir: layout.state_dir(), checkout: checkout.clone() }
    }

    /// Copies the file, if there is one, to `backups/PATH/NUMBER-NAME`.
    pub fn save(&self, path: &Path) -> Result<()> {
        match read(&self.checkout.join(path))? {
            Some(content) => self.keep(path, &content),
            None => Ok(()),
        }
    }

    pub(super) fn keep(&self, path: &Path, content: &[u8]) -> Result<()> {
        ignored_dir(&self.state_dir)?;
        let folder = self.state_dir.join("backups").join(contained(self.checkout.relative(path)));
        let series = Series::read(folder);
        if let Some((_, newest)) = series.members.last()
            && read(newest)?.as_deref() == Some(content)
        {
            return Ok(());
        }
        replace(&series.next(&path.file_name().unwrap_or_default().to_string_lossy()), content)?;
        series.keep_newest(MAX_BACKUPS - 1, |_| true);
        Ok(())
    }
}
