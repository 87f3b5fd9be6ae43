//! Gives a worktree the user's submodules, and keeps the commits that are made in them.
//!
//! Each is a clone that borrows the objects of the user's. A linked worktree would share its
//! settings, in which `git submodule update` would then point the user's submodule at our folder.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::{Git, MAX_BATCH_BYTES, NO_RECURSION, as_path, records};
use crate::domain::branch::Head;
use crate::domain::error::{Error, ErrorCode, Result};

/// In one of our clones, the git folder of the user's submodule.
const SOURCE_KEY: &str = "specorch.source";

impl Git {
    /// The path and the commit of each submodule in the index.
    fn submodules(&self) -> Result<Vec<(PathBuf, String)>> {
        let listed = self.output(self.command(&["ls-files", "--stage", "-z"]))?;
        let parse = |record: &[u8]| {
            let record = record.strip_prefix(b"160000 ")?;
            let (fields, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
            let commit = str::from_utf8(fields).ok()?.split(' ').next()?;
            Some((as_path(path.get(1..)?).to_owned(), commit.to_owned()))
        };
        Ok(records(&listed).filter_map(parse).collect())
    }

    fn checked_out_submodules(&self) -> Result<impl Iterator<Item = (PathBuf, String)>> {
        let all = self.submodules()?.into_iter();
        Ok(all.filter(|(path, _)| self.root.join(path).join(".git").exists()))
    }

    /// Gives the working tree in `folder` each submodule that this one has checked out, and tells
    /// those that it has already what the user has pushed. Safe to repeat.
    pub fn share_submodules(&self, folder: &Path, cancel: &CancellationToken) -> Result<()> {
        for (path, commit) in self.at(folder).submodules()? {
            let (users, ours) = (self.at(&path), self.at(folder.join(&path)));
            if !users.root.join(".git").exists() {
                continue;
            }
            let source =
                users.text(&["rev-parse", "--path-format=absolute", "--git-common-dir"])?;
            if !ours.root.join(".git").exists() {
                ours.clone_submodule(&source, &commit, cancel)?;
            }
            let remotes = "+refs/remotes/*:refs/remotes/*";
            ours.query(&["fetch", "--quiet", "--no-tags", NO_RECURSION, &source, remotes])?;
            users.share_submodules(&ours.root, cancel)?;
        }
        Ok(())
    }

    fn clone_submodule(
        &self,
        source: &str,
        commit: &str,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let clone =
            ["clone", "--quiet", "--shared", "--no-checkout", "--origin=specorch", source, "."];
        self.run(self.command(&clone), cancel)?;
        self.text(&["remote", "remove", "specorch"])?;
        let settings = [
            (SOURCE_KEY, ""),
            ("core.hooksPath", "/hooks"),
            ("lfs.storage", "/lfs"),
            ("include.path", "/config"),
        ];
        for (key, within) in settings {
            self.text(&["config", key, &format!("{source}{within}")])?;
        }
        let switch = ["switch", "--quiet", "--force", NO_RECURSION, "--detach", commit];
        self.run(self.command(&switch), cancel)
    }

    /// Makes sure that the commit of this submodule outlasts both git's pruning and our worktree.
    pub fn keep_submodule_commit(&self) -> Result<()> {
        let source = self.query(&["config", "--local", SOURCE_KEY])?;
        if source.is_none() && self.current_head()? != Head::Detached {
            return Ok(());
        }
        let Some(commit) = self.commit_of("HEAD")? else { return Ok(()) };
        let keeper = self.at(source.unwrap_or_default());
        let (here, refspec) = (self.root.to_string_lossy(), format!("HEAD:refs/specorch/{commit}"));
        let quiet = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", NO_RECURSION];
        keeper.text(&[&["fetch"], &quiet[..], &[&here, &refspec]].concat())?;
        if let Some(parent) = self.commit_of("HEAD~")? {
            keeper.query(&["update-ref", "-d", &format!("refs/specorch/{parent}")])?;
        }
        Ok(())
    }

    /// The submodules that are at the commit that the index names.
    pub(super) fn unmoved_submodules(&self) -> Result<Vec<PathBuf>> {
        let mut unmoved = Vec::new();
        for (path, commit) in self.checked_out_submodules()? {
            if self.at(&path).is_at(&commit)? {
                unmoved.push(path);
            }
        }
        Ok(unmoved)
    }

    fn is_at(&self, commit: &str) -> Result<bool> {
        Ok(self.commit_of("HEAD")? == Some(commit.into()))
    }

    /// Checks out, in each submodule among `paths`, the commit that the index names.
    pub fn update_submodules(&self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        for (path, commit) in self.checked_out_submodules()?.filter(|it| paths.contains(&it.0)) {
            let inner = self.at(&path);
            if inner.is_at(&commit)? {
                continue;
            }
            inner.fetch_if_missing(&commit)?;
            let moved = inner.paths(&["diff", "--name-only", "-z", "HEAD", &commit, "--"])?;
            let switch = ["switch", "--quiet", "--no-overwrite-ignore", NO_RECURSION];
            inner.text(&[&switch[..], &["--detach", &commit]].concat())?;
            inner.update_submodules(&moved)?;
        }
        Ok(())
    }

    /// Another machine may have made the commit.
    fn fetch_if_missing(&self, commit: &str) -> Result<()> {
        if self.commit_of(commit)?.is_some() {
            return Ok(());
        }
        // With the branches, git sees later that the commit is pushed already.
        for wanted in [&[][..], &["origin", commit]] {
            let fetch = [&["fetch", "--quiet", "--no-tags", NO_RECURSION], wanted].concat();
            self.try_output(self.command(&fetch).env("GIT_TERMINAL_PROMPT", "0"), MAX_BATCH_BYTES)?;
            if self.commit_of(commit)?.is_some() {
                return Ok(());
            }
        }
        let message = format!("the submodule {} lacks the commit {commit}", self.root.display());
        let hint =
            "Have it pushed from where it was made. Then `git submodule update`, and run again.";
        Err(Error::new(ErrorCode::Git, message, hint))
    }
}
