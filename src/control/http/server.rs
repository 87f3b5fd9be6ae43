//! Connections: how many there may be, and how long each may keep us waiting.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::io::{self, AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::output::ErrorReply;
use super::rate_limit::ClientAddress;
use super::stall::StallGuard;
use crate::domain::error::{Error, ErrorCode};

const MAX_CONNECTIONS: usize = 1024;
/// Connections get this share of the file descriptors, so that they never starve the run.
const DESCRIPTORS_PER_CONNECTION: usize = 4;
/// Past this many that are being told of the limit, further ones are just closed.
const MAX_REFUSALS: usize = 32;
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// For a request's head, counted from the connection's start or its last reply.
pub const HEAD_DEADLINE: Duration = Duration::from_secs(10);
/// For a client to take any byte of a reply.
pub const STALL_DEADLINE: Duration = Duration::from_secs(30);
const LINGER: Duration = Duration::from_secs(2);
const TIME_TO_FINISH: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

/// Raises the soft limit on open files, often 1,024, and says how many connections fit under it.
pub fn make_room() -> usize {
    let wanted = (MAX_CONNECTIONS * DESCRIPTORS_PER_CONNECTION) as u64;
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < wanted) {
        let current = Some(limit.maximum.map_or(wanted, |maximum| maximum.min(wanted)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
    let granted = getrlimit(Resource::Nofile).current.map_or(wanted, |it| it.min(wanted));
    granted as usize / DESCRIPTORS_PER_CONNECTION
}

/// Serves at most `capacity` connections at a time. Dropping the future cuts them all.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    capacity: usize,
    until: impl Future<Output = ()>,
) {
    let (mut connections, mut refusals) = (JoinSet::new(), JoinSet::new());
    let (closing, mut until) = (CancellationToken::new(), pin!(until));
    loop {
        // Ended tasks go first, or they would count against the next client.
        let accepted = tokio::select! {
            biased;
            () = &mut until => break,
            Some(_) = connections.join_next() => continue,
            Some(_) = refusals.join_next() => continue,
            accepted = listener.accept() => accepted,
        };
        match accepted {
            Ok((stream, peer)) if connections.len() < capacity => {
                let _ = stream.set_nodelay(true);
                let client = ClientAddress::from(peer.ip());
                connections.spawn(converse(stream, client, router.clone(), closing.clone()));
            }
            Ok((stream, _)) if refusals.len() < MAX_REFUSALS => {
                refusals.spawn(refuse(stream, capacity));
            }
            Ok(_) => {}
            // Out of descriptors, most likely; to try again at once would spin.
            Err(_) => sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
        }
    }
    drop(listener);
    closing.cancel();
    let all_ended = async { while connections.join_next().await.is_some() {} };
    let _ = timeout(TIME_TO_FINISH, all_ended).await;
}

/// Answers one connection's requests. Whatever goes wrong in it ends it alone.
pub async fn converse(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    client: ClientAddress,
    router: Router,
    closing: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<_>| {
        request.extensions_mut().insert(client);
        router.call(request)
    });
    {
        let guarded = TokioIo::new(StallGuard::new(&mut stream, STALL_DEADLINE));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_DEADLINE)
                .max_buf_size(MAX_HEAD_BYTES)
                .serve_connection(guarded, service)
        );
        if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    closing.run_until_cancelled(linger(stream)).await;
}

/// To close a socket with unread input resets it, and the client could lose our refusal.
async fn linger(mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let drain = async {
        stream.shutdown().await?;
        io::copy(&mut stream, &mut io::sink()).await
    };
    let _ = timeout(LINGER, drain).await;
}

async fn refuse(mut stream: TcpStream, capacity: usize) {
    let message = format!("the service is at its limit of {capacity} connections");
    let error = Error::new(ErrorCode::NoService, message, "Close some, or ask again shortly.");
    let body = json!(ErrorReply { error }).to_string();
    let reply = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\n\
         content-length: {}\r\nretry-after: 1\r\nconnection: close\r\n\r\n{body}",
        body.len()
    );
    let _ = timeout(LINGER, stream.write_all(reply.as_bytes())).await;
    linger(stream).await;
}
