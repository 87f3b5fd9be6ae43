//! The command line's end of the socket.

use std::collections::VecDeque;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;

use super::listener::path_for;
use crate::actors::call::{QUICK, SLOW};
use crate::adapters::layout::Layout;
use crate::control::Request;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::Event;

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

pub struct Client {
    lines: Lines<BufReader<UnixStream>>,
    /// Events that came before the reply that was being waited for.
    early_events: VecDeque<Event>,
}

impl Client {
    /// `None` when nothing of this user's listens for the project.
    pub async fn connect(layout: &Layout) -> Option<Self> {
        let stream = tokio::time::timeout(CONNECT_DEADLINE, UnixStream::connect(path_for(layout)))
            .await
            .ok()?
            .ok()?;
        let is_ours = stream.peer_cred().ok()?.uid() == rustix::process::getuid().as_raw();
        is_ours
            .then(|| Self { lines: BufReader::new(stream).lines(), early_events: VecDeque::new() })
    }

    pub async fn ask(&mut self, request: &Request) -> Result<Value> {
        let is_slow = matches!(
            request,
            Request::New { .. } | Request::Undo { .. } | Request::Clean {} | Request::Verify { .. }
        );
        let deadline = if is_slow { SLOW } else { QUICK * 2 };
        self.call(json!(request), deadline).await
    }

    pub async fn subscribe(&mut self) -> Result<()> {
        self.call(json!({"method": "subscribe"}), QUICK).await.map(drop)
    }

    /// `None` once the other end has gone. Cancelling it loses no event.
    pub async fn next_event(&mut self) -> Option<Event> {
        while self.early_events.is_empty() {
            self.read().await?;
        }
        self.early_events.pop_front()
    }

    async fn call(&mut self, mut message: Value, deadline: Duration) -> Result<Value> {
        (message["jsonrpc"], message["id"]) = ("2.0".into(), 1.into());
        let exchange = async {
            // A refusal may be there to read although the write fails.
            let _ = self.lines.get_mut().write_all(format!("{message}\n").as_bytes()).await;
            loop {
                if let Some(reply) = self.read().await? {
                    return Some(reply);
                }
            }
        };
        let mut reply = match tokio::time::timeout(deadline, exchange).await {
            Ok(Some(reply)) => reply,
            Ok(None) => {
                return Err(Error::new(
                    ErrorCode::NoService,
                    "the service ended before it answered",
                    "See `specorch status`.",
                ));
            }
            Err(_) => {
                return Err(Error::new(
                    ErrorCode::Timeout,
                    "the service does not answer",
                    "See whether its process is suspended.",
                ));
            }
        };
        match reply.get_mut("result") {
            Some(result) => Ok(result.take()),
            None => Err(Error::deserialize(&reply["error"]["data"])
                .unwrap_or_else(|_| Error::internal(reply.to_string()))),
        }
    }

    /// Reads one line, and gives it unless it is an event. The outer `None` is the end.
    async fn read(&mut self) -> Option<Option<Value>> {
        let message: Value = serde_json::from_str(&self.lines.next_line().await.ok()??).ok()?;
        if message["method"] != "event" {
            return Some(Some(message));
        }
        self.early_events.extend(Event::deserialize(&message["params"]).ok());
        Some(None)
    }
}
