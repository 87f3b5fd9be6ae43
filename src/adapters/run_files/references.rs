//! The file that holds the current job's reference.

use super::results;
use crate::adapters::blocking;
use crate::adapters::state_dir::{StateDir, Stored};
use crate::domain::error::Result;
use crate::domain::job::{Reference, ReferenceKey};

const REFERENCE_FILE: &str = "reference.json";

#[derive(Debug, Clone)]
pub struct References(StateDir);

impl References {
    pub fn new(state: StateDir) -> Self {
        Self(state)
    }

    /// The stored reference, whichever job it is for. A corrupt file is moved aside.
    pub async fn read(&self) -> Result<Stored<Reference>> {
        let state = self.0.clone();
        blocking(move || state.read_json(REFERENCE_FILE)).await
    }

    /// As [`Self::read`], but a corrupt file stays for its own job to find.
    pub async fn peek(&self) -> Result<Option<Reference>> {
        let state = self.0.clone();
        blocking(move || Ok(state.peek_json(REFERENCE_FILE)?.found())).await
    }

    pub async fn peek_for(&self, key: &ReferenceKey) -> Result<Option<Reference>> {
        Ok(self.peek().await?.filter(|reference| reference.key() == *key))
    }

    pub async fn write(&self, reference: Reference) -> Result<()> {
        let state = self.0.clone();
        blocking(move || state.write_json(REFERENCE_FILE, &reference)).await
    }

    /// The job has ended, so the results of its attempts go too.
    pub async fn remove(&self) -> Result<()> {
        let state = self.0.clone();
        blocking(move || {
            results::forget_attempt(state.layout()).and_then(|()| state.remove(REFERENCE_FILE))
        })
        .await
    }
}
