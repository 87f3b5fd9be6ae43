//! Reads a command's stdout and stderr, without blocking on a pipe that an orphan holds open.

use std::future::pending;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{Receiver, pipe};
use tokio_util::sync::CancellationToken;

use super::clock::sleep_while_awake;
use super::spec::{Ending, Stream};

const CHUNK: usize = 64 * 1024;

/// Stop signals shared by the output reader and the code that supervises the process.
#[derive(Default)]
pub struct StopSignals {
    reason: OnceLock<Ending>,
    stop: CancellationToken,
    /// Cancelled once all that the command will write is in the pipes.
    pub output_complete: CancellationToken,
}

impl StopSignals {
    /// Requests that the command be stopped. Only the first reason is kept.
    pub fn stop(&self, reason: Ending) {
        let _ = self.reason.set(reason);
        self.stop.cancel();
    }

    pub fn reason(&self) -> Option<Ending> {
        self.reason.get().copied()
    }

    pub async fn stopped(&self) -> Ending {
        self.stop.cancelled().await;
        self.reason().unwrap_or(Ending::StoppedByReader)
    }
}

/// One pipe, with the chunk that was last read from it.
#[derive(Default)]
struct OutputPipe {
    pipe: Option<Receiver>,
    chunk: Vec<u8>,
}

impl OutputPipe {
    fn new() -> io::Result<(Self, OwnedFd)> {
        let (sender, receiver) = pipe()?;
        let pipe = Self { pipe: Some(receiver), chunk: Vec::with_capacity(CHUNK) };
        Ok((pipe, sender.into_blocking_fd()?))
    }

    /// Waits for a chunk. Never resolves once the pipe has closed. Cancel-safe.
    async fn fill(&mut self) {
        self.chunk.clear();
        if let Some(pipe) = &mut self.pipe
            && pipe.read_buf(&mut self.chunk).await.is_ok_and(|length| length > 0)
        {
            return;
        }
        self.pipe = None;
        pending().await
    }

    /// Reads everything that is in the pipe now.
    fn drain(&mut self) {
        let Some(pipe) = &self.pipe else { return self.chunk.clear() };
        let held = rustix::io::ioctl_fionread(pipe).unwrap_or(0);
        self.chunk.resize(held.try_into().unwrap_or(CHUNK), 0);
        let length = rustix::io::read(pipe, &mut self.chunk[..]).unwrap_or(0);
        self.chunk.truncate(length);
    }
}

/// A command's stdout and stderr. The default has no pipes, and yields nothing.
#[derive(Default)]
pub struct OutputPipes {
    stdout: OutputPipe,
    stderr: OutputPipe,
    idle: Option<Duration>,
    drained: Option<Stream>,
}

impl OutputPipes {
    /// Also returns the ends for the command: its stdout and its stderr.
    pub fn new(idle: Option<Duration>) -> io::Result<(Self, OwnedFd, OwnedFd)> {
        let (stdout, child_stdout) = OutputPipe::new()?;
        let (stderr, child_stderr) = OutputPipe::new()?;
        Ok((Self { stdout, stderr, idle, drained: None }, child_stdout, child_stderr))
    }

    /// The next chunk, which may be empty, or `None` once the command is over and all is read.
    pub async fn next(&mut self, signals: &StopSignals) -> Option<(Stream, &[u8])> {
        let stream = match self.wait(signals).await {
            Some(stream) => stream,
            None => self.drain()?,
        };
        match stream {
            Stream::Stdout => Some((stream, &self.stdout.chunk)),
            Stream::Stderr => Some((stream, &self.stderr.chunk)),
        }
    }

    async fn wait(&mut self, signals: &StopSignals) -> Option<Stream> {
        while !signals.output_complete.is_cancelled() {
            tokio::select! {
                () = self.stdout.fill() => return Some(Stream::Stdout),
                () = self.stderr.fill() => return Some(Stream::Stderr),
                () = signals.output_complete.cancelled() => {}
                () = sleep_while_awake(self.idle.unwrap_or_default()), if self.idle.is_some() => {
                    self.idle = None;
                    signals.stop(Ending::IdleTimeout);
                }
            }
        }
        None
    }

    fn drain(&mut self) -> Option<Stream> {
        let (stream, pipe) = match self.drained {
            None => (Stream::Stdout, &mut self.stdout),
            Some(Stream::Stdout) => (Stream::Stderr, &mut self.stderr),
            Some(Stream::Stderr) => return None,
        };
        pipe.drain();
        self.drained = Some(stream);
        self.drained
    }

    /// Reads and discards output indefinitely, so that its writers neither block nor get SIGPIPE.
    pub async fn discard(&mut self) {
        loop {
            tokio::select! {
                () = self.stdout.fill() => {}
                () = self.stderr.fill() => {}
            }
        }
    }
}
