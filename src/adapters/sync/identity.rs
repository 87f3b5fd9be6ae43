//! Tells this clone from every other.

use serde::{Deserialize, Serialize};

use crate::adapters::state_dir::StateDir;
use crate::domain::error::{Error, Result};
use crate::domain::id::Key;
use crate::domain::memory::fingerprint;
use crate::domain::sync::Holder;

const CLONE_FILE: &str = "clone.json";

/// Pods that take each other's place have the same host name and the same path.
#[derive(Serialize, Deserialize)]
struct CloneFile {
    version: u32,
    key: Key,
}

pub fn holder(state: &StateDir) -> Result<Holder> {
    let key = match state.read_json::<CloneFile>(CLONE_FILE)?.found() {
        Some(file) => file.key,
        None => {
            let file = CloneFile { version: 1, key: random_key()? };
            state.write_json(CLONE_FILE, &file).map(|()| file.key)?
        }
    };
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    // A copy of the project's folder has the same key.
    let place = fingerprint(&format!("{host}:{}", state.layout().project_dir().display()));
    let name = format!("{host} (process {})", std::process::id());
    Ok(Holder { id: format!("{key}-{place}").as_str().into(), name })
}

pub fn random_key() -> Result<Key> {
    let number =
        getrandom::u64().map_err(|cause| Error::unexpected("draw a random number", cause))?;
    Ok(format!("{number:016x}").as_str().into())
}
