//! Copies what is installed in the user's checkout into a worktree.
//!
//! A copy needs no network and no install script, and has what the user's own tests run with.
//! Links would not do: a workspace's packages and editable installs must lead into the worktree.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use tokio_util::sync::CancellationToken;

use super::Worktree;
use crate::adapters::files;
use crate::adapters::git::Git;
use crate::domain::change::{file_name, is_lockfile};
use crate::domain::error::{Error, Result};

/// A larger file is a program, and no script or list of paths.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const BLOCK_BYTES: u64 = 4096;

/// The installed files and folders of the user's checkout, by their absolute paths.
pub struct Dependencies<'a> {
    worktree: &'a Worktree,
    paths: Vec<PathBuf>,
}

pub fn is_dependency_folder(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("pyvenv.cfg").is_file()
}

/// Whether an ignored path is one that installing a project leaves among its sources.
fn is_install_output(path: &Path) -> bool {
    let endings = [".egg-info", ".py", ".so", ".node"];
    let name = file_name(path);
    endings.iter().any(|ending| name.ends_with(ending))
        || ["vendor", ".bundle", "go.work", "go.work.sum"].contains(&name)
        || is_lockfile(path)
}

impl<'a> Dependencies<'a> {
    /// `origin` must be in the root of the user's working tree.
    pub fn find(worktree: &'a Worktree, origin: &Git) -> Result<Self> {
        let list = |which: &[&str]| -> Result<Vec<PathBuf>> {
            let listed =
                origin.paths(&[&["ls-files", "-z", "--others", "--directory"], which].concat())?;
            Ok(listed
                .iter()
                .map(|path| worktree.origin.join(path).components().collect())
                .collect())
        };
        let ignored = list(&["--ignored", "--exclude-standard"])?;
        let mut paths = list(&[])?;
        paths.retain(|it| {
            is_dependency_folder(it) || (is_install_output(it) && ignored.contains(it))
        });
        Ok(Self { worktree, paths })
    }

    /// The room that a copy takes, if the file system does not share blocks.
    pub fn bytes(&self) -> u64 {
        let size = |entry: DirEntry| entry.metadata().map_or(0, |found| found.len());
        self.entries().map(|entry| size(entry).next_multiple_of(BLOCK_BYTES)).sum()
    }

    pub fn copy(&self, cancel: &CancellationToken) -> Result<()> {
        let links =
            self.paths.iter().filter(|path| path.is_symlink()).map(|path| (path.clone(), 0));
        for (path, depth) in
            links.chain(self.entries().map(|it| (it.path().to_owned(), it.depth())))
        {
            if cancel.is_cancelled() {
                return Err(Error::cancelled());
            }
            // The user may be removing files meanwhile.
            files::retrying("copy", &path, || files::if_present(self.copy_entry(&path, depth)))?;
        }
        Ok(())
    }

    /// Everything in the folders, without the tools' caches, which may name the user's files.
    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        let is_cache = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 1 && (name == ".cache" || name.starts_with(".vite"))
        };
        self.paths.iter().filter(|path| !path.is_symlink()).flat_map(move |path| {
            let mut walk = WalkBuilder::new(path);
            walk.standard_filters(false)
                .filter_entry(move |entry| !is_cache(entry))
                .build()
                .flatten()
        })
    }

    fn copy_entry(&self, from: &Path, depth: usize) -> io::Result<()> {
        let (to, found) = (self.worktree.relocated_path(from), from.symlink_metadata()?);
        // The branch may have a file of this name, or no such package at all.
        if to.symlink_metadata().is_ok() || !to.parent().is_some_and(Path::is_dir) {
            return Ok(());
        }
        if found.is_dir() {
            return fs::create_dir(to);
        } else if found.is_symlink() {
            return symlink(self.worktree.relocated_link(from, &fs::read_link(from)?), to);
        } else if !found.is_file() {
            return Ok(());
        }
        let is_script = found.len() <= MAX_SCRIPT_BYTES && is_written_by_installer(from, depth);
        let text = is_script.then(|| fs::read_to_string(from).ok()).flatten();
        match text.and_then(|text| self.worktree.relocated_text(&text)) {
            Some(text) => {
                fs::write(&to, text).and_then(|()| fs::set_permissions(to, found.permissions()))
            }
            // With the time kept, Python's compiled files stay valid.
            None => {
                fs::copy(from, &to).and_then(|_| File::open(to)?.set_modified(found.modified()?))
            }
        }
    }
}

/// An installer writes the project's path into its scripts and its own lists. In a package's files
/// the same text, such as `/app`, means something else.
fn is_written_by_installer(file: &Path, depth: usize) -> bool {
    let folder = file.parent().map_or("", file_name);
    depth == 1
        || (depth == 2 && folder == "bin")
        || [".bin", "site-packages"].contains(&folder)
        || file.ends_with("direct_url.json")
        || file.ends_with("go.work")
}
