//! A scripted HTTP server on loopback.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

#[derive(Debug, Clone)]
pub enum MockResponse {
    Status(u16, String),
    /// Keeps the connection open without responding.
    Silence,
    /// A body that never ends.
    Flood,
}

pub fn reply(status: u16, body: &str) -> MockResponse {
    MockResponse::Status(status, body.into())
}

#[derive(Debug)]
pub struct MockRequest {
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub struct Mock {
    pub url: String,
    requests: mpsc::UnboundedReceiver<MockRequest>,
    _server: AbortOnDropHandle<()>,
}

impl Mock {
    /// Starts a server that sends the replies in order, and then repeats the last.
    pub async fn start(script: impl Into<Vec<MockResponse>>) -> Self {
        let script = script.into();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/webhook/private-path", listener.local_addr().unwrap());
        let (seen, requests) = mpsc::unbounded_channel();
        let server = tokio::spawn(async move {
            let mut held = Vec::new();
            let mut script = script.iter().chain(script.last().into_iter().cycle());
            loop {
                let mut stream = BufReader::new(listener.accept().await.unwrap().0);
                let Some(request) = read(&mut stream).await else { continue };
                seen.send(request).unwrap();
                match script.next().unwrap() {
                    MockResponse::Status(status, body) => {
                        let head = format!(
                            "HTTP/1.1 {status} X\r\nlocation: /moved\r\ncontent-length: {}",
                            body.len()
                        );
                        let _ = stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await;
                    }
                    MockResponse::Silence => held.push(stream),
                    MockResponse::Flood => {
                        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await;
                        while stream.write_all(&[b' '; 1 << 16]).await.is_ok() {}
                    }
                }
            }
        });
        Self { url, requests, _server: AbortOnDropHandle::new(server) }
    }

    pub async fn next_request(&mut self) -> MockRequest {
        tokio::time::timeout(Duration::from_secs(60), self.requests.recv()).await.unwrap().unwrap()
    }

    /// Takes the requests received so far.
    pub fn requests(&mut self) -> Vec<MockRequest> {
        std::iter::from_fn(|| self.requests.try_recv().ok()).collect()
    }
}

async fn read(stream: &mut BufReader<TcpStream>) -> Option<MockRequest> {
    if !stream.fill_buf().await.ok()?.starts_with(b"P") {
        return None;
    }
    let mut headers = HashMap::new();
    let mut lines = (&mut *stream).lines();
    while let Some(line) = lines.next_line().await.ok()?.filter(|line| !line.is_empty()) {
        headers.extend(line.split_once(": ").map(|(name, value)| (name.into(), value.to_owned())));
    }
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    stream.read_exact(&mut body).await.ok()?;
    Some(MockRequest { headers, body: serde_json::from_slice(&body).ok()? })
}
