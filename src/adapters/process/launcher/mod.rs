//! The [`Launcher`] and its methods for running a command.

mod start;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::net::unix::pipe::Sender;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::capture::{Capture, OutputBlock};
use super::pipes::{OutputPipes, StopSignals};
use super::protocol::OrphanPolicy;
use super::running::RunningCommand;
use super::spec::{Ending, Finished, LaunchError, ProcessSpec, StdioMode, Stream};
use super::{GRACE_PERIOD, ledger};
use crate::domain::secrets::Redactor;

/// Receives each output line, redacted and without its line ending. `Break` stops the command.
pub type OnLine<'a> = &'a mut (dyn FnMut(Stream, &str) -> ControlFlow<()> + Send);

/// Environment variables, by name.
pub type Variables = BTreeMap<OsString, OsString>;

/// An [`OnLine`] for callers that need only the head and tail.
pub fn ignore_lines(_: Stream, _: &str) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// Starts commands. Each call returns only after the command and all its descendants have exited,
/// and dropping a call's future kills them. The default launcher has no guardian or ledger.
#[derive(Debug, Clone, Default)]
pub struct Launcher {
    guardian: Option<Arc<PathBuf>>,
    ledger_dir: Option<Arc<PathBuf>>,
    root: Option<Arc<PathBuf>>,
    /// `None` means this process's environment.
    environment: Option<Arc<Variables>>,
    redactor: Redactor,
    skip_grace: CancellationToken,
}

/// How a command's leftover processes are cleaned up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// By the guardian and the ledger, where the launcher has them.
    Full,
    /// By its process group alone. Faster, for short commands that run no project code.
    GroupOnly,
}

/// The result of [`Launcher::output`].
#[derive(Debug, Clone)]
pub struct Output {
    /// [`Ending::StoppedByReader`] when stdout exceeded its size limit.
    pub ending: Ending,
    /// Exactly as printed, secrets included.
    pub stdout: Vec<u8>,
    /// The head and tail, redacted.
    pub stderr: String,
}

/// The stdin and stdout of an interactive command.
pub struct Pipes {
    pub stdin: Sender,
    /// Unredacted lines, of bounded length.
    pub stdout: DuplexStream,
}

/// The processes that a command left running. Dropping this ends them, without waiting.
#[derive(Debug, Default)]
pub struct Services {
    watcher: Option<(DropGuard, JoinHandle<()>)>,
    /// Whether the command has left any process at all.
    pub are_running: bool,
}

impl Services {
    /// Stops the processes and waits for them to exit.
    pub async fn stop(self) {
        if let Some((guard, task)) = self.watcher {
            drop(guard);
            let _ = task.await;
        }
    }
}

impl Launcher {
    /// `guardian` is a program that passes its `__guardian` subcommand to `guardian_main`.
    /// `ledger_dir` is a folder used only for this launcher's ledger.
    pub fn new(guardian: Option<PathBuf>, ledger_dir: Option<PathBuf>, redactor: Redactor) -> Self {
        let (guardian, ledger_dir) = (guardian.map(Arc::new), ledger_dir.map(Arc::new));
        Self { guardian, ledger_dir, redactor, ..Self::default() }
    }

    /// Sets the project root that children get in `SPECORCH_RUN`. The default is their own folder.
    pub fn for_project(self, root: impl Into<PathBuf>) -> Self {
        Self { root: Some(Arc::new(root.into())), ..self }
    }

