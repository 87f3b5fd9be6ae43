//! The ref beside a branch, which changes only by compare-and-swap.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::adapters::files::boundary;
use crate::adapters::git::{AtomicPush, Git, Remote, wants_login};
use crate::domain::branch::BranchName;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;
use crate::domain::memory::fingerprint;
use crate::domain::report::EvidenceRecord;
use crate::domain::run::SyncTarget;
use crate::domain::sync::SyncRecord;

const PREFIX: &str = "refs/specorch/state/";
const RECORD_FILE: &str = "sync.json";
const EVIDENCE_FILE: &str = "evidence.jsonl";
const RESULTS_FILE: &str = "results.json";
const VERSION: u32 = 1;
/// A commit on top of the last is sent as a difference. After so many, the history starts again.
const MAX_HISTORY: u32 = 256;
/// How often a push is tried while the remote answers and does not take it.
const MAX_TRIES: usize = 5;

/// What the ref holds.
#[derive(Debug, Clone, Default)]
pub struct RemoteState {
    pub record: SyncRecord,
    /// One line of JSON for each record.
    pub evidence: String,
    /// The latest test results as JSON, or nothing.
    pub results: String,
    /// `None` if the remote has no such ref.
    commit: Option<CommitId>,
    history: u32,
}

#[derive(Serialize, Deserialize)]
struct RecordFile {
    version: u32,
    history: u32,
    #[serde(flatten)]
    record: SyncRecord,
}

pub struct StateRef {
    pub target: SyncTarget,
    /// Our project's folder, from the repository's root.
    pub project: String,
    pub(super) git: Git,
    pub(super) remote: Remote,
    /// What the remote had when it last answered; `None` after any doubt.
    seen: Mutex<Option<RemoteState>>,
    written: Mutex<Instant>,
}

impl RemoteState {
    pub(super) fn records(&self) -> impl Iterator<Item = EvidenceRecord> {
        self.evidence.lines().filter_map(|line| serde_json::from_str(line).ok())
    }
}

impl StateRef {
    pub fn new(git: &Git, target: SyncTarget) -> Result<Self> {
        git.check_branch_name(&target.branch)?;
        Ok(Self::on(git, Remote::new(git, &target.remote)?, target.branch, project_of(git)?))
    }

    fn on(git: &Git, remote: Remote, branch: BranchName, project: String) -> Self {
        let target = SyncTarget { remote: remote.name.clone(), branch };
        let (seen, written) = (Mutex::default(), Instant::now().into());
        Self { target, project, git: git.clone(), remote, seen, written }
    }

