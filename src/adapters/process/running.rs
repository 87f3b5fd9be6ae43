//! Sees a started command through to its end.

use std::io;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::lifeline::Leftovers;
use super::outlets::Signals;
use super::spec::{Ending, ProcessSpec, Wiring};
use super::tree::Tree;

/// A started command, apart from its output.
pub struct Running {
    pub tree: Tree,
    pub stdin: Option<Sender>,
    pub leftovers: Leftovers,
    pub hurry: CancellationToken,
}

impl Running {
    /// Feeds the command and drives `reading` until the command exits or has to be ended, and
    /// then until its processes are dead. `reading` must return soon after `signals.over`.
    pub async fn attend(
        &mut self,
        spec: &ProcessSpec,
        cancel: &CancellationToken,
        signals: &Signals,
        reading: impl Future<Output = ()>,
    ) -> io::Result<Ending> {
        let feeding = signals.over.run_until_cancelled(feed(self.stdin.take(), &spec.wiring));
        let living = async {
            let ending = self.live(spec.deadline, cancel, signals).await;
            signals.over.cancel();
            ending
        };
        let (ending, (), _) = tokio::join!(living, reading, feeding);
        // The line at which a reader gives up may be read before or after the command's exit.
        ending.map(|ending| match (ending, signals.reason()) {
            (Ending::Exited(_) | Ending::Signalled(_), Some(Ending::Abandoned)) => {
                Ending::Abandoned
            }
            _ => ending,
        })
    }

    async fn live(
        &mut self,
        deadline: Duration,
        cancel: &CancellationToken,
        signals: &Signals,
    ) -> io::Result<Ending> {
        let ending = tokio::select! {
            biased;
            () = cancel.cancelled() => Ok(Ending::Cancelled),
            ending = self.tree.exited() => ending,
            reason = signals.stopped() => Ok(reason),
            () = sleep(deadline) => Ok(Ending::TimedOut),
        };
        if self.leftovers == Leftovers::Keep && matches!(ending, Ok(Ending::Exited(0))) {
            self.tree.outlast_command();
        } else {
            self.leftovers = Leftovers::End;
            self.tree.end(&self.hurry).await;
        }
        ending
    }
}

/// A command is free not to read its input, so a failed write is no error.
async fn feed(stdin: Option<Sender>, wiring: &Wiring) {
    if let (Some(mut stdin), Wiring::Fed(bytes)) = (stdin, wiring) {
        let _ = stdin.write_all(bytes).await;
    }
}
