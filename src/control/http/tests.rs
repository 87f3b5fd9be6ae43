//! Deadlines and limits, on a paused clock. The routes are tested in `tests/e2e/http`.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::future::pending;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::routing::{get, post};
use futures_util::stream;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::input::{BODY_DEADLINE, Body};
use super::router::REPLY_DEADLINE;
use super::server::{HEAD_DEADLINE, STALL_DEADLINE};
use super::*;

const AN_HOUR: Duration = Duration::from_secs(3600);

fn guarded(routes: Router) -> Router {
    router::with_common_rules(routes, Access::new("token", 100))
}

async fn send(routes: Router, request: &str) -> (DuplexStream, JoinHandle<()>) {
    let (mut ours, theirs) = tokio::io::duplex(4096);
    let (client, closing) = (IpAddr::from(Ipv4Addr::LOCALHOST).into(), CancellationToken::new());
    let connection = tokio::spawn(server::converse(theirs, client, guarded(routes), closing));
    ours.write_all(request.as_bytes()).await.unwrap();
    (ours, connection)
}

async fn until_closed(mut stream: impl AsyncRead + Unpin) -> String {
    let mut text = String::new();
    timeout(AN_HOUR, stream.read_to_string(&mut text)).await.expect("never closed").unwrap();
    text
}

/// All that comes back, and how long it takes until the server closes the connection.
async fn exchange(routes: Router, request: &str) -> (String, Duration) {
    let start = Instant::now();
    (until_closed(send(routes, request).await.0).await, start.elapsed())
}

fn status_and_code(reply: &str) -> (u16, String) {
    let body: Value = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
    (reply[9..12].parse().unwrap(), body["error"]["code"].as_str().unwrap().to_owned())
}

fn reading_a_body() -> Router {
    let read = async |request: Request| input::read::<Body<Value>>(request).await.map(|_| "read");
    Router::new().route("/", post(read))
}

