//! Pushes a branch, and never over another's commits.

use tokio_util::sync::CancellationToken;

use super::Git;
use crate::domain::branch::BranchName;
use crate::domain::error::Result;

impl Git {
    /// The remote that `git push` would use on one of `branches`, or else the usual one.
    pub fn push_remote(&self, branches: &[&BranchName]) -> Result<Option<String>> {
        let remotes = self.text(&["remote"])?;
        let remotes: Vec<&str> = remotes.lines().collect();
        let of_branches = |key| branches.iter().map(move |branch| format!("branch.{branch}.{key}"));
        let keys = of_branches("pushRemote").chain(["remote.pushDefault".to_owned()]);
        for key in keys.chain(of_branches("remote")) {
            let configured = self.query(&["config", "--get", &key])?;
            if let Some(remote) = configured.filter(|remote| remotes.contains(&remote.as_str())) {
                return Ok(Some(remote));
            }
        }
        let usual = remotes.iter().find(|remote| **remote == "origin" || remotes.len() == 1);
        Ok(usual.map(|remote| (*remote).to_owned()))
    }

    pub fn remote_url(&self, remote: &str) -> Result<String> {
        self.text(&["remote", "get-url", "--", remote])
    }

    /// Whether `remote` had `branch` when it was last fetched from.
    pub fn remote_has(&self, remote: &str, branch: &BranchName) -> Result<bool> {
        Ok(self.commit_of(&format!("refs/remotes/{remote}/{branch}"))?.is_some())
    }

    /// Pushes `branch` alone. It fails if the branch points to submodule commits that no remote has.
    pub fn push(
        &self,
        remote: &str,
        branch: &BranchName,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let refspec = format!("{0}:{0}", branch.as_ref_name());
        let options =
            ["--quiet", "--set-upstream", "--no-follow-tags", "--recurse-submodules=check"];
        let push = self.command(&[&["push"], &options[..], &["--", remote, &refspec]].concat());
        self.run(push.env("GIT_TERMINAL_PROMPT", "0"), cancel)
    }
}
