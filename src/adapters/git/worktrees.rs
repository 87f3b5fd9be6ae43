//! Adds and removes linked working trees. Each function expects git in the root of a working tree.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::{Git, NO_RECURSION, as_path, records};
use crate::domain::branch::BranchName;
use crate::domain::error::Result;

impl Git {
    /// Checks `branch` out in `folder`, and creates it at the current commit if need be. It runs
    /// no hook, which might need dependencies.
    pub fn add_worktree(
        &self,
        folder: &Path,
        branch: &BranchName,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let name = branch.to_string();
        if !self.has_branch(branch)? {
            self.text(&["branch", "--no-track", &name, "HEAD"])?;
        }
        let folder = folder.to_string_lossy();
        let add = self.command(&["worktree", "add", "--quiet", "--no-checkout", &folder, &name]);
        self.run(add, cancel)?;
        let new = self.at(&*folder);
        new.run(new.command(&["reset", "--quiet", "--hard", NO_RECURSION]), cancel)
    }

    /// Runs the hook that git would have run for this new worktree. Its verdict undoes nothing.
    pub fn run_checkout_hook(&self, cancel: &CancellationToken) -> Result<()> {
        let head = self.text(&["rev-parse", "HEAD"])?;
        let hook = ["hook", "run", "--ignore-missing", "post-checkout", "--"];
        let none = "0".repeat(head.len());
        let arguments = [&hook[..], &[&none, &head, "1"]].concat();
        self.try_run(self.command(&arguments), cancel).map(drop)
    }

    /// Gives the working tree in `folder` each submodule that this one has, as a worktree of it. So
    /// nothing is cloned, and commits made there outlive the folder.
    pub fn add_submodule_worktrees(&self, folder: &Path, cancel: &CancellationToken) -> Result<()> {
        for (path, commit) in self.at(folder).submodules()? {
            let (own, new) = (self.at(&path), folder.join(&path));
            if !own.root.join(".git").exists() {
                continue;
            }
            if !new.join(".git").exists() {
                let add = ["worktree", "add", "--quiet", "--force", "--detach"];
                own.run(
                    own.command(&[&add[..], &[&new.to_string_lossy(), &commit]].concat()),
                    cancel,
                )?;
            }
            own.add_submodule_worktrees(&new, cancel)?;
        }
        Ok(())
    }

    /// Checks out, in each submodule among `paths`, the commit that the index names.
    pub fn update_submodules(&self, paths: &[PathBuf]) -> Result<()> {
        let is_wanted =
            |path: &PathBuf| paths.contains(path) && self.root.join(path).join(".git").exists();
        for (path, commit) in self.submodules()?.into_iter().filter(|(path, _)| is_wanted(path)) {
            let inner = self.at(&path);
            let moved = inner.paths(&["diff", "--name-only", "-z", "HEAD", &commit, "--"])?;
            inner.text(&["switch", "--quiet", NO_RECURSION, "--detach", &commit])?;
            inner.update_submodules(&moved)?;
        }
        Ok(())
    }

    /// Makes git forget the worktree in `folder`, which has been deleted.
    pub fn forget_worktree(&self, folder: &Path) -> Result<()> {
        for (path, _) in self.submodules()? {
            if self.root.join(&path).join(".git").exists() {
                self.at(&path).forget_worktree(&folder.join(&path))?;
            }
        }
        // One that a crash left half made is locked, which takes a second `--force`.
        self.query(&["worktree", "remove", "--force", "--force", &folder.to_string_lossy()])
            .map(drop)
    }

    /// The path and the commit of each submodule in the index.
    pub fn submodules(&self) -> Result<Vec<(PathBuf, String)>> {
        let listed = self.output(self.command(&["ls-files", "--stage", "-z"]))?;
        let parse = |record: &[u8]| {
            let record = record.strip_prefix(b"160000 ")?;
            let (fields, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
            let commit = str::from_utf8(fields).ok()?.split(' ').next()?;
            Some((as_path(path.get(1..)?).to_owned(), commit.to_owned()))
        };
        Ok(records(&listed).filter_map(parse).collect())
    }

    /// The total size of the files in the current commit, with those that LFS stores at their size
    /// in this working tree.
    pub fn tracked_bytes(&self) -> Result<u64> {
        let paths = self.paths(&["ls-files", "-z", "--recurse-submodules"])?;
        let size =
            |path: &PathBuf| self.root.join(path).symlink_metadata().map_or(0, |it| it.len());
        Ok(paths.iter().map(size).sum())
    }
}