#[tokio::test(start_paused = true)]
async fn a_silent_half_sent_or_idle_connection_is_closed() {
    for request in ["", "POST / HTTP/1.1\r\nhost", "POST / HTTP/1.1\r\n\r\n"] {
        let (reply, time) = exchange(reading_a_body(), request).await;
        assert_eq!(reply.ends_with("read"), request.ends_with("\r\n\r\n"), "{reply}");
        assert_eq!(time, HEAD_DEADLINE, "{request:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn p50_a_body_that_does_not_arrive_is_a_timeout() {
    let request = "POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\n{";
    let (reply, time) = exchange(reading_a_body(), request).await;
    assert_eq!((status_and_code(&reply), time), ((503, "timeout".into()), BODY_DEADLINE));
}

#[tokio::test(start_paused = true)]
async fn p50_a_chunked_body_has_the_same_limit() {
    let chunk = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    for (last_chunk, status) in [("", "200"), ("1\r\n \r\n", "413")] {
        let head = "POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n";
        let request = format!("{head}{}{last_chunk}0\r\n\r\n", chunk.repeat(4));
        assert_eq!(&exchange(reading_a_body(), &request).await.0[9..12], status);
    }
}

#[tokio::test(start_paused = true)]
async fn p50_a_handler_that_hangs_is_503_and_one_that_panics_is_500() {
    async fn broken() {
        panic!("as the test wants");
    }
    let routes = Router::new().route("/hangs", get(pending::<()>)).route("/panics", get(broken));
    let request = |path| format!("GET {path} HTTP/1.1\r\nconnection: close\r\n\r\n");
    let (reply, time) = exchange(routes.clone(), &request("/hangs")).await;
    assert_eq!((status_and_code(&reply), time), ((503, "timeout".into()), REPLY_DEADLINE));
    let (reply, _) = exchange(routes, &request("/panics")).await;
    assert_eq!(status_and_code(&reply), (500, "internal".into()));
}

#[tokio::test(start_paused = true)]
async fn a_request_is_seen_through_when_its_client_vanishes() {
    let (step, mut steps) = mpsc::unbounded_channel();
    let two_steps = move || async move {
        step.send(1).unwrap();
        sleep(Duration::from_secs(5)).await;
        step.send(2).unwrap();
    };
    let routes = Router::new().route("/", post(two_steps));
    let (stream, connection) = send(routes, "POST / HTTP/1.1\r\n\r\n").await;
    assert_eq!(steps.recv().await, Some(1));
    drop(stream);
    connection.await.unwrap();
    assert_eq!(steps.recv().await, Some(2));
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_is_kept_and_a_stalled_one_is_dropped() {
    let endless =
        async || axum::body::Body::from_stream(stream::repeat(Ok::<_, Infallible>("data: []\n\n")));
    let routes = Router::new().route("/", get(endless));
    let (mut stream, connection) = send(routes, "GET / HTTP/1.1\r\n\r\n").await;
    for _ in 0..5 {
        sleep(STALL_DEADLINE / 2).await;
        stream.read_exact(&mut [0; 4096]).await.unwrap();
    }
    assert!(!connection.is_finished());
    timeout(2 * STALL_DEADLINE, connection).await.expect("never dropped").unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_quiet_event_stream_is_kept_alive_past_every_deadline_until_its_client_goes() {
    let routes = Router::new().route("/", get(async || events::reply_with(stream::pending())));
    let (stream, connection) = send(routes, "GET / HTTP/1.1\r\n\r\n").await;
    let (mut lines, start) = (BufReader::new(stream).lines(), Instant::now());
    for count in 0..10 {
        while !lines.next_line().await.unwrap().unwrap().starts_with(':') {}
        assert_eq!(start.elapsed(), count * events::KEEP_ALIVE);
    }
    drop(lines);
    timeout(events::KEEP_ALIVE / 2, connection).await.expect("still held").unwrap();
}

#[tokio::test]
async fn a_connection_past_the_limit_is_told_so_until_another_has_gone() {
    let (listener, address) = bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let serving = server::serve(listener, guarded(reading_a_body()), 2, pending());
    let _server = AbortOnDropHandle::new(tokio::spawn(serving));
    let connect = async || TcpStream::connect(address).await.unwrap();
    let ask = async |mut stream: TcpStream| {
        stream.write_all(b"POST / HTTP/1.1\r\nconnection: close\r\n\r\n").await.unwrap();
        until_closed(stream).await
    };

    let (first, _second) = (connect().await, connect().await);
    let refusal = ask(connect().await).await;
    assert_eq!(status_and_code(&refusal), (503, "no_service".into()));
    assert!(refusal.contains("limit of 2 connections"));
    assert!(ask(first).await.ends_with("read"));
    let admitted = async { while !ask(connect().await).await.ends_with("read") {} };
    timeout(HEAD_DEADLINE / 2, admitted).await.expect("the place stayed taken");
}

#[test]
fn an_address_beyond_loopback_and_a_short_token_are_warned_of() {
    let sound = "0123456789abcdef";
    let warned = |address: &str, token| warnings(address.parse().unwrap(), token).join("\n");
    for address in ["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
        assert_eq!(warned(address, sound), "");
    }
    for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
        assert!(warned(address, sound).contains("beyond loopback"));
    }
    assert!(warned("127.0.0.1:1", "abc").contains("could be guessed"));
}

#[test]
fn the_description_is_whole() {
    let operations = router::operations();
    let document = openapi::document(&operations);
    let text = document.to_string();
    let references: Vec<_> = text.split(r##""$ref":"#"##).skip(1).collect();
    assert!(references.len() > operations.len());
    for reference in references {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    let ids: BTreeSet<_> = operations.iter().map(|operation| operation.id).collect();
    assert_eq!(ids.len(), operations.len());
    assert!(operations.iter().all(|operation| !operation.summary.is_empty()));
}

#[test]
fn the_manual_names_every_route() {
    let manual = include_str!("../../../docs/http.md");
    for operation in router::operations() {
        let route = format!("`{} {}`", operation.method, operation.path.replace("{*", "{"));
        assert!(manual.contains(&route), "{route}");
    }
}
