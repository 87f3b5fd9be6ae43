//! Which of a task's paths a repository can commit, and which belong to a repository inside it.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::names::{native, portable, within};
use super::repository::Repository;
use crate::adapters::git::{MAX_BATCH_BYTES, as_path, nul_separated, records};
use crate::domain::error::Result;
use crate::domain::job::LandingFailure;
use crate::domain::run::Commit;

/// A commit's paths, by the repository that they are in.
#[derive(Default)]
pub struct SortedPaths {
    /// This repository's files, and the submodules whose pointers move.
    pub own: Vec<PathBuf>,
    /// Each repository inside this one, with the paths from its root.
    nested: BTreeMap<PathBuf, Vec<PathBuf>>,
}

impl Repository {
    pub fn sort_paths(&self, paths: &[PathBuf]) -> Result<SortedPaths> {
        let mut sorted = SortedPaths::default();
        for path in paths.iter().filter_map(|it| within(&self.git.root, &self.prefix, &native(it)))
        {
            match self.nested_root(&path) {
                Some(root) => {
                    let inner = path.strip_prefix(root).unwrap_or(&path).to_owned();
                    sorted.nested.entry(root.to_owned()).or_default().push(inner);
                }
                None => sorted.own.push(path),
            }
        }
        for root in sorted.nested.keys() {
            sorted.own.extend(self.is_submodule(root)?.then(|| root.clone()));
        }
        Ok(sorted)
    }

    pub fn is_submodule(&self, root: &Path) -> Result<bool> {
        let path = format!(":(literal){}", root.display());
        Ok(self.git.text(&["ls-files", "--stage", "--", &path])?.starts_with("160000 "))
    }

    /// Makes a commit in each nested repository that has some of the paths, innermost first.
    pub fn commit_nested(
        &self,
        commit: &Commit,
        sorted: &SortedPaths,
        cancel: &CancellationToken,
    ) -> Result<Option<LandingFailure>> {
        for (root, paths) in &sorted.nested {
            let Some(mut nested) = Self::discover(self.git.at(root))? else { continue };
            if let Some(failure) = nested.commit_all(commit, paths, cancel)? {
                return Ok(Some(match failure {
                    LandingFailure::HookChanged(paths) => LandingFailure::HookChanged(
                        paths.iter().map(|path| portable(root).join(path)).collect(),
                    ),
                    other => other,
                }));
            }
        }
        Ok(None)
    }

    fn commit_all(
        &mut self,
        commit: &Commit,
        paths: &[PathBuf],
        cancel: &CancellationToken,
    ) -> Result<Option<LandingFailure>> {
        let sorted = self.sort_paths(paths)?;
        if let Some(failure) = self.commit_nested(commit, &sorted, cancel)? {
            return Ok(Some(failure));
        }
        if let Some(staged) = self.stage_commit(sorted.own)?
            && let Err(failure) = self.commit(commit, &staged, cancel)?
        {
            return Ok(Some(failure));
        }
        self.git.keep_submodule_commit().map(|()| None)
    }

    /// `paths` without those that git ignores, and those that neither exist nor were deleted.
    pub(super) fn committable(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let is_present = |path: &PathBuf| self.is_file(path) || self.is_repository(path);
        // A file that became a folder goes when the folder's files come.
        paths.retain(|path| is_present(path) || !self.git.root.join(path).is_dir());
        let (present, absent): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_present);
        let new = present.iter().filter(|path| !self.listing.paths.contains(path));
        let ignored =
            self.ignored(&new.filter(|path| self.is_file(path)).cloned().collect::<Vec<_>>())?;
        let present = present.into_iter().filter(|path| !ignored.contains(path));
        Ok(present.chain(self.deleted(absent)?).collect())
    }

    pub fn ignored(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        // The `./` keeps a name from being read as a pattern. Git exits with 1 if none is ignored.
        let (check, input) = (["check-ignore", "-z", "--stdin"], nul_separated("./", paths));
        let room = input.len() + MAX_BATCH_BYTES;
        let listed = self.git.try_output(self.git.command(&check).stdin(input), room)?.stdout;
        Ok(records(&listed)
            .filter_map(|it| Some(as_path(it.strip_prefix(b"./")?).into()))
            .collect())
    }

    /// Those of the `absent` paths that are not just outside a sparse checkout.
    fn deleted(&self, mut absent: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        absent.retain(|path| self.listing.paths.contains(path) || path.starts_with(".."));
        if !absent.is_empty() && self.git_dir.join("info/sparse-checkout").exists() {
            let listed = self.git.output(self.git.command(&["ls-files", "-t", "-z", ":/"]))?;
            let skipped: HashSet<&Path> =
                records(&listed).filter_map(|it| it.strip_prefix(b"S ")).map(as_path).collect();
            absent.retain(|path| !skipped.contains(path.as_path()));
        }
        Ok(absent)
    }

    /// To git, a file behind a symlinked folder does not exist.
    pub(super) fn is_file(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
        fs::symlink_metadata(self.git.root.join(path)).is_ok_and(|found| !found.is_dir())
            && !folders.any(|folder| self.git.root.join(folder).is_symlink())
    }
}
