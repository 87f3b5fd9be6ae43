//! The files and folders that a backend mounts in place of real ones.

use std::io;
use std::path::PathBuf;

use crate::adapters::files::TempFolder;

/// A temporary folder that is made on first use, and removed on drop.
#[derive(Default)]
pub struct ScratchDir {
    dir: Option<TempFolder>,
    count: usize,
}

impl ScratchDir {
    pub fn file(&mut self, text: &str) -> io::Result<PathBuf> {
        let path = self.next_path()?;
        std::fs::write(&path, text).map(|()| path)
    }

    pub fn empty_dir(&mut self) -> io::Result<PathBuf> {
        let path = self.next_path()?;
        std::fs::create_dir(&path).map(|()| path)
    }

    fn next_path(&mut self) -> io::Result<PathBuf> {
        let dir = self
            .dir
            .take()
            .map_or_else(|| TempFolder::new("mounts"), Ok)
            .map_err(io::Error::other)?;
        self.count += 1;
        Ok(self.dir.insert(dir).path().join(self.count.to_string()))
    }
}
