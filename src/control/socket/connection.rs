//! One client's connection. Whatever it does touches neither the run nor other clients.

use std::io::{self, Write};
use std::time::Duration;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{UCred, WriteHalf};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use super::rpc::{self, Call, Fault, MAX_LINE_BYTES};
use crate::actors::events::{Pace, Subscription};
use crate::control::{Orchestrator, refuse_if_started_by_run};
use crate::domain::error::{Error, ErrorCode};

/// How long a client that has not subscribed may take over its next line.
const IDLE_DEADLINE: Duration = Duration::from_secs(60);
/// How long a client may leave what we write unread.
const WRITE_DEADLINE: Duration = Duration::from_secs(30);
const MAX_BATCH: usize = 100;
/// Most lines are short, and there may be a thousand connections.
const FIRST_BUFFER_BYTES: usize = 256;

struct Connection<'a> {
    orchestrator: &'a Orchestrator,
    peer: UCred,
    writer: WriteHalf<'a>,
    events: Option<Subscription>,
}

pub async fn serve(mut stream: UnixStream, orchestrator: &Orchestrator) {
    let Ok(peer) = stream.peer_cred() else { return };
    if peer.uid() != rustix::process::getuid().as_raw() {
        return refuse(
            stream,
            Error::new(
                ErrorCode::Forbidden,
                "the socket is another user's",
                "Connect as the user who runs it.",
            ),
        );
    }
    let (reader, writer) = stream.split();
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
    let mut lines = FramedRead::with_capacity(reader, codec, FIRST_BUFFER_BYTES);
    let mut connection = Connection { orchestrator, peer, writer, events: None };
    let mut deadline = Instant::now() + IDLE_DEADLINE;
    loop {
        let is_subscribed = connection.events.is_some();
        let served = tokio::select! {
            line = lines.next() => match line {
                Some(Ok(line)) => connection.on_line(&line).await,
                Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                    connection.part_with(ErrorCode::TooLarge, "the line is longer than the limit of 4 MiB").await
                }
                Some(Err(AnyDelimiterCodecError::Io(cause))) => Err(cause),
                None => connection.stream_to_the_end().await,
            },
            frame = next_frame(&mut connection.events), if is_subscribed => connection.send_frame(frame).await,
            () = sleep_until(deadline), if !is_subscribed => connection.part_with(ErrorCode::Timeout, "no whole line came for 60 s").await,
            _ = orchestrator.closed(), if !is_subscribed => return,
        };
        if served.is_err() {
            return;
        }
        deadline = Instant::now() + IDLE_DEADLINE;
    }
}

pub fn turn_away(stream: UnixStream, limit: usize) {
    let message = format!("the socket is at its limit of {limit} connections");
    refuse(stream, Error::new(ErrorCode::RateLimited, message, "Close some, and connect again."));
}

/// A new connection's buffer is empty, so the one line never waits.
fn refuse(stream: UnixStream, error: Error) {
    let line = format!("{}\n", rpc::response(&Value::Null, Err(error.into())));
    let _ = stream.into_std().and_then(|mut stream| stream.write_all(line.as_bytes()));
}

/// The lines of the next events; `None` once there will be no more.
async fn next_frame(events: &mut Option<Subscription>) -> Option<String> {
    Some(events.as_mut()?.next().await?.iter().map(|event| rpc::notification(event)).collect())
}

fn ended() -> io::Error {
    io::ErrorKind::ConnectionAborted.into()
}

impl Connection<'_> {
    async fn on_line(&mut self, line: &[u8]) -> io::Result<()> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let reply = match serde_json::from_slice(line) {
            Err(cause) => Some(rpc::response(&Value::Null, Err(Fault::not_json(&cause)))),
            Ok(Value::Array(batch)) if (1..=MAX_BATCH).contains(&batch.len()) => {
                let mut replies = Vec::new();
                for message in &batch {
                    replies.extend(self.on_message(message).await);
                }
                (!replies.is_empty()).then(|| replies.into())
            }
            Ok(message) => self.on_message(&message).await,
        };
        match reply {
            Some(reply) => self.send(&format!("{reply}\n")).await,
            None => Ok(()),
        }
    }

    /// The response; none for a sound message with no id, which asks for none.
    async fn on_message(&mut self, message: &Value) -> Option<Value> {
        let outcome = match rpc::read_call(message) {
            Ok(call) => self.answer(call).await.map_err(Fault::from),
            Err(fault) => Err(fault),
        };
        let is_due = message.get("id").is_some()
            || outcome.as_ref().is_err_and(Fault::concerns_the_envelope);
        is_due.then(|| rpc::response(&message["id"], outcome))
    }

    async fn answer(&mut self, call: Call) -> Result<Value, Error> {
        match call {
            Call::Subscribe(params) => {
                self.events =
                    Some(self.orchestrator.subscribe_with(params.after, Pace::Immediate).await?);
                Ok(json!({"subscribed": true}))
            }
            Call::Request(request) => {
                let pid = self.peer.pid().and_then(|pid| u32::try_from(pid).ok());
                if let Some(pid) = pid.filter(|_| request.changes_something()) {
                    refuse_if_started_by_run(pid, self.orchestrator.layout())?;
                }
                self.orchestrator.answer(request).await
            }
        }
    }

    /// A subscriber may close its own half and go on listening. An empty write tells whether it
    /// is still there.
    async fn stream_to_the_end(&mut self) -> io::Result<()> {
        while self.events.is_some() {
            self.writer.try_write(&[]).or_else(|cause| {
                if cause.kind() == io::ErrorKind::WouldBlock { Ok(0) } else { Err(cause) }
            })?;
            if let Ok(frame) = timeout(IDLE_DEADLINE, next_frame(&mut self.events)).await {
                self.send_frame(frame).await?;
            }
        }
        Err(ended())
    }

    async fn send_frame(&mut self, frame: Option<String>) -> io::Result<()> {
        self.send(&frame.ok_or_else(ended)?).await
    }

    async fn part_with(&mut self, code: ErrorCode, reason: &str) -> io::Result<()> {
        self.send(&format!("{}\n", rpc::response(&Value::Null, Err(Fault::invalid(code, reason)))))
            .await?;
        Err(ended())
    }

    async fn send(&mut self, lines: &str) -> io::Result<()> {
        timeout(WRITE_DEADLINE, self.writer.write_all(lines.as_bytes())).await?
    }
}
