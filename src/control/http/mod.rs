//! The HTTP server: REST, Server-Sent Events and the inbound webhook.
//!
//! A request passes through `server` (connections and their deadlines), `access` (token and rate
//! limit) and `router` to one of the `handlers`, which only translates it for the [`Orchestrator`].

mod access;
mod address_file;
mod dashboard;
mod events;
mod handlers;
mod input;
mod openapi;
mod operation;
mod output;
mod rate_limit;
mod router;
mod server;
mod specs;
mod stall;
mod token;
mod webhook;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::access::Access;
use self::address_file::AddressFile;
pub use self::address_file::address;
pub use self::token::{existing_token, token};
pub use self::webhook::webhook_schema;
use super::Orchestrator;
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::settings::HttpSettings;

/// A token with fewer characters earns a warning.
const STRONG_TOKEN_CHARS: usize = 16;

/// Serves HTTP until the orchestrator has closed, or this is dropped.
#[derive(Debug)]
pub struct HttpServer {
    warnings: Vec<String>,
    address_file: Arc<AddressFile>,
    closing: CancellationToken,
    server: AbortOnDropHandle<()>,
}

/// Starts to serve on the current tokio runtime, if `settings` have an address.
pub fn listen(orchestrator: &Orchestrator, settings: &HttpSettings) -> Result<Option<HttpServer>> {
    AddressFile::remove_stale(orchestrator.state())?;
    let Some(wanted) = settings.listen else { return Ok(None) };
    let token = token(orchestrator.layout())?;
    let (listener, address) = bind(wanted).map_err(|cause| cannot_listen(wanted, cause))?;
    let address_file = Arc::new(AddressFile::write(orchestrator.state().clone(), address)?);
    let orchestrator = orchestrator.for_server(Door::Http);
    orchestrator.set_http_address(address);
    let router = router::router(orchestrator.clone(), Access::new(&token, settings.rate_limit));
    let closing = CancellationToken::new();
    let until = {
        let (orchestrator, closing) = (orchestrator.clone(), closing.clone());
        let address_file = Arc::clone(&address_file);
        async move {
            closing.run_until_cancelled(orchestrator.closed()).await;
            address_file.withdraw();
        }
    };
    let server = tokio::spawn(server::serve(listener, router, server::make_room(), until));
    Ok(Some(HttpServer {
        warnings: warnings(address, &token),
        address_file,
        closing,
        server: AbortOnDropHandle::new(server),
    }))
}

impl Orchestrator {
    /// The bearer token that the HTTP API asks for. It is made and stored on first use.
    pub fn http_token(&self) -> Result<String> {
        token(self.layout())
    }
}

impl HttpServer {
    /// What the operator should know about this server.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Stops listening, and gives the replies in progress a moment to finish. Dropping cuts them.
    pub async fn close(mut self) {
        self.closing.cancel();
        let _ = (&mut self.server).await;
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.address_file.withdraw();
    }
}

fn bind(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((TcpListener::from_std(listener)?, address))
}

fn cannot_listen(address: SocketAddr, cause: io::Error) -> Error {
    let hint = match cause.kind() {
        io::ErrorKind::AddrInUse => "End the program that has the port, or change `http.listen`.",
        _ => "Set `http.listen` to an address of this machine, with a port from 1024 up.",
    };
    Error::new(ErrorCode::Io, format!("cannot listen on {address}: {cause}"), hint)
        .with_source(cause)
}

fn warnings(address: SocketAddr, token: &str) -> Vec<String> {
    let exposed = (!address.ip().to_canonical().is_loopback()).then(|| {
        format!(
            "HTTP listens beyond loopback, on {address}, without encryption. Whoever learns the \
             token can have the agent run code here: put a TLS proxy in front"
        )
    });
    let weak = (token.len() < STRONG_TOKEN_CHARS).then(|| {
        format!(
            "{} has fewer than {STRONG_TOKEN_CHARS} characters, and could be guessed",
            token::VARIABLE
        )
    });
    exposed.into_iter().chain(weak).collect()
}

#[cfg(test)]
mod tests;
