//! Commits with `git commit`, so that hooks run and the commit is signed, and checks the result.

use tokio_util::sync::CancellationToken;

use super::commit::{CommitResult, has_line, message};
use super::index::PrivateIndex;
use super::repository::Repository;
use super::tree_guard::TreeGuard;
use crate::adapters::files::boundary;
use crate::adapters::git::{HookTrial, LONG_DEADLINE, failed, hook_output, key_trailer};
use crate::adapters::process::{Ending, Finished};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::TreeId;
use crate::domain::job::LandingFailure;
use crate::domain::run::{Commit, refused_message};

impl Repository {
    pub(super) fn commit_with_hooks(
        &self,
        commit: &Commit,
        tree: &TreeId,
        cancel: &CancellationToken,
    ) -> Result<CommitResult> {
        let (index, parent) = (PrivateIndex::new(self)?, self.listing.head.as_deref());
        let guard = TreeGuard::new(tree)?;
        // The commit is made from the staged tree, and git does not read the files again.
        let read_tree = self.git.command(&["read-tree", "--reset", &tree.to_string()]);
        self.git.output(read_tree.env("GIT_INDEX_FILE", index.path()))?;
        let finished = self.run_commit(commit, &index, &guard, cancel);
        boundary("commit:made");
        // A hook that runs after the commit can still hang or be stopped, or make commits itself.
        let mut new = self.log(parent)?;
        let ours =
            new.iter().position(|(_, message)| has_line(message, &key_trailer(commit.key())));
        let has_succeeded = finished.as_ref().is_ok_and(|it| it.ending.is_success());
        let oldest = new.len().checked_sub(1).filter(|_| has_succeeded);
        let Some((made, _)) = ours.or(oldest).map(|place| new.swap_remove(place)) else {
            return self.explain(&finished?, commit, &guard);
        };
        if made.tree != *tree {
            let changed = self.paths_between(tree, &made.tree)?;
            // With other commits on top, it stays, and the task is committed again after them.
            if new.is_empty() {
                self.move_head_back(&made.commit.to_string(), parent)?;
            }
            return Ok(Err(LandingFailure::HookChanged(changed)));
        }
        boundary("commit:after");
        Ok(Ok(Some(made)))
    }

    fn run_commit(
        &self,
        commit: &Commit,
        index: &PrivateIndex,
        guard: &TreeGuard,
        cancel: &CancellationToken,
    ) -> Result<Finished> {
        let message = message(commit, guard.tree());
        // Git would start its maintenance in the background, where the guardian kills it midway.
        let settings = ["maintenance.auto=false", "gc.auto=0"];
        let mut arguments = vec!["commit", "--quiet", "--cleanup=whitespace", "--file=-"];
        arguments.extend_from_slice(TreeGuard::arguments(commit));
        let spec = self.git.command_with(&settings, &arguments);
        let spec = spec.env("GIT_INDEX_FILE", index.path()).stdin(message);
        self.git.try_run(guard.install(spec, commit), cancel)
    }

    /// Git exits with 1 when a hook refuses, and when the guard does.
    fn explain(
        &self,
        finished: &Finished,
        commit: &Commit,
        guard: &TreeGuard,
    ) -> Result<CommitResult> {
        match finished.ending {
            Ending::Exited(1) => match guard.paths_changed_by_hook(self) {
                Some(changed) => Ok(Err(LandingFailure::HookChanged(changed))),
                None if guard.has_run() => {
                    Err(refused_message(commit.message(), &hook_output(finished)))
                }
                None => {
                    let output = hook_output(finished);
                    Ok(Err(LandingFailure::HookRefused { output, changed: Vec::new() }))
                }
            },
            Ending::TimedOut => Err(Error::new(
                ErrorCode::Git,
                format!(
                    "`git commit` took more than {}",
                    humantime::format_duration(LONG_DEADLINE)
                ),
                "Look for a hook or a signing prompt that waits for input, or pass `--no-commit`.",
            )),
            ending => self.check_identity().and(Err(failed("commit", ending, &finished.stderr))),
        }
    }

    /// Fails if a hook has refused `commit` for something that no change to its files would mend.
    pub fn check_refusal(&self, commit: &Commit, cancel: &CancellationToken) -> Result<()> {
        let trial = HookTrial::new(&self.git, cancel)?;
        trial.check_pre_commit()?;
        if trial.has_hook("pre-commit")? { Ok(()) } else { trial.check_message(commit.message()) }
    }

    /// Takes back a commit that a hook has amended. It stays in the reflog.
    fn move_head_back(&self, from: &str, parent: Option<&str>) -> Result<()> {
        let reason = "specorch: a hook changed the commit after the tests";
        let query = match parent {
            Some(parent) => ["update-ref", "-m", reason, "HEAD", parent, from],
            None => ["update-ref", "-m", reason, "-d", "HEAD", from],
        };
        self.git.output(self.git.command(&query)).map(drop)
    }
}
