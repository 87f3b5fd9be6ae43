//! The file that holds a job's reference: one for the run's checkout, and one for each lane.

use super::results;
use crate::adapters::blocking;
use crate::adapters::checkout::Checkout;
use crate::adapters::state_dir::{StateDir, Stored};
use crate::domain::error::Result;
use crate::domain::job::{Reference, ReferenceKey};
use crate::domain::lane::Lane;

#[derive(Debug, Clone)]
pub struct References {
    state: StateDir,
    lane: Option<Lane>,
}

impl References {
    pub fn new(state: StateDir) -> Self {
        Self { state, lane: None }
    }

    pub fn in_checkout(&self, checkout: &Checkout) -> Self {
        Self { state: self.state.clone(), lane: checkout.as_lane() }
    }

    pub fn file_of(lane: Option<Lane>) -> String {
        lane.map_or_else(|| "reference.json".into(), |lane| format!("reference-{lane}.json"))
    }

    /// The stored reference, whichever job it is for. A corrupt file is moved aside.
    pub async fn read(&self) -> Result<Stored<Reference>> {
        let (state, file) = (self.state.clone(), Self::file_of(self.lane));
        blocking(move || state.read_json(&file)).await
    }

    /// As [`Self::read`], but a corrupt file stays for its own job to find.
    pub async fn peek(&self) -> Result<Option<Reference>> {
        let (state, file) = (self.state.clone(), Self::file_of(self.lane));
        blocking(move || Ok(state.peek_json(&file)?.found())).await
    }

    pub async fn peek_for(&self, key: &ReferenceKey) -> Result<Option<Reference>> {
        Ok(self.peek().await?.filter(|reference| reference.key() == *key))
    }

    pub async fn write(&self, reference: Reference) -> Result<()> {
        let (state, file) = (self.state.clone(), Self::file_of(self.lane));
        blocking(move || state.write_json(&file, &reference)).await
    }

    /// The job has ended, so the results of its attempts go too.
    pub async fn remove(&self) -> Result<()> {
        let (state, file) = (self.state.clone(), Self::file_of(self.lane));
        let has_results = self.lane.is_none();
        blocking(move || {
            if has_results {
                results::forget_attempt(state.layout())?;
            }
            state.remove(&file)
        })
        .await
    }
}
