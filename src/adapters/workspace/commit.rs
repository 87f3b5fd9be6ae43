//! One commit of exactly the given files, and never a second one for the same key.
//!
//! The files are staged in the user's index before the commit is made, so that nothing after it
//! can fail and leave the index behind HEAD.

use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

use super::index::PrivateIndex;
use super::repository::Repository;
use crate::adapters::files::boundary;
use crate::adapters::git::{key_trailer, records};
use crate::adapters::process::ProcessSpec;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::{Key, TreeId};
use crate::domain::job::LandingFailure;
use crate::domain::report::TRAILER_PREFIX;
use crate::domain::run::{Commit, Committed};
use crate::domain::text::{head_and_tail, plain};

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
    tree: TreeId,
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
        let tree = self.write_tree(&paths)?;
        let is_unchanged = match &self.listing.tree {
            Some(last) => *last == tree,
            None => self.listing.head.as_deref().is_some_and(|head| {
                self.paths_between(&tree, &head.into()).is_ok_and(|paths| paths.is_empty())
            }),
        };
        if is_unchanged {
            self.unstage(&paths);
            return Ok(None);
        }
        let reset = ["reset", "--quiet", &tree.to_string()];
        for _ in 0..MAX_INDEX_TRIES {
            // `git add` skips a file that is marked as unchanged or lies outside a sparse checkout.
            let index = PrivateIndex::new(self)?;
            self.git.output(self.on_paths(&reset, &index, &paths))?;
            if index.publish()? {
                boundary("commit:staged");
                return Ok(Some(StagedCommit { paths, tree }));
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
        if self.commit_may_run_programs()? {
            return self.commit_with_hooks(commit, &staged.tree, cancel);
        }
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let made = self.commit_directly(&message(commit, &staged.tree), &staged.tree)?;
        boundary("commit:made");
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

    /// The commits after `since`, newest first, each with its message.
    pub(super) fn log(&self, since: Option<&str>) -> Result<Vec<(Committed, String)>> {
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

fn tree_trailer(tree: &TreeId) -> String {
    format!("{TREE_TRAILER} {tree}")
}

pub fn has_line(message: &str, wanted: &str) -> bool {
    message.lines().any(|line| line == wanted)
}

/// The message with the trailers last, and no other line that could pass for one.
pub fn message(commit: &Commit, tree: &TreeId) -> String {
    let text = head_and_tail(&plain(commit.message()), MAX_MESSAGE_BYTES);
    let text = text.replace(TRAILER_PREFIX, &TRAILER_PREFIX.replace('-', " "));
    let (tree, key) = (tree_trailer(tree), key_trailer(commit.key()));
    let whole = format!("{text}\n\n{}{tree}\n{key}", commit.trailers());
    // As `git commit` would leave it.
    let mut lines: Vec<&str> = whole.trim_start().lines().map(str::trim_ascii_end).collect();
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    lines.join("\n") + "\n"
}
