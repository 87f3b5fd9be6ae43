//! The names in one folder, from the disk or from the last scan.

use std::ffi::OsStr;
use std::fs::{self, DirEntry, FileType, Metadata};
use std::io;
use std::path::Path;

use super::tree::FileTree;

/// A name in a folder. Its methods take the way to it as `root` and `path`, and join those only
/// if they must.
pub struct Listed {
    pub name: Box<OsStr>,
    /// `None` if the folder was not read.
    entry: Option<DirEntry>,
}

impl Listed {
    /// What `folder` holds now, sorted by name.
    pub fn read(folder: &Path) -> io::Result<Vec<Self>> {
        let listed = |entry: DirEntry| Self { name: entry.file_name().into(), entry: Some(entry) };
        let mut listing =
            fs::read_dir(folder)?.map(|entry| entry.map(listed)).collect::<io::Result<Vec<_>>>()?;
        listing.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(listing)
    }

    /// What a folder held when it was scanned as `tree`.
    pub fn recall(tree: &FileTree) -> Vec<Self> {
        tree.entries().iter().map(|(name, _)| Self { name: name.clone(), entry: None }).collect()
    }

    pub fn is_recalled(&self) -> bool {
        self.entry.is_none()
    }

    pub fn file_type(&self, root: &Path, path: &Path) -> io::Result<FileType> {
        match &self.entry {
            Some(entry) => entry.file_type(),
            None => Ok(self.metadata(root, path)?.file_type()),
        }
    }

    pub fn metadata(&self, root: &Path, path: &Path) -> io::Result<Metadata> {
        match &self.entry {
            Some(entry) => entry.metadata(),
            None => fs::symlink_metadata(root.join(path)),
        }
    }
}