    /// Every one that `remote` has.
    pub fn all(
        git: &Git,
        remote: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<(Self, RemoteState)>> {
        let (remote, project) = (Remote::new(git, remote)?, project_of(git)?);
        let names = remote.refs(&format!("{PREFIX}*"), cancel)?.into_keys();
        let branches = names.filter_map(|name| name.strip_prefix(PREFIX).map(BranchName::from));
        let all: Vec<_> =
            branches.map(|branch| Self::on(git, remote.clone(), branch, project.clone())).collect();
        let refs: Vec<_> = all.iter().map(|it| (it.name(), it.local_ref("state"))).collect();
        if !refs.is_empty() {
            remote.fetch(&refs, cancel)?;
        }
        all.into_iter().map(|it| it.load().map(|state| (it, state))).collect()
    }

    /// What the remote has now.
    pub fn read(&self, cancel: &CancellationToken) -> Result<RemoteState> {
        let mut seen = lock(&self.seen);
        let state = self.refresh(seen.take(), cancel)?;
        Ok(seen.insert(state).clone())
    }

    /// Applies `edit` to what the remote has, and moves the branch to `tip` in the same step. It is
    /// applied again after another's change, or after a push whose answer was lost.
    pub fn update(
        &self,
        tip: Option<&CommitId>,
        cancel: &CancellationToken,
        edit: impl Fn(&mut RemoteState) -> Result<()>,
    ) -> Result<RemoteState> {
        let (mut seen, mut tries) = (lock(&self.seen), 0);
        let mut old = seen.take().map_or_else(|| self.refresh(None, cancel), Ok)?;
        loop {
            let mut new = old.clone();
            edit(&mut new)?;
            let commit = self.commit(&mut new)?;
            let (name, branch) = (&self.name(), tip.map(|tip| (&self.target.branch, tip)));
            let push = AtomicPush { name, old: old.commit.as_ref(), new: &commit, branch };
            boundary("sync:before");
            tries += 1;
            match self.remote.push(&push, cancel)? {
                Ok(()) => {
                    boundary("sync:after");
                    *lock(&self.written) = Instant::now();
                    return Ok(seen.insert(new).clone());
                }
                Err(refusal) if tries == MAX_TRIES => return Err(explained(refusal)),
                Err(_) => old = self.refresh(Some(old), cancel)?,
            }
        }
    }

    /// When this process last changed it.
    pub fn last_written(&self) -> Instant {
        *lock(&self.written)
    }

    /// Where the remote has the branch, if it has it.
    pub fn fetch_branch(&self, cancel: &CancellationToken) -> Result<Option<CommitId>> {
        let (name, local) = (self.target.branch.as_ref_name(), self.local_ref("branch"));
        if !self.remote.refs(&name, cancel)?.contains_key(&name) {
            return Ok(None);
        }
        self.remote.fetch(&[(name, local.clone())], cancel)?;
        self.git.commit_of(&local)
    }

    /// Gives the clone what it needs to see whether the branch at `tip` was merged: the `base`, by
    /// default the remote's main branch, and their common history. CI's clones may have neither.
    pub fn fetch_base(
        &self,
        base: Option<&BranchName>,
        tip: &CommitId,
        cancel: &CancellationToken,
    ) -> Result<Option<BranchName>> {
        let base =
            base.map_or_else(|| self.remote.default_branch(cancel), |it| Ok(Some(it.clone())))?;
        let Some(base) = base.filter(|it| *it != self.target.branch) else { return Ok(None) };
        let name = base.as_ref_name();
        if !self.git.has_branch(&base)? {
            if !self.remote.refs(&name, cancel)?.contains_key(&name) {
                return Ok(Some(base));
            }
            self.remote.fetch(&[(name.clone(), name.clone())], cancel)?;
        }
        if self.git.text(&["rev-parse", "--is-shallow-repository"])? == "true"
            && self.git.query(&["merge-base", &name, &tip.to_string()])?.is_none()
        {
            self.remote.unshallow(&self.target.branch, cancel)?;
        }
        Ok(Some(base))
    }

    pub fn name(&self) -> String {
        format!("{PREFIX}{}", self.target.branch)
    }

    /// Branches `a` and `a/b` may follow each other, and could not both name a ref here.
    fn local_ref(&self, purpose: &str) -> String {
        let SyncTarget { remote, branch } = &self.target;
        format!("refs/specorch/sync/{}/{purpose}", fingerprint(&format!("{remote} {branch}")))
    }

    fn refresh(
        &self,
        known: Option<RemoteState>,
        cancel: &CancellationToken,
    ) -> Result<RemoteState> {
        let name = self.name();
        match (self.remote.refs(&name, cancel)?.remove(&name), known) {
            (None, _) => Ok(RemoteState::default()),
            (commit, Some(known)) if commit == known.commit => Ok(known),
            _ => self
                .remote
                .fetch(&[(name, self.local_ref("state"))], cancel)
                .and_then(|()| self.load()),
        }
    }

    fn load(&self) -> Result<RemoteState> {
        let commit = self.git.commit_of(&self.local_ref("state"))?;
        let commit = commit.ok_or_else(|| self.unreadable("it is no commit"))?;
        let text = |file: &str| {
            let bytes = self.git.output(self.git.command(&[
                "cat-file",
                "blob",
                &format!("{commit}:{file}"),
            ]));
            String::from_utf8(bytes.map_err(|_| self.unreadable(&format!("it lacks {file}")))?)
                .map_err(|cause| self.unreadable(&cause.to_string()))
        };
        let json: serde_json::Value = serde_json::from_str(&text(RECORD_FILE)?).unwrap_or_default();
        if json["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            let message = format!("{} was written by a newer release", self.name());
            return Err(Error::new(ErrorCode::NewerFormat, message, "Upgrade specorch."));
        }
        let RecordFile { history, mut record, .. } =
            RecordFile::deserialize(&json).map_err(|cause| self.unreadable(&cause.to_string()))?;
        let parents = self.git.text(&["rev-parse", &format!("{commit}^@")])?;
        record.work.retain(|_, work| parents.lines().any(|parent| parent == work.to_string()));
        let (evidence, results) = (text(EVIDENCE_FILE)?, text(RESULTS_FILE)?);
        Ok(RemoteState { record, evidence, results, commit: Some(commit), history })
    }

    /// Work that was set aside travels as the commit's further parents.
    fn commit(&self, state: &mut RemoteState) -> Result<CommitId> {
        let previous = state.commit.take().filter(|_| state.history < MAX_HISTORY);
        state.history = previous.as_ref().map_or(0, |_| state.history + 1);
        let file =
            RecordFile { version: VERSION, history: state.history, record: state.record.clone() };
        let record = serde_json::to_string(&file)
            .map_err(|cause| Error::unexpected("encode the run", cause))?;
        let files = [
            (RECORD_FILE, &*record),
            (EVIDENCE_FILE, &state.evidence),
            (RESULTS_FILE, &state.results),
        ];
        let parents: Vec<_> = previous.iter().chain(state.record.work.values()).collect();
        let message = format!("The state of {}", self.target.branch);
        let commit =
            self.git.commit_texts(&self.local_ref("pushed"), &message, &parents, &files)?;
        Ok(state.commit.insert(commit).clone())
    }

    fn unreadable(&self, cause: &str) -> Error {
        let name = self.name();
        let hint =
            format!("`git push REMOTE :{name}` deletes it; a run then starts from the branch.");
        Error::new(ErrorCode::Git, format!("the remote's {name} cannot be read: {cause}"), hint)
    }
}

fn project_of(git: &Git) -> Result<String> {
    git.text(&["rev-parse", "--show-prefix"])
}

fn explained(refusal: Error) -> Error {
    let says = |words: &str| refusal.message.contains(words);
    let hint = if says("(fetch first)") || says("(non-fast-forward)") {
        "Someone else has pushed to the branch. Run again to carry on from their commits."
    } else if says("hook declined") {
        "A rule on the remote forbids the push. Run again once the rule or the commit is changed."
    } else if says("not be found on any remote") {
        "In that submodule, `git push origin HEAD:refs/heads/NAME`; then run again. If it is \
         shallow, `git remote set-branches origin '*'` must come first."
    } else if wants_login(&refusal.message) {
        "Give git a login that may push to the remote, then run again."
    } else {
        "The remote must take atomic pushes to the branch and to refs/specorch/*. Run again once it does."
    };
    Error { hint: hint.to_owned(), ..refusal }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refused_login_asks_for_another() {
        let asks =
            |said: &str| explained(Error::new(ErrorCode::Git, said, "")).hint.contains("login");
        assert!(asks("fatal: Authentication failed for 'https://a.test/a.git/'"));
        assert!(asks("The requested URL returned error: 403"));
        assert!(!asks("The requested URL returned error: 408"));
    }
}
