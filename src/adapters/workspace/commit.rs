//! One commit of exactly the given files, and never a second one for the same key.
//!
//! The files are staged in the user's index before the commit is made, so that nothing after it
//! can fail and leave the index behind HEAD.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::git::{Repository, failed, not_started, records};
use super::index::PrivateIndex;
use super::names::{inside, native};
use super::tree_guard::TreeGuard;
use crate::adapters::files::boundary;
use crate::adapters::process::{Ending, Finished, ProcessSpec, ignore_lines};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::{Key, TreeId};
use crate::domain::job::LandingFailure;
use crate::domain::run::{Commit, Committed};
use crate::domain::text::{head_and_tail, one_line, plain};

const KEY_TRAILER: &str = "Specorch-Key:";
/// Shows after a crash whether a hook has amended the commit.
const TREE_TRAILER: &str = "Specorch-Tree:";
/// Hooks may run a whole suite.
const DEADLINE: Duration = Duration::from_secs(10 * 60);
/// Well within what one argument may hold.
const MAX_MESSAGE_BYTES: usize = 32 << 10;
/// How far back a repeat looks, past the commits that a person made since the crash.
const SEARCHED_COMMITS: &str = "--max-count=1000";
const MAX_INDEX_TRIES: usize = 3;

/// The commit, or `None` if there was nothing to commit; or else why none was made.
pub type CommitResult = Result<Option<Committed>, LandingFailure>;

/// Files that are staged for a commit, and the tree that it must have.
pub struct StagedCommit {
    paths: Vec<PathBuf>,
    guard: TreeGuard,
}

