//! Tries a repository's commit hooks without making a commit.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::Git;
use crate::adapters::files::TempFolder;
use crate::adapters::process::{Finished, ProcessSpec};
use crate::domain::branch::Head;
use crate::domain::error::{Error, Result};
use crate::domain::run::{refused_branch, refused_message};
use crate::domain::text::one_line;
use crate::domain::text::plain;

/// A hook that says more than this is reporting on files.
const MAX_LINES_ABOUT_A_BRANCH: usize = 10;

/// Runs hooks as for a commit with nothing in it.
pub struct HookTrial<'a> {
    git: Git,
    scratch: TempFolder,
    cancel: &'a CancellationToken,
}

impl Git {
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        Ok(self.root.join(self.text(&["rev-parse", "--git-path", "hooks"])?))
    }

    pub fn has_hook(&self, name: &str) -> Result<bool> {
        Ok(is_executable(&self.hooks_dir()?.join(name)))
    }

    /// Whether a hook could refuse a commit.
    pub fn has_commit_hooks(&self) -> Result<bool> {
        let folder = self.hooks_dir()?;
        let names = ["pre-commit", "prepare-commit-msg", "commit-msg"];
        Ok(names.iter().any(|name| is_executable(&folder.join(name))))
    }
}

impl<'a> HookTrial<'a> {
    pub fn new(git: &Git, cancel: &'a CancellationToken) -> Result<Self> {
        let scratch = TempFolder::new("hooks")?;
        let trial = Self { git: git.at_top()?, scratch, cancel };
        if trial.git.commit_of("HEAD")?.is_some() {
            trial.git.output(trial.command(&["read-tree", "HEAD"]))?;
        }
        Ok(trial)
    }

    pub fn has_hook(&self, name: &str) -> Result<bool> {
        self.git.has_hook(name)
    }

    /// What the hooks say against `message`, if they refuse it.
    fn message_refusal(&self, message: &str) -> Result<Option<String>> {
        let file = self.write("message", message)?;
        let file = file.to_string_lossy();
        match self.refusal(self.hook("prepare-commit-msg", &[&file, "message"]))? {
            None => self.refusal(self.hook("commit-msg", &[&file])),
            refusal => Ok(refusal),
        }
    }

    /// What the pre-commit hook says, if it refuses a commit with nothing in it.
    fn empty_commit_refusal(&self) -> Result<Option<String>> {
        self.refusal(self.hook("pre-commit", &[]))
    }

    /// Whether the branch is the reason for `refusal`, which an empty commit got. It is if the
    /// hook passes on no branch at all, or if the little that it says is about branches.
    fn is_about_branch(&self, refusal: &str) -> Result<bool> {
        let (Head::Branch(_), Some(commit)) =
            (self.git.current_head()?, self.git.commit_of("HEAD")?)
        else {
            return Ok(false);
        };
        // The scratch folder stands in for the git folder of a detached worktree.
        let common_dir = self.git.root.join(self.git.text(&["rev-parse", "--git-common-dir"])?);
        self.write("HEAD", &format!("{commit}\n"))?;
        self.write("commondir", &format!("{}\n", common_dir.display()))?;
        let detached = self.hook("pre-commit", &[]).env("GIT_DIR", self.scratch.path());
        Ok(self.refusal(detached.env("GIT_WORK_TREE", &self.git.root))?.is_none()
            || refusal.lines().count() <= MAX_LINES_ABOUT_A_BRANCH
                && refusal.lines().any(complains_of_branch))
    }

    /// Fails if the hooks refuse `message`, as they would in every task's commit.
    pub fn check_message(&self, message: &str) -> Result<()> {
        let refusal = self.message_refusal(message)?;
        refusal.map_or(Ok(()), |output| Err(refused_message(message, &output)))
    }

    /// Fails if the pre-commit hook refuses the branch. Gives a warning if it has another reason
    /// to refuse a commit with nothing in it.
    pub fn check_pre_commit(&self) -> Result<Option<String>> {
        match self.empty_commit_refusal()? {
            Some(output) if self.is_about_branch(&output)? => {
                Err(refused_branch(&self.git.current_head()?, &output))
            }
            output => Ok(output.map(|output| {
                format!("pre-commit fails with nothing to commit: {}", one_line(&output, 300))
            })),
        }
    }

    fn hook(&self, name: &str, arguments: &[&str]) -> ProcessSpec {
        self.command(&[&["hook", "run", "--ignore-missing", name, "--"], arguments].concat())
    }

    fn command(&self, arguments: &[&str]) -> ProcessSpec {
        self.git.command(arguments).env("GIT_INDEX_FILE", self.scratch.path().join("index"))
    }

    fn refusal(&self, hook: ProcessSpec) -> Result<Option<String>> {
        let finished = self.git.try_run(hook.env("GIT_EDITOR", ":"), self.cancel)?;
        // Git before 2.36 cannot run a hook alone.
        let has_run = !finished.stderr.contains("'hook' is not a git command");
        Ok((has_run && !finished.ending.is_success()).then(|| hook_output(&finished)))
    }

    fn write(&self, name: impl AsRef<Path>, text: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        fs::write(&path, text).map_err(|cause| Error::io("write", &path, cause)).map(|()| path)
    }
}

fn is_executable(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|found| found.permissions().mode() & 0o111 != 0)
}

/// Hook managers list the checks that passed too, and some hooks print `git status`.
fn complains_of_branch(line: &str) -> bool {
    let line = line.to_lowercase();
    line.split(|c: char| !c.is_alphanumeric()).any(|word| word == "branch")
        && !line.ends_with("passed")
        && !["on branch ", "your branch is "].iter().any(|status| line.starts_with(status))
}

/// What a hook printed, for a person or an agent to read.
pub fn hook_output(finished: &Finished) -> String {
    match plain(&format!("{}\n{}", finished.stdout, finished.stderr)).trim() {
        "" => "The hook printed nothing.".to_owned(),
        output => output.to_owned(),
    }
}
