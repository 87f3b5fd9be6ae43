//! Runs an actor's file work in order on a blocking thread, so that its handler never waits for
//! the disk.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use super::call::{Reply, answer};
use crate::domain::error::Result;

/// Well above the calls that a handle lets through at once.
const MAX_QUEUED: usize = 4_096;

type SerialOperation<T> = Box<dyn FnOnce(&mut T) + Send>;

/// Owns a `T`, and applies operations to it in the order in which they came.
pub struct Serial<T>(mpsc::Sender<SerialOperation<T>>);

impl<T: Send + 'static> Serial<T> {
    /// Give each incarnation of an actor the same `tracker`: `make` is called only once the last
    /// one's operations have ended.
    pub async fn start(tracker: &TaskTracker, make: impl FnOnce() -> T) -> Self {
        tracker.close();
        tracker.wait().await;
        let (sender, mut operations) = mpsc::channel::<SerialOperation<T>>(MAX_QUEUED);
        let value = Arc::new(Mutex::new(make()));
        tracker.spawn(async move {
            while let Some(operation) = operations.recv().await {
                let value = Arc::clone(&value);
                let apply =
                    move || operation(&mut value.lock().unwrap_or_else(PoisonError::into_inner));
                // A panic drops the reply port, which tells the caller.
                let _ = tokio::task::spawn_blocking(apply).await;
            }
        });
        Self(sender)
    }

    /// Returns at once. With the queue full, the operation is dropped along with its reply port.
    pub fn run(&self, operation: impl FnOnce(&mut T) + Send + 'static) {
        let _ = self.0.try_send(Box::new(operation));
    }

    pub fn answer<R: Send + 'static>(
        &self,
        reply: Reply<R>,
        operation: impl FnOnce(&mut T) -> Result<R> + Send + 'static,
    ) {
        self.run(|value| answer(reply, operation(value)));
    }
}
