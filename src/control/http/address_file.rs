//! `.kiro/state/http.json`, which tells other programs where the server listens.

use std::net::SocketAddr;
use std::sync::Once;

use serde::{Deserialize, Serialize};

use crate::adapters::layout::Layout;
use crate::adapters::lock::ProjectLock;
use crate::adapters::state_dir::{StateDir, Stored};
use crate::domain::error::Result;

const NAME: &str = "http.json";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Content {
    version: u32,
    address: SocketAddr,
}

/// Where the server of the process that holds the project listens.
pub fn address(layout: &Layout) -> Result<Option<SocketAddr>> {
    Ok(match StateDir::new(layout.clone()).peek_json::<Content>(NAME)? {
        // A killed process leaves the file, and its port may now be a stranger's.
        Stored::Found(content) if ProjectLock::is_held(layout) => Some(content.address),
        _ => None,
    })
}

#[derive(Debug)]
pub struct AddressFile {
    state: StateDir,
    content: Content,
    withdrawal: Once,
}

impl AddressFile {
    /// Removes the file that a killed process left. The caller holds the project.
    pub fn remove_stale(state: &StateDir) -> Result<()> {
        if state.path(NAME).exists() { state.remove(NAME) } else { Ok(()) }
    }

    pub fn write(state: StateDir, address: SocketAddr) -> Result<Self> {
        let content = Content { version: 1, address };
        state.write_json(NAME, &content)?;
        Ok(Self { state, content, withdrawal: Once::new() })
    }

    /// Call it while the port is still held. The project may be free by then, and the file that
    /// of the next service, which has another port and is left alone.
    pub fn withdraw(&self) {
        self.withdrawal.call_once(|| {
            let found = self.state.peek_json::<Content>(NAME);
            if matches!(found, Ok(Stored::Found(content)) if content == self.content) {
                // If this fails, the next start removes it.
                let _ = self.state.remove(NAME);
            }
        });
    }
}
