//! Commits a candidate, for as long as the working tree is still its tree.

use tokio_util::sync::CancellationToken;

use super::commit::CommitResult;
use super::store::SnapshotStore;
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
        let staged = self.repository.as_mut().map(|repository| repository.stage_commit(commit));
        let Some(staged) = staged.transpose()?.flatten() else { return Ok(Ok(None)) };
        // What is staged can no longer change, so this comparison covers the commit.
        let stale = self.compare_for(commit);
        let Some(repository) = &mut self.repository else { return Ok(Ok(None)) };
        if !matches!(stale, Ok(None)) {
            repository.unstage(commit);
            return stale.map(|stale| stale.map_or(Ok(None), Err));
        }
        let mut result = repository.commit(commit, &staged, cancel)?;
        if let Err(LandingFailure::HookRefused { changed, .. }) = &mut result
            && let Some(LandingFailure::Stale(paths)) = self.compare_for(commit)?
        {
            *changed = paths;
        }
        Ok(result)
    }

    fn compare_for(&mut self, commit: &Commit) -> Result<Option<LandingFailure>> {
        commit.expected().map_or(Ok(None), |expected| self.compare(expected))
    }
}
