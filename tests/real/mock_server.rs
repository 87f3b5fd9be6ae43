//! An HTTP server on loopback, for a real program to talk to.

use std::net::{Ipv4Addr, TcpListener};
use std::thread;

use axum::Router;
use tokio::sync::oneshot;

/// Serves until it is dropped.
pub struct MockServer {
    pub url: String,
    _stop: oneshot::Sender<()>,
}

impl MockServer {
    pub fn start(routes: Router) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (stop, stopped) = oneshot::channel();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, routes).into_future());
                let _ = stopped.await;
            });
        });
        Self { url, _stop: stop }
    }
}
