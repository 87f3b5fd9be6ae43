//! One commit of exactly the given files, and never a second one for the same key.
//!
//! The files are staged in the user's index before the commit is made, so that nothing after it
//! can fail and leave the index behind HEAD.

use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

use super::index::PrivateIndex;
use super::repository::Repository;
use super::tree_guard::TreeGuard;
use crate::adapters::files::boundary;
use crate::adapters::git::{HookTrial, KEY_TRAILER, LONG_DEADLINE, failed, hook_output, records};
use crate::adapters::process::{Ending, Finished, ProcessSpec};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::{Key, TreeId};
use crate::domain::job::LandingFailure;
use crate::domain::report::TRAILER_PREFIX;
use crate::domain::run::{Commit, Committed, refused_message};
use crate::domain::text::{head_and_tail, one_line, plain};

/// Shows after a crash whether a hook has amended the commit.
const TREE_TRAILER: &str = "Specorch-Tree:";
/// Without the trailers.
const MAX_MESSAGE_BYTES: usize = 32 << 10;
/// How far back a repeat looks, past the commits that a person made since the crash.
const SEARCHED_COMMITS: &str = "--max-count=1000";
const MAX_INDEX_TRIES: usize = 3;

/// The commit, or `None` if there was nothing to commit; or else why none was made.
pub type CommitResult = Result<Option<Committed>, LandingFailure>;

/// Files that are staged for a commit, and the tree that it must have.
pub struct StagedCommit {
    pub paths: Vec<PathBuf>,
    guard: TreeGuard,
}

impl Repository {
    /// Stages `paths` as they are now; `None` if none has changed.
    pub fn stage_commit(&mut self, paths: Vec<PathBuf>) -> Result<Option<StagedCommit>> {
        self.refresh()?;
        self.check_no_merge()?;
        boundary("commit:before");
        let paths = self.committable(paths)?;
        if paths.is_empty() {
            return Ok(None);
        }
        let guard = TreeGuard::new(self, &paths)?;
        let is_unchanged = match &self.listing.tree {
            Some(tree) => tree == guard.tree(),
            None => self.listing.head.as_deref().is_some_and(|head| guard.is_tree_of(self, head)),
        };
        if is_unchanged {
            self.unstage(&paths);
            return Ok(None);
        }
        let tree = guard.tree().to_string();
        for _ in 0..MAX_INDEX_TRIES {
            // `git add` skips a file that is marked as unchanged or lies outside a sparse checkout.
            let index = PrivateIndex::new(self)?;
            self.git.output(self.on_paths(&["reset", "--quiet", &tree], &index, &paths))?;
            if index.publish()? {
                boundary("commit:staged");
                return Ok(Some(StagedCommit { paths, guard }));
            }
        }
        Err(index_keeps_changing())
    }

    /// Commits what is staged. If no commit comes of it, the files are unstaged again.
    pub fn commit(
        &mut self,
        commit: &Commit,
        staged: &StagedCommit,
        cancel: &CancellationToken,
    ) -> Result<CommitResult> {
        let result = self.commit_staged(commit, staged, cancel);
        match &result {
            Ok(Ok(Some(made))) => self.note_commit(made, &staged.paths),
            _ => self.unstage(&staged.paths),
        }
        result
    }

    fn commit_staged(
        &self,
        commit: &Commit,
        staged: &StagedCommit,
        cancel: &CancellationToken,
    ) -> Result<CommitResult> {
        let (index, parent) = (PrivateIndex::new(self)?, self.listing.head.as_deref());
        // The commit is made from the guard's tree, and git does not read the files again.
        let tree = staged.guard.tree().to_string();
        let read_tree = self.git.command(&["read-tree", "--reset", &tree]);
        self.git.output(read_tree.env("GIT_INDEX_FILE", index.path()))?;
        let finished = self.run_commit(commit, &index, staged, cancel);
        boundary("commit:made");
        // A hook that runs after the commit can still hang or be stopped, or make commits itself.
        let mut new = self.log(parent)?;
        let ours =
            new.iter().position(|(_, message)| has_line(message, &key_trailer(commit.key())));
        let has_succeeded = finished.as_ref().is_ok_and(|it| it.ending.is_success());
        let oldest = new.len().checked_sub(1).filter(|_| has_succeeded);
        let Some((made, _)) = ours.or(oldest).map(|place| new.swap_remove(place)) else {
            return self.explain(&finished?, commit, staged);
        };
        if made.tree != *staged.guard.tree() {
            let changed = staged.guard.paths_changed_in(self, &made.tree)?;
            // With other commits on top, it stays, and the task is committed again after them.
            if new.is_empty() {
                self.move_head_back(&made.commit.to_string(), parent)?;
            }
            return Ok(Err(LandingFailure::HookChanged(changed)));
        }
        boundary("commit:after");
        Ok(Ok(Some(made)))
    }

    /// The commit with this key, if it was made just before a crash and has not been amended.
    pub fn find_commit(&self, key: &Key) -> Result<Option<Committed>> {
        let key = key_trailer(key);
        let found = self.log(None)?.into_iter().find(|(_, message)| has_line(message, &key));
        // Format version 1 named no tree.
        let is_intact = |(made, message): &(Committed, String)| {
            !message.contains(TREE_TRAILER) || has_line(message, &tree_trailer(&made.tree))
        };
        Ok(found.filter(is_intact).map(|(made, _)| made))
    }

