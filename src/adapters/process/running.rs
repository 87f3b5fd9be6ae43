//! Supervises a started command until it ends.

use std::io;

use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::clock::sleep_while_awake;
use super::pipes::StopSignals;
use super::protocol::OrphanPolicy;
use super::spec::{Ending, ProcessSpec, StdioMode};
use super::tree::ProcessTree;
use super::{GRACE_PERIOD, INTERRUPT_PERIOD};

/// A started command, apart from its output.
pub struct RunningCommand {
    pub tree: ProcessTree,
    pub stdin: Option<Sender>,
    pub orphans: OrphanPolicy,
    pub skip_grace: CancellationToken,
}

impl RunningCommand {
    /// Writes the command's stdin and polls `reading` until the command exits or must be stopped,
    /// then until its processes are dead. `reading` must return soon after
    /// `signals.output_complete` is cancelled.
    pub async fn supervise(
        &mut self,
        spec: &ProcessSpec,
        cancel: &CancellationToken,
        signals: &StopSignals,
        reading: impl Future<Output = ()>,
    ) -> io::Result<Ending> {
        let feeding =
            signals.output_complete.run_until_cancelled(feed(self.stdin.take(), &spec.stdio));
        let waiting = async {
            let ending = self.wait_for_exit(spec, cancel, signals).await;
            signals.output_complete.cancel();
            ending
        };
        let (ending, (), _) = tokio::join!(waiting, reading, feeding);
        // The line at which the reader stops may be read before or after the command exits.
        ending.map(|ending| match (ending, signals.reason()) {
            (Ending::Exited(_) | Ending::Signalled(_), Some(Ending::StoppedByReader)) => {
                Ending::StoppedByReader
            }
            _ => ending,
        })
    }

    async fn wait_for_exit(
        &mut self,
        spec: &ProcessSpec,
        cancel: &CancellationToken,
        signals: &StopSignals,
    ) -> io::Result<Ending> {
        let ending = tokio::select! {
            biased;
            () = cancel.cancelled() => Ok(Ending::Cancelled),
            ending = self.tree.exited() => ending,
            reason = signals.stopped() => Ok(reason),
            () = spec.countdown.ran_out() => Ok(Ending::StoppedByReader),
            () = sleep_while_awake(spec.deadline) => Ok(Ending::TimedOut),
        };
        let patience = match ending {
            // Someone is waiting for this one to end.
            Ok(Ending::Cancelled) => Some(GRACE_PERIOD),
            Ok(Ending::TimedOut | Ending::IdleTimeout | Ending::StoppedByReader) => {
                Some(INTERRUPT_PERIOD)
            }
            Ok(Ending::Exited(_) | Ending::Signalled(_)) | Err(_) => None,
        };
        if let Some(patience) = patience.filter(|_| spec.is_interrupted_first) {
            let interrupted = async {
                self.tree.interrupt().await;
                self.tree.exited().await
            };
            self.skip_grace.run_until_cancelled(timeout(patience, interrupted)).await;
        }
        if self.orphans == OrphanPolicy::Keep && matches!(ending, Ok(Ending::Exited(0))) {
            self.tree.forget_group();
        } else {
            self.orphans = OrphanPolicy::Kill;
            self.tree.shut_down(&self.skip_grace).await;
        }
        ending
    }
}

/// Writes the command's stdin. Errors are ignored, since a command need not read its input.
async fn feed(stdin: Option<Sender>, stdio: &StdioMode) {
    if let (Some(mut stdin), StdioMode::Bytes(bytes)) = (stdin, stdio) {
        let _ = stdin.write_all(bytes).await;
    }
}
