//! Finds, creates and switches to branches.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::{Git, NO_RECURSION};
use crate::domain::branch::{BranchName, Head};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;
use crate::domain::text::one_line;

impl Git {
    pub fn current_head(&self) -> Result<Head> {
        let reference = self.query(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(reference.as_deref().map_or(Head::Detached, Head::of_ref))
    }

    /// The commit that `revision` names, if there is one.
    pub fn commit_of(&self, revision: &str) -> Result<Option<CommitId>> {
        let commit = format!("{revision}^{{commit}}");
        let found = self.query(&["rev-parse", "--quiet", "--verify", &commit])?;
        Ok(found.as_deref().map(CommitId::from))
    }

    /// The text that each of `paths` has where HEAD and `branch` part, if it has one there.
    pub fn common_texts(
        &self,
        branch: &BranchName,
        paths: impl IntoIterator<Item = PathBuf>,
    ) -> Result<BTreeMap<PathBuf, String>> {
        let mut texts = BTreeMap::new();
        let Some(base) = self.query(&["merge-base", "HEAD", &branch.as_ref_name()])? else {
            return Ok(texts);
        };
        for path in paths {
            let read =
                self.command(&["cat-file", "--filters", &format!("{base}:./{}", path.display())]);
            let text = self.output(read).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            texts.extend(text.map(|text| (path, text)));
        }
        Ok(texts)
    }

    /// Creates `branch` from the remote's of that name, if there is one.
    pub fn copy_remote_branch(&self, branch: &BranchName) -> Result<()> {
        match self.push_remote(&[])? {
            Some(remote) if self.remote_has(&remote, branch)? => {
                let theirs = format!("refs/remotes/{remote}/{branch}");
                self.text(&["branch", "--track", &branch.to_string(), &theirs]).map(drop)
            }
            _ => Ok(()),
        }
    }

    pub fn tracks(&self, path: &Path) -> bool {
        let entry = format!("HEAD:./{}", path.display());
        self.query(&["cat-file", "-e", &entry]).is_ok_and(|found| found.is_some())
    }

    pub fn has_branch(&self, branch: &BranchName) -> Result<bool> {
        Ok(self.commit_of(&branch.as_ref_name())?.is_some())
    }

    pub fn check_branch_name(&self, branch: &BranchName) -> Result<()> {
        // Git expands such names as `@{-1}`, so the answer must be the name itself.
        let name = branch.to_string();
        let checked = match name.contains('\0') {
            true => None,
            false => self.query(&["check-ref-format", "--branch", &name])?,
        };
        if checked.is_some_and(|checked| checked == name) {
            return Ok(());
        }
        Err(Error::new(
            ErrorCode::InvalidRequest,
            format!("`{}` cannot be the name of a git branch", one_line(&name, 200)),
            "Give a name such as --branch=feature/login.",
        ))
    }

    /// Moves `branch` to `commit`, and with it the files of the working tree that is on it, if any.
    /// It fails rather than overwrite an uncommitted change.
    pub fn move_branch(
        &self,
        branch: &BranchName,
        commit: &CommitId,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let (name, commit) = (branch.as_ref_name(), commit.to_string());
        let folder = self.text(&["for-each-ref", "--format=%(worktreepath)", &name])?;
        if !Path::new(&folder).is_dir() {
            return self.text(&["update-ref", &name, &commit]).map(drop);
        }
        let git = self.at(folder);
        let changed = git.paths(&["diff", "--name-only", "-z", "HEAD", &commit, "--"])?;
        // Files that were only rewritten would pass for changed.
        git.query(&["update-index", "-q", "--refresh"])?;
        git.run(git.command(&["reset", "--quiet", "--keep", NO_RECURSION, &commit]), cancel)?;
        git.update_submodules(&changed)
    }

    /// Checks `branch` out with its submodules, and creates it at the current commit if need be.
    pub fn switch_to(&self, branch: &BranchName, cancel: &CancellationToken) -> Result<()> {
        let how = if self.has_branch(branch)? { "--no-guess" } else { "--create" };
        let top = self.at_top()?;
        // One that the user has moved stays where it is.
        let unmoved = top.unmoved_submodules()?;
        let switched =
            self.run(self.command(&["switch", "--quiet", how, &branch.to_string()]), cancel);
        // A post-checkout hook that fails gives the command its exit code, and undoes nothing.
        match self.current_head()?.branch() == Some(branch) {
            true => top.update_submodules(&unmoved),
            false => switched,
        }
    }
}
