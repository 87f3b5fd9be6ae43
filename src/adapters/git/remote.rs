//! Reads and swaps refs on a remote. An error with the code `Timeout` means that it is unreachable.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Git, LONG_DEADLINE, MAX_LISTING_BYTES, failed, not_started};
use crate::adapters::process::{Ending, Guard, Output};
use crate::domain::branch::BranchName;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;
use crate::domain::outage::names_outage;
use crate::domain::text::{listed, one_line};

/// For an exchange that carries none of the project's files.
const SHORT_DEADLINE: Duration = Duration::from_secs(30);
/// A mistake in the address, unless the remote was there before.
const NO_REPOSITORY: [&str; 3] =
    ["does not appear to be a git repository", "repository not found", "' not found"];
/// What no waiting cures.
const WANTS_LOGIN: [&str; 6] = [
    "authentication failed",
    "could not read username",
    "could not read password",
    "permission denied",
    "host key verification failed",
    "returned error: 40",
];
/// The one such status that passes.
const REQUEST_TIMEOUT: &str = "returned error: 408";

#[derive(Clone)]
pub struct Remote {
    git: Git,
    /// Its name, URL or path.
    pub name: String,
    was_reached: Arc<AtomicBool>,
}

/// Refs that move together or not at all.
pub struct AtomicPush<'a> {
    /// It moves to `new` only if it is still at `old`.
    pub name: &'a str,
    pub old: Option<&'a CommitId>,
    pub new: &'a CommitId,
    /// It only moves forward.
    pub branch: Option<(&'a BranchName, &'a CommitId)>,
}

/// Whether git would take `remote` for a name, and not for a URL or a path.
pub fn is_remote_name(remote: &str) -> bool {
    !remote.contains(['/', ':'])
}

/// Whether git has `said` that the remote refuses its login.
pub fn wants_login(said: &str) -> bool {
    let said = said.to_lowercase();
    WANTS_LOGIN.iter().any(|words| said.contains(words)) && !said.contains(REQUEST_TIMEOUT)
}

impl Remote {
    pub fn new(git: &Git, name: &str) -> Result<Self> {
        let known = git.text(&["remote"])?;
        if is_remote_name(name) && !known.lines().any(|it| it == name) {
            let message = format!("the repository has no remote `{}`", one_line(name, 200));
            let hint = match listed(known.lines(), 10) {
                none if none.is_empty() => "Add one with `git remote add origin URL`.".to_owned(),
                names => format!("It has: {names}."),
            };
            return Err(Error::new(ErrorCode::InvalidRequest, message, hint));
        }
        Ok(Self { git: git.clone(), name: name.to_owned(), was_reached: Arc::default() })
    }

    /// Its refs that match `pattern`.
    pub fn refs(
        &self,
        pattern: &str,
        cancel: &CancellationToken,
    ) -> Result<BTreeMap<String, CommitId>> {
        let text = self.list(&[], pattern, cancel)?;
        let lines = text.lines().filter_map(|line| line.split_once('\t'));
        Ok(lines.map(|(commit, name)| (name.to_owned(), commit.into())).collect())
    }

    /// The branch that a clone of it starts on.
    pub fn default_branch(&self, cancel: &CancellationToken) -> Result<Option<BranchName>> {
        let text = self.list(&["--symref"], "HEAD", cancel)?;
        let mut targets = text.lines().filter_map(|line| line.strip_suffix("\tHEAD"));
        Ok(targets.find_map(|it| it.strip_prefix("ref: refs/heads/")).map(BranchName::from))
    }

    /// Copies each of its refs to a ref of ours.
    pub fn fetch(&self, refs: &[(String, String)], cancel: &CancellationToken) -> Result<()> {
        let refspecs: Vec<_> = refs.iter().map(|(from, to)| format!("+{from}:{to}")).collect();
        let refspecs: Vec<_> = refspecs.iter().map(String::as_str).collect();
        self.fetch_with(&[], &refspecs, cancel)
    }

    /// Fetches all the history that a shallow clone lacks. Git wants a `branch` to ask for.
    pub fn unshallow(&self, branch: &BranchName, cancel: &CancellationToken) -> Result<()> {
        self.fetch_with(&["--unshallow"], &[&branch.as_ref_name()], cancel)
    }

