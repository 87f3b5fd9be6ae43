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
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::access::Access;
use self::address_file::AddressFile;
pub use self::address_file::address;
pub use self::dashboard::report_file;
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
struct HttpServer {
    warnings: Vec<String>,
    address_file: Arc<AddressFile>,
    closing: CancellationToken,
    server: AbortOnDropHandle<()>,
}

/// Starts to serve on the current tokio runtime, if `settings` have an address.
fn listen(orchestrator: &Orchestrator, settings: &HttpSettings) -> Result<Option<HttpServer>> {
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
    /// Serves HTTP until the orchestrator closes, if `settings` have an address. Gives warnings.
    pub(super) fn serve_http(&self, settings: &HttpSettings) -> Result<Vec<String>> {
        let Some(mut server) = listen(self, settings)? else { return Ok(Vec::new()) };
        let warnings = std::mem::take(&mut server.warnings);
        self.on_close(server.close());
        Ok(warnings)
    }

    /// Where the dashboard is. If HTTP is off, it is served from now on, on a free loopback port.
    pub(super) fn open_dashboard(&self) -> Result<SocketAddr> {
        // The lock keeps two requests from each starting a server.
        let mut last_visit = self.last_visit();
        *last_visit = Instant::now();
        if self.http_address().is_none() {
            let listen = Some((Ipv4Addr::LOCALHOST, 0).into());
            self.serve_http(&HttpSettings { listen, ..self.archive().settings.http.clone() })?;
        }
        self.http_address().ok_or_else(|| Error::internal("HTTP has no address"))
    }

    /// The bearer token that the HTTP API asks for. It is made and stored on first use.
    pub fn http_token(&self) -> Result<String> {
        token(self.layout())
    }
}

impl HttpServer {
    /// Stops listening, and gives the replies in progress a moment to finish. Dropping cuts them.
    async fn close(mut self) {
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