    /// Makes the index agree with HEAD on `paths`. Failing that is no reason to stop:
    /// the files are then staged, and the next try stages them again.
    pub fn unstage(&self, paths: &[PathBuf]) {
        let reset = || {
            for _ in (0..MAX_INDEX_TRIES).filter(|_| !paths.is_empty()) {
                let index = PrivateIndex::new(self)?;
                self.git.output(self.on_paths(&["reset", "--quiet"], &index, paths))?;
                if index.publish()? {
                    break;
                }
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = reset() {
            tracing::warn!(%error, "the task's files stay staged");
        }
    }

    /// A commit now would conclude the user's merge or cherry-pick.
    fn check_no_merge(&self) -> Result<()> {
        let operations = [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick")];
        let found = operations.into_iter().find(|(file, _)| self.git_dir.join(file).exists());
        found.map_or(Ok(()), |(_, operation)| {
            let message = format!("cannot commit during a {operation}");
            Err(Error::new(
                ErrorCode::Git,
                message,
                "Finish or abort it, then run the command again.",
            ))
        })
    }

    fn run_commit(
        &self,
        commit: &Commit,
        index: &PrivateIndex,
        staged: &StagedCommit,
        cancel: &CancellationToken,
    ) -> Result<Finished> {
        let message = message(commit, staged.guard.tree());
        // Git would start its maintenance in the background, where the guardian kills it midway.
        let mut arguments = vec!["-c", "maintenance.auto=false", "-c", "gc.auto=0"];
        arguments.extend(["commit", "--quiet", "--cleanup=whitespace", "--file=-"]);
        arguments.extend_from_slice(TreeGuard::arguments(commit));
        let spec = self.git.command(&arguments).env("GIT_INDEX_FILE", index.path()).stdin(message);
        self.git.try_run(staged.guard.install(spec, commit), cancel)
    }

    /// Git exits with 1 when a hook refuses, and when the guard does.
    fn explain(
        &self,
        finished: &Finished,
        commit: &Commit,
        staged: &StagedCommit,
    ) -> Result<CommitResult> {
        match finished.ending {
            Ending::Exited(1) => match staged.guard.paths_changed_by_hook(self) {
                Some(changed) => Ok(Err(LandingFailure::HookChanged(changed))),
                None if staged.guard.has_run() => {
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

    /// The commits after `since`, newest first, each with its message.
    fn log(&self, since: Option<&str>) -> Result<Vec<(Committed, String)>> {
        let Some(head) = self.head()?.filter(|head| Some(head.as_str()) != since) else {
            return Ok(Vec::new());
        };
        let range = since.map_or(head.clone(), |since| format!("{since}..{head}"));
        let format = "--format=%H %T%n%B";
        let query = ["log", SEARCHED_COMMITS, "--no-show-signature", "-z", format, &range, "--"];
        let log = self.git.output(self.git.command(&query))?;
        let parse = |entry: &str| {
            let (ids, message) = entry.split_once('\n')?;
            let (commit, tree) = ids.split_once(' ')?;
            Some((Committed { commit: commit.into(), tree: tree.into() }, message.to_owned()))
        };
        Ok(records(&log).filter_map(|entry| parse(&String::from_utf8_lossy(entry))).collect())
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

    /// Keeps the listing current, so that the next task need not ask git for it.
    fn note_commit(&mut self, made: &Committed, paths: &[PathBuf]) {
        for path in paths {
            if self.is_file(path) || self.is_repository(path) {
                self.listing.paths.insert(path);
            } else {
                self.listing.paths.remove(path);
            }
        }
        self.listing.head = Some(made.commit.to_string());
        self.listing.tree = Some(made.tree.clone());
    }

    fn on_paths(&self, arguments: &[&str], index: &PrivateIndex, paths: &[PathBuf]) -> ProcessSpec {
        self.git.on_paths(arguments, paths).env("GIT_INDEX_FILE", index.path())
    }
}

fn index_keeps_changing() -> Error {
    let hint = "Wait for the other git commands to finish, then run the command again.";
    Error::new(ErrorCode::Git, "another program keeps changing git's index", hint)
}

pub fn key_trailer(key: &Key) -> String {
    format!("{KEY_TRAILER} {}", one_line(key.as_str(), usize::MAX))
}

fn tree_trailer(tree: &TreeId) -> String {
    format!("{TREE_TRAILER} {tree}")
}

fn has_line(message: &str, wanted: &str) -> bool {
    message.lines().any(|line| line == wanted)
}

/// The message with the trailers last, and no other line that could pass for one.
fn message(commit: &Commit, tree: &TreeId) -> String {
    let text = head_and_tail(&plain(commit.message()), MAX_MESSAGE_BYTES);
    let text = text.replace(TRAILER_PREFIX, &TRAILER_PREFIX.replace('-', " "));
    let (tree, key) = (tree_trailer(tree), key_trailer(commit.key()));
    format!("{}\n\n{}{tree}\n{key}\n", text.trim(), commit.trailers())
}
