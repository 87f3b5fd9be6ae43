//! The control socket: JSON-RPC 2.0, one message a line, for the project's own user.

mod client;
mod connection;
mod listener;
mod rpc;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

pub use self::client::Client;
use self::listener::Listener;
pub use self::listener::path_for;
use super::Orchestrator;
use crate::domain::decision::Door;
use crate::domain::error::Result;

const MAX_CONNECTIONS: usize = 1_024;
/// How long the last replies and events get once the orchestrator has ended.
const TIME_TO_FINISH: Duration = Duration::from_secs(2);
/// After a failed accept, such as for want of file descriptors, which would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves the socket until the orchestrator shuts down, or this is dropped.
pub struct SocketServer {
    connections: TaskTracker,
    _accepting: AbortOnDropHandle<()>,
}

pub fn listen(orchestrator: &Orchestrator) -> Result<SocketServer> {
    let listener = Listener::bind(orchestrator.layout())?;
    let (path, connections) = (listener.path().to_owned(), TaskTracker::new());
    orchestrator.set_socket(path);
    let accepting =
        tokio::spawn(accept(listener, orchestrator.for_server(Door::Socket), connections.clone()));
    Ok(SocketServer { connections, _accepting: AbortOnDropHandle::new(accepting) })
}

impl SocketServer {
    /// For when the orchestrator has ended.
    pub async fn close(self) {
        self.connections.close();
        let _ = tokio::time::timeout(TIME_TO_FINISH, self.connections.wait()).await;
    }
}

async fn accept(listener: Listener, orchestrator: Orchestrator, connections: TaskTracker) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = orchestrator.closing() => return,
        };
        let Ok(stream) = accepted else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        match Arc::clone(&places).try_acquire_owned() {
            Ok(place) => {
                let orchestrator = orchestrator.clone();
                connections.spawn(async move {
                    connection::serve(stream, &orchestrator).await;
                    drop(place);
                });
            }
            Err(_) => connection::turn_away(stream, MAX_CONNECTIONS),
        }
    }
}
