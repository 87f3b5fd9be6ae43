//! The signals that end a run politely.

use tokio::signal::unix::{Signal, SignalKind, signal};

use super::ExitStatusCode;
use crate::control::Orchestrator;
use crate::domain::error::{Error, Result};

pub struct Signals([(Signal, SignalKind); 3]);

impl Signals {
    /// From now on these signals no longer end the process by themselves.
    pub fn catch() -> Result<Self> {
        let catch = |kind| match signal(kind) {
            Ok(stream) => Ok((stream, kind)),
            Err(cause) => Err(Error::unexpected("catch signals", cause)),
        };
        Ok(Self([
            catch(SignalKind::interrupt())?,
            catch(SignalKind::terminate())?,
            catch(SignalKind::hangup())?,
        ]))
    }

    /// Waits for a signal, and gives the exit code that stands for it.
    pub async fn next(&mut self) -> ExitStatusCode {
        let [(interrupt, a), (terminate, b), (hangup, c)] = &mut self.0;
        let kind = tokio::select! {
            _ = interrupt.recv() => a,
            _ = terminate.recv() => b,
            _ = hangup.recv() => c,
        };
        128 + kind.as_raw_value() as ExitStatusCode
    }

    /// Shuts down politely. A further signal skips the grace period, and a third leaves at once:
    /// the guardians then end what is left, and the next run recovers as from a crash.
    pub async fn shut_down(&mut self, orchestrator: &Orchestrator) -> Result<()> {
        let impatience = async {
            self.next().await;
            orchestrator.skip_grace();
            self.next().await;
        };
        tokio::select! {
            ended = orchestrator.shutdown() => ended,
            () = impatience => Ok(()),
        }
    }
}
