//! Takes a run's lease on its remote, keeps it renewed, and waits for a remote that is away.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::TaskMessage;
use super::executor::RunExecutor;
use super::manager::Manager;
use crate::actors::workers::Owner;
use crate::adapters::sync::{self, RemoteState, StateRef};
use crate::adapters::{blocking, run_files};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::{Run, SyncTarget};
use crate::domain::sync::{Holder, LeaseWatch};

const FIRST_DELAY: Duration = Duration::from_millis(250);
/// How often a lease is looked at, or its renewal tried, within its length.
const TRIES_PER_LEASE: u32 = 12;

/// The ref that was last used. Clones share it, so that pushes and renewals take turns.
pub type OpenStateRef = Arc<Mutex<Option<Arc<Leaseholder>>>>;

/// A ref on a remote, and who we are to it.
pub struct Leaseholder {
    pub state_ref: StateRef,
    pub us: Holder,
}

impl Leaseholder {
    /// Renews the lease, and records what `saved` has spent.
    pub fn renew(&self, state: &mut RemoteState, saved: Option<&Run>) -> Result<()> {
        state.record.renew(&self.us, Timestamp::now())?;
        let is_ours = state.record.writer.as_ref() == Some(&self.us.id);
        if let Some((run, saved)) = state.record.run.as_mut().zip(saved).filter(|_| is_ours) {
            run.catch_up_on_spending(saved);
        }
        Ok(())
    }
}

impl RunExecutor {
    pub(super) async fn leaseholder(&self, target: &SyncTarget) -> Result<Arc<Leaseholder>> {
        let mut open = self.state_ref.lock().await;
        if let Some(same) = open.as_ref().filter(|it| it.state_ref.target == *target) {
            return Ok(Arc::clone(same));
        }
        let (target, state) = (target.clone(), self.state.clone());
        let opened = self.with_git(move |git| {
            Ok(Leaseholder { state_ref: StateRef::new(git, target)?, us: sync::holder(&state)? })
        });
        Ok(Arc::clone(open.insert(opened.await?.into())))
    }

    /// Fails as soon as another holder is seen to be alive.
    pub(super) async fn take_lease(
        &self,
        holder: &Arc<Leaseholder>,
        cancel: &CancellationToken,
    ) -> Result<RemoteState> {
        let (clock, mut watch, mut is_told) = (Instant::now(), LeaseWatch::default(), false);
        let lapsed = loop {
            let began = clock.elapsed();
            let (state, waited) =
                self.insist(holder, cancel, |it, cancel| it.state_ref.read(cancel)).await?;
            let Some(lease) = state.record.lease_of_other(&holder.us) else { break None };
            // The holder could not reach the remote either.
            if !waited.is_zero() {
                watch = LeaseWatch::default();
            }
            let (name, length) = (lease.holder_name(), humantime::format_duration(lease.length()));
            if watch.observe(lease, began, clock.elapsed())? {
                self.reporter.notice(&format!("{name} has been silent for {length}; taking over"));
                break Some(lease.clone());
            } else if !std::mem::replace(&mut is_told, true) {
                self.reporter.notice(&format!(
                    "{name} has the lease; it lapses in {length} unless it is renewed"
                ));
            }
            pause(lease.length() / TRIES_PER_LEASE, cancel).await?;
        };
        let length = self.settings.sync.lease;
        let take = move |it: &Leaseholder, cancel: &CancellationToken| {
            it.state_ref.update(None, cancel, |state| {
                state.record.take(&it.us, lapsed.as_ref(), length, Timestamp::now())
            })
        };
        Ok(self.insist(holder, cancel, take).await?.0)
    }

    /// Repeats `exchange` while the remote is unreachable. Also gives how long that was.
    pub(super) async fn insist<T: Send + 'static>(
        &self,
        holder: &Arc<Leaseholder>,
        cancel: &CancellationToken,
        exchange: impl Fn(&Leaseholder, &CancellationToken) -> Result<T> + Send + Sync + 'static,
    ) -> Result<(T, Duration)> {
        let (settings, exchange, began) = (&self.settings.sync, Arc::new(exchange), Instant::now());
        let (mut waited, mut delay) = (Duration::ZERO, FIRST_DELAY);
        loop {
            let (exchange, holder, token) =
                (Arc::clone(&exchange), Arc::clone(holder), cancel.clone());
            match blocking(move || exchange(&holder, &token)).await {
                Err(error) if error.code == ErrorCode::Timeout && waited < settings.max_wait => {
                    if waited.is_zero() {
                        self.reporter.notice(&format!("Waiting, as {error}"));
                    }
                }
                outcome => return outcome.map(|value| (value, waited)),
            }
            // Once the remote is back, the lease must be renewed before anyone can take it.
            pause(delay.min(settings.lease / 4), cancel).await?;
            (waited, delay) = (began.elapsed(), delay.saturating_mul(2));
        }
    }

    /// Returns only once the lease is lost, or `cancel` is set.
    async fn keep_renewing(&self, target: &SyncTarget, cancel: &CancellationToken) -> Result<()> {
        let (holder, length) = (self.leaseholder(target).await?, self.settings.sync.lease);
        loop {
            // Each push is a renewal too.
            let left = (length / 3).saturating_sub(holder.state_ref.last_written().elapsed());
            if !left.is_zero() {
                pause(left, cancel).await?;
                continue;
            }
            let (it, state, token) = (Arc::clone(&holder), self.state.clone(), cancel.clone());
            let renewed = blocking(move || {
                let saved = run_files::peek(&state).ok().and_then(|queue| queue.run);
                it.state_ref.update(None, &token, |state| it.renew(state, saved.as_ref()))
            });
            match renewed.await {
                Ok(_) => {}
                Err(error) if error.code == ErrorCode::ProjectLocked => return Err(error),
                Err(error) => {
                    tracing::warn!(%error, "the lease was not renewed");
                    pause(length / TRIES_PER_LEASE, cancel).await?;
                }
            }
        }
    }
}

impl Manager {
    pub(super) fn renew_lease_while_held(&mut self) {
        let Some(target) = self.queue.run.as_ref().and_then(Run::lease_to_renew).cloned() else {
            return (self.renewing, self.lost_lease) = (None, None);
        };
        if self.renewing.is_some() {
            return;
        }
        let (executor, myself) = (self.arguments.executor.clone(), self.myself.clone());
        let cancel = CancellationToken::new();
        self.renewing = Some(cancel.clone().drop_guard());
        self.arguments.workers.spawn(Owner::TaskManager, async move {
            if let Err(error) = executor.keep_renewing(&target, &cancel).await
                && !cancel.is_cancelled()
            {
                let _ = myself.send_message(TaskMessage::LeaseLost(error));
            }
        });
    }
}

async fn pause(time: Duration, cancel: &CancellationToken) -> Result<()> {
    cancel.run_until_cancelled(tokio::time::sleep(time)).await.ok_or_else(Error::cancelled)
}
