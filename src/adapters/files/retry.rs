//! Tells the file errors that may pass from those that will not.

use std::io;
use std::path::Path;
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use rustix::io::Errno;

use crate::domain::error::{Error, Result};

const RETRIES: usize = 3;
const FIRST_DELAY: Duration = Duration::from_millis(10);

/// Does `operation`, and again up to three times with backoff while its error is transient.
/// `action` is the verb for the error's message.
pub fn retrying<T>(
    action: &str,
    path: &Path,
    operation: impl FnMut() -> io::Result<T>,
) -> Result<T> {
    let backoff = ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_times(RETRIES);
    let result = operation.retry(backoff).when(is_transient).call();
    result.map_err(|cause| Error::io(action, path, cause))
}

fn is_transient(error: &io::Error) -> bool {
    const TRANSIENT: [Errno; 9] = [
        Errno::INTR,
        Errno::AGAIN,
        Errno::BUSY,
        Errno::TXTBSY,
        Errno::TIMEDOUT,
        Errno::STALE,
        Errno::MFILE,
        Errno::NFILE,
        Errno::IO,
    ];
    Errno::from_io_error(error).is_some_and(|errno| TRANSIENT.contains(&errno))
}
