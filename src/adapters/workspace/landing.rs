//! Commits a candidate, for as long as the working tree is still its tree.

use tokio_util::sync::CancellationToken;

use super::commit::CommitResult;
use super::store::SnapshotStore;
use crate::domain::branch::Head;
use crate::domain::error::Result;
use crate::domain::id::CommitId;
use crate::domain::job::LandingFailure;
use crate::domain::run::{Commit, ExpectedTree};

impl SnapshotStore {
    pub fn head(&self) -> Result<Option<CommitId>> {
        let head = self.repository.as_ref().map(|repository| repository.head()).transpose()?;
        Ok(head.flatten().map(|head| head.as_str().into()))
    }

    /// Why the working tree is not the expected one, if it is not.
    pub fn compare(&mut self, expected: &ExpectedTree) -> Result<Option<LandingFailure>> {
        if self.head()?.as_ref() != expected.head() || self.tree(expected.snapshot()).is_err() {
            return Ok(Some(LandingFailure::Stale(Vec::new())));
        }
        let paths = expected.stale_paths(self.changes(expected.snapshot())?);
        Ok((!paths.is_empty()).then_some(LandingFailure::Stale(paths)))
    }

    pub fn commit(&mut self, commit: &Commit, cancel: &CancellationToken) -> Result<CommitResult> {
        let mut result = self.try_commit(commit, cancel)?;
        if let Err(LandingFailure::HookRefused { changed, .. }) = &mut result {
            if let Some(LandingFailure::Stale(paths)) = self.compare_for(commit)? {
                *changed = paths;
            }
            if let Some(repository) = self.repository.as_ref().filter(|_| changed.is_empty()) {
                repository.check_refusal(commit, cancel)?;
            }
        }
        Ok(result)
    }

    fn try_commit(&mut self, commit: &Commit, cancel: &CancellationToken) -> Result<CommitResult> {
        let Some(repository) = &mut self.repository else { return Ok(Ok(None)) };
        let sorted = repository.sort_paths(commit.paths())?;
        if let Some(failure) = repository.commit_nested(commit, &sorted, cancel)? {
            return Ok(Err(failure));
        }
        let Some(staged) = repository.stage_commit(sorted.own)? else { return Ok(Ok(None)) };
        // What is staged can no longer change, so these checks cover the commit.
        self.recheck(&staged.paths);
        let stale = self.check_branch(commit.branch()).and_then(|()| self.compare_for(commit));
        let Some(repository) = &mut self.repository else { return Ok(Ok(None)) };
        if !matches!(stale, Ok(None)) {
            repository.unstage(&staged.paths);
            return stale.map(|stale| stale.map_or(Ok(None), Err));
        }
        repository.commit(commit, &staged, cancel)
    }

    /// Fails unless the checkout is on `expected`, if that is known.
    pub fn check_branch(&self, expected: Option<&Head>) -> Result<()> {
        match self.repository.as_ref().zip(expected) {
            Some((repository, expected)) => expected.check(&repository.branch()?),
            None => Ok(()),
        }
    }

    fn compare_for(&mut self, commit: &Commit) -> Result<Option<LandingFailure>> {
        commit.expected().map_or(Ok(None), |expected| self.compare(expected))
    }
}