    /// Gives children these variables in place of this process's.
    #[cfg(test)]
    pub fn with_environment(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<std::ffi::OsStr>, impl AsRef<std::ffi::OsStr>)>,
    ) -> Self {
        let variables = variables.into_iter();
        let owned = variables.map(|(name, value)| (name.as_ref().into(), value.as_ref().into()));
        Self { environment: Some(Arc::new(owned.collect())), ..self }
    }

    /// The same launcher, whose children also get `variables`.
    pub fn with_variables(&self, variables: Variables) -> Self {
        let environment = self.environment().into_iter().chain(variables).collect();
        Self { environment: Some(Arc::new(environment)), ..self.clone() }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// Makes all later shutdowns kill at once, with no grace period.
    pub fn skip_grace(&self) {
        self.skip_grace.cancel();
    }

    /// Kills the processes that the ledger attributes to a dead launcher, and returns their number.
    pub async fn sweep(&self) -> usize {
        match &self.ledger_dir {
            Some(dir) => ledger::sweep(dir, &self.skip_grace).await,
            None => 0,
        }
    }

    /// Runs a command to completion.
    pub async fn run(
        &self,
        spec: ProcessSpec,
        cancel: &CancellationToken,
        on_line: OnLine<'_>,
    ) -> Result<Finished, LaunchError> {
        let (mut running, mut output) = self.start(&spec, Guard::Full, OrphanPolicy::Kill).await?;
        self.read_lines(&spec, &mut running, &mut output, cancel, on_line).await
    }

    /// Like [`run`](Self::run), but keeps the processes that a successful command leaves running.
    pub async fn run_keeping_services(
        &self,
        spec: ProcessSpec,
        cancel: &CancellationToken,
        on_line: OnLine<'_>,
    ) -> Result<(Finished, Services), LaunchError> {
        let (mut running, mut output) = self.start(&spec, Guard::Full, OrphanPolicy::Keep).await?;
        let finished = self.read_lines(&spec, &mut running, &mut output, cancel, on_line).await?;
        if running.orphans == OrphanPolicy::Kill {
            return Ok((finished, Services::default()));
        }
        let (stop_requested, are_running) =
            (CancellationToken::new(), running.tree.has_processes());
        let guard = stop_requested.clone().drop_guard();
        let task = tokio::spawn(async move {
            let ended = async {
                stop_requested.cancelled().await;
                running.tree.shut_down(&running.skip_grace).await;
            };
            tokio::select! {
                () = ended => {}
                () = output.discard() => {}
            }
        });
        Ok((finished, Services { watcher: Some((guard, task)), are_running }))
    }

    /// Runs a command for its complete stdout, of at most `max_bytes`.
    pub async fn output(
        &self,
        spec: ProcessSpec,
        max_bytes: usize,
        guard: Guard,
        cancel: &CancellationToken,
    ) -> Result<Output, LaunchError> {
        let (mut running, mut output) = self.start(&spec, guard, OrphanPolicy::Kill).await?;
        let (signals, mut capture) = (StopSignals::default(), self.capture(&spec));
        let mut stdout = Vec::new();
        let reading = async {
            while let Some((stream, chunk)) = output.next(&signals).await {
                match stream {
                    Stream::Stderr => capture.push(stream, chunk, |_| {}),
                    Stream::Stdout if chunk.len() > max_bytes - stdout.len() => {
                        signals.stop(Ending::StoppedByReader);
                    }
                    Stream::Stdout if signals.reason().is_none() => stdout.extend_from_slice(chunk),
                    Stream::Stdout => {}
                }
            }
        };
        let ending = running.supervise(&spec, cancel, &signals, reading).await;
        let ending = ending.map_err(|cause| LaunchError::new(&spec, cause))?;
        let stderr = capture.finish(ending).stderr;
        Ok(Output { ending, stdout, stderr })
    }

    /// Runs a command while `talk` uses its stdin and stdout. When `talk` returns, the command is
    /// stopped as [`Ending::StoppedByReader`], unless it has already ended. The value is `None` when the
    /// command ended and `talk` did not return soon after its stdout closed.
    pub async fn run_interactive<T, F: Future<Output = T>>(
        &self,
        spec: ProcessSpec,
        cancel: &CancellationToken,
        interact: impl FnOnce(Pipes) -> F,
    ) -> Result<(Finished, Option<T>), LaunchError> {
        let spec = ProcessSpec { stdio: StdioMode::Piped, ..spec };
        let failed = |cause| LaunchError::new(&spec, cause);
        let (mut running, mut output) = self.start(&spec, Guard::Full, OrphanPolicy::Kill).await?;
        let stdin = running.stdin.take().ok_or(failed(std::io::ErrorKind::BrokenPipe.into()))?;
        let (relay, stdout) = tokio::io::duplex(64 << 10);
        let (signals, mut capture) = (StopSignals::default(), self.capture(&spec));
        let mut answer = None;
        let reading = async {
            let relaying = relay_stdout(&mut output, &mut capture, &signals, relay);
            let interacting = async {
                answer = Some(interact(Pipes { stdin, stdout }).await);
                if !signals.output_complete.is_cancelled() {
                    signals.stop(Ending::StoppedByReader);
                }
            };
            let overdue = async {
                signals.output_complete.cancelled().await;
                sleep(GRACE_PERIOD).await;
            };
            tokio::select! {
                _ = futures_util::future::join(relaying, interacting) => {}
                () = overdue => {}
            }
        };
        let ending = running.supervise(&spec, cancel, &signals, reading).await.map_err(failed)?;
        Ok((capture.finish(ending), answer))
    }

    fn capture(&self, spec: &ProcessSpec) -> Capture {
        Capture::new(self.redactor.clone(), spec.transcript.as_deref())
    }

    async fn read_lines(
        &self,
        spec: &ProcessSpec,
        running: &mut RunningCommand,
        output: &mut OutputPipes,
        cancel: &CancellationToken,
        on_line: OnLine<'_>,
    ) -> Result<Finished, LaunchError> {
        let (signals, mut capture) = (StopSignals::default(), self.capture(spec));
        let mut forward = |block: OutputBlock| {
            let mut lines = block.redacted.lines();
            if signals.reason() != Some(Ending::StoppedByReader)
                && lines.try_for_each(|line| on_line(block.stream, line)).is_break()
            {
                signals.stop(Ending::StoppedByReader);
            }
        };
        let reading = async {
            while let Some((stream, chunk)) = output.next(&signals).await {
                capture.push(stream, chunk, &mut forward);
                // Heavy output keeps the pipe always ready, and must not starve the deadline or
                // other tasks.
                tokio::task::yield_now().await;
            }
            capture.flush(&mut forward);
        };
        let ending = running.supervise(spec, cancel, &signals, reading).await;
        let ending = ending.map_err(|cause| LaunchError::new(spec, cause))?;
        Ok(capture.finish(ending))
    }
}

/// Captures all output, and copies the whole lines of stdout to `relay`.
async fn relay_stdout(
    output: &mut OutputPipes,
    capture: &mut Capture,
    signals: &StopSignals,
    mut relay: DuplexStream,
) {
    let mut is_over = false;
    while !is_over {
        let mut lines = String::new();
        let keep = |block: OutputBlock| {
            if block.stream == Stream::Stdout {
                lines.push_str(block.raw);
            }
        };
        match output.next(signals).await {
            Some((stream, chunk)) => capture.push(stream, chunk, keep),
            None => {
                capture.flush(keep);
                is_over = true;
            }
        }
        let _ = relay.write_all(lines.as_bytes()).await;
    }
}