    /// Runs the pre-push hook as for a push of `commit`. It may take longer than a lease lasts, so
    /// [`Self::push`] does not run it.
    pub fn run_push_hook(
        &self,
        branch: &BranchName,
        commit: &CommitId,
        cancel: &CancellationToken,
    ) -> Result<()> {
        if !self.git.has_hook("pre-push")? {
            return Ok(());
        }
        let refspec = format!("+{commit}:{}", branch.as_ref_name());
        let push = ["push", "--quiet", "--dry-run", "--no-follow-tags", "--", &self.name, &refspec];
        let tried = self.git.run(self.git.command(&push).env("GIT_TERMINAL_PROMPT", "0"), cancel);
        // Git fails in the same way if it is the remote that is not there.
        tried.or_else(|refusal| self.refs(&branch.as_ref_name(), cancel).and(Err(refusal)))
    }

    /// The inner error is why nothing has moved, as far as we know.
    pub fn push(&self, push: &AtomicPush<'_>, cancel: &CancellationToken) -> Result<Result<()>> {
        let AtomicPush { name, old, new, branch } = push;
        let swap = format!("--force-with-lease={name}:{}", listed(old, 1));
        let mut options = vec!["push", "--quiet", "--atomic", "--no-verify", "--no-follow-tags"];
        options.push(&swap);
        options.push(branch.map_or(super::NO_RECURSION, |_| "--recurse-submodules=check"));
        let branch = branch.map(|(branch, commit)| format!("{commit}:{}", branch.as_ref_name()));
        let state = format!("{new}:{name}");
        let refspecs: Vec<_> = [state.as_str()].into_iter().chain(branch.as_deref()).collect();
        let deadline = if branch.is_some() { LONG_DEADLINE } else { SHORT_DEADLINE };
        let Output { ending, stderr, .. } = self.call(&options, &refspecs, deadline, cancel)?;
        let said = stderr.lines().filter(|line| !line.starts_with("hint:"));
        let error = failed("push", ending, &said.collect::<Vec<_>>().join("\n"));
        match ending {
            _ if ending.is_success() => Ok(Ok(())),
            Ending::Exited(_) if !names_outage(&stderr) => Ok(Err(error)),
            _ => Err(self.unreachable(&error)),
        }
    }

    fn list(&self, options: &[&str], pattern: &str, cancel: &CancellationToken) -> Result<String> {
        let list = [&["ls-remote"], options].concat();
        let output = self.call(&list, &[pattern], SHORT_DEADLINE, cancel)?;
        Ok(String::from_utf8_lossy(&self.reached("ls-remote", output)?).into_owned())
    }

    fn fetch_with(
        &self,
        options: &[&str],
        refspecs: &[&str],
        cancel: &CancellationToken,
    ) -> Result<()> {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"];
        let fetch = [&fetch[..], &[super::NO_RECURSION], options].concat();
        self.reached("fetch", self.call(&fetch, refspecs, LONG_DEADLINE, cancel)?).map(drop)
    }

    fn call(
        &self,
        options: &[&str],
        refs: &[&str],
        deadline: Duration,
        cancel: &CancellationToken,
    ) -> Result<Output> {
        let command = self.git.command(&[options, &["--", &self.name], refs].concat());
        let mut command = command.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        command.deadline = deadline;
        let output = self.git.launcher.output(command, MAX_LISTING_BYTES, Guard::GroupOnly, cancel);
        match self.git.runtime.block_on(output).map_err(not_started)? {
            Output { ending: Ending::Cancelled, .. } => Err(Error::cancelled()),
            output => Ok(output),
        }
    }

    fn reached(&self, action: &str, Output { ending, stdout, stderr }: Output) -> Result<Vec<u8>> {
        if ending.is_success() {
            self.was_reached.store(true, Ordering::Relaxed);
            return Ok(stdout);
        }
        let (error, said) = (failed(action, ending, &stderr), stderr.to_lowercase());
        let is_missing = NO_REPOSITORY.iter().any(|words| said.contains(words));
        Err(if wants_login(&said) {
            error
        } else if is_missing && !self.was_reached.load(Ordering::Relaxed) {
            let hint = "Give --sync the name of a remote, or the path or URL of a repository.";
            Error::new(ErrorCode::InvalidRequest, error.message, hint)
        } else {
            self.unreachable(&error)
        })
    }

    fn unreachable(&self, cause: &Error) -> Error {
        let name = self.git.launcher.redactor().redact(&self.name);
        let hint = "Nothing is lost. Run the command again once the remote answers.";
        Error::new(ErrorCode::Timeout, format!("{name} cannot be reached: {cause}"), hint)
    }
}
