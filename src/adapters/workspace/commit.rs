//! One commit of the given paths, and never a second one for the same key.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::git::{Repository, failed, not_started, records};
use super::index::PrivateIndex;
use super::names::{inside, native};
use crate::adapters::files::boundary;
use crate::adapters::process::{Ending, Finished, ProcessSpec, ignore_lines};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::text::{head_and_tail, one_line, plain};

const TRAILER: &str = "Specorch-Key:";
/// Hooks may run a whole suite.
const DEADLINE: Duration = Duration::from_secs(10 * 60);
/// Well within what one argument may hold.
const MAX_MESSAGE_BYTES: usize = 32 << 10;
/// How far back a repeat looks, past the commits that a person made since the crash.
const SEARCHED_COMMITS: &str = "--max-count=1000";
const MAX_INDEX_TRIES: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    /// The same for a repeat of this commit, and for no other commit of any run.
    pub key: String,
    pub message: String,
    /// Files. Missing, ignored and unchanged ones are passed over, as are those of a nested
    /// repository.
    pub paths: Vec<PathBuf>,
    pub repeat: Repeat,
}

/// Whether the commit may have been made already, just before a crash or a stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    No,
    Possible,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Committed {
    /// The commit's hash.
    Made(String),
    Nothing,
    /// What the hook that refused printed.
    Refused(String),
}

impl Repository {
    pub fn commit(&mut self, commit: &Commit, cancel: &CancellationToken) -> Result<Committed> {
        let trailer = format!("{TRAILER} {}", one_line(&commit.key, usize::MAX));
        let paths = commit.paths.iter().filter_map(|path| inside(&self.git.root, &native(path)));
        let mut paths: Vec<PathBuf> = paths.filter(|path| !self.is_nested(path)).collect();
        self.refresh()?;
        if commit.repeat == Repeat::Possible
            && let Some(hash) = self.find(&trailer)?
        {
            return self.catch_up_index(&paths).map(|()| Committed::Made(hash));
        }

        boundary("commit:before");
        let index = PrivateIndex::new(self)?;
        if !self.stage(&index, &mut paths)? {
            return Ok(Committed::Nothing);
        }
        let message = message(&commit.message, &trailer);
        let finished = self.run_commit(&index, &message, &paths, cancel)?;
        boundary("commit:made");
        let hash = match finished.ending {
            Ending::Exited(0) => self.head()?,
            // A hook that runs after the commit can still hang or be stopped.
            _ if self.head()? != self.listing.head => self.find(&trailer)?,
            _ => None,
        };
        let Some(hash) = hash else { return self.explain(&finished, &index, &paths) };
        if !(index.publish()? && finished.ending.is_success()) {
            self.catch_up_index(&paths)?;
        }
        boundary("commit:after");
        self.note_commit(&hash, &paths);
        Ok(Committed::Made(hash))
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
        // `commit --only` takes deletions from the working tree by itself.
        let present: Vec<PathBuf> =
            paths.iter().filter(|path| self.is_file(path)).cloned().collect();
        if !present.is_empty() {
            self.git.output(self.on_paths(&["add", "--all", "--force"], index, &present))?;
        }
        Ok(!paths.is_empty())
    }

    fn run_commit(
        &self,
        index: &PrivateIndex,
        message: &str,
        paths: &[PathBuf],
        cancel: &CancellationToken,
    ) -> Result<Finished> {
        // Git would start its maintenance in the background, where the guardian kills it midway.
        let settings = ["-c", "maintenance.auto=false", "-c", "gc.auto=0"];
        let command = ["commit", "--only", "--quiet", "--cleanup=whitespace", "--message", message];
        let mut spec = self.on_paths(&[&settings[..], &command].concat(), index, paths);
        spec.deadline = DEADLINE;
        let finished =
            self.git.runtime.block_on(self.git.launcher.run(spec, cancel, &mut ignore_lines));
        finished.map_err(not_started)
    }

    /// Git exits with 1 both when a hook refuses and when there is nothing to commit.
    fn explain(
        &self,
        finished: &Finished,
        index: &PrivateIndex,
        paths: &[PathBuf],
    ) -> Result<Committed> {
        match finished.ending {
            Ending::Exited(1) if !self.differ_from_head(index, paths)? => Ok(Committed::Nothing),
            Ending::Exited(1) => {
                let output = plain(&format!("{}\n{}", finished.stdout, finished.stderr));
                Ok(Committed::Refused(match output.trim() {
                    "" => "A git hook refused the commit, and printed nothing.".to_owned(),
                    output => output.to_owned(),
                }))
            }
            Ending::Cancelled => {
                let hint = "Run the command again; the run resumes.";
                Err(Error::new(ErrorCode::Stopped, "the commit was stopped", hint))
            }
            Ending::TimedOut => Err(Error::new(
                ErrorCode::Git,
                format!("`git commit` took more than {}", humantime::format_duration(DEADLINE)),
                "Look for a hook or a signing prompt that waits for input, or pass `--no-commit`.",
            )),
            ending => self.check_identity().and(Err(failed("commit", ending, &finished.stderr))),
        }
    }

    fn differ_from_head(&self, index: &PrivateIndex, paths: &[PathBuf]) -> Result<bool> {
        let query = ["diff", "--cached", "--name-only", "-z", "--no-renames", "--relative"];
        let staged =
            self.git.output(self.git.command(&query).env("GIT_INDEX_FILE", index.path()))?;
        let staged: HashSet<&[u8]> = records(&staged).collect();
        Ok(paths
            .iter()
            .any(|path| !self.is_file(path) || staged.contains(path.as_os_str().as_bytes())))
    }

    /// Makes the index agree with the last commit on these paths, as the commit would have.
    fn catch_up_index(&self, paths: &[PathBuf]) -> Result<()> {
        for _ in 0..MAX_INDEX_TRIES {
            let index = PrivateIndex::new(self)?;
            if !paths.is_empty() {
                self.git.output(self.on_paths(&["reset", "--quiet"], &index, paths))?;
            }
            if index.publish()? {
                return Ok(());
            }
        }
        let hint = "Wait for the other git commands to finish, then run the command again.";
        Err(Error::new(ErrorCode::Git, "another program keeps changing git's index", hint))
    }

    fn find(&self, trailer: &str) -> Result<Option<String>> {
        if self.head()?.is_none() {
            return Ok(None);
        }
        let query = ["log", SEARCHED_COMMITS, "--no-show-signature", "-z", "--format=%H%n%B"];
        let log = self.git.output(self.git.command(&query))?;
        Ok(records(&log).map(String::from_utf8_lossy).find_map(|entry| {
            let (hash, message) = entry.split_once('\n')?;
            message.lines().any(|line| line == trailer).then(|| hash.to_owned())
        }))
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

    fn is_file(&self, path: &Path) -> bool {
        fs::symlink_metadata(self.git.root.join(path)).is_ok_and(|found| !found.is_dir())
    }

    fn is_nested(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().filter(|folder| *folder != Path::new(""));
        folders.any(|folder| self.git.root.join(folder).join(".git").exists())
    }
}

/// The message with the trailer last, and no other line that could pass for one.
fn message(text: &str, trailer: &str) -> String {
    let text = head_and_tail(&plain(text), MAX_MESSAGE_BYTES);
    let text = text.trim().replace(TRAILER, &TRAILER.replace('-', " "));
    format!("{text}\n\n{trailer}\n")
}
