//! Keeps the suites of different lanes from using the same port or database at once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use crate::adapters::checkout::Checkout;
use crate::adapters::suites::TestRunner;
use crate::domain::error::{Error, Result};
use crate::domain::lane::Lane;
use crate::domain::settings::SuiteSettings;

/// Clones share their turns.
#[derive(Clone)]
pub struct SuiteTurns {
    /// `None` if every suite may run in parallel.
    turn: Option<Arc<Mutex<()>>>,
    /// Whose services may be running: on each lane's ports or, under `None`, on those of all.
    holders: Arc<Mutex<HashMap<Option<Lane>, ServiceHolder>>>,
}

struct ServiceHolder {
    checkout: PathBuf,
    lane: Lane,
    suites: Arc<dyn TestRunner>,
}

/// The turn lasts until this is dropped.
pub type SuiteTurn = Option<OwnedMutexGuard<()>>;

impl SuiteTurns {
    pub fn new(suites: &[SuiteSettings]) -> Self {
        let is_parallel = !suites.is_empty() && suites.iter().all(|suite| suite.parallel);
        Self { turn: (!is_parallel).then(Arc::default), holders: Arc::default() }
    }

    /// Waits until `checkout` may run tests. Services that would be in its way, or would serve it
    /// another checkout's code, are stopped.
    pub async fn take(&self, checkout: &Checkout, cancel: &CancellationToken) -> Result<SuiteTurn> {
        let turn = match self.turn.clone() {
            Some(turn) => Some(
                cancel.run_until_cancelled(turn.lock_owned()).await.ok_or_else(Error::cancelled)?,
            ),
            None => None,
        };
        let (lane, path) = (checkout.lane, checkout.path());
        let ports = turn.is_none().then_some(lane);
        let mut holders = self.holders.lock().await;
        let is_in_the_way = |held: &Option<Lane>, it: &mut ServiceHolder| match it.checkout == path
        {
            true => it.lane != lane,
            false => *held == ports,
        };
        for (_, holder) in holders.extract_if(is_in_the_way).collect::<Vec<_>>() {
            holder.suites.suspend_services().await;
        }
        let suites = Arc::clone(&checkout.suites);
        holders.insert(ports, ServiceHolder { checkout: path.into(), lane, suites });
        Ok(turn)
    }
}