impl Repository {
    /// Stages the commit's files as they are now; `None` if none has changed.
    pub fn stage_commit(&mut self, commit: &Commit) -> Result<Option<StagedCommit>> {
        self.refresh()?;
        self.check_no_merge()?;
        boundary("commit:before");
        for _ in 0..MAX_INDEX_TRIES {
            let (index, mut paths) = (PrivateIndex::new(self)?, self.paths_of(commit));
            if !self.stage(&index, &mut paths)? {
                return Ok(None);
            }
            let guard = TreeGuard::new(self, &paths)?;
            // `git add` skips a file that is marked as unchanged, and a filter may not repeat itself.
            let reset = ["reset", "--quiet", &guard.tree().to_string()];
            self.git.output(self.on_paths(&reset, &index, &paths))?;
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
            Ok(Ok(Some(made))) => self.note_commit(&made.commit.to_string(), &staged.paths),
            _ => self.unstage(commit),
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
        let finished = self.run_commit(commit, &index, staged, cancel)?;
        boundary("commit:made");
        // A hook that runs after the commit can still hang or be stopped, or make commits itself.
        let mut new = self.log(parent)?;
        let ours =
            new.iter().position(|(_, message)| has_line(message, &key_trailer(commit.key())));
        let oldest = new.len().checked_sub(1).filter(|_| finished.ending.is_success());
        let Some((made, _)) = ours.or(oldest).map(|place| new.swap_remove(place)) else {
            return self.explain(&finished, staged);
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

    /// Makes the index agree with HEAD on the commit's paths. Failing that is no reason to stop:
    /// the files are then staged, and the next try stages them again.
    pub fn unstage(&self, commit: &Commit) {
        let paths = self.paths_of(commit);
        let reset = || {
            for _ in (0..MAX_INDEX_TRIES).filter(|_| !paths.is_empty()) {
                let index = PrivateIndex::new(self)?;
                self.git.output(self.on_paths(&["reset", "--quiet"], &index, &paths))?;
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

    fn paths_of(&self, commit: &Commit) -> Vec<PathBuf> {
        let paths = commit.paths().iter().filter_map(|path| inside(&self.git.root, &native(path)));
        paths.filter(|path| !self.is_nested(path)).collect()
    }

    /// Leaves in `paths` only what git can commit, stages that, and says whether there is any.
    fn stage(&self, index: &PrivateIndex, paths: &mut Vec<PathBuf>) -> Result<bool> {
        let add = |paths: &[PathBuf]| self.on_paths(&["add", "--all"], index, paths);
        // A file that became a folder goes when the folder's files come.
        let is_deleted =
            |path: &Path| self.listing.paths.contains(path) && !self.git.root.join(path).is_dir();
        paths.retain(|path| self.is_file(path) || is_deleted(path));
        // Most often all are plain changed files, and asking git first would cost a process.
        if !paths.is_empty()
            && paths.iter().all(|path| self.is_file(path))
            && self.git.output(add(paths)).is_ok()
        {
            return Ok(true);
        }
        let status = self.status("--untracked-files=all")?.into_iter();
        let changed: HashSet<_> =
            status.filter(|(code, _)| code != b"AD").map(|(_, p)| p).collect();
        paths.retain(|path| changed.contains(path));
        self.update_index(index.path(), paths)?;
        Ok(!paths.is_empty())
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
        arguments.extend(["commit", "--quiet", "--cleanup=whitespace", "--message", &message]);
        arguments.extend_from_slice(TreeGuard::arguments(commit));
        let spec = self.git.command(&arguments).env("GIT_INDEX_FILE", index.path());
        let mut spec = staged.guard.install(spec, commit);
        spec.deadline = DEADLINE;
        let finished =
            self.git.runtime.block_on(self.git.launcher.run(spec, cancel, &mut ignore_lines));
        finished.map_err(not_started)
    }

    /// Git exits with 1 when a hook refuses, when the guard does, and with nothing to commit.
    fn explain(&self, finished: &Finished, staged: &StagedCommit) -> Result<CommitResult> {
        match finished.ending {
            Ending::Exited(1) => {
                let head = self.listing.head.as_deref();
                if head.is_some_and(|head| staged.guard.is_tree_of(self, head)) {
                    return Ok(Ok(None));
                }
                if let Some(changed) = staged.guard.paths_changed_by_hook(self) {
                    return Ok(Err(LandingFailure::HookChanged(changed)));
                }
                let output =
                    match plain(&format!("{}\n{}", finished.stdout, finished.stderr)).trim() {
                        "" => "A git hook refused the commit, and printed nothing.".to_owned(),
                        output => output.to_owned(),
                    };
                Ok(Err(LandingFailure::HookRefused { output, changed: Vec::new() }))
            }
            Ending::Cancelled => Err(Error::cancelled()),
            Ending::TimedOut => Err(Error::new(
                ErrorCode::Git,
                format!("`git commit` took more than {}", humantime::format_duration(DEADLINE)),
                "Look for a hook or a signing prompt that waits for input, or pass `--no-commit`.",
            )),
            ending => self.check_identity().and(Err(failed("commit", ending, &finished.stderr))),
        }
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
    fn note_commit(&mut self, hash: &str, paths: &[PathBuf]) {
        for path in paths {
            if self.is_file(path) {
                self.listing.paths.insert(path);
            } else {
                self.listing.paths.remove(path);
            }
        }
        self.listing.head = Some(hash.to_owned());
    }

    /// `paths` must not be empty, which git would take to mean all.
    fn on_paths(&self, arguments: &[&str], index: &PrivateIndex, paths: &[PathBuf]) -> ProcessSpec {
        let literal = |path: &PathBuf| [b":(literal)", path.as_os_str().as_bytes(), b"\0"].concat();
        let from_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        let spec = self.git.command(&[arguments, &from_stdin].concat());
        spec.env("GIT_INDEX_FILE", index.path())
            .stdin(paths.iter().flat_map(literal).collect::<Vec<_>>())
    }

    /// To git, a file behind a symlinked folder does not exist.
    pub(super) fn is_file(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
        fs::symlink_metadata(self.git.root.join(path)).is_ok_and(|found| !found.is_dir())
            && !folders.any(|folder| self.git.root.join(folder).is_symlink())
    }

    fn is_nested(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().filter(|folder| *folder != Path::new(""));
        folders.any(|folder| self.git.root.join(folder).join(".git").exists())
    }
}

fn index_keeps_changing() -> Error {
    let hint = "Wait for the other git commands to finish, then run the command again.";
    Error::new(ErrorCode::Git, "another program keeps changing git's index", hint)
}

fn key_trailer(key: &Key) -> String {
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
    let defuse = |text: String, trailer: &str| text.replace(trailer, &trailer.replace('-', " "));
    let text = [KEY_TRAILER, TREE_TRAILER].into_iter().fold(text, defuse);
    format!("{}\n\n{}\n{}\n", text.trim(), tree_trailer(tree), key_trailer(commit.key()))
}
